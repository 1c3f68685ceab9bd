"""Where a draft's tools come from: a tools file, the log, or the calls themselves."""

from __future__ import annotations

from typing import Any

from sturdy_action.core import Problem, SturdyError, Tree, json_type, read_document, show
from sturdy_action.replies import Call
from sturdy_action.suite import ToolError, Tools, ToolShelf

from .conversation import Conversation
from .log_file import Logged
from .masking import masked


def tools_from_file(tree: Tree, path: str, problems: list[Problem]) -> Tools | None:
    try:
        document = read_document(tree, path)
        return ToolShelf().tools(masked(document.data))
    except SturdyError as error:
        problems += error.problems
    except ToolError as error:
        problems.append(Problem(str(error), path, document.line(error.place)))
    return None


def tools_from_log(logged: list[Logged], path: str, problems: list[Problem], notes: list[str]) -> Tools | None:
    shelf, own = ToolShelf(), list[Any]()
    for line, tool in logged:
        if isinstance(tool, dict) and tool.get("type") not in (None, "function", "custom"):
            notes.append(f"Left out the provider's own tool {show(tool['type'])}, which has no schema.")
            continue
        try:
            same_name = [each for each in own if each["name"] == shelf.tools([tool]).definitions[0]["name"]]
            own += shelf.tools([*same_name, masked(tool)]).definitions
        except ToolError as error:
            problems.append(Problem(str(error), path, line))
    return shelf.tools(own) if own else None


def tools_from_calls(conversation: Conversation, notes: list[str]) -> Tools:
    """The least that the logged calls show: names and types, with nothing required."""
    calls = [Call(each["name"], each["arguments"]) for m in conversation.messages for each in m.get("tool_calls", ())]
    calls += conversation.last_turn.calls if conversation.last_turn else ()
    seen: dict[str, dict[str, list[Any]]] = {}
    for call in calls:
        if call.name:
            values = seen.setdefault(call.name, {})
            for key, value in () if call.flaw else call.arguments.items():
                values.setdefault(key, []).append(value)
    found = "were inferred from the calls" if seen else "are empty, and an agent without tools cannot call one"
    notes.append(f"No tool definitions were logged, so `tools` {found}. Give the real ones with `--tools FILE`.")
    return ToolShelf().tools(
        [
            {
                "name": name,
                "parameters": {"type": "object", "properties": {key: _schema(each) for key, each in values.items()}},
            }
            for name, values in seen.items()
        ]
    )


def _schema(values: list[Any]) -> dict[str, Any]:
    # A logged 5 does not show that 5.5 is wrong, and a null shows no type at all.
    types = {"number" if json_type(value) == "integer" else json_type(value) for value in values}
    if len(types) != 1 or types == {"null"}:
        return {}
    if types == {"array"}:  # some APIs refuse an array without `items`
        return {"type": "array", "items": _schema([item for value in values for item in value])}
    return {"type": types.pop()}
