"""A base and a head give changes, deltas, statistics and the gate. Pure."""

from .agent_edits import tool_edits
from .broken_agent import is_stuck, passes_nothing
from .case_pair import match_cases
from .comparison import compare, comparison_inquiries, suspects
from .evaluate import evaluate
from .noise import trials_to_record
from .request_edits import first_difference, merged_edits, new_tools, request_edits
