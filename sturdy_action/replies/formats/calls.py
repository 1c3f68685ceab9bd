"""One call, in any format's spelling."""

from __future__ import annotations

import re
from typing import Any

from sturdy_action.core import clip, describe
from sturdy_action.replies.model import Call, make_call

from .draft import Found
from .shapes import Json, first

NAME_KEYS = ("name", "toolName", "tool_name")
ARGUMENT_KEYS = ("arguments", "args", "input", "parameters", "params", "tool_input", "rawInput")
_ID_KEYS = ("call_id", "toolCallId", "toolUseId", "id")
_ARGUMENT_WORD = r"(?i)arg(s|uments?)|param|input"


def read_call(call: Any, *, hosted: bool = False) -> Call:
    if not isinstance(call, dict):
        return Call(None, {}, f"expected an object, got {describe(call)}")
    inner = next((call[key] for key in ("function", "custom") if isinstance(call.get(key), dict)), call)
    arguments = first(inner, *ARGUMENT_KEYS)
    if str(call.get("type")).startswith("custom") and isinstance(arguments, str):
        arguments = {"input": arguments}  # free text, not JSON
    hosted = (
        hosted or call.get("type") == "server_tool_use" or True in (call.get("providerExecuted"), call.get("hosted"))
    )
    read = make_call(first(inner, *NAME_KEYS), arguments, hosted=hosted)
    if isinstance(call.get("malformed"), str) and call["malformed"]:
        return read._replace(flaw=call["malformed"])
    if arguments is None and not read.flaw:
        for key, value in (*inner.items(), *call.items()):
            if value and re.search(_ARGUMENT_WORD, key):
                return read._replace(flaw=f"its arguments are under `{clip(key, 60)}`; move them to `arguments`")
    return read


def found_call(call: Any) -> Found:
    return Found(read_call(call), first(call, *_ID_KEYS) if isinstance(call, dict) else None)


def broken_call(call: Json) -> Found:
    return found_call(call).flawed("the framework could not parse it")


def hosted_call(item: Json, kind: str) -> Found:
    call = read_call(item, hosted=True)
    # Its arguments are the provider's business, so they cannot make it malformed.
    name = call.name or kind.removesuffix("_call").strip() or "tool"
    arguments = call.arguments if isinstance(call.arguments, dict) else {}
    return Found(Call(name, arguments, hosted=True), first(item, *_ID_KEYS))
