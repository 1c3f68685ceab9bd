"""The public `run`, and the parts of it that the command line and the action are built from."""

from .delivery import deliver, failed_view, problems_in, reports_on_failure, write_reports_of_failure
from .process import guarded, run_as_script
from .running import printed, run, run_job
