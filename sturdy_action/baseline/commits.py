"""Which commit is the base, for each event and for `--base`."""

from typing import NamedTuple

from sturdy_action.core import SturdyError
from sturdy_action.git import BaseUnavailableError, Repository
from sturdy_action.github import ARTIFACT_PREFIX, Event
from sturdy_action.model import Note
from sturdy_action.settings import Job

_MOST_LOCAL_COMMITS = 20
_USE_DEFAULT_CHECKOUT = "Remove `ref:` from the checkout step."


class BaseCommit(NamedTuple):
    # None if nothing came before the head.
    sha: str | None
    label: str


def commit_for_ref(repository: Repository, ref: str) -> BaseCommit:
    return BaseCommit(repository.merge_base(ref), ref)


def commit_for_event(repository: Repository, event: Event) -> BaseCommit:
    commit = _event_commit(repository, event)
    if event.pull_number:
        return _for_pull_request(repository, event, commit)
    if event.names_a_change and not commit and not repository.contains(event.sha):
        raise _lacks(event.sha)
    if sha := event.text("merge_group.base_sha"):
        return BaseCommit(sha, event.text("merge_group.base_ref").removeprefix("refs/heads/"))
    default = event.default_branch
    if not event.on_default_branch:
        # Not `before`: a second push would then turn a blocked branch green.
        return BaseCommit(_fork_point(repository, event, default), default)
    if event.name == "push":
        before = event.text("before")
    elif default and not commit and (found := _fork_point(repository, event, default)) != repository.head:
        return BaseCommit(found, default)  # the run began on the default branch, and checked out another
    else:
        before = next(iter(repository.parents(commit or repository.head)), "")
    return BaseCommit(before, before[:7]) if before.strip("0") else BaseCommit(None, default or "the base")


def _for_pull_request(repository: Repository, event: Event, commit: str | None) -> BaseCommit:
    branch, stated = event.text("pull_request.base.ref"), event.text("pull_request.base.sha")
    parents = repository.parents(commit or repository.head)
    if parents[1:] == [event.head_sha]:
        # The test merge. Its first parent is the true base, where `base.sha` may be older.
        return BaseCommit(parents[0], branch)
    if event.is_merged and commit == event.sha:
        return BaseCommit(stated, branch)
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
    return BaseCommit(found, branch)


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


def note_if_own_base(job: Job, repository: Repository, base: str) -> list[Note]:
    """Refuses or flags a base that is the commit under test. On a developer's machine that is the usual case."""
    event, baseline = job.github and job.github.event, job.settings.baseline
    if base not in (repository.head, *((event.sha, event.head_sha) if event and event.names_a_change else ())):
        return []
    if not (event or job.environ.get("CI")) or (baseline and not baseline.startswith(ARTIFACT_PREFIX)):
        return []
    # Only a side branch with no commit of its own has truly nothing new.
    if event and "base" in job.overrides and (event.name != "push" or event.on_default_branch):
        raise SturdyError(
            f"The `base` input, `{job.overrides['base']}`, holds the commit under test, which would be compared "
            "with itself. Remove it, and the event gives the base."
        )
    return [Note("The base is the checked-out commit itself, so no committed change was compared.", warning=True)]
