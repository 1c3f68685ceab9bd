"""One run, top to bottom: load the head, find the base, gather replies, judge."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sturdy_action.compare import Rules
from sturdy_action.core import Log, Problem
from sturdy_action.grading import Side
from sturdy_action.results import Note, Results, Run, judge
from sturdy_action.settings import Settings, Values

from .gathering import Party, confirm, first_trials
from .loading import head_source, load_project
from .sharding import take_shard

if TYPE_CHECKING:
    from sturdy_action.baseline import Base
    from sturdy_action.github import Client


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
        project, notes = load_project(job.folder, job.overrides, job.environ, job.log, job.github)
        settings, base, other = project.settings, None, None
        run = Run(Side([]), notes=notes, whole_suite=not (settings.theme or settings.case))
        if job.github or settings.base or settings.baseline:
            from sturdy_action.baseline import find_base

            base = find_base(project, job.token, run, cleanup)
        run.rules = _rules(settings, base)

        source = cleanup.enter_context(closing(head_source(project, base.unwatched_edits if base else [])))
        head = Party(project.cases, source, settings.repeats or 1, run.head)
        if base and not base.trouble:
            other = Party(base.cases, base.source, base.settings.repeats or 1, base.side, base.stored)
        if settings.shard:
            head, other, run.shard = take_shard(head, other, *settings.shard)

        # The head goes first, so that its results are kept even if the base cannot be set up.
        first_trials(head)
        if base and other:
            _run_base(run, base, head, other)
        if base:
            _take_notes(run, base)
    return judge(run)


def _rules(head: Settings, base: Base | None) -> Rules:
    gate, spent = (base.settings, base.settings.accept) if base else (head, ())
    return Rules(gate.fail_on, gate.confirm, gate.false_block_rate, gate.no_audit, head.accept, spent)


def _run_base(run: Run, base: Base, head: Party, other: Party) -> None:
    from sturdy_action.baseline import BaseUnavailableError

    try:
        first_trials(other)
        if not base.first_run or run.rules.fail_on == "new-failure":
            confirm(head, other, run.rules)
    except BaseUnavailableError as error:
        base.trouble = str(error)
    else:
        run.base, run.first_run = other.side, base.first_run


def _take_notes(run: Run, base: Base) -> None:
    run.notes[:0] = base.notes
    if base.trouble and base.settings.missing_base == "warn":
        text = f"Nothing was compared, because the base is not available. {base.trouble}"
        run.notes.insert(0, Note(text, warning=True))
    elif base.trouble:
        run.problems.append(Problem(f"The base is not available. {base.trouble}"))
