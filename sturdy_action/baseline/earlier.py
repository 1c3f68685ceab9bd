"""What a change edits where a run names no base: all that is not committed, or that is newer than the recording."""

from contextlib import ExitStack

from sturdy_action.core import SturdyError
from sturdy_action.git import BaseUnavailableError, GitTree, Repository, repository_root
from sturdy_action.settings import Job
from sturdy_action.store import Ancestor, read_responses

_DEFAULT_BRANCHES = (
    ("refs/remotes/*/HEAD", "refs/remotes/*/main", "refs/remotes/*/master"),
    ("refs/heads/main", "refs/heads/master", "refs/heads/trunk", "refs/heads/develop"),
)


def at_head(job: Job) -> Ancestor:
    return _earlier(job, is_the_recordings=False)


def when_last_recorded(job: Job) -> Ancestor:
    return _earlier(job, is_the_recordings=True)


def likely_base(job: Job) -> str | None:
    """The commit that the checkout builds on: where it left a remote's default branch, or else a local one."""
    root = repository_root(job.folder)
    if root is None:
        return None
    with ExitStack() as cleanup:
        repository = Repository(root, job.environ, cleanup)
        git = repository.git
        for patterns in _DEFAULT_BRANCHES:
            tips = git.ask("for-each-ref", "--format=%(objectname)", *patterns).split()
            forks = (git.ask("merge-base", own, *tips) for own in ("HEAD", *repository.merging) if tips)
            if found := list(filter(None, forks)):
                return git.ask("merge-base", "--independent", *found).partition("\n")[0]
        return git.commit("HEAD") or None


def _earlier(job: Job, *, is_the_recordings: bool) -> Ancestor:
    root = repository_root(job.folder)
    if root is None:
        return Ancestor()
    path = job.settings.responses or ""
    with ExitStack() as cleanup:
        repository = Repository(root, job.environ, cleanup)
        try:
            head = repository.head
        except BaseUnavailableError:  # nothing is committed yet, or there is no git
            return Ancestor()
        try:
            commit = (is_the_recordings and repository.last_commit_of(job.folder / path)) or head
            return _ancestor(repository, commit, repository.relative(job.folder), path)
        except BaseUnavailableError as error:
            raise SturdyError(
                f"Git cannot say which files have changed ({error}), so the recording may be stale. "
                "Repair the repository, or check it out again."
            ) from None


def _ancestor(repository: Repository, commit: str, folder: str, recording: str) -> Ancestor:
    edited = repository.difference(commit, folder, folder).edited
    try:
        return Ancestor(edited, read_responses(GitTree(repository.objects(commit), folder), recording))
    except SturdyError:  # that commit has no recording, or a broken one
        return Ancestor(edited)
