"""What JSON Schema alone does not say: unlisted arguments fail, 5.0 is no integer, and null may mean absent."""

from typing import Any

from sturdy_action.core import Json, Mismatch, Place, describe, search_pattern

from .schema_walk import Schema, branches, expand, listed, mapping, possible_types, tags

_NEED_A_LOOK = frozenset((float, dict, list))
_PLAIN = frozenset((str, int, float, bool))
_OPT_IN = ("additionalProperties", "unevaluatedProperties")
_ONLY_WORDS = {"type", "title", "description", "default"}


class Shape:
    """What all the subschemas that can apply at one place in the arguments say together.

    Children are built on demand, so recursive schemas cost only as much as the value is deep.
    """

    def __init__(self, schemas: list[Any], root: Schema, *, top: bool = False, ruled_out: tuple[int, ...] = ()) -> None:
        self._schemas, self._root, self._top = schemas, root, top
        self._children: dict[object, Shape] = {}
        self.parts = list(expand(schemas, root, ruled_out))
        # Empty if the schema names none.
        self.types = {name for each in schemas for name in possible_types(each, root, {}) or ()}
        self.listed = {name: None for part in self.parts for name in mapping(part, "properties")}
        opts_in = any(part.get(key, False) is not False for part in self.parts for key in _OPT_IN)
        self.closed = not opts_in and (top or (bool(self.listed) and not any(map(_has_open_branch, self.parts))))
        options = [] if ruled_out else [each for part in self.parts for each in branches(part)]
        self._tagged = [(id(each), fixed) for each in options if (fixed := tags(each, root))]

    def child(self, key: str | int) -> "Shape":
        if key not in self._children:
            find = _item_schemas if isinstance(key, int) else _property_schemas
            self._children[key] = Shape([each for part in self.parts for each in find(part, key)], self._root)
        return self._children[key]

    def allows(self, key: str) -> bool:
        return not self.closed or key in self.listed or any(_patterned(part, key) for part in self.parts)

    def mismatches(self, value: Any, place: tuple[str | int, ...] = ()) -> list[Mismatch]:
        found: list[Mismatch] = []
        if type(value) is float and "integer" in self.types and "number" not in self.types:
            found.append(Mismatch(place, f"expected integer, got {describe(value)}"))
        elif self.parts and isinstance(value, (dict, list)):
            shape = self._narrowed(value) if self._tagged and isinstance(value, dict) else self
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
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
            has_more = any(self.gives(actual, key) for key in actual.keys() - expected.keys())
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
        return key in value and self.child(key).same(expected, value[key])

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
        return not (is_strict or self._requires(key))

    def without_absent(self, value: Any) -> Any:
        """The value without the nulls that stand for optional fields which were left out."""
        if not self.parts or not isinstance(value, (dict, list)):
            return value
        if isinstance(value, list):
            return [self.child(index).without_absent(item) for index, item in enumerate(value)]
        shape = self._narrowed(value)
        kept = (key for key in value if shape.gives(value, key) or shape._requires(key))
        return {key: shape.child(key).without_absent(value[key]) for key in kept}

    def _requires(self, key: str) -> bool:
        return any(key in listed(part, "required") and key in mapping(part, "properties") for part in self.parts)

    @property
    def takes_null(self) -> bool:
        return not self.types or "null" in self.types


def unlisted(place: Place) -> Mismatch:
    return Mismatch(place, "is not in the tool's schema", is_unlisted=True)


def _has_open_branch(schema: Schema) -> bool:
    """Whether one alternative takes any object, as in "an address or a free-form mapping"."""
    return "properties" not in schema and any(map(_takes_any_object, branches(schema)))


def _takes_any_object(schema: Any) -> bool:
    if not isinstance(schema, dict):
        return schema is True
    return schema.get("type", "object") == "object" and all(
        key in _ONLY_WORDS or (key, value) == ("properties", {}) for key, value in schema.items()
    )


def _patterned(schema: Schema, key: str) -> list[Any]:
    return [each for pattern, each in mapping(schema, "patternProperties").items() if search_pattern(pattern, key)]


def _property_schemas(schema: Schema, key: Any) -> list[Any]:
    properties = mapping(schema, "properties")
    named = ([properties[key]] if key in properties else []) + _patterned(schema, key)
    return named or [schema.get(name) for name in _OPT_IN]


def _item_schemas(schema: Schema, index: Any) -> list[Any]:
    leading = listed(schema, "prefixItems") or listed(schema, "items")
    return [leading[index]] if index < len(leading) else [schema.get("items"), schema.get("additionalItems")]
