"""Asks a live agent about many cases at once."""

from __future__ import annotations

import queue
import threading
import time
from collections.abc import Iterator, Sequence

from sturdy_action.core import Log
from sturdy_action.replies import Reply
from sturdy_action.suite import Case

from .contract import Agent
from .progress import with_progress


class Pool:
    live = True

    def __init__(self, agent: Agent, name: str, concurrency: int, log: Log, title: str) -> None:
        self.name = name
        self._agent = agent
        self._concurrency = concurrency
        self._log = log
        self._title = title

    def replies(self, cases: Sequence[Case], trials: int) -> list[list[Reply]]:
        answers = dict(self.as_they_come([case for case in cases for _ in range(trials)]))
        return [[answers[index * trials + trial] for trial in range(trials)] for index in range(len(cases))]

    def as_they_come(self, jobs: Sequence[Case]) -> Iterator[tuple[int, Reply]]:
        """Each job's position and reply. The first exception stops the rest."""
        return with_progress(self._run(jobs), len(jobs), self._title, self._log)

    def _run(self, jobs: Sequence[Case]) -> Iterator[tuple[int, Reply]]:
        waiting = list(reversed(range(len(jobs))))
        done: queue.SimpleQueue[tuple[int, Reply] | BaseException] = queue.SimpleQueue()

        def work() -> None:
            while (index := _take(waiting)) is not None:
                try:
                    done.put((index, self._timed(jobs[index])))
                except BaseException as error:
                    waiting.clear()
                    done.put(error)

        # Daemon threads, so that an interrupt does not wait for slow requests.
        for _ in range(min(self._concurrency, len(jobs))):
            threading.Thread(target=work, daemon=True).start()
        try:
            for _ in jobs:
                outcome = done.get()
                if isinstance(outcome, BaseException):
                    raise outcome
                yield outcome
        finally:
            waiting.clear()

    def _timed(self, case: Case) -> Reply:
        started = time.perf_counter()
        reply = self._agent.answer(case)
        reply.stamp = None  # only a recording has one
        if reply.latency_ms is None:
            reply.latency_ms = round((time.perf_counter() - started) * 1000)
        return reply

    def close(self) -> None:
        self._agent.close()


def _take(waiting: list[int]) -> int | None:
    try:
        return waiting.pop()
    except IndexError:
        return None
