"""A base and a head give changes, deltas, statistics and the gate. Pure."""

from .agent_edits import tool_edits
from .comparison import compare, comparison_inquiries, suspects
from .gate import evaluate
from .matching import match_cases
from .noise import trials_to_record
from .signs_of_life import is_stuck, passes_nothing
