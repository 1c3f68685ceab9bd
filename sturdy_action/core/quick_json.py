"""Shortcuts for large JSON files. Each gives None wherever it cannot vouch for the strict decoder's result."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import Any

import orjson

from . import limits
from .values import too_deep

_ORJSON_NESTING = 255
_WORTH_SHARING = 500
_WORTH_A_SHORTCUT = 2000
_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"000000000")
_skip = json.JSONDecoder().raw_decode


def parse_quickly(text: str) -> Any:
    """The value, if it is provably what the strict decoder would give and within the limit on nesting; else None."""
    if len(text) < _WORTH_A_SHORTCUT:
        return None
    data = text.encode(errors="surrogatepass")
    # orjson turns an integer beyond 64 bits into a float. An escaped quote would upset the count below.
    if b"0" * 19 in data.translate(_DIGITS_AS_ZEROS) or (b"\\" in data and b"\\u0022" in data):
        return None
    try:
        value = wrapped = orjson.loads(data)
        for _ in range(_ORJSON_NESTING - limits.NESTING):  # so that its limit stands in for ours
            wrapped = [wrapped]
        # A repeated key is dropped, and takes its quotes with it.
        return value if orjson.dumps(wrapped).count(b'"') == data.count(b'"') else None
    except (ValueError, TypeError):
        return None


def parse_sharing(text: str, list_key: str, key: str, parse_strictly: Callable[[str], Any]) -> Any:
    """Like `parse_quickly`, but each list under `key` is parsed once, however often its text is repeated.

    The lists are swapped for marks in the text, and the marks for the parsed lists afterwards.
    """
    start, *pieces = re.split(rf'"{key}":\s*(?=\[)', text)
    if len(pieces) < _WORTH_SHARING or "\\u0000" in text:
        return None
    values: dict[str, Any] = {}
    latest: dict[str, tuple[str, str]] = {}  # by its opening characters, a list's text and its mark
    for index, piece in enumerate(pieces):
        source, mark = latest.get(piece[:100], ("", ""))
        if not source or not piece.startswith(source):
            try:
                source, mark = piece[: _skip(piece)[1]], f'"\\u0000{index}"'
                values[f"\0{index}"] = parse_strictly(source)
            except (ValueError, RecursionError):
                return None
            latest[piece[:100]] = source, mark
        pieces[index] = mark + piece[len(source) :]
    data = parse_quickly(f'"{key}":'.join([start, *pieces]))
    items = data.get(list_key) if isinstance(data, dict) else None
    if not isinstance(items, list) or too_deep(list(values.values()), limits.NESTING - 2):
        return None
    marked = [item for item in items if type(item) is dict and type(item.get(key)) is str and item[key] in values]
    for item in marked:
        item[key] = values[item[key]]
    return data if len(marked) == len(pieces) else None  # or the key is used elsewhere too
