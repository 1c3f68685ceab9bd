"""One call, in any format's spelling."""

import re
from typing import Any

from msgspec.structs import replace

from sturdy_action.conversation import ToolCall
from sturdy_action.core import Json, JsonError, clip, describe, limits, parse_json, too_deep

from .shapes import first

NAME_KEYS = ("name", "toolName", "tool_name")
ARGUMENT_KEYS = ("arguments", "args", "input", "parameters", "params", "tool_input", "rawInput")
_NAME_WORD = r"(?i)(tool|function|func|fn|action|method|recipient)[_-]?(name)?"
_HOLDERS = ("function", "custom", "functionCall", "function_call", "toolUse")
_ID_KEYS = ("call_id", "callId", "tool_call_id", "toolCallId", "toolUseId", "id")
_ARGUMENT_WORD = r"(?i)arg(s|uments?)|param|input"


def read_call(call: Any) -> ToolCall:
    """A broken call is kept, with what is wrong with it: the agent still tried to act."""
    if not isinstance(call, dict):
        return ToolCall(None, {}, malformed=f"expected an object, got {describe(call)}")
    inner = nested if isinstance(nested := first(call, *_HOLDERS), dict) else call
    name, written, kind = first(inner, *NAME_KEYS), first(inner, *ARGUMENT_KEYS), str(call.get("type"))
    if name is None:
        name = _name_elsewhere({**call, **inner})
    is_free_text = kind.startswith("custom") and isinstance(written, str)
    arguments, malformed = _arguments({"input": written} if is_free_text else written)
    if not isinstance(name, str) or not name.strip():
        name, malformed = None, "it has no name"
    if isinstance(call.get("malformed"), str) and call["malformed"]:
        malformed = call["malformed"]
    elif written is None and not malformed:
        strays = (key for key, value in (*inner.items(), *call.items()) if value and re.search(_ARGUMENT_WORD, key))
        if stray := next(strays, None):
            malformed = f"its arguments are under `{clip(stray, 60)}`; move them to `arguments`"
    call_id = first(call, *_ID_KEYS) if inner is call else first({**inner, **call}, *_ID_KEYS)
    hosted = kind == "server_tool_use" or True in (
        call.get("providerExecuted"),
        call.get("hosted"),
        call.get("builtin"),
    )
    return ToolCall(name, arguments, None if call_id in (None, "") else str(call_id), None, malformed, hosted)


def _name_elsewhere(call: Json) -> Any:
    names = (value for key, value in call.items() if isinstance(value, str) and re.fullmatch(_NAME_WORD, key))
    return first(call, *NAME_KEYS) or next(names, None)


def _arguments(written: Any) -> tuple[Any, str | None]:
    """The arguments as an object; or else as they were written, and why they are none."""
    parsed = written
    if isinstance(written, str):
        try:
            # Agent runtimes take the last of two equal keys, so that is what the tool would get.
            parsed = parse_json(written, unique_keys=False) if written.strip() else None
        except JsonError:
            parsed = written
        if too_deep(parsed):
            return written, f"its arguments nest deeper than the limit of {limits.NESTING} levels"
    if parsed is None or isinstance(parsed, dict):
        return parsed or {}, None
    return written, f"expected a JSON object as its arguments, got {describe(written)}"


def marked_malformed(call: ToolCall, why: str) -> ToolCall:
    return replace(call, malformed=call.malformed or why)


def broken_call(call: Json) -> ToolCall:
    return marked_malformed(read_call(call), "the framework could not parse it")


def hosted_call(item: Any, kind: str) -> ToolCall:
    call = read_call(item)
    # Its arguments are the provider's business, so they cannot make it malformed.
    name = call.name or kind.removesuffix("_call").strip() or "tool"
    return ToolCall(name, call.arguments if isinstance(call.arguments, dict) else {}, call.id, hosted=True)


def is_same_call(one: ToolCall, other: ToolCall) -> bool:
    """Whether these are two mentions of one call, and not two calls."""
    if one.name != other.name:
        return False
    if one.id and other.id:
        return one.id == other.id
    return bool(one.malformed or other.malformed or one.arguments == other.arguments)
