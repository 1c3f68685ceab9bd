"""Writes the reports that a job asks for. Each speaks of this run, however it ends, and none replaces an input."""

import contextlib
import errno
import functools
import os
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec.structs import replace

from sturdy_action.core import VERSION, Problem, SturdyError
from sturdy_action.files import DiskTree, is_a_report, read_document, write_file
from sturdy_action.gate import evaluate
from sturdy_action.model import Note, Run
from sturdy_action.reports import (
    NO_LINKS,
    Links,
    RunReport,
    comment_document,
    page_document,
    render_html,
    render_junit,
    render_markdown,
)
from sturdy_action.settings import Job
from sturdy_action.store import Watch, looks_like_responses, results_json
from sturdy_action.suite import case_files, load_suite, looks_like_cases, read_tools_file

COMPARE_ENDINGS = (".html", ".md")
_REPORT_ENDINGS = (".html", ".json", ".md", ".xml")
_HEAD_BYTES = 100


def deliver(job: Job, produce: Callable[[], RunReport]) -> RunReport:
    """Writes the job's reports on what `produce` gives, or on why it gave nothing."""
    with reports_on_failure(job):
        report = produce()
        for path in job.reports:
            _write_report(job.folder / path, report)
    return report


@contextlib.contextmanager
def reports_on_failure(job: Job) -> Iterator[None]:
    """Checks the job first, so that a slip costs no model calls. Whatever goes wrong is reported, and raised again."""
    try:
        if problems := [*job.problems, *filter(None, (_unfit_for_a_report(job, path) for path in job.reports))]:
            raise SturdyError(*problems)
        yield
    except BaseException as error:
        write_reports_of_failure(job, failed_report(error))
        raise


def write_reports_of_failure(job: Job, report: RunReport) -> list[str]:
    """Writes as many as it can, and returns those. A report that cannot be replaced is removed, if that is possible."""
    written = []
    for path in [path for path in job.disposable_reports if not _unfit_for_a_report(job, path)]:
        try:
            _write_report(job.folder / path, report)
            written.append(path)
        except SturdyError:
            with contextlib.suppress(OSError):
                (job.folder / path).unlink()
    return written


def failed_report(
    error: BaseException, links: Links = NO_LINKS, folder: str = ".", notes: tuple[Note, ...] = ()
) -> RunReport:
    return RunReport(evaluate(Run(folder=folder, notes=notes, problems=problems_in(error))), links)


def problems_in(error: BaseException) -> tuple[Problem, ...]:
    """What to tell the user of any error."""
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


def _write_report(path: Path, report: RunReport) -> None:
    """In the format that the path's ending names."""
    name = path.name.lower()
    if name.endswith(".json"):
        write_file(path, results_json(report.results))
    elif name.endswith(".md"):
        write_file(path, summary_of(report))
    elif name.endswith(".html"):
        write_file(path, render_html(page_document(report)))
    else:
        write_file(path, render_junit(report))


@functools.lru_cache(maxsize=1)  # the action writes its summary to two places
def summary_of(report: RunReport) -> str:
    return render_markdown(comment_document(report))


def _unfit_for_a_report(job: Job, path: str) -> Problem | None:
    if not path.lower().endswith(_REPORT_ENDINGS):
        return Problem("names no report format. End it in `.html`, `.json`, `.md` or `.xml`.", path)
    start = b""
    with contextlib.suppress(OSError):
        if os.path.isfile(job.folder / path):
            with (job.folder / path).open("rb") as file:
                start = file.read(_HEAD_BYTES)
    # A report may be replaced even if `watch` names it.
    held = start and not is_a_report(start) and _input_in(job, path)
    return Problem(f"holds {held}. Write the report to another file.", path) if held else None


def _input_in(job: Job, path: str) -> str | None:
    """What the run would read from this file, in words."""
    tree = DiskTree(job.folder)
    settings = replace(job.settings, report=())

    def is_among(*paths: str | None) -> bool:
        return tree.identity(path) in map(tree.identity, filter(None, paths))

    if looks_like_cases(tree, path) or looks_like_responses(tree, path) or is_among(settings.responses):
        return "your cases or responses"
    if is_among(settings.system_prompt):
        return "your system prompt"
    with contextlib.suppress(SturdyError):
        if path.lower().endswith(".json") and isinstance(data := read_document(tree, path).data, dict | list):
            if "known_fails" in data:
                return "a baseline"
            if read_tools_file(tree, path).by_name:
                return "your tools"
    with contextlib.suppress(SturdyError):  # a file with a slip in it is still the user's work
        if is_among(*case_files(tree, settings).paths) and b'"messages"' in tree.read(path):
            return "your cases or responses"
        if is_among(*load_suite(tree, settings).tools_files):
            return "your tools"
    with contextlib.suppress(SturdyError):
        if is_among(*Watch(tree, settings).listed):
            return "a file that `watch` names"
    return None
