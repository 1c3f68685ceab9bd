"""The calls that a data set expects, in the spellings of DeepEval, Ragas, WebMCP, Lightspeed and their like."""

import ast
import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

from sturdy_action.core import Json, SturdyError, clip, describe, masked
from sturdy_action.formats import as_text

from .excerpt import Logged, StatedStep, WantedCall

_NAME = ("name", "functionName", "function_name", "tool_name", "toolName", "tool", "function")
_ARGUMENTS = (
    *("input_parameters", "inputParameters", "arguments", "args", "input", "tool_input"),
    *("parameters", "params", "kwargs"),
)
_RESULT = ("output", "mockOutput", "mock_tool_output")
_OF_NO_CONCERN = ("id", "type", "description", "reasoning", "optional")
_GROUPS = ("ordered", "unordered")
_A_NAME = r"[\w./:-]+"
_BETWEEN_NAMES = r"[,;|\n→]|->"
_NO_CALL = r"(?i)none|false|no[ _-]?(tools?[ _-]?)?(calls?)?|n/a|-+"
_NOT_SAID = r"(?i)|null|nan|tbd|todo|\?+"
_A_PATTERN = r"\.[*+]|\\[dws]|\[\w-\w|^\^|\$$|\([^()|]{1,80}\|"
_OPERATORS = {
    "$pattern": "regex",
    "$contains": "contains",
    "$gte": "min",
    "$lte": "max",
    "$type": "type",
    "$any": "any",
}
_OPEN_BOUNDS = {"$gt": "min", "$lt": "max"}


def stated_step(calls: Logged, key: str, arguments: Logged, notes: list[str]) -> StatedStep:
    """What the value under `key` says. A `null` says nothing, but in WebMCP's evals, where it forbids every call."""
    calls = _parsed(calls)
    is_webmcps = key == "expectedCall"
    if calls.value is None and not is_webmcps:
        return StatedStep("", ())
    # Lightspeed has a list of calls for each turn of the model, and may have several such lists to choose from.
    are_choices = any(isinstance(inner.value, list) for each in calls.each() for inner in _items(each))
    ways = [list(_leaves(each)) for each in (calls.each() if are_choices else [calls])]
    if arguments.value:
        ways = [_with_arguments(way, arguments.decoded()) for way in ways]
    is_ordered = is_webmcps and len(ways[0]) > 1
    if is_ordered and '"unordered"' in json.dumps(calls.value):
        notes.append("Left out the order of the expected calls, since only some of them have one.")
        is_ordered = False
    for call in (call for way in ways for call in way if isinstance(call.value, dict)):
        others = call.value.keys() - {*_NAME, *_ARGUMENTS, *_RESULT, *_OF_NO_CONCERN}
        notes += (f"Left out `{clip(other, 60)}` of an expected call." for other in sorted(others) if call.value[other])
    has_patterns = key == "expected_tool_calls" and any(call.has("tool_name") for way in ways for call in way)
    return StatedStep(
        "", tuple(tuple(_call(call, has_patterns=has_patterns) for call in way) for way in ways), is_ordered
    )


def _with_arguments(calls: list[Logged], arguments: Logged) -> list[Logged]:
    """A table may have the names in one column, and the arguments of each in another."""
    given = _parsed(arguments).each()
    if len(given) != len(calls) or not all(isinstance(call.value, str) for call in calls):
        raise SturdyError(arguments.problem("needs one JSON object of arguments for each expected name."))
    return [
        call.holding({"name": call.value, "arguments": each.value}) for call, each in zip(calls, given, strict=True)
    ]


def wanted_calls(calls: Logged) -> list[WantedCall]:
    return [_call(call, has_patterns=False) for call in _leaves(_parsed(calls))]


def _parsed(calls: Logged) -> Logged:
    """A cell of a table holds JSON, a list as Python prints it, or names."""
    calls = calls.decoded()
    if not isinstance(text := calls.value, str):
        return calls
    if re.fullmatch(_NOT_SAID, text.strip()):
        return calls.holding(None)
    if re.fullmatch(_NO_CALL, text.strip()):
        return calls.holding([])
    names = [name.strip() for name in re.split(_BETWEEN_NAMES, text) if name.strip()]
    if all(re.fullmatch(_A_NAME, name) for name in names):
        return calls.holding(names)
    with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return calls.holding(json.dumps(ast.literal_eval(text))).decoded()
    return calls


def _items(logged: Logged) -> list[Logged]:
    return logged.each() if isinstance(logged.value, list) else []


def _leaves(calls: Logged) -> Iterator[Logged]:
    for each in calls.each():
        if isinstance(each.value, list):
            yield from _leaves(each)
        elif each.has(*_GROUPS):
            yield from _leaves(each.get(*_GROUPS))
        else:
            yield each


def _call(logged: Logged, *, has_patterns: bool) -> WantedCall:
    call = logged.get("function") if logged.get("function").has("name") else logged
    name = call.value if isinstance(call.value, str) else call.get(*_NAME).value
    arguments = call.get(*_ARGUMENTS).decoded().value or {}
    is_a_name = isinstance(name, str) and name.strip() and (call.has(*_NAME) or re.fullmatch(_A_NAME, name))
    if not (is_a_name and isinstance(arguments, dict)):
        fix = 'Write it as `{"name": "...", "arguments": {...}}`, or as a name alone.'
        raise SturdyError(logged.problem(f"expected a call, got {describe(logged.value)}. {fix}"))
    arguments = masked(arguments)
    matchers = {key: found for key, value in arguments.items() if (found := _matcher(value, logged, has_patterns))}
    result = call.get(*_RESULT).value
    return WantedCall(
        str(name).strip(),
        {key: value for key, value in arguments.items() if key not in matchers},
        result=None if result is None else as_text(masked(result)),
        matchers=matchers,
        optional=call.get("optional").value is True,
    )


def _matcher(value: Any, call: Logged, has_patterns: bool) -> Json | None:
    """None for a value that stands for itself."""
    if has_patterns and isinstance(value, str) and re.search(_A_PATTERN, value):
        return {"any": True} if value == ".*" else {"regex": value}
    if isinstance(value, dict) and value and all(key.startswith("$") for key in value):
        return _constraint(value, call)
    if not isinstance(value, (dict, list)):
        return None
    items = value if isinstance(value, dict) else dict(enumerate(value))
    inner = {key: _matcher(item, call, has_patterns) for key, item in items.items()}
    if not any(inner.values()):
        return None
    matchers = {key: inner[key] or {"one_of": [item]} for key, item in items.items()}
    return {"fields": matchers} if isinstance(value, dict) else {"items": list(matchers.values())}


def _constraint(operators: Json, call: Logged) -> Json | None:
    """One of WebMCP's, such as `{"$gt": 5}`. Other keys with a `$` are a value, such as a query for a database."""
    if not operators.keys() <= {*_OPERATORS, *_OPEN_BOUNDS} or not call.has("functionName"):
        return None
    matcher = {{**_OPERATORS, **_OPEN_BOUNDS}[key]: value for key, value in operators.items()}
    if ends := [operators[key] for key in _OPEN_BOUNDS if key in operators]:
        matcher["not"] = {"one_of": ends}
    return matcher
