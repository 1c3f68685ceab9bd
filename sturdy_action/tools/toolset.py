"""Tool definitions, in any provider's spelling, and which of them only read."""

import difflib
import re
from typing import Any
from weakref import WeakValueDictionary

from msgspec import Struct

from sturdy_action.core import Json, Mismatch, Place, compact_json, describe, is_remark

from .arguments import ArgumentSchema
from .dialects import parsed
from .tool_lists import SCHEMA_KEYS, Entry, ToolError, entries

_OUR_KEYS = ("name", "description", "read_only", "strict", "annotations", *SCHEMA_KEYS)
_COMMON_KEYS = (
    *("type", "title", "outputSchema", "output_schema", "execution", "icons", "meta"),
    *("cache_control", "input_examples", "defer_loading", "allowed_callers", "eager_input_streaming"),
)
_KEYS = frozenset((*_OUR_KEYS, *_COMMON_KEYS))
_LIKE_A_SCHEMA_KEY = r"(?i)(?!.*(output|return|response|result)).*(param|arg(s|ument)|input|propert|schema|^required$)"

# Not `query`, `run` or `call`, which may do anything, and not `check`, as in `check_in`.
_READING_VERBS = (
    "get list ls read search find lookup look fetch retrieve view show describe grep glob count calculate think"
).split()
# As in `get_or_create` and `find_and_replace`.
_JOINING_WORDS = ("and", "or", "then", "create", "replace", "update", "delete", "remove", "set", "write")


class Toolset(Struct, frozen=True, eq=False, weakref=True):
    """The tools of a case. Cases with equal definitions share one of these, on both sides of a comparison."""

    definitions: list[Json]
    by_name: dict[str, ArgumentSchema]
    # What the tools say of themselves. An agent is not shown this, and it is no part of a stamp.
    read_only: frozenset[str] = frozenset()
    destructive: frozenset[str] = frozenset()
    # The names or types of the provider's own tools, and the definitions without any of those.
    hosted: tuple[str, ...] = ()
    own_definitions: list[Json] = []
    # For each tool whose schema is broken: where it stands in the list, and what is wrong.
    broken: dict[str, Mismatch] = {}

    def written(self) -> list[Json]:
        hinted = {"annotations": {"destructiveHint": True}}
        return [{**each, **hinted} if each["name"] in self.destructive else each for each in self.definitions]


# By their JSON, for as long as some case uses them.
_toolsets: WeakValueDictionary[bytes, Toolset] = WeakValueDictionary()
_schemas: WeakValueDictionary[bytes, ArgumentSchema] = WeakValueDictionary()


def read_toolset(written: Any) -> Toolset:
    key = compact_json(written)
    return _toolsets.get(key) or _toolsets.setdefault(key, _read(list(entries(written))))


def _read(listed: list[Entry]) -> Toolset:
    definitions = []
    own = []
    by_name = {}
    broken = {}
    read_only = set()
    destructive = set()
    for entry in filter(_is_offered, listed):
        tool, place = entry.written, entry.place
        definition, schema = _definition(tool, place)
        name = definition["name"]
        if name in by_name:
            raise ToolError(place, f"the tool `{name}` is defined twice. Keep one.")
        by_name[name] = schema
        definitions.append(definition)
        if not entry.hosted:
            own.append(definition)
        if schema.error:
            broken[name] = Mismatch(place, f"the schema of the tool `{name}` {schema.error}")
        hints = tool["annotations"] if isinstance(tool.get("annotations"), dict) else {}
        if not isinstance(tool.get("read_only", False), bool):
            raise ToolError([*place, "read_only"], f"`read_only` of the tool `{name}` must be true or false.")
        if tool.get("read_only", hints.get("readOnlyHint")) is True:
            read_only.add(name)
        if hints.get("destructiveHint") is True:
            destructive.add(name)
    hosted = tuple(dict.fromkeys(entry.hosted for entry in listed if entry.hosted))
    return Toolset(definitions, by_name, frozenset(read_only), frozenset(destructive), hosted, own, broken)


def _is_offered(entry: Entry) -> bool:
    """Whether it counts among the definitions. A hosted tool does only with a name and no options, for the stamps."""
    if not entry.hosted:
        return True
    if "name" not in entry.written:
        return False
    _refuse_misspelt_keys(entry.written, entry.place)
    return not _other_keys(entry.written)


def _definition(tool: Any, place: Place) -> tuple[Json, ArgumentSchema]:
    if not isinstance(tool, dict) or not isinstance(tool.get("name"), str) or not tool["name"].strip():
        raise ToolError(place, f"a tool needs a `name`, and {describe(tool)} has none. Add it.")
    _refuse_misspelt_keys(tool, place)
    parameters = parsed(next((tool[key] for key in SCHEMA_KEYS if tool.get(key) is not None), None))
    if not isinstance(parameters, dict | None) or not isinstance(tool.get("description"), str | None):
        message = f"the tool `{tool['name']}` needs text as its `description` and a JSON Schema as its `parameters`."
        raise ToolError(place, message)
    parameters = parameters or {"type": "object", "properties": {}}
    key = compact_json(parameters)
    schema = _schemas.get(key) or _schemas.setdefault(key, ArgumentSchema(parameters))
    definition = {"name": tool["name"], "description": tool.get("description") or "", "parameters": schema.offered}
    if tool.get("strict") is True:
        definition["strict"] = True
    return definition, schema


def _other_keys(tool: Json) -> list[str]:
    return [key for key in tool if key not in _KEYS and not is_remark(key)]


def _refuse_misspelt_keys(tool: Json, place: Place) -> None:
    """Vendors add keys of their own. One is refused only where it seems to stand for a key that the tool lacks."""
    for key in _other_keys(tool):
        if tool[key] is not None and (meant := _meant_key(key, tool)):
            raise ToolError([*place, key], f"unknown key `{key}` in the tool `{tool['name']}`. Did you mean `{meant}`?")


def _meant_key(key: str, tool: Json) -> str | None:
    has_schema = any(tool.get(name) is not None for name in SCHEMA_KEYS)
    lacking = [name for name in _OUR_KEYS if name not in tool and not (has_schema and name in SCHEMA_KEYS)]
    if near := difflib.get_close_matches(key[:200].lower(), lacking, n=1, cutoff=0.8):
        return near[0]
    if key == "desc" and "description" in lacking:
        return "description"
    holds_a_schema = isinstance(tool[key], (dict, list)) and tool[key] and re.match(_LIKE_A_SCHEMA_KEY, key[:200])
    return "parameters" if holds_a_schema and not has_schema else None


def is_named_like_a_read(name: str, *, strict: bool = False) -> bool:
    """Guesses whether a tool changes nothing. The verb leads, or follows a server's name as in `github__get_issue`.

    Unless `strict`, less certain names count too, such as `issue_read`, whose verb comes last.
    """
    own_name = re.split(r"[./:]|__", name)[-1]
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*", own_name)]
    if words[:1] == ["web"]:
        del words[0]
    if not words or set(words).intersection(_JOINING_WORDS):
        return False
    if words[0] == "check":
        return words[1:2] not in ([], ["in"], ["out"], ["off"])
    if words[0] in _READING_VERBS:
        return True
    has_verb_last = words[-1] in ("get", "list", "read") and words[0] != "mark"
    return not strict and (has_verb_last or words[0] in ("status", "preview"))
