"""Looks for calls in the fields that no reader reads. Such a field is refused, since ignoring it could pass a case."""

import re
from collections.abc import Collection
from typing import Any

from sturdy_action.core import Json, clip, is_remark

from .calls import ARGUMENT_KEYS, NAME_KEYS
from .shapes import UnknownShapeError, objects

# A response repeats these parts of its request.
ECHOED = ("instructions", "input", "tools", "tool_choice", "prompt", "metadata", "generation_config")
_CALL_WORD = r"(?i)(?:(tool|function|fn)s?[_ -]?(call(s|ed)?|use[sd]?|invocations?)|(called|used|executed)_?tools?)"
_VAGUE_WORD = r"(?i)calls?|actions?|invocations?|tool([_ -]?name)?"
_CALL_TYPE = r"(^|[_-])(tool|function)[_-](call|use)s?$|(?<!no)_call$"
# Counters, token lists and stop reasons name calls without being any.
_STATISTICS = ("usage", "totalUsage", "usageMetadata", "usage_metadata", "tool_usage", "logprobs", "stop_details")


def refuse_unread(source: Json, read: Collection[str]) -> None:
    if key := hidden_calls({key: value for key, value in source.items() if value and key not in read}):
        raise UnknownShapeError(f"the field `{key}` may hold calls")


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
    if not any(isinstance(value.get(key), str) for key in (*NAME_KEYS, "tool", "function")):
        return None
    for key in ARGUMENT_KEYS:
        given = value.get(key)
        is_definition = key == "parameters" and (not given or _is_schema(given))
        if given is not None and not is_definition:
            return key
    return None


def _is_schema(value: Any) -> bool:
    return isinstance(value, dict) and (value.get("type") in ("object", "OBJECT") or "properties" in value)
