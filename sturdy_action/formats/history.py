"""A case's `messages`. Stamps hash them, so the way in which our own spelling is read must never change."""

import json
from typing import TYPE_CHECKING, Any

from sturdy_action.core import Json, JsonError, Mismatch, is_remark, parse_json, too_deep
from sturdy_action.model import Message, ToolCall, closed_object

if TYPE_CHECKING:
    from .conversation import Conversation

_TEXT_PARTS = ("text", "input_text", "output_text")

_ROLES = ("user", "assistant", "tool", "system", "developer")
_OWN = {
    "role": {"enum": [*_ROLES, "model", "human", "ai", "function"]},
    "content": {"type": ["string", "integer", "array", "object", "null"]},
    "tool_calls": {
        "type": ["array", "null"],
        "description": "Calls that the assistant made.",
        "items": {"type": "object"},
    },
    "tool_call_id": {"type": ["string", "integer"]},
    "tool_name": {"type": "string"},
    "name": {"type": ["string", "null"]},
    # OpenAI's SDK writes these on every assistant message.
    "refusal": {"type": ["string", "null"]},
    "annotations": {"type": ["array", "null"]},
    "audio": {"type": ["object", "null"]},
    "function_call": {"type": ["object", "null"]},
}
_PLAIN_KEYS = frozenset(_OWN) - {"audio", "function_call"}
# What providers and frameworks add to a message that has a `role` and `content`.
_ADDED = (
    *("id", "createdAt", "created_at", "timestamp", "metadata", "status", "phase", "prefix", "is_error", "isError"),
    *("reasoning", "reasoning_content", "reasoning_details", "thinking", "thinking_blocks", "tool_plan", "citations"),
    *("images", "parsed", "executed_tools", "toolInvocations", "experimental_attachments", "finish_reason"),
    *("cache_control", "extra_content", "providerOptions", "provider_specific_fields", "providerData"),
)
_PASTED_CALL_KEYS = ("args", "input", "custom", "function", "parsed_arguments")
# One of these shows that an item was pasted, and so may have any key.
_MARKS = (
    *("type", "parts", "lc", "author", "choices", "candidates", "output", "message", "messages", "events", "steps"),
    *("toolCalls", "stop_reason", "usage", "additional_kwargs", "response_metadata"),
)

MESSAGE_SCHEMA = {
    "anyOf": [
        closed_object({**_OWN, **dict.fromkeys(_ADDED, True)}, "role"),
        {"type": "object", "not": {"propertyNames": {"not": {"enum": list(_MARKS)}}}},
    ]
}


class _PastedError(Exception):
    """The message is in another format."""


def read_history(items: list[Any]) -> "Conversation":
    """Logged messages, items, events and whole responses, in any format. Never raises."""
    from .conversation import read_logged  # most runs need none of it

    return read_logged(items)


def read_messages(written: list[Json], mismatches: list[Mismatch]) -> tuple[Message, ...]:
    """The messages, with every tool result tied to its call."""
    messages: list[Message] = []
    unanswered: list[ToolCall] = []
    known = len(mismatches)
    for index, item in enumerate(written):
        try:
            messages.append(_message(item, index, unanswered))
        except _PastedError:
            from .pasted import read_pasted

            del mismatches[known:]
            return read_pasted(written, mismatches)
        except ValueError as error:
            mismatches.append(Mismatch(["messages", index], f"message {index + 1}: {error}"))
    return tuple(messages)


def _message(item: Json, index: int, unanswered: list[ToolCall]) -> Message:
    role: Any = item.get("role")
    content = item.get("content")
    if type(content) is str and len(item) == 2 and role in ("user", "assistant", "system"):
        return Message(role, content)
    if role not in _ROLES or not (_PLAIN_KEYS.issuperset(item) or _has_only_own_keys(item)):
        raise _PastedError
    content = content if type(content) is str else _content(item)
    if item.get("tool_calls"):
        if role != "assistant":
            raise ValueError("only an `assistant` message can have `tool_calls`. Change its role.")
        calls = tuple(_call(call, f"call_{index}_{n}") for n, call in enumerate(item["tool_calls"]))
        unanswered += calls
        return Message(role, content, calls)
    if role != "tool":
        return Message("system" if role == "developer" else role, content)
    name, call_id = item.get("tool_name") or item.get("name"), str(item.get("tool_call_id", ""))
    for call in unanswered:
        if call.id == call_id if call_id else name in (None, call.name):
            unanswered.remove(call)
            return Message(role, content, (), name or call.name or "", call.id or "")
    return Message(role, content, (), name or "", call_id or f"call_{index}")


def _has_only_own_keys(item: Json) -> bool:
    return all(key in _PLAIN_KEYS or is_remark(key) or (key in _OWN and item[key] is None) for key in item)


def _content(message: Json) -> str:
    content = message.get("content")
    if isinstance(content, (str, int)):
        return str(content)
    if content is None and message["role"] in ("user", "system", "developer"):
        raise ValueError("it has no `content`. Add it.")
    if content is None:
        return message.get("refusal") or ""
    if isinstance(content, list) and content and all(map(_is_text_part, content)):
        return "\n".join(part["text"] for part in content)
    if message["role"] == "tool":
        return json.dumps(content, ensure_ascii=False)
    if isinstance(content, list) and any(isinstance(part, dict) for part in content):
        raise _PastedError
    raise ValueError("its `content` must be text or a list of text parts. Quote text that holds `: ` or brackets.")


def _is_text_part(part: Any) -> bool:
    return isinstance(part, dict) and part.get("type") in _TEXT_PARTS and isinstance(part.get("text"), str)


def _call(call: Json, spare_id: str) -> ToolCall:
    inner = call["function"] if isinstance(call.get("function"), dict) else call
    for key in inner:
        if key not in ("id", "type", "index", "name", "arguments") and not key.startswith(("_", "x-")):
            if key in _PASTED_CALL_KEYS:
                raise _PastedError
            raise ValueError(f"a call has the unknown key `{key}`. Use `id`, `name` and `arguments`.")
    if not isinstance(inner.get("name"), str):
        raise ValueError("a call has no `name`. Add it.")
    arguments = inner.get("arguments") or {}
    try:
        arguments = parse_json(arguments) if isinstance(arguments, str) else arguments
    except JsonError:
        arguments = None
    if not isinstance(arguments, dict) or too_deep(arguments):
        raise ValueError(f"the `arguments` of `{inner['name']}` must be an object, or one as JSON text.")
    return ToolCall(inner["name"], arguments, str(call.get("id") or spare_id))
