"""A streamed reply, saved as the list of its chunks, joined into the whole response."""

from __future__ import annotations

from .hidden import refuse_unread
from .shapes import Json, UnknownShapeError, a_text, an_object, first, objects

_BEDROCK_EVENTS = {
    *("messageStart", "contentBlockStart", "contentBlockDelta", "contentBlockStop", "messageStop", "metadata")
}


def joined_stream(chunks: list[Json]) -> Json | None:
    """The response that these chunks spell, or None if they are not a stream."""
    start = chunks[0]
    if "choices" in start:
        return _openai_chat(chunks)
    if str(start.get("type")).startswith("response."):
        return _openai_responses(chunks)
    if start.get("type") == "message_start":
        return _anthropic(chunks)
    if "messageStart" in start:
        return _bedrock(chunks)
    if "done" in start and "message" in start:
        return _ollama(chunks)
    if start.get("type") == "AIMessageChunk" and len(chunks) > 1:
        raise UnknownShapeError("it is a list of LangChain chunks. Add them up with `+`")
    return _gemini(chunks) if "candidates" in start else None


def _the_only_choice(chunks: list[Json], key: str) -> list[Json]:
    for chunk in chunks:
        refuse_unread(chunk, (key,))
    choices = [choice for chunk in chunks for choice in objects(chunk.get(key))]
    if any(choice.get("index") for choice in choices):
        raise UnknownShapeError(f"it streams several `{key}`. Ask for one, and use `repeats` for more trials")
    return choices


def _openai_chat(chunks: list[Json]) -> Json:
    texts, reason, calls, by_index = [], None, list[Json](), dict[str, Json]()
    for choice in _the_only_choice(chunks, "choices"):
        if choice.get("message") and not choice.get("delta"):
            raise UnknownShapeError("it is a list of whole responses. Give each its own entry and `trial`")
        delta = an_object(choice.get("delta"))
        refuse_unread(choice, ("delta",))
        refuse_unread(delta, ("tool_calls", "function_call"))
        texts += [a_text(delta.get("content")), a_text(delta.get("refusal"))]
        reason = choice.get("finish_reason") or reason
        old_style = [{"function": delta["function_call"]}] if delta.get("function_call") else []
        for fragment in objects(delta.get("tool_calls")) + old_style:
            _add_fragment(fragment, calls, by_index)
    whole = [{**call, "arguments": "".join(call["arguments"])} for call in calls]
    message = {"content": "".join(texts), "tool_calls": whole}
    return {**chunks[-1], "choices": [{"message": message, "finish_reason": reason}]}


def _add_fragment(fragment: Json, calls: list[Json], by_index: dict[str, Json]) -> None:
    function = an_object(fragment.get("function") or fragment.get("custom"))
    index, named = str(fragment.get("index")), {"id": fragment.get("id"), "name": function.get("name")}
    call = by_index.get(index)
    # Some servers give every call the same index, so a name with a new id, or a new name, starts the next one.
    if call is None or (named["name"] and any(new and call[key] and new != call[key] for key, new in named.items())):
        call = by_index[index] = {**named, "type": fragment.get("type"), "arguments": []}
        calls.append(call)
    call["name"] = call["name"] or named["name"]
    call["arguments"].append(a_text(first(function, "arguments", "input")))


def _openai_responses(events: list[Json]) -> Json | None:
    if not (last := an_object(events[-1].get("response"))):
        return None
    responses = [an_object(event.get("response")) for event in events]
    output = [item for response in responses for item in objects(response.get("output"))]
    # Some servers leave the closing event's `output` empty.
    done = [event.get("item") for event in events if event.get("type") == "response.output_item.done"]
    return {**last, "output": done if len(done) > len(output) else output}


def _anthropic(events: list[Json]) -> Json:
    reason, blocks, by_index = None, list[Json](), dict[str, Json]()
    for event in events:
        kind, delta, index = event.get("type"), an_object(event.get("delta")), str(event.get("index"))
        reason = delta.get("stop_reason") or reason
        if kind == "message_start":
            blocks += objects(an_object(event.get("message")).get("content"))
        elif kind == "content_block_start":
            by_index[index] = {**an_object(event.get("content_block"))}
            blocks.append(by_index[index])
        elif kind == "content_block_delta":
            if (block := by_index.get(index)) is None:
                raise UnknownShapeError("it streams a block that never started")
            block["text"] = a_text(block.get("text")) + a_text(delta.get("text"))
            if piece := a_text(delta.get("partial_json")):
                block["input"] = (block["input"] if isinstance(block.get("input"), str) else "") + piece
        elif kind not in ("content_block_stop", "message_stop", "input_json"):  # the SDK's repeats of a block
            refuse_unread(event, ())
    return {"role": "assistant", "content": blocks, "stop_reason": reason}


def _bedrock(events: list[Json]) -> Json:
    texts, reason, calls, by_index = [], None, list[Json](), dict[str, Json]()
    for event in events:
        if not event.keys() & _BEDROCK_EVENTS:  # such as `throttlingException`
            return {"error": event}
        reason = an_object(event.get("messageStop")).get("stopReason") or reason
        block = an_object(event.get("contentBlockStart") or event.get("contentBlockDelta"))
        change, index = an_object(block.get("start") or block.get("delta")), str(block.get("contentBlockIndex"))
        texts.append(a_text(change.get("text")))
        if fragment := an_object(change.get("toolUse")):
            if block.get("start") or index not in by_index:
                by_index[index] = {**fragment, "input": ""}
                calls.append(by_index[index])
            by_index[index]["input"] += a_text(fragment.get("input"))
    content = [{"text": "".join(texts)}, *({"toolUse": call} for call in calls)]
    return {"output": {"message": {"content": content}}, "stopReason": reason}


def _ollama(chunks: list[Json]) -> Json:
    messages = [an_object(chunk.get("message")) for chunk in chunks]
    for chunk, message in zip(chunks, messages, strict=True):
        refuse_unread(chunk, ("message",))
        refuse_unread(message, ("tool_calls",))
    text = "".join(a_text(message.get("content")) for message in messages)
    calls = [call for message in messages for call in objects(message.get("tool_calls"))]
    return {**chunks[-1], "message": {"role": "assistant", "content": text, "tool_calls": calls}}


def _gemini(chunks: list[Json]) -> Json:
    whole, parts = Json(), list[Json]()
    for candidate in _the_only_choice(chunks, "candidates"):
        whole.update((key, value) for key, value in candidate.items() if value is not None)
        content = an_object(candidate.get("content"))
        refuse_unread(content, ("parts",))
        for part in objects(content.get("parts")):
            # A chunk may end anywhere, even inside `3.30`.
            if parts and _is_text(part) and _is_text(parts[-1]):
                parts[-1] = {"text": parts[-1]["text"] + part["text"]}
            else:
                parts.append(part)
    return {**chunks[-1], "candidates": [{**whole, "content": {"parts": parts}}] if whole else []}


def _is_text(part: Json) -> bool:
    return isinstance(part.get("text"), str) and not any(value for key, value in part.items() if key != "text")
