"""The call that a draft expects. It is exact about what the user gave, and loose about what an agent may word."""

import re
from typing import Any

from sturdy_action.checks.meaning import in_words
from sturdy_action.core import Json
from sturdy_action.tools import Shape

from .blanks import is_blank
from .candidates import is_a_search, is_composed, is_free_text
from .sample_values import required_of, takes_text_or_object

# The agent may describe such a thing in other words than the user's.
_A_PARAPHRASE = r"(?i)human-readable"


def expected_call(tool: str, shape: Shape, arguments: Json) -> Json:
    given = {name: value for name, value in arguments.items() if value is not None}
    matchers = {name: _matcher(name, shape.child(name), value) for name, value in given.items()}
    loose = {name: matcher for name, matcher in matchers.items() if matcher}
    exact = {name: value for name, value in given.items() if name not in loose}
    call = {"name": tool, "arguments": exact, "arguments_match": loose}
    return {key: value for key, value in call.items() if value}


def _matcher(name: str, shape: Shape, value: Any) -> Json | None:
    """None where only this very value will do."""
    if is_composed(name, shape):
        return {"any": True}
    if isinstance(value, list):
        items = [_matcher(name, shape.child(index), item) for index, item in enumerate(value)]
        return {"items": list(map(_or_exactly, items, value))} if any(items) else None
    if isinstance(value, dict):
        given = {key: item for key, item in value.items() if item is not None}
        fields = {key: _matcher(key, shape.child(key), item) for key, item in given.items()}
        has_more = any(key not in given for key in shape.listed)
        matchers = {key: _or_exactly(fields[key], item) for key, item in given.items()}
        return {"fields": matchers} if matchers and (has_more or any(fields.values())) else None
    if not isinstance(value, str) or is_blank(value):
        return None
    if takes_text_or_object(shape):
        field = next(iter(required_of(shape) or shape.listed))
        return {"any_of": [{"one_of": [value]}, {"fields": {field: {"one_of": [value]}}}]}
    if moment := re.fullmatch(r"(\d{4}-\d\d-\d\dT\d\d:\d\d):00Z", value):  # it has several spellings
        return {"contains": moment[1]}
    if re.fullmatch(r"\+1( \d+){3}", value):  # so has a phone number
        return {"regex": r"\D*".join(value.split()[1:])}
    if is_a_search(name, shape) or re.search(_A_PARAPHRASE, str(shape.keyword("description"))):
        return {"any": True} if value.endswith("?") else {"contains": max(value.split() or [value], key=len)}
    is_a_place = re.search(r"\b(city|town)$", in_words(name)) and not shape.keyword("enum")
    return {"contains": value} if is_free_text(name, shape) or is_a_place else None


def _or_exactly(matcher: Json | None, value: Any) -> Json:
    return matcher or {"one_of": [value]}
