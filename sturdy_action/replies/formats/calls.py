"""One call, in any format's spelling."""

from __future__ import annotations

import re
from typing import Any

from sturdy_action.core import describe
from sturdy_action.replies.model import Call, make_call

from .draft import Json, first

_NAMES = ("name", "toolName", "tool_name")
_ARGUMENTS = ("arguments", "args", "input", "parameters")
_CALL_WORDS = r"(?i)(tool|function|fn)[_ -]?(call|use|invocation)s?$|^(calls?|actions?|invocations?)$"


def read_call(call: Any, *, hosted: bool = False) -> Call:
    if not isinstance(call, dict):
        return Call(None, {}, f"expected an object, got {describe(call)}")
    inner = next((call[key] for key in ("function", "custom") if isinstance(call.get(key), dict)), call)
    arguments = first(inner, *_ARGUMENTS)
    if str(call.get("type")).startswith("custom") and isinstance(arguments, str):
        arguments = {"input": arguments}  # free text, not JSON
    hosted = (
        hosted or call.get("type") == "server_tool_use" or True in (call.get("providerExecuted"), call.get("hosted"))
    )
    read = make_call(first(inner, *_NAMES), arguments, hosted=hosted)
    if isinstance(call.get("malformed"), str):
        return read._replace(flaw=call["malformed"])
    return read


def broken_call(call: Json) -> Call:
    """A call that the framework itself could not parse."""
    read = read_call(call)
    return read._replace(flaw=read.flaw or "the framework could not parse it")


def hosted_call(item: Json, kind: str) -> Call:
    call = read_call({**item, "name": first(item, *_NAMES) or kind.removesuffix("_call")}, hosted=True)
    return call._replace(arguments={}, flaw=None) if call.flaw else call


def hidden_calls(fields: Json) -> str | None:
    """The first of these unread fields that may hold a call."""
    return next((key for key, value in fields.items() if _may_hide_calls(key, value)), None)


def _may_hide_calls(key: str, value: Any) -> bool:
    if not value or isinstance(value, (bool, int, float)):
        return False
    if re.search(_CALL_WORDS, key):
        return True
    if isinstance(value, list):
        return any(_may_hide_calls("", item) for item in value)
    if not isinstance(value, dict):
        return False
    if re.search(r"(call|tool_use)$", str(value.get("type"))):
        return True
    if first(value, *_NAMES, "tool") and value.keys() & {"arguments", "args", "input", "tool_input"}:
        return True
    return hidden_calls(value) is not None
