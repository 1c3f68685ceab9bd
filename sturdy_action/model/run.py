"""A `Run` is what was observed, and `Results` adds all that follows from it. A `Trend` is the runs of many commits."""

from collections import Counter
from collections.abc import Mapping
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from sturdy_action.core import Problem

from .audit import Audit
from .comparison import Accept, AgentEdit, Change, Comparison, Cost, Gate, Rules
from .opinions import NO_OPINIONS, Opinions
from .trials import CaseResult, Reliability, SideResult
from .verdict import DIRECTIONS, Direction, FailureDirection, Verdict

ShardNumber = Annotated[int, Meta(ge=1, le=9999)]


class Note(Struct, frozen=True):
    """Something that the reader of a report should know."""

    text: str
    # A warning stands at the top of a report; any other note, lower down.
    warning: bool = False


class Shard(Struct, frozen=True):
    number: ShardNumber
    of: ShardNumber
    # The same on every shard of one run: a fingerprint of both sides' whole suites.
    suite: str
    # Where each of the head's cases stands in the whole suite.
    positions: tuple[int, ...]


class Run(Struct, frozen=True, eq=False):
    head: SideResult = SideResult()
    base: SideResult | None = None
    rules: Rules = Rules()
    # The base's entries were for earlier changes, and must not excuse this one.
    base_accept: tuple[Accept, ...] = ()
    first_run: bool = False
    # False if `theme` or `case` picked only some of the cases.
    whole_suite: bool = True
    # The project's folder within its repository, for links to the cases.
    folder: str = "."
    # A command that gives the same run on a developer's machine.
    reproduce: str = ""
    notes: tuple[Note, ...] = ()
    problems: tuple[Problem, ...] = ()
    shard: Shard | None = None
    # What the meaning model and the judge said, and that judge's stamp.
    opinions: Opinions = NO_OPINIONS
    judge: str = ""
    # Edits to the agent that the cases do not show: to settings, its files and what it sends to its model.
    agent_edits: tuple[AgentEdit, ...] = ()
    # The tools that the agent now offers its model, and on the base never did.
    new_tools: tuple[str, ...] = ()
    # The names or globs that the change adds to `real-tools`.
    new_real_tools: tuple[str, ...] = ()
    # The base's judge could not be asked, so the change's own has graded both sides.
    new_judge: bool = False
    # By case id: how a fake or the simulator that the change edits has made that case another test.
    stand_in_edits: Mapping[str, str] = {}
    # The stamp of each fake by its name, and of the simulator, for a later run that has only these results as its base.
    stand_ins: Mapping[str, str] = {}
    # A command that gets more trials of the change, against the same base.
    more_trials: str = ""


class Results(Struct, frozen=True, eq=False):
    """Never stored as the truth. Its public part is the properties that docs/guides/python.md describes."""

    run: Run
    audit: Audit | None
    comparison: Comparison | None
    gate: Gate

    @property
    def exit_code(self) -> int:
        return self.gate.exit_code

    @property
    def blocked(self) -> bool:
        return self.gate.exit_code != 0

    @property
    def cases(self) -> tuple[CaseResult, ...]:
        return self.run.head.results

    @property
    def total(self) -> int:
        return len(self.cases)

    @property
    def passed(self) -> int:
        return self.run.head.counts["pass"]

    @property
    def directions(self) -> dict[FailureDirection, int]:
        counts = self.run.head.counts
        return {direction: counts[direction] for direction in DIRECTIONS}

    @property
    def changes(self) -> tuple[Change, ...]:
        return self.comparison.changes if self.comparison else ()

    @property
    def deltas(self) -> dict[FailureDirection, int] | None:
        return self.comparison.deltas if self.comparison else None

    @property
    def costs(self) -> tuple[Cost, ...]:
        return self.comparison.costs if self.comparison else ()

    def __repr__(self) -> str:
        return f"Results(blocked={self.blocked}, passed={self.passed}, total={self.total})"


class Commit(Struct, frozen=True):
    sha: str
    date: str
    subject: str


class Point(Struct, frozen=True):
    commit: Commit
    # Why nothing could be graded there.
    gap: str = ""
    counts: Counter[Direction] = field(default_factory=Counter)
    reliability: Reliability | None = None
    # The mean a case.
    tokens: float | None = None
    latency: float | None = None
    model: str = ""
    # Cases whose recording is older than what it depends on. They are graded as they are.
    stale: int = 0


class Breakage(Struct, frozen=True):
    """Since when a case that fails at the last commit has failed."""

    id: str
    verdict: Verdict
    commit: Commit
    how: Literal[
        "broke",  # it passed at the last commit that has a result for it
        "edited",  # the same, but the case itself changed in between
        "added",
        "oldest",  # it has passed at none of the commits
    ]
    # Where it last passed, if there are commits in between with no result for it.
    passed_at: Commit | None = None
    # Passes and trials, before and at `commit`.
    before: tuple[int, int] = (0, 0)
    after: tuple[int, int] = (0, 0)
    # Whether so many trials make noise an unlikely cause. One recorded reply a side is taken as exact.
    is_clear: bool = True


class Trend(Struct, frozen=True):
    # The oldest first.
    points: tuple[Point, ...]
    breakages: tuple[Breakage, ...]
    asked_for: int
    is_shallow: bool
