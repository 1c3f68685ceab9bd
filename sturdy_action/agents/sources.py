"""Builds the live agent that the settings name."""

import functools
import os
from concurrent import futures

from sturdy_action.audit import best_naive_try
from sturdy_action.core import Log
from sturdy_action.core.progress import Progress
from sturdy_action.files import DiskTree
from sturdy_action.process.environment import Workplace
from sturdy_action.settings import AgentObject, Settings
from sturdy_action.trial import Agent, play

from .endpoint import EndpointAgent
from .function import FunctionAgent
from .pool import Pool

_ENDPOINT_CONCURRENCY = 8


def agent_name(settings: Settings) -> str:
    if settings.endpoint:
        return f"endpoint:{settings.model or settings.endpoint.partition('?')[0]}"
    return f"{settings.live_agent}:{settings.get(settings.live_agent or '')}"


def concurrency_of(settings: Settings) -> int:
    return settings.concurrency or (_ENDPOINT_CONCURRENCY if settings.endpoint else os.cpu_count() or 1)


def live_source(
    settings: Settings, workplace: Workplace, log: Log, title: str, given: AgentObject | None = None
) -> Pool:
    # `asyncio` and `http.server` would add over a tenth to the time that a small recording takes.
    from .command import CommandAgent
    from .in_process import InProcessAgent

    name, progress = agent_name(settings), Progress(title, log, has_bar=not workplace.has_terminal)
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
    return Pool(
        name,
        functools.partial(play, agent, settings.max_steps),
        agent.close,
        threads,
        progress,
        workplace.processes,
    )
