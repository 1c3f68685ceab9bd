"""The oldest version of each framework that its adapter is known to work with."""

from __future__ import annotations

import functools
import re
from importlib import metadata

# By adapter. Below these a good agent crashes, which would be graded as its own failure.
OLDEST = {
    "openai_agents": {"openai-agents": "0.17"},
    "langgraph": {"langgraph": "1.0", "langchain-core": "1.0"},
    "pydantic_ai": {"pydantic-ai-slim": "1.107"},
}


@functools.cache
def require_version(adapter: str) -> None:
    for package, oldest in OLDEST[adapter].items():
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
