"""Tool definitions in any provider's spelling, and the check of arguments against their schemas."""

from __future__ import annotations

import copy
import re
from collections import Counter
from typing import TYPE_CHECKING, Any

from sturdy_action.core import Place, clip, compact_json, describe, suggest
from sturdy_action.settings import is_remark

from .schema_messages import Flaw, argument_flaws, dotted
from .schema_walk import nested
from .shapes import Shape

if TYPE_CHECKING:
    from jsonschema_rs import Validator

_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")
_PROVIDER_KEYS = (
    *("type", "strict", "title", "annotations", "outputSchema", "output_schema", "execution", "icons", "meta"),
    *("cache_control", "input_examples", "defer_loading", "allowed_callers", "eager_input_streaming"),
)
_KEYS = ("name", "description", *_SCHEMA_KEYS, *_PROVIDER_KEYS)
_MOST_FLAWS_AN_ARGUMENT = 20
_MOST_RECENT = 1000


class ToolError(Exception):
    def __init__(self, place: Place, message: str) -> None:
        super().__init__(message)
        self.place = place


class Tool:
    """The compiled schema of a tool's arguments."""

    __slots__ = ("_validator", "shape")

    def __init__(self, schema: dict[str, Any]) -> None:
        self._validator = _compile(schema)
        self.shape = Shape([schema], schema, top=True)

    def flaws(self, arguments: dict[str, Any]) -> list[Flaw]:
        """Every way in which these arguments break the schema, one for each place."""
        flaws = self.shape.flaws(arguments)
        if self._validator.is_valid(arguments):
            return flaws
        taken: Counter[object] = Counter()
        for error in self._validator.iter_errors(arguments):
            argument = error.instance_path[0] if error.instance_path else None
            taken[argument] += 1
            if taken[argument] <= _MOST_FLAWS_AN_ARGUMENT:
                flaws += argument_flaws(error)
        return list({tuple(place): message for place, message in flaws}.items())

    def value_flaws(self, name: str, value: Any) -> list[Flaw]:
        """The flaws of one argument, whatever the others are."""
        return [flaw for flaw in self.flaws({name: value}) if flaw[0] and flaw[0][0] == name]


class Tools:
    """The tools of a case. Cases with equal definitions share one of these."""

    __slots__ = ("by_name", "definitions")

    def __init__(self, definitions: list[dict[str, Any]], by_name: dict[str, Tool]) -> None:
        self.definitions = definitions
        self.by_name = by_name


class ToolShelf:
    """Reads each distinct list of tools once, and compiles each distinct schema once."""

    def __init__(self) -> None:
        self._lists: dict[bytes, Tools] = {}
        # By identity, for lists that the parser shared. Holding a list keeps its identity from being reused.
        self._recent: dict[int, tuple[Any, Tools]] = {}
        self._schemas: dict[bytes, Tool] = {}

    def tools(self, listed: Any) -> Tools:
        if recent := self._recent.get(id(listed)):
            return recent[1]
        key = compact_json(listed)
        if key not in self._lists:
            self._lists[key] = self._read(listed)
        if len(self._recent) == _MOST_RECENT:
            self._recent.clear()
        self._recent[id(listed)] = listed, self._lists[key]
        return self._lists[key]

    def _read(self, listed: Any) -> Tools:
        place: list[str | int] = []
        for wrapper in ("result", "tools"):  # an MCP `tools/list` answer, or a whole request body
            if isinstance(listed, dict) and wrapper in listed:
                if listed.get("nextCursor"):
                    raise ToolError(place, "this is only one page of `tools/list`. Join the pages into one list.")
                listed, place = listed[wrapper], [*place, wrapper]
        if not isinstance(listed, list):
            raise ToolError(place, "holds no list of tools. Give a list, or an object with `tools`.")
        definitions, by_name = [], {}
        for index, item in enumerate(listed):
            definition = _definition(item, [*place, index])
            name, key = definition["name"], compact_json(definition["parameters"])
            if name in by_name:
                raise ToolError([*place, index], f"the tool `{name}` is defined twice. Keep one.")
            if key not in self._schemas:
                try:
                    self._schemas[key] = Tool(definition["parameters"])
                except ValueError as error:
                    raise ToolError([*place, index], f"the schema of the tool `{name}` {error}") from None
            definitions.append(definition)
            by_name[name] = self._schemas[key]
        return Tools(definitions, by_name)


def _definition(item: Any, place: Place) -> dict[str, Any]:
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


def _compile(schema: dict[str, Any]) -> Validator:
    import jsonschema_rs

    # Schemas that name no draft are often written for an older one.
    older = [] if "$schema" in schema else ["07", "04"]
    errors = []
    schema = _with_portable_patterns(schema)
    for each in [schema, *({**schema, "$schema": f"http://json-schema.org/draft-{n}/schema#"} for n in older)]:
        try:
            return jsonschema_rs.validator_for(each, offline=True, validate_formats=False)
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            errors.append(error)
    message = str(getattr(errors[0], "message", errors[0]))
    if "retrieving it failed" in message:
        raise ValueError("has a `$ref` to a URL or a file, and those are never read. Copy its target into `$defs`.")
    place = dotted(getattr(errors[0], "instance_path", [])).lstrip(".")
    raise ValueError(f"is not valid JSON Schema{f' at `{place}`' if place else ''}: {clip(message, 200)}. Correct it.")


def _with_portable_patterns(schema: dict[str, Any]) -> dict[str, Any]:
    """JavaScript takes `[\\w-.]` and `[^]`, which the validator's engine refuses."""
    if b'"pattern"' not in compact_json(schema):
        return schema
    schema = copy.deepcopy(schema)
    for each in nested(schema):
        if isinstance(each.get("pattern"), str):
            pattern = re.sub(r"(\[(?:[^\]\\]|\\.)*?\\[wds])-(?!\])", r"\1\\-", each["pattern"])
            each["pattern"] = pattern.replace("[^]", r"[\s\S]")
    return schema
