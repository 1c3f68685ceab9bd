"""A call in any format's spelling, and the search for calls in the fields that no reader reads."""

import re
from collections.abc import Collection
from typing import Any

from msgspec.structs import replace

from sturdy_action.conversation import ToolCall
from sturdy_action.core import Json, JsonError, clip, describe, is_remark, limits, parse_json, too_deep

from .shapes import UnknownShapeError, first, objects, unnested

_NAME_KEYS = ("name", "toolName", "tool_name")
ARGUMENT_KEYS = ("arguments", "args", "input", "parameters", "params", "tool_input", "rawInput")
_NAME_WORD = r"(?i)(tool|function|func|fn|action|method|recipient)[_-]?(name)?"
_HOLDERS = ("function", "custom", "functionCall", "function_call", "toolUse")
_ID_KEYS = ("call_id", "callId", "tool_call_id", "toolCallId", "toolUseId", "id")
_ARGUMENT_WORD = r"(?i)arg(s|uments?)|param|input"

# A response repeats these parts of its request.
ECHOED = ("instructions", "input", "tools", "tool_choice", "prompt", "metadata", "generation_config")
_CALL_WORD = r"(?i)(?:(tool|function|fn)s?[_ -]?(call(s|ed)?|use[sd]?|invocations?)|(called|used|executed)_?tools?)"
_VAGUE_WORD = r"(?i)calls?|actions?|invocations?|tool([_ -]?name)?"
_CALL_TYPE = r"(^|[_-])(tool|function)[_-](call|use)s?$|(?<!no)_call$"
# Counters, token lists and stop reasons name calls without being any.
_STATISTICS = ("usage", "totalUsage", "usageMetadata", "usage_metadata", "tool_usage", "logprobs", "stop_details")


def read_call(call: Any) -> ToolCall:
    """Reads a call in any spelling. A broken one is kept, with what is wrong: the agent still tried to act."""
    if not isinstance(call, dict):
        return ToolCall(None, {}, malformed=f"expected an object, got {describe(call)}")
    is_servers = call.get("type") == "server_tool_use"
    inner = _function_in(call)
    written = first(inner, *ARGUMENT_KEYS)
    if written is None:
        call = unnested(call)
        inner = _function_in(call)
        written = first(inner, *ARGUMENT_KEYS)
    is_free_text = isinstance(written, str) and str(call.get("type")).startswith("custom")
    arguments, malformed = parsed_arguments({"input": written} if is_free_text else written)

    name = first(inner, *_NAME_KEYS)
    if name is None:
        name = _name_elsewhere({**call, **inner})
    if not isinstance(name, str) or not name.strip():
        name = None
        malformed = "it has no name"
    if isinstance(call.get("malformed"), str) and call["malformed"]:
        malformed = call["malformed"]
    elif written is None and not malformed:
        strays = (key for key, value in (*inner.items(), *call.items()) if value and re.search(_ARGUMENT_WORD, key))
        if stray := next(strays, None):
            malformed = f"its arguments are under `{clip(stray, 60)}`; move them to `arguments`"
    call_id = first(call, *_ID_KEYS) if inner is call else first({**inner, **call}, *_ID_KEYS)
    hosted = is_servers or True in (call.get("providerExecuted"), call.get("hosted"), call.get("builtin"))
    return ToolCall(name, arguments, None if call_id in (None, "") else str(call_id), None, malformed, hosted)


def _function_in(call: Json) -> Json:
    """The object that has the call's name and arguments."""
    nested = first(call, *_HOLDERS)
    return nested if isinstance(nested, dict) else call


def _name_elsewhere(call: Json) -> Any:
    names = (value for key, value in call.items() if isinstance(value, str) and re.fullmatch(_NAME_WORD, key))
    return first(call, *_NAME_KEYS) or next(names, None)


def parsed_arguments(written: Any) -> tuple[Any, str | None]:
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


def refuse_unread(source: Json, read: Collection[str]) -> None:
    """Refuses a field that may hold a call, unless it is `read`. Ignoring it could pass a case."""
    unread = {key: value for key, value in source.items() if value and key not in read}
    if unread and (key := hidden_calls(unread)):
        raise UnknownShapeError(f"the field `{key}` may hold calls")


def only_choice(value: Any, name: str) -> Json:
    """A response's one choice. A second would go unread."""
    items = objects(value)
    if len(items) != 1:
        fix = ". Ask for one, and use `repeats` for more trials" if items else ""
        raise UnknownShapeError(f"expected one item in `{name}`, got {len(items)}{fix}")
    return items[0]


def only_streamed_choice(chunks: list[Json], key: str) -> list[Json]:
    """The pieces of a stream's one choice. A second choice would go unread."""
    for chunk in chunks:
        refuse_unread(chunk, (key,))
    choices = [choice for chunk in chunks for choice in objects(chunk.get(key))]
    if any(choice.get("index") for choice in choices):
        raise UnknownShapeError(f"it streams several `{key}`. Ask for one, and use `repeats` for more trials")
    return choices


def hidden_calls(fields: Json) -> str | None:
    """The first of these unread fields that may hold a call."""
    for key, value in fields.items():
        # A vague word with a string counts only here: deeper down, it is the likes of a guardrail's `action`.
        is_named = value and isinstance(value, str) and re.fullmatch(_VAGUE_WORD, key)
        if not is_remark(key) and (is_named or _may_hide_calls(key, value)):
            return clip(key, 60)
    return _arguments_key(fields)


def _may_hide_calls(key: str, value: Any) -> bool:
    if not value or key in _STATISTICS or not isinstance(value, (str, list, dict)):
        return False
    if isinstance(value, str):
        return re.search(f"{_CALL_WORD}$", key) is not None  # and so not `tool_call_id`
    if re.search(_CALL_WORD, key) or re.fullmatch(_VAGUE_WORD, key):
        return True
    if isinstance(value, list):
        return any(_may_hide_calls("", item) for item in value)
    if _is_schema(value):
        return False
    if isinstance(kind := value.get("type"), str) and re.search(_CALL_TYPE, kind):
        return True
    return _arguments_key(value) is not None or any(_may_hide_calls(*item) for item in value.items())


def _arguments_key(value: Json) -> str | None:
    """Where an object with a name has its arguments. A tool's definition has a schema there instead."""
    if not any(isinstance(value.get(key), str) for key in (*_NAME_KEYS, "tool", "function")):
        return None
    for key in ARGUMENT_KEYS:
        given = value.get(key)
        is_definition = key == "parameters" and (not given or _is_schema(given))
        if given is not None and not is_definition:
            return key
    return None


def _is_schema(value: Any) -> bool:
    return isinstance(value, dict) and (value.get("type") in ("object", "OBJECT") or "properties" in value)
