"""Declares a key of the case format once, as a field: the schema, the reader and the results file all follow from it.

class MaxChars(ReplyCheck):
    max_chars: Annotated[int | None, of_type("integer", "The longest reply.", minimum=0)] = None
"""

import functools
from collections.abc import Callable, Container
from keyword import iskeyword
from typing import Any, TypeVar, get_type_hints

from msgspec import Struct

from sturdy_action.core import REMARK_KEYS, Json, is_remark, listed

Built = TypeVar("Built")

WORD = {"type": ["string", "integer"], "pattern": r"\S"}


class Key(Struct, frozen=True, eq=False):
    schema: Json
    # From a value that fits the schema to the field's one spelling. It raises `ValueError` to refuse the value.
    read: Callable[[Any], Any] | None = None


def of_type(types: str | list[str], about: str, read: Callable[[Any], Any] | None = None, **more: Any) -> Key:
    return Key({"type": types, "description": about, **more}, read)


def flag(about: str) -> Key:
    return of_type("boolean", about)


def _texts(value: Any) -> tuple[str, ...]:
    return tuple(map(str, listed(value)))


def words(about: str, read: Callable[[Any], Any] = _texts, items: Json = WORD, fewest: int = 1, **more: Any) -> Key:
    """A list of words, or a single one."""
    return of_type(["array", "string", "integer"], about, read, items=items, pattern=r"\S", minItems=fewest, **more)


def closed_object(properties: Json, *required: str, **more: Any) -> Json:
    """The schema of an object with these keys, and no others but remarks."""
    schema = {"type": "object", "properties": properties, "required": list(required)}
    return {**schema, "patternProperties": {REMARK_KEYS: {}}, "additionalProperties": False, **more}


@functools.cache
def keys_of(holder: Any) -> dict[str, Key]:
    hints = get_type_hints(holder, include_extras=True)
    # A field such as `not_` stands for a key that is one of Python's own words.
    return {name.rstrip("_"): hint.__metadata__[0] for name, hint in hints.items() if hasattr(hint, "__metadata__")}


def schemas_of(holder: type) -> Json:
    return {name: key.schema for name, key in keys_of(holder).items()}


def build(holder: Callable[..., Built], written: Json, *leading: Any, apart: Container[str] = ()) -> Built:
    """An instance from its keys as they are written. A key that is neither declared nor read `apart` is an error."""
    keys = keys_of(holder)
    values = {}
    for name, value in written.items():
        if name not in apart and (name in keys or not is_remark(name)):
            values[f"{name}_" if iskeyword(name) else name] = read(value) if (read := keys[name].read) else value
    return holder(*leading, **values)
