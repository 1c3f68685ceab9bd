"""Gets each side's trials: runs the agent, asks the judges, and grades. Then reruns the cases that would block."""

import itertools
from collections.abc import Sequence
from contextlib import ExitStack, closing

from msgspec.structs import replace

from sturdy_action.audit import audit_inquiries, best_naive_try, naive_inquiries
from sturdy_action.baseline import Base, Head, NoBase, RunnableBase, Side, StoredBase, Terms
from sturdy_action.checks import graded, inquiry, needs_meaning, needs_opinions
from sturdy_action.files import DiskTree
from sturdy_action.gate import comparison_inquiries, suspects
from sturdy_action.judges import Judge, Panel, lazy_meaning_model, meaning_model, require_a_judge
from sturdy_action.model import (
    NO_OPINIONS,
    Case,
    CaseResult,
    Opinions,
    Rules,
    Run,
    SideResult,
    Transcript,
    Trial,
    shows_something,
    without_errors,
)
from sturdy_action.process import ProcessTree, Workplace
from sturdy_action.settings import Job, judge_settings
from sturdy_action.store import is_by, judge_stamp, recorded_answers

_FURTHER_TRIES = 2


def panel_for(job: Job, head: Head, base: Base, cleanup: ExitStack) -> Panel | None:
    """Who answers this run's questions. None for a suite that has none, which then loads nothing for them."""
    base_cases = () if isinstance(base, NoBase) else base.suite.cases
    if not needs_opinions((*head.cases, *base_cases)):
        return None
    judges = named_judges(job, base.terms, cleanup)
    folders = [base.terms.settings.meaning_model, job.settings.meaning_model]
    # What is missing is said before any agent is paid for.
    read = meaning_model(job, folders) if any(map(needs_meaning, head.cases)) else lazy_meaning_model(job, folders)
    if head.source.live and not judges:
        require_a_judge(head.cases)
    return Panel(job.log, read, judges, _stored_answers(head, base, judges[0].stamp if judges else ""))


def named_judges(job: Job, terms: Terms, cleanup: ExitStack) -> list[Judge]:
    """The base's judge, which grades both sides, and then the change's own."""

    def here() -> Workplace:
        return Workplace(job.folder, job.environ, ProcessTree())

    judges = []
    if terms.judge:
        settings = judge_settings(terms.settings)
        judges.append(Judge(settings, terms.judge.stamp, here if settings.endpoint else terms.judge.workplace, job.log))
    # A base that cannot be checked out still names the judge, which then runs in the working copy.
    for named in [job.settings] if terms.judge else [terms.settings, job.settings]:
        if named.judge:
            judges.append(Judge(judge_settings(named), judge_stamp(DiskTree(job.folder), named), here, job.log))
    # Even a broken one is closed only at the end, since it shares its processes with the base's agent.
    return [cleanup.enter_context(closing(judge)) for judge in judges]


def _stored_answers(head: Head, base: Base, judge: str) -> Opinions:
    """What this judge has said before. Where both sides have an answer, the base's stands."""
    known = recorded_answers(head.recording, judge) if head.recording else {}
    if isinstance(base, RunnableBase) and base.recording:
        known.update(recorded_answers(base.recording, judge))
    if isinstance(base, StoredBase) and is_by(judge, base.judge):
        known.update(base.opinions)
    return known


def first_trials(side: Side, panel: Panel | None) -> SideResult:
    """One round of trials for all of the side's cases."""
    trials = _trials(side, side.cases, side.settings.repeats or 1, panel)
    source = side.source
    return SideResult(tuple(map(CaseResult.of, side.cases, trials)), source.name, source.live, replayed=source.replayed)


def _trials(side: Side, cases: Sequence[Case], repeats: int, panel: Panel | None) -> list[tuple[Trial, ...]]:
    if panel is None:
        return list(map(graded, cases, side.source.transcripts(cases, repeats)))
    return _judged(list(zip(cases, _transcripts(side, cases, repeats, panel), strict=True)), panel)


def _judged(runs: Sequence[tuple[Case, list[Transcript]]], panel: Panel) -> list[tuple[Trial, ...]]:
    opinions = panel.answers(inquiry(case, each) for case, transcripts in runs for each in transcripts)
    return [graded(case, transcripts, opinions) for case, transcripts in runs]


def _transcripts(side: Side, cases: Sequence[Case], repeats: int, panel: Panel) -> list[list[Transcript]]:
    naive_agent = side.settings.agent
    if not (naive_agent and side.source.live):
        return side.source.transcripts(cases, repeats)
    # A naive agent is credited with the best of its replies, and which that is depends on what they mean.
    opinions = panel.answers(each for case in cases for each in naive_inquiries(case))
    return [[best_naive_try(naive_agent, case, opinions)] * repeats for case in cases]


def confirm(
    head: Side, base: Side | None, on_head: SideResult, on_base: SideResult, rules: Rules, panel: Panel | None
) -> tuple[SideResult, SideResult]:
    """Both sides' results, with fresh trials for the cases that would block. `base` is None if it cannot be run."""
    if not rules.confirm:
        return on_head, on_base
    if base and (on_head.live or on_head.replayed):
        on_head = _without_false_twins(head, base, on_head, on_base, rules.confirm, panel)
    if base and on_base.live:
        for _ in range(_FURTHER_TRIES):
            on_base = _ask_base_again(base, on_head, on_base, panel)
    if not on_head.live:
        return on_head, on_base
    opinions = panel.optional_answers(comparison_inquiries(on_head, on_base)) if panel else NO_OPINIONS
    of_head, of_base = suspects(on_head, on_base, rules, opinions)
    on_head = _updated(on_head, _rerun(head, of_head, rules.confirm, panel))
    if base:
        again = _rerun(base, of_base, rules.confirm, panel)
        usable = [CaseResult.of(each.case, each.trials, without_errors(each.fresh)) for each in again]
        on_base = _updated(on_base, usable)
    return on_head, on_base


def _without_false_twins(
    head: Side, base: Side, on_head: SideResult, on_base: SideResult, times: int, panel: Panel | None
) -> SideResult:
    """An agent may have chance of its own. So shared trials that differ prove a change only if each repeats itself."""

    def repeats_itself(side: Side, result: CaseResult, number: int) -> bool:
        again = side.source.repeated(result.case, number, times)
        trials = _judged([(result.case, again)], panel)[0] if panel else graded(result.case, again)
        return all(each.verdict.direction == result.trials[number].verdict.direction for each in trials)

    def is_steady(before: CaseResult, after: CaseResult) -> bool:
        return all(
            repeats_itself(head, after, now) and repeats_itself(base, before, was)
            for was, now in itertools.product(range(len(before.trials)), range(len(after.trials)))
            if _are_unlike_twins(before.trials[was], after.trials[now])
        )

    earlier = {result.id: result for result in on_base.results}
    unsteady = (each for each in on_head.results if each.id in earlier and not is_steady(earlier[each.id], each))
    return _updated(on_head, [CaseResult.of(each.case, tuple(map(_unshared, each.trials))) for each in unsteady])


def _are_unlike_twins(was: Trial, now: Trial) -> bool:
    if not (was.transcript and now.transcript) or was.verdict.direction == now.verdict.direction:
        return False
    return "" != was.transcript.answers_id == now.transcript.answers_id and not was.transcript.same_as(now.transcript)


def _unshared(trial: Trial) -> Trial:
    return replace(trial, transcript=trial.transcript and replace(trial.transcript, answers_id=""))


def _ask_base_again(base: Side, on_head: SideResult, on_base: SideResult, panel: Panel | None) -> SideResult:
    """Retries the base's hiccups, each of which would leave a known failure uncompared, and so block by chance."""
    passing = {result.id for result in on_head.results if result.passed}
    blind = [each for each in on_base.results if each.id not in passing and not shows_something(each.trials, live=True)]
    again = _rerun(base, blind, base.settings.repeats or 1, panel)
    return _updated(on_base, [CaseResult.of(each.case, without_errors(each.fresh)) for each in again])


def _rerun(side: Side, results: list[CaseResult], repeats: int, panel: Panel | None) -> list[CaseResult]:
    """The results, each with fresh trials."""
    fresh = _trials(side, [result.case for result in results], repeats, panel)
    return [CaseResult.of(result.case, result.trials, new) for result, new in zip(results, fresh, strict=True)]


def _updated(side: SideResult, results: list[CaseResult]) -> SideResult:
    by_id = {result.id: result for result in results}
    return replace(side, results=tuple(by_id.get(result.id, result) for result in side.results))


def with_opinions(run: Run, panel: Panel | None) -> Run:
    """The run with all the answers that `evaluate` needs, so that a merge needs nothing but the results."""
    if panel is None:
        return run
    inquiries = list(comparison_inquiries(run.head, run.base)) if run.base else []
    if not (run.rules.no_audit or run.problems):
        # A recording is graded with no judge and no key, so its examples do not call for one.
        with_judge = run.head.live or panel.has_started_a_judge
        inquiries += audit_inquiries([each.case for each in run.head.results], with_judge=with_judge)
    opinions = panel.optional_answers(inquiries)
    return replace(run, opinions=opinions, judge=panel.stamp, notes=(*run.notes, *panel.notes))
