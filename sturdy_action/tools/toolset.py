"""Tool definitions, in any provider's spelling."""

from typing import Any
from weakref import WeakValueDictionary

from msgspec import Struct

from sturdy_action.core import Json, Place, compact_json, describe, is_remark, suggest

from .arguments import ArgumentSchema

_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")
_PROVIDER_KEYS = (
    *("type", "strict", "title", "annotations", "outputSchema", "output_schema", "execution", "icons", "meta"),
    *("cache_control", "input_examples", "defer_loading", "allowed_callers", "eager_input_streaming"),
)
_KEYS = ("name", "description", "read_only", *_SCHEMA_KEYS, *_PROVIDER_KEYS)


class ToolError(Exception):
    def __init__(self, place: Place, message: str) -> None:
        super().__init__(message)
        self.place = place


class Toolset(Struct, frozen=True, eq=False, weakref=True):
    """The tools of a case. Cases with equal definitions share one of these, on both sides of a comparison."""

    definitions: list[Json]
    by_name: dict[str, ArgumentSchema]
    # What the tools say of themselves. An agent is not shown this, and it is no part of a stamp.
    read_only: frozenset[str] = frozenset()
    destructive: frozenset[str] = frozenset()

    def written(self) -> list[Json]:
        hinted = {"annotations": {"destructiveHint": True}}
        return [{**each, **hinted} if each["name"] in self.destructive else each for each in self.definitions]


# By their JSON, for as long as some case uses them.
_toolsets: WeakValueDictionary[bytes, Toolset] = WeakValueDictionary()
_schemas: WeakValueDictionary[bytes, ArgumentSchema] = WeakValueDictionary()


def read_toolset(written: Any) -> Toolset:
    key = compact_json(written)
    return _toolsets.get(key) or _toolsets.setdefault(key, _read(written))


def _read(written: Any) -> Toolset:
    place: list[str | int] = []
    for wrapper in ("result", "tools"):  # an MCP `tools/list` answer, or a whole request body
        if isinstance(written, dict) and wrapper in written:
            if written.get("nextCursor"):
                raise ToolError(place, "this is only one page of `tools/list`. Join the pages into one list.")
            written, place = written[wrapper], [*place, wrapper]
    if not isinstance(written, list):
        raise ToolError(place, "holds no list of tools. Give a list, or an object with `tools`.")
    definitions, by_name, read_only, destructive = [], {}, set(), set()
    for index, item in enumerate(written):
        definition = _definition(item, [*place, index])
        name, key = definition["name"], compact_json(definition["parameters"])
        if name in by_name:
            raise ToolError([*place, index], f"the tool `{name}` is defined twice. Keep one.")
        try:
            by_name[name] = _schemas.get(key) or _schemas.setdefault(key, ArgumentSchema(definition["parameters"]))
        except ValueError as error:
            raise ToolError([*place, index], f"the schema of the tool `{name}` {error}") from None
        definitions.append(definition)
        marks = {**item, **item["function"]} if isinstance(item.get("function"), dict) else item
        hints = marks["annotations"] if isinstance(marks.get("annotations"), dict) else {}
        if not isinstance(marks.get("read_only", False), bool):
            raise ToolError([*place, index, "read_only"], f"`read_only` of the tool `{name}` must be true or false.")
        if marks.get("read_only", hints.get("readOnlyHint")) is True:
            read_only.add(name)
        if hints.get("destructiveHint") is True:
            destructive.add(name)
    return Toolset(definitions, by_name, frozenset(read_only), frozenset(destructive))


def _definition(item: Any, place: Place) -> Json:
    if isinstance(item, dict) and isinstance(item.get("function"), dict):
        item, place = item["function"], [*place, "function"]
    if not isinstance(item, dict) or not isinstance(item.get("name"), str) or not item["name"].strip():
        raise ToolError(place, f"a tool needs a `name`, and {describe(item)} has none. Add it.")
    for key in item:
        if key not in _KEYS and not is_remark(key):
            raise ToolError([*place, key], f"unknown key `{key}` in the tool `{item['name']}`. {suggest(key, _KEYS)}")
    schema = next((item[key] for key in _SCHEMA_KEYS if item.get(key) is not None), None)
    if not isinstance(schema, dict | None) or not isinstance(item.get("description"), str | None):
        message = f"the tool `{item['name']}` needs text as its `description` and a JSON Schema as its `parameters`."
        raise ToolError(place, message)
    definition = {
        "name": item["name"],
        "description": item.get("description") or "",
        "parameters": schema or {"type": "object", "properties": {}},
    }
    return {**definition, "strict": True} if item.get("strict") is True else definition
