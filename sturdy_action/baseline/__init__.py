"""The plans of both sides, and where the base comes from: a commit, a stored file or an artifact."""

from .earlier import at_head, likely_base, when_last_recorded
from .from_commit import BorrowingTree
from .planner import plan_base
from .replaying import Replay, ReplayingSource, replay_pool, replays
from .sides import Base, FirstRun, Head, NoBase, RunnableBase, Side, Source, StoredBase, Terms, own_terms
