"""One run, from settings to results and reports."""

import io
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from sturdy_action.core import Log, SturdyError
from sturdy_action.files import DiskTree
from sturdy_action.model import Results
from sturdy_action.pipeline import run_stages
from sturdy_action.reports import Links, View, console_lines, view_of
from sturdy_action.settings import Job, is_object, read_job, system_prompt

from .delivery import deliver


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
    results = run_job(replace(job, log=Log(sys.stdout, sys.stderr)) if console or job.overrides.get("verbose") else job)
    if results.run.problems:
        raise SturdyError(*results.run.problems)
    return results


def run_job(job: Job) -> Results:
    links = Links(flags=job.flags_of_one_case)
    return deliver(job, lambda: printed(job, view_of(run_stages(job))), links).results


def printed(job: Job, view: View) -> View:
    for problem in view.run.problems:
        job.log.status(f"error: {problem}")
    settings = job.settings
    detailed = settings.verbose and bool(settings.case)
    prompt = system_prompt(DiskTree(job.folder), settings) if detailed and settings.endpoint else None
    job.log.say("\n".join(console_lines(view, verbose=settings.verbose, detailed=detailed, prompt=prompt or "")))
    return view
