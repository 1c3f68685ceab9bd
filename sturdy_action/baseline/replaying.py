"""Runs the agent against its recorded answers, to see whether a recording whose inputs have changed still holds."""

import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.agents import Pool
from sturdy_action.core import Json, Log, SturdyError, count, masked, one_line, stable_json, word_differences
from sturdy_action.core.lazy import tempfile
from sturdy_action.formats import asks_for_a_turn
from sturdy_action.gate import first_difference
from sturdy_action.git import BaseUnavailableError, repository_root
from sturdy_action.model import USER_ROUTE, AgentEdit, Case, Exchange, Transcript
from sturdy_action.process import ProcessTree, Workplace
from sturdy_action.settings import Job, Settings
from sturdy_action.store import (
    EXCHANGES_KEY,
    RecordedSource,
    Recording,
    Shared,
    Staleness,
    Stamps,
    exchanges_in,
    replay_needs_of,
    transcript_in,
)
from sturdy_action.trial import Tape

from .live import failure_of_setup

_CURE_FOR_NO_START = "A replay needs its packages, and a dummy value in any other variable that it reads"
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.?"
_DATES = (
    r"\d{1,4}([-/.])\d\d?\1\d{1,4}T?|\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?|\d{4}年\d\d?月\d\d?日"
    rf"|(?:\d\d?(?:st|nd|rd|th)? )?{_MONTH}(?: +\d\d?(?:st|nd|rd|th)?\b)?(?:,? \d{{4}})?"
    r"|\b(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?\b|\b20\d\d\b"
)
_NO_PACKAGES = (
    "the action's container does not have your packages. "
    "To replay it, use `sturdybench/action/host@v1`, or install them with `setup`"
)


class Replay(Struct, frozen=True):
    """One case's trials, run again."""

    transcripts: list[Transcript]
    # What each trial sent, up to the first request that had no answer.
    sent: list[list[Exchange]]
    # Why the recorded answers do not fit, if they do not: a request that differs, or else what went wrong.
    edit: AgentEdit | None = None
    trouble: str = ""
    # The answers that trials without a miss did not ask for.
    left_over: tuple[Exchange, ...] = ()
    # What to do about the edit, if that is known.
    advice: str = ""

    @property
    def difference(self) -> str:
        return ". ".join(filter(None, (_in_a_sentence(self.edit) if self.edit else "", self.advice)))

    @property
    def is_faithful(self) -> bool:
        return not self.edit and not self.trouble


def replays(pool: Pool, entries: Mapping[Case, Sequence[Json]], shared: Shared) -> dict[Case, Replay]:
    """Each case's entries, replayed by a pool that has no model. Raises `SturdyError` if the agent cannot start."""
    known = {case: [exchanges_in(entry, shared) for entry in each] for case, each in entries.items()}
    sound = {case: [trial or [] for trial in trials] for case, trials in known.items() if None not in trials}
    spare = [each for each in pool.replay_needs.start_up if not asks_for_a_turn(each)]
    jobs = [(case, Tape(trial, is_closed=True, spare=spare)) for case, trials in sound.items() for trial in trials]
    try:
        played = {index: transcript for index, transcript, _ in pool.as_they_come(jobs)}
    except SturdyError:
        if not pool.start_up.missed:
            raise
    if missed := pool.start_up.missed:
        edit = first_difference(pool.start_up.unused, [missed])
        return dict.fromkeys(entries, Replay([], [], edit))
    trials = iter([(played[index], tape) for index, (_, tape) in enumerate(jobs)])
    found = {case: _replay(case, entries[case], each, [next(trials) for _ in each]) for case, each in sound.items()}
    damaged = Replay([], [], trouble="its stored answers are damaged, or a file of them is missing")
    return {case: found.get(case, damaged) for case in entries}


def _replay(
    case: Case, entries: Sequence[Json], known: list[list[Exchange]], trials: list[tuple[Transcript, Tape]]
) -> Replay:
    sent = [[*tape.exchanges, *filter(None, [tape.missed])] for _, tape in trials]
    left_over = tuple(each for _, tape in trials if not tape.missed for each in tape.left_over)
    for recorded, asked, (transcript, tape) in zip(known, sent, trials, strict=True):
        if tape.missed and tape.missed.route == USER_ROUTE:
            return Replay([], sent, trouble="the simulated user would be asked something else", left_over=left_over)
        if tape.missed:
            advice = _advice_on_dates(case, recorded, tape.missed)
            return Replay([], sent, first_difference(recorded, asked), left_over=left_over, advice=advice)
        if tape.left_over:
            trouble = _fewer_requests(transcript, len(asked), len(recorded))
            return Replay([], sent, trouble=trouble, left_over=left_over)
    transcripts = []
    for entry, (transcript, _) in zip(entries, trials, strict=True):
        stored = transcript_in(entry, case)
        # A replay says nothing of how long the model takes.
        kept = ("stamp", "latency_ms", "answers_id", "is_further")
        transcripts.append(replace(transcript, **{name: getattr(stored, name) for name in kept}))
    return Replay(transcripts, sent)


def _advice_on_dates(case: Case, recorded: Sequence[Exchange], missed: Exchange) -> str:
    then = {_without_dates(each) for each in recorded if each.request != missed.request}
    if _without_dates(missed) not in then:
        return ""
    if case.now:
        return "Only a date or a time differs: `now` has changed, or does not set the clock that it is from"
    return "Only a date or a time differs. If the agent reads the clock, set `now` in the case file"


def _without_dates(exchange: Exchange) -> str:
    return re.sub(_DATES, "", stable_json(masked(exchange.body)))


def _fewer_requests(transcript: Transcript, sent: int, recorded: int) -> str:
    fewer = f"it sent only {sent:,} of the {count(recorded, 'request')} that it did before"
    if not transcript.failure:
        return fewer
    # Node's error stands above its frames, where the end of the output no longer has it.
    errors = re.findall(r"(?m)^[\w.]*Error\b.*", transcript.output)
    error = one_line(errors[-1] if errors else transcript.failure.message, 400).rstrip(".")
    return f"{fewer} ({error})" if sent else f"it failed before it asked its model ({error}). {_CURE_FOR_NO_START}"


def replay_pool(
    settings: Settings, workplace: Workplace, log: Log, title: str, entries: list[Json], shared: Shared
) -> Pool:
    return Pool(settings, workplace, log, title, replay_needs=replay_needs_of(entries, shared))


def _in_a_sentence(edit: AgentEdit) -> str:
    """For a message. Backticks mark the text that came from outside, and so may not stand in it."""
    words = word_differences(edit.before, edit.after) or [("", "")]
    name, before, after = (" ".join(text.replace("`", "'").split()) for text in (edit.name, *words[0]))
    sides = [f"{label} `{text}`" for label, text in (("was", before), ("now", after)) if text]
    return ": ".join(filter(None, (f"{edit.subject.format(f'`{name}`')} {edit.phrase}", ", ".join(sides))))


class ReplayingSource:
    """A recording, whose stale cases are replayed where they can be."""

    live = False

    def __init__(
        self,
        job: Job,
        recorded: RecordedSource,
        stamps: Stamps,
        cleanup: ExitStack,
        base_copy: Callable[[], Workplace] | None = None,
    ) -> None:
        """The base's agent runs in `base_copy`. What cannot be replayed there is graded as it was recorded."""
        self.name = recorded.name
        # How many cases were graded as they ran here.
        self.replayed = 0
        self._job = job
        self._recorded = recorded
        self._stamps = stamps
        self._cleanup = cleanup
        self._base_copy = base_copy
        self._pool: Pool | None = None
        self._cannot_start = ""
        self._faithful: set[str] = set()
        self._sent: dict[str, list[list[Exchange]]] = {}

    def transcripts(self, cases: Sequence[Case], trials: int) -> list[list[Transcript]]:
        stale = {case: why for case in cases if (why := self._staleness(case)) and why.is_replayable}
        done = self._replays(stale) if stale else {}
        self._sent.update((case.id, replay.sent) for case, replay in done.items())
        self.replayed += sum(replay.is_faithful for replay in done.values())
        self._faithful.update(case.id for case, replay in done.items() if replay.is_faithful)
        as_recorded = zip(cases, self._recorded.transcripts(cases, trials), strict=True)
        return [self._chosen(case, each, stale.get(case), done.get(case)) for case, each in as_recorded]

    def holds(self, case: Case) -> bool:
        """Whether a case that has been read is up to date, or was replayed with the same requests."""
        return case.id in self._faithful or not self._staleness(case)

    def replays_alike(self, case: Case) -> bool:
        """Whether the agent, as it runs on this machine, sends the same requests and makes the same calls."""
        entries = self._recorded.recording.entries[case.id]
        replay = self._replays({case: Staleness("")}).get(case) if all(EXCHANGES_KEY in e for e in entries) else None
        if not (replay and replay.is_faithful):
            return False
        return all(
            again.same_as(transcript_in(entry, case)) for again, entry in zip(replay.transcripts, entries, strict=True)
        )

    def further(self, cases: Sequence[Case]) -> list[Transcript]:
        return []

    def exchanges(self, case_id: str) -> Sequence[Sequence[Exchange]]:
        if case_id in self._sent and not self._base_copy:
            return self._sent[case_id]
        return self._recorded.exchanges(case_id)

    def repeated(self, case: Case, trial: int, times: int) -> list[Transcript]:
        if not (self._pool and case.id in self._sent):
            return []
        recording = self._recorded.recording
        entries = recording.entries[case.id][trial : trial + 1] * times
        return replays(self._pool, {case: entries}, recording.shared)[case].transcripts

    def _staleness(self, case: Case) -> Staleness | None:
        try:
            return self._stamps.staleness(case)
        except (SturdyError, BaseUnavailableError):
            if self._base_copy:  # such as a watched file that is not in git
                return None
            raise

    def _chosen(
        self, case: Case, recorded: list[Transcript], why: Staleness | None, replay: Replay | None
    ) -> list[Transcript]:
        if replay and replay.is_faithful:
            return (
                replay.transcripts if self._base_copy else self._recorded.judged(case, replay.transcripts, self._stamps)
            )
        if why is None or self._base_copy:
            return recorded
        if replay and replay.edit:
            return self._recorded.stale(recorded, f"in what the model would see, {replay.difference}")
        trouble = replay.trouble if replay else self._cannot_start or _NO_PACKAGES
        return self._recorded.stale(recorded, f"{why.reason}, and a replay did not pass: {trouble}")

    def _replays(self, stale: Mapping[Case, Staleness]) -> dict[Case, Replay]:
        recording = self._recorded.recording
        # The container's own packages would say nothing of those that the change asks for.
        lacks_packages = _is_in_the_container(self._job) and not self._stamps.watch.settings.setup
        cases = [case for case, why in stale.items() if not (lacks_packages and why.has_new_dependencies)]
        if self._cannot_start or not cases:
            return {}
        try:
            self._pool = self._pool or self._start(recording)
            return replays(self._pool, {case: recording.entries[case.id] for case in cases}, recording.shared)
        except (SturdyError, BaseUnavailableError) as error:
            self._cannot_start = f"{one_line(str(error), 700).rstrip('.')}. {_CURE_FOR_NO_START}"
            return {}

    def _start(self, recording: Recording) -> Pool:
        settings = self._stamps.watch.settings
        if _is_in_the_container(self._job) and settings.setup:  # it installs into the container's Python, and not ours
            settings = replace(settings, python=settings.python or "python")
        workplace = self._base_copy() if self._base_copy else _workplace_of_the_head(self._job, self._cleanup)
        entries = [entry for each in recording.entries.values() for entry in each if EXCHANGES_KEY in entry]
        title = "Replay of the base" if self._base_copy else "Replay"
        pool = replay_pool(settings, workplace, self._job.log, title, entries, recording.shared)
        self._cleanup.callback(pool.close)
        return pool


def _is_in_the_container(job: Job) -> bool:
    return bool(job.environ.get("STURDY_CONTAINER"))


def _workplace_of_the_head(job: Job, cleanup: ExitStack) -> Workplace:
    """The working folder. The container must run `setup` first, which is written for a copy."""
    workplace = Workplace(job.folder, job.environ, ProcessTree())
    if not (job.settings.setup and _is_in_the_container(job)):
        return workplace
    root = repository_root(job.folder) or job.folder
    scratch = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="sturdy-", ignore_cleanup_errors=True))
    copy = Path(scratch).resolve() / (root.name or "project")
    try:
        shutil.copytree(root, copy, symlinks=True, ignore=shutil.ignore_patterns(".git"))
    except OSError as error:
        raise SturdyError(f"the project cannot be copied for `setup`: {error}") from None
    workplace = workplace._replace(folder=copy / job.folder.relative_to(root))
    cleanup.callback(workplace.processes.end)
    job.log.status(f"Replay: running `{job.settings.setup}`")
    if failure := failure_of_setup(job.settings.setup, workplace):
        raise SturdyError(f"the `setup` command {failure}")
    return workplace
