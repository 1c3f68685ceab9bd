"""What a module for a provider or a framework fills in."""

from sturdy_action.conversation import Conversation
from sturdy_action.core import Json
from sturdy_action.model import Request

from .reading import Reader


class Format:
    """One way to spell a reply. Each method gives None for what is in another format."""

    def read(self, response: Json, history: Conversation) -> Reader | None:
        """`history` is the case's own messages, which some responses repeat."""
        return None

    def join(self, chunks: list[Json]) -> Json | None:
        """The whole response that the chunks of a stream spell."""
        return None


class Api(Format):
    """A format that is written too, so that an `endpoint` can speak it."""

    # Its value of the `api` setting.
    name: str
    path: str
    key_variable: str | None
    # A model's API, and not a service that is the agent itself.
    is_model = True

    def url(self, endpoint: str) -> str:
        """Takes a host, a base URL or the full URL."""
        address, mark, query = endpoint.partition("?")
        address = address.rstrip("/")
        if not address.endswith(self.path):
            address += ("/v1" if address.count("/") == 2 else "") + self.path
        return address + mark + query

    def headers(self, key: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"} if key else {}

    def body(self, request: Request) -> Json:
        """The request, less its model. A field that is None is left out."""
        raise NotImplementedError

    def add_call_ids(self, response: Json) -> None:
        """Where the server gave none, so that the turn can go back as it came and its results can refer to it."""

    def native_turn(self, response: Json) -> list[Json]:
        """The model's turn as it came, which `body` finds again in a turn's `native`."""
        return []


class Service(Api):
    """The command protocol, by POST."""

    name = "http"
    key_variable = None
    is_model = False

    def url(self, endpoint: str) -> str:
        return endpoint

    def body(self, request: Request) -> Json:
        return request.written()
