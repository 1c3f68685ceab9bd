"""One request of an agent to its model, with the answer."""

from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import Struct

from sturdy_action.core import masked
from sturdy_action.core.lazy import hashlib

JSON = "application/json"
EVENT_STREAM = "text/event-stream"


class Exchange(Struct, frozen=True):
    # The method and the end of the path, such as `POST chat/completions`.
    route: str
    # Compact JSON. Bytes take a fraction of the memory that the parsed value does.
    request: bytes
    status: int = 200
    media_type: str = JSON
    answer: bytes = b""
    # These two are never stored: a hash of the address and the headers, and when the exchange began and ended.
    destination: str = ""
    span: tuple[float, float] = (0, 0)

    @property
    def body(self) -> Any:
        return msgspec.json.decode(self.request)

    def asks_the_same(self, other: "Exchange") -> bool:
        """Whether a model would see no difference. Secrets are left out, since a recording has none."""
        if self.route != other.route:
            return False
        return self.request == other.request or _comparable(self.body) == _comparable(other.body)


class Rehearsal(Struct, frozen=True):
    """What an agent needs, besides each trial's answers, to run with no model and no key."""

    # The names of the variables that held its model's address and key.
    variables: tuple[str, ...] = ()
    # What it asked while it loaded, before any case.
    start_up: tuple[Exchange, ...] = ()


def _comparable(body: Any) -> bytes:
    return msgspec.json.encode(_with_ordered_properties(masked(body)), order="sorted")


def _with_ordered_properties(value: Any, key: str = "") -> Any:
    """A model fills in a schema's properties in their order. The order of other keys means nothing."""
    if isinstance(value, list):
        return list(map(_with_ordered_properties, value))
    if not isinstance(value, dict):
        return value
    fields = {name: _with_ordered_properties(item, name) for name, item in value.items()}
    return list(fields.items()) if key == "properties" else fields


def answers_id(exchanges: Iterable[Exchange]) -> str:
    """The same for two trials that had the same exchanges. Empty if there were none."""
    parts = sorted(each.request + each.answer for each in exchanges)
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:12] if parts else ""
