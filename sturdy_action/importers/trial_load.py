"""Loads a case file before it is written, so that an importer never hands out an invalid one."""

from __future__ import annotations

from typing import Literal

from sturdy_action.core import Problem
from sturdy_action.suite import Suite, ToolShelf, load_files


class _OneFile:
    def __init__(self, name: str, text: str) -> None:
        self._name = name
        self._text = text

    def kind(self, path: str) -> Literal["file"] | None:
        return "file" if path == self._name else None

    def names(self, folder: str) -> list[str]:
        return [self._name]

    def read(self, path: str) -> bytes:
        return self._text.encode(errors="replace")


def load_problems(file_name: str, text: str, shelf: ToolShelf) -> list[Problem]:
    suite = Suite()
    load_files(_OneFile(file_name, text), [file_name], suite, shelf)
    return suite.problems
