"""How one argument differs from what is expected. It is put into words only if somebody reads it."""

from typing import Any, Literal

from msgspec import Struct

from sturdy_action.core import describe
from sturdy_action.model import Cause
from sturdy_action.tools import Shape

Path = tuple[str | int, ...]

ABSENT = object()


class Difference(Struct, frozen=True):
    place: Path
    expected: Any
    actual: Any
    # "value": `expected` is an exact value. "wish": it is words. "forbidden": the argument must not be there.
    kind: Literal["value", "wish", "forbidden"]

    @property
    def cause(self) -> Cause:
        return "forbidden_argument" if self.kind == "forbidden" else "wrong_argument"

    def __str__(self) -> str:
        if self.kind == "forbidden":
            return f"is forbidden, got {describe(self.actual)}"
        wanted = describe(self.expected) if self.kind == "value" else self.expected
        return f"expected {wanted}, got {'nothing' if self.actual is ABSENT else describe(self.actual)}"


def exact_difference(expected: Any, actual: Any, shape: Shape, path: Path) -> Difference:
    """Points at the one field that differs, where a large value would hide it."""
    keys: Any = ()
    if isinstance(expected, dict) and isinstance(actual, dict):
        if expected.keys() == {key for key in actual if key in expected or shape.gives(actual, key)}:
            keys = expected
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        keys = range(len(expected))
    for key in keys:
        if not shape.child(key).same(expected[key], actual[key]):
            return exact_difference(expected[key], actual[key], shape.child(key), (*path, key))
    return Difference(path, expected, actual, "value")
