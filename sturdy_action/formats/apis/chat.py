import json
import os

from sturdy_action.conversation import Conversation, ToolCall, Turn
from sturdy_action.core import Json
from sturdy_action.formats.format import Api
from sturdy_action.formats.reading import (
    ECHOED,
    Reader,
    only_streamed_choice,
    read_call,
    read_message,
    read_one,
    refuse_unread,
)
from sturdy_action.formats.reading.shapes import UnknownShapeError, a_text, an_object, first, objects, only
from sturdy_action.model import Request


class OpenAiChat(Api):
    """OpenAI's Chat Completions, which Ollama, vLLM and llama.cpp speak too."""

    name = "openai"
    path = "/chat/completions"
    key_variable = "OPENAI_API_KEY"

    def read(self, response: Json, history: Conversation) -> Reader | None:
        if not isinstance(response.get("choices"), list):
            return None
        choice = only(response["choices"], "choices")
        # Gemini gives no message where a filter has stopped the reply.
        if choice.get("message") is None and "_filter" not in str(choice.get("finish_reason")):
            return None
        refuse_unread(response, ("choices", *ECHOED))
        refuse_unread(choice, ("message",))
        return read_one(read_message(an_object(choice.get("message"))).stopped(choice.get("finish_reason")))

    def join(self, chunks: list[Json]) -> Json | None:
        if "choices" not in chunks[0]:
            return None
        texts, reason, calls, by_index = [], None, list[Json](), dict[str, Json]()
        executed: dict[str, Json] = {}  # Groq streams each of its own tools twice: as it starts, and with its output
        for choice in only_streamed_choice(chunks, "choices"):
            if choice.get("message") and not choice.get("delta"):
                raise UnknownShapeError("it is a list of whole responses. Give each its own entry and `trial`")
            delta = an_object(choice.get("delta"))
            refuse_unread(choice, ("delta",))
            refuse_unread(delta, ("tool_calls", "function_call", "executed_tools"))
            executed.update((str(tool.get("index")), tool) for tool in objects(delta.get("executed_tools")))
            texts += [a_text(delta.get("content")), a_text(delta.get("refusal"))]
            reason = choice.get("finish_reason") or reason
            old_style = [{"function": delta["function_call"]}] if delta.get("function_call") else []
            for fragment in objects(delta.get("tool_calls")) + old_style:
                _add_fragment(fragment, calls, by_index)
        whole = [{**call, "arguments": "".join(call["arguments"])} for call in calls]
        message = {"content": "".join(texts), "tool_calls": whole, "executed_tools": list(executed.values())}
        return {**chunks[-1], "choices": [{"message": message, "finish_reason": reason}]}

    def body(self, request: Request) -> Json:
        tools = [{"type": "function", "function": as_an_object(definition)} for definition in request.tools]
        return {"messages": list(map(_message, request.conversation.in_order())), "tools": tools or None}

    def add_call_ids(self, response: Json) -> None:
        for call in response["choices"][0]["message"]["tool_calls"]:
            call["id"] = call.get("id") or os.urandom(5).hex()[:9]

    def native_turn(self, response: Json) -> list[Json]:
        message = {key: value for key, value in response["choices"][0]["message"].items() if value not in (None, [])}
        if "tool_calls" in message:
            message["tool_calls"] = list(map(_with_sound_arguments, message["tool_calls"]))
        return [{"role": "assistant", **message}]


def _with_sound_arguments(call: Json) -> Json:
    """Many servers parse the history's arguments, and would refuse the request that tells the model of its mistake."""
    return {**call, "function": {**call["function"], "arguments": "{}"}} if read_call(call).malformed else call


def as_an_object(definition: Json) -> Json:
    return {**definition, "parameters": {"type": "object", **definition["parameters"]}}


def function_of(call: ToolCall) -> Json:
    return {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}


def _message(each: Turn | ToolCall) -> Json:
    if isinstance(each, ToolCall):
        return {"role": "tool", "content": each.result, "tool_call_id": each.id}
    if each.native:
        return each.native[0]
    if each.calls:
        calls = [{"id": call.id, "type": "function", "function": function_of(call)} for call in each.calls]
        return {"role": each.role, "content": each.text or None, "tool_calls": calls}
    return {"role": each.role, "content": each.text}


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
