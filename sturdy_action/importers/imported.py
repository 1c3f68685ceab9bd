"""What the importers share."""

import posixpath
import re
from typing import Literal, NamedTuple

from sturdy_action.core import Problem
from sturdy_action.suite import load_files


class Imported(NamedTuple):
    """One case file's suggested name and its content."""

    file_name: str
    text: str
    cases: int
    # Lines to print: what was dropped or skipped, and what to review.
    notes: list[str]


def stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path.replace("\\", "/")))[0]


def safe_name(text: str) -> str:
    """`text` as the name of a visible file that stays in its folder."""
    return re.sub(r"[^\w.-]+", "-", text)[:60].strip(".-") or "imported"


class _OneFile(NamedTuple):
    name: str
    text: str

    def kind(self, path: str) -> Literal["file"] | None:
        return "file" if path == self.name else None

    def names(self, folder: str) -> list[str]:
        return [self.name]

    def identity(self, folder: str) -> str:
        return folder

    def read(self, path: str) -> bytes:
        return self.text.encode(errors="replace")


def load_problems(file_name: str, text: str) -> tuple[Problem, ...]:
    """Loads a case file before it is written, so that an importer never hands out an invalid one."""
    return load_files(_OneFile(file_name, text), [file_name]).problems
