"""One run, top to bottom: load the head, find the base, gather replies, judge."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from sturdy_action.baseline import (
    Base,
    BaseUnavailableError,
    Project,
    Repository,
    commit_for_event,
    commit_for_ref,
    plan_base,
)
from sturdy_action.compare import Rules
from sturdy_action.core import Log, Problem
from sturdy_action.github import Client
from sturdy_action.grading import Side
from sturdy_action.results import Note, Results, Run, judge
from sturdy_action.settings import Settings, Values

from .gathering import Party, confirm, first_trials
from .loading import head_source, load_project
from .sharding import take_shard

_NO_REPOSITORY = (
    "There is no `.git` here. Check out with git 2.18 or later, since without it `actions/checkout` unpacks an "
    "archive; if the checkout has a `path:`, set `working-directory` to it."
)


class Job(NamedTuple):
    folder: Path
    overrides: Values
    environ: Mapping[str, str]
    log: Log
    # Set in the action only.
    github: Client | None = None
    token: str = ""


def run_job(job: Job) -> Results:
    with ExitStack() as cleanup:
        project, recording, notes = load_project(job.folder, job.overrides, job.environ, job.log, job.github)
        settings = project.settings
        run = Run(Side([]), notes=notes, whole_suite=not (settings.theme or settings.case))
        base, trouble = _find_base(job, project, run, cleanup)
        run.rules = _rules(settings, base)

        source = cleanup.enter_context(closing(head_source(project, recording, base.unwatched_edits if base else [])))
        head = Party(project.cases, source, settings.repeats or 1, run.head)
        other = None
        if base and not trouble:
            other = Party(base.cases, base.source, base.settings.repeats or 1, base.side, base.stored)
            if base.source:
                cleanup.callback(base.source.close)
        if settings.shard:
            head, other, run.shard = take_shard(head, other, *settings.shard)

        # The head goes first, so that its results are kept even if the base cannot be set up.
        first_trials(head)
        try:
            if base and other:
                first_trials(other)
                confirm(head, other, run.rules._replace(confirm=0) if base.first_run else run.rules)
                run.base, run.first_run = other.side, base.first_run
        except BaseUnavailableError as error:
            trouble = str(error)
        if base:
            _record_base_trouble(run, base, trouble)
    return judge(run)


def _find_base(job: Job, project: Project, run: Run, cleanup: ExitStack) -> tuple[Base | None, str | None]:
    """The base, as far as it could be worked out, and what went wrong if anything did."""
    settings, event = project.settings, job.github and job.github.event
    # In the action only an input may name the base: the file is the change's own to edit.
    ref = job.overrides.get("base") if event else settings.base
    if not (event or ref or settings.baseline):
        return None, None
    base, root = Base(settings), Repository.root_of(job.folder) if event or ref else None
    try:
        if root is None:
            if (event or ref) and not settings.baseline:
                raise BaseUnavailableError(
                    _NO_REPOSITORY if event else "This folder is not in a git repository. Use `--baseline`."
                )
            if event or ref:
                base.notes.append(Note("There is no `.git`, so the change's own settings and `baseline` apply.", True))
            plan_base(base, project, None, None)
            return base, None
        repository = Repository(root, job.environ, cleanup, event.repository_url if event else "", job.token)
        run.head.commit, run.folder = repository.head, repository.relative(job.folder)
        commit = commit_for_event(repository, event) if event and not ref else commit_for_ref(repository, ref or "")
        if event and ref:
            base.notes.append(
                Note(f"The `base` input, and not the event, chose `{ref}` as the base.", bool(event.pull_number))
            )
        plan_base(base, project, repository, commit)
    except BaseUnavailableError as error:
        return base, str(error)
    return base, None


def _rules(head: Settings, base: Base | None) -> Rules:
    gate = base.settings if base else head
    return Rules(
        gate.fail_on, gate.confirm, gate.false_block_rate, gate.no_audit, head.accept, gate.accept if base else ()
    )


def _record_base_trouble(run: Run, base: Base, trouble: str | None) -> None:
    run.notes[:0] = base.notes
    if trouble and base.settings.missing_base == "warn":
        run.notes.insert(0, Note(f"Nothing was compared, because the base is not available. {trouble}", warning=True))
    elif trouble:
        run.problems.append(Problem(f"The base is not available. {trouble}"))
