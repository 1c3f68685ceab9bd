"""Signs that a case got worse, where no rule can be sure enough to block. Each becomes a warning."""

from collections.abc import Iterator, Sequence

from sturdy_action.checks import criteria_of
from sturdy_action.model import Change, Doubt, Trial, majority

from .case_pair import Pair, regraded
from .weakened_cases import graver_calls


def doubts(pairs: Sequence[Pair], changes: Sequence[Change], *, head_is_live: bool) -> dict[Doubt, list[str]]:
    told = {change.id for change in changes if change.harmful}
    found: dict[Doubt, list[str]] = {}
    for pair in pairs:
        if pair.after.id not in told:
            for doubt in _doubts_on(pair):
                found.setdefault(doubt, []).append(pair.after.id)
            if _has_fewer_trials(pair, is_live=head_is_live):
                found.setdefault("fewer_trials", []).append(pair.after.id)
    return found


def _has_fewer_trials(pair: Pair, *, is_live: bool) -> bool:
    """A live agent runs once by design, and is asked again where it fails."""
    if len(pair.after.trials) >= len(pair.before.trials) or pair.after.fresh or pair.after.direction == "error":
        return False
    return not is_live or any(table.is_worse for table in pair.tables(pair.base, pair.head))


def _doubts_on(pair: Pair) -> Iterator[Doubt]:
    before, after = pair.before, pair.after
    if pair.new_expected and criteria_of(before.case) - criteria_of(after.case):
        yield "criterion"
    if before.passed:
        is_rewritten = pair.new_conversation and pair.new_expected and after.passed
        if is_rewritten and not majority(regraded(after.trials, after.case, before.case, pair.opinions)).verdict.passed:
            yield "rewritten"
        return
    now = majority(pair.head)
    if before.direction == now.verdict.direction == "over_call" and graver_calls(pair, now):
        yield "graver"
    # Against the base's worst trial, so that noise raises no doubt.
    if not pair.new_conversation and now.verdict.step and now.verdict.step < min(map(_reach, before.trials)):
        yield "earlier"


def _reach(trial: Trial) -> float:
    return float("inf") if trial.verdict.passed else trial.verdict.step or 0
