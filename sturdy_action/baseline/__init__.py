"""Where the base comes from: a commit, a stored file or an artifact."""

from .commits import BaseCommit, commit_for_event, commit_for_ref
from .model import Base, BaseUnavailableError, Project
from .planning import plan_base
from .repository import Repository

__all__ = [
    "Base",
    "BaseCommit",
    "BaseUnavailableError",
    "Project",
    "Repository",
    "commit_for_event",
    "commit_for_ref",
    "plan_base",
]
