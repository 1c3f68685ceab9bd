"""Gets each side's trials: one round for all cases, then fresh ones for the cases that would block."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sturdy_action.agents import Source
from sturdy_action.compare import Rules, suspects
from sturdy_action.grading import CaseResult, Side, Trial, run_trials
from sturdy_action.suite import Case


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
    if not (head.side.live and rules.confirm):
        return
    for party, results in zip((head, base), suspects(head.side, base.side, rules), strict=True):
        if results and party.source:
            replies = party.source.replies([result.case for result in results], rules.confirm)
            rerun = {
                result: CaseResult(result.case, result.trials, run_trials(result.case, fresh))
                for result, fresh in zip(results, replies, strict=True)
            }
            party.side.results = [rerun.get(result, result) for result in party.side.results]
