"""The settings and cases of one pytest session, read without setting up an agent."""

import io
import os
from pathlib import Path

import pytest
from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.api import problems_in
from sturdy_action.core import Log, Problem, SturdyError
from sturdy_action.model import Case
from sturdy_action.pipeline import LoadedHead, load_head
from sturdy_action.settings import Job, read_job

from .paths import absolute, project_folder, relative


class Project(Struct, frozen=True):
    job: Job
    head: LoadedHead
    # The cases of each file.
    files: dict[Path, list[Case]]


class Unusable(Struct, frozen=True):
    """Why no case can be run. Each problem's file is spelled from where pytest was started."""

    problems: tuple[Problem, ...]


def load_project(config: pytest.Config, status: io.StringIO) -> Project | Unusable:
    folder = config.invocation_params.dir
    try:
        folder = project_folder(config)
        # A copy, so that a Python test which edits the environment does not change the agent.
        job = read_job(folder.resolve(), {}, "`{}`", dict(os.environ), Log(status, status))
        job.check()
        head = load_head(job)
    except Exception as error:
        return unusable(error, folder, config)
    by_name: dict[str, list[Case]] = {}
    for case in head.cases:
        by_name.setdefault(case.file, []).append(case)
    return Project(job, head, {absolute(config, folder / name): cases for name, cases in by_name.items()})


def unusable(error: Exception, folder: Path, config: pytest.Config) -> Unusable:
    if os.environ.get("STURDY_TRACEBACK") and not isinstance(error, SturdyError):
        raise error
    here, problems = config.invocation_params.dir, problems_in(error)
    return Unusable(tuple(replace(each, file=each.file and relative(folder / each.file, here)) for each in problems))
