"""JSON without its silent losses: no repeated key, NaN or lone surrogate gets through."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

from . import limits
from .errors import Problem
from .quick_json import parse_quickly, parse_sharing
from .values import too_deep

_TOKEN = r'"[^"\\]*(?:\\.[^"\\]*)*"(\s*:)?|[{}]|NaN|-?Infinity'
_GAP = re.compile(r"[\s,:]*")


class JsonError(ValueError):
    def __init__(self, reason: str, line: int | None = None) -> None:
        super().__init__(reason)
        self.line = line

    def problem(self, path: str) -> Problem:
        return Problem(f"is not valid JSON: {self}", path, self.line)


class _RefusedError(Exception):
    """The decoder's hooks know what is wrong, but not where."""


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) != len(pairs):
        raise _RefusedError
    return value


def _finite(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise _RefusedError
    return number


_strict = json.JSONDecoder(object_pairs_hook=_unique_keys, parse_float=_finite, parse_constant=_finite)
_last_key_wins = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)
_skip = json.JSONDecoder().raw_decode


def parse_json(text: str, *, unique_keys: bool = True) -> Any:
    quick = parse_quickly(text)
    return _parse_strictly(text, _strict if unique_keys else _last_key_wins) if quick is None else quick


def _parse_strictly(text: str, decoder: json.JSONDecoder) -> Any:
    try:
        value = decoder.decode(text)
        return _without_surrogates(value) if _may_hold_surrogates(text) else value
    except json.JSONDecodeError as error:
        raise JsonError(_explain(error), error.lineno) from None
    except _RefusedError:
        raise _find_refused(text) from None
    except RecursionError:
        raise JsonError(f"it nests deeper than the limit of {limits.NESTING} levels. Flatten it.") from None
    except ValueError:
        raise JsonError("it holds a number with thousands of digits. Write that as a string.") from None


def parse_json_lines(text: str) -> Iterator[tuple[int, Any]]:
    """Each line's number and value."""
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                yield number, parse_json(line)
            except JsonError as error:
                raise JsonError(str(error), number) from None


def _may_hold_surrogates(text: str) -> bool:
    return "\\" in text and re.search(r"\\u[dD][89a-fA-F]", text) is not None


def _without_surrogates(value: Any) -> Any:
    if isinstance(value, str):
        return value if value.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", value)
    if isinstance(value, list):
        return [_without_surrogates(item) for item in value]
    if isinstance(value, dict):
        return {_without_surrogates(key): _without_surrogates(item) for key, item in value.items()}
    return value


def _explain(error: json.JSONDecodeError) -> str:
    rest, before = error.doc[error.pos : error.pos + 20], error.doc[: error.pos].rstrip()
    if not error.doc.strip():
        return "it is empty. Add its content, or remove it."
    if rest.startswith(("<<<<<<<", "=======")):
        fix = "Resolve the merge conflict."
    elif rest.startswith("```"):
        fix = "Remove the Markdown fence."
    elif rest.startswith(("//", "/*", "#")):
        fix = "JSON has no comments: use a key that starts with `_`."
    elif "trailing comma" in error.msg or (before.endswith(",") and rest.startswith(("]", "}"))):
        fix = "Remove the comma after the last item."
    elif rest.startswith(("'", "“", "”")):
        fix = "Use straight double quotes."
    elif not rest:
        fix = "The text ends too early: close its brackets."
    else:
        fix = "Correct the syntax there."
    return f"{error.msg[0].lower()}{error.msg[1:].removesuffix(' at')} at column {error.colno}. {fix}"


def _find_refused(text: str) -> JsonError:
    open_objects: list[set[str]] = []
    for match in re.finditer(_TOKEN, text):
        token, reason = match.group(), None
        if token == "{":
            open_objects.append(set())
        elif token == "}":
            del open_objects[-1:]
        elif not token.startswith('"'):
            reason = f"`{token}` is not a JSON value. Write `null` or a number."
        elif match.group(1) and open_objects:
            key = token[: token.rindex('"') + 1]
            if key in open_objects[-1]:
                reason = f"the key `{key[1:-1][:80]}` appears twice in one object. Keep one."
            open_objects[-1].add(key)
        if reason:
            return JsonError(reason, text.count("\n", 0, match.start()) + 1)
    return JsonError("it holds a repeated key, or a number too large for a float. Remove it.")


class JsonDocument:
    """Finds lines by scanning the text again, so that a clean file pays nothing for them."""

    def __init__(self, text: str, repeated: tuple[str, str] | None = None) -> None:
        """`repeated` names a top-level list, and a key under which its items often hold the same list."""
        quick = (repeated and parse_sharing(text, *repeated, parse_json)) or parse_quickly(text)
        self.data = _parse_strictly(text, _strict) if quick is None else quick
        self.is_too_deep = quick is None and too_deep(self.data)
        self._text = text
        self._children: dict[int, dict[str | int, tuple[int, int]]] = {}

    def line(self, place: Sequence[str | int]) -> int:
        offset = self._after_gap(0)
        line = self._text.count("\n", 0, offset) + 1
        for step in place:
            if offset not in self._children:
                self._children[offset] = self._scan(offset, line)
            if step not in self._children[offset]:
                break
            offset, line = self._children[offset][step]
        return line

    def item_lines(self, place: Sequence[str | int], key: str) -> list[int]:
        items = self.data
        for step in place:
            items = items[step]
        text, quoted = self._text, f'"{key}"'
        if text.find("\n", 0, -1) < 0:
            return [self.line(())] * len(items)
        between = text.split(quoted)
        if len(between) != len(items) + 1:  # the key is used elsewhere too
            return [self.line([*place, index, key]) for index in range(len(items))]
        lines, line = [], 1
        for piece in between[:-1]:
            line += piece.count("\n")
            lines.append(line)
        return lines

    def _scan(self, offset: int, line: int) -> dict[str | int, tuple[int, int]]:
        """The offset and line of each child of the value at `offset`."""
        text, children = self._text, dict[str | int, tuple[int, int]]()
        if text[offset] not in "[{":
            return children
        keyed, counted, position = text[offset] == "{", offset, self._after_gap(offset + 1)
        while text[position] not in "]}":
            key: str | int = len(children)
            if keyed:
                key, position = _skip(text, position)
                position = self._after_gap(position)
            line += text.count("\n", counted, position)
            children[key], counted = (position, line), position
            position = self._after_gap(_skip(text, position)[1])
        return children

    def _after_gap(self, position: int) -> int:
        gap = _GAP.match(self._text, position)
        return gap.end() if gap else position
