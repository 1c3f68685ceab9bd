"""Graded replies: one trial, a case's trials, and all the cases of one side."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sturdy_action.replies import CRASH_CAUSES, Reply
from sturdy_action.suite import Case

from .grader import grade
from .verdicts import DIRECTIONS, Verdict


class Trial(NamedTuple):
    # None where a baseline stored only the verdict.
    reply: Reply | None
    verdict: Verdict


def run_trials(case: Case, replies: Iterable[Reply]) -> list[Trial]:
    return [Trial(reply, grade(case, reply)) for reply in replies]


def majority(trials: Sequence[Trial]) -> Trial:
    """The trial that stands for all: an error if any, a pass if most pass, else one of the commonest failure."""
    if len(trials) == 1:
        return trials[0]
    counts = Counter(trial.verdict.direction for trial in trials)
    if counts["error"]:
        direction = "error"
    elif counts["pass"] * 2 > len(trials):
        direction = "pass"
    else:
        direction = max(DIRECTIONS, key=counts.__getitem__)
    return next(trial for trial in trials if trial.verdict.direction == direction)


def shows_something(trials: Sequence[Trial], *, live: bool) -> bool:
    """Whether these can serve as a base. A live run that mostly crashed shows a broken set-up, not the agent."""
    verdict = majority(trials).verdict
    return verdict.direction != "error" and not (live and verdict.cause in CRASH_CAUSES)


def without_errors(trials: list[Trial]) -> list[Trial]:
    """For a base, where one outage among good trials is no reason to lose them."""
    return [trial for trial in trials if trial.verdict.direction != "error"] or trials


class CaseResult:
    __slots__ = ("case", "fresh", "reply", "trials", "verdict")

    def __init__(self, case: Case, trials: list[Trial], fresh: Sequence[Trial] = ()) -> None:
        self.case = case
        self.trials = trials
        # Reruns made to confirm a change. They decide the gate, and stay out of the counts.
        self.fresh = fresh
        if fresh:
            trials = trials + [trial for trial in fresh if trial.verdict.direction == "error"]
        self.reply, self.verdict = majority(trials)

    @property
    def deciding(self) -> Sequence[Trial]:
        """The first trials picked the case for a rerun, which makes them unfit to judge it."""
        return self.fresh or self.trials

    @property
    def passes(self) -> int:
        return sum(trial.verdict.passed for trial in self.trials)

    def directions(self) -> dict[str, int]:
        return dict(Counter(trial.verdict.direction for trial in self.trials).most_common())


def count_with_silent(results: Sequence[CaseResult]) -> Counter[str]:
    """Verdicts by direction, and under `silent` the other fails that have that cause."""
    counts = Counter([result.verdict.direction for result in results])
    counts["silent"] = sum(result.verdict[:2] == ("other_fail", "silent") for result in results)
    return counts


class Reliability(NamedTuple):
    k: int
    pass_rate: float
    # pass^k: the chance that a case passes k trials out of k, averaged over the cases.
    pass_k: float


@dataclass(eq=False)
class Side:
    """The head or the base of a comparison."""

    results: list[CaseResult]
    agent: str = ""
    # Whether the agent was run, and so could be asked again.
    live: bool = False
    label: str = ""
    commit: str | None = None
    # Ids that this side has but could not load, and whether there may be more that nobody can name.
    invalid: list[str] = field(default_factory=list)
    complete: bool = True

    @property
    def passed(self) -> int:
        return self.count()["pass"]

    def count(self) -> Counter[str]:
        return Counter([result.verdict.direction for result in self.results])

    def themes(self) -> dict[str, list[CaseResult]]:
        themes: dict[str, list[CaseResult]] = {}
        for result in self.results:
            themes.setdefault(result.case.theme, []).append(result)
        return themes

    def reliability(self) -> Reliability | None:
        """Over the cases with several trials, if there are any."""
        repeated = [
            (each.passes, len(each.trials))
            for each in self.results
            if len(each.trials) > 1 and each.verdict.direction != "error"
        ]
        if not repeated:
            return None
        k = min(trials for _, trials in repeated)
        pass_rate = sum(passes / trials for passes, trials in repeated) / len(repeated)
        pass_k = sum(math.comb(passes, k) / math.comb(trials, k) for passes, trials in repeated) / len(repeated)
        return Reliability(k, pass_rate, pass_k)

    def flakiest(self) -> list[CaseResult]:
        """The cases that both passed and failed, the most evenly split first."""
        mixed = [each for each in self.results if len(each.trials) > 1 and 0 < each.passes < len(each.trials)]
        return sorted(mixed, key=lambda each: abs(each.passes / len(each.trials) - 0.5))
