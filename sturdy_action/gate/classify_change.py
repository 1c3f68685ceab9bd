"""Names what happened to one case: the table of change kinds in docs/reference/gate.md."""

from collections.abc import Sequence

from msgspec.structs import replace

from sturdy_action.model import NO_ANSWER_CAUSES, CaseResult, Direction, Opinions, Trial, majority
from sturdy_action.model.comparison import Change, ChangeKind, Evidence, Outcome, Table
from sturdy_action.statistics import p_value

from .case_pair import Pair, regraded, tally
from .noise import Loss, has_enough_trials
from .weakened_cases import graver_calls

_CLEAR_RISE = 0.05


def added(after: CaseResult) -> Change:
    now = _telling_trial(after)
    is_harmful = now.verdict.direction == "over_call" or now.verdict.cause in NO_ANSWER_CAUSES
    return Change("added", None, after, now.verdict.direction, is_harmful, now=now, evidence=_own_evidence(after))


def uncompared(before: CaseResult | None, after: CaseResult, opinions: Opinions, broken: str | None = None) -> Change:
    """`broken` says why a result that the base did give shows nothing."""
    now = _telling_trial(after)
    outcome: Outcome = now.verdict.direction
    why = next(iter(majority(before.deciding).verdict.reasons), None) if before else None
    detail = broken or (f"The base gave no result: `{why}`" if why else "The base's version of it cannot be read.")
    # With no base to say otherwise, an edit to `expected` may be hiding a loss.
    if before and now.verdict.passed and not (by_old := majority(Pair(before, after, opinions).head)).verdict.passed:
        now = by_old
        outcome = "masked"
        detail = f"It passes only thanks to the new `expected`. {detail}"
    evidence = _own_evidence(after)
    return Change("uncompared", before, after, outcome, outcome != "pass", now=now, detail=detail, evidence=evidence)


def removed(before: CaseResult, *, base_is_known: bool) -> Change:
    # If the base gave no result, nobody can say that it failed there.
    harmful = before.passed or not base_is_known
    return Change("removed", before, None, "removed", harmful=harmful, was=majority(before.trials))


def _telling_trial(result: CaseResult) -> Trial:
    return (_over_call(result) if result.case.critical else None) or majority(result.deciding)


def _own_evidence(result: CaseResult) -> Evidence | None:
    trials = result.deciding
    return Evidence(0, 0, sum(trial.verdict.passed for trial in trials), len(trials)) if len(trials) > 1 else None


def _over_call(result: CaseResult) -> Trial | None:
    return next((trial for trial in (*result.trials, *result.fresh) if trial.verdict.direction == "over_call"), None)


def critical(pair: Pair) -> Change | None:
    """An over-call where the base made none, or a graver one. Once is enough, so no statistics apply."""
    if not pair.is_critical:
        return None
    trials = [*pair.first_head, *(pair.head if pair.after.fresh else ())]
    is_known = _over_call(pair.before) is not None
    over_calls = (each for each in trials if each.verdict.direction == "over_call")
    now = next((each for each in over_calls if not is_known or graver_calls(pair, each)), None)
    if now is None:
        return None
    detail = f", and the call to `{graver_calls(pair, now)[0]}` is new." if is_known else "."
    change = worsened(pair, Loss(None))
    outcome = "masked" if change.kind == "masked" else "over_call"
    return replace(change, now=now, outcome=outcome, detail=f"The case is marked `critical`{detail}")


def proven(pair: Pair) -> Change | None:
    """A loss in trials that had the same answers. Only the agent's code can be its cause, so no statistics apply."""
    if not pair.has_a_proven_loss:
        return None
    was, now = next((was, now) for was, now in pair.twins if pair.flipped([was], [now]))
    change = worsened(pair, Loss(None))
    outcome: Outcome = "masked" if change.kind == "masked" else now.verdict.direction
    detail = "The model gave both sides the same answers."
    return replace(change, was=was, now=now, outcome=outcome, detail=detail, is_exact=True)


def worsened(pair: Pair, loss: Loss) -> Change:
    failures = tally(pair.base, pair.head)
    is_shift = not majority(pair.base).verdict.passed and not failures.is_worse
    direction: Direction | None = "over_call" if is_shift else None
    if loss.pooled:
        direction = loss.pooled.direction
    over_calls = tally(pair.base, pair.head, "over_call")
    if pair.watches_over_calls and p_value(over_calls) <= _CLEAR_RISE:  # the worst news, even if not the commonest
        direction = "over_call"
    failed = [trial for trial in pair.head if not trial.verdict.passed]
    now = majority([trial for trial in failed if trial.verdict.direction == direction] or failed or pair.head)
    kind: ChangeKind
    if pair.new_conversation:
        kind = "edited"
    elif failures.is_worse and not tally(pair.base, pair.after.deciding).is_worse:
        kind = "masked"
    else:
        kind = "shifted" if is_shift else "regressed"
    # Of a base that sometimes passed, the pass is what was lost.
    was = next((trial for trial in pair.base if trial.verdict.passed and not is_shift), majority(pair.base))
    outcome: Outcome = "masked" if kind == "masked" else now.verdict.direction
    change = Change(kind, pair.before, pair.after, outcome, harmful=True, was=was, now=now)
    return replace(change, evidence=pair.evidence(), p_value=loss.p_value)


def harmless(pair: Pair, rate: float) -> Change | None:
    """What to call a case that did not get worse."""
    was, own = majority(pair.before.trials), majority(pair.after.trials)
    kind = _harmless_kind(pair, was, own, rate)
    if kind is None:
        return None
    # The counts are by the base's yardstick, and would mislead where only `expected` moved the case.
    evidence = None if kind in ("tightened", "relaxed") else pair.evidence()
    old, new = pair.before.case, pair.after.case
    by_new = regraded(pair.before.trials, old, new, pair.opinions) if kind == "tightened" else ()
    detail = "The base's reply fails the new `expected` too." if by_new and not majority(by_new).verdict.passed else ""
    change = Change(kind, pair.before, pair.after, own.verdict.direction, was=was, now=own)
    return replace(change, detail=detail, evidence=evidence, is_exact=pair.is_shared)


def _harmless_kind(pair: Pair, was: Trial, own: Trial, rate: float) -> ChangeKind | None:
    base, head = pair.before.trials, pair.first_head
    before, after = was.verdict.direction, majority(head).verdict.direction
    if pair.new_conversation:
        return "edited"
    if after == "pass" and not own.verdict.passed and not majority(pair.after.deciding).verdict.passed:
        return "tightened"
    if before != "pass" and after != "pass" and own.verdict.passed:
        return "relaxed"
    if before == after:
        return "flaky" if pair.after.fresh and tally(base, head).is_worse else None
    if not pair.is_shared and (pair.flipped(base, head) or _is_chance(base, head, after, rate)):
        return "flaky"
    return "fixed" if after == "pass" else "shifted"


def _is_chance(base: Sequence[Trial], head: Sequence[Trial], direction: str, rate: float) -> bool:
    """Whether repeated trials fail to show that the head lands in `direction` more often."""
    if not has_enough_trials(len(base), len(head), rate):
        return False
    before, after = (sum(trial.verdict.direction == direction for trial in trials) for trials in (base, head))
    return p_value(Table(before, len(base), after, len(head))) > rate
