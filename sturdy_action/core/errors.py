"""The one error that users see: a list of problems, each with its place."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple


class Problem(NamedTuple):
    """Something wrong with the input. The message says what, and then how to fix it."""

    message: str
    file: str | None = None
    line: int | None = None
    case: str | None = None

    def __str__(self) -> str:
        parts = []
        if self.file:
            parts.append(f"{self.file}:{self.line}" if self.line else self.file)
        if self.case:
            parts.append(f"case `{self.case}`")
        return ": ".join([*parts, self.message])


class SturdyError(Exception):
    """Nothing trustworthy can be said: exit code 2."""

    def __init__(self, *problems: Problem | str) -> None:
        self.problems = [Problem(each) if isinstance(each, str) else each for each in problems]
        super().__init__("\n".join(map(str, self.problems)))


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest known word, or else the first few of them."""
    import difflib

    options = list(known)
    for nearest in difflib.get_close_matches(word[:200].lower(), options, n=1, cutoff=0.7):
        return f"Did you mean `{nearest}`?"
    if not options:
        return "There are none to choose from."
    listed = ", ".join(f"`{option}`" for option in options[:16])
    return f"Use one of {listed}{', ...' if len(options) > 16 else '.'}"
