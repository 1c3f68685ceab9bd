"""Gets each side's trials: runs the agent, asks the judges, and grades."""

from collections.abc import Sequence
from contextlib import ExitStack, closing

from msgspec.structs import replace

from sturdy_action.audit import audit_inquiries, best_naive_try, naive_inquiries
from sturdy_action.baseline import Base, Head, NoBase, RunnableBase, Side, StoredBase, Terms
from sturdy_action.checks import graded, inquiry, needs_meaning, needs_opinions
from sturdy_action.files import DiskTree
from sturdy_action.gate import comparison_inquiries
from sturdy_action.judges import Judge, Panel, lazy_meaning_model, meaning_model, require_a_judge
from sturdy_action.model import (
    Case,
    CaseResult,
    Note,
    Opinions,
    Run,
    SideResult,
    Transcript,
    Trial,
)
from sturdy_action.process import ProcessTree, Workplace
from sturdy_action.settings import Job
from sturdy_action.store import base_trials_in, is_by, judge_stamp, recorded_answers, seal_of, transcript_in
from sturdy_action.trial import held_to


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
    if (base := terms.code) and terms.settings.judge:
        stamp = judge_stamp(base.tree, terms.settings)
        judges.append(Judge(terms.settings, stamp, base.workplace_of(terms.settings.judge, here), job.log))
    # A base that cannot be checked out still names the judge, which then runs in the working copy.
    for named in [job.settings] if terms.code else [terms.settings, job.settings]:
        if named.judge:
            judges.append(Judge(named, judge_stamp(DiskTree(job.folder), named), here, job.log))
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
    """One round of trials for all of the side's cases. A recording brings its further trials along."""
    source = side.source
    trials = trials_of(side, side.cases, side.settings.repeats or 1, panel)
    return SideResult(tuple(map(_result, side.cases, trials)), source.name, source.live, replayed=source.replayed)


def _result(case: Case, trials: tuple[Trial, ...]) -> CaseResult:
    if len(trials) == 1:
        return CaseResult.of(case, trials)
    first, further = list[Trial](), list[Trial]()
    for trial in trials:
        (further if trial.transcript and trial.transcript.is_further else first).append(trial)
    return CaseResult.of(case, tuple(first), tuple(further)) if first else CaseResult.of(case, trials)


def base_results(head: Head, base: StoredBase | RunnableBase, panel: Panel | None) -> SideResult:
    """The base's first trials, and the further ones that the change's recording has of it."""
    if isinstance(base, StoredBase):
        return base.results()
    first = base.suite.describing(first_trials(base.side, panel))
    if not (head.recording and head.recording.shared and base.recording):
        return first
    results = {result.id: result for result in first.results}
    for stored in filter(None, (base_trials_in(head.recording, case.id) for case in head.cases)):
        result = results.get(stored.case_id)
        if result and stored.adds_to == seal_of(base.recording.entries.get(result.id, ())):
            transcripts = [transcript_in(each, result.case) for each in stored.replies]
            [more] = judged(base.side, [result.case], [transcripts], panel)
            results[result.id] = CaseResult.of(result.case, result.trials, result.fresh + more)
    return replace(first, results=tuple(results.values()))


def trials_of(side: Side, cases: Sequence[Case], repeats: int, panel: Panel | None) -> list[tuple[Trial, ...]]:
    return judged(side, cases, _transcripts(side, cases, repeats, panel), panel)


def further_trials_of(side: Side, cases: Sequence[Case], panel: Panel | None) -> list[Trial]:
    """A new trial for each item, or nothing if the side has no agent at hand."""
    if side.settings.agent and side.source.live:
        return [each[0] for each in trials_of(side, cases, 1, panel)]
    transcripts = [replace(each, answers_id="") for each in side.source.further(cases)]
    return judged_singly(side, cases[: len(transcripts)], transcripts, panel)


def judged_singly(
    side: Side, cases: Sequence[Case], transcripts: Sequence[Transcript], panel: Panel | None
) -> list[Trial]:
    """As `judged`, with one transcript for each item."""
    return [trial for [trial] in judged(side, cases, [[each] for each in transcripts], panel)]


def judged(
    side: Side, cases: Sequence[Case], transcripts: Sequence[Sequence[Transcript]], panel: Panel | None
) -> list[tuple[Trial, ...]]:
    """Each case's transcripts, graded once the panel has had its say."""
    if limit := side.step_limit:
        transcripts = [
            [held_to(limit, case, each) for each in own] for case, own in zip(cases, transcripts, strict=True)
        ]
    if panel is None:
        return list(map(graded, cases, transcripts))
    runs = list(zip(cases, transcripts, strict=True))
    opinions = panel.answers(inquiry(case, each) for case, own in runs for each in own)
    return [graded(case, own, opinions) for case, own in runs]


def _transcripts(side: Side, cases: Sequence[Case], repeats: int, panel: Panel | None) -> list[list[Transcript]]:
    naive_agent = side.settings.agent
    if not (panel and naive_agent and side.source.live):
        return side.source.transcripts(cases, repeats)
    # A naive agent is credited with the best of its replies, and which that is depends on what they mean.
    opinions = panel.answers(each for case in cases for each in naive_inquiries(case))
    return [[best_naive_try(naive_agent, case, opinions)] * repeats for case in cases]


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
    notes = [Note(f"The base's judge cannot be asked: {panel.replaced}")] if panel.replaced else []
    return replace(run, opinions=opinions, judge=panel.stamp, new_judge=bool(notes), notes=(*run.notes, *notes))
