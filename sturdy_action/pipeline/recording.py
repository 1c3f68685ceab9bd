"""`sturdy record`: asks a live agent, and then the judge, for whatever the recording lacks or has outdated."""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.checks import judge_questions, needs_a_judge
from sturdy_action.core import Json, Problem, SturdyError
from sturdy_action.files import DiskTree, locked
from sturdy_action.gate import with_expectation_of
from sturdy_action.judges import Judge, require_a_judge
from sturdy_action.model import Case, JudgeQuestion, Opinion, key_of
from sturdy_action.process import ProcessTree, Workplace
from sturdy_action.settings import Job
from sturdy_action.store import (
    Recording,
    judge_stamp,
    read_both_sides,
    read_responses,
    recorded_answers,
    transcript_in,
    with_answers,
    write_recording,
)

from .loading import load_cases
from .record_against_base import AgainstBase, against_base
from .takes import RecordingRun


class Counts(Struct):
    """Numbers of replies, and of the judge's new answers."""

    asked: int = 0
    kept: int = 0
    # Of those that were kept, the ones that a replay showed to hold.
    replayed: int = 0
    judged: int = 0
    # Of the cases that looked worse than on the base.
    further: int = 0
    further_of_the_base: int = 0


def record(job: Job, out: str, *, force: bool, prune: bool) -> Counts:
    """Brings `out` up to date."""
    job = replace(job, settings=replace(job.settings, responses=out))
    path = (job.folder / out).resolve()  # a link stays a link
    if not job.settings.live_agent and not (job.settings.judge and path.exists()):
        raise SturdyError("`record` needs an agent to ask. Set `command`, `function` or `endpoint`.")
    cases, suite = load_cases(job)
    if not job.settings.judge:
        require_a_judge(cases)
    with locked(path, lambda: job.log.status(f"Waiting for another `sturdy record` to finish with {out}.")):
        versions = read_both_sides(DiskTree(job.folder), out)
        earlier = [] if force else versions
        counts = Counts(kept=sum(len(versions[0].entries.get(case.id, ())) for case in cases))
        problems: list[Problem] = []
        run = None
        if job.settings.live_agent:
            run = RecordingRun(job, suite.cases, path, versions, force=force, prune=prune)
            problems = run.record(cases)
            counts = Counts(run.asked, run.kept, run.replayed)
        counts.judged, unanswered = _record_answers(job, cases, path, earlier)
        troubled = {problem.case for problem in (*problems, *unanswered)}
        if whole := [case for case in cases if case.id not in troubled]:
            try:
                unanswered += _record_against_the_base(job, whole, path, run, earlier, counts)
            except SturdyError as error:
                problems += error.problems
    if problems or unanswered:
        advice = "Nothing else was lost. Run `record` again to ask for these."
        raise SturdyError(*dict.fromkeys([*problems, *unanswered]), advice)
    return counts


def _record_against_the_base(
    job: Job, cases: Sequence[Case], path: Path, run: RecordingRun | None, earlier: Sequence[Recording], counts: Counts
) -> list[Problem]:
    """Adds what the gate needs to compare the recording with its base. Gives what went wrong."""
    with contextlib.ExitStack() as cleanup:
        against = against_base(job, cleanup)
        if not against:
            return []
        problems: tuple[Problem, ...] = ()
        if run:
            later = run.continued(against.recording)
            try:
                against.follow_up(cases, later)
            except SturdyError as error:  # the trials that came before it still need the judge
                problems = tuple(error.problems)
            counts.further, counts.further_of_the_base = later.asked, against.asked
        judged, unanswered = _record_answers(job, cases, path, [*earlier, against.recording], against)
    counts.judged += judged
    return [*problems, *unanswered]


def _record_answers(
    job: Job, cases: Sequence[Case], path: Path, earlier: Sequence[Recording], against: AgainstBase | None = None
) -> tuple[int, list[Problem]]:
    """Asks the judge what `earlier` has no answer to. Gives how many that was, and why some are still missing."""
    judged = list(filter(needs_a_judge, cases))
    if not judged or not path.exists():
        return 0, []
    tree = DiskTree(job.folder)
    recording = read_responses(tree, job.settings.responses or "")
    stamp = judge_stamp(tree, job.settings)
    on_base = against.earlier if against else {}
    questions = {
        case.id: [_questions(case, on_base.get(case.id), entry) for entry in recording.entries.get(case.id, ())]
        for case in judged
    }
    known = {key: opinion for each in earlier for key, opinion in recorded_answers(each, stamp).items()}
    if against:
        known = {**{k: each for k, each in against.opinions_of(stamp).items() if each.holds is not None}, **known}
    every = {key: each for listed in questions.values() for asked in listed for key, each in asked.items()}
    wanted = {key: question for key, question in every.items() if key not in known}
    try:
        if wanted:
            workplace = Workplace(job.folder, job.environ, ProcessTree())
            with contextlib.closing(Judge(job.settings, stamp, lambda: workplace, job.log)) as judge:
                for key, opinion in judge.answers(wanted):
                    known[key] = opinion
    finally:
        entries = dict(recording.entries)
        for name in questions.keys() & entries.keys():
            pairs = zip(entries[name], questions[name], strict=True)
            entries[name] = [with_answers(entry, asked, known, stamp) for entry, asked in pairs]
        if entries != recording.entries:
            write_recording(path, recording, entries, recording.shared)
    return len(wanted), _unanswered(questions, known)


def _questions(case: Case, on_base: Case | None, entry: Json) -> dict[str, JudgeQuestion]:
    """The gate holds a reply to the base's criteria too."""
    versions = [case, with_expectation_of(on_base, case)[0]] if on_base else [case]
    transcript = transcript_in(entry, case)
    return {key_of(question): question for each in versions for question in judge_questions(each, transcript)}


def _unanswered(questions: Mapping[str, list[dict[str, JudgeQuestion]]], known: Mapping[str, Opinion]) -> list[Problem]:
    opinions = ((name, known[key]) for name, listed in questions.items() for asked in listed for key in asked)
    return [Problem(opinion.reason, case=name) for name, opinion in opinions if opinion.holds is None]
