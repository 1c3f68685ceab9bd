"""Where a draft's tools come from: a tools file, the log, or the calls themselves."""

from typing import Any

from sturdy_action.core import Problem, SturdyError, json_type, masked, show
from sturdy_action.files import Tree
from sturdy_action.suite import read_tools_file
from sturdy_action.tools import ToolError, Toolset, read_toolset

from .conversation import Conversation
from .log_file import Logged


def tools_from_file(tree: Tree, path: str, problems: list[Problem]) -> Toolset | None:
    try:
        return read_toolset(masked(read_tools_file(tree, path).definitions))
    except SturdyError as error:
        problems += error.problems
        return None


def tools_from_log(logged: list[Logged], path: str, problems: list[Problem], notes: list[str]) -> Toolset | None:
    own: list[Any] = []
    for line, tool in logged:
        if isinstance(tool, dict) and tool.get("type") not in (None, "function", "custom"):
            notes.append(f"Left out the provider's own tool {show(tool['type'])}, which has no schema.")
            continue
        try:
            same_name = [each for each in own if each["name"] == read_toolset([tool]).definitions[0]["name"]]
            own += read_toolset([*same_name, masked(tool)]).definitions
        except ToolError as error:
            problems.append(Problem(str(error), path, line))
    return read_toolset(own) if own else None


def tools_from_calls(conversation: Conversation, notes: list[str]) -> Toolset:
    """The least that the logged calls show: names and types, with nothing required."""
    calls = [call for message in conversation.messages for call in message.tool_calls]
    calls += conversation.last_turn.calls if conversation.last_turn else ()
    seen: dict[str, dict[str, list[Any]]] = {}
    for call in calls:
        if call.name:
            values = seen.setdefault(call.name, {})
            for key, value in () if call.malformed else call.arguments.items():
                values.setdefault(key, []).append(value)
    found = "were inferred from the calls" if seen else "are empty, and an agent without tools cannot call one"
    notes.append(f"No tool definitions were logged, so `tools` {found}. Give the real ones with `--tools FILE`.")
    schemas = {name: {key: _schema(each) for key, each in values.items()} for name, values in seen.items()}
    tools = [{"name": name, "parameters": {"type": "object", "properties": each}} for name, each in schemas.items()]
    return read_toolset(tools)


def _schema(values: list[Any]) -> dict[str, Any]:
    # A logged 5 does not show that 5.5 is wrong, and a null shows no type at all.
    types = {"number" if json_type(value) == "integer" else json_type(value) for value in values}
    if len(types) != 1 or types == {"null"}:
        return {}
    if types == {"array"}:  # some APIs refuse an array without `items`
        return {"type": "array", "items": _schema([item for value in values for item in value])}
    return {"type": types.pop()}
