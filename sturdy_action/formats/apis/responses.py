"""OpenAI's Responses API."""

from collections.abc import Iterator

from sturdy_action.conversation import Conversation, ToolCall, Turn
from sturdy_action.core import Json
from sturdy_action.formats.format import ModelApi, turn_to_write
from sturdy_action.formats.reading.calls import ECHOED, refuse_unread
from sturdy_action.formats.reading.message import stop_reason
from sturdy_action.formats.reading.reader import Reader, read_turns
from sturdy_action.formats.reading.shapes import an_object, objects
from sturdy_action.model import Request, Transcript

from .chat import as_an_object, function_of

_RESULTS = ("function_call_output", "custom_tool_call_output")


class OpenAiResponses(ModelApi):
    name = "openai-responses"
    path = "/responses"
    route = r"[ /]responses$"
    key_variable = "OPENAI_API_KEY"

    def write_request(self, request: Request) -> Json:
        # Here `strict` is on unless turned off, and would make every optional argument required.
        tools = [{"type": "function", "strict": False, **as_an_object(definition)} for definition in request.tools]
        items = [item for each in request.conversation.in_order() for item in _items(each)]
        return {"input": items, "tools": tools or None}

    def request_messages(self, body: Json) -> list[Json]:
        given = body.get("input")
        items = [{"role": "user", "content": given}] if isinstance(given, str) else objects(given)
        if body.get("instructions"):
            return [{"role": "system", "content": body["instructions"]}, *items]
        return items

    def is_native(self, message: Json) -> bool:
        """Reasoning and calls are items without a role. What answers a hosted call stays beside that."""
        return message.get("role") in ("assistant", None) and message.get("type") not in _RESULTS

    def read(self, response: Json, history: Conversation) -> Reader | None:
        if not isinstance(response.get("output"), list):
            return None
        refuse_unread(response, ("output", *ECHOED))
        return read_turns(objects(response["output"])).stopped(stop_reason(response))

    def write(self, reply: Transcript) -> Json:
        turn, is_cut_off = turn_to_write(reply)
        response: Json = {"id": "resp_0", "object": "response", "created_at": 0, "model": reply.model}
        response.update(tools=[], tool_choice="auto", parallel_tool_calls=True, status="completed")
        if is_cut_off:
            response.update(status="incomplete", incomplete_details={"reason": "max_output_tokens"})
        if usage := reply.usage:
            response["usage"] = {
                "input_tokens": usage.input_tokens,
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens": usage.output_tokens,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": usage.input_tokens + usage.output_tokens,
            }
        return {**response, "output": list(turn.native or _output(turn))}

    def native_turn(self, response: Json) -> list[Json]:
        # Some servers give a call only an `id`, and its output must refer to a `call_id`.
        output = response["output"]
        return [{"call_id": item.get("id"), **item} if item.get("type") == "function_call" else item for item in output]

    def join(self, chunks: list[Json]) -> Json | None:
        """The closing event holds the whole response. A stream without one is left unread, and so is an error."""
        is_stream = str(chunks[0].get("type")).startswith("response.")
        if not is_stream or not (last := an_object(chunks[-1].get("response"))):
            return None
        responses = [an_object(event.get("response")) for event in chunks]
        output = [item for response in responses for item in objects(response.get("output"))]
        # Some servers leave the closing event's `output` empty.
        done = [event.get("item") for event in chunks if event.get("type") == "response.output_item.done"]
        return {**last, "output": done if len(done) > len(output) else output}

    def split(self, response: Json) -> list[Json]:
        opening: Json = {**response, "status": "in_progress", "output": [], "usage": None, "incomplete_details": None}
        events: list[Json] = [{"type": "response.created", "response": opening}]
        for index, item in enumerate(objects(response["output"])):
            events += ({**event, "output_index": index} for event in _events(item))
        events.append({"type": f"response.{response.get('status') or 'completed'}", "response": response})
        return [{**event, "sequence_number": number} for number, event in enumerate(events)]


def _items(each: Turn | ToolCall) -> list[Json]:
    if isinstance(each, ToolCall):
        return [{"type": "function_call_output", "call_id": each.id, "output": each.result}]
    if each.native:
        return list(each.native)
    calls = list(map(_call_item, each.calls))
    if calls and not each.text:
        return calls
    return [{"type": "message", "role": each.role, "content": each.text}, *calls]


def _call_item(call: ToolCall) -> Json:
    return {"type": "function_call", "call_id": call.id, **function_of(call)}


def _output(turn: Turn) -> Iterator[Json]:
    """Unlike a request's items, those of a response have ids, and their text in parts."""
    if turn.text:
        content = [{"type": "output_text", "text": turn.text, "annotations": []}]
        yield {"type": "message", "id": "msg_0", "role": "assistant", "status": "completed", "content": content}
    for number, call in enumerate(turn.calls):
        yield {**_call_item(call), "id": f"fc_{number}", "status": "completed"}


def _events(item: Json) -> Iterator[Json]:
    """One item as a stream. Text and arguments come as deltas too, since some clients read only those."""
    about = {"item_id": item.get("id")}
    if item.get("type") == "function_call":
        yield {"type": "response.output_item.added", "item": {**item, "arguments": ""}}
        yield {"type": "response.function_call_arguments.delta", **about, "delta": item["arguments"]}
        yield {"type": "response.function_call_arguments.done", **about, "arguments": item["arguments"]}
    elif item.get("type") == "message":
        yield {"type": "response.output_item.added", "item": {**item, "content": []}}
        for index, part in enumerate(objects(item["content"])):
            yield from ({**event, **about, "content_index": index} for event in _part_events(part))
    else:
        yield {"type": "response.output_item.added", "item": item}
    yield {"type": "response.output_item.done", "item": item}


def _part_events(part: Json) -> Iterator[Json]:
    if part.get("type") == "output_text":
        yield {"type": "response.content_part.added", "part": {**part, "text": ""}}
        yield {"type": "response.output_text.delta", "delta": part["text"], "logprobs": []}
        yield {"type": "response.output_text.done", "text": part["text"], "logprobs": []}
    else:
        yield {"type": "response.content_part.added", "part": part}
    yield {"type": "response.content_part.done", "part": part}
