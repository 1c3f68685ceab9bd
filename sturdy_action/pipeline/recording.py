"""`sturdy record`: asks a live agent, and then the judge, for whatever the responses file lacks or has outdated.

New replies go to a journal first. A case's entries in the file are replaced only by a whole set of trials, so an
interrupt, an outage or a broken set-up costs nothing that was there.
"""

import contextlib
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.agents import check_for_endpoint, live_source
from sturdy_action.checks import judge_questions, needs_a_judge, needs_turns
from sturdy_action.core import Json, Log, Problem, SturdyError, count, last_part
from sturdy_action.files import DiskTree, locked
from sturdy_action.formats import read_reply
from sturdy_action.gate import trials_to_record
from sturdy_action.judges import Judge, require_a_judge
from sturdy_action.model import CRASH_CAUSES, ERROR_CAUSES, Case, JudgeQuestion, Opinion, Transcript, key_of
from sturdy_action.process import ProcessTree, Workplace
from sturdy_action.settings import Job, judge_settings
from sturdy_action.store import (
    Journal,
    Recording,
    Stamps,
    Watch,
    judge_stamp,
    numbered_entries,
    read_responses,
    recorded_answers,
    storable,
    transcript_in,
    with_answers,
    write_recording,
)

from .loading import load_cases

_PRINTED_CHARS = 600
_MASKING_MATTERS = (
    "its reply holds a secret-looking value, and masking that changes the verdict, so it is not saved. "
    "If it is no secret, rename its variable, or write the value into the case."
)


class _Take(Struct):
    """One case's trials."""

    case: Case
    stamp: str
    # What the file has that is up to date, and the part of that which this run builds on.
    in_file: list[Transcript]
    kept: list[Transcript]
    new: list[Transcript]


def record(job: Job, out: str, *, force: bool, prune: bool) -> tuple[int, int, int]:
    """Brings `out` up to date, and counts the new replies, the kept ones, and the judge's new answers."""
    job = replace(job, settings=replace(job.settings, responses=out))
    path = (job.folder / out).resolve()  # a link stays a link
    if not job.settings.live_agent and not (job.settings.judge and path.exists()):
        raise SturdyError("`record` needs an agent to ask. Set `command`, `function` or `endpoint`.")
    cases, suite = load_cases(job)
    if not job.settings.judge:
        require_a_judge(cases)
    with locked(path, lambda: job.log.status(f"Waiting for another `sturdy record` to finish with {out}.")):
        recording = read_responses(DiskTree(job.folder), out) if path.exists() else Recording({})
        if job.settings.live_agent:
            asked, kept, problems = _record_replies(job, cases, suite.cases, path, recording, force=force, prune=prune)
        else:
            asked = 0
            kept = sum(len(recording.entries.get(case.id, ())) for case in cases)
            problems = []
        judged, unanswered = _record_answers(job, cases, path, Recording({}) if force else recording)
    if problems or unanswered:
        advice = "Nothing else was lost. Run `record` again to ask for these."
        raise SturdyError(*dict.fromkeys([*problems, *unanswered]), advice)
    return asked, kept, judged


def _record_replies(
    job: Job,
    cases: Sequence[Case],
    suite: Sequence[Case],
    path: Path,
    recording: Recording,
    *,
    force: bool,
    prune: bool,
) -> tuple[int, int, list[Problem]]:
    """Asks the agent. Gives how many replies it asked for, how many were up to date, and what went wrong."""
    settings = job.settings
    trials = settings.repeats or trials_to_record(len(suite))
    stamps = Stamps(Watch(DiskTree(job.folder), settings), recording)
    journal = Journal(path.with_name(f"{path.name}.partial"))
    if not settings.watch and not settings.endpoint and not settings.agent:
        what = " or ".join(f"only an edit to `{each}`" for each in stamps.watch.own) or "no edit to the agent"
        job.log.status(f"warning: `watch` is not set, so {what} will make this recording stale.")
    takes = [_take(case, stamps, recording, journal, force=force) for case in cases]
    wanted = [take for take in takes for _ in range(trials - len(take.kept) - len(take.new))]
    up_to_date = sum(len(take.kept) + len(take.new) for take in takes)
    try:
        problems = _ask(job, wanted, journal) if wanted else []
    finally:
        done = _finished(takes, trials)
        _save(path, recording, stamps, done, suite, job.log, prune=prune)
        saved = {take.case.id for take in done}
        journal.settle({take.case.id: [] if take.case.id in saved else _usable(take.new) for take in takes})
    return len(wanted), up_to_date, [*problems, *filter(None, map(_problem, takes))]


def _take(case: Case, stamps: Stamps, recording: Recording, journal: Journal, *, force: bool) -> _Take:
    stamp = stamps.stamp(case)
    replies = (read_reply(entry, case.opening.conversation) for entry in recording.entries.get(case.id, ()))
    in_file = _usable([reply for reply in replies if reply.stamp and not stamps.outdated(case, reply.stamp)])
    waiting = _usable([reply for reply in journal.waiting.get(case.id, ()) if reply.stamp == stamp])
    return _Take(case, stamp, in_file, [] if force else in_file, waiting)


def _only_crashes(replies: list[Transcript]) -> bool:
    return bool(replies) and all(reply.failure and reply.failure.cause in CRASH_CAUSES for reply in replies)


def _usable(replies: list[Transcript]) -> list[Transcript]:
    """The replies, unless all are crashes: some are the agent's behaviour, but all suggest a broken set-up."""
    return [] if _only_crashes(replies) else replies


def _ask(job: Job, wanted: Sequence[_Take], journal: Journal) -> list[Problem]:
    """Adds a reply to each take, and returns what went wrong for the cases that got no usable reply."""
    check_for_endpoint(list(dict.fromkeys(take.case for take in wanted)), job.settings, job.log)
    pool = live_source(job.settings, Workplace(job.folder, job.environ, ProcessTree()), job.log, "Recording")
    problems = []
    with contextlib.closing(pool), journal.opened() as add_to_journal:
        for index, transcript in pool.as_they_come([take.case for take in wanted]):
            take = wanted[index]
            if transcript.failure and transcript.failure.cause in ERROR_CAUSES:
                problems.append(Problem(transcript.failure.message, case=take.case.id))
            elif stored := storable(take.case, transcript):
                take.new.append(replace(stored, stamp=take.stamp))
                add_to_journal(take.case.id, take.new[-1])
            else:
                problems.append(Problem(_MASKING_MATTERS, case=take.case.id))
    return problems


def _finished(takes: list[_Take], trials: int) -> list[_Take]:
    # An agent that answers other cases really does crash on this one.
    agent_works = any(take.new and not _only_crashes(take.new) for take in takes)
    return [
        take
        for take in takes
        if len(take.kept) < trials <= len(take.kept) + len(take.new)
        and (not _only_crashes(take.new) or (agent_works and (take.kept or not take.in_file)))
    ]


def _save(
    path: Path, recording: Recording, stamps: Stamps, done: list[_Take], suite: Sequence[Case], log: Log, *, prune: bool
) -> None:
    new = {take.case.id: _entries(take) for take in done}
    entries = {case.id: new.get(case.id) or recording.entries.get(case.id, []) for case in suite}
    strays = {name: each for name, each in recording.entries.items() if name not in entries}
    if strays:
        about = f"the entries for {count(len(strays), 'case')} outside this suite"
        log.status(f"Dropped {about}." if prune else f"Kept {about}; `--prune` drops them.")
    if not prune:
        entries.update(strays)
    if new or (strays and prune):
        # Remarks at the top of the file speak of the entries that it had.
        header = recording.header if any(name in entries and name not in new for name in recording.entries) else None
        write_recording(path, stamps.with_listings(chain(*entries.values()), chain(*new.values())), header)


def _entries(take: _Take) -> list[Json]:
    # In a fixed order, so that the same replies give the same diff however they arrived.
    replies = sorted(take.kept + take.new, key=str)
    return list(numbered_entries(take.case.id, replies, with_turns=needs_turns(take.case)))


def _problem(take: _Take) -> Problem | None:
    if _only_crashes(take.new) and take.new[0].failure:
        message = take.new[0].failure.message
        printed = last_part(take.new[0].output, _PRINTED_CHARS)
        return Problem(message if printed in message else f"{message}. It printed:\n{printed}", case=take.case.id)
    return None


def _record_answers(job: Job, cases: Sequence[Case], path: Path, earlier: Recording) -> tuple[int, list[Problem]]:
    """Asks the judge what `earlier` has no answer to. Gives how many that was, and why some are still missing."""
    judged = list(filter(needs_a_judge, cases))
    if not judged or not path.exists():
        return 0, []
    tree = DiskTree(job.folder)
    recording = read_responses(tree, job.settings.responses or "")
    stamp = judge_stamp(tree, job.settings)
    questions = {case.id: [_questions(case, entry) for entry in recording.entries.get(case.id, ())] for case in judged}
    known = recorded_answers(earlier, stamp)
    every = {key: each for listed in questions.values() for asked in listed for key, each in asked.items()}
    wanted = {key: question for key, question in every.items() if key not in known}
    try:
        if wanted:
            workplace = Workplace(job.folder, job.environ, ProcessTree())
            with contextlib.closing(Judge(judge_settings(job.settings), stamp, lambda: workplace, job.log)) as judge:
                for key, opinion in judge.answers(wanted):
                    known[key] = opinion
    finally:
        entries = dict(recording.entries)
        for name in questions.keys() & entries.keys():
            pairs = zip(entries[name], questions[name], strict=True)
            entries[name] = [with_answers(entry, asked, known, stamp) for entry, asked in pairs]
        if entries != recording.entries:
            write_recording(path, chain(*entries.values()), recording.header)
    return len(wanted), _unanswered(questions, known)


def _questions(case: Case, entry: Json) -> dict[str, JudgeQuestion]:
    return {key_of(question): question for question in judge_questions(case, transcript_in(entry, case))}


def _unanswered(questions: Mapping[str, list[dict[str, JudgeQuestion]]], known: Mapping[str, Opinion]) -> list[Problem]:
    opinions = ((name, known[key]) for name, listed in questions.items() for asked in listed for key in asked)
    return [Problem(opinion.reason, case=name) for name, opinion in opinions if opinion.holds is None]
