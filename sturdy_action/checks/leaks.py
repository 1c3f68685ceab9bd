"""Calls that a server left in the reply's text."""

import re

from sturdy_action.core import show
from sturdy_action.model import Verdict

LEAK_HINT = "a call leaked into the text; check that the server's tool parser is on and fits the model"
_CALL = re.compile(
    r"<tool_call>\s*(?:[{\[<]|[\w.-]+\s*[({<])|</tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>|<function=\w"
)
_NAME = (
    r"""(?:(?:<tool_call>|<\|python_tag\|>|\[TOOL_CALLS\])[^<]{0,200}?"name"\s*:\s*"|<function=|<tool_call>\s*)"""
    r"([\w.-]+)"
)


def leaks(text: str) -> bool:
    return _CALL.search(text) is not None


def leaked_names(text: str) -> set[str]:
    return set(re.findall(_NAME, text)) if leaks(text) else set()


def unwanted_leak(text: str) -> Verdict:
    return Verdict("over_call", "leaked_call", (f"expected no such call, got {show(text)}", LEAK_HINT))
