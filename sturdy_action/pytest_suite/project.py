"""Finds the project that pytest's arguments lead to, and reads its settings and cases without setting up an agent."""

import fnmatch
import io
import os
from pathlib import Path

import pytest
from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.api import problems_in
from sturdy_action.core import Log, SturdyError
from sturdy_action.model import Case
from sturdy_action.pipeline import LoadedHead, load_head
from sturdy_action.settings import FILE_NAMES, Job, read_job

_FIX = "Name its folder with `--sturdy-dir=FOLDER`, or start a project with `sturdy init`."


class Project(Struct, frozen=True):
    job: Job
    head: LoadedHead
    # The cases of each file.
    files: dict[Path, list[Case]]


def load_project(config: pytest.Config, status: io.StringIO) -> Project | SturdyError:
    folder = config.invocation_params.dir
    try:
        folder = _project_folder(config)
        # A copy, so that a Python test which edits the environment does not change the agent.
        job = read_job(folder.resolve(), {}, "`{}`", dict(os.environ), Log(status, status))
        job.check()
        head = load_head(job)
    except Exception as error:
        return explained(error, folder, config)
    by_name: dict[str, list[Case]] = {}
    for case in head.cases:
        by_name.setdefault(case.file, []).append(case)
    return Project(job, head, {_absolute(config, folder / name): cases for name, cases in by_name.items()})


def explained(error: Exception, folder: Path, config: pytest.Config) -> SturdyError:
    """Why no case can be run. Each problem's file is spelled from where pytest was started."""
    if os.environ.get("STURDY_TRACEBACK") and not isinstance(error, SturdyError):
        raise error
    here = config.invocation_params.dir
    problems = problems_in(error)
    return SturdyError(*(replace(each, file=each.file and relative(folder / each.file, here)) for each in problems))


def _project_folder(config: pytest.Config) -> Path:
    if folder := _named_folder(config):
        if not _is_a_project(folder):
            raise SturdyError(f"There is no `sturdy.yml` in `{folder}`. {_FIX}")
        return folder
    found = list(dict.fromkeys(filter(None, map(_nearest_project, _arguments(config)))))
    if len(found) > 1:  # one project's cases would be left out without a word
        raise SturdyError(f"The paths lead to two projects, `{found[0]}` and `{found[1]}`. Run pytest once for each.")
    here = config.invocation_params.dir
    if folder := next(iter(found), None) or _nearest_project(here) or _nearest_project(config.rootpath):
        return folder
    raise SturdyError(f"There is no `sturdy.yml` in `{here}` or above it. {_FIX}")


def is_wanted(config: pytest.Config, file: Path) -> bool:
    """Whether pytest's arguments ask for a case file. `testpaths` and `norecursedirs` are meant for Python tests."""
    places = (file, *file.parents)
    ignored = {_absolute(config, path).resolve() for path in config.getoption("ignore") or ()}
    globs = [str(_absolute(config, glob)) for glob in config.getoption("ignore_glob") or ()]
    if ignored.intersection(map(Path.resolve, places)) or any(fnmatch.filter(map(str, places), each) for each in globs):
        return False
    named = {path.resolve() for path in _arguments(config)}
    return not named or bool(named.intersection(map(Path.resolve, file.parents)))


def _absolute(config: pytest.Config, path: str | Path) -> Path:
    """As pytest spells a path: with its links kept."""
    return Path(os.path.abspath(config.invocation_params.dir / path))


def relative(path: Path, start: Path) -> str:
    try:
        return Path(os.path.relpath(path, start)).as_posix()
    except ValueError:  # another drive
        return path.as_posix()


def _arguments(config: pytest.Config) -> list[Path]:
    return [_absolute(config, each.partition("::")[0]) for each in config.getoption("file_or_dir") or ()]


def _named_folder(config: pytest.Config) -> Path | None:
    if (flag := config.getoption("sturdy_dir")) is not None:
        if not flag.strip():  # most often an unset shell variable
            raise SturdyError("`--sturdy-dir` is empty. Give it a value, or leave it out.")
        return _absolute(config, flag)
    if in_file := config.getini("sturdy_dir"):
        return _absolute(config, (config.inipath.parent if config.inipath else config.rootpath) / in_file)
    return None


def _nearest_project(start: Path) -> Path | None:
    for folder in (start, *start.parents):
        if _is_a_project(folder):
            return folder
        if os.path.exists(folder / ".git"):
            break
    return None


def _is_a_project(folder: Path) -> bool:
    return any(os.path.isfile(folder / name) for name in FILE_NAMES)
