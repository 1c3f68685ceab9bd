"""Whether one call's arguments are the expected ones."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from sturdy_action.core import describe, json_type, show
from sturdy_action.suite import ExpectedCall, Matcher, Shape, search_pattern

Path = tuple[str | int, ...]


class Mismatch(NamedTuple):
    path: Path
    expected: Any
    actual: Any
    # "value": `expected` is an exact value. "wish": it is words. "forbidden": the argument must not be there.
    kind: str

    def __str__(self) -> str:
        if self.kind == "forbidden":
            return f"is forbidden, got {describe(self.actual)}"
        wanted = describe(self.expected) if self.kind == "value" else self.expected
        return f"expected {wanted}, got {'nothing' if self.actual is _ABSENT else describe(self.actual)}"


_ABSENT = object()


def fits(expected: ExpectedCall, arguments: dict[str, Any], shape: Shape) -> bool:
    for name, value in expected.get("arguments", {}).items():
        if value != arguments.get(name, _ABSENT):  # the commonest answer, at the least cost
            return False
        if type(value) is not str and not shape.child(name).same(value, arguments[name]):
            return False
    is_exact = "arguments_match" not in expected and "forbidden_arguments" not in expected
    return is_exact or next(mismatches(expected, arguments, shape), None) is None


def mismatches(expected: ExpectedCall, arguments: dict[str, Any], shape: Shape) -> Iterator[Mismatch]:
    """Lazy, so that asking whether there is any costs no wording."""
    for name, value in expected.get("arguments", {}).items():
        actual = arguments.get(name, _ABSENT)
        if not shape.child(name).same(value, actual):
            yield _innermost(value, actual, shape.child(name), (name,))
    if "arguments_match" in expected:
        yield from _fields(expected["arguments_match"], arguments, shape, ())
    forbidden = expected.get("forbidden_arguments", [])
    for name in forbidden:
        if name in arguments and (isinstance(forbidden, list) or forbidden[name] == arguments[name]):
            yield Mismatch((name,), None, arguments[name], "forbidden")


def _innermost(expected: Any, actual: Any, shape: Shape, path: Path) -> Mismatch:
    """Points at the one field that differs, where a large value would hide it."""
    keys: Any = ()
    if isinstance(expected, dict) and isinstance(actual, dict) and expected.keys() == actual.keys():
        keys = expected
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        keys = range(len(expected))
    for key in keys:
        if not shape.child(key).same(expected[key], actual[key]):
            return _innermost(expected[key], actual[key], shape.child(key), (*path, key))
    return Mismatch(path, expected, actual, "value")


def _fields(matchers: dict[str, Matcher], value: dict[str, Any], shape: Shape, path: Path) -> Iterator[Mismatch]:
    for name, matcher in matchers.items():
        if name in value:
            yield from _match(matcher, value[name], shape.child(name), (*path, name))
        elif not matcher.get("optional"):
            yield Mismatch((*path, name), "a value", _ABSENT, "wish")


def _match(matcher: Matcher, value: Any, shape: Shape, path: Path) -> Iterator[Mismatch]:
    if wish := _unmet_scalar_wish(matcher, value, shape) or _unmet_container_wish(matcher, value):
        yield Mismatch(path, wish, value, "wish")
        return
    if "fields" in matcher:
        yield from _fields(matcher["fields"], value, shape, path)
    for index, inner in enumerate(matcher.get("items", ())):
        yield from _match(inner, value[index], shape.child(index), (*path, index))
    for index, item in enumerate(value if "each" in matcher else ()):
        yield from _match(matcher["each"], item, shape.child(index), (*path, index))
    if "any_of" in matcher:
        yield from min((list(_match(inner, value, shape, path)) for inner in matcher["any_of"]), key=len)


def _unmet_scalar_wish(matcher: Matcher, value: Any, shape: Shape) -> str | None:
    named, kind = matcher.get("type", []), json_type(value)
    types = [named] if isinstance(named, str) else named
    if types and kind not in types and not (kind == "integer" and "number" in types):
        return " or ".join(types)
    if "contains" in matcher and not (kind == "string" and matcher["contains"].casefold() in value.casefold()):
        return f"a string that contains {show(matcher['contains'])}"
    if "regex" in matcher and not (kind == "string" and search_pattern(matcher["regex"], value)):
        return f"a string that matches /{matcher['regex']}/"
    is_number = kind in ("integer", "number")
    if "one_of" in matcher and not any(
        shape.same(option, value) or ("number" in types and is_number and type(option) is not bool and option == value)
        for option in matcher["one_of"]
    ):
        return f"one of {show(matcher['one_of'])}"
    if "min" in matcher and not (is_number and value >= matcher["min"]):
        return f"a number of at least {matcher['min']}"
    if "max" in matcher and not (is_number and value <= matcher["max"]):
        return f"a number of at most {matcher['max']}"
    return None


def _unmet_container_wish(matcher: Matcher, value: Any) -> str | None:
    if "fields" in matcher and not isinstance(value, dict):
        return "an object"
    if "each" in matcher and not isinstance(value, list):
        return "an array"
    if "items" in matcher and not (isinstance(value, list) and len(value) == len(matcher["items"])):
        return f"an array of length {len(matcher['items'])}"
    return None
