"""Sturdybench's format repeats the tools on every case, which is most of a large file. Each list is parsed once."""

import contextlib
import json
import re
from typing import Any

from sturdy_action.core import limits, parse_json, parse_within_limits

_WORTH_SHARING = 100
_LEVELS_AROUND = 3  # the file, its `cases` and a case
_skip = json.JSONDecoder().raw_decode


def parse_with_shared_tools(text: str) -> Any:
    """What `parse_within_limits` gives, but cases with equal tools share one list."""
    start, *pieces = re.split(r'"tools":\s*(?=\[)', text)
    if len(pieces) >= _WORTH_SHARING and "\\u0000" not in text:
        with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):  # the plain parse says why
            return _parse_sharing(start, pieces)
    return parse_within_limits(text)


def _parse_sharing(start: str, pieces: list[str]) -> Any:
    """Each piece starts with a list. That is swapped for a mark in the text, and the mark for its value afterwards."""
    by_mark: dict[str, Any] = {}
    by_opening: dict[str, tuple[str, str]] = {}
    for index, piece in enumerate(pieces):
        source, mark = by_opening.get(piece[:100], ("", ""))
        if not source or not piece.startswith(source):
            source, mark = by_opening[piece[:100]] = piece[: _skip(piece)[1]], f'"\\u0000{index}"'
            by_mark[f"\0{index}"] = parse_json(source, most_levels=limits.NESTING - _LEVELS_AROUND)
        pieces[index] = mark + piece[len(source) :]
    data = parse_within_limits('"tools":'.join([start, *pieces]))
    if len(data["cases"]) != len(pieces):
        raise ValueError("the key is used elsewhere too")
    for case in data["cases"]:
        case["tools"] = by_mark[case["tools"]]
    return data
