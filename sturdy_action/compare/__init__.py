"""A base and a head give changes, deltas, statistics and the gate. Pure."""

from .comparison import Comparison, compare, suspects
from .edits import Edit
from .gate import Gate, decide
from .model import Change, Evidence, Rules
from .noise import PooledTest
from .partners import partners

__all__ = [
    "Change",
    "Comparison",
    "Edit",
    "Evidence",
    "Gate",
    "PooledTest",
    "Rules",
    "compare",
    "decide",
    "partners",
    "suspects",
]
