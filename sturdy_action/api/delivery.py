"""Sees to it that every requested report speaks of this run, however the run ends."""

import contextlib
import os
import traceback
from collections.abc import Callable, Iterator

from sturdy_action.compare import evaluate
from sturdy_action.core import VERSION, Problem, SturdyError
from sturdy_action.files import DiskTree
from sturdy_action.model import Note, Run
from sturdy_action.reports import REPORT_ENDINGS, Links, View, view_of, write_report
from sturdy_action.settings import Job
from sturdy_action.store import looks_like_responses
from sturdy_action.suite import looks_like_cases

_NO_LINKS = Links()


def deliver(job: Job, produce: Callable[[], View], links: Links = _NO_LINKS) -> View:
    with reports_on_failure(job):
        view = produce()
        for path in job.reports:
            write_report(job.folder / path, view, links)
    return view


@contextlib.contextmanager
def reports_on_failure(job: Job) -> Iterator[None]:
    """Checks the job first, so that a slip costs no model calls. Whatever goes wrong is reported, and raised again."""
    try:
        if problems := [*job.problems, *filter(None, (_unfit_for_a_report(job, path) for path in job.reports))]:
            raise SturdyError(*problems)
        yield
    except BaseException as error:
        write_reports_of_failure(job, failed_view(error))
        raise


def write_reports_of_failure(job: Job, view: View, links: Links = _NO_LINKS) -> list[str]:
    """Writes as many as it can, and returns those. A report that cannot be replaced is removed, if that is possible."""
    written = []
    for path in [path for path in job.disposable_reports if not _unfit_for_a_report(job, path)]:
        try:
            write_report(job.folder / path, view, links)
            written.append(path)
        except SturdyError:
            with contextlib.suppress(OSError):
                (job.folder / path).unlink()
    return written


def _unfit_for_a_report(job: Job, path: str) -> Problem | None:
    if not path.lower().endswith(REPORT_ENDINGS):
        return Problem("names no report format. End it in `.json`, `.md` or `.xml`.", path)
    if not path.lower().endswith(".json") or not os.path.isfile(job.folder / path):
        return None
    with contextlib.suppress(OSError), (job.folder / path).open("rb") as file:
        if b'"format": ' in file.read(20):  # an earlier report, which may be large
            return None
    if looks_like_cases(DiskTree(job.folder), path) or looks_like_responses(DiskTree(job.folder), path):
        return Problem("holds your cases or responses. Write the report to another file.", path)
    return None


def failed_view(error: BaseException, folder: str = ".", notes: tuple[Note, ...] = ()) -> View:
    return view_of(evaluate(Run(folder=folder, notes=notes, problems=problems_in(error))))


def problems_in(error: BaseException) -> tuple[Problem, ...]:
    if isinstance(error, SturdyError):
        return error.problems
    if isinstance(error, MemoryError):
        return (Problem("Out of memory. Split the suite, or use a larger machine."),)
    if not isinstance(error, Exception):
        return (Problem("Interrupted."),)
    frames = traceback.extract_tb(error.__traceback__)
    where = f"{os.path.basename(frames[-1].filename)}:{frames[-1].lineno}" if frames else "?"
    bug = f"sturdy-action {VERSION} hit a bug of its own: `{type(error).__name__}: {error}` at {where}."
    return (Problem(f"{bug} Please report it; `STURDY_TRACEBACK=1` prints the details."),)
