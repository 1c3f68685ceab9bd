"""The public `run`, and the parts of it that the command line and the action are built from."""

from .delivery import (
    COMPARE_ENDINGS,
    deliver,
    failed_report,
    problems_in,
    reports_on_failure,
    summary_of,
    write_reports_of_failure,
)
from .running import guarded, printed, run, run_as_script, run_job
