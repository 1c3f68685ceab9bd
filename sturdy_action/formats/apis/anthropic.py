"""Anthropic's Messages API."""

import json
import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import asdict

from sturdy_action.conversation import Conversation, ToolCall, Turn
from sturdy_action.core import Json, listed
from sturdy_action.formats.format import ModelApi, alternating, turn_to_write
from sturdy_action.formats.reading.calls import parsed_arguments, refuse_unread
from sturdy_action.formats.reading.message import role_of
from sturdy_action.formats.reading.reader import Reader, read_one
from sturdy_action.formats.reading.shapes import UnknownShapeError, a_text, an_object, merged, objects, without
from sturdy_action.model import Request, Transcript, Usage

# The fields of a block that come as text in deltas, each typed `<field>_delta`.
_STREAMED = ("text", "thinking", "signature")
# These say nothing new. The SDK adds a copy of the block or the message to them.
_REPEATS = ("message_stop", "input_json")


class Anthropic(ModelApi):
    name = "anthropic"
    path = "/messages"
    route = r"[ /]messages$"
    key_variable = "ANTHROPIC_API_KEY"

    def url(self, endpoint: str) -> str:
        # Anthropic's base URLs leave out the version, also behind a gateway's prefix.
        is_base = not re.search(r"/(v\d+|messages)/?(\?|$)", endpoint) and "?" not in endpoint
        return super().url(f"{endpoint.rstrip('/')}/v1" if is_base else endpoint)

    def headers(self, key: str) -> dict[str, str]:
        version = {"anthropic-version": "2023-06-01"}
        return {**version, "x-api-key": key} if key else version

    def write_request(self, request: Request) -> Json:
        messages = alternating(request.conversation, _blocks, "content", "assistant")
        system = "\n\n".join(turn.text for turn in request.conversation.turns if turn.role == "system")
        tools = list(map(_tool, request.tools))
        return {"messages": messages, "tools": tools or None, "max_tokens": 4096, "system": system or None}

    def request_messages(self, body: Json) -> list[Json]:
        system = [{"role": "system", "content": body["system"]}] if body.get("system") else []
        return system + objects(body.get("messages"))

    def read(self, response: Json, history: Conversation) -> Reader | None:
        if "content" not in response or "stop_reason" not in response or role_of(response) not in ("assistant", None):
            return None
        return read_one(response)

    def write(self, reply: Transcript) -> Json:
        turn, is_cut_off = turn_to_write(reply)
        reason = "tool_use" if any(not call.hosted for call in turn.calls) else "end_turn"
        return {
            "id": "msg_0",
            "type": "message",
            "role": "assistant",
            "model": reply.model,
            "content": _blocks(turn),
            "stop_reason": "max_tokens" if is_cut_off else reason,
            "stop_sequence": None,
            "usage": asdict(reply.usage or Usage(0, 0)),
        }

    def native_turn(self, response: Json) -> list[Json]:
        blocks = objects(response["content"])
        return [{"role": "assistant", "content": blocks}] if blocks else []

    def join(self, chunks: list[Json]) -> Json | None:
        if chunks[0].get("type") != "message_start":
            return None
        about: list[Json] = []
        blocks: list[_StreamedBlock] = []
        by_index: dict[str, _StreamedBlock] = {}
        for event in chunks:
            kind = event.get("type")
            index = str(event.get("index"))
            if kind == "message_start":
                about.append(an_object(event.get("message")))
                blocks += map(_StreamedBlock, objects(about[-1].get("content")))
            elif kind == "content_block_start":
                start = an_object(event.get("content_block"))
                by_index[index] = _StreamedBlock(start)
                blocks.append(by_index[index])
                if start.get("type") == "fallback":  # another model goes on from here
                    about.append({"model": an_object(start.get("to")).get("model")})
            elif kind == "content_block_delta":
                if index not in by_index:
                    raise UnknownShapeError("it streams a block that never started")
                by_index[index].deltas.append(an_object(event.get("delta")))
            elif kind == "content_block_stop":
                if event.get("incomplete") and index in by_index:
                    by_index[index].is_incomplete = True
            elif kind not in _REPEATS:
                refuse_unread(event, ())
                about.append(an_object(event.get("delta")))
                if kind == "message_delta":
                    about.append(without(event, "type", "delta"))
        return {"stop_reason": None, **merged(about), "role": "assistant", **_content(blocks)}

    def split(self, response: Json) -> list[Json]:
        ending = {key: value for key, value in response.items() if key.startswith("stop_")}
        opening = {**response, **dict.fromkeys(ending), "content": []}
        events: list[Json] = [{"type": "message_start", "message": opening}]
        for index, block in enumerate(objects(response["content"])):
            events += ({**event, "index": index} for event in _events(block))
        closing = {"type": "message_delta", "delta": ending, "usage": response["usage"]}
        return [*events, closing, {"type": "message_stop"}]


def _tool(definition: Json) -> Json:
    return {**without(definition, "parameters"), "input_schema": {"type": "object", **definition["parameters"]}}


def _blocks(each: Turn | ToolCall) -> list[Json]:
    if isinstance(each, ToolCall):
        result = {"type": "tool_result", "tool_use_id": each.id, "content": each.result}
        return [{**result, "is_error": True} if each.failed else result]
    if each.native:
        given = (block for message in each.native for block in listed(message.get("content") or []))
        return [{"type": "text", "text": block} if isinstance(block, str) else block for block in given]
    blocks: list[Json] = []
    if each.text.strip():
        blocks.append({"type": "text", "text": each.text})
    for call in each.calls:
        blocks.append({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments})
    return blocks


class _StreamedBlock(Struct):
    """One block, while its deltas arrive."""

    start: Json
    deltas: list[Json] = []
    is_incomplete: bool = False

    def whole(self) -> Json:
        pieces = [self.start]
        for delta in self.deltas:
            pieces.append(without(delta, "type", "partial_json", "citation"))
            if delta.get("citation"):
                pieces[-1]["citations"] = [delta["citation"]]
        block = merged(pieces, ("text", "thinking", "citations"))
        written = "".join(a_text(delta.get("partial_json")) for delta in self.deltas)
        kind = str(block.get("type"))
        if self.is_incomplete and kind.endswith("tool_use"):
            call = {**without(block, "id", "input"), "tool_use_id": block.get("id"), "partial_json": written}
            return {**call, "type": f"incomplete_{kind}"}
        if self.is_incomplete and kind in ("text", "thinking"):
            return {**without(block, "signature"), "type": f"incomplete_{kind}"}
        if written:
            start = block["input"] if isinstance(block.get("input"), str) else ""
            # JSON that is cut off stays text, so that the call is read as malformed.
            block["input"], _ = parsed_arguments(start + written)
        return block


def _content(blocks: list[_StreamedBlock]) -> Json:
    """A response keeps the block that was cut off apart from the others."""
    content: Json = {"content": []}
    for block in blocks:
        content.setdefault("incomplete_content" if block.is_incomplete else "content", []).append(block.whole())
    return content


def _events(block: Json) -> Iterator[Json]:
    """One block as a stream. Text and input come as deltas, since some clients read only those."""
    start = dict(block)
    deltas = []
    for key in _STREAMED:
        if block.get("type") in _STREAMED and block.get(key):
            start[key] = ""
            deltas.append({"type": f"{key}_delta", key: block[key]})
    if isinstance(block.get("input"), dict):
        start["input"] = {}
        deltas.append({"type": "input_json_delta", "partial_json": json.dumps(block["input"], ensure_ascii=False)})
    yield {"type": "content_block_start", "content_block": start}
    yield from ({"type": "content_block_delta", "delta": delta} for delta in deltas)
    yield {"type": "content_block_stop"}
