"""Between a case as it is written and a `Case`."""

from __future__ import annotations

from typing import Any, cast

from sturdy_action.settings import is_remark

from .messages import read_messages
from .model import Case, Expected, ExpectedCall, Matcher
from .schema_messages import Flaw
from .tools import Tools

_WORD_LISTS = frozenset(("forbidden_tools", "text_any", "text_none", "text_regex"))
_OFF_WHEN_FALSE = frozenset(("ordered", "allow_silence", "text_any_in_question", "not_echo", "min_chars"))
_SINGLE_VALUES = frozenset(("type", "asks_question", "max_chars"))
_KEPT_AS_WRITTEN = ("description", "critical", "examples", "tool_results", "waive")


def build_case(written: dict[str, Any], tools: Tools, theme: str, file: str, line: int, flaws: list[Flaw]) -> Case:
    """`written` must already fit the case file's schema."""
    messages, expected = read_messages(written["messages"], flaws), _expected(written["expected"])
    case = Case(str(written["id"]).strip(), str(written.get("theme", theme)), tools, messages, expected, file, line)
    case.description = written.get("description") or ""
    case.critical = written.get("critical", False)
    case.tool_results = written.get("tool_results")
    case.waive = written.get("waive")
    if "examples" in written:
        case.examples = {key: _listed(written["examples"].get(key, [])) for key in ("pass", "fail")}
    return case


def case_definition(case: Case) -> dict[str, Any]:
    """The case as it could be written, less its id, theme and tools."""
    definition = {"messages": case.messages, "expected": case.expected}
    for key in _KEPT_AS_WRITTEN:
        if value := getattr(case, key):
            definition[key] = value
    return definition


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _expected(written: dict[str, Any]) -> Expected:
    expected: dict[str, Any] = {}
    for key, value in written.items():
        if key in _SINGLE_VALUES or (value and key in _OFF_WHEN_FALSE):
            expected[key] = value
        elif value == []:
            continue
        elif key == "calls":
            expected[key] = list(map(_call, value))
        elif key in _WORD_LISTS:
            expected[key] = list(map(str, _listed(value)))
        elif key == "text_all":
            expected[key] = [list(map(str, _listed(item))) for item in _listed(value)]
    return cast(Expected, expected)


def _call(written: dict[str, Any]) -> ExpectedCall:
    call: ExpectedCall = {"name": written["name"]}
    if arguments := written.get("arguments"):
        call["arguments"] = arguments
    if matchers := written.get("arguments_match"):
        call["arguments_match"] = {name: _matcher(each) for name, each in matchers.items()}
    if forbidden := written.get("forbidden_arguments"):
        call["forbidden_arguments"] = [forbidden] if isinstance(forbidden, str) else forbidden
    return call


def _matcher(written: dict[str, Any]) -> Matcher:
    matcher = {key: value for key, value in written.items() if not is_remark(key)}
    if "fields" in matcher:
        matcher["fields"] = {name: _matcher(each) for name, each in matcher["fields"].items()}
    if "each" in matcher:
        matcher["each"] = _matcher(matcher["each"])
    for key in matcher.keys() & {"items", "any_of"}:
        matcher[key] = list(map(_matcher, matcher[key]))
    return cast(Matcher, matcher)
