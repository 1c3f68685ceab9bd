"""Runs a framework's own agent object, with every call of a tool put to the case first.

This package runs in the user's interpreter. It imports the standard library and the user's frameworks, and nothing else
of ours. An adapter is imported only once its framework is.
"""

from __future__ import annotations

import importlib
import inspect
import sys
from types import ModuleType
from typing import Any

from .versions import require_version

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


def adapter(name: str) -> ModuleType:
    return importlib.import_module(f".{name}", __package__)


def loaded_adapters() -> list[ModuleType]:
    return [adapter(name) for module, name in ADAPTERS.items() if module in sys.modules]


def adapter_of(value: Any) -> ModuleType | None:
    """If this is a framework's agent."""
    if name := _by_class(value, _AGENTS):
        require_version(name)
        return adapter(name)
    return None


async def session_of(target: Any) -> Any:
    """`target` is an agent, or a function without parameters that returns one."""
    agent = target() if callable(target) and not adapter_of(target) else target
    agent = await agent if inspect.isawaitable(agent) else agent
    if framework := adapter_of(agent):
        return adapter("session").Session(agent, framework)
    subject = "it is" if agent is target else "it has no parameter for a case, and returned"
    raise TypeError(
        f"{subject} a `{type(agent).__name__}`. Name a function that takes a case, an OpenAI Agents SDK or "
        "pydantic-ai `Agent`, or a compiled LangGraph graph"
    )


def read_result(value: Any) -> dict[str, Any] | None:
    """If this is what a framework's run gives: what the run added, in a format that we read."""
    found = _by_class(value, _RESULTS)
    return dict(adapter(found).read_result(value)) if found else None


def _by_class(value: Any, adapters: dict[tuple[str, str], str]) -> str | None:
    classes = ((each.__module__.partition(".")[0], each.__name__) for each in type(value).__mro__)
    return next((adapters[each] for each in classes if each in adapters), None)
