import re

from sturdy_action.conversation import ToolCall, Turn
from sturdy_action.core import Json
from sturdy_action.formats.format import Api
from sturdy_action.formats.reading import UnknownShapeError, a_text, an_object, objects, refuse_unread
from sturdy_action.model import Request


class Anthropic(Api):
    """Anthropic's Messages API. A whole response has no envelope, so `BareMessage` reads it."""

    name = "anthropic"
    path = "/messages"
    key_variable = "ANTHROPIC_API_KEY"

    def join(self, chunks: list[Json]) -> Json | None:
        if chunks[0].get("type") != "message_start":
            return None
        reason, blocks, by_index = None, list[Json](), dict[str, Json]()
        for event in chunks:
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

    def url(self, endpoint: str) -> str:
        # Anthropic's base URLs leave out the version, also behind a gateway's prefix.
        is_base = not re.search(r"/(v\d+|messages)/?(\?|$)", endpoint) and "?" not in endpoint
        return super().url(f"{endpoint.rstrip('/')}/v1" if is_base else endpoint)

    def headers(self, key: str) -> dict[str, str]:
        return {"anthropic-version": "2023-06-01", **({"x-api-key": key} if key else {})}

    def body(self, request: Request) -> Json:
        turns: list[Json] = []
        for each in request.conversation.in_order():
            role = "assistant" if isinstance(each, Turn) and each.role == "assistant" else "user"
            blocks = _blocks(each)
            if turns and turns[-1]["role"] == role:  # all results of one turn go in one message
                turns[-1]["content"] += blocks
            elif blocks:
                turns.append({"role": role, "content": blocks})
        system = "\n\n".join(turn.text for turn in request.conversation.turns if turn.role == "system")
        tools = list(map(_tool, request.tools))
        return {"messages": turns, "tools": tools or None, "max_tokens": 4096, "system": system or None}

    def native_turn(self, response: Json) -> list[Json]:
        return objects(response["content"])


def _tool(definition: Json) -> Json:
    rest = {key: value for key, value in definition.items() if key != "parameters"}
    return {**rest, "input_schema": {"type": "object", **definition["parameters"]}}


def _blocks(each: Turn | ToolCall) -> list[Json]:
    if isinstance(each, ToolCall):
        result = {"type": "tool_result", "tool_use_id": each.id, "content": each.result}
        return [{**result, "is_error": True} if each.failed else result]
    blocks: list[Json] = []
    if each.role != "system" and each.text.strip():
        blocks.append({"type": "text", "text": each.text})
    for call in each.calls:
        blocks.append({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments})
    return list(each.native) or blocks
