"""The one error that users see: a list of problems, each with its place."""

from collections.abc import Sequence

from msgspec import Struct

Place = Sequence[str | int]


class Problem(Struct, frozen=True):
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


class Mismatch(Struct, frozen=True):
    """A part of a value that does not fit what is asked of it. With its file and line, it becomes a `Problem`."""

    place: Place
    message: str
    # The key itself is not allowed, whatever it holds.
    is_unlisted: bool = False

    def under(self, *steps: str | int) -> "Mismatch":
        return Mismatch((*steps, *self.place), self.message, self.is_unlisted)


class SturdyError(Exception):
    """Nothing trustworthy can be said: exit code 2."""

    def __init__(self, *problems: Problem | str) -> None:
        self.problems = tuple(Problem(each) if isinstance(each, str) else each for each in problems)
        super().__init__("\n".join(map(str, self.problems)))
