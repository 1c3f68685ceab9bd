"""Names what happened to one case: the table of change kinds in docs/gate.md."""

from __future__ import annotations

from collections.abc import Sequence

from sturdy_action.grading import CaseResult, Trial, Verdict, majority
from sturdy_action.replies import NO_ANSWER_CAUSES

from .model import Change, Evidence
from .noise import Loss, has_enough_trials
from .pairs import Pair, regraded, tally
from .statistics import Table, p_value

_CLEAR_RISE = 0.05


def added(after: CaseResult) -> Change:
    change, verdict = _alone("added", None, after)
    change.harmful = verdict.direction == "over_call" or verdict.cause in NO_ANSWER_CAUSES
    return change


def uncompared(before: CaseResult | None, after: CaseResult) -> Change:
    change, verdict = _alone("uncompared", before, after)
    change.harmful = not verdict.passed
    why = next(iter(majority(before.deciding).verdict.reasons), None) if before else None
    change.detail = f"The base gave no result: `{why}`" if why else "The base's version of it cannot be read."
    # With no base to say otherwise, an edit to `expected` may be hiding a loss.
    if before and verdict.passed and not (by_old := majority(Pair(before, after).head)).verdict.passed:
        change.harmful, change.now, change.outcome = True, by_old, "masked"
        change.detail = f"It passes only thanks to the new `expected`. {change.detail}"
    return change


def removed(before: CaseResult, *, base_is_known: bool) -> Change:
    # If the base gave no result, nobody can say that it failed there.
    harmful = before.verdict.passed or not base_is_known
    return Change("removed", before, None, "removed", harmful=harmful, was=majority(before.trials))


def _alone(kind: str, before: CaseResult | None, after: CaseResult) -> tuple[Change, Verdict]:
    trials = after.deciding
    now = (_over_call(after) if after.case.critical else None) or majority(trials)
    passes = sum(trial.verdict.passed for trial in trials)
    evidence = Evidence(0, 0, passes, len(trials)) if len(trials) > 1 else None
    return Change(kind, before, after, now.verdict.direction, now=now, evidence=evidence), now.verdict


def _over_call(result: CaseResult) -> Trial | None:
    return next((trial for trial in (*result.trials, *result.fresh) if trial.verdict.direction == "over_call"), None)


def critical(pair: Pair) -> Change | None:
    """A forbidden call where the base made none. Once is enough, so no statistics apply."""
    if not (pair.before.case.critical or pair.after.case.critical) or _over_call(pair.before):
        return None
    trials = [*pair.first_head, *(pair.head if pair.after.fresh else ())]
    now = next((trial for trial in trials if trial.verdict.direction == "over_call"), None)
    if now is None:
        return None
    change = worsened(pair, Loss(None))
    change.now, change.outcome = now, "masked" if change.kind == "masked" else "over_call"
    change.detail = "The case is marked `critical`."
    return change


def worsened(pair: Pair, loss: Loss) -> Change:
    failures = tally(pair.base, pair.head)
    is_shift = not majority(pair.base).verdict.passed and not failures.is_worse
    direction = loss.pooled.direction if loss.pooled else "over_call" if is_shift else None
    over_calls = tally(pair.base, pair.head, "over_call")
    if pair.watches_over_calls and p_value(over_calls) <= _CLEAR_RISE:  # the worst news, even if not the commonest
        direction = "over_call"
    failed = [trial for trial in pair.head if not trial.verdict.passed]
    now = majority([trial for trial in failed if trial.verdict.direction == direction] or failed or pair.head)
    if pair.new_conversation:
        kind = "edited"
    elif failures.is_worse and not tally(pair.base, pair.after.deciding).is_worse:
        kind = "masked"
    else:
        kind = "shifted" if is_shift else "regressed"
    # Of a base that sometimes passed, the pass is what was lost.
    was = next((trial for trial in pair.base if trial.verdict.passed and not is_shift), majority(pair.base))
    outcome = "masked" if kind == "masked" else now.verdict.direction
    change = Change(kind, pair.before, pair.after, outcome, harmful=True, was=was, now=now)
    change.evidence, change.p_value = pair.evidence(), loss.p_value
    return change


def harmless(pair: Pair, rate: float) -> Change | None:
    """What to call a case that did not get worse."""
    was, own = majority(pair.before.trials), majority(pair.after.trials)
    kind = _harmless_kind(pair, was, own, rate)
    if kind is None:
        return None
    change = Change(kind, pair.before, pair.after, own.verdict.direction, was=was, now=own, evidence=pair.evidence())
    if kind in ("tightened", "relaxed"):  # those counts are by the base's yardstick, and would mislead here
        change.evidence = None
    if kind == "tightened":
        base_passes = majority(regraded(pair.before.trials, pair.before.case, pair.after.case)).verdict.passed
        change.detail = "" if base_passes else "The base's reply fails the new `expected` too."
    return change


def _harmless_kind(pair: Pair, was: Trial, own: Trial, rate: float) -> str | None:
    before, after = was.verdict.direction, majority(pair.first_head).verdict.direction
    if pair.new_conversation:
        return "edited"
    if after == "pass" and not own.verdict.passed and not majority(pair.after.deciding).verdict.passed:
        return "tightened"
    if before != "pass" and after != "pass" and own.verdict.passed:
        return "relaxed"
    if before == after:
        return "flaky" if pair.after.fresh and tally(pair.before.trials, pair.first_head).is_worse else None
    if pair.flipped(pair.before.trials, pair.first_head) or _is_chance(
        pair.before.trials, pair.first_head, after, rate
    ):
        return "flaky"
    return "fixed" if after == "pass" else "shifted"


def _is_chance(base: Sequence[Trial], head: Sequence[Trial], direction: str, rate: float) -> bool:
    """Whether repeated trials fail to show that the head lands in `direction` more often."""
    if not has_enough_trials(len(base), len(head), rate):
        return False
    before, after = (sum(trial.verdict.direction == direction for trial in trials) for trials in (base, head))
    return p_value(Table(before, len(base), after, len(head))) > rate
