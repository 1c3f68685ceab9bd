"""Turns the dialects of Gemini, OpenAPI and JavaScript into standard JSON Schema."""

import re
from collections.abc import Callable
from typing import Any

from sturdy_action.core import decoded, listed

from .shapes import Schema, list_at, object_at

TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
_BY_NAME = frozenset(("properties", "patternProperties", "dependentSchemas", "$defs", "definitions"))
_INNER = frozenset(
    (
        *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "propertyNames"),
        *("additionalProperties", "unevaluatedProperties", "allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
    )
)
_COUNTS = ("minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties")
_SPELLINGS = {
    "ref": "$ref",
    "defs": "$defs",
    "any_of": "anyOf",
    "additional_properties": "additionalProperties",
    **{f"{name[:3]}_{name[3:].lower()}": name for name in _COUNTS},
}
_GEMINIS_OWN = ("propertyOrdering", "property_ordering")

# For JavaScript's regular expressions.
_ASTRAL = "\U00010000-\U0010ffff"
_PAIR = r"(?i:\\u(d[89ab][0-9a-f]{2})\\u(d[c-f][0-9a-f]{2}))"
_SURROGATES = r"(?i:\\ud[89a-f][0-9a-f]{2}-\\ud[89a-f][0-9a-f]{2})"
_ESCAPE = r"\\[pPux]\{[^}]*\}|\\k<\w+>|\\."
# A `]` straight after `[` or `[^` closes the class, unless another one follows, as Python would write it.
_CLASS = r"\[\^?(?:\](?=[^\[\]\\]*\]))?(?:\\.|[^\]\\])*\]"
_TOKEN = rf"(?s){_ESCAPE}|{_CLASS}|\{{\d*,?\d*\}}|."
_IN_A_CLASS = rf"(?s){_SURROGATES}|{_ESCAPE}|."
_SHORTHANDS = frozenset((r"\w", r"\W", r"\d", r"\D", r"\s", r"\S"))
_TOKENS = {"[^]": r"[\s\S]", "[]": r"[^\s\S]", "{": r"\{", "}": r"\}", "{}": r"\{\}", r"\Z": "$"}


def unwrapped(schema: Any) -> Any:
    """A schema without its wrapping: Bedrock holds it under `json`, and the Vercel AI SDK under `jsonSchema`."""
    if not isinstance(schema, dict) or "properties" in schema:
        return schema
    inner = decoded(schema.get("json") or schema.get("jsonSchema"))
    return inner if isinstance(inner, dict) else schema


def for_checking(schema: Schema) -> Schema:
    """The schema as its author meant it. Agents and stamps never see this version."""
    return rewritten(schema, lambda each: _with_portable_patterns(_with_null(each)))  # type: ignore[no-any-return]


def repaired(schema: Schema) -> Schema:
    """Standard JSON Schema for one that is not valid as it stands."""
    return rewritten(schema, lambda each: _with_null(_respelt(each)))  # type: ignore[no-any-return]


def rewritten(schema: Any, rewrite: Callable[[Schema], Schema]) -> Any:
    """A copy with each subschema rewritten. Names of properties, and values such as defaults, are left alone."""
    if isinstance(schema, list):
        return [rewritten(each, rewrite) for each in schema]
    if not isinstance(schema, dict):
        return schema
    copy = dict(rewrite(schema))
    for key, value in copy.items():
        if key in _INNER:
            copy[key] = rewritten(value, rewrite)
        elif key in _BY_NAME and isinstance(value, dict):
            copy[key] = {name: rewritten(each, rewrite) for name, each in value.items()}
    return copy


def _with_null(schema: Schema) -> Schema:
    """OpenAPI's `nullable`, and an `enum` that leaves out the null which its `type` allows."""
    if schema.get("nullable") is True:
        schema = {key: value for key, value in schema.items() if key != "nullable"}
        if schema.keys() & {"$ref", "allOf", "anyOf", "oneOf", "const"} and not schema.keys() & _BY_NAME:
            about: Schema = {key: schema.pop(key) for key in ("description", "default") if key in schema}
            return {"anyOf": [schema, {"type": "null"}], **about}
        if "type" in schema and "null" not in listed(schema["type"]):
            schema["type"] = [*listed(schema["type"]), "null"]
    elif "null" not in list_at(schema, "type"):
        return schema
    options = list_at(schema, "enum")
    return {**schema, "enum": [*options, None]} if options and None not in options else schema


def _with_portable_patterns(schema: Schema) -> Schema:
    if isinstance(schema.get("pattern"), str):
        schema = {**schema, "pattern": portable(schema["pattern"])}
    if by_pattern := object_at(schema, "patternProperties"):
        schema = {**schema, "patternProperties": {portable(key): each for key, each in by_pattern.items()}}
    return schema


def _respelt(written: Schema) -> Schema:
    # An SDK's dump has every unset keyword as null.
    schema = {
        _SPELLINGS.get(key, key): value
        for key, value in written.items()
        if (value is not None or key == "const") and key not in _GEMINIS_OWN
    }
    if "type" in schema:
        types = [str(name).lower() if str(name).lower() in TYPES else name for name in listed(schema["type"])]
        schema["type"] = types if isinstance(schema["type"], list) else types[0]
    if schema.get("type") == "TYPE_UNSPECIFIED":
        del schema["type"]
    if "//json-schema.org/" not in str(schema.get("$schema")):  # such as OpenAPI's own, which is never fetched
        schema.pop("$schema", None)
    if isinstance(schema.get("$ref"), str):
        schema["$ref"] = schema["$ref"].replace("#/defs/", "#/$defs/")
    # Gemini writes counts, and the options of an integer, as text.
    schema.update({key: _as_integer(schema[key]) for key in _COUNTS if key in schema})
    if schema.get("type") == "integer" and list_at(schema, "enum"):
        schema["enum"] = list(map(_as_integer, schema["enum"]))
    if schema.get("properties") == []:  # PHP's empty object
        schema["properties"] = {}
    return _with_list_of_required(schema)


def _as_integer(value: Any) -> Any:
    return int(value) if isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,19}", value) else value


def _with_list_of_required(schema: Schema) -> Schema:
    """Draft 3 and OpenAPI's parameters say `required: true` on the property itself."""
    properties = object_at(schema, "properties").items()
    marked = [name for name, each in properties if isinstance(each, dict) and each.get("required") is True]
    if isinstance(schema.get("required"), bool):
        del schema["required"]
    if marked and isinstance(names := schema.get("required", []), list):
        schema["required"] = [*names, *(name for name in marked if name not in names)]
    return schema


def portable(pattern: str) -> str:
    """Rewrites what JavaScript's regular expressions allow and the validator's engine refuses or misreads."""
    # JavaScript counts UTF-16 units, so an emoji is a pair of escapes or of classes.
    pattern = re.sub(_PAIR, lambda pair: bytes.fromhex(pair[1] + pair[2]).decode("utf-16-be"), pattern)
    pattern = re.sub(rf"\[{_SURROGATES}\]\[{_SURROGATES}\]", f"[{_ASTRAL}]", pattern)
    return re.sub(_TOKEN, lambda token: _TOKENS.get(token[0]) or _portable_token(token[0]), pattern)


def _portable_token(token: str) -> str:
    if not token.startswith("["):
        return _without_needless_escape(token)
    members = re.findall(_IN_A_CLASS, token)
    for index, member in enumerate(members):
        if member == "-" and _SHORTHANDS.intersection(members[index - 1 : index + 2]):  # `[\w-.]` holds no range
            members[index] = r"\-"
        elif member == "]" and index < len(members) - 1:  # newer engines would close the class here
            members[index] = r"\]"
        else:
            members[index] = _ASTRAL if re.fullmatch(_SURROGATES, member) else _without_needless_escape(member)
    return "".join(members)


def _without_needless_escape(token: str) -> str:
    """To the engine, `\\<` is the start of a word and `\\é` an error."""
    is_escape = len(token) == 2 and token[0] == "\\"
    return token[1] if is_escape and (token[1] in "<>" or not token[1].isascii()) else token
