"""A function for each stage of a run, and `record`."""

from .confirming import confirmed, followed_up
from .loading import LoadedHead, load_cases, load_head, plan_head
from .recording import record
from .stages import audit_cases, run_stages
from .trials import first_trials, further_trials_of, panel_for, with_opinions
