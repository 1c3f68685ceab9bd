"""One run, top to bottom: load, plan both sides, run the agents and grade them, confirm, evaluate."""

import contextlib
from contextlib import ExitStack

from msgspec.structs import replace

from sturdy_action.agents import SidePlan
from sturdy_action.core import Problem, SturdyError
from sturdy_action.gate import evaluate
from sturdy_action.git import BaseUnavailableError
from sturdy_action.model import Note, Results, Rules, Run
from sturdy_action.settings import Job

from .judging import judging_for
from .loading import plan_head
from .sharding import take_shard
from .trials import confirm, first_trials


def run_stages(job: Job) -> Results:
    with ExitStack() as cleanup:
        head = plan_head(job, cleanup)
        head, base = _with_a_base_if_wanted(job, head, cleanup)
        _refuse_unwatched_edits(base)
        head, base, shard = take_shard(head, base)
        rules = _rules(head, base)
        if judging := judging_for(job, head, base, cleanup):
            head, base = judging.attached(head), base and judging.attached(base)
        _remove_earlier_reports(job)
        # The head goes first, so that its results are kept even if the base cannot be set up.
        on_head, on_base = first_trials(head), None
        if base and not base.unavailable:
            try:
                on_head, on_base = confirm(head, base, on_head, first_trials(base), rules)
            except BaseUnavailableError as error:
                base = replace(base, unavailable=str(error))
        run = Run(on_head, on_base, rules, whole_suite=not (job.settings.theme or job.settings.case))
        run = replace(run, folder=head.folder, notes=head.notes, shard=shard)
        run = _with_base(run, base) if base else run
        run = judging.settled(run) if judging else run
    return evaluate(run)


def _with_a_base_if_wanted(job: Job, head: SidePlan, cleanup: ExitStack) -> tuple[SidePlan, SidePlan | None]:
    if not (job.github or job.settings.base or job.settings.baseline):
        return head, None
    from sturdy_action.baseline import plan_base  # a run on one side starts sooner without it

    return plan_base(job, head, cleanup)


def _refuse_unwatched_edits(base: SidePlan | None) -> None:
    message = "is edited by a change that also takes it out of `watch`, so the recording may be stale."
    if base and base.unwatched_edits:
        raise SturdyError(*(Problem(f"{message} Keep watching it.", path) for path in base.unwatched_edits))


def _rules(head: SidePlan, base: SidePlan | None) -> Rules:
    """A change cannot loosen its own gate. It can only add `accept` entries."""
    gate = (base or head).settings
    rules = Rules(gate.fail_on, gate.confirm, gate.false_block_rate, gate.no_audit, head.settings.accept)
    return replace(rules, reply_checks=gate.reply_checks, max_increase=gate.max_increase or {})


def _remove_earlier_reports(job: Job) -> None:
    """The long part is ahead, and a run that is killed in it can write nothing."""
    for path in job.disposable_reports:
        with contextlib.suppress(OSError):
            (job.folder / path).unlink()


def _with_base(run: Run, base: SidePlan) -> Run:
    """Adds what the base's plan has to say."""
    run = replace(run, base_accept=base.settings.accept, notes=base.notes + run.notes, agent_edits=base.agent_edits)
    if not base.unavailable:
        return replace(run, first_run=base.first_run)
    if base.settings.missing_base == "warn":
        note = Note(f"Nothing was compared, because the base is not available. {base.unavailable}", warning=True)
        return replace(run, notes=(note, *run.notes))
    return replace(run, problems=(Problem(f"The base is not available. {base.unavailable}"),))
