"""Takes JSON apart, and objects when a value is not of the expected kind."""

from typing import Any

from sturdy_action.core import Json, describe


class UnknownShapeError(Exception):
    """Part of the reply cannot be read, and so could hide a call."""


def a_text(value: Any) -> str:
    if value is not None and not isinstance(value, str):
        raise UnknownShapeError(f"expected text, got {describe(value)}")
    return value or ""


def first(source: Json, *keys: str) -> Any:
    """SDK dumps hold unset keys as null, so values are tested, not keys."""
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


def only(value: Any, name: str) -> Json:
    listed = objects(value)
    if len(listed) != 1:
        fix = " Ask for one, and use `repeats` for more trials" if listed else ""
        raise UnknownShapeError(f"expected one item in `{name}`, got {len(listed)}.{fix}".rstrip("."))
    return listed[0]
