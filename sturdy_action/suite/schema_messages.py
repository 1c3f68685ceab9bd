"""Says in plain words why a value does not fit a JSON Schema."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from sturdy_action.core import Place, clip, describe, show, suggest

if TYPE_CHECKING:
    from jsonschema_rs import ValidationError

Flaw = tuple[Place, str]


def dotted(place: Place) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{clip(step, 80)}" for step in place)


def argument_flaws(error: ValidationError) -> Iterator[Flaw]:
    """What is wrong with a call's arguments, with expected beside actual."""
    place, detail = error.instance_path, error.kind.as_dict()
    name = error.kind.name
    if name == "required":
        yield [*place, detail["property"]], "is required, but missing"
    elif name in ("additionalProperties", "unevaluatedProperties"):
        for key in detail["unexpected"]:
            yield [*place, key], "is not in the tool's schema"
    elif types := _wanted_types(error):
        yield place, f"expected {' or '.join(types)}, got {describe(error.instance)}"
    elif name == "enum":
        yield place, f"expected one of {show(detail['options'])}, got {describe(error.instance)}"
    elif name == "anyOf" and len(near := [each for each in detail["context"] if not _wrong_type(each, place)]) == 1:
        for inner in near[0]:
            yield from argument_flaws(inner)
    else:
        wanted = [f" {show(value)}" for value in detail.values() if isinstance(value, (str, int, float))]
        yield place, f"expected a value that fits the schema's {name}{''.join(wanted)}, got {describe(error.instance)}"


def _wrong_type(errors: list[ValidationError], place: Place) -> bool:
    return any(error.kind.name == "type" and error.instance_path == place for error in errors)


def _wanted_types(error: ValidationError) -> list[str]:
    detail = error.kind.as_dict()
    if error.kind.name == "type":
        return list(detail["types"])
    branches = detail.get("context", [])
    if not all(_wrong_type(errors, error.instance_path) for errors in branches):
        return []
    return [name for errors in branches for each in errors for name in each.kind.as_dict().get("types", [])]


def file_flaws(error: ValidationError, schema: dict[str, Any]) -> Iterator[Flaw]:
    """What is wrong with a case file, and the fix."""
    place, detail, name = error.instance_path, error.kind.as_dict(), error.kind.name
    inner = place[2:] if len(place) > 1 and place[0] == "cases" else place
    subject = f"`{dotted(inner).lstrip('.')}`" if inner else "a case" if place else "the file"
    if name == "additionalProperties":
        for step in error.schema_path[:-1]:
            schema = schema[step]  # type: ignore[index]
        for key in detail["unexpected"]:
            fix = _unknown_key_fix(key, error.instance, schema["properties"])
            yield [*place, key], f"unknown key `{clip(key, 80)}` in {subject}. {fix}"
    elif name == "required":
        yield place, f"{subject} has no `{detail['property']}`. Add it."
    elif name == "type":
        fix = "Put it in quotes." if _wants_quotes(error) else "Correct it."
        if "matcher" in error.schema_path and detail["types"] == ["object"]:
            fix = "Write a matcher such as `{contains: text}`, or move an exact value to `arguments`."
        yield place, f"{subject} must be {_nouns(detail['types'])}, not {describe(error.instance)}. {fix}"
    elif name == "enum":
        yield place, f"{subject} cannot be {show(error.instance)}. {suggest(str(error.instance), _options(detail))}"
    elif name in ("minItems", "minLength", "pattern"):
        yield place, f"{subject} is empty. Fill it in, or remove it."
    elif name == "anyOf":
        yield from file_flaws(detail["context"][isinstance(error.instance, list)][0], schema)
    else:
        yield place, f"{subject}: {clip(error.message, 200)}. Correct it."


def _unknown_key_fix(key: str, holder: Any, known: dict[str, Any]) -> str:
    hint = suggest(key, known)
    if key in known.get("expected", {}).get("properties", ()):
        return "Indent it under `expected`."
    if holder[key] is None and not hint.startswith("Did"):
        return "If it is the rest of a sentence, quote that: inside `{}` or `[]` a comma ends the text."
    return hint


def _options(detail: dict[str, Any]) -> list[str]:
    return [str(option) for option in detail["options"]]


def _wants_quotes(error: ValidationError) -> bool:
    return "string" in error.kind.as_dict()["types"] and isinstance(error.instance, (bool, int, float))


def _nouns(types: list[str]) -> str:
    names = {"string": "text", "array": "a list", "object": "a mapping", "boolean": "true or false"}
    plain = [names[name] for name in names if name in types]
    return " or ".join(plain) or ("a whole number" if "integer" in types else "a number")
