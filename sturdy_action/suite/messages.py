"""A case's conversation, from Sturdybench's spelling or OpenAI's."""

from __future__ import annotations

import json
from typing import Any

from sturdy_action.core import JsonError, parse_json, too_deep

from .model import Message
from .schema_messages import Flaw

_TEXT_PARTS = ("text", "input_text", "output_text")


def read_messages(listed: list[dict[str, Any]], flaws: list[Flaw]) -> list[Message]:
    """The messages in Sturdybench's spelling, with every tool result tied to its call."""
    messages: list[Message] = []
    unanswered: list[dict[str, Any]] = []
    for index, item in enumerate(listed):
        role = item["role"]
        if len(item) == 2 and role == "user" and type(item.get("content")) is str:
            messages.append(item)
            continue
        try:
            message: Message = {"role": "system" if role == "developer" else role, "content": _content(item)}
            if item.get("tool_calls"):
                if role != "assistant":
                    raise ValueError("only an `assistant` message can have `tool_calls`. Change its role.")
                calls = [_call(call, f"call_{index}_{n}") for n, call in enumerate(item["tool_calls"])]
                message["tool_calls"] = calls
                unanswered += calls
            elif role == "tool":
                message.update(_answered_call(item, unanswered, f"call_{index}"))
        except ValueError as error:
            flaws.append((["messages", index], f"message {index + 1}: {error}"))
        else:
            messages.append(message)
    return messages


def _content(message: dict[str, Any]) -> str:
    content = message.get("content")
    if content is None and message["role"] in ("user", "system", "developer"):
        raise ValueError("it has no `content`. Add it.")
    if content is None:
        return message.get("refusal") or ""
    if isinstance(content, (str, int)):
        return str(content)
    if isinstance(content, list) and content and all(map(_is_text_part, content)):
        return "\n".join(part["text"] for part in content)
    if message["role"] == "tool":
        return json.dumps(content, ensure_ascii=False)
    raise ValueError("its `content` must be text or a list of text parts. Quote text that holds `: ` or brackets.")


def _is_text_part(part: Any) -> bool:
    return isinstance(part, dict) and part.get("type") in _TEXT_PARTS and isinstance(part.get("text"), str)


def _call(call: dict[str, Any], spare_id: str) -> dict[str, Any]:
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
    return {"id": str(call.get("id") or spare_id), "name": inner["name"], "arguments": arguments}


def _answered_call(result: dict[str, Any], unanswered: list[dict[str, Any]], spare_id: str) -> dict[str, str]:
    name, call_id = result.get("tool_name") or result.get("name"), str(result.get("tool_call_id", ""))
    for call in unanswered:
        if call["id"] == call_id if call_id else name in (None, call["name"]):
            unanswered.remove(call)
            return {"tool_name": name or call["name"], "tool_call_id": call["id"]}
    return {"tool_name": name or "", "tool_call_id": call_id or spare_id}
