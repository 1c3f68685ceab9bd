"""Builds the live agent that the settings name, and asks it about many cases at once."""

import functools
import os
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from sturdy_action.audit import best_naive_try
from sturdy_action.core import Log
from sturdy_action.core.lazy import futures
from sturdy_action.core.log import Progress
from sturdy_action.core.waiting import as_completed
from sturdy_action.files import DiskTree
from sturdy_action.model import Case, Transcript
from sturdy_action.process import ProcessTree, Workplace
from sturdy_action.settings import AgentObject, Settings
from sturdy_action.trial import Agent, play

from .endpoint import EndpointAgent

_ENDPOINT_CONCURRENCY = 8


class Pool(Struct):
    name: str
    ask: Callable[[Case], Transcript]
    # Ends whatever is still running.
    stop: Callable[[], None]
    # None to ask one case at a time, on the caller's thread.
    threads: "futures.ThreadPoolExecutor | None"
    progress: Progress
    processes: ProcessTree
    live: bool = True

    def transcripts(self, cases: Sequence[Case], trials: int) -> list[list[Transcript]]:
        answers = dict(self.as_they_come([case for case in cases for _ in range(trials)]))
        return [[answers[index * trials + trial] for trial in range(trials)] for index in range(len(cases))]

    def as_they_come(self, jobs: Sequence[Case]) -> Iterator[tuple[int, Transcript]]:
        """Each job's position and transcript. The first exception stops the rest."""
        return self.progress.over(self._run(jobs), len(jobs))

    def _run(self, jobs: Sequence[Case]) -> Iterator[tuple[int, Transcript]]:
        if self.threads is None:
            yield from enumerate(map(self.ask, jobs))
            return
        positions = {self.threads.submit(self.ask, case): position for position, case in enumerate(jobs)}
        try:
            for future in as_completed(list(positions)):
                yield positions[future], future.result()
        finally:
            for future in positions:
                future.cancel()

    def close(self) -> None:
        if self.threads:
            self.threads.shutdown(wait=False, cancel_futures=True)
        self.stop()
        if self.threads:
            self.threads.shutdown()
        self.processes.end()


def agent_name(settings: Settings) -> str:
    if settings.endpoint:
        return f"endpoint:{settings.model or settings.endpoint.partition('?')[0]}"
    return f"{settings.live_agent}:{settings.get(settings.live_agent or '')}"


def concurrency_of(settings: Settings) -> int:
    return settings.concurrency or (_ENDPOINT_CONCURRENCY if settings.endpoint else os.cpu_count() or 1)


def live_source(
    settings: Settings, workplace: Workplace, log: Log, title: str, given: AgentObject | None = None
) -> Pool:
    # What these import would add over a tenth to the time that a small recording takes.
    from .command import CommandAgent
    from .function import FunctionAgent
    from .in_process import InProcessAgent

    name = agent_name(settings)
    progress = Progress(title, log, has_bar=not workplace.has_terminal)
    if settings.agent:
        return Pool(
            name, functools.partial(best_naive_try, settings.agent), lambda: None, None, progress, workplace.processes
        )
    workplace.learn_secrets()
    agent: Agent
    concurrency = concurrency_of(settings)
    if given:  # it need not be safe for threads
        agent, concurrency = InProcessAgent(given.function, settings), settings.concurrency or 1
    elif settings.command:
        agent = CommandAgent(settings.command, workplace, settings.timeout)
    elif settings.function:
        agent = FunctionAgent(settings, workplace, progress.remark)
    else:
        agent = EndpointAgent(settings, DiskTree(workplace.folder), workplace.environ, progress)
    threads = futures.ThreadPoolExecutor(concurrency) if concurrency > 1 else None
    ask = functools.partial(play, agent, settings.max_steps)
    return Pool(name, ask, agent.close, threads, progress, workplace.processes)
