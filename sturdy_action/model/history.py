"""How a suite did at each of several commits."""

from collections import Counter
from typing import Literal

from msgspec import Struct, field

from .trials import Reliability
from .verdict import Direction, Verdict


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
