"""The Berkeley Function Calling Leaderboard's single-turn Python categories."""

from .importing import import_bfcl

__all__ = ["import_bfcl"]
