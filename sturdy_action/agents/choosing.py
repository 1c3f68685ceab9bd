"""Builds the live agent that the settings name. Each kind is imported only when it is used."""

from __future__ import annotations

import os

from sturdy_action.core import DiskTree, Log, SturdyError
from sturdy_action.settings import Settings

from .contract import Agent
from .naive_agent import NaiveAgent
from .pool import Pool
from .stamps import system_prompt
from .workplace import Workplace

_ENDPOINT_CONCURRENCY = 8


def require_agent(settings: Settings) -> None:
    if not settings.responses and not settings.live_agent:
        raise SturdyError(
            "No agent is named. Set `responses`, `command`, `function` or `endpoint`, in `sturdy.yml` or as a flag "
            "or input; `sturdy init` writes a working set-up."
        )


def agent_name(settings: Settings) -> str:
    if settings.endpoint:
        return f"endpoint:{settings.model or settings.endpoint.partition('?')[0]}"
    return f"{settings.live_agent}:{settings.get(settings.live_agent or '')}"


def live_source(settings: Settings, workplace: Workplace, log: Log, title: str) -> Pool:
    concurrency = settings.concurrency or (_ENDPOINT_CONCURRENCY if settings.endpoint else os.cpu_count() or 1)
    return Pool(_agent(settings, workplace), agent_name(settings), concurrency, log, title)


def _agent(settings: Settings, workplace: Workplace) -> Agent:
    if settings.command:
        from .command import CommandAgent

        return CommandAgent(settings.command, workplace, settings.timeout)
    if settings.function:
        from .function import FunctionAgent

        return FunctionAgent(settings.function, settings.python, workplace, settings.timeout)
    if settings.endpoint:
        from .endpoint import EndpointAgent

        return EndpointAgent(settings, system_prompt(DiskTree(workplace.folder), settings), workplace.environ)
    return NaiveAgent(settings.agent or "")
