"""GenAI's earlier convention, in which a span has an event for each message."""

import re
from typing import Any

from msgspec.structs import replace

from sturdy_action.core import Json, decoded

from .spans import Event, Span

_A_MESSAGE = r"gen_ai\.(?:(system|developer|user|assistant|tool)\.message|choice)"


def with_messages_from_events(span: Span) -> Span:
    """The span, with what its events say in the attributes that today's convention has for it."""
    asked: list[Json] = []
    answered: list[Json] = []
    for event in (*span.events, *_kept_in_an_attribute(span)):
        if found := re.fullmatch(_A_MESSAGE, event.name):
            (asked if found[1] else answered).append(_message(event, found[1] or "assistant"))
    if not (asked or answered):
        return span
    if span.get("gen_ai.operation.name").value == "execute_tool":
        sides = {"gen_ai.tool.call.arguments": asked, "gen_ai.tool.call.result": answered}
        said = {name: messages[0]["content"] for name, messages in sides.items() if messages}
    else:
        said = {"gen_ai.input.messages": asked, "gen_ai.output.messages": answered}
    return replace(span, attributes={**said, **span.attributes})


def _kept_in_an_attribute(span: Span) -> list[Event]:
    """As Logfire has them."""
    events = span.get("events").decoded().each()
    return [Event(each.text("event.name"), each.value) for each in events if each.has("event.name")]


def _message(event: Event, role: str) -> Json:
    fields = event.fields
    for key in ("gen_ai.event.content", "message"):
        if isinstance(inner := decoded(fields.get(key)), dict) and inner.keys() & {"content", "message", "tool_calls"}:
            fields = inner
    message = {"role": role, "content": _content(fields.get("content", fields.get("message")))}
    if calls := decoded(fields.get("tool_calls")):
        message["tool_calls"] = calls
    if role == "tool" and (call_id := fields.get("id") or fields.get("tool_call_id")):
        message["tool_call_id"] = call_id
    return message


def _content(content: Any) -> Any:
    """Strands writes a message's blocks as JSON text. Any other JSON is what somebody said."""
    blocks = decoded(content)
    if isinstance(blocks, list) and all(isinstance(block, dict) and _is_a_block(block) for block in blocks):
        return blocks
    return content


def _is_a_block(block: Json) -> bool:
    return len(block) == 1 and ("text" in block or "json" in block or isinstance(next(iter(block.values())), dict))
