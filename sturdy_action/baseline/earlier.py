"""What a change edits where a run names no base: all that is not committed, or that is newer than the recording."""

import contextlib
from contextlib import ExitStack

from sturdy_action.core import SturdyError
from sturdy_action.git import BaseUnavailableError, GitTree, Repository, repository_root
from sturdy_action.settings import Job
from sturdy_action.store import Ancestor, read_responses


def at_head(job: Job) -> Ancestor:
    return _earlier(job, is_the_recordings=False)


def when_last_recorded(job: Job) -> Ancestor:
    return _earlier(job, is_the_recordings=True)


def _earlier(job: Job, *, is_the_recordings: bool) -> Ancestor:
    root = repository_root(job.folder)
    path = job.settings.responses or ""
    if root is not None:
        with ExitStack() as cleanup, contextlib.suppress(SturdyError, BaseUnavailableError):
            repository = Repository(root, job.environ, cleanup)
            commit = (is_the_recordings and repository.last_commit_of(job.folder / path)) or repository.head
            folder = repository.relative(job.folder)
            tree = GitTree(repository.objects(commit), folder)
            edited = repository.difference(commit, folder, folder).edited
            with contextlib.suppress(SturdyError, BaseUnavailableError):
                return Ancestor(edited, read_responses(tree, path))
            return Ancestor(edited)
    return Ancestor()
