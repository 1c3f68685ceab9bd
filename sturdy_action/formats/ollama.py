from sturdy_action.conversation import Conversation
from sturdy_action.core import Json

from .format import Format
from .reading import Reader, a_text, an_object, objects, read_message, read_one, refuse_unread, role_of, stop_reason


class Ollama(Format):
    """Ollama's own `/api/chat`."""

    def read(self, response: Json, history: Conversation) -> Reader | None:
        message = response.get("message")
        if not isinstance(message, dict) or role_of(message) != "assistant":
            return None
        refuse_unread(response, ("message",))
        reason = "in_progress" if response.get("done") is False else stop_reason(response)
        return read_one(read_message(message).stopped(reason))

    def join(self, chunks: list[Json]) -> Json | None:
        if "done" not in chunks[0] or "message" not in chunks[0]:
            return None
        messages = [an_object(chunk.get("message")) for chunk in chunks]
        for chunk, message in zip(chunks, messages, strict=True):
            refuse_unread(chunk, ("message",))
            refuse_unread(message, ("tool_calls",))
        text = "".join(a_text(message.get("content")) for message in messages)
        calls = [call for message in messages for call in objects(message.get("tool_calls"))]
        return {**chunks[-1], "message": {"role": "assistant", "content": text, "tool_calls": calls}}
