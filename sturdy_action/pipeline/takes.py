"""How `record` gets each case's trials: from the recording, from a replay, or else from the agent's model.

New replies go to a journal first. A case's entries are replaced only by a whole set of trials, so an interrupt, an
outage or a broken set-up costs nothing that was there.
"""

import contextlib
import functools
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.agents import Pool, check_for_endpoint
from sturdy_action.baseline import Replay, when_last_recorded
from sturdy_action.core import Json, Problem, SturdyError, count, last_part
from sturdy_action.files import DiskTree
from sturdy_action.gate import RECORDED_TRIALS
from sturdy_action.model import CRASH_CAUSES, ERROR_CAUSES, USER_ROUTE, Case, ReplayNeeds, Transcript
from sturdy_action.process import ProcessTree, Workplace
from sturdy_action.settings import Job
from sturdy_action.store import (
    BASE_KEY,
    EXCHANGES_KEY,
    BaseTrials,
    Journal,
    Recording,
    SecretInStreamError,
    Shared,
    Stamps,
    Watch,
    add_listing,
    add_receipt,
    base_trials_field,
    parts_behind,
    replay_fields,
    storable,
    write_recording,
)
from sturdy_action.trial import Tape

from .recorded_trials import RecordedTrial, entries_of, journal_entry, sealed_entries
from .replay_check import Replayer

_PRINTED_CHARS = 600
MASKING_MATTERS = (
    "its reply holds a secret-looking value, and masking that changes the verdict, so it is not saved. "
    "If it is no secret, rename its variable, or write the value into the case."
)
_NOT_SEEN = (
    "Replay is not available for this agent, since it was not seen to ask a model. "
    "So any edit to its inputs needs a new recording."
)
_FOR_COMMANDS = (
    " If it does ask one, give it the model's address in `OPENAI_BASE_URL`, `ANTHROPIC_BASE_URL` or "
    "`GOOGLE_GEMINI_BASE_URL`."
)


class _Take(Struct):
    """One case's trials."""

    case: Case
    # The recording's entries, if they still hold; and their trials, if this run builds on them.
    entries: list[Json] = []
    kept: list[RecordedTrial] = []
    new: list[RecordedTrial] = []
    is_replayed: bool = False
    # Whether the replay gave other replies, or answered an edited case.
    needs_rewriting: bool = False
    # The key that refers to the base's further trials.
    of_the_base: Json = {}


class RecordingRun:
    """One run of `record`."""

    def __init__(
        self, job: Job, suite: Sequence[Case], path: Path, versions: Sequence[Recording], *, force: bool, prune: bool
    ) -> None:
        """There are two `versions` of a recording that has conflict markers."""
        self.asked = self.kept = self.replayed = 0
        self._job = job
        self._suite = suite
        self._path = path
        self._force = force
        self._prune = prune
        self._trials = job.settings.repeats or RECORDED_TRIALS
        self._started = time.time()
        self._earlier = functools.cache(lambda: when_last_recorded(job))
        self._journal = Journal(path.with_name(f"{path.name}.partial"))
        self._versions = versions
        self._shared = {**self._journal.shared, **versions[-1].shared, **versions[0].shared}
        self._entries = {name: each for version in versions[::-1] for name, each in version.entries.items()}
        self._replayer = Replayer(job, self._shared)
        self._warned: set[str] = set()
        self._takes: dict[str, _Take] = {}
        self._pool: Pool | None = None
        self._problems: list[Problem] = []
        # An agent that answers somewhere really does crash where it crashes.
        self._agent_works = False

    def record(self, cases: Sequence[Case]) -> list[Problem]:
        """Brings these cases' first trials up to date, and gives what went wrong."""
        with self.taking(cases):
            takes = list(self._takes.values())
            wanted = [take for take in takes for _ in range(self._trials - _first(take.kept + take.new))]
            self.kept = sum(len(take.kept) + len(take.new) for take in takes)
            self.replayed = sum(len(take.kept) for take in takes if take.is_replayed)
            self._ask(wanted)
        return [*self._problems, *filter(None, map(_problem, takes))]

    def continued(self, recording: Recording) -> "RecordingRun":
        """A run that adds to what this one has written."""
        later = RecordingRun(self._job, self._suite, self._path, [recording], force=False, prune=False)
        later._agent_works = self._agent_works
        later._warned = self._warned
        return later

    def further(self, cases: Sequence[Case]) -> list[Transcript]:
        """A further trial for each item, while `taking`. Raises `SturdyError` unless all of them can be stored."""
        takes = [self._takes[case.id] for case in cases]
        trials = self._ask(takes, are_further=True)
        self._agent_works |= any(_only_crashes([each]) for take in takes for each in take.kept)
        if problems := self._problems or ([] if self._agent_works else list(filter(None, map(_problem, takes)))):
            raise SturdyError(*dict.fromkeys(problems))
        return [trials[index].transcript for index in range(len(takes))]

    def keep_of_the_base(self, case_id: str, trials: BaseTrials) -> None:
        """While `taking`."""
        take = self._takes[case_id]
        take.of_the_base = base_trials_field(trials, self._shared)
        take.needs_rewriting = True

    @contextlib.contextmanager
    def taking(self, cases: Sequence[Case]) -> Iterator[tuple[Case, ...]]:
        """Starts from what holds of these cases' entries, and writes them at the end, whatever happens.

        It gives the cases that have such entries.
        """
        self._takes = {case.id: _Take(case) for case in cases}
        takes = list(self._takes.values())
        watch = Watch(DiskTree(self._job.folder), self._job.settings)
        watch.check()
        self._refuse_to_choose(cases)
        for version in self._versions:
            self._keep_what_holds([take for take in takes if not take.entries], version, self._stamps(watch, version))
        stamps = self._own_stamps = self._stamps(watch, self._versions[0])
        for take in takes:
            self._resume(take, stamps)
        try:
            try:
                yield tuple(take.case for take in takes if take.kept)
            finally:
                if self._pool:
                    self._pool.close()
            self._check(takes)
        finally:
            self._save(takes, stamps)

    def _stamps(self, watch: Watch, recording: Recording) -> Stamps:
        return Stamps(watch, replace(recording, shared=self._shared), self._earlier)

    def _refuse_to_choose(self, cases: Sequence[Case]) -> None:
        """A stamp shows whether the side that is kept holds. Nothing shows that of a reply that a person wrote."""
        ours, theirs = self._versions[0].entries, self._versions[-1].entries
        asked = {case.id for case in cases}
        for name in ours.keys() & theirs.keys() - asked:
            if ours[name] != theirs[name] and not all(each.get("stamp") for each in (*ours[name], *theirs[name])):
                message = "has a merge conflict in a reply that `record` did not write. Resolve that by hand."
                raise SturdyError(Problem(message, self._job.settings.responses, case=name))

    # What is there already.

    def _keep_what_holds(self, takes: Sequence[_Take], version: Recording, stamps: Stamps) -> None:
        to_replay = {}
        for take in takes:
            entries = version.entries.get(take.case.id, [])
            trials = [RecordedTrial.of(entry, take.case) for entry in entries]
            if not trials or _only_crashes(trials) or not all(each.transcript.stamp for each in trials):
                continue
            if not parts_behind(entries, self._shared) <= self._shared.keys():
                continue
            if (staleness := stamps.staleness(take.case)) is None:
                self._keep(take, entries, trials)
            elif staleness.is_replayable and not self._force:
                to_replay[take.case] = entries
        try:
            done = self._replayer.replays(to_replay, "Replay")
        except SturdyError as error:
            self._job.log.status(f"Replay: the agent did not start without its key, so it is asked again. {error}")
            return
        for take in takes:
            if (replay := done.get(take.case)) and replay.is_faithful:
                self._keep_replayed(take, to_replay[take.case], replay, stamps)

    def _keep(self, take: _Take, entries: list[Json], trials: list[RecordedTrial]) -> None:
        take.entries = self._entries[take.case.id] = entries
        if not self._force:
            take.kept = trials
            take.of_the_base = {key: value for key, value in entries[0].items() if key == BASE_KEY}

    def _keep_replayed(self, take: _Take, entries: list[Json], replay: Replay, stamps: Stamps) -> None:
        case = take.case
        recorded = [RecordedTrial.of(entry, case) for entry in entries]
        replayed = [each for transcript in replay.transcripts if (each := storable(case, transcript))]
        if len(replayed) < len(recorded):
            return
        self._keep(take, entries, [replace(old, transcript=new) for old, new in zip(recorded, replayed, strict=True)])
        take.is_replayed = True
        is_the_same = entries_of(case, take.kept) == entries_of(case, recorded)
        take.needs_rewriting = not (is_the_same and stamps.has_the_same_request(case, entries[0]["stamp"]))

    def _resume(self, take: _Take, stamps: Stamps) -> None:
        waiting = self._journal.waiting.get(take.case.id, ())
        current = [entry for entry in waiting if stamps.is_current(take.case, str(entry.get("stamp")))]
        trials = [RecordedTrial.of(entry, take.case) for entry in current]
        if not _only_crashes(trials):
            take.new = trials
            self._agent_works |= bool(trials)
            self._replayer.files_read.update(*(stamps.files_behind([entry]) for entry in current))

    # What is new.

    def _ask(self, wanted: Sequence[_Take], *, are_further: bool = False) -> dict[int, RecordedTrial]:
        """Adds a trial to each take, and gives them by position. One with no usable reply adds a problem instead."""
        if not wanted:
            return {}
        job, stamps = self._job, self._own_stamps
        self.asked += len(wanted)
        if not self._pool:
            check_for_endpoint(list(dict.fromkeys(take.case for take in wanted)), job.settings, job.log)
            self._pool = Pool(job.settings, Workplace(job.folder, job.environ, ProcessTree()), job.log, "Recording")
        pool = self._pool
        listing_of = functools.cache(lambda read: stamps.inputs.listing(read, self._started))
        trials = {}
        with self._journal.opened() as add_to_journal:
            jobs = [(take.case, Tape()) for take in wanted]
            for index, transcript, tape in pool.as_they_come(jobs, are_further=are_further):
                take = wanted[index]
                self._replayer.files_read.update(read := pool.files_read)
                if transcript.failure and transcript.failure.cause in ERROR_CAUSES:
                    self._problems.append(Problem(transcript.failure.message, case=take.case.id))
                elif stored := storable(take.case, transcript):
                    parts: Shared = {}
                    add_listing(listing_of(read), parts)
                    stamped = replace(stored, stamp=stamps.stamp(take.case, listing_of(read)), is_further=are_further)
                    fields = self._replay_fields(take.case, stored, tape, pool.start_up, parts)
                    trials[index] = RecordedTrial(stamped, fields)
                    take.new.append(trials[index])
                    self._agent_works |= not _only_crashes([trials[index]])
                    self._shared.update(parts)
                    add_to_journal(journal_entry(take.case, trials[index]), parts)
                else:
                    self._problems.append(Problem(MASKING_MATTERS, case=take.case.id))
        return trials

    def _replay_fields(self, case: Case, transcript: Transcript, tape: Tape, start_up: Tape, parts: Shared) -> Json:
        if not self._job.settings.runs_code or (transcript.failure and transcript.failure.cause == "timeout"):
            return {}
        if tape.has_a_gap:
            self._warn(case, "a request could not be tied to its trial, as when one helper serves them all")
            return {}
        needs = ReplayNeeds(tape.variables | start_up.variables, tuple(start_up.exchanges))
        try:
            return replay_fields(tape.exchanges, needs, parts, case.spelled_out())
        except SecretInStreamError:
            self._warn(case, "a streamed answer holds a secret")
            return {}

    def _warn(self, case: Case, reason: str) -> None:
        if reason not in self._warned:
            self._warned.add(reason)
            self._job.log.status(f"warning: Replay is not available for `{case.id}`, and perhaps others: {reason}.")

    def _check(self, takes: Sequence[_Take]) -> None:
        """Replays the trials that will be written."""
        settings = self._job.settings
        finished = self._finished(takes)
        if finished and settings.runs_code and not self._has_seen_a_model(finished):
            if any(_first(take.new) for take in finished):
                self._job.log.status(_NOT_SEEN + (_FOR_COMMANDS if settings.command else ""))
        else:
            changed = {take.case: take.kept for take in takes if take.needs_rewriting and take.is_replayed}
            self._replayer.check(changed | {take.case: [*changed.get(take.case, ()), *take.new] for take in finished})

    def _has_seen_a_model(self, takes: Sequence[_Take]) -> bool:
        """A case in which the agent asks no model can be replayed too, if the relay is known to see that model."""
        new = (each.replay_fields for take in takes for each in take.new)
        replaced = {take.case.id for take in takes if not take.kept}
        old = (entry for case in self._suite if case.id not in replaced for entry in self._entries.get(case.id, ()))
        exchanges = (each for entry in (*new, *old) for each in entry.get(EXCHANGES_KEY) or ())
        return any(isinstance(each, dict) and each.get("route") != USER_ROUTE for each in exchanges)

    # What is written.

    def _finished(self, takes: Sequence[_Take]) -> list[_Take]:
        """Those whose new trials make a whole set, or add to one."""
        return [
            take
            for take in takes
            if self._trials <= _first(take.kept + take.new)
            and (_first(take.kept) < self._trials or len(take.new) > _first(take.new))
            and (not _only_crashes(take.new) or (self._agent_works and (take.kept or not take.entries)))
        ]

    def _save(self, takes: Sequence[_Take], stamps: Stamps) -> None:
        finished = self._finished(takes)
        saved = {take.case.id for take in finished}
        rewritten = {take.case.id: take for take in (*finished, *(each for each in takes if each.needs_rewriting))}
        confirmed = [take.entries for take in takes if take.is_replayed and take.case.id not in rewritten]
        # Afresh, since the agent may have written files while it ran.
        watch = Watch(DiskTree(self._job.folder), self._job.settings)
        if rewritten or confirmed:
            self._replayer.files_read.update(
                *(
                    stamps.files_behind(take.entries)
                    for take in rewritten.values()
                    if take.kept and not take.is_replayed
                )
            )
            listing = self._stamps(watch, self._versions[0]).listing_for(self._replayer.files_read, self._started)
            add_listing(listing, self._shared)
            add_receipt(listing, confirmed, self._shared)
            is_seen = self._has_seen_a_model(finished)
            for name, take in rewritten.items():
                trials = take.kept + take.new if name in saved else take.kept
                self._entries[name] = sealed_entries(
                    take.case, trials, stamps.stamp(take.case, listing), take.of_the_base, is_model_seen=is_seen
                )
        entries = self._in_order()
        before = self._versions[0]
        shared = self._stamps(watch, before).parts_for(entries)
        if before.has_conflicts or entries != before.entries or (confirmed and shared != before.shared):
            write_recording(self._path, before, entries, shared)
        self._journal.settle({take.case.id: [] if take.case.id in saved else _still_waiting(take) for take in takes})

    def _in_order(self) -> dict[str, list[Json]]:
        entries = {case.id: self._entries[case.id] for case in self._suite if case.id in self._entries}
        strays = {name: each for name, each in self._entries.items() if name not in entries}
        if strays:
            about = f"the entries for {count(len(strays), 'case')} outside this suite"
            self._job.log.status(f"Dropped {about}." if self._prune else f"Kept {about}; `--prune` drops them.")
        return entries if self._prune else {**entries, **strays}


def _only_crashes(trials: Sequence[RecordedTrial]) -> bool:
    """Some crashes are the agent's behaviour, but nothing else suggests a broken set-up."""
    failures = [each.transcript.failure for each in trials]
    return bool(trials) and all(failure and failure.cause in CRASH_CAUSES for failure in failures)


def _first(trials: Sequence[RecordedTrial]) -> int:
    """How many of them are first trials."""
    return sum(not each.transcript.is_further for each in trials)


def _still_waiting(take: _Take) -> list[Json]:
    return [] if _only_crashes(take.new) else [journal_entry(take.case, each) for each in take.new]


def _problem(take: _Take) -> Problem | None:
    if _only_crashes(take.new) and (failure := take.new[0].transcript.failure):
        printed = last_part(take.new[0].transcript.output, _PRINTED_CHARS)
        message = failure.message if printed in failure.message else f"{failure.message}. It printed:\n{printed}"
        return Problem(message, case=take.case.id)
    return None
