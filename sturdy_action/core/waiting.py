"""Waits that a signal can always end.

Python runs a signal's handler on the main thread. If the signal lands on another one, as it may while threads are
starting, a main thread that sleeps on a lock does not wake for it. So it never sleeps for long.
"""

from __future__ import annotations

import contextlib
import queue
import time
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from .lazy import futures

Value = TypeVar("Value")

_LONGEST_SLEEP = 0.2


def as_completed(pending: Sequence[futures.Future[Value]]) -> Iterator[futures.Future[Value]]:
    done: queue.SimpleQueue[futures.Future[Value]] = queue.SimpleQueue()
    for future in pending:
        future.add_done_callback(done.put)
    for _ in pending:
        finished = None
        while finished is None:
            with contextlib.suppress(queue.Empty):
                finished = done.get(timeout=_LONGEST_SLEEP)
        yield finished


def wait_for_any(pending: Sequence[futures.Future[Any]], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not any(future.done() for future in pending) and (left := deadline - time.monotonic()) > 0:
        futures.wait(pending, min(left, _LONGEST_SLEEP), futures.FIRST_COMPLETED)
