"""A trial's exchanges with its model, as a recording keeps them: readable, without secrets, and with nothing twice.

| Written | Stands for |
|---|---|
| `{"$shared": NAME}` | A prompt or a tool list, which the whole recording stores once |
| `{"$earlier": [START, STOP]}` | Messages, or lines of a long text, that the trial has had already |
| `{"$text": [...]}` | A long text, in lines |
| `{"$object": {...}}` | An object of the agent's own that looks like one of these |
"""

import base64
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from msgspec.structs import astuple

from sturdy_action.core import (
    Json,
    JsonError,
    compact_json,
    decoded,
    fingerprint,
    masked,
    parse_within_limits,
    redact,
    same_json,
)
from sturdy_action.core.lazy import hashlib
from sturdy_action.formats import events_in
from sturdy_action.model import EVENT_STREAM, JSON, Exchange, Hashes, ReplayNeeds

EXCHANGES_KEY, VARIABLES_KEY, START_UP_KEY = REPLAY_KEYS = ("_exchanges", "_variables", "_start_up")
# By name, the parts that a recording's entries share.
Shared = dict[str, Any]

_MARKS = frozenset(("$shared", "$earlier", "$text", "$object"))
_THE_SAME_IN_EVERY_CASE = ("tools", "system", "instructions", "systemInstruction", "system_instruction", "json_schema")
_CONVERSATIONS = ("messages", "input", "contents")
_LONG = 500
# A prompt that holds the conversation is new in every request, and no other case has it.
_MOST_PROMPTS_SHARED = 8
_LINE = rf"[^\n]{{{_LONG}}}|[^\n]*\n|[^\n]+"


class SecretInStreamError(Exception):
    """A secret is spread over a stream's events, where it cannot be masked."""


def share(kind: str, value: Any, shared: Shared) -> str:
    """Adds a part, and gives its name."""
    name = _name_of(kind, value)
    shared[name] = value
    return name


def _name_of(kind: str, value: Any) -> str:
    return f"{kind}-{fingerprint(value)}"


def is_intact(name: str, value: Any) -> bool:
    """Whether a part is as it was stored. A search and replace may have reached into it."""
    return name == _name_of(name.partition("-")[0], value)


def parts_behind(value: Any, shared: Mapping[str, Any]) -> set[str]:
    """The names of the shared parts that a value needs."""
    names = set(re.findall(r'"\$shared":"([\w-]+)"', compact_json(value).decode()))
    return names.union(*(parts_behind(shared.get(name), {}) for name in names))


def replay_fields(exchanges: Sequence[Exchange], replay_needs: ReplayNeeds, shared: Shared, spared: str) -> Json:
    """What an entry needs for a replay. Secrets in `spared` stay. Raises `SecretInStreamError`."""
    fields: Json = {EXCHANGES_KEY: list(map(_Packer(shared, spared).exchange, exchanges))}
    if replay_needs.variables:
        fields[VARIABLES_KEY] = dict(sorted(replay_needs.variables.items()))
    if replay_needs.start_up:
        start_up = list(map(_Packer(shared, "").exchange, replay_needs.start_up))
        fields[START_UP_KEY] = {"$shared": share("start", start_up, shared)}
    return fields


def exchanges_in(entry: Json, shared: Mapping[str, Any]) -> list[Exchange] | None:
    """None if it has none, or if they cannot be read whole."""
    return _unpacked(entry.get(EXCHANGES_KEY), shared)


def replay_needs_of(entries: Sequence[Json], shared: Mapping[str, Any]) -> ReplayNeeds:
    written = (each for entry in entries if isinstance(each := entry.get(VARIABLES_KEY), dict))
    variables = {name: held for each in written for name, held in each.items() if name.isidentifier()}
    parts = sorted(parts_behind([entry.get(START_UP_KEY) for entry in entries], {}))
    return ReplayNeeds(variables, tuple(each for name in parts for each in _unpacked(shared.get(name), shared) or ()))


def _unpacked(written: Any, shared: Mapping[str, Any]) -> list[Exchange] | None:
    try:
        return list(map(_Unpacker(shared).exchange, written))
    except (LookupError, TypeError, ValueError, AttributeError):
        return None


class _Table:
    """All the lists that a trial has had so far, end to end, so that a later one can name a stretch of them."""

    def __init__(self) -> None:
        self._items: list[Any] = []
        # Where each item first stands in the latest list that has it.
        self._places: dict[bytes, int] = {}

    def packed(self, items: Sequence[Any], pack: Callable[[Any], Any]) -> list[Any]:
        keys = [hashlib.sha256(compact_json(item)).digest() for item in items]
        written: list[Any] = []
        run: list[int] = []
        for key, item in zip(keys, items, strict=True):
            if run and self._items[run[1] : run[1] + 1] == [key]:
                run[1] += 1
            elif key in self._places and len(compact_json(item)) > len('{"$earlier": [0, 0]}'):
                run = [self._places[key], self._places[key] + 1]
                written.append({"$earlier": run})
            else:
                run = []
                written.append(pack(item))
        self._places.update(reversed([(key, place) for place, key in enumerate(keys, len(self._items))]))
        self._items += keys
        return written

    def unpacked(self, written: Sequence[Any], unpack: Callable[[Any], Any]) -> list[Any]:
        items = []
        for each in written:
            is_a_run = isinstance(each, dict) and "$earlier" in each
            items += self._items[slice(*each["$earlier"])] if is_a_run else [unpack(each)]
        self._items += items
        return items


class _Packer:
    def __init__(self, shared: Shared, spared: str) -> None:
        self._shared = shared
        self._spared = spared
        self._prompts: set[str] = set()
        self._messages, self._lines = _Table(), _Table()

    def exchange(self, exchange: Exchange) -> Json:
        written: Json = {"route": redact(exchange.route), "request": self._request(masked(exchange.body, self._spared))}
        written["hashes"] = "-".join(astuple(exchange.hashes))
        if exchange.status != 200:
            written["status"] = exchange.status
        if exchange.media_type == EVENT_STREAM and (events := events_in(exchange.answer)):
            return {**written, **self._stream(masked(events, self._spared))}
        if exchange.media_type != JSON:
            written["media_type"] = exchange.media_type
        try:
            text = exchange.answer.decode()
        except UnicodeError:
            return {**written, "base64": base64.b64encode(exchange.answer).decode()}
        try:
            answer = masked(parse_within_limits(text), self._spared)
        except JsonError:
            text = redact(text, self._spared)
            self._refuse_a_spread_secret(list(map(decoded, text.split("\n"))))  # it may be JSON Lines
            return {**written, "text": text}
        if isinstance(answer, list):  # as Gemini streams without `alt=sse`
            self._refuse_a_spread_secret(answer)
        return {**written, "answer": self._value(answer)}

    def _refuse_a_spread_secret(self, pieces: list[Any]) -> None:
        texts: dict[str, list[str]] = {}
        _gather_texts(pieces, "", texts)
        if any(redact(text, self._spared) != text for text in map("".join, texts.values())):
            raise SecretInStreamError

    def _request(self, body: Any) -> Any:
        if not isinstance(body, dict) or not _MARKS.isdisjoint(body):
            return self._value(body)

        def field(key: str) -> Any:
            is_a_list = _is_a_conversation(key, body[key])
            return self._messages.packed(body[key], self._value) if is_a_list else self._field(key, body)

        return _each_field(body, field)

    def _stream(self, events: list[Any]) -> Json:
        """Event by event, since an agent's code handles each. What all have in common is written once."""
        self._refuse_a_spread_secret([data for _, data in events])
        first, *others = [data for _, data in events if isinstance(data, dict)] or [{}]
        shared_keys = (
            key for key in first if others and all(key in each and same_json(each[key], first[key]) for each in others)
        )
        common = {key: first[key] for key in shared_keys}
        written = []
        for name, data in events:
            own = {key: value for key, value in data.items() if key not in common} if isinstance(data, dict) else data
            written.append([self._value(own)] if name == "message" else [self._value(own), name])
        return {"in_every_event": common, "events": written}

    def _value(self, value: Any) -> Any:
        if isinstance(value, str) and len(value) > _LONG:
            return {"$text": self._lines.packed(re.findall(_LINE, value), str)}
        if isinstance(value, list):
            return list(map(self._value, value))
        if not isinstance(value, dict):
            return value
        fields = _each_field(value, lambda key: self._field(key, value))
        return fields if _MARKS.isdisjoint(value) else {"$object": fields}

    def _field(self, key: str, holder: Json) -> Any:
        value = holder[key]
        is_a_prompt = key == "content" and holder.get("role") in ("system", "developer")
        if not value or not (is_a_prompt or key in _THE_SAME_IN_EVERY_CASE):
            return self._value(value)
        if isinstance(value, str):
            if value not in self._prompts and len(self._prompts) >= _MOST_PROMPTS_SHARED:
                return self._value(value)
            self._prompts.add(value)
            return {"$shared": share("prompt", value.splitlines(keepends=True), self._shared)}
        return {"$shared": share("tools" if key == "tools" else "blocks", value, self._shared)}


class _Unpacker:
    def __init__(self, shared: Mapping[str, Any]) -> None:
        self._shared = shared
        self._messages, self._lines = _Table(), _Table()

    def exchange(self, written: Json) -> Exchange:
        request = compact_json(self._request(written["request"]))
        media_type = str(written.get("media_type", JSON))
        if "events" in written:
            media_type = EVENT_STREAM
            answer = b"".join(self._event(written["in_every_event"], *each) for each in written["events"])
        elif "answer" in written:
            answer = compact_json(self._value(written["answer"]))
        else:
            answer = written["text"].encode() if "text" in written else base64.b64decode(written["base64"])
        hashes = Hashes(*written["hashes"].split("-"))
        return Exchange(str(written["route"]), request, int(written.get("status", 200)), media_type, answer, hashes)

    def _request(self, body: Any) -> Any:
        if not isinstance(body, dict) or not _MARKS.isdisjoint(body):
            return self._value(body)

        def field(key: str) -> Any:
            is_a_list = _is_a_conversation(key, body[key])
            return self._messages.unpacked(body[key], self._value) if is_a_list else self._value(body[key])

        return _each_field(body, field)

    def _event(self, common: Json, written: Any, name: str = "") -> bytes:
        data = self._value(written)
        if not isinstance(data, str):
            data = compact_json({**common, **data} if isinstance(data, dict) else data).decode()
        lines = [f"event: {name}"] if name else []
        return "\n".join([*lines, *(f"data: {line}" for line in data.split("\n")), "\n"]).encode()

    def _value(self, written: Any) -> Any:
        if isinstance(written, list):
            return list(map(self._value, written))
        if not isinstance(written, dict):
            return written
        if "$text" in written:
            return "".join(self._lines.unpacked(written["$text"], str))
        if name := written.get("$shared"):
            return "".join(self._shared[name]) if name.startswith("prompt-") else self._shared[name]
        fields = written.get("$object", written)
        return _each_field(fields, lambda key: self._value(fields[key]))


def _each_field(fields: Json, convert: Callable[[str], Any]) -> Json:
    """Converts them in sorted order, since a formatter may sort a recording's keys."""
    converted = {key: convert(key) for key in sorted(fields)}
    return {key: converted[key] for key in fields}


def _is_a_conversation(key: str, value: Any) -> bool:
    return key in _CONVERSATIONS and isinstance(value, list)


def _gather_texts(value: Any, place: str, texts: dict[str, list[str]]) -> None:
    """The strings at each place, in order, as a client would join them."""
    if isinstance(value, str):
        texts.setdefault(place, []).append(value)
    elif isinstance(value, list):
        for item in value:
            _gather_texts(item, place, texts)
    elif isinstance(value, dict):
        for key, item in value.items():
            _gather_texts(item, f"{place}.{key}", texts)
