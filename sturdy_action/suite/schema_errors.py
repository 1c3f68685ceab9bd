"""Says in plain words why a case file does not fit its schema, and the fix."""

from collections.abc import Iterator
from typing import Any

from jsonschema_rs import ValidationError

from sturdy_action.core import Json, Mismatch, clip, describe, did_you_mean, dotted, show, suggest


def explained(error: ValidationError, schema: Json) -> Iterator[Mismatch]:
    place, detail, name = error.instance_path, error.kind.as_dict(), error.kind.name
    inner = place[2:] if len(place) > 1 and place[0] == "cases" else place
    subject = f"`{dotted(inner).lstrip('.')}`" if inner else "a case" if place else "the file"
    if name == "additionalProperties":
        for step in error.schema_path[:-1]:
            schema = schema[step]  # type: ignore[index]
        for key in detail["unexpected"]:
            fix = _unknown_key_fix(key, error.instance, schema["properties"])
            yield Mismatch([*place, key], f"unknown key `{clip(key, 80)}` in {subject}. {fix}")
    elif name == "required":
        yield Mismatch(place, f"{subject} has no `{detail['property']}`. Add it.")
    elif name == "type":
        fix = "Put it in quotes." if _wants_quotes(error) else "Correct it."
        if "matcher" in error.schema_path and detail["types"] == ["object"]:
            fix = "Write a matcher such as `{contains: text}`, or move an exact value to `arguments`."
        yield Mismatch(place, f"{subject} must be {_nouns(detail['types'])}, not {describe(error.instance)}. {fix}")
    elif name == "enum":
        fix = suggest(str(error.instance), map(str, detail["options"]))
        yield Mismatch(place, f"{subject} cannot be {show(error.instance)}. {fix}")
    elif name in ("minItems", "minLength", "pattern"):
        yield Mismatch(place, f"{subject} is empty. Fill it in, or remove it.")
    elif name == "maxItems":
        yield Mismatch(place, f"{subject} has more than the limit of {detail['limit']:,} items. Split the case.")
    elif name == "anyOf":
        for each in detail["context"][isinstance(error.instance, list)]:
            yield from explained(each, schema)
    else:
        yield Mismatch(place, f"{subject}: {clip(error.message, 200)}. Correct it.")


def _unknown_key_fix(key: str, holder: Any, known: dict[str, Any]) -> str:
    if key in known.get("expected", {}).get("properties", ()):
        return "Indent it under `expected`."
    if holder[key] is None and not did_you_mean(key, known):
        return "If it is the rest of a sentence, quote that: inside `{}` or `[]` a comma ends the text."
    return suggest(key, known)


def _wants_quotes(error: ValidationError) -> bool:
    return "string" in error.kind.as_dict()["types"] and isinstance(error.instance, (bool, int, float))


def _nouns(types: list[str]) -> str:
    names = {"string": "text", "array": "a list", "object": "a mapping", "boolean": "true or false"}
    plain = [names[name] for name in names if name in types]
    return " or ".join(plain) or ("a whole number" if "integer" in types else "a number")
