"""Puts the adapters' guards into the frameworks' classes.

A guard on a class also covers agents that no walk could find: those built during a run, or in another framework.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

from . import ADAPTERS, loaded_adapters
from .channel import current

_PACKAGES = {module.partition(".")[0] for module in ADAPTERS}


def guard(owner: Any, name: str, replacement: Callable[..., Any]) -> None:
    """During a run, `replacement(channel, original, ...)` is called in place of the attribute."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def guarded(*arguments: Any, **keywords: Any) -> Any:
        if channel := current():
            return replacement(channel, original, *arguments, **keywords)
        return original(*arguments, **keywords)

    if isinstance(owner, type):
        setattr(owner, name, guarded)
    else:
        object.__setattr__(owner, name, guarded)  # past the `__setattr__` of a pydantic model


def guard_frameworks() -> None:
    for each in loaded_adapters():
        each.install()
    if _LateImports not in sys.meta_path:
        sys.meta_path.insert(0, _LateImports)


class _LateImports:
    """Guards a framework that the agent first imports during a run."""

    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in _PACKAGES:
            return None
        finders = (each for each in sys.meta_path[sys.meta_path.index(cls) + 1 :] if hasattr(each, "find_spec"))
        spec: Any = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_guard(module: Any) -> None:
                execute(module)
                guard_frameworks()

            spec.loader.exec_module = execute_and_guard
        return spec
