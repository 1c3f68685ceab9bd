"""A JSON file's value and lines."""

import itertools
import json
import re
from collections.abc import Callable
from typing import Any

from sturdy_action.core import JsonError, Place, SturdyError, parse_json

Parse = Callable[[str], Any]

_GAP = re.compile(r"[\s,:]*")
_skip = json.JSONDecoder().raw_decode


class JsonDocument:
    """Finds lines by scanning the text again, so that a clean file pays nothing for them."""

    def __init__(self, text: str, path: str, parse: Parse = parse_json) -> None:
        try:
            self.data = parse(text)
        except JsonError as error:
            raise SturdyError(error.problem(path)) from None
        self._text = text
        self._children: dict[int, dict[str | int, tuple[int, int]]] = {}

    def line(self, place: Place) -> int:
        offset = self._after_gap(0)
        line = self._text.count("\n", 0, offset) + 1
        for step in place:
            if offset not in self._children:
                self._children[offset] = self._scan(offset, line)
            if step not in self._children[offset]:
                break
            offset, line = self._children[offset][step]
        return line

    def item_lines(self, name: str, key: str) -> list[int]:
        items, between = self.data[name], self._text.split(f'"{key}"')
        if len(between) != len(items) + 1:  # the key is used elsewhere too
            return [self.line([name, index, key]) for index in range(len(items))]
        return list(itertools.accumulate((piece.count("\n") for piece in between[:-1]), initial=1))[1:]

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
