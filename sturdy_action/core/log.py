"""The only way that text reaches the console, and the progress of a long wait."""

import io
import math
import re
import time
from collections.abc import Iterator
from typing import Any, TextIO, TypeVar

from .lazy import tqdm
from .text import count, one_line, printable

Item = TypeVar("Item")

_SECONDS_BETWEEN_LINES = 15


class Log:
    """Writes lines that a terminal or a CI runner cannot mistake for commands."""

    def __init__(self, out: TextIO, err: TextIO) -> None:
        self.out = out
        self.err = err
        # Why some of `out` could not be written.
        self.lost: OSError | None = None

    def say(self, text: str = "") -> None:
        self._write(self.out, _defused(text))

    def print_file(self, text: str) -> None:
        """In UTF-8, whatever the console's encoding: a redirected case file must keep its letters."""
        if isinstance(self.out, io.TextIOWrapper):
            self.out.reconfigure(encoding="utf-8")
        self.say(text.removesuffix("\n"))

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
    return re.sub(r"(?m)^([^\S\n]*)::", r"\1: :", text)


class Progress:
    """Shows how many replies have come: as a bar on a terminal, and else as a line now and then."""

    def __init__(self, title: str, log: Log, *, has_bar: bool = True, doing: str = "asking for") -> None:
        self._doing = doing
        self._has_bar = has_bar
        self._title = title
        self._log = log
        self._bar: Any = None
        self._done = ""
        self._last_wait = -math.inf
        self._has_gone_further = False

    def over(self, items: Iterator[Item], total: int, *, are_further: bool = False) -> Iterator[Item]:
        """Further trials come in many small rounds, which get one line for all."""
        if not total:
            return
        if self._has_bar and self._log.err.isatty():
            self._bar = tqdm.tqdm(items, self._title, total, leave=False, file=self._log.err, unit=" replies")
            for item in self._bar:
                self._bar.set_postfix_str("", refresh=False)
                yield item
            return
        if not are_further:
            self.remark(f"{self._doing} {count(total, 'reply', 'replies')}")
        elif not self._has_gone_further:
            self.remark("asking for further trials, until each case is clear")
        self._has_gone_further |= are_further
        last_line = time.monotonic()
        self._done = f"0 of {total:,}"
        for number, item in enumerate(items, 1):
            self._done = f"{number:,} of {total:,}"
            if time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
                self.remark(self._done)
                last_line = time.monotonic()
            yield item

    def waiting(self, seconds: float, why: str) -> None:
        text = f"waiting {math.ceil(seconds)} s: {why}"
        if self._bar is not None:
            self._bar.set_postfix_str(one_line(text))
        elif time.monotonic() + seconds - self._last_wait > _SECONDS_BETWEEN_LINES:
            self._last_wait = time.monotonic() + seconds
            self.remark(f"{self._done}, {text}")

    def remark(self, text: str) -> None:
        if self._bar is not None:
            self._bar.clear()
        self._log.status(f"{self._title}: {text}")
