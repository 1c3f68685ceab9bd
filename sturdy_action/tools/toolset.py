"""Reads tool definitions, in any provider's spelling, from whatever a provider or framework keeps them in."""

import itertools
import re
from collections.abc import Iterator
from typing import Any
from weakref import WeakValueDictionary

from msgspec import Struct

from sturdy_action.core import Json, Mismatch, Place, compact_json, decoded, describe, is_remark
from sturdy_action.core.lazy import difflib

from .arguments import ArgumentSchema
from .client_config import servers_in
from .dialects import TYPES, unwrapped
from .errors import ToolError
from .openapi import is_openapi, operation_tools
from .shapes import object_at

_SCHEMA_KEYS = (
    *("parameters", "input_schema", "inputSchema", "parameters_json_schema", "parametersJsonSchema"),
    *("params_json_schema", "args_schema", "schema"),
)
_DECLARATIONS = ("functionDeclarations", "function_declarations")
# The keys that lead to the list, in a request body, an MCP answer or a span.
_WAYS_IN = (
    *("result", "tools", "functions", "function_tools", "tool_declarations", "gen_ai.tool.definitions"),
    *("config", "toolConfig", "tool_config", "model_request_parameters", "attributes", "body", "request"),
)
_OF_A_WRAPPED_TOOL = ("function", "toolSpec", *_DECLARATIONS)
_AROUND_A_TOOL = ("toolSpec", "tool_spec")
# A call to one of OpenAI's free-text tools is read as this one argument.
_FREE_TEXT = {"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]}
_GEMINIS_OWN = (
    r"(?i)google\w+|code_?execution|url_?context|retrieval|file_?search|computer_?use|enterprise\w+|mcp_?servers"
)

_NAMES_SERVERS = (
    "is an MCP client's configuration, which names servers and holds no tools. Give it as `--mcp-config` to "
    "`sturdy init`, or to `sturdy tools pull --out tools.json`. That starts its servers, and saves their tools."
)

_OUR_KEYS = ("name", "description", "read_only", "strict", "annotations", *_SCHEMA_KEYS)
_COMMON_KEYS = (
    *("type", "title", "outputSchema", "output_schema", "execution", "icons", "meta"),
    *("cache_control", "input_examples", "defer_loading", "allowed_callers", "eager_input_streaming"),
)
_KEYS = frozenset((*_OUR_KEYS, *_COMMON_KEYS))
_LIKE_A_SCHEMA_KEY = r"(?i)(?!.*(output|return|response|result)).*(param|arg(s|ument)|input|propert|schema|^required$)"


class Entry(Struct, frozen=True):
    """One tool as it is written, less its provider's wrapping."""

    place: Place
    written: Any
    # Its name or type, if it is the provider's own tool.
    hosted: str = ""


class Toolset(Struct, frozen=True, eq=False, weakref=True):
    """The tools of a case. Cases with equal definitions share one of these, on both sides of a comparison."""

    definitions: list[Json]
    by_name: dict[str, ArgumentSchema]
    # What the tools say of themselves. An agent is not shown this, and it is no part of a stamp.
    read_only: frozenset[str]
    destructive: frozenset[str]
    # The names or types of the provider's own tools, and the definitions without any of those.
    hosted: tuple[str, ...]
    own_definitions: list[Json]
    # For each tool whose schema is broken: where it stands in the list, and what is wrong.
    broken: dict[str, Mismatch]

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
        hints = object_at(tool, "annotations")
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
    parameters = _written_schema(tool)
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


def _written_schema(tool: Json) -> Any:
    return decoded(next((tool[key] for key in _SCHEMA_KEYS if tool.get(key) is not None), None))


def schema_in(tool: Json) -> Json:
    """As it is written, and unchecked."""
    schema = _written_schema(tool)
    return schema if isinstance(schema, dict) else {}


def _other_keys(tool: Json) -> list[str]:
    return [key for key in tool if key not in _KEYS and not is_remark(key)]


def _refuse_misspelt_keys(tool: Json, place: Place) -> None:
    """Vendors add keys of their own. One is refused only where it seems to stand for a key that the tool lacks."""
    if tool.get("untrusted") is True:
        message = f"`untrusted` has no effect on a tool. Write `untrusted: [{tool['name']}]` on the case file."
        raise ToolError([*place, "untrusted"], message)
    for key in _other_keys(tool):
        if tool[key] is not None and (meant := _meant_key(key, tool)):
            raise ToolError([*place, key], f"unknown key `{key}` in the tool `{tool['name']}`. Did you mean `{meant}`?")


def _meant_key(key: str, tool: Json) -> str | None:
    has_schema = any(tool.get(name) is not None for name in _SCHEMA_KEYS)
    lacking = [name for name in _OUR_KEYS if name not in tool and not (has_schema and name in _SCHEMA_KEYS)]
    if near := difflib.get_close_matches(key[:200].lower(), lacking, n=1, cutoff=0.8):
        return near[0]
    if key == "desc" and "description" in lacking:
        return "description"
    holds_a_schema = isinstance(tool[key], (dict, list)) and tool[key] and re.match(_LIKE_A_SCHEMA_KEY, key[:200])
    return "parameters" if holds_a_schema and not has_schema else None


def entries(written: Any, place: Place = ()) -> Iterator[Entry]:
    """Each tool in a list, a mapping by name, a request body, an MCP answer, a span or an OpenAPI document."""
    written = decoded(written)
    if isinstance(written, list):
        for index, item in enumerate(written):
            yield from _in_item(decoded(item), (*place, index))
        return
    holder = written if isinstance(written, dict) else {}
    if is_openapi(holder):
        yield from itertools.starmap(Entry, operation_tools(holder, place))
    elif _is_a_clients_config(holder):
        raise ToolError(place, _NAMES_SERVERS)
    elif holder and all(map(_is_a_tool_by_name, holder.values())):
        for name, tool in holder.items():
            is_hosted = str(tool.get("type")).startswith("provider")
            yield Entry((*place, name), _with_bare_schema({**tool, "name": name}), name if is_hosted else "")
    elif way_in := next((key for key in _WAYS_IN if holder.get(key) is not None), None):
        if any(holder.get(key) is not None for key in ("nextCursor", "next_cursor")):
            raise ToolError(place, "this is only one page of `tools/list`. `sturdy tools pull` gets them all.")
        yield from entries(holder[way_in], (*place, way_in))
    elif holder.keys() & _OF_A_WRAPPED_TOOL or ("name" in holder and holder.keys() & _SCHEMA_KEYS):
        yield from _in_item(holder, place)
    elif written != {} or not place:
        raise ToolError(place, "holds no list of tools. Give a list, or an object with `tools`.")


def _is_a_clients_config(holder: Json) -> bool:
    """A tool may be named `servers`, and a list of tools may say which servers it came from."""
    place, servers = servers_in(holder)
    is_a_tool = place == ("servers",) and any(servers.get(key) is not None for key in ("description", *_SCHEMA_KEYS))
    return bool(place) and not is_a_tool and not isinstance(holder.get("tools"), list)


def _is_a_tool_by_name(value: Any) -> bool:
    if not isinstance(value, dict) or "tools" in value:
        return False
    return bool(value.keys() & {"description", *_SCHEMA_KEYS}) or str(value.get("type")).startswith("provider")


def _in_item(item: Any, place: Place) -> Iterator[Entry]:
    if not isinstance(item, dict):
        yield Entry(place, item)
    elif isinstance(item.get("function"), dict):
        marks = {key: item[key] for key in ("read_only", "annotations") if key in item}
        yield Entry((*place, "function"), {**marks, **item["function"]})
    elif item.get("type") == "namespace" and "tools" in item:
        yield from entries(item["tools"], (*place, "tools"))
    elif item.get("type") == "custom" and item.keys() & {"custom", "format"} and not item.keys() & _SCHEMA_KEYS:
        yield Entry(place, {**item, **object_at(item, "custom"), "parameters": _FREE_TEXT})
    elif "name" in item:
        hosted = str(item["name"]) if _has_a_providers_type(item) else ""
        yield Entry(place, _with_langchains_args(item), hosted)
    else:
        yield from _in_nameless_item({key: value for key, value in item.items() if value is not None}, place)


def _has_a_providers_type(item: dict[str, Any]) -> bool:
    """Such as `web_search_20250305`. What describes itself is the user's own tool, whatever its type."""
    is_described = "name" in item and any(item.get(key) for key in ("description", *_SCHEMA_KEYS))
    kind = item.get("type")
    return isinstance(kind, str) and kind.lower() not in ("function", "custom", "tool", *TYPES) and not is_described


def _in_nameless_item(item: dict[str, Any], place: Place) -> Iterator[Entry]:
    if around := next((key for key in _AROUND_A_TOOL if isinstance(item.get(key), dict)), None):
        yield Entry((*place, around), _with_bare_schema(item[around]))
    elif _has_a_providers_type(item):
        yield Entry(place, {}, item["type"])
    elif any(key in _DECLARATIONS or re.fullmatch(_GEMINIS_OWN, key) for key in item):
        for key, value in item.items():
            if key in _DECLARATIONS:
                yield from entries(value, (*place, key))
            else:
                yield Entry(place, {}, key)
    elif isinstance(item.get("systemTool"), dict):
        yield Entry(place, {}, str(item["systemTool"].get("name")))
    elif item.keys() >= {"title", "properties"}:  # LangChain takes a pydantic model's schema as a tool
        yield Entry(place, {"name": item["title"], "description": item.get("description"), "parameters": item})
    elif "cachePoint" not in item:
        yield Entry(place, item)


def _with_langchains_args(tool: dict[str, Any]) -> dict[str, Any]:
    """A tool with `parameters` made from LangChain's `args`, which are a schema's `properties`."""
    args = object_at(tool, "args")
    if not args or tool.keys() & _SCHEMA_KEYS or not all(isinstance(each, dict) for each in args.values()):
        return tool
    return {**tool, "parameters": {"type": "object", "properties": args}}


def _with_bare_schema(tool: dict[str, Any]) -> dict[str, Any]:
    return {key: unwrapped(value) if key in _SCHEMA_KEYS else value for key, value in tool.items()}
