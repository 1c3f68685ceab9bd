"""Finds the reader for a reply."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sturdy_action.core import clip, describe, show
from sturdy_action.replies.model import Reply, failed
from sturdy_action.suite import Message

from .draft import Draft
from .envelopes import READERS
from .message import unwrapped
from .parts import is_call_part
from .shapes import Json, UnknownShapeError, objects
from .streams import joined_stream
from .transcript import read_transcript
from .usage import tokens_in


def read_any(answer: Any, conversation: Sequence[Message]) -> Reply:
    try:
        if isinstance(answer, list) and answer:
            if error := next(filter(None, map(error_in, filter(_is_event, objects(answer)))), None):
                return error
            answer = joined_stream(objects(answer)) or answer
        if isinstance(answer, list):
            return read_transcript(objects(answer), conversation).reply()
        if not isinstance(answer, dict):
            raise UnknownShapeError(f"it is {describe(answer)}")
        if error := error_in(answer):
            return error
        reply = _read_object(answer, conversation).reply()
        reply.tokens = tokens_in(unwrapped(answer))
    except UnknownShapeError as error:
        fix = 'Return a provider\'s response as it came, or `{"tool_calls": [...], "text": "..."}`.'
        return failed("unknown_format", f"the reply cannot be read: {error}. {fix}")
    return reply


def _is_event(item: Json) -> bool:
    """An item of another type may have an `error` of its own, such as a tool's."""
    return item.get("type") in (None, "error") and "role" not in item


def _read_object(response: Json, conversation: Sequence[Message]) -> Draft:
    for read in READERS:
        if (draft := read(response, conversation)) is not None:
            return draft
    raise UnknownShapeError(f"no known format has the keys {show(list(response), 120)}")


def is_provider_reply(entry: Json) -> bool:
    """Whether some reader knows this shape, even if it would then refuse the content."""
    try:
        return any(read(entry, ()) is not None for read in READERS)
    except UnknownShapeError:
        return True


def error_in(response: Json) -> Reply | None:
    error = response.get("error")
    # A call that went wrong is still a call.
    if not error or is_call_part(response):
        return None
    message = error.get("message") if isinstance(error, dict) else error
    said = clip(message, 300) if isinstance(message, str) else show(error, 300)
    return failed("provider_error", f"the reply is an error: {said}")
