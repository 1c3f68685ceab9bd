"""The replays of `record`. It tries its new trials once, to find what would keep a later replay from passing."""

import contextlib
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from sturdy_action.baseline import Replay, replay_pool, replays
from sturdy_action.checks import grade, without_opinion_checks
from sturdy_action.core import Json, SturdyError, clip, count
from sturdy_action.formats import asks_for_a_turn
from sturdy_action.model import USER_ROUTE, Case, Exchange, ReplayNeeds
from sturdy_action.process import ProcessTree, Workplace
from sturdy_action.settings import Job
from sturdy_action.store import Shared, exchanges_in, replay_fields, replay_needs_of, storable

from .recorded_trials import RecordedTrial, entries_of

Trials = Mapping[Case, Sequence[RecordedTrial]]

_MOST_NAMED = 3
_CURE = "Make that the same on every run: take it from the case's `context`, or leave it out."


class Replayer:
    def __init__(self, job: Job, shared: Shared) -> None:
        self.files_read: set[str] = set()
        self._job = job
        self._shared = shared

    def replays(
        self, entries: Mapping[Case, Sequence[Json]], title: str, concurrency: int | None = None
    ) -> dict[Case, Replay]:
        """In new processes. Raises `SturdyError` if the agent cannot start."""
        if not entries:
            return {}
        job = self._job
        settings = replace(job.settings, concurrency=concurrency or job.settings.concurrency)
        listed = [entry for each in entries.values() for entry in each]
        pool = replay_pool(
            settings, Workplace(job.folder, job.environ, ProcessTree()), job.log, title, listed, self._shared
        )
        with contextlib.closing(pool):
            done = replays(pool, entries, self._shared)
        self.files_read.update(pool.files_read)
        return done

    def check(self, trials: Trials) -> None:
        """Says what varies by itself, and takes from the trials what a later run could not rely on."""
        # Backwards, so that what a process asks only in its first trial shows.
        trials = {
            case: each[::-1] for case, each in reversed(list(trials.items())) if all(t.replay_fields for t in each)
        }
        try:
            done = self._tried(trials)
            if once := [each for replay in done.values() for each in replay.left_over if _may_be_asked_once(each)]:
                self._move_to_the_start_up(once, trials)
                done = self._tried(trials)
        except SturdyError as error:
            self._job.log.status(f"warning: Replay is not available: the agent did not start without its key. {error}")
            return
        reasons = {case.id: _what_varies(case, trials[case], done[case]) for case in reversed(done)}
        self._warn_of({name: reason for name, reason in reasons.items() if reason})

    def _tried(self, trials: Trials) -> dict[Case, Replay]:
        entries = {case: entries_of(case, each) for case, each in trials.items()}
        exchanges = (exchanges_in(entry, self._shared) or () for each in entries.values() for entry in each)
        may_ask_once = self._job.settings.function and any(_may_be_asked_once(e) for each in exchanges for e in each)
        return self.replays(entries, "Check", 1 if may_ask_once else None)

    def _move_to_the_start_up(self, once: Sequence[Exchange], trials: Trials) -> None:
        """What an agent asks on first use, such as the embeddings of an index, belongs to no one trial."""
        distinct = tuple({(each.route, each.request): each for each in once}.values())
        for case, each in trials.items():
            for trial in each:
                exchanges = exchanges_in(trial.replay_fields, self._shared) or ()
                own = [exchange for exchange in exchanges if not any(map(exchange.asks_the_same, distinct))]
                needs = replay_needs_of([trial.replay_fields], self._shared)
                needs = ReplayNeeds(needs.variables, needs.start_up + distinct)
                trial.replay_fields = replay_fields(own, needs, self._shared, case.spelled_out())

    def _warn_of(self, reasons: Mapping[str, str]) -> None:
        if not reasons:
            return
        status = self._job.log.status
        status(
            f"warning: The agent varies by itself in {count(len(reasons), 'case')}, so no edit can be replayed there."
        )
        first_cases = {reason: name for name, reason in reversed(list(reasons.items()))}
        for name in sorted(first_cases.values(), key=list(reasons).index)[:_MOST_NAMED]:
            status(f"  In `{name}`, {reasons[name]}.")
        status(f"  {_CURE}")


def _may_be_asked_once(exchange: Exchange) -> bool:
    return not asks_for_a_turn(exchange) and exchange.route != USER_ROUTE


def _what_varies(case: Case, trials: Sequence[RecordedTrial], replay: Replay) -> str | None:
    if not replay.is_faithful:
        return replay.difference if replay.edit else replay.trouble
    pairs = [
        (trial.transcript, storable(case, again) or again)
        for trial, again in zip(trials, replay.transcripts, strict=True)
    ]
    if all(first.same_as(second) for first, second in pairs):
        return None
    # Its code has chance of its own, so equal answers prove nothing.
    for trial in trials:
        trial.transcript = replace(trial.transcript, answers_id="")
    plain = without_opinion_checks(case)
    for first, second in pairs:
        if grade(plain, first, explain=False).direction != grade(plain, second, explain=False).direction:
            for trial in trials:
                trial.replay_fields = {}
            return (
                f"the same answers gave another verdict: first {clip(str(first), 200)}, then {clip(str(second), 200)}"
            )
    return None
