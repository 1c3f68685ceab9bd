"""From the event, `base` or `baseline` to a planned base."""

from __future__ import annotations

from contextlib import ExitStack

from sturdy_action.core import repository_root
from sturdy_action.project import Project
from sturdy_action.results import Note, Run

from .commits import commit_for_event, commit_for_ref
from .model import Base, BaseUnavailableError
from .planning import plan_base
from .repository import Repository

_NO_CHECKOUT = (
    "There is no `.git` here. Check out with git 2.18 or later, since without it `actions/checkout` unpacks an "
    "archive; if the checkout has a `path:`, set `working-directory` to it."
)
_NO_REPOSITORY = "This folder is not in a git repository. Use `--baseline`."


def find_base(project: Project, token: str, run: Run, cleanup: ExitStack) -> Base:
    """The base, as far as it can be worked out. `run` learns the head's commit and folder on the way."""
    base = Base(project.settings)
    try:
        _plan(base, project, token, run, cleanup)
    except BaseUnavailableError as error:
        base.trouble = str(error)
    if base.source:
        cleanup.callback(base.source.close)
    return base


def _plan(base: Base, project: Project, token: str, run: Run, cleanup: ExitStack) -> None:
    event = project.github and project.github.event
    # In the action only an input may name the base: the file is the change's own to edit.
    ref = project.overrides.get("base") if event else project.settings.base
    root = repository_root(project.folder) if event or ref else None
    if root is None:
        if not project.settings.baseline:
            raise BaseUnavailableError(_NO_CHECKOUT if event else _NO_REPOSITORY)
        if event or ref:
            base.notes.append(Note("There is no `.git`, so the change's own settings and `baseline` apply.", True))
        plan_base(base, project, None, None)
        return
    repository = Repository(root, project.environ, cleanup, event.repository_url if event else "", token)
    run.head.commit, run.folder = repository.head, repository.relative(project.folder)
    commit = commit_for_event(repository, event) if event and not ref else commit_for_ref(repository, ref or "")
    if event and ref:
        text = f"The `base` input, and not the event, chose `{ref}` as the base."
        base.notes.append(Note(text, warning=bool(event.pull_number)))
    plan_base(base, project, repository, commit)
