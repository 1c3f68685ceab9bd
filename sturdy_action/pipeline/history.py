"""`sturdy compare --commits N`: grades the recording of each of the last commits, straight from git.

No agent runs, no judge is asked, and nothing is stored.
"""

import contextlib
import functools
from collections.abc import Callable
from contextlib import ExitStack

from msgspec.structs import replace

from sturdy_action.agents import SidePlan
from sturdy_action.baseline.borrowing import BorrowingTree
from sturdy_action.checks import needs_opinions
from sturdy_action.core import Problem, SturdyError, add_listed_secrets
from sturdy_action.files import DiskTree, Tree
from sturdy_action.gate.trend import Follower
from sturdy_action.git import BaseUnavailableError, GitTree, Repository, repository_root
from sturdy_action.judges import meaning_model
from sturdy_action.model import LocalQuestion, Opinion, Opinions, SideResult, key_of
from sturdy_action.model.history import Commit, Point, Trend
from sturdy_action.settings import Job, settings_from
from sturdy_action.settings.sources import read_settings_file
from sturdy_action.store import RecordedSource, Stamps, read_responses, recorded_answers
from sturdy_action.suite import case_files, load_files, select

from .trials import first_trials

Read = Callable[[LocalQuestion], Opinion]
_NO_RECORDING = "no recording"


class _GapError(Exception):
    """Why a commit has nothing to grade."""


def trend_over(job: Job, commits: int) -> Trend:
    root = repository_root(job.folder)
    if root is None:
        raise SturdyError("`--commits` reads git, and this folder is not in a repository. Compare results files.")
    follower, points, read = Follower(), [], _reader(job)
    with ExitStack() as cleanup:
        repository = Repository(root, job.environ, cleanup)
        listed = _last_commits(repository, commits)
        for position, commit in enumerate(listed):
            try:
                with contextlib.closing(repository.objects(commit.sha)) as objects:
                    side, stale = _graded(job, GitTree(objects, repository.relative(job.folder)), read)
                points.append(follower.add(position, commit, side, stale))
            except (_GapError, BaseUnavailableError) as error:
                points.append(Point(commit, str(error)))
        is_shallow = repository.is_shallow
    if all(point.gap for point in points):
        advice = ". `--commits` needs the `responses` of `sturdy record` in git." * (points[-1].gap == _NO_RECORDING)
        raise SturdyError(
            f"No commit of the last {len(points):,} can be graded. At the newest: {points[-1].gap}{advice}"
        )
    return Trend(tuple(points), follower.breakages(), commits, is_shallow)


def _last_commits(repository: Repository, most: int) -> list[Commit]:
    """Along first parents, so that a merged branch is one step. The oldest comes first."""
    options = ("--first-parent", f"--max-count={most}", "--date=short", "--format=%x00%H %cd %s")
    try:
        entries = repository.git.run("rev-list", *options, repository.head, "--").split("\0")[1:]
    except BaseUnavailableError as error:
        raise SturdyError(str(error)) from None
    return [Commit(*[*entry.partition("\n")[0].split(" ", 2), ""][:3]) for entry in reversed(entries)]


def _reader(job: Job) -> Read:
    """The meaning model, loaded on first need. Most replies are the same from one commit to the next."""
    model = functools.cache(lambda: meaning_model(job, [job.settings.meaning_model]))
    known: dict[str, Opinion] = {}

    def read(question: LocalQuestion) -> Opinion:
        key = key_of(question)
        return known.get(key) or known.setdefault(key, model()(question))

    return read


def _graded(job: Job, tree: Tree, read: Read) -> tuple[SideResult, set[str]]:
    """By the commit's own settings and cases; and the ids of those that are stale."""
    problems: list[Problem] = []
    settings = settings_from(read_settings_file(tree, problems) or {}, job.overrides, problems)
    add_listed_secrets(settings.mask, job.environ)
    if problems:
        raise _GapError(problems[0])
    if not settings.responses or tree.kind(settings.responses) != "file":
        raise _GapError(_NO_RECORDING)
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
        stale = set(Stamps(tree, settings, recording).stale_ids(cases))
    if needs_opinions(cases):
        opinions = Opinions(recorded_answers(recording, ""), read)
        cases = tuple(replace(case, opinions=opinions) for case in cases)
    return first_trials(SidePlan(settings, cases, RecordedSource(recording, settings.responses))), stale
