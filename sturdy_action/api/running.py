"""Starts a run: the public `run`, and what the two commands add to it in a process of their own."""

import gc
import io
import os
import signal
import sys
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NoReturn

from msgspec.structs import replace

from sturdy_action.core import Log, SturdyError, add_secrets_from
from sturdy_action.files import DiskTree
from sturdy_action.model import Results
from sturdy_action.pipeline import run_stages
from sturdy_action.process import end_all_process_trees
from sturdy_action.reports import Links, RunReport, console_document, render_console
from sturdy_action.settings import Job, is_object, read_job, system_prompt

from .delivery import deliver, problems_in

_signals: list[int] = []


def run(
    *,
    folder: str | os.PathLike[str] = ".",
    environ: Mapping[str, str] | None = None,
    console: bool = False,
    **settings: Any,
) -> Results:
    """Grade an agent, compare it with a base if one is given, and write the reports that `report` names.

    `settings` are those of `sturdy.yml`, with `_` for `-`, and override the file in `folder`. `function` may be the
    function itself, or a framework's agent. `environ` stands in for the process's variables.
    Nothing is printed without `console` or `verbose`.

    Raises `SturdyError` if the input is wrong or the base is not available.
    """
    given = {name.replace("_", "-"): value for name, value in settings.items()}
    if is_object(given.get("agent")) and given.get("function") is None:
        given["function"] = given.pop("agent")
    quiet = Log(io.StringIO(), io.StringIO())
    job = read_job(Path(folder).resolve(), given, "`{}`", os.environ if environ is None else environ, quiet)
    if console or job.overrides.get("verbose"):
        job = replace(job, log=Log(sys.stdout, sys.stderr))
    results = run_job(job)
    if results.run.problems:
        raise SturdyError(*results.run.problems)
    return results


def run_job(job: Job) -> Results:
    links = Links(flags=job.flags_of_one_case)
    return deliver(job, lambda: printed(job, RunReport(run_stages(job), links))).results


def printed(job: Job, report: RunReport) -> RunReport:
    """Prints the report on the job's console, and hands it on."""
    for problem in report.run.problems:
        job.log.status(f"error: {problem}")
    settings = job.settings
    detailed = settings.verbose and bool(settings.case)
    prompt = system_prompt(DiskTree(job.folder), settings) if detailed and settings.endpoint else None
    document = console_document(report, verbose=settings.verbose, detailed=detailed, prompt=prompt or "")
    job.log.say(render_console(document))
    return report


def guarded(work: Callable[[], int], environ: Mapping[str, str], log: Log) -> int:
    """Does a command's work, and turns any failure into a message and exit code 2."""
    add_secrets_from(environ)
    try:
        return work()
    except (Exception, KeyboardInterrupt) as error:
        if environ.get("STURDY_TRACEBACK") and not isinstance(error, (SturdyError, KeyboardInterrupt)):
            log.status(traceback.format_exc())
        for problem in problems_in(error):
            log.status(f"error: {problem}")
        return 2


def _interrupt(number: int, _: object) -> None:
    """Only the first signal raises, so that no later one can cut the clean-up short."""
    if not _signals:
        _signals.append(number)
        raise KeyboardInterrupt


def run_as_script(main: Callable[[], int]) -> NoReturn:
    """Runs a command as the whole process, and exits with its code."""
    # A cancelled job must still end its agents, save its recording and write its reports.
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) != signal.SIG_IGN:  # as under `nohup`
            signal.signal(number, _interrupt)
    code = main()
    end_all_process_trees()  # the signal may have landed in the clean-up itself
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # a closed pipe or a full disk; Python's own last flush would change the exit code
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    gc.freeze()  # or Python searches every object for cycles as it exits, which adds a tenth to a small run
    sys.exit(code)
