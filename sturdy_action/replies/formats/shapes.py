"""Takes JSON apart, and objects when a value is not of the expected kind."""

from __future__ import annotations

from typing import Any

from sturdy_action.core import describe

Json = dict[str, Any]


class UnknownShapeError(Exception):
    """Part of the reply cannot be read, and so could hide a call."""


def a_text(value: Any) -> str:
    if not isinstance(value, str | None):
        raise UnknownShapeError(f"expected text, got {describe(value)}")
    return value or ""


def first(source: Json, *keys: str) -> Any:
    """SDK dumps hold unset keys as null, so values are tested, not keys."""
    return next((source[key] for key in keys if source.get(key) is not None), None)


def an_object(value: Any) -> Json:
    if not isinstance(value, dict | None):
        raise UnknownShapeError(f"expected an object, got {describe(value)}")
    return value or {}


def objects(value: Any) -> list[Json]:
    if not isinstance(value, list | None):
        raise UnknownShapeError(f"expected a list, got {describe(value)}")
    return [an_object(item) for item in value or []]


def only(value: Any, name: str) -> Json:
    listed = objects(value)
    if len(listed) != 1:
        fix = " Ask for one, and use `repeats` for more trials" if listed else ""
        raise UnknownShapeError(f"expected one item in `{name}`, got {len(listed)}.{fix}".rstrip("."))
    return listed[0]
