"""Finds cases that no agent could meet, or that say something other than they seem to."""

from __future__ import annotations

from collections.abc import Iterator

from sturdy_action.core import Place, suggest

from .model import Case, Expected, ExpectedCall, Matcher
from .patterns import pattern_flaw
from .schema_messages import Flaw, dotted
from .shapes import Shape
from .tools import Tool

_IMPLIED_TYPES = {
    **dict.fromkeys(("contains", "regex"), "string"),
    **dict.fromkeys(("min", "max"), "number"),
    **dict.fromkeys(("items", "each"), "array"),
    "fields": "object",
}


def case_flaws(case: Case) -> Iterator[Flaw]:
    expected, tools = case.expected, case.tools.by_name
    if message := _mismatched_keys(expected):
        yield ["expected"], message
    forbidden = expected.get("forbidden_tools", ())
    for name in forbidden:
        if name not in tools:
            yield ["expected", "forbidden_tools"], f"forbids `{name}`, which is not in `tools`. {suggest(name, tools)}"
    for pattern in expected.get("text_regex", ()):
        if message := pattern_flaw(pattern):
            yield ["expected", "text_regex"], message
    for index, call in enumerate(expected.get("calls", ())):
        name, place = call["name"], ("expected", "calls", index)
        if name not in tools:
            yield place, f"expects `{name}`, which is not in `tools`. {suggest(name, tools)}"
        elif name in forbidden:
            yield place, f"`{name}` is both expected and forbidden. Remove it from `calls` or `forbidden_tools`."
        elif len(call) > 2 or "arguments" not in call or tools[name].flaws(call["arguments"]):
            yield from _call_flaws(call, tools[name], place)
    for name in case.tool_results if isinstance(case.tool_results, dict) else ():
        if name not in tools:
            yield ["tool_results"], f"`tool_results` names `{name}`, which is not in `tools`. {suggest(name, tools)}"


def _mismatched_keys(expected: Expected) -> str | None:
    if expected["type"] == "tool_calls" and "calls" not in expected:
        return "`type: tool_calls` needs at least one item in `calls`. Add one, or use `type: no_call`."
    if expected["type"] != "tool_calls" and "calls" in expected:
        return f"`type: {expected['type']}` allows no `calls`. Remove them, or use `type: tool_calls`."
    if "text_any" not in expected and (expected["type"] == "text_contains" or "text_any_in_question" in expected):
        return "`type: text_contains` and `text_any_in_question` need `text_any`. List the words that the reply needs."
    return None


def _call_flaws(call: ExpectedCall, tool: Tool, place: Place) -> Iterator[Flaw]:
    exact, matchers = call.get("arguments", {}), call.get("arguments_match", {})
    for path, message in tool.flaws(exact):
        # Flaws of the object as a whole may be cured by arguments that the case leaves open.
        if path and path[0] in exact:
            fix = (
                "Correct the value or the schema."
                if tool.shape.allows(str(path[0]))
                else _unlisted(path[0], tool.shape)
            )
            yield [*place, "arguments", *path], f"no call can pass: `{call['name']}{dotted(path)}` {message}. {fix}"
    for name, matcher in matchers.items():
        for message in _argument_matcher_flaws(name, matcher, call, tool):
            yield [*place, "arguments_match", name], f"the matcher for `{call['name']}.{name}` {message}"
    if "forbidden_arguments" in call:
        for message in _forbidden_argument_flaws(call, tool.shape):
            yield [*place, "forbidden_arguments"], message


def _argument_matcher_flaws(name: str, matcher: Matcher, call: ExpectedCall, tool: Tool) -> Iterator[str]:
    if name in call.get("arguments", ()):
        yield "repeats an exact argument. Keep it in `arguments` or in `arguments_match`."
    elif not tool.shape.allows(name):
        yield f"names an argument that is not in the tool's schema. {_unlisted(name, tool.shape)}"
    elif "one_of" in matcher and all(tool.value_flaws(name, option) for option in matcher["one_of"]):
        yield "lists no value that the tool's schema allows. Correct the values or the schema."
    else:
        yield from _matcher_flaws(matcher, tool.shape.child(name))


def _forbidden_argument_flaws(call: ExpectedCall, shape: Shape) -> Iterator[str]:
    forbidden, exact = call["forbidden_arguments"], call.get("arguments", {})
    needed = {*exact, *(name for name, each in call.get("arguments_match", {}).items() if not each.get("optional"))}
    needed.update(shape.parts[0].get("required", ()))
    for name in forbidden:
        if not shape.allows(name):
            yield f"`forbidden_arguments` names `{name}`, which is not in the tool's schema. {_unlisted(name, shape)}"
        elif (
            name in exact and shape.child(name).same(exact[name], forbidden[name])
            if isinstance(forbidden, dict)
            else name in needed
        ):
            yield f"`{call['name']}.{name}` is both needed and forbidden. Remove one of the two."


def _unlisted(name: str | int, shape: Shape) -> str:
    return suggest(str(name), shape.listed)


def _matcher_flaws(matcher: Matcher, shape: Shape) -> Iterator[str]:
    if not matcher.keys() - {"optional"}:
        yield "checks nothing. Give it `contains`, `regex`, `one_of`, `min`, `max`, `fields` or `any: true`."
    if "regex" in matcher and (message := pattern_flaw(matcher["regex"])):
        yield f"is broken: {message}"
    if "min" in matcher and "max" in matcher and matcher["min"] > matcher["max"]:
        yield "has `min` above `max`. Swap them."
    if not _types_can_agree(matcher, shape):
        yield "asks for a type that the tool's schema, or the rest of the matcher, rules out. Correct one of them."
    for name, inner in matcher.get("fields", {}).items():
        if shape.allows(name):
            yield from _matcher_flaws(inner, shape.child(name))
        else:
            yield f"names the field `{name}`, which is not in the tool's schema. {_unlisted(name, shape)}"
    for index, inner in [*enumerate(matcher.get("items", ())), *([(0, matcher["each"])] if "each" in matcher else ())]:
        yield from _matcher_flaws(inner, shape.child(index))
    for inner in matcher.get("any_of", ()):
        yield from _matcher_flaws(inner, shape)


def _types_can_agree(matcher: Matcher, shape: Shape) -> bool:
    named = matcher.get("type", [])
    demands = [shape.types, {named} if isinstance(named, str) else set(named)]
    demands += [{_IMPLIED_TYPES[key]} for key in matcher if key in _IMPLIED_TYPES]
    widened = [types | {"integer"} if "number" in types else types for types in demands if types]
    return not widened or bool(set.intersection(*widened))
