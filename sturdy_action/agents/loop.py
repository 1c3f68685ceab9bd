"""The one loop: asks an agent, answers its calls, and asks again. It reads the case so that no agent has to."""

import time

from msgspec.structs import replace

from sturdy_action.checks import ordered_calls
from sturdy_action.model import Case, Request, Transcript, Turn

from .contract import Agent
from .toolbox import Toolbox


def converse(agent: Agent, case: Case) -> Transcript:
    request, toolbox, whole = case.request(), Toolbox(case.tool_results), Transcript()
    wanted = ordered_calls(case.opening) if agent.stops_at_each_call else 0
    while True:
        part = _timed(agent, request, toolbox)
        is_sound = part.calls and not part.failure and not any(call.malformed or call.hosted for call in part.calls)
        if not is_sound or len(whole.calls) + len(part.calls) >= wanted:
            return whole.followed_by(part)
        turn = _answered(part, toolbox, len(request.messages))
        whole = whole.followed_by(replace(part, turns=(turn,)))
        request = replace(request, messages=(*request.messages, *turn.messages()))


def _timed(agent: Agent, request: Request, toolbox: Toolbox) -> Transcript:
    started = time.perf_counter()
    transcript = agent.run(request, toolbox)
    if transcript.latency_ms is not None:
        return transcript
    return replace(transcript, latency_ms=round((time.perf_counter() - started) * 1000))


def _answered(part: Transcript, toolbox: Toolbox, position: int) -> Turn:
    calls, native = part.calls, part.turns[-1].native
    if not all(call.id for call in calls):  # a result needs an id to refer to
        calls, native = tuple(replace(call, id=f"call_{position}_{n}") for n, call in enumerate(calls)), ()
    return Turn("assistant", part.text, tuple(map(toolbox.answer, calls)), native)
