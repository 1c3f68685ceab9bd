"""`sturdy run --debug`: a run in which the agent may wait for a person."""

import contextlib
import os
from collections.abc import Iterator

from msgspec.structs import replace

from sturdy_action.api import run_job
from sturdy_action.core import SturdyError
from sturdy_action.settings import SETTINGS, Job


def run_with_a_debugger(job: Job) -> int:
    with _terminal_restored():
        return run_job(_for_debugging(job)).exit_code


@contextlib.contextmanager
def _terminal_restored() -> Iterator[None]:
    """After Ctrl-C the agent is ended at its prompt, where the terminal shows nothing that is typed."""
    if not os.isatty(0):
        yield
        return
    import termios  # not on every system

    modes = termios.tcgetattr(0)
    try:
        yield
    finally:
        termios.tcsetattr(0, termios.TCSANOW, modes)


def _for_debugging(job: Job) -> Job:
    """The agent is asked live and once a case. A base would have it asked again, to confirm each failure."""
    if not job.problems and job.settings.live_agent not in ("function", "command"):
        refusal = SturdyError("`--debug` needs your own code to run. Name it with `function` or `command`.")
        return replace(job, problems=refusal.problems)
    settings = replace(
        job.settings,
        responses=None,
        base=None,
        baseline=None,
        concurrency=1,
        repeats=job.overrides.get("repeats", 1),
        timeout=SETTINGS["timeout"].meta("le"),
    )
    job.log.status("Debugging: the agent runs live, one case at a time, with no base. What it prints is not masked.")
    return replace(job, settings=settings, is_debugging=True)
