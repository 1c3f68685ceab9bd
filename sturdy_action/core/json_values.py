"""JSON values: reading them without JSON's silent losses, and comparing, measuring and hashing them."""

import contextlib
import functools
import json
import re
from typing import Any

import jiter
import msgspec

from . import limits
from .errors import Problem
from .lazy import hashlib

Json = dict[str, Any]

REMARK_KEYS = r"^(_|x-|\$schema$)"
_CONTAINERS = frozenset((dict, list))

compact_json = msgspec.json.Encoder(enc_hook=repr).encode
stable_json = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode
_sorted_json = msgspec.json.Encoder(order="sorted").encode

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
    """The value in a text. No repeated key, NaN, infinity or lone surrogate gets through."""
    data = text.encode(errors="replace")
    if b"\\" in data:
        data = _LONE_SURROGATE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], data)
    try:
        value = jiter.from_json(data, allow_inf_nan=False, catch_duplicate_keys=unique_keys)
    except ValueError as error:
        if most_levels and str(error).startswith("recursion"):
            raise _TooDeepError(limits.TOO_DEEP, 1) from None
        raise _explained(str(error), data) from None
    # An exponent of three digits may be read as infinity. Checking every text would slow a run by over a tenth.
    if b"0e000" in data.translate(_NUMBER_SHAPES):
        try:
            json.dumps(value, allow_nan=False)
        except ValueError:
            raise JsonError("it holds a number too large for a float. Write that as a string.") from None
    if most_levels and too_deep(value, most_levels):
        raise _TooDeepError(limits.TOO_DEEP, 1)
    return value


parse_within_limits = functools.partial(parse_json, most_levels=limits.NESTING)


def decoded(value: Any) -> Any:
    """The list or object in JSON text, as logs and traces keep them. Anything else stays as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with contextlib.suppress(JsonError):
            return parse_within_limits(value)
    return value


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


def is_remark(key: str) -> bool:
    """Keys that users may add anywhere, for notes and YAML anchors."""
    return key.startswith(("_", "x-")) or key == "$schema"


def listed(value: Any) -> list[Any]:
    """Where a list is wanted, a single item stands for a list of one."""
    return list(value) if isinstance(value, (list, tuple)) else [value]


def too_deep(value: Any, limit: int = limits.NESTING) -> bool:
    """Whether lists and objects nest beyond the limit. It goes level by level, and so needs no recursion."""
    level = [value] if type(value) in _CONTAINERS else []
    for _ in range(limit):
        if not level:
            return False
        level = [
            item
            for each in level
            for item in (each.values() if type(each) is dict else each)
            if type(item) in _CONTAINERS
        ]
    return any(level)


def same_json(left: object, right: object) -> bool:
    """Equality in which 1, 1.0 and true all differ, and the order of keys does not matter."""
    return left == right and _sorted_json(left) == _sorted_json(right)


def equal_json(left: Any, right: Any) -> bool:
    """Equality in which 1 is 1.0, and neither is true."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(equal_json(item, right[key]) for key, item in left.items())
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(equal_json, left, right))
    return bool(left == right) and isinstance(left, bool) == isinstance(right, bool)


def merged(under: Any, over: Any) -> Any:
    """`over`, with the keys that only `under` has, at every depth."""
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return {**under, **{key: merged(under.get(key), value) for key, value in over.items()}}


def fingerprint(value: Any) -> str:
    """A short hash of a JSON value. Recordings store it, so it must never change."""
    return fingerprint_of_text(stable_json(value))


def fingerprint_of_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
