"""Finds the reader for a reply."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sturdy_action.core import clip, describe, show
from sturdy_action.replies.model import Reply, failed
from sturdy_action.suite import Message

from .calls import hidden_calls
from .draft import Draft, Json, UnknownShapeError, objects
from .envelopes import READERS
from .streams import joined_stream
from .transcript import read_transcript
from .usage import tokens_in


def read_any(answer: Any, conversation: Sequence[Message]) -> Reply:
    if isinstance(answer, str | None):
        return Reply(text=answer or "")
    try:
        if isinstance(answer, list) and answer:
            answer = joined_stream(objects(answer)) or answer
        if isinstance(answer, list):
            return read_transcript(objects(answer), conversation).reply()
        if not isinstance(answer, dict):
            raise UnknownShapeError(f"it is {describe(answer)}")
        if error := error_in(answer):
            return error
        reply = _read_object(answer, conversation).reply()
    except UnknownShapeError as error:
        fix = 'Return a provider\'s response as it came, or `{"tool_calls": [...], "text": "..."}`.'
        return failed("unknown_format", f"the reply cannot be read: {error}. {fix}")
    reply.tokens = tokens_in(answer)
    return reply


def _read_object(response: Json, conversation: Sequence[Message]) -> Draft:
    for read, keys in READERS:
        if (draft := read(response, conversation)) is None:
            continue
        if keys and (key := hidden_calls({key: value for key, value in response.items() if key not in keys})):
            raise UnknownShapeError(f"the field `{key}` may hold calls")
        return draft
    raise UnknownShapeError(f"no known format has the keys {show(list(response), 120)}")


def is_provider_reply(entry: Json) -> bool:
    """Whether an entry is a provider's reply itself, and not our fields with some extra ones."""
    if "raw" in entry or ("tool_calls" in entry and "text" in entry):
        return False
    try:
        return any(read(entry, ()) is not None for read, _ in READERS)
    except UnknownShapeError:
        return True


def error_in(response: Json) -> Reply | None:
    error = response.get("error")
    if not error:
        return None
    message = error.get("message") if isinstance(error, dict) else error
    said = clip(message, 300) if isinstance(message, str) else show(error, 300)
    return failed("provider_error", f"the reply is an error: {said}")
