"""Reads a JSON or YAML file as people save it, and remembers where each value stood."""

import io
import json
from collections.abc import Iterator
from typing import Any, Protocol

from sturdy_action.core import JsonError, Place, Problem, SturdyError, parse_within_limits

from .json_document import JsonDocument, Parse
from .repeated_tools import parse_with_shared_tools
from .tree import Tree
from .yaml_document import YamlDocument

LFS_POINTER = b"version https://git-lfs.github.com/spec/v1"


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


def load_document(text: str, path: str) -> Document:
    return (
        JsonDocument(text, path, parse_with_shared_tools)
        if path.lower().endswith(".json")
        else YamlDocument(text, path)
    )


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
