"""The rules that a comparison follows, and the changes that it finds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from sturdy_action.grading import CaseResult, Trial
from sturdy_action.settings import Accept, Settings
from sturdy_action.suite import Case


class Rules(NamedTuple):
    fail_on: str = Settings.fail_on
    confirm: int = Settings.confirm
    false_block_rate: float = Settings.false_block_rate
    no_audit: bool = False
    accept: tuple[Accept, ...] = ()
    # The base's entries were for earlier changes, and must not excuse this one.
    base_accept: tuple[Accept, ...] = ()


class Evidence(NamedTuple):
    """Passes and trials on each side, for a change that was judged on several."""

    base_passed: int
    base_trials: int
    head_passed: int
    head_trials: int


@dataclass(eq=False)
class Change:
    kind: str
    before: CaseResult | None
    after: CaseResult | None
    # What an `accept` entry's `to` must say: a failure direction, `removed`, `masked` or `weakened`.
    outcome: str
    # A change for the worse. Whether it blocks also depends on `accept` and `fail-on`.
    harmful: bool = False
    blocking: bool = False
    accepted: Accept | None = None
    # The trials that show the change best.
    was: Trial | None = None
    now: Trial | None = None
    detail: str = ""
    evidence: Evidence | None = None
    p_value: float | None = None
    # False for what one trial of a noisy agent showed, and nothing confirmed.
    settled: bool = True

    @property
    def case(self) -> Case:
        result = self.after or self.before
        assert result
        return result.case

    @property
    def is_regression(self) -> bool:
        return self.harmful and not self.accepted
