"""`sturdy record` against a rate limit on loopback: `python benchmarks/rate_limit.py`."""

from __future__ import annotations

import json
import math
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from measuring import STURDY, measure
from slow_model import slow_model
from workload import write_workload

DELAY = 0.2


class Limit(NamedTuple):
    title: str
    replies: int
    a_minute: int
    burst: int
    header: str | None
    # All tokens come back at once, at the end of each minute.
    is_a_window: bool = False

    @property
    def ideal(self) -> float:
        waiting = (self.replies - self.burst) / self.a_minute
        return 60 * (math.ceil(waiting) if self.is_a_window else waiting) + DELAY


LIMITS = (
    Limit("50 a minute", 90, 50, 50, "Retry-After"),
    Limit("50 a minute, no burst", 40, 50, 1, "retry-after-ms"),
    Limit("600 a minute, bursts of 10", 400, 600, 10, "Retry-After"),
    Limit("50 a minute", 90, 50, 50, None),
    Limit("50 in each whole minute", 90, 50, 50, None, is_a_window=True),
)


class Bucket:
    def __init__(self, limit: Limit) -> None:
        self.refused = 0
        self._limit = limit
        self._tokens = float(limit.burst)
        self._filled: float | None = None
        self._lock = threading.Lock()

    def refusal(self) -> dict[str, str] | None:
        """The headers of a 429, or None if the request may pass."""
        limit = self._limit
        with self._lock:
            now = time.monotonic()
            passed = now - (self._filled or now)
            if not limit.is_a_window or passed >= 60 or self._filled is None:
                self._tokens, self._filled = min(limit.burst, self._tokens + passed * limit.a_minute / 60), now
            if self._tokens >= 1:
                self._tokens -= 1
                return None
            self.refused += 1
            wait = (1 - self._tokens) * 60 / limit.a_minute
        return {limit.header: str(math.ceil(wait * (1000 if "ms" in limit.header else 1)))} if limit.header else {}


def row(limit: Limit) -> str:
    bucket = Bucket(limit)
    with (
        tempfile.TemporaryDirectory() as scratch,
        slow_model(lambda _: {"content": "Hi"}, DELAY, bucket.refusal) as url,
    ):
        write_workload(limit.replies, Path(scratch))
        command = [*STURDY, "record", "--endpoint", url, "--model", "slow", "--repeats", "1", "--out", "r.json"]
        seconds = measure(command, Path(scratch), 0).seconds
        kept = len(json.loads(Path(scratch, "r.json").read_bytes())["responses"])
    header = f"`{limit.header}`" if limit.header else "None"
    times = f"{seconds:.0f} s | {seconds / limit.ideal:.2f}"
    return f"| {limit.title} | {header} | {kept} of {limit.replies} | {bucket.refused} | {times} |"


def main() -> None:
    print("| Limit | Header | Replies | 429s | Time | × what the limit allows |\n|---|---|--:|--:|--:|--:|")
    with ThreadPoolExecutor(len(LIMITS)) as pool:  # they mostly wait
        print("\n".join(pool.map(row, LIMITS)))


if __name__ == "__main__":
    main()
