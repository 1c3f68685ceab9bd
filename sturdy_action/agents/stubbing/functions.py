"""Finds the project's functions that are tools: by their name and parameters, or because `tool-code` says so."""

from __future__ import annotations

import functools
import importlib
import importlib.machinery
import inspect
import os
import re
import sys
import types
import weakref
from typing import Any, NamedTuple

from .bodies import door_in, parameters_of
from .channel import Json
from .doors import INJECTED, Tool, ToolDoor, door_of, originals, place_of

# Of one parameter that takes all of a call's arguments.
_WHOLE = r"(tool_)?(args|arguments|inputs?|params|parameters|payload|request|req|data|body)"
_INSTALLED = r"[/\\](site|dist)-packages[/\\]"
# Our own package, and Python's library.
_FOREIGN = tuple(os.path.realpath(each) + os.sep for each in (f"{__file__}/../../..", os.path.dirname(os.__file__)))


class _Parameters(NamedTuple):
    offered: frozenset[str]
    # Those that a function must take.
    needed: frozenset[str]


@functools.lru_cache(maxsize=None)  # noqa: UP033
def is_the_projects(path: str) -> bool:
    """Whether the code in this file is the user's own, and not a library's."""
    real = os.path.realpath(path)
    return not (real.startswith(_FOREIGN) or re.search(_INSTALLED, real) or path.startswith("<frozen"))


class Functions:
    def __init__(self) -> None:
        # By the name that its function would have: a tool's name, and its parameters. Cases may differ on those.
        self._wanted: dict[str, dict[tuple[str, _Parameters | None], None]] = {}
        # The agent itself is no tool, whatever it is called.
        self.agent: types.CodeType | None = None
        # For a tool's name, where its functions are.
        self.places: dict[str, dict[str, None]] = {}
        self._doors: weakref.WeakSet[ToolDoor] = weakref.WeakSet()
        self.is_active = True
        # Whether an import has defined a tool's function, which nobody has been given.
        self.has_unseen = False
        get_code = importlib.machinery.SourceFileLoader.get_code

        def get_stubbed_code(loader: Any, name: str) -> Any:
            code = get_code(loader, name)
            is_of_interest = self.is_active and code and is_the_projects(code.co_filename)
            rewritten = self._rewritten(code) if code and is_of_interest else code
            self.has_unseen |= rewritten is not code
            return rewritten

        importlib.machinery.SourceFileLoader.get_code = get_stubbed_code  # type: ignore[method-assign,assignment]

    def forget(self) -> None:
        for door in self._doors:
            door.named = None
            door.claims.clear()
        self._doors.clear()
        self._wanted.clear()
        self.places.clear()

    def want(self, name: str, schema: Json | None) -> bool:
        """Returns whether that is news. A schema of None is unknown, and fits any function."""
        known = self._wanted.setdefault(name.replace("-", "_"), {})
        key = name, None if schema is None else _parameters_in(schema)
        is_new = key not in known
        known[key] = None
        return is_new

    def take(self, function: Any) -> None:
        """Stubs a function that exists already, or the tools that it would define."""
        code = function.__code__
        if not is_the_projects(code.co_filename):
            return
        door = door_in(code)
        if name := self._tool_of(door.body if door else code):
            self.stub(function, name)
        elif door:  # `real-tools` may let it run
            door.body = self._rewritten(door.body)
        elif (rewritten := self._rewritten(code)) is not code:
            originals.setdefault(function, code)
            function.__code__ = rewritten

    def stub(self, function: Any, name: str) -> None:
        self._name(door_of(function), name)

    def _name(self, door: ToolDoor, name: str) -> None:
        self._doors.add(door)
        door.named = door.named or Tool(name)
        if door.named.name != name:
            door.claims[name] = lambda _: Tool(name)
        self.places.setdefault(name, {})[place_of(door.body)] = None

    def _rewritten(self, code: types.CodeType) -> types.CodeType:
        """The code, such that each tool's function is a stub from the moment that it is defined."""
        constants = [self._inner(each) if isinstance(each, types.CodeType) else each for each in code.co_consts]
        is_changed = any(new is not code.co_consts[position] for position, new in enumerate(constants))
        return code.replace(co_consts=tuple(constants)) if is_changed else code

    def _inner(self, code: types.CodeType) -> types.CodeType:
        door = door_in(code)
        if not (name := self._tool_of(door.body if door else code)):
            return code if door else self._rewritten(code)
        door = door or ToolDoor(code)
        self._name(door, name)
        return door.code

    def _tool_of(self, code: types.CodeType) -> str | None:
        if code is self.agent or not code.co_flags & inspect.CO_OPTIMIZED:  # the latter is the body of a class
            return None
        return next((name for name, wanted in list(self._wanted.get(code.co_name, ())) if _fits(code, wanted)), None)


def _parameters_in(schema: Json) -> _Parameters:
    offered = frozenset(schema["properties"] if isinstance(schema.get("properties"), dict) else ())
    required = schema.get("required")
    return _Parameters(offered, frozenset(map(str, required)) if required and isinstance(required, list) else offered)


def _fits(code: types.CodeType, wanted: _Parameters | None) -> bool:
    """Whether a function could take the tool's calls. It may need more than a model gives, such as a database."""
    if wanted is None:
        return True
    parameters = parameters_of(code)
    names = {each.name for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)}
    own = {name for name in names if not re.fullmatch(INJECTED, name)}
    if not wanted.offered:
        return len(own) <= 1
    if wanted.offered & names:
        return wanted.needed <= names or bool(code.co_flags & inspect.CO_VARKEYWORDS)
    return any(re.fullmatch(_WHOLE, name) for name in own) or (not own and len(names) < len(parameters))


def function_named(target: str) -> Any:
    """What `tool-code` names, below any decorators."""
    found = attribute_named(target)
    function = inspect.unwrap(getattr(found, "func", None) or found)
    function = inspect.unwrap(getattr(function, "__func__", function))
    if not isinstance(function, types.FunctionType):
        raise TypeError(f"it is a `{type(found).__name__}`, and no function that is written in Python")
    return function


def module_named(target: str) -> types.ModuleType:
    """The module of `package.module:name`, or of `path/to/file.py:name`."""
    name = target.partition(":")[0]
    if name.endswith(".py"):
        sys.path.insert(0, os.path.dirname(os.path.abspath(name)))
        name = os.path.basename(name)[:-3]
    return importlib.import_module(name)


def attribute_named(target: str) -> Any:
    return functools.reduce(getattr, target.partition(":")[2].split("."), module_named(target))
