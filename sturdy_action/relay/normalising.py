"""A request as the relay keeps it: what is compared, without what varies by itself and without its keys."""

import hashlib
import re
from collections.abc import Container, Iterable, Iterator
from email.message import Message
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from sturdy_action.core import Json, JsonError, add_secrets_from, compact_json, fingerprint, parse_within_limits

# They tell a provider who is asking, and the model never sees them.
_ABOUT_THE_CALLER = ("metadata", "user", "safety_identifier", "prompt_cache_key")
_CONVERSATION = ("messages", "input", "contents")
# They change from one request or release to the next, and steer nothing.
_INCIDENTAL_HEADER = (
    r"(?i)x-stainless-.*|x-goog-api-client|user-agent|host|content-length|(x-)?idempotency-key"
    r"|traceparent|tracestate|baggage|sentry-trace|x-(client-)?request-id"
)
_ROUTING_HEADER = r"(?i)model|rout|provider|config|target|deployment|custom-host|anthropic-beta"
_HOLDS_A_KEY = r"(?i)authorization|api[_-]?key"


def split_address(url: str, upstreams: Iterable[str]) -> tuple[str, str]:
    """The upstream's own address with the API's version, and the path below that."""
    address = url.partition("?")[0].rstrip("/")
    base = max((each for each in upstreams if address.startswith(f"{each}/")), key=len, default="")
    path = address.removeprefix(base) if base else urlsplit(address).path
    path = re.sub(r"^.*?/v[0-9][a-z0-9]*/", "", path).lstrip("/")
    return address.removesuffix(path), path


def routing_of(headers: Message, from_variables: Container[str]) -> str:
    """A hash of the headers by which a gateway picks a model. What a variable holds may differ on another machine."""
    named = [(name.lower(), value) for name, value in headers.items() if re.search(_ROUTING_HEADER, name)]
    routing = sorted(pair for pair in named if pair[1] not in from_variables and not pair[0].endswith(("key", "token")))
    return fingerprint(routing) if routing else ""


def destination_of(url: str, headers: Message) -> str:
    """A hash of all that may steer a request to one model or another."""
    return fingerprint([url, sorted(pair for pair in headers.items() if not re.fullmatch(_INCIDENTAL_HEADER, pair[0]))])


def keys_in(url: str, headers: Message) -> list[str]:
    keys = [value.split()[-1] for name, value in headers.items() if value.strip() and re.search(_HOLDS_A_KEY, name)]
    return keys + [value for name, value in parse_qsl(urlsplit(url).query) if name == "key"]


def as_compared(body: bytes, headers: Message) -> tuple[bytes, str]:
    """The body as JSON, and a hash of the order of its schemas' properties.

    An upload is known by its hash alone. A key in the body is a secret from now on.
    """
    try:
        value = parse_within_limits(body.decode(), unique_keys=False) if body else None
    except (JsonError, UnicodeError):
        boundary = headers.get_boundary() or ""
        value = {"sha256": hashlib.sha256(body.replace(boundary.encode(), b"")).hexdigest()}
    if not isinstance(value, dict):
        return compact_json(value), ""
    value = {key: item for key, item in value.items() if key not in _ABOUT_THE_CALLER}
    orders = []
    for name, fields in _objects_in({key: item for key, item in value.items() if key not in _CONVERSATION}):
        if name == "properties":
            orders.append(list(fields))
        # Such as the token or the headers with which a provider reaches an MCP server.
        keys = (key for key in fields if name == "headers" or re.search(_HOLDS_A_KEY, key))
        add_secrets_from({key: fields[key] for key in keys if isinstance(fields[key], str)})
    return compact_json(value), fingerprint(sorted(orders)) if orders else ""


def _objects_in(value: Any, name: str = "") -> Iterator[tuple[str, Json]]:
    """Each object at any depth, with the key that holds it."""
    if isinstance(value, dict):
        yield name, value
        for key, item in value.items():
            yield from _objects_in(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _objects_in(item)
