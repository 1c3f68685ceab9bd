"""How a result's own text says that its call failed."""

import re
from typing import Any

from sturdy_action.core import decoded

# Many formats have no flag for a failure. An imported case repeats this as its `failed_when`.
FAILED_WHEN = r'^(\w*Error|ERROR|error):|^\{\s*"(error":\s*("(?!(none|ok|false|0)?")|\{\s*")|status":\s*"error")'

_MARKS = ("isError", "is_error")
_OF_A_WRAPPING = {"result", "value", "output", "response", "content", "text", "json", "type", "jsonrpc", "id"}
# In text that is no JSON, such as a result that Python or Node has printed, or one in a tag.
_MARK = r"""\b(isError|is_error)[\\"']* ?[:=] ?[Tt]rue\b"""
_CONTENT = r"""\bcontent[\\"']* ?[:=] ?\["""
_MOST_BEFORE = 60


def has_error_mark(result: Any, *, is_bare: bool = True) -> bool:
    """Whether a result, or its text, has MCP's `isError: true`, in whatever it is wrapped.

    Among a tool's own data, which is not `is_bare`, the mark counts only beside MCP's `content`.
    """
    if isinstance(result, str):
        if not any(mark in result for mark in _MARKS):
            return False
        value = decoded(result)
        return _is_printed(result) if value is result else has_error_mark(value, is_bare=is_bare)
    if isinstance(result, list):
        return any(has_error_mark(each, is_bare=False) for each in result)
    if not isinstance(result, dict):
        return False
    marks = [result[mark] for mark in _MARKS if isinstance(result.get(mark), bool)]
    if marks and (is_bare or isinstance(result.get("content"), list)):
        return any(marks)
    is_bare = is_bare and result.keys() <= _OF_A_WRAPPING
    return any(has_error_mark(each, is_bare=is_bare) for each in result.values())


def _is_printed(text: str) -> bool:
    """It must start the text, or it may be source code that a tool has written."""
    mark, content = re.search(_MARK, text), re.search(_CONTENT, text)
    return bool(mark and content and min(mark.start(), content.start()) <= _MOST_BEFORE)
