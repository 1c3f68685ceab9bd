"""Our own spelling of a whole transcript, as recordings and results files hold it."""

from typing import Any

from msgspec.structs import replace

from sturdy_action.conversation import ToolCall, Turn
from sturdy_action.core import Json, describe, is_remark

from .reading import UnknownShapeError, a_text, objects, read_call
from .reading.results import as_text, has_failed

_TURN_KEYS = ("role", "step", "text", "tool_calls")
_FLAGS = ("failed", "held", "no_stub", "handoff")


def read_stored_turns(written: Any) -> tuple[Turn, ...]:
    turns = []
    for turn in objects(written):
        role = turn.get("role", "assistant")
        if role not in ("assistant", "user") or any(key not in _TURN_KEYS and not is_remark(key) for key in turn):
            raise UnknownShapeError(
                f"a turn has `text`, `tool_calls` and perhaps `role: user`, unlike {describe(turn)}"
            )
        step = turn.get("step")
        if step is not None and (role != "user" or type(step) is not int or step < 2):
            raise UnknownShapeError(f"`step` is a number from 2 on a user's turn, unlike in {describe(turn)}")
        calls = tuple(map(read_own_call, objects(turn.get("tool_calls"))))
        turns.append(Turn(role, a_text(turn.get("text")), calls, step=step))
    return tuple(turns)


def read_own_call(written: Any) -> ToolCall:
    call = read_call(written)
    if not isinstance(written, dict) or written.keys().isdisjoint(("result", *_FLAGS)):
        return call
    result = as_text(written["result"]) if "result" in written else None
    failed = written.get("failed") is True or has_failed(written, written.get("result"))
    flags = {flag: written.get(flag) is True for flag in _FLAGS}
    return replace(call, result=result, **{**flags, "failed": failed})


def turn_entry(turn: Turn) -> Json:
    entry: Json = {} if turn.role == "assistant" else {"role": turn.role}
    if turn.step:
        entry["step"] = turn.step
    if turn.text or not turn.calls:
        entry["text"] = turn.text
    if turn.calls:
        entry["tool_calls"] = [call_entry(call, with_result=True) for call in turn.calls]
    return entry


def call_entry(call: ToolCall, *, with_result: bool = False) -> Json:
    entry = {"name": call.name, "arguments": call.arguments}
    if call.malformed:
        entry["malformed"] = call.malformed
    if call.hosted:
        entry["hosted"] = True
    if with_result:
        if call.result is not None:
            entry["result"] = call.result
        entry.update({flag: True for flag in _FLAGS if getattr(call, flag)})
    return entry
