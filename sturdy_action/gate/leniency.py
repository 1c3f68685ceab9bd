"""Under `reply-checks: warn`, the gate looks at a run as if its cases had no checks on the reply's text."""

from msgspec.structs import replace

from sturdy_action.checks import grade
from sturdy_action.model import PASS, REPLY_PHASES, CaseResult, Comparison, SideResult, Trial


def without_reply_checks(side: SideResult) -> SideResult:
    return replace(side, results=tuple(map(_lenient, side.results)))


def _lenient(result: CaseResult) -> CaseResult:
    steps = (
        replace(step, checks=tuple(check for check in step.checks if check.phase not in REPLY_PHASES))
        for step in result.case.steps
    )
    case = replace(result.case, steps=tuple(steps))

    def regraded(trial: Trial) -> Trial:
        """In a dialogue, a failed reply check may hide a worse step after it."""
        if trial.verdict.cause not in ("reply_check", "unchecked"):
            return trial
        return Trial(trial.transcript, grade(case, trial.transcript) if trial.transcript else PASS)

    return CaseResult.of(case, tuple(map(regraded, result.trials)), tuple(map(regraded, result.fresh)))


def blocking_only_as(strict: Comparison, lenient: Comparison) -> Comparison:
    """Everything is still reported. What blocks without the reply checks takes the place of its strict twin."""
    blocking = [change for change in lenient.changes if change.blocking]
    told = {(change.id, change.kind == "weakened") for change in blocking}
    rest = [replace(c, blocking=False) for c in strict.changes if (c.id, c.kind == "weakened") not in told]
    return replace(strict, changes=(*blocking, *rest), doubts={**strict.doubts, **lenient.doubts})
