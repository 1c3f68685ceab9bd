"""Finds the reader for a reply."""

from typing import Any

from msgspec.structs import replace

from sturdy_action.core import Json, clip, describe, show
from sturdy_action.model import Transcript, failed

from .errors import ErrorBody, error_body
from .format import History
from .reading import Draft, UnknownShapeError, is_call_part, objects, read_conversation, unwrapped, usage_in
from .registry import FORMATS


def read_provider(answer: Any, history: History = ()) -> Transcript:
    """A response, a stream of chunks or a list of messages. Raises `UnknownShapeError`."""
    if isinstance(answer, list) and answer:
        items = objects(answer)
        if error := next(filter(None, map(error_in, filter(_is_event, items))), None):
            return error
        answer = next(filter(None, (each.join(items) for each in FORMATS)), answer)
    if isinstance(answer, list):
        return read_conversation(objects(answer), history).transcript()
    if not isinstance(answer, dict):
        raise UnknownShapeError(f"it is {describe(answer)}")
    if error := error_in(answer):
        return error
    if draft := read_draft(answer, history):
        return replace(draft.transcript(), usage=usage_in(unwrapped(answer)) or draft.usage)
    raise UnknownShapeError(f"no known format has the keys {show(list(answer), 120)}")


def read_draft(response: Json, history: History) -> Draft | None:
    """None if no format knows it."""
    for each in FORMATS:
        if draft := each.read(response, history):
            return draft
    return None


def _is_event(item: Json) -> bool:
    """An item of another type may have an `error` of its own, such as a tool's."""
    return item.get("type") in (None, "error") and "role" not in item


def is_provider_reply(entry: Json) -> bool:
    """Whether some reader knows this shape, even if it would then refuse the content."""
    try:
        return read_draft(entry, ()) is not None
    except UnknownShapeError:
        return True


def error_in(response: Json) -> Transcript | None:
    error = response.get("error")
    # A call that went wrong is still a call.
    if not error or is_call_part(response):
        return None
    from .providers import result_in  # most runs meet no error

    body = error_body({"error": error}) or ErrorBody("")
    return result_in(body) or failed("provider_error", f"the reply is an error: {clip(body.message, 300)}")
