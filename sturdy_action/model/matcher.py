"""Matchers for a value, such as an argument's, and how a value differs from what is expected."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

from msgspec import Struct, field
from msgspec.structs import replace

from sturdy_action.core import (
    Json,
    describe,
    fold,
    has_word,
    json_type,
    listed,
    masked_under,
    maximum_matching,
    pattern_error,
    search_pattern,
    show,
    shown_all,
    suggest,
)
from sturdy_action.tools import ABSENT, Shape

from .keys import Key, build, flag, of_type, words
from .verdict import Cause

Path = tuple[str | int, ...]

_MATCHER = {"$ref": "#/definitions/matcher"}
_MATCHER_OR_VALUE = {"if": {"type": "object"}, "then": _MATCHER}
_TYPE = {"enum": ["string", "integer", "number", "boolean", "array", "object", "null"]}
_IMPLIED_TYPES = {
    **dict.fromkeys(("contains", "mentions", "regex"), "string"),
    **dict.fromkeys(("min", "max"), "number"),
    **dict.fromkeys(("items", "each", "includes"), "array"),
    "fields": "object",
}


class Difference(Struct, frozen=True):
    """One thing that is off. It is put into words only if somebody reads it."""

    place: Path
    expected: Any
    actual: Any
    # "value": `expected` is an exact value. "wish": it is words. "forbidden": the argument must not be there.
    kind: Literal["value", "wish", "forbidden"]
    # The argument was left out, so `actual` is the schema's default.
    is_default: bool = False

    @property
    def cause(self) -> Cause:
        return "forbidden_argument" if self.kind == "forbidden" else "wrong_argument"

    def __str__(self) -> str:
        key = self.place[-1] if self.place else ""
        got = "nothing" if self.actual is ABSENT else describe(masked_under(key, self.actual))
        if self.is_default:
            got = f"nothing, so it has its default, {got}"
        if self.kind == "forbidden":
            return f"is forbidden, got {got}"
        return f"expected {describe(self.expected) if self.kind == 'value' else self.expected}, got {got}"


def exact_differences(expected: Any, value: Json, name: str, shape: Shape, path: Path) -> Iterator[Difference]:
    """How one field of an object differs from an exact value, if it does."""
    if shape.holds(value, name, expected):
        return
    is_default = is_by_default(value, name, shape)
    for difference in _innermost(expected, shape.meant(value, name), shape.child(name), (*path, name)):
        yield replace(difference, is_default=True) if is_default else difference


def is_by_default(value: Json, name: str, shape: Shape) -> bool:
    return not shape.gives(value, name) and shape.default(value, name) is not ABSENT


def _innermost(expected: Any, actual: Any, shape: Shape, path: Path) -> Iterator[Difference]:
    """Of two values that differ: points at each field or item that does, where a large value would hide it."""
    within = _differences_within(expected, actual, shape, path)
    yield next(within, None) or Difference(path, expected, actual, "value")
    yield from within


def _differences_within(expected: Any, actual: Any, shape: Shape, path: Path) -> Iterator[Difference]:
    if isinstance(expected, dict) and isinstance(actual, dict):
        is_comparable = all(shape.meant(actual, key) is not ABSENT for key in expected)
        if is_comparable and not any(shape.adds(actual, key) for key in actual.keys() - expected.keys()):
            for key, item in expected.items():
                yield from exact_differences(item, actual, key, shape, path)
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        for index, pair in enumerate(zip(expected, actual, strict=True)):
            if not shape.child(index).same(*pair):
                yield from _innermost(*pair, shape.child(index), (*path, index))


def _read(written: Any) -> "Matcher":
    """Where a plain value is allowed, it stands for itself."""
    return build(Matcher, written) if isinstance(written, dict) else Matcher(one_of=[written])


def _list_key(about: str, **more: int) -> Key:
    return of_type("array", about, lambda written: tuple(map(_read, written)), items=_MATCHER, **more)


def matchers_key(about: str, *, or_values: bool = False) -> Key:
    schema: Json = {"type": "object", "description": about, "additionalProperties": _MATCHER}
    if or_values:
        schema |= {"additionalProperties": _MATCHER_OR_VALUE, "minProperties": 1}
    return Key(schema, lambda named: {name: _read(matcher) for name, matcher in named.items()})


_INCLUDES = Key(
    {"description": "A list with an item of its own for each of these.", "items": _MATCHER_OR_VALUE, "minItems": 1}
    | _MATCHER_OR_VALUE,
    lambda written: tuple(map(_read, listed(written))),
)
_NOT = Key({"description": "A value that does not fit this.", **_MATCHER_OR_VALUE}, _read)


class Matcher(Struct, frozen=True, omit_defaults=True):
    """`{contains: piano}`, `{min: 1, max: 5}`: all of a matcher's keys must hold."""

    contains: Annotated[str, of_type("string", "A string that holds this text, ignoring case.", minLength=1)] = ""
    mentions: Annotated[tuple[str, ...], words("A string that has each of these words or numbers.")] = ()
    regex: Annotated[str, of_type("string", "A string in which this pattern is found.", minLength=1)] = ""
    one_of: Annotated[list[Any], of_type("array", "Exactly one of these values.", minItems=1)] = []
    any: Annotated[bool, Key({"const": True, "description": "Any value that the tool's schema allows."})] = False
    min: Annotated[float | None, of_type("number", "A number that is at least this.")] = None
    max: Annotated[float | None, of_type("number", "A number that is at most this.")] = None
    fields: Annotated["dict[str, Matcher] | None", matchers_key("An object whose fields fit these matchers.")] = None
    items: Annotated["tuple[Matcher, ...] | None", _list_key("A list with one item for each matcher, in order.")] = None
    any_order: Annotated[bool, flag("The `items` pair up in any order.")] = False
    each: Annotated["Matcher | None", Key(_MATCHER, _read)] = None
    includes: Annotated["tuple[Matcher, ...] | None", _INCLUDES] = None
    not_: Annotated["Matcher | None", _NOT] = field(default=None, name="not")
    any_of: Annotated["tuple[Matcher, ...]", _list_key("A value that fits one of these matchers.", minItems=1)] = ()
    type: Annotated[str | list[str], Key({"anyOf": [_TYPE, {"type": "array", "items": _TYPE, "minItems": 1}]})] = []
    optional: Annotated[bool, flag("The argument may be left out.")] = False

    @property
    def names_null(self) -> bool:
        return None in self.one_of or "null" in listed(self.type) or any(inner.names_null for inner in self.any_of)

    def __str__(self) -> str:
        """In words, such as `a number of at least 1`."""
        wishes = [*self._scalar_wishes(), *self._inner_wishes()]
        if self.type:
            wishes.append(f"of type {' or '.join(listed(self.type))}")
        words = " and ".join(wishes) or "any value"
        return f"{words}, or left out" if self.optional else words

    def _scalar_wishes(self) -> Iterator[str]:
        if self.contains:
            yield f"a string that contains {show(self.contains)}"
        if self.mentions:
            yield f"a string that mentions {shown_all(self.mentions, 'and')}"
        if self.regex:
            yield f"a string that matches /{self.regex}/"
        if self.one_of:
            yield shown_all(self.one_of, "or")
        ends = [f"{word} {end}" for word, end in (("at least", self.min), ("at most", self.max)) if end is not None]
        if ends:
            yield f"a number of {' and '.join(ends)}"

    def _inner_wishes(self) -> Iterator[str]:
        if self.fields is not None:
            yield f"an object ({fields_in_words(self.fields) or 'with any fields'})"
        if self.items is not None:
            order = ", in any order" if self.any_order else ""
            yield f"a list of ({'; '.join(map(str, self.items)) or 'nothing'}){order}"
        if self.each:
            yield f"a list in which each item is {self.each}"
        if self.includes:
            yield f"a list that includes {' and '.join(map(str, self.includes))}"
        if self.not_:
            yield f"anything but {self.not_}"
        if self.any_of:
            yield f"either {', or '.join(map(str, self.any_of))}"

    def fits(self, value: Any, shape: Shape) -> bool:
        return not any(self.differences(value, shape, ()))

    def differences(self, value: Any, shape: Shape, path: Path) -> Iterator[Difference]:
        wish = self._unmet_scalar_wish(value, shape) or self._unmet_container_wish(value)
        if wish := wish or self._unmet_inner_wish(value, shape):
            yield Difference(path, wish, value, "wish")
            return
        yield from field_differences(self.fields or {}, value, shape, path)
        for index, inner in zip(self._places(value, shape), self.items or (), strict=True):
            yield from inner.differences(value[index], shape.child(index), (*path, index))
        if self.each:
            for index, item in enumerate(value):
                yield from self.each.differences(item, shape.child(index), (*path, index))
        yield from min((list(inner.differences(value, shape, path)) for inner in self.any_of), key=len, default=[])

    def _places(self, value: Any, shape: Shape) -> Sequence[int]:
        """For each of `items`, the item that it is held against: one that fits, as far as there are any."""
        places = range(len(self.items or ()))
        if not self.any_order:
            return places
        paired = _paired(self.items or (), value, shape)
        left = iter(sorted(set(places) - set(paired.values())))
        return [paired[index] if index in paired else next(left) for index in places]

    def _unmet_scalar_wish(self, value: Any, shape: Shape) -> str | None:
        types = listed(self.type)
        kind = json_type(value)
        if types and kind not in types and not (kind == "integer" and "number" in types):
            return " or ".join(types)
        if self.contains and not (kind == "string" and self.contains.casefold() in value.casefold()):
            return f"a string that contains {show(self.contains)}"
        if lacking := [word for word in self.mentions if not (kind == "string" and has_word(fold(value), word))]:
            return f"a string that mentions {' and '.join(map(show, lacking))}"
        if self.regex and not (kind == "string" and search_pattern(self.regex, value)):
            return f"a string that matches /{self.regex}/"
        is_number = kind in ("integer", "number")
        if self.one_of and not any(
            shape.same(each, value) or ("number" in types and is_number and type(each) is not bool and each == value)
            for each in self.one_of
        ):
            return f"one of {show(self.one_of)}"
        if self.min is not None and not (is_number and value >= self.min):
            return f"a number of at least {self.min}"
        if self.max is not None and not (is_number and value <= self.max):
            return f"a number of at most {self.max}"
        return None

    def _unmet_container_wish(self, value: Any) -> str | None:
        if self.fields is not None and not isinstance(value, dict):
            return "an object"
        if (self.each or self.includes) and not isinstance(value, list):
            return "an array"
        if self.items is not None and not (isinstance(value, list) and len(value) == len(self.items)):
            return f"an array of length {len(self.items)}"
        return None

    def _unmet_inner_wish(self, value: Any, shape: Shape) -> str | None:
        if self.includes:
            paired = _paired(self.includes, value, shape)
            if missing := [str(each) for index, each in enumerate(self.includes) if index not in paired]:
                return f"a list that includes {' and '.join(missing)}"
        return f"anything but {self.not_}" if self.not_ and self.not_.fits(value, shape) else None

    def errors(self, shape: Shape) -> Iterator[str]:
        """Why no value of this shape could fit, or why every one would."""
        if self == Matcher(optional=self.optional):
            yield "checks nothing. Give it `contains`, `regex`, `one_of`, `min`, `max`, `fields` or `any: true`."
        if self.any_order and self.items is None:
            yield "has `any_order` but no `items`. List a matcher for each item."
        if self.regex and (message := pattern_error(self.regex)):
            yield f"is broken: {message}"
        if self.min is not None and self.max is not None and self.min > self.max:
            yield "has `min` above `max`. Swap them."
        if not self._types_can_agree(shape):
            yield "asks for a type that the tool's schema, or the rest of the matcher, rules out. Correct one of them."
        if self.not_ and (error := self.not_._error_under_not(shape)):
            yield error
        yield from self._inner_errors(shape)

    def _error_under_not(self, shape: Shape) -> str | None:
        if self.any:
            return "has `not: {any: true}`, which no value fits. To rule an argument out, use `forbidden_arguments`."
        if len(self.one_of) == 1 and isinstance(self.one_of[0], list):
            return "has a list under `not`. Write `not: {one_of: [...]}`, or `not: {includes: ...}` for items."
        if odd := [each for each in self.one_of if shape.types and json_type(each) not in shape.types]:
            return f"rules out {describe(odd[0])}, which the schema does not allow anyway. Correct its type."
        return None

    def _inner_errors(self, shape: Shape) -> Iterator[str]:
        for name, inner in (self.fields or {}).items():
            if shape.allows(name):
                yield from inner.errors(shape.child(name))
            else:
                yield f"names the field `{name}`, which is not in the tool's schema. {suggest(name, shape.listed)}"
        for index, inner in enumerate(self.items or ()):
            yield from inner.errors(shape.child(index))
        for inner in filter(None, (self.each, *(self.includes or ()))):
            yield from inner.errors(shape.child(0))
        for inner in filter(None, (self.not_, *self.any_of)):
            yield from inner.errors(shape)

    def _types_can_agree(self, shape: Shape) -> bool:
        blank = Matcher()
        demands = [shape.types, set(listed(self.type))]
        demands += [{implied} for key, implied in _IMPLIED_TYPES.items() if getattr(self, key) != getattr(blank, key)]
        widened = [types | {"integer"} if "number" in types else types for types in demands if types]
        return not widened or bool(set.intersection(*widened))


def _paired(matchers: Sequence[Matcher], items: list[Any], shape: Shape) -> dict[int, int]:
    """For as many of the matchers as possible, an item of their own."""
    return maximum_matching([[n for n, item in enumerate(items) if m.fits(item, shape.child(n))] for m in matchers])


def fields_in_words(matchers: dict[str, Matcher]) -> str:
    return "; ".join(f"{name} is {matcher}" for name, matcher in matchers.items())


def field_differences(matchers: dict[str, Matcher], value: Json, shape: Shape, path: Path) -> Iterator[Difference]:
    for name, matcher in matchers.items():
        if shape.gives(value, name) or (name in value and matcher.names_null):
            yield from matcher.differences(value[name], shape.child(name), (*path, name))
        elif matcher.optional:
            continue
        elif is_by_default(value, name, shape) and not matcher.any:
            found = matcher.differences(shape.meant(value, name), shape.child(name), (*path, name))
            yield from (replace(each, is_default=True) for each in found)
        else:
            yield Difference((*path, name), "a value", value.get(name, ABSENT), "wish")
