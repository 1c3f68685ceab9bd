"""A function for each stage of a run, and `record`."""

from .judging import Judging, audit_cases, judging_for
from .loading import LoadedHead, load_cases, load_head, plan_loaded
from .recording import record
from .stages import run_stages
from .trials import confirm, first_trials
