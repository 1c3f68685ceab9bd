"""`sturdy compare --commits N`: grades the recording of each of the last commits, straight from git.

No agent runs, no judge is asked, and nothing is stored.
"""

import contextlib
import functools
import re
from contextlib import ExitStack

from sturdy_action.baseline import BorrowingTree, Side
from sturdy_action.checks import needs_opinions
from sturdy_action.core import Problem, SturdyError
from sturdy_action.files import DiskTree, Tree
from sturdy_action.gate.many_runs import Follower
from sturdy_action.git import BaseUnavailableError, GitTree, Repository, repository_root
from sturdy_action.judges import Panel, Read, lazy_meaning_model
from sturdy_action.model import SideResult
from sturdy_action.model.run import Commit, Point, Trend
from sturdy_action.settings import Job, settings_from
from sturdy_action.settings.sources import read_settings_file
from sturdy_action.store import RecordedSource, Stamps, Watch, read_responses, recorded_answers
from sturdy_action.suite import case_files, load_files, select

from .trials import first_trials


class _GapError(Exception):
    """Why a commit has nothing to grade."""

    def __init__(self, why: Problem | str, advice: str = "") -> None:
        super().__init__(why)
        self.advice = advice


def trend_over(job: Job, commits: int) -> Trend:
    """How the agent did at each of the last commits, and where each failing case broke."""
    root = repository_root(job.folder)
    if root is None:
        raise SturdyError("`--commits` reads git, and this folder is not in a repository. Compare results files.")
    follower = Follower()
    points = []
    advice = ""
    # Most replies are the same from one commit to the next.
    read = functools.cache(lazy_meaning_model(job, [job.settings.meaning_model]))
    with ExitStack() as cleanup:
        repository = Repository(root, job.environ, cleanup)
        for position, commit in enumerate(_last_commits(repository, commits)):
            try:
                with contextlib.closing(repository.objects(commit.sha)) as objects:
                    side, stale = _graded(job, GitTree(objects, repository.relative(job.folder)), read)
                points.append(follower.add(position, commit, side, stale))
            except (_GapError, BaseUnavailableError) as error:
                points.append(Point(commit, str(error)))
                advice = error.advice if isinstance(error, _GapError) else ""
        is_shallow = repository.is_shallow
    if all(point.gap for point in points):
        raise SturdyError(
            f"No commit of the last {len(points):,} can be graded. At the newest: {points[-1].gap}{advice}"
        )
    return Trend(tuple(points), follower.breakages(), commits, is_shallow)


def _last_commits(repository: Repository, most: int) -> list[Commit]:
    """The commits, oldest first. They follow first parents, so that a merged branch is one step."""
    options = ("--first-parent", f"--max-count={most}", "--date=short", "--format=%x00%H %cd %s")
    try:
        listed = repository.git.run("rev-list", *options, repository.head, "--")
    except BaseUnavailableError as error:
        raise SturdyError(str(error)) from None
    return [Commit(*fields) for fields in reversed(re.findall(r"\0(\w+) (\S*) ?(.*)", listed))]


def _graded(job: Job, tree: Tree, read: Read) -> tuple[SideResult, set[str]]:
    """The commit's results, by its own settings and cases, and the ids of the cases that are stale."""
    problems: list[Problem] = []
    settings = settings_from(read_settings_file(tree, problems) or {}, job.overrides, problems)
    if problems:
        raise _GapError(problems[0])
    if not settings.responses or not tree.kind(settings.responses):
        raise _GapError("no recording", ". `--commits` needs the `responses` of `sturdy record` in git.")
    suite = load_files(BorrowingTree(tree, DiskTree(job.folder)), case_files(tree, settings).paths)
    if suite.problems or not suite.cases:
        raise _GapError(suite.problems[0] if suite.problems else "no cases")
    try:
        cases = select(suite.cases, settings, must_match=False) or select(suite.cases, settings)  # which says why
        recording = read_responses(tree, settings.responses)
    except SturdyError as error:
        raise _GapError(error.problems[0]) from None
    if recording.placeholders == len(recording.entries):
        raise _GapError("only placeholder replies")
    stale = set[str]()
    with contextlib.suppress(SturdyError):  # a watched file or a prompt that is not in git
        stale = set(Stamps(Watch(tree, settings), recording).stale_ids(cases))
    panel = Panel(job.log, read, known=recorded_answers(recording, "")) if needs_opinions(cases) else None
    return first_trials(Side(settings, cases, RecordedSource(recording, settings.responses)), panel), stale
