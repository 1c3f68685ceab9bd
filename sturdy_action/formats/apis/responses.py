from sturdy_action.conversation import Conversation, ToolCall, Turn
from sturdy_action.core import Json
from sturdy_action.formats.format import Api
from sturdy_action.formats.reading import ECHOED, Reader, an_object, objects, read_turns, refuse_unread, stop_reason
from sturdy_action.model import Request

from .chat import as_an_object, function_of


class OpenAiResponses(Api):
    """OpenAI's Responses API."""

    name = "openai-responses"
    path = "/responses"
    key_variable = "OPENAI_API_KEY"

    def read(self, response: Json, history: Conversation) -> Reader | None:
        if not isinstance(response.get("output"), list):
            return None
        refuse_unread(response, ("output", *ECHOED))
        return read_turns(objects(response["output"])).stopped(stop_reason(response))

    def join(self, chunks: list[Json]) -> Json | None:
        is_stream = str(chunks[0].get("type")).startswith("response.")
        if not is_stream or not (last := an_object(chunks[-1].get("response"))):
            return None
        responses = [an_object(event.get("response")) for event in chunks]
        output = [item for response in responses for item in objects(response.get("output"))]
        # Some servers leave the closing event's `output` empty.
        done = [event.get("item") for event in chunks if event.get("type") == "response.output_item.done"]
        return {**last, "output": done if len(done) > len(output) else output}

    def body(self, request: Request) -> Json:
        # Here `strict` is on unless turned off, and would make every optional argument required.
        tools = [{"type": "function", "strict": False, **as_an_object(definition)} for definition in request.tools]
        items = [item for each in request.conversation.in_order() for item in _items(each)]
        return {"input": items, "tools": tools or None}

    def native_turn(self, response: Json) -> list[Json]:
        # Some servers give a call only an `id`, and its output must refer to a `call_id`.
        output = response["output"]
        return [{"call_id": item.get("id"), **item} if item.get("type") == "function_call" else item for item in output]


def _items(each: Turn | ToolCall) -> list[Json]:
    if isinstance(each, ToolCall):
        return [{"type": "function_call_output", "call_id": each.id, "output": each.result}]
    calls = [{"type": "function_call", "call_id": call.id, **function_of(call)} for call in each.calls]
    said = {"type": "message", "role": each.role, "content": each.text}
    return list(each.native) or ([said, *calls] if each.text or not calls else calls)
