"""The base that is found, or the reason why none is."""

from __future__ import annotations

from dataclasses import dataclass, field

from sturdy_action.agents import Source
from sturdy_action.grading import Side, Trial, Verdict
from sturdy_action.results import Note
from sturdy_action.settings import Settings
from sturdy_action.suite import Case


class BaseUnavailableError(Exception):
    """The base cannot be fetched or set up. It is no `SturdyError`, so no loader takes it for a flaw in a file."""


@dataclass(eq=False)
class Base:
    """Filled in step by step, so that the base's own gate is known even if a later step fails."""

    # The settings that the base was written for. Its gate applies to the change.
    settings: Settings
    # All but the results, which the pipeline gathers.
    side: Side = field(default_factory=lambda: Side([]))
    cases: list[Case] = field(default_factory=list)
    # Where its replies come from; or else the trials that were stored, by case id.
    source: Source | None = None
    stored: dict[str, list[Trial]] = field(default_factory=dict)
    first_run: bool = False
    # Why it cannot be compared with, if it cannot.
    trouble: str | None = None
    notes: list[Note] = field(default_factory=list)
    # Files that the base watches and the change no longer does, although it edits them.
    unwatched_edits: list[str] = field(default_factory=list)

    def give_no_result(self, reason: str) -> None:
        """Every case is then `uncompared`, which blocks on any failure and still lets a broken base be repaired."""
        trials = [Trial(None, Verdict("error", "no_base", (reason,)))]
        self.stored = {case.id: trials for case in self.cases}
