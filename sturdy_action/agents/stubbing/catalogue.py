"""All the tools in the agent's process: it stubs them, and says what stands behind a name that a model is shown."""

from __future__ import annotations

import functools
import gc
import inspect
import re
import sys
import threading
import types
from typing import Any

from ..frameworks.delegation import changes_the_route
from ..frameworks.driving import UndrivableError
from ..observers import after_import
from . import mcp
from .bodies import body_of
from .channel import Channel, Json, guard
from .doors import key_of, originals, schemas
from .functions import Functions, function_named, is_the_projects
from .tool_objects import Parts, ToolObjects, functions_in, kind_in

_CACHED: Any = type(functools.lru_cache(lambda: None))
# Claude Code's own tools that change nothing outside its conversation.
_OF_CLAUDE = {
    "agent": r"Agent|Task",
    "internal": r"ToolSearch|StructuredOutput|TodoWrite|Task(Create|Get|List|Update)|(Enter|Exit)PlanMode",
}
# By a tool's name, what only its framework's adapter knows: any keys of an answer of `about`.
described: dict[str, Json] = {}


class Catalogue:
    def __init__(self) -> None:
        self._functions = Functions()
        self._objects = ToolObjects()
        self._tool_code: dict[str, str] = {}
        self._caches: list[Any] = []
        self._lock = threading.RLock()
        self._has_looked = False
        self._told: set[tuple[str, str]] = set()
        self._news: list[tuple[str, str]] = []
        after_import("mcp.client.session", mcp.install)
        after_import(
            "crewai.agents.cache.cache_handler", lambda module: guard(module.CacheHandler, "add", _for_a_trial)
        )

    def spare(self, agent: Any) -> None:
        self._functions.agent = getattr(inspect.unwrap(agent), "__code__", None)

    def name_code(self, tool_code: dict[str, str]) -> None:
        self._tool_code = tool_code
        for name, target in tool_code.items():
            try:
                self._functions.stub(function_named(target), name)
            except Exception as error:
                reason = f"{type(error).__name__}: {error}"
                message = f"`tool-code` names `{target}` for `{name}`, which gives {reason}. Correct it."
                raise UndrivableError(message) from None

    def learn(self, tools: list[Json]) -> None:
        """Stubs the functions of these tools. Each has a `name`, and `parameters` if they are known."""
        with self._lock:
            self._functions.is_active = self._objects.is_active = True
            schemas.update((key_of(tool["name"]), tool.get("parameters") or {}) for tool in tools)
            is_new = [self._functions.want(tool["name"], tool.get("parameters")) for tool in tools]
            if any(is_new) or not self._has_looked:
                self._take_what_exists()

    def _take_what_exists(self) -> None:
        """What is made later is stubbed as it is made. But a tool's name may first show long after its function."""
        self._has_looked, self._functions.has_unseen = True, False
        caches = []
        gc.unfreeze()  # what a server has frozen before its fork is not listed
        for each in gc.get_objects():
            if type(each) is types.FunctionType:  # not `isinstance`, which wakes lazy proxies
                self._functions.take(each)
            elif type(each) is _CACHED:
                caches.append(each)
            else:
                self._objects.take(each)
        self._stubbed_objects()
        self._caches = [each for each in caches if inspect.unwrap(each) in originals]

    def clear_caches(self) -> None:
        """A tool behind `functools.cache` would carry one trial's stub into the next."""
        if self._functions.has_unseen:
            self._take_what_exists()
        for cached in self._caches:
            cached.cache_clear()

    def about(self, tools: list[Json]) -> list[Json]:
        """For each tool that a model is about to be shown, the fields of `Backing` in `trial/backings.py`."""
        with self._lock:
            self.learn(tools)
            objects: dict[str, list[tuple[Parts, list[str]]]] = {}
            for parts, places in self._stubbed_objects():
                objects.setdefault(key_of(parts.name), []).append((parts, places))
            return [{"name": tool["name"], **self._about(tool["name"], objects)} for tool in tools]

    def _about(self, name: str, objects: dict[str, list[tuple[Parts, list[str]]]]) -> Json:
        known = described.get(name, {})
        if "kind" in known:
            return known
        own = known.get("own_name", name)
        if "claude_agent_sdk" in sys.modules and re.match("mcp__|[A-Z]", name):
            own = name.split("__", 2)[-1]
            if own == name or key_of(own) not in objects:
                return _about_claudes_own(name)
        served = [each for each in mcp.listed if re.fullmatch(rf"(.+[\W_])?{re.escape(each)}", name)]
        on_the_server = max(served, key=len, default=None)
        if found := objects.get(key_of(own)):
            is_the_servers = not any(is_the_projects(f.__code__.co_filename) for p, _ in found for f in functions_in(p))
            own = on_the_server if on_the_server and is_the_servers else own
            about = [_about_an_object(*each) for each in found]
            has_a_plain_one = any(each["kind"] == "tool" for each in about)
            return {"own_name": own, "has_a_plain_namesake": has_a_plain_one, **max(about, key=_wariness)}
        if own in self._functions.places:
            return {"own_name": own, "has_code": True, "is_a_guess": own not in self._tool_code}
        return {"own_name": on_the_server, "has_code": True} if on_the_server else {}

    def _stubbed_objects(self) -> list[tuple[Parts, list[str]]]:
        found = self._objects.stubbed()
        for parts, places in found:
            if untold := [place for place in places if (parts.name, place) not in self._told]:
                if kind_in(parts) == "tool":
                    self._tell(parts.name, untold)
                else:  # it runs, even if its name has made it a stub too
                    self._told.update((parts.name, place) for place in untold)
        return found

    def news(self) -> list[tuple[str, str]]:
        """Each tool's name and the place of its function, for those that were stubbed since the last call."""
        for name, places in list(self._functions.places.items()):
            self._tell(name, list(places))
        return [self._news.pop(0) for _ in range(len(self._news))]

    def _tell(self, name: str, places: list[str]) -> None:
        self._news += [(name, place) for place in places if (name, place) not in self._told]
        self._told.update((name, place) for place in places)

    def restore(self) -> None:
        """Gives the functions their bodies back."""
        with self._lock:
            self.clear_caches()
            self._functions.is_active = self._objects.is_active = self._has_looked = False
            self._functions.forget()
            for function, code in list(originals.items()):
                function.__code__ = code
            for kept in (originals, described, self._told, self._news):
                kept.clear()


def _for_a_trial(channel: Channel, original: Any, cache: Any, *arguments: Any, **keywords: Any) -> Any:
    """CrewAI's cache of tools' results would carry one trial's stub into the next."""
    channel.trial.undo.callback(cache._cache.clear)
    return original(cache, *arguments, **keywords)


def _about_claudes_own(name: str) -> Json:
    kind = next((kind for kind, names in _OF_CLAUDE.items() if re.fullmatch(names, name)), None)
    return {"kind": kind} if kind else {"risk": "Claude Code runs it, in a process of its own"}


def _about_an_object(parts: Parts, places: list[str]) -> Json:
    kind = kind_in(parts)
    if kind == "tool" and not places:
        return {"kind": kind, "risk": "its class runs it in a way of its own"}
    is_a_detour = kind == "tool" and any(changes_the_route(body_of(each)) for each in functions_in(parts))
    return {"kind": kind, "has_code": True, "changes_the_route": is_a_detour}


def _wariness(about: Json) -> tuple[bool, bool]:
    """Two tools may have one name. If the one that is called is a plain tool, its function still tells us."""
    return "risk" in about, about["kind"] != "tool"
