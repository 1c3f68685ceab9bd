"""A case's conversation, from Sturdybench's spelling or OpenAI's."""

import json
from typing import Any

from sturdy_action.core import Json, JsonError, Mismatch, parse_json, too_deep
from sturdy_action.model import Message, ToolCall, closed_object

_TEXT_PARTS = ("text", "input_text", "output_text")

MESSAGE_SCHEMA = closed_object(
    {
        "role": {"enum": ["user", "assistant", "tool", "system", "developer"]},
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
        "audio": {"type": "null"},
        "function_call": {"type": "null"},
    },
    "role",
)


def read_messages(written: list[Json], mismatches: list[Mismatch]) -> tuple[Message, ...]:
    """The messages, with every tool result tied to its call."""
    messages: list[Message] = []
    unanswered: list[ToolCall] = []
    for index, item in enumerate(written):
        try:
            messages.append(_message(item, index, unanswered))
        except ValueError as error:
            mismatches.append(Mismatch(["messages", index], f"message {index + 1}: {error}"))
    return tuple(messages)


def _message(item: Json, index: int, unanswered: list[ToolCall]) -> Message:
    role, content = item["role"], _content(item)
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
    raise ValueError("its `content` must be text or a list of text parts. Quote text that holds `: ` or brackets.")


def _is_text_part(part: Any) -> bool:
    return isinstance(part, dict) and part.get("type") in _TEXT_PARTS and isinstance(part.get("text"), str)


def _call(call: Json, spare_id: str) -> ToolCall:
    inner = call["function"] if isinstance(call.get("function"), dict) else call
    if not isinstance(inner.get("name"), str):
        raise ValueError("a call has no `name`. Add it.")
    for key in inner:
        if key not in ("id", "type", "index", "name", "arguments") and not key.startswith(("_", "x-")):
            raise ValueError(f"a call has the unknown key `{key}`. Use `id`, `name` and `arguments`.")
    arguments = inner.get("arguments") or {}
    try:
        arguments = parse_json(arguments) if isinstance(arguments, str) else arguments
    except JsonError:
        arguments = None
    if not isinstance(arguments, dict) or too_deep(arguments):
        raise ValueError(f"the `arguments` of `{inner['name']}` must be an object, or one as JSON text.")
    return ToolCall(inner["name"], arguments, str(call.get("id") or spare_id))
