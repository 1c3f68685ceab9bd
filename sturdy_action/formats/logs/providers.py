"""Responses of the providers' own APIs that we never ask: Gemini's Interactions, Bedrock's and Ollama's."""

from sturdy_action.conversation import Conversation
from sturdy_action.core import Json
from sturdy_action.formats.format import Format
from sturdy_action.formats.reading.calls import ECHOED, refuse_unread
from sturdy_action.formats.reading.message import role_of, stop_reason
from sturdy_action.formats.reading.reader import Reader, read_one, read_turns
from sturdy_action.formats.reading.shapes import a_text, an_object, merged, steps_of

_EVENTS = {"messageStart", "contentBlockStart", "contentBlockDelta", "contentBlockStop", "messageStop", "metadata"}


class GeminiInteractions(Format):
    """Gemini's Interactions API."""

    def read(self, response: Json, history: Conversation) -> Reader | None:
        steps = steps_of(response)
        if not steps or not all("type" in step for step in steps):
            return None
        refuse_unread(response, ("steps", *ECHOED))
        return read_turns(steps, history).stopped(response.get("status"))


class Bedrock(Format):
    """Amazon Bedrock's Converse API."""

    def read(self, response: Json, history: Conversation) -> Reader | None:
        output = response.get("output")
        if not isinstance(output, dict) or not ("message" in output or "stopReason" in response):
            return None
        refuse_unread(response, ("output",))
        refuse_unread(output, ("message",))
        return read_one(an_object(output.get("message")), response.get("stopReason"))

    def join(self, chunks: list[Json]) -> Json | None:
        if "messageStart" not in chunks[0]:
            return None
        about: list[Json] = []
        texts: list[str] = []
        calls: list[Json] = []
        by_index: dict[str, Json] = {}
        for event in chunks:
            if not event.keys() & _EVENTS:  # such as `throttlingException`
                return {"error": event}
            about += (an_object(event.get(key)) for key in ("messageStop", "metadata"))
            block = an_object(event.get("contentBlockStart") or event.get("contentBlockDelta"))
            change = an_object(block.get("start") or block.get("delta"))
            index = str(block.get("contentBlockIndex"))
            texts.append(a_text(change.get("text")))
            if fragment := an_object(change.get("toolUse")):
                if block.get("start") or index not in by_index:
                    by_index[index] = {**fragment, "input": ""}
                    calls.append(by_index[index])
                by_index[index]["input"] += a_text(fragment.get("input"))
        content = [{"text": "".join(texts)}, *({"toolUse": call} for call in calls)]
        return {**merged(about), "output": {"message": {"content": content}}}


class Ollama(Format):
    """Ollama's own `/api/chat`."""

    def read(self, response: Json, history: Conversation) -> Reader | None:
        message = response.get("message")
        if not isinstance(message, dict) or role_of(message) != "assistant":
            return None
        refuse_unread(response, ("message",))
        reason = "in_progress" if response.get("done") is False else stop_reason(response)
        return read_one(message, reason)

    def join(self, chunks: list[Json]) -> Json | None:
        if "done" not in chunks[0] or "message" not in chunks[0]:
            return None
        messages = [an_object(chunk.get("message")) for chunk in chunks]
        for chunk, message in zip(chunks, messages, strict=True):
            refuse_unread(chunk, ("message",))
            refuse_unread(message, ("content", "tool_calls"))
        message = merged(messages, ("content", "thinking", "tool_calls"))
        return {**chunks[-1], "message": {**message, "role": "assistant"}}
