"""Test an AI agent's tool use on every pull request. docs/guides/python.md describes these public names.

from sturdy_action import run

results = run(cases="cases", function=my_agent, base="main")
assert not results.blocked
"""

import importlib
from typing import TYPE_CHECKING

__version__ = "1.1.0"

__all__ = [
    "CaseResult",
    "Cause",
    "Change",
    "ChangeKind",
    "Direction",
    "Problem",
    "Results",
    "SturdyError",
    "ToolCall",
    "Transcript",
    "Turn",
    "run",
]

if TYPE_CHECKING:
    from .api import run
    from .conversation import ToolCall, Turn
    from .core import Problem, SturdyError
    from .model import CaseResult, Cause, Change, ChangeKind, Direction, Results, Transcript
else:

    def __getattr__(name: str) -> object:
        """Importing any part of the package runs this file, so it loads nothing until a public name is used."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        homes = {
            "run": "api",
            "Problem": "core",
            "SturdyError": "core",
            "ToolCall": "conversation",
            "Turn": "conversation",
        }
        return getattr(importlib.import_module(f"{__name__}.{homes.get(name, 'model')}"), name)
