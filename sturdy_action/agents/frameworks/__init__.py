"""Runs a framework's own agent object, with every call of a tool put to the case first.

This package runs in the user's interpreter. It imports the standard library and the user's frameworks, and nothing else
of ours. An adapter is imported only once its framework is.
"""

from __future__ import annotations

import functools
import importlib
import inspect
import re
import sys
from importlib import metadata
from types import ModuleType
from typing import Any

# By a module that only that framework has: `agents` alone is a common name for a user's own package.
ADAPTERS = {"agents.run_context": "openai_agents", "langchain_core": "langchain", "pydantic_ai": "pydantic_ai"}
# By the package and the name of a base class.
_AGENTS = {
    ("agents", "AgentBase"): "openai_agents",
    ("langgraph", "Pregel"): "langgraph",
    ("pydantic_ai", "AbstractAgent"): "pydantic_ai",
}
_RESULTS = {
    ("agents", "RunResultBase"): "openai_agents",
    ("langgraph", "GraphOutput"): "langgraph",
    ("pydantic_ai", "AgentRunResult"): "pydantic_ai",
}
# By adapter. Below these versions a good agent crashes, which would be graded as its own failure.
_OLDEST = {
    "openai_agents": {"openai-agents": "0.17"},
    "langgraph": {"langgraph": "1.0", "langchain-core": "1.0"},
    "pydantic_ai": {"pydantic-ai-slim": "1.107"},
}


def adapter(name: str) -> ModuleType:
    return importlib.import_module(f".{name}", __package__)


def loaded_adapters() -> list[ModuleType]:
    return [adapter(name) for module, name in ADAPTERS.items() if module in sys.modules]


def adapter_of(value: Any) -> ModuleType | None:
    """The adapter for a framework's agent. None for anything else."""
    if name := _by_class(value, _AGENTS):
        _require_version(name)
        return adapter(name)
    return None


async def session_of(target: Any) -> Any:
    """A session for an agent, or for a function without parameters that returns one."""
    agent = target() if callable(target) and not adapter_of(target) else target
    if inspect.isawaitable(agent):
        agent = await agent
    if framework := adapter_of(agent):
        return adapter("session").Session(agent, framework)
    subject = "it is" if agent is target else "it has no parameter for a case, and returned"
    raise TypeError(
        f"{subject} a `{type(agent).__name__}`. Name a function that takes a case, an OpenAI Agents SDK or "
        "pydantic-ai `Agent`, or a compiled LangGraph graph"
    )


def read_result(value: Any) -> dict[str, Any] | None:
    """What a framework's run added, in a format that we read. None if this is no such run's result."""
    found = _by_class(value, _RESULTS)
    return dict(adapter(found).read_result(value)) if found else None


def _by_class(value: Any, adapters: dict[tuple[str, str], str]) -> str | None:
    classes = ((each.__module__.partition(".")[0], each.__name__) for each in type(value).__mro__)
    return next((adapters[each] for each in classes if each in adapters), None)


@functools.cache
def _require_version(name: str) -> None:
    for package, oldest in _OLDEST[name].items():
        try:
            installed = metadata.version(package)
        except metadata.PackageNotFoundError:  # a copy in the user's own tree
            continue
        if _numbers(installed) < _numbers(oldest):
            raise ImportError(
                f"`{package}` {installed} is too old to have its tools stubbed. Install {oldest} or later"
            )


def _numbers(version: str) -> list[int]:
    return [int(each) for each in re.findall(r"\d+", version)[:2]]
