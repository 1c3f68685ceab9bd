"""Reads a JSON or YAML file as people save it, and remembers where each value stood."""

import contextlib
import io
import itertools
import json
import re
from collections.abc import Callable, Iterator
from typing import Any, Protocol

from sturdy_action.core import JsonError, Place, Problem, SturdyError, limits, parse_json, parse_within_limits

from .tree import Tree
from .yaml_text import YamlDocument

LFS_POINTER = b"version https://git-lfs.github.com/spec/v1"

# How each format of ours starts.
_A_REPORT = (
    rb'\{\s*"(format|total)": \d|### (\S+ Agent tool calls|Audit of )|<\?xml[^>]*>\s*<testsuites name="sturdy'
    rb"|<!doctype html>\s*<html[^>]* data-sturdy-action="
)

Parse = Callable[[str], Any]

_GAP = re.compile(r"[\s,:]*")
_skip = json.JSONDecoder().raw_decode

# A string comes first in each, so that nothing within one is taken. One that is not closed ends with its line.
_A_STRING = r'("(?:\\.|[^"\\\n])*"?)'
_COMMENTS = _A_STRING + r"|//.*|/\*[\s\S]*?(?:\*/|\Z)"
_LAST_COMMAS = _A_STRING + r"|,(?=\s*[\]}])"

_WORTH_SHARING = 100
_LEVELS_AROUND = 3  # the file, its `cases` and a case


class Document(Protocol):
    data: Any

    def line(self, place: Place) -> int:
        """The line of the value at `place`, or of the nearest one around it."""

    def item_lines(self, name: str, key: str) -> list[int]:
        """For each object in the top-level list `name`, the line of its `key`."""


def decode(data: bytes, path: str, errors: str = "strict") -> str:
    """Text from UTF-8, UTF-16 or UTF-32, with any line ends. Other encodings are refused, not guessed."""
    try:
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), errors).read()
    except UnicodeDecodeError as error:
        byte = error.object[error.start]
        message = f"byte 0x{byte:02X} is not valid {error.encoding.upper()}. Save the file as UTF-8."
        raise SturdyError(Problem(message, path, error.object.count(b"\n", 0, error.start) + 1)) from error


def read_text(tree: Tree, path: str) -> str:
    data = tree.read(path)
    if data.startswith(LFS_POINTER):
        message = (
            "is a Git LFS pointer, not the file itself. Check out with `lfs: true`; git holds only the pointer, "
            "so for a comparison keep this file out of LFS or set `baseline`."
        )
        raise SturdyError(Problem(message, path))
    return decode(data, path).lstrip("\ufeff")  # a file that was saved twice may have a second mark


def read_document(tree: Tree, path: str) -> Document:
    return load_document(read_text(tree, path), path)


def read_commented_json(tree: Tree, path: str) -> Document:
    """An editor's JSON, with comments and trailing commas. They are blanked, so that every line keeps its number."""
    text = read_text(tree, path)
    if len(text) > limits.MCP_CONFIG_BYTES:
        most = limits.MCP_CONFIG_BYTES // limits.MEGABYTE
        raise SturdyError(Problem(f"is over the limit of {most} MB for a client's configuration. Shorten it.", path))
    for pattern in (_COMMENTS, _LAST_COMMAS):
        text = re.sub(pattern, lambda found: found[1] or re.sub(r".", " ", found[0]), text)
    return JsonDocument(text, path, parse_within_limits)


def load_document(text: str, path: str) -> Document:
    if path.lower().endswith(".json"):
        return JsonDocument(text, path, _parse_with_shared_tools)
    return YamlDocument(text, path)


def is_a_report(content: bytes) -> bool:
    return bool(re.match(_A_REPORT, content))


def is_json_lines(text: str, path: str) -> bool:
    first, _, rest = text.lstrip().partition("\n")
    if not first.startswith("{") or not rest.strip():
        return False
    return first.rstrip().endswith("}") and (rest.lstrip().startswith("{") or path.lower().endswith("l"))


def json_lines(
    text: str, path: str, problems: list[Problem], parse: Parse = parse_within_limits
) -> Iterator[tuple[int, Any]]:
    """Each line's number and value. It reads to the end, so that every broken line is reported at once."""
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                yield number, parse(line)
        except JsonError as error:
            problems.append(error.problem(path, number))


class JsonDocument:
    """A JSON file's value and lines. It finds lines by scanning the text again, so a clean file pays nothing."""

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
        # Splitting at the key makes a run on a large suite nearly twice as fast as scanning each item.
        items = self.data[name]
        between = self._text.split(f'"{key}"')
        if len(between) != len(items) + 1:  # the key is used elsewhere too
            return [self.line([name, index, key]) for index in range(len(items))]
        return list(itertools.accumulate((piece.count("\n") for piece in between[:-1]), initial=1))[1:]

    def _scan(self, offset: int, line: int) -> dict[str | int, tuple[int, int]]:
        """The offset and line of each child of the value at `offset`."""
        text = self._text
        children: dict[str | int, tuple[int, int]] = {}
        if text[offset] not in "[{":
            return children
        counted_to = offset
        position = self._after_gap(offset + 1)
        while text[position] not in "]}":
            key: str | int = len(children)
            if text[offset] == "{":
                key, position = _skip(text, position)
                position = self._after_gap(position)
            line += text.count("\n", counted_to, position)
            counted_to = position
            children[key] = (position, line)
            position = self._after_gap(_skip(text, position)[1])
        return children

    def _after_gap(self, position: int) -> int:
        gap = _GAP.match(self._text, position)
        return gap.end() if gap else position


def _parse_with_shared_tools(text: str) -> Any:
    """What `parse_within_limits` gives, but cases with equal tools share one list.

    Tools that are repeated on every case are most of a large file. Parsing each list once saves an eighth of a run.
    """
    start, *pieces = re.split(r'"tools":[ \t\r\n]*(?=\[)', text)
    if len(pieces) >= _WORTH_SHARING:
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
            source = piece[: _skip(piece)[1]]
            mark = f'"\\u0000{index}"'
            by_opening[piece[:100]] = (source, mark)
            by_mark[f"\0{index}"] = parse_json(source, most_levels=limits.NESTING - _LEVELS_AROUND)
        pieces[index] = mark + piece[len(source) :]
    marked = '"tools":'.join([start, *pieces])
    if marked.count("\\u0000") != len(pieces):
        raise ValueError("the text has what looks like a mark")
    data = parse_within_limits(marked)
    if len(data["cases"]) != len(pieces):
        raise ValueError("the key is used elsewhere too")
    for case in data["cases"]:
        case["tools"] = by_mark[case["tools"]]
    return data
