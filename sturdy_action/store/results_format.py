"""The observations in a results file, which are all that is ever read from it. See docs/reference/results.md."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from sturdy_action.core import Json, Problem, limits
from sturdy_action.model import Accept, AgentEdit, Cause, Direction, Injection, Note, Opinion, Rules, Shard

# The fields that are stored just as a `Run` and a `SideResult` have them.
AS_IN_THE_RUN = (
    *("problems", "notes", "whole_suite", "folder", "reproduce", "more_trials"),
    *("new_real_tools", "new_judge", "stand_in_edits", "stand_ins", "shard"),
)
AS_IN_THE_SIDE = ("agent", "live", "label", "commit", "invalid", "complete", "replayed", "doubt")

_Count = Annotated[int, Meta(ge=0, le=10**9)]


class StoredTrial(Struct, omit_defaults=True):
    direction: Direction
    # As in a responses file. None where a baseline stored only the verdict.
    reply: Json | None
    cause: Cause | None = None
    reasons: tuple[str, ...] = ()
    step: Annotated[int, Meta(ge=1, le=limits.STEPS + 1)] | None = None
    call: _Count | None = None


class StoredCase(Struct, omit_defaults=True, kw_only=True):
    id: str
    theme: str
    file: str
    line: _Count
    toolset: _Count
    stubset: _Count | None = None
    # As in a case file.
    case: Json
    injection: Injection | None = None
    trials: Annotated[list[StoredTrial], Meta(min_length=1, max_length=limits.TRIALS)]
    confirm: Annotated[list[StoredTrial], Meta(max_length=limits.TRIALS)] = []


class StoredSide(Struct, kw_only=True):
    agent: str
    live: bool
    label: str
    commit: Annotated[str, Meta(pattern=r"\A[0-9a-f]{40,64}\Z")] | None
    invalid: tuple[str, ...]
    complete: bool
    cases: list[StoredCase]
    replayed: _Count = 0
    doubt: str = ""


class StoredGate(Struct):
    first_run: bool
    settings: Rules
    base_accept: tuple[Accept, ...]


class StoredRun(StoredSide, kw_only=True):
    """The head's side is at the top level."""

    gate: StoredGate
    problems: tuple[Problem, ...]
    notes: tuple[Note, ...]
    whole_suite: bool
    folder: str
    reproduce: str
    shard: Shard | None
    base: StoredSide | None
    toolsets: list[list[Any]]
    # The stubs that a file's cases share.
    stubsets: list[list[Any]] = []
    # By the key of their question.
    opinions: dict[str, Opinion] | None = None
    judge: str = ""
    agent_edits: tuple[AgentEdit, ...] = ()
    new_tools: tuple[str, ...] = ()
    new_real_tools: tuple[str, ...] = ()
    new_judge: bool = False
    stand_in_edits: dict[str, str] = {}
    stand_ins: dict[str, str] = {}
    more_trials: str = ""
