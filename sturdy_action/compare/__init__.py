"""A base and a head give changes, deltas, statistics and the gate. Pure."""

from .comparison import compare, suspects
from .gate import evaluate
from .matching import match_cases
from .signs_of_life import is_stuck, passes_nothing
