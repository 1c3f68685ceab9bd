"""Sees to it that every requested report speaks of this run, however the run ends."""

import contextlib
import errno
import os
import traceback
from collections.abc import Callable, Iterator

from sturdy_action.core import VERSION, Problem, SturdyError
from sturdy_action.gate import evaluate
from sturdy_action.model import Note, Run
from sturdy_action.reports import Links, View, view_of, write_report
from sturdy_action.settings import Job

from .report_paths import unfit_for_a_report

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
        if problems := [*job.problems, *filter(None, (unfit_for_a_report(job, path) for path in job.reports))]:
            raise SturdyError(*problems)
        yield
    except BaseException as error:
        write_reports_of_failure(job, failed_view(error))
        raise


def write_reports_of_failure(job: Job, view: View, links: Links = _NO_LINKS) -> list[str]:
    """Writes as many as it can, and returns those. A report that cannot be replaced is removed, if that is possible."""
    written = []
    for path in [path for path in job.disposable_reports if not unfit_for_a_report(job, path)]:
        try:
            write_report(job.folder / path, view, links)
            written.append(path)
        except SturdyError:
            with contextlib.suppress(OSError):
                (job.folder / path).unlink()
    return written


def failed_view(error: BaseException, folder: str = ".", notes: tuple[Note, ...] = ()) -> View:
    return view_of(evaluate(Run(folder=folder, notes=notes, problems=problems_in(error))))


def problems_in(error: BaseException) -> tuple[Problem, ...]:
    if isinstance(error, SturdyError):
        return error.problems
    if isinstance(error, MemoryError):
        return (Problem("Out of memory. Split the suite, or use a larger machine."),)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return (Problem(f"A file cannot be written: {error.strerror}. Free some space, and run again."),)
    if not isinstance(error, Exception):
        return (Problem("Interrupted."),)
    frames = traceback.extract_tb(error.__traceback__)
    where = f"{os.path.basename(frames[-1].filename)}:{frames[-1].lineno}" if frames else "?"
    bug = f"sturdy-action {VERSION} hit a bug of its own: `{type(error).__name__}: {error}` at {where}."
    return (Problem(f"{bug} Please report it; `STURDY_TRACEBACK=1` prints the details."),)
