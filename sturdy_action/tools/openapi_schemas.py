"""Turns the schemas of an OpenAPI document into JSON Schema that stands alone, as a request needs it."""

import re
from typing import Any
from urllib.parse import unquote

from sturdy_action.core import Json, Place, compact_json, limits

from .dialects import repaired, rewritten
from .errors import ToolError
from .shapes import Schema, list_at, object_at

# They mean nothing to a model, or would send a `$ref` elsewhere.
_DROPPED = ("xml", "externalDocs", "discriminator", "collectionFormat", "$id", "$schema", "$defs", "definitions")
_BOUNDS = {"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"}


class References:
    """Looks up the `$ref`s within one document, and counts all that they bring in."""

    def __init__(self, document: Json, place: Place) -> None:
        self._document = document
        self._place = place
        self._left = limits.REFERENCED_BYTES

    def target(self, reference: Any) -> Any:
        """None if it is outside the document, or missing."""
        if not isinstance(reference, str) or not reference.startswith("#/"):
            return None
        found: Any = self._document
        for step in unquote(reference).split("/")[1:]:
            if isinstance(found, list) and re.fullmatch(r"[0-9]{1,9}", step) and int(step) < len(found):
                found = found[int(step)]
            elif isinstance(found, dict):
                found = found.get(step.replace("~1", "/").replace("~0", "~"))
            else:
                return None
        self._left -= len(compact_json(found))
        if self._left < 0:
            most = limits.REFERENCED_BYTES // limits.MEGABYTE
            message = f"its `$ref`s bring in more than the limit of {most} MB. Keep only the operations that you use."
            raise ToolError(self._place, message)
        return found

    def followed(self, written: Any) -> Json:
        """A copy of an object, with what its `$ref` leads to. A `$ref` that leads nowhere stays."""
        merged = dict(written) if isinstance(written, dict) else {}
        seen = set()
        while isinstance(target := self.target(merged.get("$ref")), dict) and id(target) not in seen:
            seen.add(id(target))
            beside = {key: value for key, value in merged.items() if key != "$ref"}
            if beside.keys() & {"properties", "required", "allOf"}:  # these add to the target's, and replace none
                return {**beside, "allOf": [{"$ref": merged["$ref"]}, *list_at(beside, "allOf")]}
            merged = {**target, **beside}
        return merged

    def parts(self, schema: Any) -> list[Schema]:
        """A schema, and all that its `$ref` and `allOf` add. Only a `$ref` that leads nowhere stays in them."""
        parts = []
        waiting = [schema]
        seen = set()
        while waiting:
            part = waiting.pop()
            if not isinstance(part, dict) or id(part) in seen:
                continue
            seen.add(id(part))
            target = self.target(part.get("$ref"))
            parts.append({key: value for key, value in part.items() if key != "$ref" or target is None})
            waiting += [*reversed(list_at(part, "allOf")), target]
        return parts

    def read_only_fields(self, schema: Any) -> set[str]:
        """Those that only a response has."""
        fields = (field for part in self.parts(schema) for field in object_at(part, "properties").items())
        return {name for name, field in fields if any(part.get("readOnly") is True for part in self.parts(field))}


class SchemaWriter:
    """Writes one tool's schema. What it refers to goes into `$defs` once, so a cycle costs no more than a tree."""

    def __init__(self, references: References, place: Place) -> None:
        self._references = references
        self._place = place
        self._names: dict[str, str] = {}
        self._waiting: list[tuple[str, Any]] = []
        # For the top, whose name is empty, and for each of `$defs`: the names that it refers to.
        self._uses: dict[str, list[str]] = {"": []}
        self._current = ""

    def standalone(self, written: Schema) -> Schema:
        schema = rewritten(written, self._standard)
        definitions = {}
        for name, target in self._waiting:  # which grows meanwhile
            self._current = name
            definitions[name] = rewritten(target, self._standard)
        self._written_out("", {}, 0)
        return repaired({**schema, "$defs": definitions} if definitions else schema)

    def _written_out(self, name: str, known: dict[str, int], depth: int) -> int:
        """How many `$ref`s it takes to walk all of a schema, as a draft does. One that closes a cycle counts as one."""
        if name not in known:
            if depth > limits.NESTING:
                raise self._too_much(f"nest deeper than the limit of {limits.NESTING} levels")
            known[name] = 0
            known[name] = sum(1 + self._written_out(each, known, depth + 1) for each in self._uses[name])
            if known[name] > limits.OPERATION_REFERENCES:
                raise self._too_much(f"multiply to more than the limit of {limits.OPERATION_REFERENCES:,}")
        return known[name]

    def _too_much(self, why: str) -> ToolError:
        return ToolError(self._place, f"the `$ref`s of this operation {why}. Simplify it, or remove it.")

    def _standard(self, written: Schema) -> Schema:
        schema = {key: value for key, value in written.items() if key not in _DROPPED and not key.startswith("x-")}
        if written.get("x-nullable") is True:
            schema["nullable"] = True
        if schema.get("type") == "file":
            schema |= {"type": "string", "format": "binary"}
        if not isinstance(schema.get("examples", []), list):
            del schema["examples"]
        if "example" in schema:
            schema["examples"] = [schema.pop("example"), *schema.get("examples", ())]
        for key, bound in _BOUNDS.items():
            if isinstance(schema.get(key), bool) and schema.pop(key) and bound in schema:
                schema[key] = schema.pop(bound)
        if schema.keys() & {"properties", "required", "allOf"}:
            schema = _without(schema, self._references.read_only_fields(schema))
        if isinstance(schema.get("$ref"), str):
            schema["$ref"] = self._local(schema["$ref"])
        return schema

    def _local(self, reference: str) -> str:
        if reference not in self._names:
            if (target := self._references.target(reference)) is None:
                return reference
            name = re.sub(r"[^\w.-]", "_", unquote(reference).rpartition("/")[2], flags=re.ASCII)
            while name in self._uses:
                name += f"_{len(self._uses)}"
            self._uses[name] = []
            self._names[reference] = name
            self._waiting.append((name, target))
        self._uses[self._current].append(self._names[reference])
        return f"#/$defs/{self._names[reference]}"


def _without(schema: Any, fields: set[str]) -> Any:
    """One part of an `allOf` may require a field that another part describes."""
    if not fields or not isinstance(schema, dict):
        return schema
    kept = {
        "properties": {name: each for name, each in object_at(schema, "properties").items() if name not in fields},
        "required": [name for name in list_at(schema, "required") if str(name) not in fields],
        "allOf": [_without(each, fields) for each in list_at(schema, "allOf")],
    }
    return {key: kept.get(key, value) for key, value in schema.items()}
