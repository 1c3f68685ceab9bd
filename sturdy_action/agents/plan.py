"""What to run for the head or the base."""

from collections.abc import Callable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.model import AgentEdit, Case, Note, Opinion, Opinions, Source, Trial, Verdict
from sturdy_action.process.environment import Workplace
from sturdy_action.settings import Settings
from sturdy_action.suite import Suite


class SidePlan(Struct, frozen=True, eq=False):
    # The settings that this side was written for. The base's gate applies to the change.
    settings: Settings
    cases: tuple[Case, ...] = ()
    # Where its transcripts come from; or else the trials that were stored, by case id, and whose they are.
    source: Source | None = None
    stored: Mapping[str, tuple[Trial, ...]] = {}
    agent: str = ""
    label: str = ""
    commit: str | None = None
    # The project's folder, from its repository's root.
    folder: str = "."
    # Ids that this side has but could not load, and whether there may be more that nobody can name.
    invalid: tuple[str, ...] = ()
    complete: bool = True
    notes: tuple[Note, ...] = ()
    # Of the head only: all that was loaded, of which `cases` are the selected ones.
    suite: Suite | None = None
    # Of a base only. It has no suite or agent yet; or why it cannot be compared with.
    first_run: bool = False
    unavailable: str | None = None
    # Files that the base watches and the change no longer does, although it edits them.
    unwatched_edits: tuple[str, ...] = ()
    # Of a base only: its judge's stamp, and where its own code runs.
    judge: str = ""
    workplace: Callable[[], Workplace] | None = None
    agent_edits: tuple[AgentEdit, ...] = ()
    # What a stored run was told about its replies, and by which judge.
    answers: Mapping[str, Opinion] = {}
    judge_of_answers: str = ""
    # Set once the cases have it.
    opinions: Opinions | None = None

    def noting(self, *notes: Note) -> "SidePlan":
        return replace(self, notes=self.notes + notes)

    def without_results(self, reason: str) -> "SidePlan":
        """Every case is then `uncompared`, which blocks on any failure and still lets a broken base be repaired."""
        trials = (Trial(None, Verdict("error", "no_base", (reason,))),)
        return replace(self, stored={case.id: trials for case in self.cases})
