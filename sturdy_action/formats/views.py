"""What a model saw in each of a trial's requests, with whatever its server had kept from the earlier ones."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from sturdy_action.core import Json, decoded, json_text
from sturdy_action.core.lazy import sseclient
from sturdy_action.model import EVENT_STREAM, Exchange
from sturdy_action.tools import ToolError, Toolset, read_toolset

from .dispatch import MODEL_APIS
from .format import ModelApi
from .reading.shapes import UnknownShapeError, an_object, without

_CONVERSATION = ("messages", "input", "contents", "instructions", "system", "systemInstruction", "system_instruction")
_CHAINS = ("previous_response_id", "conversation", "thread")
# What a message holds besides its words.
_MARKUP = ("role", "type", "id", "call_id", "tool_call_id", "tool_use_id", "status", "cache_control")
_ONLY_READS = r"^GET |(embeddings|moderations)$"
UNREADABLE = (UnknownShapeError, LookupError, TypeError, AttributeError)


class View(Struct, frozen=True):
    route: str
    model: str
    prompt: str
    tools: Toolset
    # All else that the request holds.
    parameters: Json
    # The words of each message, after the prompt.
    messages: tuple[str, ...]


def events_in(stream: bytes) -> list[tuple[str, Any]]:
    """Each event's name and data, which is parsed if it is JSON."""
    return [(event.event, decoded(event.data)) for event in sseclient.SSEClient([stream]).events()]


def asks_for_a_turn(exchange: Exchange) -> bool:
    """Whether it goes to a model's API, and not to another route such as that for embeddings."""
    return api_of(exchange) is not None


def api_of(exchange: Exchange) -> ModelApi | None:
    return next((each for each in MODEL_APIS if re.search(each.route, exchange.route)), None)


def changes_the_servers_state(exchange: Exchange) -> bool:
    """Whether it may add to something that the server holds. A response's id can be built on twice."""
    if not asks_for_a_turn(exchange):
        return not re.search(_ONLY_READS, exchange.route)
    if b'"conversation"' not in exchange.request and b'"thread"' not in exchange.request:
        return False
    body = exchange.body
    return isinstance(body, dict) and bool(body.get("conversation") or body.get("thread"))


def views_of(exchanges: Sequence[Exchange]) -> list[View]:
    server = _Server()
    return [server.view(each) for each in exchanges]


class _Server:
    """Keeps what a provider would."""

    def __init__(self) -> None:
        # By the id of a response or a conversation: the request, and all its messages and the answer's.
        self._histories: dict[str, tuple[Json, list[Json]]] = {}
        self._items: dict[str, Json] = {}

    def view(self, exchange: Exchange) -> View:
        body = exchange.body if isinstance(exchange.body, dict) else {}
        api = api_of(exchange)
        messages = None
        with contextlib.suppress(*UNREADABLE):
            body, messages = self._whole(api, body, exchange) if api else (body, None)
        if messages is None:
            parameters = without(body, "model")
            return View(exchange.route, str(body.get("model") or ""), "", read_toolset([]), parameters, ())
        tools = _toolset(body.get("tools") or [])
        parameters = without(body, "model", "tools", *_CONVERSATION, *_CHAINS)
        if tools is None or tools.hosted:
            parameters["tools"] = list(tools.hosted) if tools else body["tools"]
        # Gemini names the model in the route.
        named, _, route = exchange.route.partition(" ")[2].rpartition(":")
        prompt = "\n".join(_words(each) for each in messages if _is_a_prompt(each))
        rest = tuple(_words(each) for each in messages if not _is_a_prompt(each))
        return View(
            route,
            str(body.get("model") or named.removeprefix("models/")),
            prompt,
            tools or read_toolset([]),
            parameters,
            rest,
        )

    def _whole(self, api: ModelApi, body: Json, exchange: Exchange) -> tuple[Json, list[Json]]:
        """The request and its messages, as they would be if the server kept nothing."""
        conversation = body.get("conversation")
        conversation = conversation.get("id") if isinstance(conversation, dict) else conversation
        follows = body.get("previous_response_id") or an_object(body.get("thread")).get("previous_message_id")
        earlier, history = self._histories.get(str(follows or conversation), ({}, []))
        if body.get("thread"):  # it keeps the prompt, the tools and the parameters too
            body = {**earlier, **body}
        given = api.request_messages(without(body, "instructions", "system"))
        prompts = api.request_messages({key: body[key] for key in ("instructions", "system") if key in body})
        history = [
            *history,
            *(self._items.get(each.get("id", ""), each) if _is_a_reference(each) else each for each in given),
        ]
        with contextlib.suppress(*UNREADABLE):
            answer = whole_answer(api, exchange)
            said = api.native_turn(answer)
            self._items.update((each["id"], each) for each in said if "id" in each)
            self._histories.update(
                dict.fromkeys(filter(None, (answer.get("id"), conversation)), (body, history + said))
            )
        return body, prompts + history


def whole_answer(api: ModelApi, exchange: Exchange) -> Json:
    if exchange.media_type == EVENT_STREAM:
        answer = [data for _, data in events_in(exchange.answer) if isinstance(data, dict)]
    else:
        answer = decoded(exchange.answer.decode(errors="replace"))
    return an_object(api.join(answer) if isinstance(answer, list) else answer)


def _toolset(written: Any) -> Toolset | None:
    try:
        return read_toolset(written)
    except ToolError:
        return None


def _is_a_reference(item: Json) -> bool:
    return item.get("type") == "item_reference"


def _is_a_prompt(message: Json) -> bool:
    return message.get("role") in ("system", "developer")


def _words(message: Json) -> str:
    return "\n".join(_texts(message))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = list(without(value, *_MARKUP).values())
    if isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif value is not None:
        yield value if isinstance(value, str) else json_text(value)
