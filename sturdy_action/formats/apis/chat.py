"""OpenAI's Chat Completions, which Ollama, vLLM, llama.cpp and most gateways speak too."""

import itertools
import json
import os

from sturdy_action.conversation import Conversation, ToolCall, Turn
from sturdy_action.core import Json
from sturdy_action.formats.format import ModelApi, turn_to_write
from sturdy_action.formats.reading.calls import ECHOED, only_choice, only_streamed_choice, read_call, refuse_unread
from sturdy_action.formats.reading.reader import Reader, read_one
from sturdy_action.formats.reading.shapes import UnknownShapeError, a_text, an_object, first, merged, objects, without
from sturdy_action.model import Request, Transcript

# What each chunk adds to, in a message, its audio, its reasoning or its `logprobs`.
_GROWING = (
    *("content", "refusal", "annotations", "images", "data", "transcript"),
    *("reasoning", "reasoning_content", "reasoning_details", "thinking_blocks", "thinking", "text", "summary"),
)
_CALLS = ("tool_calls", "function_call", "executed_tools")


class OpenAiChat(ModelApi):
    name = "openai"
    path = "/chat/completions"
    route = r"chat/completions$"
    key_variable = "OPENAI_API_KEY"

    def write_request(self, request: Request) -> Json:
        messages = [message for each in request.conversation.in_order() for message in _messages(each)]
        tools = [{"type": "function", "function": as_an_object(definition)} for definition in request.tools]
        return {"messages": messages, "tools": tools or None}

    def request_messages(self, body: Json) -> list[Json]:
        return objects(body.get("messages"))

    def read(self, response: Json, history: Conversation) -> Reader | None:
        if not isinstance(response.get("choices"), list):
            return None
        choice = only_choice(response["choices"], "choices")
        # Gemini gives no message where a filter has stopped the reply.
        if choice.get("message") is None and "_filter" not in str(choice.get("finish_reason")):
            return None
        refuse_unread(response, ("choices", *ECHOED))
        refuse_unread(choice, ("message",))
        return read_one(an_object(choice.get("message")), choice.get("finish_reason"))

    def write(self, reply: Transcript) -> Json:
        turn, is_cut_off = turn_to_write(reply)
        reason = "tool_calls" if turn.calls else "stop"
        choice = {"index": 0, "message": _messages(turn)[0], "finish_reason": "length" if is_cut_off else reason}
        response = {"id": "chatcmpl-0", "object": "chat.completion", "created": 0, "model": reply.model}
        if usage := reply.usage:
            response["usage"] = {
                "prompt_tokens": usage.input_tokens,
                "completion_tokens": usage.output_tokens,
                "total_tokens": usage.input_tokens + usage.output_tokens,
            }
        return {**response, "choices": [choice]}

    def add_call_ids(self, response: Json) -> None:
        for call in response["choices"][0]["message"]["tool_calls"]:
            call["id"] = call.get("id") or os.urandom(5).hex()[:9]

    def native_turn(self, response: Json) -> list[Json]:
        message = {key: value for key, value in response["choices"][0]["message"].items() if value not in (None, [])}
        if "tool_calls" in message:
            message["tool_calls"] = list(map(_with_sound_arguments, message["tool_calls"]))
        return [{"role": "assistant", **message}]

    def join(self, chunks: list[Json]) -> Json | None:
        if "choices" not in chunks[0]:
            return None
        pieces = only_streamed_choice(chunks, "choices")
        for piece in pieces:
            if piece.get("message") and not piece.get("delta"):
                raise UnknownShapeError("it is a list of whole responses. Give each its own entry and `trial`")
            refuse_unread(piece, ("delta",))
        choice = merged([without(piece, "delta", "message") for piece in pieces], _GROWING)
        choice["message"] = _whole_message([an_object(piece.get("delta")) for piece in pieces])
        # `obfuscation` only pads a chunk, to hide its length.
        response = without(merged(chunks), "obfuscation")
        return {**response, "object": "chat.completion", "choices": [choice]}

    def split(self, response: Json) -> list[Json]:
        choice = only_choice(response["choices"], "choices")
        message = an_object(choice.get("message"))
        deltas = [without(message, "tool_calls")]
        for index, call in enumerate(objects(message.get("tool_calls"))):
            deltas.append({"tool_calls": [{"index": index, **call}]})
        pieces = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
        pieces.append({**without(choice, "message"), "delta": {}})
        closing = {**response, "object": "chat.completion.chunk"}
        chunks = [{**without(closing, "usage"), "choices": [piece]} for piece in pieces]
        # Not every client can take a chunk without a choice, so the usage has none of its own.
        return [*chunks[:-1], {**closing, **chunks[-1]}]


def as_an_object(definition: Json) -> Json:
    """A tool's definition with the `type` that providers demand of its schema."""
    return {**definition, "parameters": {"type": "object", **definition["parameters"]}}


def function_of(call: ToolCall) -> Json:
    return {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}


def _messages(each: Turn | ToolCall) -> list[Json]:
    if isinstance(each, ToolCall):
        return [{"role": "tool", "content": each.result, "tool_call_id": each.id}]
    if each.native:
        return list(each.native)
    if each.calls:
        calls = [{"id": call.id, "type": "function", "function": function_of(call)} for call in each.calls]
        return [{"role": each.role, "content": each.text or None, "tool_calls": calls}]
    return [{"role": each.role, "content": each.text}]


def _with_sound_arguments(call: Json) -> Json:
    """Many servers parse the history's arguments, and would refuse the request that tells the model of its mistake."""
    return {**call, "function": {**call["function"], "arguments": "{}"}} if read_call(call).malformed else call


def _whole_message(deltas: list[Json]) -> Json:
    fragments: list[Json] = []
    old_style: list[Json] = []
    executed: dict[str, Json] = {}
    for delta in deltas:
        refuse_unread(delta, ("content", *_CALLS))
        fragments += objects(delta.get("tool_calls"))
        if delta.get("function_call"):
            old_style.append({"function": delta["function_call"]})
        # Groq streams each of its own tools twice: as it starts, and with its output.
        executed.update((str(tool.get("index")), tool) for tool in objects(delta.get("executed_tools")))

    message = {"role": "assistant", **merged([without(delta, *_CALLS) for delta in deltas], _GROWING)}
    calls = list(map(_whole_call, _by_call(fragments + old_style)))
    if old_style and not fragments and len(calls) == 1:
        message["function_call"] = calls[0]["function"]
    elif calls:
        message["tool_calls"] = calls
        message["content"] = message.get("content") or None
    if executed:
        message["executed_tools"] = list(executed.values())
    details = message.get("reasoning_details")
    if isinstance(details, list) and all(isinstance(each, dict) for each in details):
        # OpenRouter streams each block of reasoning in pieces, and its signature in the last.
        runs = itertools.groupby(details, lambda each: (each.get("type"), each.get("index"), each.get("data")))
        message["reasoning_details"] = [merged(list(run), ("text", "summary")) for _, run in runs]
    return message


def _by_call(fragments: list[Json]) -> list[list[Json]]:
    """The fragments of each call. Some servers give all calls one index, so a new name or id starts the next."""
    calls: list[list[Json]] = []
    latest: dict[str, tuple[Json, list[Json]]] = {}
    for fragment in fragments:
        index = str(fragment.get("index"))
        named = {"id": fragment.get("id"), "name": _function_in(fragment).get("name")}
        if index not in latest or (named["name"] and _differ(named, latest[index][0])):
            calls.append([])
            latest[index] = (named, calls[-1])
        known, own = latest[index]
        known["name"] = known["name"] or named["name"]
        own.append(fragment)
    return calls


def _differ(one: Json, other: Json) -> bool:
    return any(value and other[key] and value != other[key] for key, value in one.items())


def _function_in(fragment: Json) -> Json:
    return an_object(fragment.get("function") or fragment.get("custom"))


def _whole_call(fragments: list[Json]) -> Json:
    # The fragment that opens a call has its id. Some servers make up another for each that follows.
    call = without(merged(fragments[::-1]), "index", "function", "custom")
    pieces = list(map(_function_in, fragments))
    function = without(merged(pieces), "arguments", "input")
    arguments = "".join(a_text(first(piece, "arguments", "input")) for piece in pieces)
    function["name"] = function.get("name") or ""
    if call.get("type") == "custom":
        return {**call, "custom": {**function, "input": arguments}}
    return {**call, "function": {**function, "arguments": arguments}}
