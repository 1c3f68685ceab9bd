"""What a schema says about each place in a tool's arguments, and the rules that JSON Schema alone lacks.

Those are that unlisted arguments fail, that 5.0 is no integer, that null may mean absent, and that what is absent has
its default.
"""

from collections.abc import Collection, Iterator
from typing import Any
from urllib.parse import unquote

from sturdy_action.core import Json, Mismatch, Place, describe, equal_json, json_type, search_pattern

Schema = dict[str, Any]

ABSENT = object()

_NEED_A_LOOK = frozenset((float, dict, list))
_PLAIN = frozenset((str, int, float, bool))
_OPT_IN = ("additionalProperties", "unevaluatedProperties")
_ONLY_WORDS = {"type", "title", "description", "default"}
_EMPTY: dict[str, Any] = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": [], "object": {}}


class Shape:
    """What all the subschemas that can apply at one place in the arguments say together.

    Children are built on demand, so recursive schemas cost only as much as the value is deep.
    """

    def __init__(self, schemas: list[Any], root: Schema, *, top: bool = False, ruled_out: tuple[int, ...] = ()) -> None:
        self._schemas = schemas
        self._root = root
        self._top = top
        self._children: dict[object, Shape] = {}
        self.parts = list(_expand(schemas, root, ruled_out))
        # Empty if the schema names none.
        self.types = {name for each in schemas for name in _possible_types(each, root, {}) or ()}
        self.listed = {name: None for part in self.parts for name in object_at(part, "properties")}
        # What the schema itself requires, and not one of its alternatives or conditions.
        self.required: list[str] = list_at(self.parts[0], "required") if self.parts else []
        opts_in = any(part.get(key, False) is not False for part in self.parts for key in _OPT_IN)
        self.closed = not opts_in and (top or (bool(self.listed) and not any(map(_has_open_branch, self.parts))))
        options = [] if ruled_out else [each for part in self.parts for each in _branches(part)]
        self._tagged = [(id(each), fixed) for each in options if (fixed := _tags(each, root))]

    def child(self, key: str | int) -> "Shape":
        if key not in self._children:
            find = _item_schemas if isinstance(key, int) else _property_schemas
            self._children[key] = Shape([each for part in self.parts for each in find(part, key)], self._root)
        return self._children[key]

    def keyword(self, name: str) -> Any:
        """The value of a keyword such as `format`, from the first subschema that has it."""
        return next((part[name] for part in self.parts if name in part), None)

    def default_value(self) -> Any:
        """The value that takes the least thought: one that the schema names, or else an empty one of its type."""
        for part in self.parts:
            for key in ("default", "const", "enum", "minimum"):
                if key in part and part[key] != []:
                    return part[key][0] if key == "enum" else part[key]
        return next((value for name, value in _EMPTY.items() if name in self.types), None)

    def allows(self, key: str) -> bool:
        return not self.closed or key in self.listed or any(_patterned(part, key) for part in self.parts)

    def mismatches(self, value: Any, place: tuple[str | int, ...] = ()) -> list[Mismatch]:
        found: list[Mismatch] = []
        if type(value) is float and "integer" in self.types and "number" not in self.types:
            found.append(Mismatch(place, f"expected integer, got {describe(value)}"))
        elif self.parts and isinstance(value, (dict, list)):
            shape = self._narrowed(value) if self._tagged and isinstance(value, dict) else self
            children = value.items() if isinstance(value, dict) else enumerate(value)
            for key, item in children:
                if key not in shape.listed and isinstance(key, str) and not shape.allows(key):
                    found.append(unlisted((*place, key)))
                elif type(item) in _NEED_A_LOOK:
                    found += shape.child(key).mismatches(item, (*place, key))
        return found

    def _narrowed(self, value: dict[str, Any]) -> "Shape":
        """Without the branches of a union that the value's tag rules out."""
        ruled_out = tuple(
            branch
            for branch, fixed in self._tagged
            if any(name in value and value[name] not in allowed for name, allowed in fixed.items())
        )
        if len(ruled_out) in (0, len(self._tagged)):
            return self
        if ruled_out not in self._children:
            self._children[ruled_out] = Shape(self._schemas, self._root, top=self._top, ruled_out=ruled_out)
        return self._children[ruled_out]

    def same(self, expected: Any, actual: Any) -> bool:
        """Equality as JSON, where 5 equals 5.0 only if the schema asks for a number, and null may mean absent."""
        if type(expected) is not type(actual):
            return expected == actual and {type(expected), type(actual)} == {int, float} and "number" in self.types
        if isinstance(expected, dict):
            has_more = any(self.adds(actual, key) for key in actual.keys() - expected.keys())
            return not has_more and all(self.holds(actual, key, item) for key, item in expected.items())
        if isinstance(expected, list):
            pairs = enumerate(zip(expected, actual, strict=False))
            return len(expected) == len(actual) and all(self.child(index).same(*pair) for index, pair in pairs)
        return bool(expected == actual)

    def holds(self, value: Json, key: str, expected: Any) -> bool:
        """Whether the object has this at `key`. A null that the schema allows there must really be sent."""
        if type(expected) in _PLAIN and type(expected) is type(actual := value.get(key)):
            return bool(expected == actual)
        if expected is None and not self.child(key).takes_null:
            return not self.gives(value, key)
        meant = self.meant(value, key)
        return meant is not ABSENT and self.child(key).same(expected, meant)

    def meant(self, value: Json, key: str) -> Any:
        """What the tool gets for `key`: what was sent or, if that is left out, its default. Else `ABSENT`."""
        if self.gives(value, key) or (default := self.default(value, key)) is ABSENT:
            return value.get(key, ABSENT)
        return default

    def adds(self, value: Json, key: str) -> bool:
        """Whether the object says more with `key` than it would without."""
        return self.gives(value, key) and not self.child(key).same(self.default(value, key), value[key])

    def default(self, value: Json, key: str) -> Any:
        """The default of one of the object's keys, or `ABSENT`. There is none where a union's branches disagree."""
        shape = self._narrowed(value)
        defaults = [part["default"] for part in shape.child(key).parts if "default" in part and key in shape.listed]
        return defaults[0] if defaults and all(equal_json(each, defaults[0]) for each in defaults) else ABSENT

    def gives(self, value: Json, key: str) -> bool:
        """Whether the object has `key`, and not only as a null that stands for leaving it out."""
        return key in value and not (value[key] is None and self.null_means_absent(key))

    def null_means_absent(self, key: str) -> bool:
        if key not in self.listed:
            return False
        if (child := self.child(key)).takes_null:
            # Beside another default, null is a choice.
            return all(part.get("default") is None for part in child.parts)
        # A schema that is written for strict mode says itself where null may stand.
        is_strict = any(part.get("additionalProperties") is False for part in self.parts)
        return not (is_strict or self._any_part_requires(key))

    def without_absent(self, value: Any) -> Any:
        """The value without the nulls that stand for optional fields which were left out."""
        if not self.parts or not isinstance(value, (dict, list)):
            return value
        if isinstance(value, list):
            return [self.child(index).without_absent(item) for index, item in enumerate(value)]
        shape = self._narrowed(value)
        kept = (key for key in value if shape.gives(value, key) or shape._any_part_requires(key))
        return {key: shape.child(key).without_absent(value[key]) for key in kept}

    def _any_part_requires(self, key: str) -> bool:
        return any(key in list_at(part, "required") and key in object_at(part, "properties") for part in self.parts)

    @property
    def takes_null(self) -> bool:
        return not self.types or "null" in self.types


def unlisted(place: Place) -> Mismatch:
    return Mismatch(place, "is not in the tool's schema", is_unlisted=True)


def _has_open_branch(schema: Schema) -> bool:
    """Whether one alternative takes any object, as in "an address or a free-form mapping"."""
    return "properties" not in schema and any(map(_takes_any_object, _branches(schema)))


def _takes_any_object(schema: Any) -> bool:
    if not isinstance(schema, dict):
        return schema is True
    return schema.get("type", "object") == "object" and all(
        key in _ONLY_WORDS or (key, value) == ("properties", {}) for key, value in schema.items()
    )


def _patterned(schema: Schema, key: str) -> list[Any]:
    return [each for pattern, each in object_at(schema, "patternProperties").items() if search_pattern(pattern, key)]


def _property_schemas(schema: Schema, key: Any) -> list[Any]:
    properties = object_at(schema, "properties")
    named = ([properties[key]] if key in properties else []) + _patterned(schema, key)
    return named or [schema.get(name) for name in _OPT_IN]


def _item_schemas(schema: Schema, index: Any) -> list[Any]:
    leading = list_at(schema, "prefixItems") or list_at(schema, "items")
    return [leading[index]] if index < len(leading) else [schema.get("items"), schema.get("additionalItems")]


def object_at(schema: Schema, key: str) -> Schema:
    """The object under `key`, or an empty one if there is anything else."""
    return value if isinstance(value := schema.get(key), dict) else {}


def list_at(schema: Schema, key: str) -> list[Any]:
    """The list under `key`, or an empty one if there is anything else."""
    return value if isinstance(value := schema.get(key), list) else []


def _branches(schema: Schema) -> list[Any]:
    return list_at(schema, "anyOf") + list_at(schema, "oneOf")


def _always_with(schema: Schema, root: Schema) -> list[Any]:
    references = [schema[key] for key in ("$ref", "$dynamicRef") if isinstance(schema.get(key), str)]
    return list_at(schema, "allOf") + [_resolve(reference, root) for reference in references]


def _expand(schemas: list[Any], root: Schema, ruled_out: Collection[int] = ()) -> Iterator[Schema]:
    """These schemas and all that they bring in, less those whose identity is `ruled_out`."""
    waiting = list(reversed(schemas))
    seen = set(ruled_out)
    while waiting:
        schema = waiting.pop()
        if not isinstance(schema, dict) or id(schema) in seen:
            continue
        seen.add(id(schema))
        yield schema
        conditional = [schema.get("then"), schema.get("else")]
        conditional += [*object_at(schema, "dependentSchemas").values(), *object_at(schema, "dependencies").values()]
        waiting += reversed([*_always_with(schema, root), *_branches(schema), *conditional])


def _possible_types(schema: Any, root: Schema, known: dict[int, set[str] | None]) -> set[str] | None:
    """The JSON types that can fit, or None for any. `known` remembers answers, and so ends cycles."""
    if not isinstance(schema, dict):
        return set() if schema is False else None
    if id(schema) not in known:
        known[id(schema)] = None
        demands = [_own_types(schema), *(_possible_types(each, root, known) for each in _always_with(schema, root))]
        options = [_possible_types(each, root, known) for each in _branches(schema)]
        if options and None not in options:
            demands.append({name for types in options for name in types or ()})
        limited = [types for types in demands if types is not None]
        known[id(schema)] = set.intersection(*limited) if limited else None
    return known[id(schema)]


def _own_types(schema: Schema) -> set[str] | None:
    if "type" in schema:
        types = {name for name in list_at(schema, "type") or [schema["type"]] if isinstance(name, str)}
    elif "const" in schema or "enum" in schema:
        types = set(map(json_type, list_at(schema, "enum") or [schema.get("const")]))
    else:
        return None
    return types | {"integer"} if "number" in types else types


def _tags(branch: Any, root: Schema) -> dict[str, list[Any]]:
    """The properties that this branch of a union fixes, each with its allowed values."""
    schemas = [branch, *_always_with(branch, root)] if isinstance(branch, dict) else []
    return {
        name: list_at(each, "enum") or [each["const"]]
        for schema in schemas
        if isinstance(schema, dict)
        for name, each in object_at(schema, "properties").items()
        if isinstance(each, dict) and ("const" in each or list_at(each, "enum"))
    }


def _resolve(reference: str, root: Schema) -> Any:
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
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _nested(item)


_ANY_JSON: Schema = {
    "type": ["string", "number", "boolean", "array", "object", "null"],
    "additionalProperties": {"$ref": "#"},
    "items": {"$ref": "#"},
}
# For a value that has no schema.
ANYTHING = Shape([_ANY_JSON], _ANY_JSON)
