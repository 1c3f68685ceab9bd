"""What a module for a provider or a framework fills in."""

from collections.abc import Callable

from sturdy_action.conversation import Conversation, ToolCall, Turn
from sturdy_action.core import Json
from sturdy_action.model import Request, Transcript

from .reading.message import role_of
from .reading.reader import Reader


class Format:
    """One way to spell a reply. Each method gives None for what is in another format."""

    def read(self, response: Json, history: Conversation) -> Reader | None:
        """What the agent did. `history` is the case's own messages, which some responses repeat."""
        return None

    def join(self, chunks: list[Json]) -> Json | None:
        """The whole response that the chunks of a stream spell."""
        return None


class Api(Format):
    """A format whose requests are written too."""

    # Its value of the `api` setting, if an `endpoint` can speak it.
    name: str | None = None
    path: str
    key_variable: str | None = None
    # A model's API, and not a service that is the agent itself.
    is_model = False

    def url(self, endpoint: str) -> str:
        """Where requests go, given a host, a base URL or the full URL."""
        address, mark, query = endpoint.partition("?")
        address = address.rstrip("/")
        if address.endswith(self.path):
            return address + mark + query
        version = "/v1" if address.count("/") == 2 else ""
        return address + version + self.path + mark + query

    def headers(self, key: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"} if key else {}

    def write_request(self, request: Request) -> Json:
        """The body, less its model. The sender leaves out a field that is None."""
        raise NotImplementedError

    def add_call_ids(self, response: Json) -> None:
        """Gives each call an id where the server gave none, so that its result can refer to it."""

    def native_turn(self, response: Json) -> list[Json]:
        """The model's turn as it came, in the messages or items that take it back in the next request."""
        return []


class ModelApi(Api):
    """A model's API. Its requests, responses and streams are each both read and written."""

    is_model = True
    # A pattern for the end of its path, behind any host.
    route: str

    def request_messages(self, body: Json) -> list[Json]:
        """The inverse of `write_request`, as far as the shared reader needs it: the system prompt, then the rest."""
        raise NotImplementedError

    def is_native(self, message: Json) -> bool:
        """Whether a message of a request is part of a turn that the model gave."""
        return role_of(message) == "assistant"

    def write(self, reply: Transcript) -> Json:
        """The response that `read` takes for this reply. Raises `ValueError` for a broken one."""
        raise NotImplementedError

    def split(self, response: Json) -> list[Json]:
        """The events of a stream that `join` takes for this response."""
        raise NotImplementedError


class Service(Api):
    """The command protocol, by POST."""

    name = "http"

    def url(self, endpoint: str) -> str:
        return endpoint

    def write_request(self, request: Request) -> Json:
        return request.written()


def turn_to_write(reply: Transcript) -> tuple[Turn, bool]:
    """A reply as one turn, and whether the token limit cut it off. No broken reply may be written as a sound one."""
    if reply.failure and reply.failure.cause != "truncated":
        raise ValueError(f"a failed reply cannot be written: {reply.failure.message}")
    native = reply.turns[-1].native if reply.turns else ()
    for call in reply.calls:
        if call.malformed or (call.hosted and not native):
            raise ValueError(f"the call {call} cannot be written: it is broken, or the provider's own")
    return Turn("assistant", reply.text, reply.with_ids().calls, native), reply.failure is not None


def alternating(
    conversation: Conversation, parts_of: Callable[[Turn | ToolCall], list[Json]], key: str, model_role: str
) -> list[Json]:
    """Messages of the user and the model in turn, with their parts under `key`. Results are the user's."""
    messages: list[Json] = []
    for each in conversation.in_order():
        speaker = each.role if isinstance(each, Turn) else "user"
        role = model_role if speaker == "assistant" else "user"
        parts = [] if speaker == "system" else parts_of(each)
        if messages and messages[-1]["role"] == role:
            messages[-1][key] += parts
        elif parts:
            messages.append({"role": role, key: parts})
    return messages
