"""The only way text reaches the console."""

from typing import TextIO

from .text import printable


class Log:
    """Writes lines that a terminal or a CI runner cannot mistake for commands."""

    def __init__(self, out: TextIO, err: TextIO) -> None:
        self.out = out
        self.err = err
        # Why some of `out` could not be written.
        self.lost: OSError | None = None

    def say(self, text: str = "") -> None:
        self._write(self.out, _defused(text))

    def status(self, text: str) -> None:
        """Progress and problems, kept apart from the report that scripts read."""
        self._write(self.err, _defused(text))

    def command(self, line: str) -> None:
        """A workflow command of our own, already escaped."""
        self._write(self.out, line)

    def _write(self, stream: TextIO, text: str) -> None:
        """A closed pipe, as after `| head`, or a full disk must not change the verdict."""
        try:
            encoding = stream.encoding or "utf-8"
            stream.write(text.encode(encoding, "backslashreplace").decode(encoding) + "\n")
            stream.flush()
        except OSError as error:
            if stream is self.out and not isinstance(error, BrokenPipeError):
                self.lost = error


def _defused(text: str) -> str:
    """The runner obeys `::name` at the start of a line, and `##[name]` anywhere."""
    text = printable(text).replace("##[", "## [")
    return "\n".join(
        line.replace("::", ": :", 1) if line.lstrip().startswith("::") else line for line in text.split("\n")
    )
