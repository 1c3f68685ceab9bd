"""Finds the subschemas of a JSON Schema that can apply to one value."""

from collections.abc import Collection, Iterator
from typing import Any
from urllib.parse import unquote

from sturdy_action.core import json_type

Schema = dict[str, Any]


def mapping(schema: Schema, key: str) -> Schema:
    return value if isinstance(value := schema.get(key), dict) else {}


def listed(schema: Schema, key: str) -> list[Any]:
    return value if isinstance(value := schema.get(key), list) else []


def branches(schema: Schema) -> list[Any]:
    return listed(schema, "anyOf") + listed(schema, "oneOf")


def _always_with(schema: Schema, root: Schema) -> list[Any]:
    references = [schema[key] for key in ("$ref", "$dynamicRef") if isinstance(schema.get(key), str)]
    return listed(schema, "allOf") + [_resolve(reference, root) for reference in references]


def expand(schemas: list[Any], root: Schema, ruled_out: Collection[int] = ()) -> Iterator[Schema]:
    """These schemas and all that they bring in, less those whose identity is `ruled_out`."""
    waiting, seen = list(reversed(schemas)), set(ruled_out)
    while waiting:
        schema = waiting.pop()
        if not isinstance(schema, dict) or id(schema) in seen:
            continue
        seen.add(id(schema))
        yield schema
        conditional = [schema.get("then"), schema.get("else")]
        conditional += [*mapping(schema, "dependentSchemas").values(), *mapping(schema, "dependencies").values()]
        waiting += reversed([*_always_with(schema, root), *branches(schema), *conditional])


def possible_types(schema: Any, root: Schema, known: dict[int, set[str] | None]) -> set[str] | None:
    """The JSON types that can fit, or None for any. `known` remembers answers, and so ends cycles."""
    if not isinstance(schema, dict):
        return set() if schema is False else None
    if id(schema) not in known:
        known[id(schema)] = None
        demands = [_own_types(schema), *(possible_types(each, root, known) for each in _always_with(schema, root))]
        options = [possible_types(each, root, known) for each in branches(schema)]
        if options and None not in options:
            demands.append({name for types in options for name in types or ()})
        limited = [types for types in demands if types is not None]
        known[id(schema)] = set.intersection(*limited) if limited else None
    return known[id(schema)]


def _own_types(schema: Schema) -> set[str] | None:
    if "type" in schema:
        types = {name for name in listed(schema, "type") or [schema["type"]] if isinstance(name, str)}
    elif "const" in schema or "enum" in schema:
        types = set(map(json_type, listed(schema, "enum") or [schema.get("const")]))
    else:
        return None
    return types | {"integer"} if "number" in types else types


def tags(branch: Any, root: Schema) -> dict[str, list[Any]]:
    """The properties that this branch of a union fixes, each with its allowed values."""
    schemas = [branch, *_always_with(branch, root)] if isinstance(branch, dict) else []
    return {
        name: listed(each, "enum") or [each["const"]]
        for schema in schemas
        if isinstance(schema, dict)
        for name, each in mapping(schema, "properties").items()
        if isinstance(each, dict) and ("const" in each or listed(each, "enum"))
    }


def _resolve(reference: str, root: Schema) -> Any:
    address, _, fragment = unquote(reference).partition("#")
    target: Any = root
    if address:
        target = next((each for each in nested(root) if str(each.get("$id", "")).endswith(address)), None)
    if fragment and not fragment.startswith("/"):
        named = (each for each in nested(target) if fragment in (each.get("$anchor"), each.get("$dynamicAnchor")))
        return next(named, None)
    for step in fragment.split("/")[1:]:
        if isinstance(target, list):
            target = {str(index): item for index, item in enumerate(target)}
        target = target.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(target, dict) else None
    return target


def nested(value: Any) -> Iterator[Schema]:
    if isinstance(value, dict):
        yield value
    if isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from nested(item)
