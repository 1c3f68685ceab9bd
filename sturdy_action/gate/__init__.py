"""A base and a head give changes, deltas, statistics and the gate. Pure."""

from .agent_edits import tool_edits
from .bent_stubs import bent_answers, calls_seen
from .broken_agent import is_stuck, passes_nothing
from .case_pair import with_expectation_of
from .comparison import RECORDED_TRIALS, compare
from .evaluate import evaluate
from .families import families
from .further_trials import Suspects, unshared_ids
from .lineup import comparison_inquiries
from .matching import earlier_results, match_cases
from .request_edits import first_difference, merged_edits, new_tools, request_edits
from .symptoms import examined
