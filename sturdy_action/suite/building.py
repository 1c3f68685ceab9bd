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
_RARE_KEYS = frozenset(("critical", "examples", "tool_results", "waive"))


def build_case(written: dict[str, Any], tools: Tools, theme: str, file: str, line: int, flaws: list[Flaw]) -> Case:
    """`written` must already fit the case file's schema."""
    messages, expected = read_messages(written["messages"], flaws), _expected(written["expected"], flaws)
    case_id, theme, description = (
        str(written["id"]).strip(),
        str(written.get("theme", theme)),
        written.get("description"),
    )
    case = Case(case_id, theme, tools, messages, expected, file, line, description or "")
    if _RARE_KEYS.isdisjoint(written):
        return case
    case.critical = written.get("critical", False)
    case.tool_results = written.get("tool_results")
    case.waive = written.get("waive")
    if "examples" in written:
        case.examples = {key: _listed(written["examples"].get(key, [])) for key in ("pass", "fail")}
    return case


def case_definition(case: Case) -> dict[str, Any]:
    """The case as it could be written, less its id, theme and tools."""
    definition: dict[str, Any] = {"description": case.description, "messages": case.messages, "expected": case.expected}
    if case.critical or case.examples or case.tool_results or case.waive:
        definition.update({key: getattr(case, key) for key in sorted(_RARE_KEYS) if getattr(case, key)})
    return definition


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _expected(written: dict[str, Any], flaws: list[Flaw]) -> Expected:
    expected: dict[str, Any] = {}
    for key, value in written.items():
        if type(value) is str and ", " in value and key in ("text_any", "text_all", "text_none"):
            message = f'`{key}` has commas but no brackets. Write `[one, two]`, or `["one, two"]` for one phrase.'
            flaws.append((["expected", key], message))
        if key in _SINGLE_VALUES or (value and key in _OFF_WHEN_FALSE):
            expected[key] = value
        elif key == "calls" and value:
            expected[key] = list(map(_call, value))
        elif key in _WORD_LISTS and value != []:
            expected[key] = list(map(str, value)) if type(value) is list else [str(value)]
        elif key == "text_all":
            expected[key] = [list(map(str, _listed(item))) for item in _listed(value)]
    return expected  # type: ignore[return-value]


def _call(written: dict[str, Any]) -> ExpectedCall:
    if len(written) == 2 and written.get("arguments"):
        return written  # type: ignore[return-value]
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
