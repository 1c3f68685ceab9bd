"""The one loop: asks an agent, answers its calls, and asks again. It reads the case so that no agent has to."""

import itertools
import time

from msgspec.structs import replace

from sturdy_action.checks import awaited_calls, has_order_of_results
from sturdy_action.model import Case, Message, Request, ToolCall, Transcript, Turn, one_turn
from sturdy_action.trial import Answers, Toolbox

from .contract import Agent


def converse(agent: Agent, max_steps: int, case: Case) -> Transcript:
    """Every step is played, whatever the earlier ones did, so that a recording does not depend on what is expected."""
    # A plain `ordered` case has its `tool_results` handed out as they are.
    is_plain = not (case.runs_whole or case.stubs or has_order_of_results(case))
    wanted = awaited_calls(case.opening) if agent.stops_at_each_call or has_order_of_results(case) else 0
    answers = Answers(case, check_arguments=not (is_plain and wanted))
    toolbox = Toolbox(
        answers,
        max_steps,
        is_offered=not is_plain or case.is_among_whole_runs or case.context is not None,
        calls_wanted=None if case.runs_whole else awaited_calls(case.opening),
    )
    request, whole = case.request(), Transcript()
    for step in case.steps:
        if step is not case.opening:
            whole = replace(whole, turns=(*whole.turns, Turn("user", step.messages[0].content)))
        toolbox.start_step()
        whole = whole.followed_by(_step(agent, _after(request, whole), toolbox, None if case.runs_whole else wanted))
        if whole.failure:
            break
    return whole


def _step(agent: Agent, request: Request, toolbox: Toolbox, wanted: int | None) -> Transcript:
    """Until the agent has answered the user; or, with `wanted`, has made that many calls."""
    done = Transcript()
    for taken in itertools.count(1):
        part = _timed(agent, _after(request, done), toolbox)
        part = part.as_a_whole_run() if wanted is None else part
        if agent.finishes_by_itself:
            return done.followed_by(part)
        if toolbox.reached or toolbox.unfinished:
            return done.followed_by(_with_reached_calls(part, toolbox))
        if not _waits_for_results(part, len(done.calls), wanted):
            return done.followed_by(part)
        calls = tuple(toolbox.answer(call)[0] if call.is_open else call for call in part.calls)
        done = done.followed_by(replace(part, turns=(Turn("assistant", part.text, calls, part.turns[-1].native),)))
        if wanted is None:
            toolbox.count_step(taken)
            if toolbox.unfinished:
                break
        toolbox.unfinished = None  # a number of calls bounds this step already
    return replace(done, failure=toolbox.unfinished)


def _timed(agent: Agent, request: Request, toolbox: Toolbox) -> Transcript:
    started = time.perf_counter()
    transcript = replace(agent.run(request, toolbox), stamp=None)  # only a recording has one
    if transcript.latency_ms is not None:
        return transcript
    return replace(transcript, latency_ms=round((time.perf_counter() - started) * 1000))


def _waits_for_results(part: Transcript, earlier_calls: int, wanted: int | None) -> bool:
    """An agent that brings results of its own, or pauses for approval, has finished."""
    own = [call for call in part.calls if not call.hosted]
    if part.failure or not own or not all(call.is_open and call.name for call in own):
        return False
    is_sound = not any(call.malformed or call.hosted for call in part.calls)
    return wanted is None or (is_sound and earlier_calls + len(own) < wanted)


def _with_reached_calls(part: Transcript, toolbox: Toolbox) -> Transcript:
    """Calls that reached the stubs count, whatever the agent says that it did; and so do others that it admits."""
    unclaimed = list(toolbox.reached)

    def as_reached(call: ToolCall, *, exactly: bool) -> ToolCall | None:
        alike = (
            each for each in unclaimed if each.name == call.name and not (exactly and each.arguments != call.arguments)
        )
        twin = next(alike, None)
        return twin and unclaimed.pop(unclaimed.index(twin))

    claims = [[(call, as_reached(call, exactly=True)) for call in turn.calls] for turn in part.turns]
    # A tool's wrapper may fill in defaults between the model's call and `call_tool`.
    claims = [[(call, twin or as_reached(call, exactly=False)) for call, twin in pairs] for pairs in claims]
    if not unclaimed and any(call.result is not None for call in part.calls):
        # Its own account is whole, and shows which calls were made together.
        turns = [
            replace(turn, calls=tuple(replace(twin, id=call.id) if twin else call for call, twin in pairs))
            for turn, pairs in zip(part.turns, claims, strict=True)
        ]
    else:
        others = [call for pairs in claims for call, twin in pairs if not twin]
        turns = [*(Turn("assistant", "", (call,)) for call in toolbox.reached), *one_turn(part.text, *others).turns]
    return replace(part, turns=tuple(turns), failure=toolbox.unfinished or part.failure)


def _after(request: Request, transcript: Transcript) -> Request:
    """The request, with these turns as further history."""
    messages: list[Message] = list(request.messages)
    for turn in transcript.turns:
        if not all(call.id for call in turn.calls):  # a result needs an id to refer to
            calls = tuple(replace(call, id=f"call_{len(messages)}_{n}") for n, call in enumerate(turn.calls))
            turn = replace(turn, calls=calls, native=())
        messages += turn.messages()
    return replace(request, messages=tuple(messages))
