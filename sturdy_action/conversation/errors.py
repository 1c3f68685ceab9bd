"""How a result's own text says that its call failed."""

import re
from typing import Any

from sturdy_action.core import decoded

# Many formats have no flag for a failure. An imported case repeats this as its `failed_when`.
FAILED_WHEN = r'^(\w*Error|ERROR|error):|^\{\s*"(error":\s*("[^"]|\{\s*")|status":\s*"error")'

_MARKS = ("isError", "is_error")
# What leads from a wrapping to the result. Under any other key stands the tool's own data.
_WAYS_IN = ("result", "value", "output", "response", "content", "text", "json", "toolResult")
# A result as Python prints it, as an object or a dict.
_PRINTED = r"(?s)[\w({' ]{0,30}\b(?:_?meta|content)(?:=|': ).*\b(?:isError|is_error)(?:=|': )True\b[^\[\]{]{0,200}"


def is_an_error(result: Any) -> bool:
    """Whether a result, or its text, has MCP's `isError: true`, in whatever it is wrapped."""
    if isinstance(result, str):
        if not any(mark in result for mark in _MARKS):
            return False
        value = decoded(result)
        return bool(re.fullmatch(_PRINTED, result)) if value is result else is_an_error(value)
    if isinstance(result, list):  # blocks of content, unlike the rows of a tool's data
        return any(isinstance(each, dict) and _is_a_block(each) and is_an_error(each) for each in result)
    if not isinstance(result, dict):
        return False
    marks = [result[mark] for mark in _MARKS if isinstance(result.get(mark), bool)]
    return any(marks) if marks else any(is_an_error(result.get(key)) for key in _WAYS_IN)


def _is_a_block(item: dict[str, Any]) -> bool:
    is_marked = any(mark in item for mark in _MARKS)
    return isinstance(item.get("content"), list) or not is_marked
