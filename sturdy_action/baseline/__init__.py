"""Where the base comes from: a commit, a stored file or an artifact."""

from .finding import find_base
from .model import Base, BaseUnavailableError

__all__ = ["Base", "BaseUnavailableError", "find_base"]
