"""Values that fit a tool's schema, and that a person might give."""

import re
from collections.abc import Iterator
from typing import Any

from sturdy_action.checks.meaning import in_words
from sturdy_action.core import Json
from sturdy_action.tools import ArgumentSchema, Shape

_DEEPEST = 5
_BY_FORMAT = {
    "date": "2027-05-14",
    "date-time": "2027-05-14T09:30:00Z",
    "time": "09:30:00",
    "email": "orders@example.com",
    "uri": "https://example.com/guide",
    "url": "https://example.com/guide",
    "uuid": "7c9e6679-7425-40de-944b-e07fc1f90ae7",
    "ipv4": "192.0.2.14",
    "hostname": "app.example.com",
    "duration": "PT2H",
}
# By the end of a parameter's name. The first that fits is taken.
_BY_NAME = {
    r"date|day|dob|deadline|since|until": "2027-05-14",
    r"time": "09:30",
    r"e ?mail( address)?|recipient|to": "orders@example.com",
    r"url|link|uri": "https://example.com/guide",
    r"phone( number)?": "+1 202 555 0143",
    r"sha|hash|commit": "9fceb02d0ae598e95dc970b74767f19372d61af8",
    r"id|ref|reference|number|code|order|ticket|key": "K4821",
    r"owner|org|organi[sz]ation|company": "example-org",
    r"repo|repository|project|workspace": "storefront",
    r"base": "main",
    r"branch|head": "fix-checkout",
    r"tag|version": "v2.4.1",
    r"path|file|file ?name": "docs/setup.md",
    r"folder|directory|dir": "docs",
    r"user ?name|user|login|assignees?|reviewers?|author": "example-user",
    r"first name": "Sample",
    r"last name|surname": "Traveller",
    r"destination": "Porto",
    r"city|town|location|origin|place": "Lisbon",
    r"address|street": "14 Harbour Road",
    r"country": "Portugal",
    r"currency": "EUR",
    r"language|locale": "en",
    r"labels?|category|type": "bug",
    r"query|search|keywords?|term": "checkout timeout",
    r"title|subject|summary": "Checkout times out",
    r"reason|rationale": "It is no longer needed",
    r"body|content|text|message|comment|description|note|thought|prompt": "The checkout page times out on large carts",
    r"name|slug": "spring-launch",
}
_FREE_TEXT = (
    r"\b(title|subject|summary|reason|rationale|body|content|text|message|comment|description|note|thought|query)$"
)
_IN_A_DESCRIPTION = (
    r"(?i)(?:such as|e\.g\.?|for example|examples?|like)[,:]?\s*"
    r"""(?:['"`]([^'"`\n]{1,60})['"`]|([\w./@+-]*\d[\w/@+-]*))"""
)
_PATTERN_PART = r"(\[[^\]]+\]|\\.|[^\\\[\](){}|*+?])(?:\{(\d{1,3})(?:,\d*)?\}|([*+?]))?"


def is_free_text(name: str, shape: Shape) -> bool:
    """Whether an agent may word this argument in its own way, or write it unasked."""
    return bool(re.search(_FREE_TEXT, in_words(name))) and not shape.keyword("enum") and "string" in shape.types


def required_of(shape: Shape) -> list[str]:
    """The arguments that a user must give. OpenAI's strict mode lists the optional ones too, and lets them be null."""
    return [name for name in _to_fill(shape) if not shape.null_means_absent(name)]


def _to_fill(shape: Shape) -> list[str]:
    """What a sample must have. Unlike `Shape.required`, it settles on the first of a schema's alternatives."""
    return [name for name in shape.keyword("required") or () if isinstance(name, str)]


def sample_arguments(schema: ArgumentSchema) -> Json | None:
    """The required arguments, and as many more as the schema then asks for. None if no values were found."""
    shape = schema.shape
    needed = _to_fill(shape)
    arguments: Json = {}
    for number, name in enumerate([*needed, *(name for name in shape.listed if name not in needed)]):
        if number >= len(needed) and not schema.mismatches(arguments):
            break
        candidates = _candidates(name, shape.child(name), len(arguments), 0)
        fitting = [value for value in candidates if schema.allows_value(name, value)]
        if fitting:  # two values that are alike would hide a mix-up
            arguments[name] = next((value for value in fitting if value not in arguments.values()), fitting[0])
    return None if schema.mismatches(arguments) else arguments


def _candidates(name: str, shape: Shape, position: int, depth: int) -> Iterator[Any]:
    """Values that may fit, the likeliest first."""
    yield from (part["const"] for part in shape.parts if "const" in part)
    yield from (each for each in shape.keyword("enum") or () if each is not None)
    if isinstance(examples := shape.keyword("examples"), list):
        yield from examples
    yield from (part["example"] for part in shape.parts if "example" in part)
    types = shape.types or ({"object"} if shape.listed else {"string"})
    if "string" in types:
        yield from _texts(name, shape, position)
    if types & {"integer", "number"}:
        yield from _numbers(name, shape, position)
    if "boolean" in types:
        yield from (True, False)
    if "array" in types and depth < _DEEPEST:
        items = list(_candidates(name, shape.child(0), position, depth + 1))
        many = min(20, max(1, shape.keyword("minItems") or 1))
        yield from ([item] * many for item in items)
        yield items[:many]
    if "object" in types and depth < _DEEPEST:
        required = required_of(shape)
        for names in (required or list(shape.listed)[:2], list(shape.listed)[: len(required) + 1]):
            values = (next(_candidates(each, shape.child(each), n, depth + 1), None) for n, each in enumerate(names))
            yield dict(zip(names, values, strict=True)) or {"colour": "blue"}


def _texts(name: str, shape: Shape, position: int) -> Iterator[str]:
    about = str(shape.keyword("description") or "")
    spoken = in_words(name)
    if (kind := shape.keyword("format")) in list(_BY_FORMAT):
        yield _BY_FORMAT[kind]
    if not is_free_text(name, shape):
        yield from (quoted or bare for quoted, bare in re.findall(_IN_A_DESCRIPTION, about[:2000]))
    if "YYYY-MM-DD" in about.upper():
        yield _BY_FORMAT["date-time" if re.search(r"(?i)DDT|ISO.?8601.*time", about) else "date"]
    named = next((value for ending, value in _BY_NAME.items() if re.search(rf"\b({ending})$", spoken)), "harbour")
    yield f"K{4821 + 137 * position}" if named == "K4821" else named
    yield f"{named}-{position + 2}"
    if isinstance(pattern := shape.keyword("pattern"), str):
        yield _matching(pattern)
    length = shape.keyword("minLength") or shape.keyword("maxLength") or 3
    yield ("harbour" * 100)[: int(length)]


def _matching(pattern: str) -> str:
    """A text for a plain pattern such as `^[A-Z]{3}-\\d+$`. Whatever comes out is held against the schema."""
    text = ""
    for atom, times, mark in re.findall(_PATTERN_PART, pattern.strip("^$").split("|")[0][:200]):
        try:
            options = [char for char in "4827KMRTkmrt-_.:/@ " + atom if re.fullmatch(atom, char)]
        except re.error:
            options = []
        length = int(times) if times else {"": 1, "?": 0}.get(mark, 3)
        text += "".join((options * length)[:length])
    return text


def _numbers(name: str, shape: Shape, position: int) -> Iterator[float]:
    spoken = in_words(name)
    if re.search(r"\b(id|number|milestone)$", spoken):
        yield 142 + 37 * position
    elif re.search(r"amount|price|cost", spoken):
        yield 120
    yield from (3, 2, 1)  # a total mostly comes before its parts
    for key, step in (("minimum", 1), ("exclusiveMinimum", 1), ("maximum", 0), ("minimum", 0), ("multipleOf", 0)):
        if type(bound := shape.keyword(key)) in (int, float):
            yield bound + step
    yield 0.5
