"""The results file: what a run saw and what follows from it, written, read and merged."""

from .merging import merge_runs
from .model import Note, Results, Run, Shard, failed_run, judge
from .reading import is_results, read_run, run_from, stored_verdicts
from .writing import audit_document, results_json

__all__ = [
    "Note",
    "Results",
    "Run",
    "Shard",
    "audit_document",
    "failed_run",
    "is_results",
    "judge",
    "merge_runs",
    "read_run",
    "results_json",
    "run_from",
    "stored_verdicts",
]
