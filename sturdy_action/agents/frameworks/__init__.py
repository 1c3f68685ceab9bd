"""An adapter for each framework. It passes a message in, keeps the history, and knows the handoffs.

It also reports the model's turns, since the relay cannot see every model.

This package runs in the user's interpreter. It imports the standard library and the user's frameworks, and nothing else
of ours but `stubbing`. An adapter is imported only once its framework is.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import re
import sys
from types import ModuleType
from typing import Any, NamedTuple

from ..observers import after_import


class _Framework(NamedTuple):
    package: str
    # The module that the adapter waits for.
    module: str
    # The names of base classes in the package.
    agents: tuple[str, ...]
    results: tuple[str, ...]
    # Below these versions a good agent crashes, which would be graded as its own failure.
    oldest: dict[str, str]


# By adapter.
FRAMEWORKS = {
    "openai_agents": _Framework("agents", "agents", ("Agent",), ("RunResultBase",), {"openai-agents": "0.17"}),
    "langchain": _Framework("langchain_core", "langchain_core", (), (), {"langchain-core": "1.0"}),
    "langgraph": _Framework(
        "langgraph", "langgraph.pregel", ("Pregel",), ("GraphOutput",), {"langgraph": "1.0", "langchain-core": "1.0"}
    ),
    "pydantic_ai": _Framework(
        "pydantic_ai", "pydantic_ai", ("AbstractAgent",), ("AgentRunResult",), {"pydantic-ai-slim": "1.107"}
    ),
    "adk": _Framework("google.adk", "google.adk.runners", ("BaseAgent", "App", "Workflow"), (), {"google-adk": "2.0"}),
    "strands": _Framework("strands", "strands", ("Agent",), ("AgentResult",), {"strands-agents": "1.20"}),
}


@functools.lru_cache(maxsize=None)  # noqa: UP033
def adapter(name: str) -> ModuleType:
    """The adapter, with its guards in place. Raises `ImportError` for a framework that it does not fit."""
    from importlib import metadata

    for package, oldest in FRAMEWORKS[name].oldest.items():
        with contextlib.suppress(metadata.PackageNotFoundError):  # a copy in the user's own tree
            if _numbers(installed := metadata.version(package)) < _numbers(oldest):
                raise ImportError(f"`{package}` {installed} is too old to be driven. Install {oldest} or later")
    try:
        module = importlib.import_module(f".{name}", __package__)
        module.install()
    except (ImportError, AttributeError) as error:
        raise ImportError(unsupported(error)) from None
    return module


def unsupported(error: BaseException) -> str:
    cause = f"{type(error).__name__}: {error}"
    return f"its framework has a version that is not supported ({cause}). Install one that the manual names"


@functools.lru_cache(maxsize=None)  # noqa: UP033
def watch_frameworks() -> None:
    """Guards each framework that the agent has imported, or ever will. Its tools are stubbed even without that."""

    def install(name: str, _: Any) -> None:
        with contextlib.suppress(ImportError):
            if _is_genuine(name):
                adapter(name)

    for name, framework in FRAMEWORKS.items():
        after_import(framework.module, functools.partial(install, name))


def _is_genuine(name: str) -> bool:
    """`agents` is also a common name for a user's own package."""
    return name != "openai_agents" or "agents.run_context" in sys.modules


def framework_of(kind: type, role: str = "agents") -> str | None:
    """The adapter's name, if this is a class of some framework's agents, of its `results`, or `any` of its own."""
    for base in kind.__mro__:
        for name, framework in FRAMEWORKS.items():
            is_its_own = f"{base.__module__}.".startswith(f"{framework.package}.")
            if is_its_own and (role == "any" or base.__name__ in getattr(framework, role)) and _is_genuine(name):
                return name
    return None


def adapter_of(value: Any) -> ModuleType | None:
    """The adapter for a framework's agent. None for anything else."""
    name = framework_of(type(value))
    return adapter(name) if name else None


def read_result(value: Any) -> dict[str, Any] | None:
    """What a framework's run added, in a format that we read. None if this is no such run's result."""
    name = framework_of(type(value), "results")
    return dict(importlib.import_module(f".{name}", __package__).read_result(value)) if name else None


def _numbers(version: str) -> list[int]:
    return [*map(int, re.findall(r"\d+", version)), 0, 0][:3]
