"""Where the base comes from: a commit, a stored file or an artifact."""

from .planner import plan_base
