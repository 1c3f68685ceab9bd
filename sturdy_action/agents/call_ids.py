"""Ids that every provider takes, for the calls of a written history. The case keeps its own, and so does its stamp."""

import itertools

from msgspec.structs import replace

from sturdy_action.model import Message, Request


def with_plain_ids(request: Request) -> Request:
    """Nine letters and digits, and never the same twice. A turn that the model itself gave goes back as it came."""
    ids = (f"call{number:05}" for number in itertools.count(1))
    waiting: dict[str | None, list[str]] = {}
    messages: list[Message] = []
    for message in request.messages:
        if message.role == "tool":
            unused = waiting.get(message.tool_call_id)
            message = replace(message, tool_call_id=unused.pop(0) if unused else next(ids))
        elif message.tool_calls:
            calls = tuple(call if message.native else replace(call, id=next(ids)) for call in message.tool_calls)
            waiting.update({call.id: [] for call in message.tool_calls})
            for old, new in zip(message.tool_calls, calls, strict=True):
                waiting[old.id].append(new.id or "")
            message = replace(message, tool_calls=calls)
        messages.append(message)
    return replace(request, messages=tuple(messages))
