"""Gets each side's trials: one round for all cases, then fresh ones for the cases that would block."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from sturdy_action.agents import Source
from sturdy_action.compare import Rules, suspects
from sturdy_action.grading import CaseResult, Side, Trial, run_trials, shows_something, without_errors
from sturdy_action.suite import Case

_FURTHER_TRIES = 2


class Party(NamedTuple):
    """One side, with the means of getting its results."""

    cases: Sequence[Case]
    source: Source | None
    repeats: int
    side: Side
    # Used where there is no source.
    stored: Mapping[str, list[Trial]] | None = None


def first_trials(party: Party) -> None:
    cases, source, repeats, side, stored = party
    if source is None:
        side.results = [CaseResult(case, stored[case.id]) for case in cases] if stored else []
        return
    side.agent, side.live = source.name, source.live
    replies = source.replies(cases, repeats)
    side.results = [CaseResult(case, run_trials(case, each)) for case, each in zip(cases, replies, strict=True)]


def confirm(head: Party, base: Party, rules: Rules) -> None:
    if not rules.confirm:
        return
    if base.side.live:
        _ask_base_again(head, base)
    if head.side.live:
        on_head, on_base = suspects(head.side, base.side, rules)
        _rerun(head, on_head, rules.confirm, lambda old, new: CaseResult(old.case, old.trials, new))
        _rerun(base, on_base, rules.confirm, lambda old, new: CaseResult(old.case, old.trials, without_errors(new)))


def _ask_base_again(head: Party, base: Party) -> None:
    """One hiccup on the base would leave a known failure uncompared, and so block by chance."""
    passing = {result.case.id for result in head.side.results if result.verdict.passed}
    for _ in range(_FURTHER_TRIES):
        waiting = (result for result in base.side.results if result.case.id not in passing)
        blind = [result for result in waiting if not shows_something(result.trials, live=True)]
        _rerun(base, blind, base.repeats, lambda old, new: CaseResult(old.case, without_errors(new)))


def _rerun(
    party: Party, results: list[CaseResult], trials: int, update: Callable[[CaseResult, list[Trial]], CaseResult]
) -> None:
    if results and party.source:
        replies = party.source.replies([result.case for result in results], trials)
        updated = {old: update(old, run_trials(old.case, new)) for old, new in zip(results, replies, strict=True)}
        party.side.results = [updated.get(result, result) for result in party.side.results]
