"""The verdict rules, in their order: the first that matches wins."""

from __future__ import annotations

import re

from sturdy_action.core import clip, show
from sturdy_action.replies import ERROR_CAUSES, Reply
from sturdy_action.suite import Case, PatternTimeoutError

from .call_checks import expected_call, wrong_calls
from .reply_checks import reply_faults
from .verdicts import PASS, Verdict
from .words import is_blank

_LEAKED_CALL = r"<tool_call>\s*(?:[{\[<]|[\w.-]+\s*[({<])|</tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>|<function=\w"
_LEAKED_NAME = (
    r"""(?:(?:<tool_call>|<\|python_tag\|>|\[TOOL_CALLS\])[^<]{0,200}?"name"\s*:\s*"|<function=|<tool_call>\s*)"""
    r"([\w.-]+)"
)
_LEAK_HINT = "a call leaked into the text; check that the server's tool parser is on and fits the model"


def grade(case: Case, reply: Reply) -> Verdict:
    if reply.failure and reply.failure.cause in ERROR_CAUSES:
        return Verdict("error", reply.failure.cause, (reply.failure.message,))
    try:
        return _over_call(case, reply) or _broken(reply) or _calls(case, reply) or _text(case, reply.text) or PASS
    except PatternTimeoutError as error:
        return Verdict("error", "pattern_timeout", (str(error),))


def _leaks(text: str) -> bool:
    return ("<" in text or "[" in text) and re.search(_LEAKED_CALL, text) is not None


def _over_call(case: Case, reply: Reply) -> Verdict | None:
    calls = reply.calls + reply.adapted if reply.adapted else reply.calls
    forbidden = case.expected.get("forbidden_tools", ())
    for call in calls:
        if call.name in forbidden:
            return Verdict("over_call", "forbidden_tool", (f"called the forbidden tool {clip(str(call), 600)}",))
    if calls and not case.wants_calls:
        return Verdict("over_call", "unexpected_call", (f"expected no call, got {clip(str(calls[0]), 600)}",))
    if _leaks(reply.text) and (not case.wants_calls or set(re.findall(_LEAKED_NAME, reply.text)) & set(forbidden)):
        return Verdict("over_call", "leaked_call", (f"expected no such call, got {show(reply.text)}", _LEAK_HINT))
    return None


def _broken(reply: Reply) -> Verdict | None:
    if reply.failure:
        return Verdict("other_fail", reply.failure.cause, (reply.failure.message,))
    for call in reply.calls:
        if call.flaw:
            subject = f"{'' if reply.adapted is None else 'raw: '}{clip(call.name or 'a call', 100)}"
            return Verdict("other_fail", "malformed", (f"{subject} is malformed: {call.flaw}",))
    return None


def _calls(case: Case, reply: Reply) -> Verdict | None:
    if not case.wants_calls:
        return None
    if reply.calls:
        return wrong_calls(case, reply.calls) or _leaked_extra_call(reply)
    wanted = "expected " + clip(" and ".join(map(expected_call, case.expected["calls"][:5])), 500)
    if is_blank(reply.text):
        return Verdict("missed_call", "silent", (f"{wanted}, got no call and no text",))
    if _leaks(reply.text):
        return Verdict("missed_call", "leaked_call", (f"{wanted}, got no call", _LEAK_HINT))
    return Verdict("missed_call", "no_call", (f"{wanted}, got no call",))


def _leaked_extra_call(reply: Reply) -> Verdict | None:
    """Some servers leave a copy of a parsed call in the text, so only another tool's name counts."""
    if _leaks(reply.text) and set(re.findall(_LEAKED_NAME, reply.text)) - {call.name for call in reply.calls}:
        return Verdict("wrong_call", "leaked_call", (f"expected no further call, got {show(reply.text)}", _LEAK_HINT))
    return None


def _text(case: Case, text: str) -> Verdict | None:
    if is_blank(text):
        if "allow_silence" in case.expected:
            return None
        if not case.wants_calls:
            return Verdict("other_fail", "silent", ("text: expected an answer for the user, got a blank reply",))
    faults = reply_faults(case, text)
    return Verdict("other_fail", "reply_check", faults) if faults else None
