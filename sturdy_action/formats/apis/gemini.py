"""Gemini's `generateContent`. REST spells keys in camelCase, and the SDK in snake_case."""

import contextlib
import re
from typing import Any

from sturdy_action.conversation import Conversation, ToolCall, Turn
from sturdy_action.core import Json, JsonError, limits, parse_within_limits
from sturdy_action.formats.format import ModelApi, alternating, turn_to_write
from sturdy_action.formats.reading.calls import hosted_call, only_choice, only_streamed_choice, refuse_unread
from sturdy_action.formats.reading.message import read_message
from sturdy_action.formats.reading.reader import Reader, read_turns
from sturdy_action.formats.reading.results import as_text, has_failed
from sturdy_action.formats.reading.shapes import UnknownShapeError, an_object, first, merged, objects, without
from sturdy_action.model import Request, Transcript

from .chat import as_an_object

_HISTORY = ("automaticFunctionCallingHistory", "automatic_function_calling_history")
_SIGNATURE = ("thoughtSignature", "thought_signature")
_PARTIAL = ("partialArgs", "partial_args")
_GOES_ON = ("willContinue", "will_continue")
# The lists of a candidate that each chunk adds to.
_GROWING = (
    *("citations", "citationSources", "chosenCandidates", "chosen_candidates", "topCandidates"),
    *("top_candidates", "groundingChunks", "grounding_chunks", "groundingSupports", "grounding_supports"),
)
# One step of a JSON path: an index, or a name in any of its three spellings.
_STEP = r"""\[(\d{1,9})\]|\.([^.\[]+)|\['([^']*)'\]|\["([^"]*)"\]"""


class Gemini(ModelApi):
    route = r":(generate|streamGenerate)Content$"

    def write_request(self, request: Request) -> Json:
        prompts = (turn for turn in request.conversation.turns if turn.role == "system")
        system = [part for turn in prompts for part in _parts(turn)]
        declarations = list(map(_declaration, request.tools))
        return {
            "contents": alternating(request.conversation, _parts, "parts", "model"),
            "systemInstruction": {"parts": system} if system else None,
            "tools": [{"functionDeclarations": declarations}] if declarations else None,
        }

    def request_messages(self, body: Json) -> list[Json]:
        system = an_object(first(body, "systemInstruction", "system_instruction"))
        messages = [{**system, "role": "system"}] if system.get("parts") else []
        for content in objects(body.get("contents")):
            parts = list(map(_with_bare_result, objects(content.get("parts"))))
            messages.append({**content, "role": content.get("role") or "user", "parts": parts})
        return messages

    def read(self, response: Json, history: Conversation) -> Reader | None:
        feedback = an_object(first(response, "promptFeedback", "prompt_feedback"))
        if not response.get("candidates") and not first(feedback, "blockReason", "block_reason"):
            return None
        refuse_unread(response, ("candidates", "parsed", *_HISTORY))
        # A blocked prompt has no candidate. That is an answer of a kind: the user gets nothing.
        candidate = only_choice(response.get("candidates") or [{}], "candidates")
        refuse_unread(candidate, ("content",))
        last = read_message(an_object(candidate.get("content")))
        grounding = an_object(first(candidate, "groundingMetadata", "grounding_metadata"))
        # A search may leave no part behind, only its queries.
        if first(grounding, "webSearchQueries", "web_search_queries") and not any(call.hosted for call in last.calls):
            last.add(hosted_call({}, "google_search"))
        earlier = read_turns(objects(first(response, *_HISTORY)), history)
        return earlier.add(last.stopped(first(candidate, "finishReason", "finish_reason")), is_answer=True)

    def write(self, reply: Transcript) -> Json:
        turn, is_cut_off = turn_to_write(reply)
        content = {"role": "model", "parts": _parts(turn)}
        candidate = {"index": 0, "content": content, "finishReason": "MAX_TOKENS" if is_cut_off else "STOP"}
        response: Json = {"candidates": [candidate], "modelVersion": reply.model}
        if usage := reply.usage:
            response["usageMetadata"] = {
                "promptTokenCount": usage.input_tokens,
                "candidatesTokenCount": usage.output_tokens,
                "totalTokenCount": usage.input_tokens + usage.output_tokens,
            }
        return response

    def native_turn(self, response: Json) -> list[Json]:
        return [{**response["candidates"][0]["content"], "role": "model"}]

    def join(self, chunks: list[Json]) -> Json | None:
        if "candidates" not in chunks[0]:
            return None
        pieces = only_streamed_choice(chunks, "candidates")
        parts: list[Json] = []
        for piece in pieces:
            refuse_unread(piece, ("content",))
            content = an_object(piece.get("content"))
            refuse_unread(content, ("parts",))
            parts += objects(content.get("parts"))
        candidate = merged(pieces, _GROWING)
        if parts:
            candidate["content"] = {**candidate["content"], "parts": _with_whole_calls(_with_whole_texts(parts))}
        is_empty = all(value is None for value in candidate.values())
        return {**merged(chunks), "candidates": [] if is_empty else [candidate]}

    def split(self, response: Json) -> list[Json]:
        candidate = only_choice(response.get("candidates") or [{}], "candidates")
        content = an_object(candidate.get("content"))
        parts = objects(content.get("parts"))
        if not parts:
            return [response]
        chunks = [{"candidates": [{"content": {**content, "parts": [part]}}]} for part in parts[:-1]]
        return [*chunks, {**response, "candidates": [{**candidate, "content": {**content, "parts": parts[-1:]}}]}]


def _declaration(definition: Json) -> Json:
    # `parameters` takes only Gemini's own dialect, and there is no `strict`.
    schema = as_an_object(definition)["parameters"]
    return {**without(definition, "parameters", "strict"), "parametersJsonSchema": schema}


def _parts(each: Turn | ToolCall) -> list[Json]:
    if isinstance(each, ToolCall):
        return [{"functionResponse": {**_named(each), "response": _wrapped_result(each)}}]
    if each.native:
        return [part for content in each.native for part in objects(content.get("parts"))]
    parts: list[Json] = [{"text": each.text}] if each.text else []
    return parts + [{"functionCall": {**_named(call), "args": call.arguments}} for call in each.calls]


def _named(call: ToolCall) -> Json:
    return {"id": call.id, "name": call.name} if call.id else {"name": call.name}


def _wrapped_result(call: ToolCall) -> Json:
    """A result as the object that it must be. Text, or what would be misread, goes under `output` or `error`."""
    with contextlib.suppress(JsonError):
        value = parse_within_limits(call.result or "")
        is_plain = isinstance(value, dict) and not _wrapper_of(value) and as_text(value) == call.result
        if is_plain and has_failed({"response": value}, value) == call.failed:
            return an_object(value)
    return {"error" if call.failed else "output": call.result}


def _with_bare_result(part: Json) -> Json:
    """The inverse of `_wrapped_result`."""
    result = an_object(first(part, "functionResponse", "function_response"))
    response = an_object(result.get("response"))
    if key := _wrapper_of(response):
        return {"functionResponse": {**result, "response": response[key], "is_error": key == "error"}}
    return part


def _wrapper_of(response: Json) -> str | None:
    """The key under which a result has its text, if that is all it has."""
    return next((key for key in ("output", "error") if len(response) == 1 and isinstance(response.get(key), str)), None)


def _with_whole_texts(parts: list[Json]) -> list[Json]:
    """A chunk may end anywhere, even inside `3.30`. The signature of a text may come with any of its pieces."""
    runs: list[list[Json]] = []
    is_signed = False
    for part in parts:
        signature = first(part, *_SIGNATURE)
        if not runs or not _goes_on(runs[-1][-1], part) or (is_signed and signature):
            runs.append([])
            is_signed = False
        runs[-1].append(part)
        is_signed = is_signed or bool(signature)
    whole = [merged(run, ("text",)) for run in runs]
    # The last chunk often has an empty text, only to carry the stop reason.
    return [part for part in whole if not _is_text(part) or any(part.values())]


def _goes_on(earlier: Json, part: Json) -> bool:
    return _is_text(earlier) and _is_text(part) and bool(earlier.get("thought")) == bool(part.get("thought"))


def _is_text(part: Json) -> bool:
    others = without(part, "text", "thought", *_SIGNATURE).values()
    return isinstance(part.get("text"), str) and all(value is None for value in others)


def _with_whole_calls(parts: list[Json]) -> list[Json]:
    """Joins each call whose arguments came in pieces, as `FunctionCall.partial_args` in `google-genai`."""
    whole: list[Json] = []
    holder: Json = {}  # the part of a call that is not finished yet
    for part in parts:
        key = next((key for key in ("functionCall", "function_call") if isinstance(part.get(key), dict)), "")
        call = an_object(part.get(key))
        pieces = objects(first(call, *_PARTIAL))
        goes_on = first(call, *_GOES_ON)
        if not key or not (pieces or goes_on or (holder and not call.get("name"))):
            whole.append(part)
            continue
        if key not in holder or call.get("name"):
            holder = {key: {**without(call, *_PARTIAL, *_GOES_ON), "args": {**an_object(call.get("args"))}}}
            whole.append(holder)
        holder.update(merged([holder, without(part, key)], ("text",)))
        for piece in pieces:
            _add(holder[key]["args"], piece)
        holder[key]["malformed"] = "the stream ends before its arguments do"
        if not goes_on:
            del holder[key]["malformed"]
            holder = {}
    return whole


def _add(arguments: Json, piece: Json) -> None:
    """Puts one streamed value where its path leads. Text continues what is there."""
    path = str(first(piece, "jsonPath", "json_path"))
    steps: list[Any] = [int(index) if index else "".join(names) for index, *names in re.findall(_STEP, path)]
    value = first(piece, "stringValue", "string_value", "numberValue", "number_value", "boolValue", "bool_value")
    if isinstance(value, float) and value.is_integer():  # every number comes as a double
        value = int(value)
    holder: Any = arguments
    try:
        for step, following in zip(steps[: limits.NESTING], [*steps[1:], None], strict=True):
            if isinstance(holder, list) and step == len(holder):
                holder.append(None)
            held = holder[step] if isinstance(holder, list) else holder.get(step)
            if following is None:
                holder[step] = held + value if isinstance(held, str) and isinstance(value, str) else value
            else:
                holder[step] = held or ([] if isinstance(following, int) else {})
                holder = holder[step]
    except (AttributeError, LookupError, TypeError, ValueError):
        raise UnknownShapeError("it streams an argument to a `json_path` that leads nowhere") from None
