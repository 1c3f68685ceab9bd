"""JSON without its silent losses: no repeated key, NaN or lone surrogate gets through."""

import contextlib
import functools
import json
import re
from typing import Any

import jiter

from . import limits
from .errors import Problem

# An escaped backslash and a whole pair are matched only so that they are stepped over.
_LONE_SURROGATE = re.compile(rb"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(u[dD][89a-fA-F]\w\w))")
_PARSER_LEVELS = 200
_NUMBER_SHAPES = bytes.maketrans(b"123456789+E", b"0000000000e")


class JsonError(ValueError):
    lead = "is not valid JSON: "

    def __init__(self, reason: str, line: int | None = None) -> None:
        super().__init__(reason)
        self.line = line

    def problem(self, path: str, line: int | None = None) -> Problem:
        return Problem(f"{self.lead}{self}", path, line or self.line)


class _TooDeepError(JsonError):
    lead = ""


def parse_json(text: str, *, unique_keys: bool = True, most_levels: int | None = None) -> Any:
    data = text.encode(errors="replace")
    if b"\\" in data:
        data = _LONE_SURROGATE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], data)
    # The parser's own limit on nesting cannot be set, so lists around the value use up the levels to spare.
    spare = _PARSER_LEVELS - most_levels if most_levels else 0
    try:
        wrapped = b"[" * spare + data + b"]" * spare
        value = jiter.from_json(wrapped, allow_inf_nan=False, catch_duplicate_keys=unique_keys)
        for _ in range(spare):
            [value] = value
    except ValueError as error:
        if not spare:
            raise _explained(str(error), data) from None
        with contextlib.suppress(_TooDeepError):
            parse_json(text, unique_keys=unique_keys)  # raises, if the nesting was not the cause
        raise _TooDeepError(limits.TOO_DEEP, 1) from None
    try:
        if b"0e000" in data.translate(_NUMBER_SHAPES):  # so large an exponent may have been read as infinity
            json.dumps(value, allow_nan=False)
    except ValueError:
        raise JsonError("it holds a number too large for a float. Write that as a string.") from None
    return value


parse_within_limits = functools.partial(parse_json, most_levels=limits.NESTING)


def _explained(error: str, data: bytes) -> JsonError:
    reason, _, place = error.rpartition(" at line ")
    line, column = map(int, place.split(" column "))
    source = data.split(b"\n")[line - 1]
    rest = source[max(column - 1, 0) :][:20].decode(errors="replace")
    if not data.strip():
        return JsonError("it is empty. Add its content, or remove it.", 1)
    if key := re.fullmatch(r'(?s)Detected duplicate key "(.*)"', reason):
        return JsonError(f"the key `{key[1][:80]}` appears twice in one object. Keep one.", line)
    if word := re.match(r"NaN|Infinity", rest):
        return JsonError(f"`{word[0]}` is not a JSON value. Write `null` or a number.", line)
    if reason.startswith("recursion"):
        return _TooDeepError(f"nests deeper than the limit of {_PARSER_LEVELS} levels. Flatten it.", line)
    fixes = {
        "Resolve the merge conflict.": rest.startswith(("<<<<<<<", "=======")),
        "Remove the Markdown fence.": rest.startswith("```"),
        "JSON has no comments: use a key that starts with `_`.": rest.startswith(("//", "/*", "#")),
        "Use straight double quotes.": rest.startswith(("'", "“", "”")),
        "Remove the comma after the last item.": reason == "trailing comma",
        "Write that number as a string.": reason == "number out of range",
        "The text ends too early: close its brackets.": reason.startswith("EOF"),
    }
    fix = next((fix for fix, applies in fixes.items() if applies), "Correct the syntax there.")
    return JsonError(f"{reason} at column {len(source[:column].decode(errors='replace'))}. {fix}", line)
