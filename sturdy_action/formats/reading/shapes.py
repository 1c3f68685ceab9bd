"""Takes JSON apart, and puts a stream's pieces together. A value of the wrong kind raises."""

import itertools
from collections.abc import Collection
from typing import Any

from sturdy_action.core import Json, describe, listed


class UnknownShapeError(Exception):
    """Part of the reply cannot be read, and so could hide a call."""


def a_text(value: Any) -> str:
    if value is not None and not isinstance(value, str):
        raise UnknownShapeError(f"expected text, got {describe(value)}")
    return value or ""


def first(source: Json, *keys: str) -> Any:
    """The value of the first of these keys that is set. An SDK's dump has the others as null."""
    for key in keys:
        if key in source and source[key] is not None:
            return source[key]
    return None


def an_object(value: Any) -> Json:
    if value is not None and not isinstance(value, dict):
        raise UnknownShapeError(f"expected an object, got {describe(value)}")
    return value or {}


def objects(value: Any) -> list[Json]:
    if value is None:
        return []
    if not isinstance(value, list):
        raise UnknownShapeError(f"expected a list, got {describe(value)}")
    return [an_object(item) for item in value]


def steps_of(response: Json) -> list[Json]:
    steps = response.get("steps")
    return steps if isinstance(steps, list) and all(isinstance(step, dict) for step in steps) else []


def without(source: Json, *keys: str) -> Json:
    return {key: value for key, value in source.items() if key not in keys}


def unnested(part: Json) -> Json:
    """A part with the fields that it keeps under a key named like its type, such as `toolCall` in a `tool-call`."""
    if isinstance(kind := part.get("type"), str):
        for key, value in part.items():
            if isinstance(value, dict) and _letters(key) == _letters(kind):
                return {**without(part, key), **{name: each for name, each in value.items() if each is not None}}
    return part


def _letters(name: str) -> str:
    return name.replace("_", "").replace("-", "").lower()


def merged(pieces: list[Json], growing: Collection[str] = ()) -> Json:
    """One object from the pieces in which it was streamed.

    At any depth, a piece adds to the texts and lists under the keys in `growing`. Any other value replaces the one
    before it, unless it is empty.
    """
    by_key: dict[str, list[Any]] = {}
    for piece in pieces:
        for key, value in piece.items():
            values = by_key.setdefault(key, [])
            if value is not None:
                values.append(value)
    whole: Json = {}
    for key, values in by_key.items():
        if len(values) < 2:
            whole[key] = values[0] if values else None
        elif key in growing:
            whole[key] = _continued(values)
        elif all(isinstance(value, dict) for value in values):
            whole[key] = merged(values, growing)
        else:
            whole[key] = next(filter(None, reversed(values)), values[-1])
    return whole


def _continued(values: list[Any]) -> Any:
    """Texts as one text, and lists as one list. Where a stream has both, its texts are parts like the others."""
    if all(isinstance(value, str) for value in values):
        return "".join(values)
    items = (item for value in values for item in listed(value) if item != "")
    parts = [{"type": "text", "text": item} if isinstance(item, str) else item for item in items]
    whole: list[Any] = []
    for key, group in itertools.groupby(parts, _key_of_words):
        run = list(group)
        whole += [merged(run, (key,))] if key else run
    return whole


def _key_of_words(part: Any) -> str | None:
    """Where a part has its words, if it has nothing else that joining it with the next could lose."""
    if not isinstance(part, dict) or part.get("type") not in ("text", "thinking") or part["type"] not in part:
        return None
    others = without(part, "type", part["type"]).values()
    return None if any(value and isinstance(value, (str, list, dict)) for value in others) else str(part["type"])
