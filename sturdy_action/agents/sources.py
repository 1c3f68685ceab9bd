"""Builds the live agent that the settings name."""

import functools
import os

from sturdy_action.audit import best_naive_try
from sturdy_action.core import Log
from sturdy_action.core.lazy import futures
from sturdy_action.files import DiskTree
from sturdy_action.settings import AgentObject, Settings, system_prompt

from .contract import Agent
from .pool import Pool
from .workplace import Workplace

_ENDPOINT_CONCURRENCY = 8


def agent_name(settings: Settings) -> str:
    if settings.endpoint:
        return f"endpoint:{settings.model or settings.endpoint.partition('?')[0]}"
    return f"{settings.live_agent}:{settings.get(settings.live_agent or '')}"


def live_source(
    settings: Settings, workplace: Workplace, log: Log, title: str, given: AgentObject | None = None
) -> Pool:
    # Imported here, so that grading a recording does not wait for them.
    from .command import CommandAgent
    from .endpoint import EndpointAgent
    from .function import FunctionAgent
    from .in_process import InProcessAgent
    from .loop import converse

    name = agent_name(settings)
    if settings.agent:
        return Pool(
            name, functools.partial(best_naive_try, settings.agent), lambda: None, None, log, title, workplace.family
        )
    agent: Agent
    concurrency = os.cpu_count() or 1
    if given:  # it need not be safe for threads
        agent, concurrency = InProcessAgent(given.function, settings), 1
    elif settings.command:
        agent = CommandAgent(settings.command, workplace, settings.timeout)
    elif settings.function:
        agent = FunctionAgent(settings, workplace)
    else:
        system = system_prompt(DiskTree(workplace.folder), settings)
        agent, concurrency = EndpointAgent(settings, system, workplace.environ), _ENDPOINT_CONCURRENCY
    concurrency = settings.concurrency or concurrency
    threads = futures.ThreadPoolExecutor(concurrency) if concurrency > 1 else None
    return Pool(
        name, functools.partial(converse, agent, settings.max_steps), agent.close, threads, log, title, workplace.family
    )
