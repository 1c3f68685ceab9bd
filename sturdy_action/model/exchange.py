"""One request of an agent to its model, with the answer."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import msgspec
from msgspec import Struct

from sturdy_action.core import masked, same_json
from sturdy_action.core.lazy import hashlib

JSON = "application/json"
EVENT_STREAM = "text/event-stream"
# The simulated user's words are kept as answers to this route, so that they are shared and replayed as a model's are.
USER_ROUTE = "the simulated user"


Held = Literal["address", "key"]


class Hashes(Struct, frozen=True, array_like=True):
    """Of what else decides the answer to a request. A recording keeps only these of it."""

    # Where it went. Empty in a replay if a variable gave that, since one model is served from many addresses.
    address: str = ""
    # The headers by which a gateway picks a model.
    routing: str = ""
    # A model fills in a schema's properties in their order. The order of other keys means nothing.
    order: str = ""

    def difference(self, other: "Hashes") -> str | None:
        """In words that follow the request's name."""
        if self.address and other.address and self.address != other.address:
            return "goes to another address"
        if self.routing != other.routing:
            return "has other headers that choose a model"
        return "has a schema whose properties are in another order" if self.order != other.order else None


class Exchange(Struct, frozen=True):
    # The method, and the path within the API, such as `POST chat/completions`.
    route: str
    # Compact JSON. Bytes take a fraction of the memory that the parsed value does.
    request: bytes
    status: int = 200
    media_type: str = JSON
    answer: bytes = b""
    hashes: Hashes = Hashes()
    # The rest is never stored. A hash of the request's address and headers:
    destination: str = ""
    # When the exchange began and ended.
    span: tuple[float, float] = (0, 0)
    # The answer's.
    headers: tuple[tuple[str, str], ...] = ()

    @property
    def body(self) -> Any:
        return msgspec.json.decode(self.request)

    def asks_the_same(self, other: "Exchange") -> bool:
        """Whether a model would see no difference. Secrets are left out, since a recording has none."""
        if self.route != other.route or self.hashes.difference(other.hashes):
            return False
        return self.request == other.request or same_json(masked(self.body), masked(other.body))


class ReplayNeeds(Struct, frozen=True):
    """What an agent needs, besides each trial's answers, to run with no model and no key."""

    # The variables that held its model's address or key, by name.
    variables: Mapping[str, Held] = {}
    # What it asks once for each process: while it loads, or on first use.
    start_up: tuple[Exchange, ...] = ()


def answers_id(exchanges: Sequence[Exchange]) -> str:
    """The same for two trials that had the same exchanges. Empty if there were none with a model."""
    if all(each.route == USER_ROUTE for each in exchanges):
        return ""
    return hashlib.sha256(b"\0".join(sorted(each.request + each.answer for each in exchanges))).hexdigest()[:12]
