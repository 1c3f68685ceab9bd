"""From the event, `base` or `baseline` to a planned base."""

import posixpath
from contextlib import ExitStack

from msgspec.structs import replace

from sturdy_action.agents import SidePlan
from sturdy_action.core import SturdyError
from sturdy_action.git import BaseUnavailableError, Repository, repository_root
from sturdy_action.model import Note
from sturdy_action.settings import Job

from .commit_planner import plan_from_commit
from .commits import commit_for_event, commit_for_ref
from .stored import with_baseline

_NO_CHECKOUT = (
    "There is no `.git` here. Check out with git 2.18 or later, since without it `actions/checkout` unpacks an "
    "archive; if the checkout has a `path:`, set `working-directory` to it."
)
_NO_REPOSITORY = "This folder is not in a git repository. Use `--baseline`."


def plan_base(job: Job, head: SidePlan, cleanup: ExitStack) -> tuple[SidePlan, SidePlan]:
    """The head, now with its place in git; and the base as far as it can be worked out."""
    github = job.github
    # In the action only an input may name the base: the file is the change's own to edit.
    ref = (job.overrides.get("base") if github else job.settings.base) or ""
    base = SidePlan(replace(job.settings, accept=()))
    if not (github or ref):
        return head, _from_baseline_alone(job, replace(base, cases=head.cases))
    root = repository_root(job.folder)
    if root is None and not job.settings.baseline:
        return head, replace(base, unavailable=_NO_CHECKOUT if github else _NO_REPOSITORY)
    if root is None:
        note = Note("There is no `.git`, so the change's own settings and `baseline` apply.", warning=True)
        return head, _from_baseline_alone(job, replace(base, cases=head.cases, notes=(note,)))

    access = (github.event.repository_url, github.token) if github else ()
    repository = Repository(root, job.environ, cleanup, *access)
    try:
        head = replace(head, commit=repository.head, folder=repository.relative(job.folder))
        commit = commit_for_event(repository, github.event) if github and not ref else commit_for_ref(repository, ref)
    except BaseUnavailableError as error:
        return head, replace(base, unavailable=str(error))
    base = replace(base, commit=commit.sha, label=commit.label, first_run=commit.sha is None)
    if github and ref:
        text = f"The `base` input, and not the event, chose `{ref}` as the base."
        base = base.noting(Note(text, warning=bool(github.event.pull_number)))
    if commit.sha:
        base = plan_from_commit(job, head, base, repository, cleanup)
    if base.source:
        cleanup.callback(base.source.close)
    return head, base


def _from_baseline_alone(job: Job, base: SidePlan) -> SidePlan:
    path = job.settings.baseline or ""
    try:
        return with_baseline(job, replace(base, label=posixpath.basename(path)), path)
    except SturdyError as error:
        return replace(base, unavailable=str(error))
