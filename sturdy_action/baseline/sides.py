"""What is planned for the two sides of a run: the head, and the four things that its base can be."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.core import Json
from sturdy_action.files import Tree
from sturdy_action.model import (
    NO_OPINIONS,
    AgentEdit,
    Case,
    CaseResult,
    Exchange,
    Note,
    Opinions,
    SideResult,
    Transcript,
    Trial,
)
from sturdy_action.process import Workplace
from sturdy_action.settings import Job, Settings
from sturdy_action.store import Ancestor, Recording, Stamps
from sturdy_action.suite import Suite


class Source(Protocol):
    """Transcripts for many cases, from a file or from an agent."""

    name: str
    live: bool
    # How many cases it has replayed against recorded answers.
    replayed: int

    def transcripts(self, cases: Sequence[Case], trials: int) -> list[list[Transcript]]:
        """At least one for each case, in order. A live source asks afresh on every call."""

    def further(self, cases: Sequence[Case]) -> list[Transcript]:
        """A new trial for each item, neither cached nor shared. Nothing, if no agent is at hand."""

    def exchanges(self, case_id: str) -> Sequence[Sequence[Exchange]]:
        """What the agent asked its model in each of the case's first trials, as far as that is known."""

    def repeated(self, case: Case, trial: int, times: int) -> list[Transcript]:
        """One of those trials again, each time on the answers that it had. Nothing, if no agent is at hand."""


class Side(Struct, frozen=True):
    """Cases, and the source that answers them."""

    settings: Settings
    cases: tuple[Case, ...]
    source: Source
    # The base's `max-steps`, if the change raises that.
    step_limit: int | None = None


class Head(Side, frozen=True, kw_only=True):
    """The change under test."""

    # All that was loaded, of which `cases` are the selected ones.
    suite: Suite
    # None for a live agent.
    recording: Recording | None
    stamps: Stamps
    notes: tuple[Note, ...]


class Checkout(Struct, frozen=True):
    """Where the head stands in git, if the run looked."""

    commit: str | None = None
    # The project's folder, from its repository's root.
    folder: str = "."


class BaseCode(Struct, frozen=True):
    """The base's files, and a copy of them in which its own judge, simulator and fakes run."""

    tree: Tree
    workplace: Callable[[], Workplace]

    def workplace_of(self, helper: Json | None, here: Callable[[], Workplace]) -> Callable[[], Workplace]:
        """A model has no code, so no copy is made for it."""
        return here if "endpoint" in (helper or ()) else self.workplace


class Terms(Struct, frozen=True):
    """What a base holds the change to, and has to say about it, whether or not it has replies to compare with."""

    # Their gate applies to the change.
    settings: Settings
    notes: tuple[Note, ...] = ()
    code: BaseCode | None = None
    # Of stored results: the stamps of their fakes and their simulator.
    stand_ins: Mapping[str, str] = {}
    agent_edits: tuple[AgentEdit, ...] = ()
    # Files that the base watches and the change no longer does, although it edits them.
    unwatched_edits: tuple[str, ...] = ()
    # The agent's files that the change edits, while it keeps replies that have no stamp.
    unstamped_edits: tuple[str, ...] = ()
    # Known once the base's commit is.
    earlier: Callable[[], Ancestor] | None = None

    def noting(self, *notes: Note) -> "Terms":
        return replace(self, notes=self.notes + notes)


def own_terms(job: Job, *notes: Note) -> Terms:
    """The terms of a base that brings no settings. The change's `accept` entries are not the base's."""
    return Terms(replace(job.settings, accept=()), notes)


class BaseSuite(Struct, frozen=True):
    """The base's cases, and where they are from."""

    # What a report calls the base.
    label: str
    commit: str | None = None
    cases: tuple[Case, ...] = ()
    # Ids that it has but could not load, and whether there may be more that nobody can name.
    invalid: tuple[str, ...] = ()
    complete: bool = True
    doubt: str = ""

    def describing(self, side: SideResult) -> SideResult:
        known = replace(side, label=self.label, commit=self.commit, invalid=self.invalid, complete=self.complete)
        return replace(known, doubt=self.doubt)


class NoBase(Struct, frozen=True):
    """Nothing to compare with."""

    terms: Terms
    # Why it is not available, or None if no base was asked for.
    reason: str | None = None


class FirstRun(Struct, frozen=True):
    """A base that had no suite, or had tested no agent, so that every case is new."""

    terms: Terms
    suite: BaseSuite


class StoredBase(Struct, frozen=True):
    """A base whose trials have their verdicts already."""

    terms: Terms
    suite: BaseSuite
    # By case id.
    trials: Mapping[str, tuple[Trial, ...]]
    agent: str = ""
    # What it was told about its replies, and the stamp of that judge.
    opinions: Opinions = NO_OPINIONS
    judge: str = ""
    # The further trials that some cases had.
    fresh: Mapping[str, tuple[Trial, ...]] = {}

    def results(self) -> SideResult:
        results = tuple(
            CaseResult.of(case, self.trials[case.id], self.fresh.get(case.id, ())) for case in self.suite.cases
        )
        return self.suite.describing(SideResult(results, self.agent))


class RunnableBase(Struct, frozen=True):
    """A base whose replies are graded in this run: its recording's, or its own agent's."""

    terms: Terms
    suite: BaseSuite
    source: Source
    # None for a live agent.
    recording: Recording | None = None
    # For `record`: the agent behind its recording, if that can be run.
    agent: Source | None = None

    @property
    def side(self) -> Side:
        return Side(self.terms.settings, self.suite.cases, self.source)


Base = NoBase | FirstRun | StoredBase | RunnableBase
