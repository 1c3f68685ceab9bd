"""The whole job, from settings to results."""

from .gathering import Party, confirm, first_trials
from .guard import guarded, problems_in, run_and_exit
from .job import Job, run_job
from .loading import load_cases, load_settings
from .merging import merge_files
from .recording import record

__all__ = [
    "Job",
    "Party",
    "confirm",
    "first_trials",
    "guarded",
    "load_cases",
    "load_settings",
    "merge_files",
    "problems_in",
    "record",
    "run_and_exit",
    "run_job",
]
