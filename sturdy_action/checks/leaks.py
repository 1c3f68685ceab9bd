"""Calls that a server left in the reply's text."""

import re

from sturdy_action.core import show
from sturdy_action.model import Attempt, Verdict

from .call_shapes import tools_called_in

LEAK_HINT = "a call leaked into the text; check that the server's tool parser is on and fits the model"
# Every shape of a call has one of these, and most replies have none.
_SIGN = re.compile(r"[<{(\[]|Action Input")
# Markup that is a call whichever tool it names, even one that the model made up.
_MARKUP = (
    r"<tool_call>\s*(?:[{\[<]|[\w.-]+\s*[({<])|</tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>|<function=\w"
    r"|<[|｜]tool[_▁]call|to=functions\.\w"
)
_NAME_IN_MARKUP = (
    r"""(?:(?:<tool_call>|<\|python_tag\|>|\[TOOL_CALLS\])[^<]{0,200}?"name"\s*:\s*"|<function=|<tool_call>\s*"""
    r"|to=functions\.)([\w.-]+)"
)


def leaks(attempt: Attempt) -> bool:
    text = attempt.text
    return bool(_SIGN.search(text) and (_has_markup(text) or tools_called_in(text, attempt.case.tools)))


def leaked_names(attempt: Attempt) -> set[str]:
    text = attempt.text
    if not _SIGN.search(text):
        return set()
    return tools_called_in(text, attempt.case.tools, re.findall(_NAME_IN_MARKUP, text) if _has_markup(text) else ())


def _has_markup(text: str) -> bool:
    return re.search(_MARKUP, text) is not None


def unwanted_leak(text: str) -> Verdict:
    return Verdict("over_call", "leaked_call", (f"expected no such call, got {show(text)}", LEAK_HINT))
