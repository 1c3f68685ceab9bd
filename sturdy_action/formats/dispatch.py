"""The list of formats, and the search for the one that reads a reply."""

from typing import Any

from msgspec.structs import replace

from sturdy_action.conversation import NO_HISTORY, Conversation
from sturdy_action.core import Json, clip, describe, show
from sturdy_action.model import Transcript, failed

from .apis.anthropic import Anthropic
from .apis.chat import OpenAiChat
from .apis.gemini import Gemini
from .apis.responses import OpenAiResponses
from .errors import ErrorBody, error_body, result_in
from .format import Api, Format, ModelApi, Service
from .logs.frameworks import BareMessage, BarePart, LangChain, Vercel
from .logs.providers import Bedrock, GeminiInteractions, Ollama
from .reading.message import is_call_part, unwrapped
from .reading.reader import Reader, read_turns
from .reading.shapes import UnknownShapeError, objects
from .reading.usage import model_in, usage_in

# The first that knows a response reads it.
FORMATS: tuple[Format, ...] = (
    GeminiInteractions(),
    Vercel(),  # its `output` is the user's own data, so it precedes the formats that have one
    OpenAiChat(),
    OpenAiResponses(),
    Bedrock(),
    Gemini(),
    Ollama(),
    Anthropic(),
    Service(),
    BareMessage(),
    LangChain(),
    BarePart(),
)
APIS = {each.name: each for each in FORMATS if isinstance(each, Api) and each.name}
MODEL_APIS = tuple(each for each in FORMATS if isinstance(each, ModelApi))


def read_provider(answer: Any, history: Conversation) -> Transcript:
    """Reads a response, a stream of chunks or a list of messages. Raises `UnknownShapeError`."""
    if isinstance(answer, list) and answer:
        items = objects(answer)
        if error := next(filter(None, map(error_in, filter(_is_event, items))), None):
            return error
        answer = next(filter(None, (each.join(items) for each in FORMATS)), answer)
    if isinstance(answer, list):
        return read_turns(objects(answer), history).transcript()
    if not isinstance(answer, dict):
        raise UnknownShapeError(f"it is {describe(answer)}")
    if error := error_in(answer):
        return error
    if reader := read_response(answer, history):
        usage = usage_in(unwrapped(answer)) or reader.usage
        return replace(reader.transcript(), usage=usage, model=model_in(answer))
    raise UnknownShapeError(f"no known format has the keys {show(list(answer), 120)}")


def read_response(response: Json, history: Conversation) -> Reader | None:
    """Reads a whole response. None if no format knows it."""
    for each in FORMATS:
        if reader := each.read(response, history):
            return reader
    return None


def _is_event(item: Json) -> bool:
    """Whether an item may be a stream's error. Any other may have an `error` of its own, such as a tool's."""
    return item.get("type") in (None, "error") and "role" not in item


def is_provider_reply(entry: Json) -> bool:
    """Whether some reader knows this shape, even if it would then refuse the content."""
    try:
        return read_response(entry, NO_HISTORY) is not None
    except UnknownShapeError:
        return True


def error_in(response: Json) -> Transcript | None:
    """What a response comes to, if it is an error."""
    error = response.get("error")
    # A call that went wrong is still a call.
    if not error or is_call_part(response):
        return None
    body = error_body({"error": error}) or ErrorBody("")
    return result_in(body) or failed("provider_error", f"the reply is an error: {clip(body.message, 300)}")
