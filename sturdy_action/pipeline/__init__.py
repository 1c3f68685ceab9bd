"""A function for each stage of a run, and `record`."""

from .judging import audit_cases
from .loading import load_cases
from .recording import record
from .stages import run_stages
from .trials import confirm, first_trials
