"""Chooses the base: a commit, by the event or by `base`, or else the file that `baseline` names."""

import posixpath
from contextlib import ExitStack

from sturdy_action.core import SturdyError
from sturdy_action.git import BaseUnavailableError, Repository, repository_root
from sturdy_action.github import Event
from sturdy_action.model import Note
from sturdy_action.settings import Job

from .from_commit import plan_from_commit
from .sides import Base, BaseSuite, Checkout, FirstRun, Head, NoBase, Terms, own_terms
from .stored import from_baseline

_NO_CHECKOUT = (
    "There is no `.git` here. Check out with git 2.18 or later, since without it `actions/checkout` unpacks an "
    "archive; if the checkout has a `path:`, set `working-directory` to it."
)
_NO_REPOSITORY = "This folder is not in a git repository. Use `--baseline`."
_MOST_LOCAL_COMMITS = 20
_USE_DEFAULT_CHECKOUT = "Remove `ref:` from the checkout step."


def plan_base(job: Job, head: Head, cleanup: ExitStack) -> tuple[Checkout, Base]:
    """The head's place in git, and the base as far as it can be worked out."""
    github = job.github
    # In the action only an input may name the base: the file is the change's own to edit.
    ref = (job.overrides.get("base") if github else job.settings.base) or ""
    terms = own_terms(job)
    checkout = Checkout()
    if not (github or ref):
        return checkout, _from_baseline_alone(job, head, terms)
    root = repository_root(job.folder)
    if root is None and not job.settings.baseline:
        return checkout, NoBase(terms, _NO_CHECKOUT if github else _NO_REPOSITORY)
    if root is None:
        note = Note("There is no `.git`, so the change's own settings and `baseline` apply.", warning=True)
        return checkout, _from_baseline_alone(job, head, terms.noting(note))

    access = (github.event.repository_url, github.token) if github else ()
    repository = Repository(root, job.environ, cleanup, *access)
    try:
        checkout = Checkout(repository.head, repository.relative(job.folder))
        if github and not ref:
            commit, label = _for_event(repository, github.event)
        else:
            commit, label = repository.merge_base(ref), ref
    except BaseUnavailableError as error:
        return checkout, NoBase(terms, str(error))
    if github and ref:
        text = f"The `base` input, and not the event, chose `{ref}` as the base."
        terms = terms.noting(Note(text, warning=bool(github.event.pull_number)))
    if commit is None:
        return checkout, FirstRun(terms, BaseSuite(label))
    return checkout, plan_from_commit(job, head, terms, commit, label, repository, cleanup)


def _from_baseline_alone(job: Job, head: Head, terms: Terms) -> Base:
    path = job.settings.baseline
    if not path:
        return NoBase(terms)
    try:
        return from_baseline(job, terms, BaseSuite(posixpath.basename(path.rstrip("/")), cases=head.cases), path)
    except SturdyError as error:
        return NoBase(terms, str(error))


def _for_event(repository: Repository, event: Event) -> tuple[str | None, str]:
    """The base commit, or None if nothing came before the head; and what a report calls it."""
    commit = _event_commit(repository, event)
    if event.pull_number:
        return _for_pull_request(repository, event, commit)
    if event.names_a_change and not commit and not repository.contains(event.sha):
        raise _lacks(event.sha)
    if sha := event.text("merge_group.base_sha"):
        return sha, event.text("merge_group.base_ref").removeprefix("refs/heads/")
    default = event.default_branch
    if not event.on_default_branch:
        # Not `before`: a second push would then turn a blocked branch green.
        return _fork_point(repository, event, default), default
    if event.name == "push":
        before = event.text("before")
    elif default and not commit and (found := _fork_point(repository, event, default)) != repository.head:
        return found, default  # the run began on the default branch, and checked out another
    else:
        before = next(iter(repository.parents(commit or repository.head)), "")
    return (before, before[:7]) if before.strip("0") else (None, default or "the base")


def _for_pull_request(repository: Repository, event: Event, commit: str | None) -> tuple[str, str]:
    branch = event.text("pull_request.base.ref")
    stated = event.text("pull_request.base.sha")
    parents = repository.parents(commit or repository.head)
    if parents[1:] == [event.head_sha]:
        # The test merge. Its first parent is the true base, where `base.sha` may be older.
        return parents[0], branch
    if event.is_merged and commit == event.sha:
        return stated, branch
    if commit != event.head_sha and not repository.contains(event.head_sha):
        if commit and len(parents) == 2:
            raise SturdyError(
                f"GitHub's test merge is older than `{event.head_sha[:7]}`, so that commit would go untested. "
                "Push again, or close and reopen the pull request: a rerun would get the same merge."
            )
        raise _lacks(event.head_sha)
    try:
        found = _fork_point(repository, event, branch)
    except BaseUnavailableError:  # the base branch may have been deleted or renamed since
        found = repository.merge_base(stated)
    if found == event.head_sha:  # a rerun after the merge
        found = repository.merge_base(stated)
    if found in (repository.head, event.head_sha):
        raise SturdyError(
            f"The checkout is part of `{branch}`, so the base would be compared with itself. {_USE_DEFAULT_CHECKOUT}"
        )
    return found, branch


def _lacks(commit: str) -> SturdyError:
    return SturdyError(
        f"The checkout lacks `{commit[:7]}`, the commit under test, so a verdict would be about other code. "
        f"{_USE_DEFAULT_CHECKOUT}"
    )


def _event_commit(repository: Repository, event: Event) -> str | None:
    """The event's commit, if that was checked out: earlier steps may have made more on top of it."""
    commit = repository.head
    for _ in range(_MOST_LOCAL_COMMITS):
        if commit in (event.sha, event.head_sha):
            return commit
        if not (parents := repository.parents(commit)):
            break
        commit = parents[0]
    return None


def _fork_point(repository: Repository, event: Event, branch: str) -> str:
    # In a fork's pull request `origin` may be the fork, whose branch of that name may hold the change already.
    tip = not event.from_fork and repository.git.commit(f"refs/remotes/origin/{branch}")
    if tip and not repository.is_shallow:
        return repository.merge_base(tip)
    return repository.remote_merge_base(f"refs/heads/{branch}", trust_origin=not event.from_fork)
