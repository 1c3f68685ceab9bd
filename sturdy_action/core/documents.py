"""Reads a JSON or YAML file as people save it, and remembers where each value stood."""

from __future__ import annotations

import codecs
from collections.abc import Sequence
from typing import Any, Protocol

from . import limits
from .errors import Problem, SturdyError
from .strict_json import JsonDocument, JsonError
from .tree import Tree

Place = Sequence[str | int]

LFS_POINTER = b"version https://git-lfs.github.com/spec/v1"
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class Document(Protocol):
    data: Any

    def line(self, place: Place) -> int:
        """The line of the value at `place`, or of the nearest one around it."""

    def item_lines(self, place: Place, key: str) -> list[int]:
        """For each object in the list at `place`, the line of its `key`. Quick on large files."""


def read_document(tree: Tree, path: str, repeated: tuple[str, str] | None = None) -> Document:
    return load_document(decode(tree.read(path), path), path, repeated)


def load_document(text: str, path: str, repeated: tuple[str, str] | None = None) -> Document:
    if not path.lower().endswith(".json"):
        from .strict_yaml import YamlDocument

        return YamlDocument(text, path)
    try:
        document = JsonDocument(text, repeated)
    except JsonError as error:
        raise SturdyError(error.problem(path)) from error
    if document.is_too_deep:
        raise SturdyError(Problem(f"nests deeper than the limit of {limits.NESTING} levels. Flatten it.", path))
    return document


def decode(data: bytes, path: str) -> str:
    """Text from UTF-8, or from UTF-16 as PowerShell writes it. Other encodings are refused, not guessed."""
    if data.startswith(LFS_POINTER):
        message = (
            "is a Git LFS pointer, not the file itself. Check out with `lfs: true`; git holds only the pointer, "
            "so for a comparison keep this file out of LFS or set `baseline`."
        )
        raise SturdyError(Problem(message, path))
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), None)
    if encoding is None and len(data) > 1 and 0 in data[:2]:
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    try:
        text = data.decode(encoding or "utf-8").lstrip("\ufeff")
    except UnicodeDecodeError as error:
        message = f"byte 0x{data[error.start]:02X} is not valid {error.encoding.upper()}. Save the file as UTF-8."
        raise SturdyError(Problem(message, path, data.count(b"\n", 0, error.start) + 1)) from error
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
