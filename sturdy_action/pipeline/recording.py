"""`sturdy record`: asks a live agent for whatever the responses file lacks or has outdated."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sturdy_action.agents import Stamps, Workplace, live_source
from sturdy_action.core import (
    DiskTree,
    JsonError,
    Log,
    Problem,
    SturdyError,
    count,
    make_folder,
    parse_json,
    write_file,
)
from sturdy_action.replies import ERROR_CAUSES, Reply, format_responses, read_reply, read_responses
from sturdy_action.settings import Settings
from sturdy_action.suite import Case

from .loading import load_cases

_DEFAULT_TRIALS = 5

Takes = dict[str, list[Reply]]


class Outcome(NamedTuple):
    asked: int
    kept: int
    # Cases that got no usable reply. The next `record` asks for them again.
    problems: list[Problem]


def record(
    folder: Path, settings: Settings, out: str, environ: Mapping[str, str], log: Log, *, force: bool, prune: bool
) -> Outcome:
    if not settings.live_agent:
        raise SturdyError("`record` needs an agent to ask. Set `command`, `function` or `endpoint`.")
    settings = replace(settings, responses=out)
    cases, suite = load_cases(folder, settings, log)
    stamps, journal = Stamps(DiskTree(folder), settings), folder / f"{out}.partial"
    stamp_of = {case.id: stamps.stamp(case) for case in cases}
    if not settings.watch and not settings.endpoint and not settings.agent:
        log.status("warning: `watch` is not set, so an edit to the agent will not make this recording stale.")

    earlier = _read_file(folder, out, suite.cases)
    if strays := earlier.keys() - {case.id for case in suite.cases}:
        earlier = {name: each for name, each in earlier.items() if not (prune and name in strays)}
        fate = "Dropped" if prune else "Kept, since there is no `--prune`:"
        log.status(f"{fate} the entries for {count(len(strays), 'case')} outside this suite.")
    kept, interrupted = {} if force else earlier, _read_journal(journal)
    takes = {name: _usable(kept.get(name, []) + interrupted.get(name, []), stamp) for name, stamp in stamp_of.items()}
    trials = settings.repeats or _DEFAULT_TRIALS
    jobs = [case for case in cases for _ in range(trials - len(takes[case.id]))]
    outcome = Outcome(len(jobs), sum(map(len, takes.values())), [])
    try:
        for case, reply in _ask(jobs, settings, Workplace(folder, environ), log, journal, stamp_of):
            if reply.failure and reply.failure.cause in ERROR_CAUSES:
                outcome.problems.append(Problem(reply.failure.message, case=case.id))
            else:
                takes[case.id].append(reply)
    finally:
        # A stale entry stays until it is replaced, so that grading still says it is stale and not that it is missing.
        whole = {
            **{case.id: [] for case in suite.cases},
            **earlier,
            **{name: each for name, each in takes.items() if each},
        }
        if any(takes.values()):
            _write(folder / out, whole)
        journal.unlink(missing_ok=True)
    outcome.problems.extend(
        Problem(each[0].failure.message, case=name)
        for name, each in takes.items()
        if _only_crashes(each) and each[0].failure
    )
    return outcome


def _ask(
    jobs: Sequence[Case], settings: Settings, workplace: Workplace, log: Log, journal: Path, stamp_of: Mapping[str, str]
) -> Iterator[tuple[Case, Reply]]:
    """Each reply is on disk before it is handed on, so that even a killed process loses nothing."""
    if not jobs:
        return
    try:
        make_folder(journal.parent)
        file = journal.open("a", encoding="utf-8", errors="replace")
    except OSError as error:
        raise SturdyError(
            Problem(f"cannot be written: {error.strerror}. Choose another `--out`.", str(journal))
        ) from None
    with file, contextlib.closing(live_source(settings, workplace, log, "Recording")) as pool:
        for index, reply in pool.as_they_come(jobs):
            reply.stamp = stamp_of[jobs[index].id]
            if not (reply.failure and reply.failure.cause in ERROR_CAUSES):
                file.write("\n" + "".join(format_responses([(jobs[index].id, 0, reply)], lines=True)))
                file.flush()
            yield jobs[index], reply


def _only_crashes(replies: list[Reply]) -> bool:
    return bool(replies) and all(reply.failure and reply.failure.cause in ("crash", "timeout") for reply in replies)


def _usable(replies: list[Reply], stamp: str) -> list[Reply]:
    fresh = [reply for reply in replies if reply.stamp == stamp]
    # Some crashes are the agent's behaviour. Nothing but crashes is more likely a broken set-up.
    return [] if _only_crashes(fresh) else fresh


def _read_file(folder: Path, out: str, cases: Sequence[Case]) -> Takes:
    if not (folder / out).exists():
        return {}
    messages = {case.id: case.messages for case in cases}
    entries = read_responses(DiskTree(folder), out).entries
    return {name: [read_reply(entry, messages.get(name, ())) for entry in each] for name, each in entries.items()}


def _read_journal(journal: Path) -> Takes:
    takes: Takes = {}
    for line in journal.read_text(encoding="utf-8", errors="replace").split("\n") if journal.is_file() else ():
        with contextlib.suppress(JsonError, LookupError, TypeError):  # the last line may have been cut off
            entry = parse_json(line)
            takes.setdefault(entry["case_id"], []).append(read_reply(entry))
    return takes


def _write(path: Path, takes: Takes) -> None:
    # In a fixed order, so that the same replies give the same diff however they arrived.
    numbered = (
        (name, number, reply) for name, each in takes.items() for number, reply in enumerate(sorted(each, key=str), 1)
    )
    write_file(path, format_responses(numbered, lines=path.name.lower().endswith((".jsonl", ".ndjson"))))
