"""Joins a call whose arguments Gemini streams in pieces, as `FunctionCall.partial_args` in `google-genai`."""

import re
from typing import Any

from sturdy_action.conversation import Conversation
from sturdy_action.core import Json, limits
from sturdy_action.formats.format import Format
from sturdy_action.formats.reading import (
    ECHOED,
    Reader,
    hosted_call,
    only_streamed_choice,
    read_after,
    read_message,
    refuse_unread,
)
from sturdy_action.formats.reading.shapes import UnknownShapeError, an_object, first, objects, only, steps_of

_HISTORY = ("automaticFunctionCallingHistory", "automatic_function_calling_history")


class Gemini(Format):
    """Gemini's `generateContent`."""

    def read(self, response: Json, history: Conversation) -> Reader | None:
        feedback = an_object(first(response, "promptFeedback", "prompt_feedback"))
        if not response.get("candidates") and not first(feedback, "blockReason", "block_reason"):
            return None
        refuse_unread(response, ("candidates", "parsed", *_HISTORY))
        # A blocked prompt has no candidate. That is an answer of a kind: the user gets nothing.
        candidate = only(response.get("candidates") or [{}], "candidates")
        refuse_unread(candidate, ("content",))
        last = read_message(an_object(candidate.get("content")))
        grounding = an_object(first(candidate, "groundingMetadata", "grounding_metadata"))
        # A search may leave no part behind, only its queries.
        if first(grounding, "webSearchQueries", "web_search_queries") and not any(call.hosted for call in last.calls):
            last.add(hosted_call({}, "google_search"))
        earlier = read_after(objects(first(response, *_HISTORY)), history)
        return earlier.add(last.stopped(first(candidate, "finishReason", "finish_reason")), is_answer=True)

    def join(self, chunks: list[Json]) -> Json | None:
        if "candidates" not in chunks[0]:
            return None
        whole, parts = Json(), list[Json]()
        for candidate in only_streamed_choice(chunks, "candidates"):
            whole.update((key, value) for key, value in candidate.items() if value is not None)
            content = an_object(candidate.get("content"))
            refuse_unread(content, ("parts",))
            for part in objects(content.get("parts")):
                # A chunk may end anywhere, even inside `3.30`.
                if parts and _is_text(part) and _is_text(parts[-1]):
                    parts[-1] = {"text": parts[-1]["text"] + part["text"]}
                else:
                    parts.append(part)
        return {**chunks[-1], "candidates": [{**whole, "content": {"parts": with_whole_calls(parts)}}] if whole else []}


class GeminiInteractions(Format):
    """Gemini's Interactions API."""

    def read(self, response: Json, history: Conversation) -> Reader | None:
        steps = steps_of(response)
        if not steps or not all("type" in step for step in steps):
            return None
        refuse_unread(response, ("steps", *ECHOED))
        return read_after(steps, history).stopped(response.get("status"))


def _is_text(part: Json) -> bool:
    return isinstance(part.get("text"), str) and not any(value for key, value in part.items() if key != "text")


_STEP = r"""\[(\d{1,9})\]|\.([^.\[]+)|\['([^']*)'\]|\["([^"]*)"\]"""


def with_whole_calls(parts: list[Json]) -> list[Json]:
    whole: list[Json] = []
    unfinished: Json | None = None
    for part in parts:
        key = next((key for key in ("functionCall", "function_call") if isinstance(part.get(key), dict)), "")
        call = an_object(part.get(key))
        pieces, goes_on = (
            objects(first(call, "partialArgs", "partial_args")),
            first(call, "willContinue", "will_continue"),
        )
        if not key or not (pieces or goes_on or (unfinished and not call.get("name"))):
            whole.append(part)
            continue
        if unfinished is None or call.get("name"):
            unfinished = {"id": call.get("id"), "name": call.get("name"), "args": {**an_object(call.get("args"))}}
            whole.append({**part, key: unfinished})
        for piece in pieces:
            _add(unfinished["args"], piece)
        unfinished["malformed"] = "the stream ends before its arguments do" if goes_on else None
        unfinished = unfinished if goes_on else None
    return whole


def _add(arguments: Json, piece: Json) -> None:
    path = str(first(piece, "jsonPath", "json_path"))
    steps: list[Any] = [int(index) if index else "".join(names) for index, *names in re.findall(_STEP, path)]
    value = first(piece, "stringValue", "string_value", "numberValue", "number_value", "boolValue", "bool_value")
    value = int(value) if isinstance(value, float) and value.is_integer() else value  # every number comes as a double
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
