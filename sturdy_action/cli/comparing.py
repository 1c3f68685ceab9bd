"""`sturdy compare`. It gates nothing, so it exits 0 whatever it finds."""

from argparse import Namespace

from msgspec.structs import replace

from sturdy_action.api import COMPARE_ENDINGS, reports_on_failure
from sturdy_action.core import Problem, SturdyError, limits
from sturdy_action.files import DiskTree, find_files, write_file
from sturdy_action.gate.many_runs import side_by_side
from sturdy_action.model import SideResult
from sturdy_action.pipeline.history import trend_over
from sturdy_action.reports import (
    MOST_ON_THE_CONSOLE,
    SEE_VERBOSE,
    Document,
    abridged,
    render_console,
    render_html,
    render_markdown,
)
from sturdy_action.reports.compare_report import runs_document, trend_document
from sturdy_action.settings import Job
from sturdy_action.store import read_run

_OF_COMMITS = ("cases", "theme", "case", "responses", "meaning-model")
_MOST_IN_MARKDOWN = 500


def compare(job: Job, arguments: Namespace) -> int:
    reports = job.overrides.get("report", ())  # those in `sturdy.yml` are a run's
    if unfit := [path for path in reports if not path.lower().endswith(COMPARE_ENDINGS)]:
        raise SturdyError(Problem("names no format of `compare`. End it in `.html` or `.md`.", unfit[0]))
    job = replace(job, reports=reports)
    with reports_on_failure(job):
        if bool(arguments.files) == (arguments.commits is not None):
            raise SturdyError("Give `compare` either two or more results files, or `--commits N`.")
        document = _of_files(job, arguments.files) if arguments.files else _of_commits(job, arguments.commits)
        most = None if job.settings.verbose else MOST_ON_THE_CONSOLE
        job.log.say(render_console(abridged(document, most, SEE_VERBOSE)))
        for path in job.reports:
            if path.lower().endswith(".html"):
                write_file(job.folder / path, render_html(document))
            else:
                short = abridged(document, _MOST_IN_MARKDOWN, "the HTML report has all")
                write_file(job.folder / path, render_markdown(short))
    return 0


def _of_commits(job: Job, commits: int) -> Document:
    if not 1 <= commits <= limits.COMMITS:
        raise SturdyError(f"`--commits` must be from 1 to {limits.COMMITS}, not {commits}.")
    return trend_document(trend_over(job, commits))


def _of_files(job: Job, patterns: list[str]) -> Document:
    if unused := [name for name in _OF_COMMITS if name in job.overrides]:
        raise SturdyError(f"`--{unused[0]}` goes with `--commits`. A results file is compared as it is.")
    tree = DiskTree(job.folder)
    names = [name for pattern in patterns for name in _files(tree, pattern)]
    if not 2 <= len(names) <= limits.COMPARED_RUNS:
        raise SturdyError(f"`compare` takes from 2 to {limits.COMPARED_RUNS} results files, not {len(names)}.")
    columns = side_by_side([_head_in(tree, name) for name in names])
    if not columns[0].side.results:
        raise SturdyError("No case is the same in all of these runs. Run each agent on the same cases.")
    return runs_document(names, columns)


def _files(tree: DiskTree, pattern: str) -> list[str]:
    if tree.kind(pattern) == "file":
        return [pattern]
    if found := [path for path in find_files(tree, pattern) if path.lower().endswith(".json")]:
        return found
    raise SturdyError(Problem("names no results file. Write one with `sturdy run --report results.json`.", pattern))


def _head_in(tree: DiskTree, name: str) -> SideResult:
    run = read_run(tree.read(name), name)
    if run.shard:
        raise SturdyError(Problem("holds one shard. Join the shards with `sturdy merge` first.", name))
    if not run.head.results:
        raise SturdyError(Problem(f"holds a run that graded nothing: {run.problems[0]}", name))
    return run.head
