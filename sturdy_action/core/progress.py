"""A bar on a terminal, and a line now and then anywhere else."""

import math
import time
from collections.abc import Iterator
from typing import Any, TypeVar

from .lazy import tqdm
from .log import Log
from .text import count, one_line

Item = TypeVar("Item")

_SECONDS_BETWEEN_LINES = 15


class Progress:
    def __init__(self, title: str, log: Log, *, has_bar: bool = True) -> None:
        self._has_bar = has_bar
        self._title = title
        self._log = log
        self._bar: Any = None
        self._done = ""
        self._last_wait = -math.inf

    def over(self, items: Iterator[Item], total: int) -> Iterator[Item]:
        if not total:
            return
        if self._has_bar and self._log.err.isatty():
            self._bar = tqdm.tqdm(items, self._title, total, leave=False, file=self._log.err, unit=" replies")
            for item in self._bar:
                self._bar.set_postfix_str("", refresh=False)
                yield item
            return
        self.remark(f"asking for {count(total, 'reply', 'replies')}")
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
