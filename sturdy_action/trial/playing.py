"""Plays one live trial: the agent and the user take turns, until the case is over."""

import time
from collections.abc import Collection, Iterable

from msgspec.structs import replace

from sturdy_action.checks import is_paused
from sturdy_action.model import Case, Failure, Request, Transcript
from sturdy_action.tools import Toolset

from .recorder import Recorder
from .stand_ins import StandIns
from .tape import Tape
from .user import simulated_turns


class Agent:
    """Something that can be asked. Several threads ask at once.

    It may return its calls and be asked again with their results, or report them to the recorder while it runs.
    """

    # A model makes dependent calls one at a time, and so is asked again after each.
    stops_at_each_call = False
    # Whether it is a model and nothing else, and so has no tools of its own.
    is_a_model = False
    # The project's files that it has read so far, if it can tell.
    files_read: Collection[str] = ()

    def expect(self, toolsets: Iterable[Toolset]) -> None:
        """Learns the tools of the cases that it is about to be asked."""

    def cannot_honour(self, case: Case) -> str | None:
        """Which key of the case it can do nothing with, and why, as far as that is known before it runs."""
        return None

    def run(self, request: Request, recorder: Recorder) -> Transcript:
        raise NotImplementedError

    def close(self) -> None:
        """Stops whatever is still running."""


def play(
    agent: Agent, max_steps: int, case: Case, tape: Tape | None = None, stand_ins: StandIns | None = None
) -> Transcript:
    """Every step is played, whatever the earlier ones did, so that a recording does not depend on what is expected."""
    recorder = Recorder(case, max_steps, tape or Tape(), stand_ins, is_a_model=agent.is_a_model)
    _let_answer(agent, recorder)
    for number, step in enumerate(case.steps[1:], 2):
        if recorder.transcript.failure:
            break
        has_something_to_answer = not step.review or is_paused(recorder.transcript)
        recorder.user_says(step.opener(number))
        if has_something_to_answer:
            _let_answer(agent, recorder)
    for turn in simulated_turns(case, recorder, stand_ins or StandIns()):
        if isinstance(turn, Failure):
            return replace(recorder.transcript, failure=turn)
        recorder.user_says(turn)
        _let_answer(agent, recorder)
    return recorder.transcript


def _let_answer(agent: Agent, recorder: Recorder) -> None:
    goes_on = True
    while goes_on:
        started = time.perf_counter()
        reply = agent.run(recorder.request(), recorder)
        if reply.latency_ms is None:
            reply = replace(reply, latency_ms=round((time.perf_counter() - started) * 1000))
        goes_on = recorder.replied(reply, stops_at_each_call=agent.stops_at_each_call)
    recorder.note_the_state()
