"""BFCL's function descriptions as tools with JSON Schemas."""

from typing import Any

_TYPES = {"dict": "object", "float": "number", "tuple": "array"}
# Only these hold schemas. A `type` inside `default` or `enum` is data, and one inside `properties` is a name.
_NAMED_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions")
_INNER_SCHEMAS = ("items", "prefixItems", "additionalItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not")


def tool_definition(function: dict[str, Any]) -> dict[str, Any]:
    definition: dict[str, Any] = {key: function[key] for key in ("name", "description") if key in function}
    return {**definition, "parameters": _json_schema(function.get("parameters"))}


def _json_schema(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_json_schema(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    mapped = {}
    for key, value in schema.items():
        if key == "type":
            names = value if isinstance(value, list) else [value]
            if "any" not in names:
                names = [_TYPES.get(str(name), name) for name in names]
                mapped[key] = names if isinstance(value, list) else names[0]
        elif key in _NAMED_SCHEMAS and isinstance(value, dict):
            mapped[key] = {name: _json_schema(each) for name, each in value.items()}
        else:
            mapped[key] = _json_schema(value) if key in _INNER_SCHEMAS else value
    return mapped
