"""A bar on a terminal, and a line now and then anywhere else."""

import time
from collections.abc import Iterator
from typing import TypeVar

from sturdy_action.core import Log, count
from sturdy_action.core.lazy import tqdm

Item = TypeVar("Item")

_SECONDS_BETWEEN_LINES = 15


def with_progress(items: Iterator[Item], total: int, title: str, log: Log) -> Iterator[Item]:
    if not total:
        return
    if log.err.isatty():
        yield from tqdm.tqdm(items, title, total, leave=False, file=log.err, unit=" replies")
        return
    log.status(f"{title}: asking for {count(total, 'reply', 'replies')}")
    last_line = time.monotonic()
    for number, item in enumerate(items, 1):
        if time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            log.status(f"{title}: {number:,} of {total:,}")
            last_line = time.monotonic()
        yield item
