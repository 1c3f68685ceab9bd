"""`sturdy record`: asks a live agent for whatever the responses file lacks or has outdated.

New replies go to a journal first. A case's entries in the file are replaced only by a whole set of trials, so an
interrupt, an outage or a broken set-up costs nothing that was there.
"""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sturdy_action.agents import Stamps, Workplace, live_source
from sturdy_action.core import DiskTree, Log, Problem, SturdyError, count, parse_json, redacted_json, write_file
from sturdy_action.grading import grade
from sturdy_action.replies import (
    CRASH_CAUSES,
    ERROR_CAUSES,
    Recording,
    Reply,
    format_entries,
    numbered_entries,
    read_reply,
    read_responses,
    reply_entry,
)
from sturdy_action.settings import Settings
from sturdy_action.suite import Case

from .journal import Journal
from .loading import load_cases

_DEFAULT_TRIALS = 5


class Outcome(NamedTuple):
    asked: int
    kept: int
    # Cases that got no usable reply. The next `record` asks for them again.
    problems: list[Problem]


class _Take(NamedTuple):
    """One case's trials."""

    case: Case
    stamp: str
    # What the file has that is up to date, and the part of that which this run builds on.
    in_file: list[Reply]
    kept: list[Reply]
    new: list[Reply]


def record(
    folder: Path, settings: Settings, out: str, environ: Mapping[str, str], log: Log, *, force: bool, prune: bool
) -> Outcome:
    if not settings.live_agent:
        raise SturdyError("`record` needs an agent to ask. Set `command`, `function` or `endpoint`.")
    settings, trials = replace(settings, responses=out), settings.repeats or _DEFAULT_TRIALS
    cases, suite = load_cases(folder, settings, log)
    if not settings.watch and not settings.endpoint and not settings.agent:
        log.status("warning: `watch` is not set, so an edit to the agent will not make this recording stale.")
    tree, journal = DiskTree(folder), Journal(folder / f"{out}.partial")
    stamps, recording = Stamps(tree, settings), read_responses(tree, out) if tree.kind(out) else Recording({})
    takes = [_take(case, stamps.stamp(case), recording, journal, force=force) for case in cases]
    jobs = [take for take in takes for _ in range(trials - len(take.kept) - len(take.new))]
    outcome = Outcome(len(jobs), sum(len(take.kept) + len(take.new) for take in takes), [])
    try:
        if jobs:
            _ask(jobs, settings, Workplace(folder, environ), log, journal, outcome.problems)
    finally:
        done = _finished(takes, trials)
        _save(folder / out, recording, done, suite.cases, log, prune=prune)
        saved = {take.case.id for take in done}
        journal.settle({take.case.id: [] if take.case.id in saved else _usable(take.new, take.stamp) for take in takes})
    for take in takes:
        outcome.problems.extend(_problems(take))
    return outcome


def _take(case: Case, stamp: str, recording: Recording, journal: Journal, *, force: bool) -> _Take:
    in_file = _usable([read_reply(entry, case.messages) for entry in recording.entries.get(case.id, ())], stamp)
    return _Take(case, stamp, in_file, [] if force else in_file, _usable(journal.replies.get(case.id, []), stamp))


def _only_crashes(replies: list[Reply]) -> bool:
    return bool(replies) and all(reply.failure and reply.failure.cause in CRASH_CAUSES for reply in replies)


def _usable(replies: list[Reply], stamp: str) -> list[Reply]:
    fresh = [reply for reply in replies if reply.stamp == stamp]
    # Some crashes are the agent's behaviour. Nothing but crashes is more likely a broken set-up.
    return [] if _only_crashes(fresh) else fresh


def _ask(
    jobs: Sequence[_Take], settings: Settings, workplace: Workplace, log: Log, journal: Journal, problems: list[Problem]
) -> None:
    with contextlib.closing(live_source(settings, workplace, log, "Recording")) as pool, journal.opened():
        for index, reply in pool.as_they_come([take.case for take in jobs]):
            take, reply.stamp = jobs[index], jobs[index].stamp
            if reply.failure and reply.failure.cause in ERROR_CAUSES:
                problems.append(Problem(reply.failure.message, case=take.case.id))
            else:
                take.new.append(reply)
                journal.add(take.case.id, reply)


def _finished(takes: list[_Take], trials: int) -> list[_Take]:
    # An agent that answers other cases really does crash on this one.
    agent_works = any(take.new and not _only_crashes(take.new) for take in takes)
    return [
        take
        for take in takes
        if len(take.kept) < trials <= len(take.kept) + len(take.new)
        and (not _only_crashes(take.new) or (agent_works and (take.kept or not take.in_file)))
    ]


def _save(path: Path, recording: Recording, done: list[_Take], suite: list[Case], log: Log, *, prune: bool) -> None:
    # In a fixed order, so that the same replies give the same diff however they arrived.
    new = {take.case.id: list(numbered_entries(take.case.id, sorted(take.kept + take.new, key=str))) for take in done}
    entries = {case.id: new.get(case.id) or recording.entries.get(case.id, []) for case in suite}
    strays = {name: each for name, each in recording.entries.items() if name not in entries}
    if strays:
        about = f"the entries for {count(len(strays), 'case')} outside this suite"
        log.status(f"Dropped {about}." if prune else f"Kept {about}; `--prune` drops them.")
    if new or (strays and prune):
        entries.update({} if prune else strays)
        # Remarks at the top of the file speak of the entries that it had.
        header = recording.header if any(name in entries and name not in new for name in recording.entries) else None
        lines = path.name.lower().endswith((".jsonl", ".ndjson"))
        write_file(path, format_entries([each for listed in entries.values() for each in listed], header, lines=lines))


def _problems(take: _Take) -> list[Problem]:
    if _only_crashes(take.new) and take.new[0].failure:
        return [Problem(take.new[0].failure.message, case=take.case.id)]
    for reply in take.new:
        masked = redacted_json(reply_entry(reply))
        if "***" in masked and grade(take.case, read_reply(parse_json(masked)))[:2] != grade(take.case, reply)[:2]:
            message = (
                "its reply holds the value of a secret-looking variable, and masking that changes the verdict. "
                "If it is no secret, rename the variable and use `--force`."
            )
            return [Problem(message, case=take.case.id)]
    return []
