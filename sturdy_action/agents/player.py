"""Plays one trial with its tape, and says what the tape adds to the transcript."""

from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from sturdy_action.formats import changes_the_servers_state
from sturdy_action.model import ERROR_CAUSES, Case, Failure, Transcript, answers_id
from sturdy_action.settings import Settings
from sturdy_action.trial import Agent, StandIns, Tape, play

if TYPE_CHECKING:
    from sturdy_action.relay.server import Relay


class Player:
    def __init__(self, agent: Agent, settings: Settings, relay: "Relay | None", stand_ins: StandIns) -> None:
        self._stand_ins = stand_ins
        self._agent = agent
        self._settings = settings
        self._relay = relay
        # Whether a command works only without the relay. None until that has been tried.
        self._needs_to_go_direct: bool | None = None

    def trial(self, case: Case, tape: Tape) -> tuple[Transcript, Tape]:
        """The tape that comes back is another, if the trial had to start afresh."""
        if self._needs_to_go_direct:
            return self._direct(case)
        if not tape.is_closed and any(map(changes_the_servers_state, tape.unused)):
            # Nobody can join such a conversation halfway, so its answers are shared all or not at all.
            transcript, tape = self._played(case, Tape(tape.unused, is_closed=True), self._relay)
            return self.trial(case, Tape()) if tape.missed else (transcript, tape)
        transcript, tape = self._played(case, tape, self._relay)
        if not self._may_be_the_relays_fault(transcript, tape):
            return transcript, tape
        transcript, tape = self._direct(case)
        self._needs_to_go_direct = self._needs_to_go_direct or transcript.failure is None
        return transcript, tape

    def _direct(self, case: Case) -> tuple[Transcript, Tape]:
        return self._played(case, Tape(), None)

    def _may_be_the_relays_fault(self, transcript: Transcript, tape: Tape) -> bool:
        """A command may trust a certificate that the relay does not, or run where it cannot reach our loopback."""
        if not (self._relay and self._settings.command) or self._relay.has_worked or tape.is_closed:
            return False
        has_crashed = bool(transcript.failure and transcript.failure.cause == "crash")
        is_untried = self._needs_to_go_direct is not False
        return tape.was_cut_off or (has_crashed and is_untried and bool(self._relay.variables(tape)))

    def _played(self, case: Case, tape: Tape, relay: "Relay | None") -> tuple[Transcript, Tape]:
        played = partial(play, self._agent, self._settings.max_steps, case, tape, self._stand_ins)
        if relay is None:
            return _with_tape(played(), tape, case), tape
        with relay.trial(tape):
            transcript = played()
            has_timed_out = transcript.failure and transcript.failure.cause == "timeout"
            tape.wait(0 if has_timed_out else self._settings.timeout)
        if tape.fault:
            raise tape.fault
        return _with_tape(transcript, tape, case), tape


def _with_tape(transcript: Transcript, tape: Tape, case: Case) -> Transcript:
    cause = transcript.failure and transcript.failure.cause
    if cause == "timeout" or cause in ERROR_CAUSES:  # these do come by chance
        return transcript
    if tape.outage:  # whatever the agent made of it
        message = f"the agent's model is down or overloaded ({tape.outage}). Run again later."
        return replace(transcript, failure=Failure("outage", message))
    latency = (transcript.latency_ms or 0) + round(tape.seconds_saved * 1000)
    seen = "" if tape.has_a_gap else answers_id(tape.exchanges)
    is_withheld = bool(seen and case.injection and not any(map(case.injection.shows_in, tape.exchanges)))
    return replace(transcript, latency_ms=latency, answers_id=seen, is_withheld=is_withheld)
