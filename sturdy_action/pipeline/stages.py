"""One run, top to bottom: load, plan both sides, run trials, ask judges, grade, confirm, evaluate."""

import contextlib
import shlex
import zlib
from collections.abc import Sequence
from contextlib import ExitStack

from msgspec.structs import replace

from sturdy_action.audit import audit_inquiries, audit_suite
from sturdy_action.baseline import Base, FirstRun, Head, NoBase, RunnableBase, StoredBase, Terms, own_terms, plan_base
from sturdy_action.checks import needs_opinions
from sturdy_action.core import Problem, SturdyError, fingerprint
from sturdy_action.gate import evaluate, match_cases, new_tools, request_edits
from sturdy_action.git import BaseUnavailableError
from sturdy_action.github import ARTIFACT_PREFIX
from sturdy_action.judges import Panel, lazy_meaning_model
from sturdy_action.model import Audit, Case, Note, Results, Run, Shard, SideResult, numbered_file_stubs
from sturdy_action.settings import Job

from .confirming import confirmed
from .loading import held_against, load_head, plan_head, record_command, rules_of
from .stand_ins import play_with_the_bases_simulator, with_stand_ins
from .trials import base_results, first_trials, named_judges, panel_for, with_opinions


def run_stages(job: Job) -> Results:
    """Runs the suite on the head and on its base, and gives the gate's verdict."""
    with ExitStack() as cleanup:
        whole_head = plan_head(job, load_head(job), cleanup)
        checkout, whole_base = plan_base(job, whole_head, cleanup)
        _refuse_unseen_edits(whole_base.terms)
        head, base, shard = _take_shard(held_against(whole_base.terms, job, whole_head, cleanup), whole_base)
        play_with_the_bases_simulator(job, head, base.terms)
        panel = panel_for(job, head, base, cleanup)
        _remove_earlier_reports(job)
        # The head goes first, so that its results are kept even if the base cannot be set up.
        alone = Run(
            replace(first_trials(head, panel), commit=checkout.commit),
            rules=rules_of(job, base.terms),
            base_accept=base.terms.settings.accept,
            whole_suite=not (job.settings.theme or job.settings.case),
            folder=checkout.folder,
            notes=base.terms.notes + head.notes,
            shard=shard,
            agent_edits=base.terms.agent_edits,
            new_real_tools=tuple(
                each for each in job.settings.real_tools if each not in base.terms.settings.real_tools
            ),
            more_trials=_command_for_more_trials(job, head, base),
        )
        compared = _with_what_was_sent(_with_base(alone, head, base, panel), head, base)
        judged = with_opinions(with_stand_ins(compared, job, head, base.terms), panel)
    return evaluate(judged)


def _refuse_unseen_edits(terms: Terms) -> None:
    message = "is edited by a change that also takes it out of `watch`, so the recording may be stale."
    if terms.unwatched_edits:
        raise SturdyError(*(Problem(f"{message} Keep watching it.", path) for path in terms.unwatched_edits))
    if terms.unstamped_edits:
        message = "is edited by a change that keeps replies from before, which have no stamp to go stale by."
        raise SturdyError(Problem(f"{message} Run `sturdy record --force`.", terms.unstamped_edits[0]))


def _take_shard(head: Head, base: Base) -> tuple[Head, Base, Shard | None]:
    """This machine's part of both sides."""
    if head.settings.shard is None:
        return head, base, None
    number, of = head.settings.shard

    def is_ours(case_id: str) -> bool:
        return zlib.crc32(case_id.encode()) % of == number - 1

    positions = tuple(index for index, case in enumerate(head.cases) if is_ours(case.id))
    our_head = replace(head, cases=tuple(head.cases[index] for index in positions))
    if isinstance(base, NoBase):
        return our_head, base, Shard(number, of, _fingerprint(head.cases), positions)
    # Both names of a renamed case must land on one machine, which reruns the two together.
    renamed = match_cases(base.suite.cases, head.cases)
    ours = tuple(case for case in base.suite.cases if is_ours(renamed.get(case.id, case.id)))
    our_base = replace(base, suite=replace(base.suite, cases=ours))
    return our_head, our_base, Shard(number, of, _fingerprint(head.cases, base.suite.cases), positions)


def _fingerprint(*sides: Sequence[Case]) -> str:
    expected = [[[case.id, case.expectation()] for case in cases] for cases in sides]
    return fingerprint([expected, list(map(numbered_file_stubs, sides))])


def _remove_earlier_reports(job: Job) -> None:
    # The long part is ahead, and a run that is killed in it can write nothing.
    for path in job.disposable_reports:
        with contextlib.suppress(OSError):
            (job.folder / path).unlink()


def _with_base(run: Run, head: Head, base: Base, panel: Panel | None) -> Run:
    """Adds the base's results, and the trials that the comparison needs."""
    size = len(head.suite.cases)
    match base:
        case NoBase():
            return _without_base(run, base)
        case FirstRun():
            run = replace(run, base=base.suite.describing(SideResult()), first_run=True)
            # Nothing but a new failure blocks a first run, so nothing else is worth another trial.
            return confirmed(run, head, None, panel, size) if run.rules.fail_on == "new-failure" else run
        case StoredBase():
            return confirmed(replace(run, base=base_results(head, base, panel)), head, None, panel, size)
        case RunnableBase():
            try:
                return confirmed(replace(run, base=base_results(head, base, panel)), head, base.side, panel, size)
            except BaseUnavailableError as error:
                return _without_base(run, NoBase(base.terms, str(error)))


def _command_for_more_trials(job: Job, head: Head, base: Base) -> str:
    if isinstance(base, NoBase):
        return ""
    command = record_command(job) if head.recording else shlex.join(["sturdy", "run", *job.flags_of_one_case])
    if (base.terms.settings.baseline or "").startswith(ARTIFACT_PREFIX):  # only the action can read it
        return command
    return f"{command} --base {shlex.quote(base.suite.label)}" if base.suite.commit else command


def _with_what_was_sent(run: Run, head: Head, base: Base) -> Run:
    """Adds how the agent's requests to its model differ from the base's. An endpoint's settings say that already."""
    if not (isinstance(base, RunnableBase) and run.base and head.settings.runs_code):
        return run
    if _answers_of(run.head) <= _answers_of(run.base) and not run.head.counts["error"]:
        return run
    sent = {case.id: (base.source.exchanges(case.id), head.source.exchanges(case.id)) for case in head.cases}
    before = {case.id: case.opening.conversation for case in base.suite.cases}
    reworded = (case.id for case in head.cases if case.opening.conversation != before.get(case.id))
    return replace(
        run, agent_edits=(*request_edits(sent, reworded), *run.agent_edits), new_tools=tuple(new_tools(sent))
    )


def _answers_of(side: SideResult) -> set[str]:
    return {transcript.answers_id for transcript in side.transcripts()}


def _without_base(run: Run, base: NoBase) -> Run:
    if base.reason is None:
        return run
    if base.terms.settings.missing_base == "warn":
        note = Note(f"Nothing was compared, because the base is not available. {base.reason}", warning=True)
        return replace(run, notes=(note, *run.notes))
    return replace(run, problems=(Problem(f"The base is not available. {base.reason}"),))


def audit_cases(job: Job, cases: Sequence[Case], *, whole: bool) -> tuple[Sequence[Case], Audit]:
    """`sturdy audit`: the cases, and their audit. A judge that is at hand is tested by their examples."""
    cases = [case for case in cases if not case.injection]
    if not needs_opinions(cases):
        return cases, audit_suite(cases, whole=whole)
    read = lazy_meaning_model(job, [job.settings.meaning_model])
    with ExitStack() as cleanup:
        panel = Panel(job.log, read, named_judges(job, own_terms(job), cleanup))
        opinions = panel.optional_answers(audit_inquiries(cases, with_judge=True))
    return cases, audit_suite(cases, opinions, whole=whole)
