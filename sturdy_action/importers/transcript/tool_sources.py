"""Where a draft's tools come from: a tools file, the log, or the calls themselves."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from sturdy_action.conversation import ToolCall
from sturdy_action.core import Json, Problem, SturdyError, json_type, masked, show
from sturdy_action.files import Tree
from sturdy_action.suite import read_tools_file
from sturdy_action.tools import ToolError, Toolset, read_toolset
from sturdy_action.tools.toolset import entries, schema_in

from .logs import WantedCall
from .sessions import Session


def tools_from_file(tree: Tree, path: str, problems: list[Problem], notes: list[str]) -> Toolset | None:
    try:
        return _merged([read_tools_file(tree, path)], notes)
    except SturdyError as error:
        problems += error.problems
        return None


def tools_from_log(session: Session, calls: list[ToolCall], problems: list[Problem], notes: list[str]) -> Toolset:
    """All that any of its requests offered, since a handoff changes the list."""
    of_runs = [run.tool for excerpt in session.excerpts for run in excerpt.runs]
    toolsets = []
    unknown = set()
    for logged in filter(None, [*(excerpt.tools for excerpt in session.excerpts), *of_runs]):
        try:
            toolsets.append(read_toolset(logged.value))
            unknown |= {each.written.get("name") for each in entries(logged.value) if not schema_in(each.written)}
        except ToolError as error:
            problems.append(replace(logged, place=(*logged.place, *error.place)).problem(str(error)))
    tools = _merged(toolsets, notes)
    # A log may name a tool and leave its parameters out.
    given = {call.name for call in (*session.conversation.calls, *calls) if _names(call)}
    is_a_trace = bool(session.excerpts[0].thread)
    without = (name for name, tool in tools.by_name.items() if name in unknown and not tool.shape.listed)
    bare = [name for name in without if is_a_trace or name in given]
    if not bare:
        return tools
    if names := ", ".join(f"`{name}`" for name in bare if name in given):
        notes.append(f"The log has no parameters for {names}, so those were inferred from the calls.")
    schemas = _inferred((*session.conversation.calls, *calls))
    opened = {name: {"parameters": schemas.get(name, _parameters({}))} for name in bare}
    return read_toolset([tool | opened.get(tool["name"], {}) for tool in written_tools(tools)])


def _merged(toolsets: list[Toolset], notes: list[str]) -> Toolset:
    by_name: dict[str, Json] = {}
    for tools in dict.fromkeys(toolsets):
        notes += [f"Left out the provider's own tool {show(name)}, which has no schema." for name in tools.hosted]
        for tool in written_tools(tools):
            by_name.setdefault(tool["name"], tool)
    return read_toolset(masked(list(by_name.values())))


def written_tools(tools: Toolset) -> list[Json]:
    """The tools with what they say of themselves, and without blank descriptions."""
    own = {each["name"] for each in tools.own_definitions}
    marked = ({**tool, "read_only": tool["name"] in tools.read_only} for tool in tools.written() if tool["name"] in own)
    return [{key: value for key, value in tool.items() if value} for tool in marked]


def with_inferred(tools: Toolset, calls: Iterable[ToolCall]) -> Toolset:
    """Adds the tools of these calls that are not yet defined."""
    inferred = [
        {"name": name, "parameters": each} for name, each in _inferred(calls).items() if name not in tools.by_name
    ]
    return read_toolset([*written_tools(tools), *inferred]) if inferred else tools


def _inferred(calls: Iterable[ToolCall]) -> dict[str, Json]:
    seen: dict[str, dict[str, list[Any]]] = {}
    for call in calls:
        if call.name:
            values = seen.setdefault(call.name, {})
            for key in _names(call):
                values.setdefault(key, []).append(call.arguments.get(key))
    return {name: _parameters(values) for name, values in seen.items()}


def _names(call: ToolCall) -> list[str]:
    """Of its arguments."""
    if call.malformed:
        return []
    return [*call.arguments, *(call.matchers if isinstance(call, WantedCall) else ())]


def _parameters(values: dict[str, list[Any]]) -> Json:
    """The least that some calls show: names and types. None is required, and the real tool may take more."""
    properties = {key: _schema(each) for key, each in values.items()}
    return {"type": "object", "properties": properties, "additionalProperties": True}


def _schema(values: list[Any]) -> dict[str, Any]:
    # A logged 5 does not show that 5.5 is wrong, and a null shows no type at all.
    types = {"number" if json_type(value) == "integer" else json_type(value) for value in values}
    if len(types) != 1 or types == {"null"}:
        return {}
    if types == {"array"}:  # some APIs refuse an array without `items`
        return {"type": "array", "items": _schema([item for value in values for item in value])}
    return {"type": types.pop()}
