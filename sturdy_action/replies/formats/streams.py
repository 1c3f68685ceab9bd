"""A streamed reply, saved as the list of its chunks, joined into the whole response."""

from __future__ import annotations

from typing import Any

from .draft import Json, UnknownShapeError, an_object, objects


def joined_stream(chunks: list[Json]) -> Json | None:
    """The response that these chunks spell, or None if they are not a stream."""
    start = chunks[0]
    if "choices" in start:
        return _openai_chat(chunks)
    if str(start.get("type")).startswith("response."):
        return an_object(chunks[-1].get("response")) or None
    if start.get("type") == "message_start":
        return _anthropic(chunks)
    if "messageStart" in start:
        return _bedrock(chunks)
    if "done" in start and "message" in start:
        return _ollama(chunks)
    return _gemini(chunks) if "candidates" in start else None


def _text(value: Any) -> str:
    if not isinstance(value, str | None):
        raise UnknownShapeError("a chunk holds something other than text")
    return value or ""


def _openai_chat(chunks: list[Json]) -> Json:
    text, reason, calls = "", None, dict[str, dict[str, str]]()
    for choice in (choice for chunk in chunks for choice in objects(chunk.get("choices"))):
        if "delta" not in choice:
            raise UnknownShapeError("it is a list of whole responses. Give each its own entry and `trial`")
        delta = an_object(choice["delta"])
        text += _text(delta.get("content")) + _text(delta.get("refusal"))
        reason = choice.get("finish_reason") or reason
        old_style = [{"function": delta["function_call"]}] if delta.get("function_call") else []
        for fragment in objects(delta.get("tool_calls")) + old_style:
            call = calls.setdefault(str(fragment.get("index")), {"name": "", "arguments": ""})
            function = an_object(fragment.get("function") or fragment.get("custom"))
            call["name"] = call["name"] or _text(function.get("name"))
            call["arguments"] += _text(function.get("arguments"))
    message = {"content": text, "tool_calls": list(calls.values())}
    return {**chunks[-1], "choices": [{"message": message, "finish_reason": reason}]}


def _anthropic(events: list[Json]) -> Json:
    blocks: dict[str, Json] = {}
    reason = None
    for event in events:
        delta, index = an_object(event.get("delta")), str(event.get("index"))
        reason = delta.get("stop_reason") or reason
        if event.get("type") == "error":
            return event
        if event.get("type") == "content_block_start":
            blocks[index] = {**an_object(event.get("content_block")), "input": ""}
        elif event.get("type") == "content_block_delta":
            block = blocks.setdefault(index, {"type": "unopened", "input": ""})
            block["text"] = _text(block.get("text")) + _text(delta.get("text"))
            block["input"] += _text(delta.get("partial_json"))
    return {"role": "assistant", "content": list(blocks.values()), "stop_reason": reason}


def _bedrock(events: list[Json]) -> Json:
    text, reason, calls = "", None, dict[str, Json]()
    for event in events:
        reason = an_object(event.get("messageStop")).get("stopReason") or reason
        block = an_object(event.get("contentBlockStart") or event.get("contentBlockDelta"))
        change = an_object(block.get("start") or block.get("delta"))
        text += _text(change.get("text"))
        if fragment := an_object(change.get("toolUse")):
            call = calls.setdefault(str(block.get("contentBlockIndex")), {**fragment, "input": ""})
            call["input"] += _text(fragment.get("input"))
    content = [{"text": text}, *({"toolUse": call} for call in calls.values())]
    return {"output": {"message": {"content": content}}, "stopReason": reason}


def _ollama(chunks: list[Json]) -> Json:
    messages = [an_object(chunk.get("message")) for chunk in chunks]
    text = "".join(_text(message.get("content")) for message in messages)
    calls = [call for message in messages for call in objects(message.get("tool_calls"))]
    return {**chunks[-1], "message": {"role": "assistant", "content": text, "tool_calls": calls}}


def _gemini(chunks: list[Json]) -> Json:
    candidates = [candidate for chunk in chunks for candidate in objects(chunk.get("candidates"))]
    parts = [part for each in candidates for part in objects(an_object(each.get("content")).get("parts"))]
    return {**chunks[-1], "candidates": [{**last, "content": {"parts": parts}} for last in candidates[-1:]]}
