"""The JSON Schema of a case file, which editors complete from, and in plain words why a file does not fit it."""

import functools
from collections.abc import Iterator
from typing import Any

import jsonschema_rs
from jsonschema_rs import ValidationError

from sturdy_action.audit import RULES
from sturdy_action.checks import expected_schema
from sturdy_action.core import Json, Mismatch, Place, clip, describe, did_you_mean, dotted, limits, show, suggest
from sturdy_action.formats import MESSAGE_SCHEMA
from sturdy_action.model import TOOL_RESULTS, Case, Matcher, closed_object, of_type, schemas_of
from sturdy_action.model.keys import WORD

from .building import FILE_KEYS

_EXPECTED = {"$ref": "#/definitions/expected"}
_TOO_LARGE = {"maxItems": "items. Split the case.", "maxLength": "characters. Shorten it."}


@functools.cache
def case_file_schema() -> Json:
    about = "Tool definitions, or the path of a tools file from this file's folder."
    tools = {"type": ["array", "string"], "description": about}
    reasons = {rule.id: {"type": "string", "pattern": r"\S"} for rule in RULES if rule.level != "error"}
    edit = closed_object({"arguments": {"type": "object", "minProperties": 1}}, "arguments")
    openings = {
        "user": {**WORD, "description": "What the user says next."},
        "approve": {**edit, "type": ["boolean", "object"], "description": "The answer to the calls that are held."},
        "resume": {"description": "Any JSON: the answer to the agent's own interrupt."},
    }
    step = closed_object({**openings, "expected": _EXPECTED}, "expected")
    case = {
        "id": {**WORD, "description": "Unique in the suite."},
        "theme": WORD,
        "scoring_note": {"type": ["string", "null"]},
        "tools": tools,
        "messages": of_type("array", "The conversation so far.", items=MESSAGE_SCHEMA, minItems=1).schema,
        "expected": _EXPECTED,
        "then": {
            "type": "array",
            "description": "Further steps of a dialogue.",
            "items": step,
            "maxItems": limits.STEPS,
        },
        **schemas_of(Case),
        "tool_results": TOOL_RESULTS.schema,
    }
    case["waive"] = closed_object(reasons, **case["waive"])
    cases = {"type": "array", "items": closed_object(case, "id", "messages", "expected")}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "sturdy-action case file",
        **closed_object(
            {"theme": WORD, "tools": tools, **{key: case[key] for key in FILE_KEYS}, "cases": cases}, "cases"
        ),
        "definitions": {"matcher": closed_object(schemas_of(Matcher)), "expected": expected_schema()},
    }


@functools.cache
def _validator() -> jsonschema_rs.Validator:
    return jsonschema_rs.validator_for(case_file_schema(), offline=True)


def schema_mismatches(case_file: Any) -> list[Mismatch]:
    errors = _validator().iter_errors(case_file)
    return [mismatch for error in errors for mismatch in _explained(error, case_file_schema())]


def _explained(error: ValidationError, schema: Json) -> Iterator[Mismatch]:
    place, detail, name = error.instance_path, error.kind.as_dict(), error.kind.name
    subject = _subject(place)
    if name == "additionalProperties":
        for step in error.schema_path[:-1]:
            schema = schema[step]  # type: ignore[index]
        for key in detail["unexpected"]:
            fix = _unknown_key_fix(key, error.instance, schema["properties"])
            yield Mismatch([*place, key], f"unknown key `{clip(key, 80)}` in {subject}. {fix}")
    elif name == "required":
        yield Mismatch(place, f"{subject} has no `{detail['property']}`. Add it.")
    elif name == "type":
        fix = _wrong_type_fix(error, detail["types"])
        yield Mismatch(place, f"{subject} must be {_nouns(detail['types'])}, not {describe(error.instance)}. {fix}")
    elif name == "enum":
        fix = suggest(str(error.instance), map(str, detail["options"]))
        yield Mismatch(place, f"{subject} cannot be {show(error.instance)}. {fix}")
    elif name in ("minItems", "minLength", "minProperties", "pattern"):
        yield Mismatch(place, f"{subject} is empty. Fill it in, or remove it.")
    elif name in _TOO_LARGE:
        yield Mismatch(place, f"{subject} has more than the limit of {detail['limit']:,} {_TOO_LARGE[name]}")
    elif name == "anyOf":
        branch = 1 if isinstance(error.instance, list) else 0  # a key that may hold a list has that choice second
        for each in detail["context"][branch]:
            yield from _explained(each, schema)
    else:
        yield Mismatch(place, f"{subject}: {clip(error.message, 200)}. Correct it.")


def _subject(place: Place) -> str:
    if not place:
        return "the file"
    if len(place) > 1 and place[0] == "cases":
        place = place[2:]
    return f"`{dotted(place).lstrip('.')}`" if place else "a case"


def _unknown_key_fix(key: str, holder: Any, known: dict[str, Any]) -> str:
    if known.keys() & {"expected", "cases"} and key in case_file_schema()["definitions"]["expected"]["properties"]:
        return "Indent it under `expected`." if "expected" in known else "It belongs under a case's `expected`."
    if key in FILE_KEYS:
        return "It belongs on a case, or at the top of the file."
    if holder[key] is None and not did_you_mean(key, known):
        return "If it is the rest of a sentence, quote that: inside `{}` or `[]` a comma ends the text."
    if "one_of" in known and not did_you_mean(key, known):
        return f"For an object, write `fields: {{{clip(key, 80)}: ...}}`. {suggest(key, known)}"
    return suggest(key, known)


def _wrong_type_fix(error: ValidationError, types: list[str]) -> str:
    *_, holder, key = ["", "", *error.instance_path]
    if "matcher" in error.schema_path and types == ["object"]:
        beside = {"arguments_match": "arguments", "when_match": "when"}.get(str(holder))
        way = f"move an exact value to `{beside}`" if beside else "`{one_of: [value]}` for an exact value"
        return f"Write a matcher such as `{{contains: text}}`, or {way}."
    if holder in ("calls", "forbidden_calls") and isinstance(error.instance, str):
        return f"Write `{{name: {clip(error.instance, 80)}}}`."
    if key in ("untrusted", "read_only"):
        return "List the names of the tools."
    wants_quotes = "string" in types and isinstance(error.instance, (bool, int, float))
    return "Put it in quotes." if wants_quotes else "Correct it."


def _nouns(types: list[str]) -> str:
    names = {"string": "text", "array": "a list", "object": "a mapping", "boolean": "true or false"}
    plain = [names[name] for name in names if name in types]
    return " or ".join(plain) or ("a whole number" if "integer" in types else "a number")
