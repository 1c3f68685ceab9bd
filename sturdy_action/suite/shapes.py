"""Two rules that JSON Schema alone does not give: unlisted arguments fail, and 5.0 is not an integer."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from sturdy_action.core import describe

from .patterns import search_pattern
from .schema_messages import Flaw

Schema = dict[str, Any]

_NEED_A_LOOK = frozenset((float, dict, list))
_OPT_IN = ("additionalProperties", "unevaluatedProperties")


class Shape:
    """What all the subschemas that can apply at one place in the arguments say together.

    Children are built on demand, so recursive schemas cost only as much as the value is deep.
    """

    __slots__ = ("_children", "_root", "closed", "listed", "parts", "types")

    def __init__(self, schemas: list[Any], root: Schema, *, top: bool = False) -> None:
        self._root = root
        self._children: dict[str | int, Shape] = {}
        self.parts = list(_expand(schemas, root))
        self.types = {name for part in self.parts for name in _types(part)}
        self.listed = {name: None for part in self.parts for name in _mapping(part, "properties")}
        opts_in = any(part.get(key, False) is not False for part in self.parts for key in _OPT_IN)
        has_list = any("properties" in part for part in self.parts)
        self.closed = not opts_in and (top or (has_list and not any(map(_has_open_branch, self.parts))))

    def child(self, key: str | int) -> Shape:
        if key not in self._children:
            find = _item_schemas if isinstance(key, int) else _property_schemas
            self._children[key] = Shape([each for part in self.parts for each in find(part, key)], self._root)
        return self._children[key]

    def allows(self, key: str) -> bool:
        return not self.closed or key in self.listed or any(_patterned(part, key) for part in self.parts)

    def flaws(self, value: Any, place: tuple[str | int, ...] = ()) -> list[Flaw]:
        found: list[Flaw] = []
        if type(value) is float and "integer" in self.types and "number" not in self.types:
            found.append((place, f"expected integer, got {describe(value)}"))
        elif self.parts and isinstance(value, (dict, list)):
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                if key not in self.listed and isinstance(key, str) and not self.allows(key):
                    found.append(((*place, key), "is not in the tool's schema"))
                elif type(item) in _NEED_A_LOOK:
                    found += self.child(key).flaws(item, (*place, key))
        return found

    def same(self, expected: Any, actual: Any) -> bool:
        """Equality as JSON, where 5 equals 5.0 only if the schema asks for a number."""
        if type(expected) is not type(actual):
            return expected == actual and {type(expected), type(actual)} == {int, float} and "number" in self.types
        if expected != actual:
            return False
        if isinstance(expected, (dict, list)):
            keys: Any = expected if isinstance(expected, dict) else range(len(expected))
            return all(self.child(key).same(expected[key], actual[key]) for key in keys)
        return True


def _expand(schemas: list[Any], root: Schema) -> Iterator[Schema]:
    waiting, seen = list(reversed(schemas)), set()
    while waiting:
        schema = waiting.pop()
        if not isinstance(schema, dict) or id(schema) in seen:
            continue
        seen.add(id(schema))
        yield schema
        inner = [each for key in ("allOf", "anyOf", "oneOf") for each in _listed(schema, key)]
        inner += [schema.get("then"), schema.get("else"), *_mapping(schema, "dependentSchemas").values()]
        inner += _mapping(schema, "dependencies").values()
        inner += [_resolve(schema[key], root) for key in ("$ref", "$dynamicRef") if isinstance(schema.get(key), str)]
        waiting += reversed(inner)


def _resolve(reference: str, root: Schema) -> Any:
    from urllib.parse import unquote

    address, _, fragment = unquote(reference).partition("#")
    target: Any = root
    if address:
        target = next((each for each in _nested(root) if str(each.get("$id", "")).endswith(address)), None)
    if fragment and not fragment.startswith("/"):
        named = (each for each in _nested(target) if fragment in (each.get("$anchor"), each.get("$dynamicAnchor")))
        return next(named, None)
    for step in fragment.split("/")[1:]:
        if isinstance(target, list):
            target = {str(index): item for index, item in enumerate(target)}
        target = target.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(target, dict) else None
    return target


def _nested(value: Any) -> Iterator[Schema]:
    if isinstance(value, dict):
        yield value
    if isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _nested(item)


def _mapping(schema: Schema, key: str) -> Schema:
    return value if isinstance(value := schema.get(key), dict) else {}


def _listed(schema: Schema, key: str) -> list[Any]:
    return value if isinstance(value := schema.get(key), list) else []


def _types(schema: Schema) -> list[str]:
    return [name for name in _listed(schema, "type") or [schema.get("type")] if isinstance(name, str)]


def _has_open_branch(schema: Schema) -> bool:
    """Whether one alternative takes any object, as in "an address or a free-form mapping"."""
    return "properties" not in schema and any(
        isinstance(branch, dict) and branch.get("type") == "object" and set(branch) <= {"type", "title", "description"}
        for branch in _listed(schema, "anyOf") + _listed(schema, "oneOf")
    )


def _patterned(schema: Schema, key: str) -> list[Any]:
    return [each for pattern, each in _mapping(schema, "patternProperties").items() if search_pattern(pattern, key)]


def _property_schemas(schema: Schema, key: Any) -> list[Any]:
    properties = _mapping(schema, "properties")
    named = ([properties[key]] if key in properties else []) + _patterned(schema, key)
    return named or [schema.get(name) for name in _OPT_IN]


def _item_schemas(schema: Schema, index: Any) -> list[Any]:
    leading = _listed(schema, "prefixItems") or _listed(schema, "items")
    return [leading[index]] if index < len(leading) else [schema.get("items"), schema.get("additionalItems")]
