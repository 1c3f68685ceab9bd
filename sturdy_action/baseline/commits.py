"""Which commit is the base, for each event and for `--base`."""

from __future__ import annotations

from typing import NamedTuple

from sturdy_action.core import SturdyError
from sturdy_action.github import Event

from .model import BaseUnavailableError
from .repository import Repository

_MOST_LOCAL_COMMITS = 20


class BaseCommit(NamedTuple):
    # None if nothing came before the head.
    sha: str | None
    label: str


def commit_for_ref(repository: Repository, ref: str) -> BaseCommit:
    return BaseCommit(repository.merge_base(repository.head, ref), ref)


def commit_for_event(repository: Repository, event: Event) -> BaseCommit:
    if event.pull_number:
        return _for_pull_request(repository, event)
    if sha := event.text("merge_group.base_sha"):
        return BaseCommit(sha, event.text("merge_group.base_ref").removeprefix("refs/heads/"))
    default = event.text("repository.default_branch")
    if default and event.name != "schedule" and event.ref != f"refs/heads/{default}":
        # Not `before`: a second push would then turn a blocked branch green.
        return BaseCommit(_fork_point(repository, _checked_out(repository, event), default), default)
    before = event.text("before") if event.name == "push" else None
    if before is None:
        before = next(iter(repository.parents(_checked_out(repository, event))), "")
    return BaseCommit(before, before[:7]) if before.strip("0") else BaseCommit(None, default or "the base")


def _for_pull_request(repository: Repository, event: Event) -> BaseCommit:
    branch, stated = event.text("pull_request.base.ref"), event.text("pull_request.base.sha")
    commit = _checked_out(repository, event)
    parents = repository.parents(commit)
    if len(parents) == 2 and commit != event.head_sha and (commit == event.sha or parents[1] == event.head_sha):
        # The test merge. Its first parent is the true base, where `base.sha` may be older.
        return BaseCommit(parents[0], branch)
    try:
        found = _fork_point(repository, commit, branch)
    except BaseUnavailableError:  # the base branch may have been deleted or renamed since
        found = repository.merge_base(commit, stated)
    if found == commit == event.head_sha:  # a rerun after the merge
        found = repository.merge_base(commit, stated)
    if found == commit:
        raise SturdyError(
            f"The checkout is `{branch}` itself, so the base would be compared with itself. "
            "Remove `ref:` from the checkout step."
        )
    return BaseCommit(found, branch)


def _checked_out(repository: Repository, event: Event) -> str:
    """The event's commit, beneath any that earlier steps made on top of it."""
    commit = repository.head
    for _ in range(_MOST_LOCAL_COMMITS):
        if commit in (event.sha, event.head_sha):
            return commit
        if not (parents := repository.parents(commit)):
            break
        commit = parents[0]
    return repository.head


def _fork_point(repository: Repository, commit: str, branch: str) -> str:
    # Not a local branch of that name: in a fork's pull request it may be the head itself.
    tip = repository.git.commit(f"refs/remotes/origin/{branch}")
    is_usable = tip and tip != commit and repository.git.ask("rev-parse", "--is-shallow-repository") == "false"
    return (
        repository.merge_base(commit, tip)
        if is_usable
        else repository.remote_merge_base(commit, f"refs/heads/{branch}")
    )
