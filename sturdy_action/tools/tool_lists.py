"""Finds the tools in whatever a provider or framework keeps them in."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from sturdy_action.core import Place

from .dialects import TYPES, parsed, unwrapped
from .shapes import object_at

SCHEMA_KEYS = (
    *("parameters", "input_schema", "inputSchema", "parameters_json_schema", "parametersJsonSchema"),
    *("params_json_schema", "args_schema", "schema"),
)
_DECLARATIONS = ("functionDeclarations", "function_declarations")
# The keys that lead to the list, in a request body, an MCP answer or a span.
_WAYS_IN = (
    *("result", "tools", "functions", "function_tools", "tool_declarations", "gen_ai.tool.definitions"),
    *("config", "toolConfig", "tool_config", "model_request_parameters", "attributes", "body", "request"),
)
_AROUND_A_TOOL = ("toolSpec", "tool_spec")
# A call to one of OpenAI's free-text tools is read as this one argument.
_FREE_TEXT = {"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]}
_GEMINIS_OWN = (
    r"(?i)google\w+|code_?execution|url_?context|retrieval|file_?search|computer_?use|enterprise\w+|mcp_?servers"
)


class ToolError(Exception):
    def __init__(self, place: Place, message: str) -> None:
        super().__init__(message)
        self.place = place


class Entry(Struct, frozen=True):
    """One tool as it is written, less its provider's wrapping."""

    place: Place
    written: Any
    # Its name or type, if it is the provider's own tool.
    hosted: str = ""


def entries(written: Any, place: Place = ()) -> Iterator[Entry]:
    written = parsed(written)
    if isinstance(written, list):
        for index, item in enumerate(written):
            yield from _in_item(parsed(item), (*place, index))
        return
    holder = written if isinstance(written, dict) else {}
    if holder and all(map(_is_a_tool_by_name, holder.values())):
        for name, tool in holder.items():
            is_hosted = str(tool.get("type")).startswith("provider")
            yield Entry((*place, name), _with_bare_schema({**tool, "name": name}), name if is_hosted else "")
    elif way_in := next((key for key in _WAYS_IN if holder.get(key) is not None), None):
        if any(holder.get(key) is not None for key in ("nextCursor", "next_cursor")):
            raise ToolError(place, "this is only one page of `tools/list`. `sturdy tools pull` gets them all.")
        yield from entries(holder[way_in], (*place, way_in))
    elif holder.keys() & {"function", "toolSpec", *_DECLARATIONS} or ("name" in holder and holder.keys() & SCHEMA_KEYS):
        yield from _in_item(holder, place)
    elif written != {} or not place:
        raise ToolError(place, "holds no list of tools. Give a list, or an object with `tools`.")


def _is_a_tool_by_name(value: Any) -> bool:
    if not isinstance(value, dict) or "tools" in value:
        return False
    return bool(value.keys() & {"description", *SCHEMA_KEYS}) or str(value.get("type")).startswith("provider")


def _in_item(item: Any, place: Place) -> Iterator[Entry]:
    if not isinstance(item, dict):
        yield Entry(place, item)
    elif isinstance(item.get("function"), dict):
        marks = {key: item[key] for key in ("read_only", "annotations") if key in item}
        yield Entry((*place, "function"), {**marks, **item["function"]})
    elif item.get("type") == "namespace" and "tools" in item:
        yield from entries(item["tools"], (*place, "tools"))
    elif item.get("type") == "custom" and item.keys() & {"custom", "format"} and not item.keys() & SCHEMA_KEYS:
        yield Entry(place, {**item, **object_at(item, "custom"), "parameters": _FREE_TEXT})
    elif "name" in item:
        hosted = str(item["name"]) if _has_a_providers_type(item) else ""
        yield Entry(place, _with_langchains_args(item), hosted)
    else:
        yield from _in_nameless_item({key: value for key, value in item.items() if value is not None}, place)


def _has_a_providers_type(item: dict[str, Any]) -> bool:
    """Such as `web_search_20250305`. What describes itself is the user's own tool, whatever its type."""
    is_described = "name" in item and any(item.get(key) for key in ("description", *SCHEMA_KEYS))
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
    if not args or tool.keys() & SCHEMA_KEYS or not all(isinstance(each, dict) for each in args.values()):
        return tool
    return {**tool, "parameters": {"type": "object", "properties": args}}


def _with_bare_schema(tool: dict[str, Any]) -> dict[str, Any]:
    return {key: unwrapped(value) if key in SCHEMA_KEYS else value for key, value in tool.items()}
