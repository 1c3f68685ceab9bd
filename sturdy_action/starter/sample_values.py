"""The arguments of one call: values that fit the schema, that a person might give, and that all differ."""

import functools
import re
from collections.abc import Iterable, Iterator
from typing import Any

from sturdy_action.checks.meaning import in_words
from sturdy_action.core import Json, Place, dotted, holds_a_secret
from sturdy_action.tools import ArgumentSchema, Shape, is_named_like_a_read

from . import candidates
from .blanks import Blank, Blanks, is_blank
from .briefing import A_SECRET, Briefing
from .candidates import about, is_a_date, is_an_id, is_composed, is_free_text
from .phrasing import noun_of

_DEEPEST = 5
_MOST_ITEMS = 20
_MOST_VALUES = 200
_EARLIER = (
    r"\b(start|begin|from|min|minimum|first|in|checkin|depart\w*|outbound|pickup|since|after|low\w*|old|origin"
    r"|source)\b"
)
_LATER = (
    r"\b(end|to|max|maximum|last|out|checkout|return\w*|arriv\w*|dropoff|until|before|due|high\w*|upper|total|new)\b"
)
_PLAIN_WORDS = r"[A-Za-z][a-z]{2,}( [^\W_]+)*"
# These mean something else in each tool, so each tool has its own blank.
_VAGUE = r"name|type|value|key|state|status|query|question|input|data|source|destination|code|mode|request"


def required_of(shape: Shape) -> list[str]:
    """The arguments that a user must give. OpenAI's strict mode lists the optional ones too, and lets them be null."""
    return [name for name in _to_fill(shape) if not (shape.child(name).types and shape.null_means_absent(name))]


def _to_fill(shape: Shape) -> list[str]:
    """What a sample must have. Unlike `Shape.required`, it settles on the first of a schema's alternatives."""
    lists = [part["required"] for part in shape.parts if isinstance(part.get("required"), list)]
    if any(part.keys() & {"anyOf", "oneOf", "if", "dependentSchemas"} for part in shape.parts):
        del lists[1:]
    return list(dict.fromkeys(name for names in lists for name in names if isinstance(name, str)))


def takes_text_or_object(shape: Shape) -> bool:
    """Whether text is a choice of its own. A bare string beside an object is there for the object as JSON."""
    texts = (str(part.get("description") or "JSON") for part in shape.parts if part.get("type") == "string")
    return bool(shape.listed) and any("JSON" not in each for each in texts)


class Sampler:
    """Gives values for one tool. Where it knows none, it gives the mark of a blank."""

    def __init__(self, tool: Json, schema: ArgumentSchema, briefing: Briefing, blanks: Blanks, known: Json) -> None:
        """`known` holds values by name, which the agent has from elsewhere."""
        self._tool = tool
        self._schema = schema
        self._briefing = briefing
        self._blanks = blanks
        self._known = known
        self._used: list[Any] = []
        self._starts: dict[str, Any] = {}

    def arguments(self, wanted: Iterable[str] = ()) -> Json:
        """The required arguments, and those `wanted`."""
        return self._object(self._schema.shape, (), wanted)

    def _object(self, shape: Shape, place: Place, wanted: Iterable[str] = ()) -> Json:
        given = list(dict.fromkeys([*required_of(shape), *wanted]))
        given += self._more(shape, place, given)
        in_turn = sorted(given, key=lambda name: (_has_a_choice(shape.child(name)), _turn(name)))
        values = {name: self._value(shape.child(name), (*place, name)) for name in in_turn}
        nulls = {name: None for name in _to_fill(shape) if name not in values}
        return {**{name: values[name] for name in given}, **nulls}

    def _more(self, shape: Shape, place: Place, given: list[str]) -> list[str]:
        """The optional fields without which an object would say nothing."""
        optional = [name for name in shape.listed if name not in given and not is_composed(name, shape.child(name))]
        says_nothing = bool(place) and all(is_an_id(name, shape.child(name)) for name in given)
        return optional[: max(says_nothing, int(shape.keyword("minProperties") or 0) - len(given))]

    def _value(self, shape: Shape, place: Place) -> Any:
        if found := self._known_value(shape, place):
            return found[0]
        if len(place) <= _DEEPEST and len(self._used) < _MOST_VALUES:
            if shape.listed and not takes_text_or_object(shape):
                return self._object(shape, place)
            if "array" in shape.types:
                many = min(_MOST_ITEMS, max(1, int(shape.keyword("minItems") or 1)))
                return [self._value(shape.child(index), (*place, index)) for index in range(many)]
        name = _name_at(place)
        own_key = f"{self._tool['name']}.{'.'.join(str(each) for each in place if each != 0)}"
        is_shared = not re.fullmatch(_VAGUE, name) and all(each == 0 for each in place[1:])
        kinds = shape.types - ({"null", "integer"} if "number" in shape.types else {"null"})
        kind = " or ".join(sorted(kinds)) or "value"
        said = f"The {kind} for `{name}` of `{self._tool['name']}`. {about(shape) or self._about_above(place)}"
        blank = Blank(name if name and is_shared else own_key, said, own_key)
        value = self._blanks.value(blank, functools.partial(self._unfit, place))
        self._used.append(value)
        return value

    def _unfit(self, place: Place, value: Any) -> str:
        return self._misfit(place, value) or ("another parameter has that value" if value in self._used else "")

    def _known_value(self, shape: Shape, place: Place) -> list[Any]:
        """A list of one, or none."""
        name = _name_at(place)
        start = self._start_of(name)
        repeats = []
        for value in self._candidates(shape, place):
            is_a_number = type(value) in (int, float)
            if value in (None, "") or holds_a_secret(value) or self._misfit(place, value):
                continue
            is_too_low = is_a_number and start is not None and value < start
            if (
                is_too_low
                or (value in self._used and not isinstance(value, bool))
                or self._is_another_things(name, value)
            ):
                repeats.append(value)
                continue
            if is_a_number and _turn(name) < 0:
                self._starts[_range_of(name)] = value
            if not isinstance(value, bool):
                self._used.append(value)
            return [value]
        has_no_choice = any("const" in part or "enum" in part for part in shape.parts)
        return repeats[:1] if has_no_choice else []

    def _is_another_things(self, name: str, value: Any) -> bool:
        """A flight does not get the customer's id, but `email` may be the context's `user_email`."""
        holders = [other for other, each in self._known.items() if isinstance(value, str) and each == value]
        own = set(noun_of(name).split())
        return bool(holders) and not any(own <= set(in_words(other).split()) or other == name for other in holders)

    def _candidates(self, shape: Shape, place: Place) -> Iterator[Any]:
        name = _name_at(place)
        types = shape.types or {"string"}
        if re.search(A_SECRET, in_words(name)):
            return
        if name in self._known and not is_blank(self._known[name]):
            yield self._known[name]
        is_an_object = bool(shape.listed) and not takes_text_or_object(shape)
        if is_a_date(name, shape) and not is_an_object:
            yield from candidates.dates(name, shape, self._briefing.today, self._said_around(place))
        stated = (each for each in candidates.stated(shape) if not is_an_object or isinstance(each, dict))
        yield from sorted(stated, key=self._briefing.rules_against)
        if is_an_object or "array" in types:
            return
        examples = list(candidates.described(about(shape) or self._about_above(place)))
        if "string" in types:
            yield from self._texts(shape, place, examples)
        if types & {"integer", "number"}:
            yield from self._numbers(name, shape, examples)
        if "boolean" in types:
            yield from (True, False)

    def _numbers(self, name: str, shape: Shape, examples: list[str]) -> Iterator[Any]:
        told = (each for each in (*examples, *self._briefing.values_for(name)) if re.fullmatch(r"\d+(\.\d+)?", each))
        yield from (float(each) if "." in each else int(each) for each in told)
        yield shape.keyword("default") or None
        yield from candidates.numbers(name, shape)
        if (start := self._start_of(name)) is not None:
            yield from (start * 2, start + 1)

    def _start_of(self, name: str) -> Any:
        """For `max_price`, the number that `min_price` has."""
        return self._starts.get(_range_of(name)) if _turn(name) > 0 else None

    def _texts(self, shape: Shape, place: Place, examples: list[str]) -> Iterator[Any]:
        name = _name_at(place)
        if is_free_text(name, shape):  # a person uses no search operators
            examples = [each for each in examples if re.fullmatch(_PLAIN_WORDS, each)]
        else:
            examples += self._briefing.values_for(name)
        yield from examples
        yield from candidates.by_format(shape)
        if examples and is_an_id(name, shape):
            yield from candidates.another(examples[0])
        # Any text can be written, but only the owner knows what is there to be read.
        is_looked_for = is_free_text(name, shape) and name != "query" and is_named_like_a_read(self._tool["name"])
        if not (examples or is_looked_for):
            yield from candidates.by_name(self._full_name(name), shape, self._said_around(place))
        if isinstance(pattern := shape.keyword("pattern"), str):
            yield from candidates.matching(pattern)
        yield shape.keyword("default")

    def _full_name(self, name: str) -> str:
        """The `path` of `list_directory` is a directory's, and the `name` of `create_repository` a repository's."""
        words = in_words(self._tool["name"])
        if name == "path" and re.search(r"\bdirector|\bfolder", words):
            return "directory path"
        return f"{words.rpartition(' ')[2]} name" if name == "name" else name

    def _said_around(self, place: Place) -> str:
        return f"{self._tool['name']} {self._tool['description'][:2000]} {self._about_above(place)}"

    def _about_above(self, place: Place) -> str:
        """A list's description is most often about its items."""
        shape = self._schema.shape
        for step in place[:-1]:
            shape = shape.child(step)
        return about(shape) if isinstance(place[-1], int) else ""

    def _misfit(self, place: Place, value: Any) -> str:
        """What the schema holds against this value, whatever the others are."""
        around = value
        for step in reversed(place):
            around = [around] * (step + 1) if isinstance(step, int) else {step: around}
        inside = (each for each in self._schema.mismatches(around) if tuple(each.place[: len(place)]) == tuple(place))
        return next((f"`{self._tool['name']}{dotted(each.place)}` {each.message}" for each in inside), "")


class _ContextSampler(Sampler):
    def _more(self, shape: Shape, place: Place, given: list[str]) -> list[str]:
        """An optional field keeps its default, unless the prompt is made from it and a value is known."""
        used = list(self._used)
        read = (name for name in shape.keyword("x-read") or () if name not in given)
        more = [name for name in read if self._known_value(shape.child(name), (*place, name))]
        self._used = used
        return more

    def _value(self, shape: Shape, place: Place) -> Any:
        if shape.types == {"object"} and not shape.listed:
            return {}
        return super()._value(shape, place)

    def _candidates(self, shape: Shape, place: Place) -> Iterator[Any]:
        """No stub needs a real secret. A flag such as `is_admin` decides what a good agent does, and is not guessed."""
        if re.search(A_SECRET, in_words(_name_at(place))):
            yield "not-a-real-one"
        yield from (each for each in super()._candidates(shape, place) if not isinstance(each, bool))


def sample_context(briefing: Briefing, blanks: Blanks) -> Any:
    """None if the agent needs none."""
    if not briefing.context:
        return None
    written = {"type": "object", "properties": {"context": briefing.context}, "required": ["context"]}
    written["$defs"] = briefing.context.get("$defs", {})
    if briefing.context.get("type") == "object":
        written = briefing.context
    sampler = _ContextSampler({"name": "context", "description": ""}, ArgumentSchema(written), briefing, blanks, {})
    values = sampler.arguments()
    return (values or None) if written is briefing.context else values["context"]


def _name_at(place: Place) -> str:
    return next(step for step in reversed(place) if isinstance(step, str))


def _has_a_choice(shape: Shape) -> bool:
    return len(shape.keyword("enum") or ()) != 1


def _range_of(name: str) -> str:
    return re.sub(f"{_EARLIER}|{_LATER}", "", in_words(name)).strip()


def _turn(name: str) -> int:
    """A start gets its value before an end does, however the schema lists them."""
    words = in_words(name)
    return bool(re.search(_LATER, words)) - bool(re.search(_EARLIER, words))
