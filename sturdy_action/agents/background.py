"""Follows the work that a step starts, so that a call which it makes after the answer still counts for that step.

It runs in the user's interpreter, so it uses the standard library alone and works on Python 3.8.
"""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import threading
import time
import types
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

from .observers.imports import after_import
from .stubbing.channel import Channel, Stop, guard, origin, owner
from .stubbing.functions import is_the_projects

_POLL_SECONDS = 0.002
# Of the limit, for the project's own work of a kind that has outlasted it. A library's gets none.
_SHARE_ONCE_LASTING = 0.1
_SERVERS = ("concurrent.futures.", "multiprocessing.pool.", "anyio._backends.", "asyncio.base_events.run_forever")
_OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep
_PYTHONS = (os.path.dirname(os.__file__) + os.sep, "<frozen")

_is_the_projects = functools.lru_cache(maxsize=None)(is_the_projects)


class Kind(NamedTuple):
    """Work is alike if the same line starts the same code."""

    file: str
    line: int
    code: Any

    @property
    def is_own(self) -> bool:
        return bool(self.file) and _is_the_projects(self.file)


class Work(NamedTuple):
    kind: Kind
    is_live: Callable[[], bool]
    # When a timer fires, by `time.monotonic`.
    due: float


class Background:
    def __init__(self, pause: Callable[[float], None]) -> None:
        """`pause` lets the agent's work go on for some seconds."""
        self._pause = pause
        # Such as a pool's threads, or a session that stays open. They must not cost the limit in each trial.
        self._lasting: set[Kind] = set()

    def wait(self, channel: Channel, limit: float) -> None:
        """Keeps an answered step open until its work has ended, or for `limit` seconds."""
        if not _live(channel):
            return
        channel.tell({"event": "answered"})
        answered = time.monotonic()
        while not channel.is_over and any(self._is_awaited(each, answered, limit) for each in _live(channel)):
            self._pause(_POLL_SECONDS)
        if channel.is_over:
            return
        for kind in {each.kind for each in _live(channel)} - self._lasting:
            self._lasting.add(kind)
            if kind.is_own:
                channel.tell({"event": "outlasted", "place": f"{os.path.basename(kind.file)}:{kind.line}"})

    def _is_awaited(self, work: Work, answered: float, limit: float) -> bool:
        if work.kind in self._lasting:
            limit *= _SHARE_ONCE_LASTING if work.kind.is_own else 0
        return max(time.monotonic(), work.due) < answered + limit


def _live(channel: Channel) -> list[Work]:
    # Work may start more just before it ends, so the list is read as it grows.
    return [each for each in channel.work if each.is_live()]


@functools.lru_cache(maxsize=None)  # noqa: UP033
def install() -> None:
    guard(threading.Thread, "start", _start)
    after_import("concurrent.futures.thread", lambda module: guard(module.ThreadPoolExecutor, "submit", _submit))
    after_import("asyncio", _hook_asyncio)
    after_import("uvloop", lambda module: _hook_loop(module.Loop))
    after_import("queue", _hook_queue)


def _caller() -> Any:
    """The frame that has called a hooked method."""
    frame: Any = sys._getframe(1)
    while frame.f_code.co_filename == __file__:
        frame = frame.f_back
    return frame.f_back or frame  # past the guard


def _starter(*apart_from: str) -> Channel | None:
    """The step whose work calls a hooked method. None if we call it ourselves, or one of these modules does."""
    frame = _caller()
    name = frame.f_code.co_filename
    is_ours = name.startswith(_OURS) and name != __file__
    return None if is_ours or frame.f_globals.get("__name__", "").startswith(apart_from) else owner()


def _kind(target: Any) -> Kind:
    code = getattr(target, "__code__", None) or getattr(target, "cr_code", None)
    kind, frame = Kind("", 0, code), _caller()
    while frame and not (file := frame.f_code.co_filename).startswith(_OURS):
        if "-packages" in file or not file.startswith(_PYTHONS):
            kind = Kind(file, frame.f_lineno, code)
            break
        frame = frame.f_back
    if not kind.is_own and isinstance(code, types.CodeType) and _is_the_projects(code.co_filename):
        return Kind(code.co_filename, code.co_firstlineno, code)  # a library has started it for the project
    return kind


def _follow(channel: Channel | None, target: Any, is_live: Callable[[], bool], delay: float = 0) -> None:
    if channel and not channel.is_over:
        channel.work.append(Work(_kind(target), is_live, time.monotonic() + delay))


# Threads inherit no context, so each is told whose work it does.


def _run_for(channel: Channel, work: Any, /, *arguments: Any, **keywords: Any) -> Any:
    token = origin.set(channel)
    try:
        return work(*arguments, **keywords)
    finally:
        origin.reset(token)


def _only_serves(target: Any) -> bool:
    """Whether a thread is a pool's or a loop's, and so does whoever's work it is handed."""
    name = f"{getattr(target, '__module__', '')}.{getattr(target, '__name__', '')}"
    return name.startswith(_SERVERS)


def _start(_: Channel, start: Any, thread: Any) -> None:
    run, is_a_timer = thread.run, isinstance(thread, threading.Timer)
    target = thread.function if is_a_timer else getattr(thread, "_target", None) or run
    if not (channel := _starter()) or thread.ident or (not is_a_timer and _only_serves(target)):
        start(thread)
        return

    def run_for_the_step() -> None:
        del thread.run
        with contextlib.suppress(Stop):  # its traceback would be kept as what another case has printed
            _run_for(channel, run)

    thread.run = run_for_the_step
    start(thread)
    _follow(channel, target, thread.is_alive, (thread.interval or 0) if is_a_timer else 0)


def _submit(_: Channel, submit: Any, pool: Any, /, *arguments: Any, **keywords: Any) -> Any:
    if not (arguments and (channel := _starter())):
        return submit(pool, *arguments, **keywords)
    future = submit(pool, _run_for, channel, *arguments, **keywords)
    _follow(channel, arguments[0], lambda: not future.done())
    return future


# A thread that serves a queue works for whoever put the item there, until it comes back for the next.


class _Item:
    def __init__(self, value: Any, channel: Channel) -> None:
        self.value = value
        self.channel = channel
        self.taker: threading.Thread | None = None
        self.is_done = False

    def is_live(self) -> bool:
        return not self.is_done and (self.taker is None or self.taker.is_alive())


# What the steps have put into each queue, and the queues that some thread is known to serve.
_items: weakref.WeakKeyDictionary[Any, list[_Item]] = weakref.WeakKeyDictionary()
_served: weakref.WeakSet[Any] = weakref.WeakSet()
_taken = threading.local()


def _hook_queue(module: Any) -> None:
    if hasattr(module, "LifoQueue"):  # and is no `queue.py` of the project
        guard(module.Queue, "_put", _put)
        guard(module.Queue, "_get", _take)
        guard(module.Queue, "get", _come_back)


def _put(_: Channel, put: Any, queue: Any, value: Any) -> None:
    if (channel := owner()) and _kind(None).is_own:  # a library's queue holds its logs and traces
        item = _Item(value, channel)
        _items.setdefault(queue, []).append(item)
        if queue.not_empty._waiters:
            _served.add(queue)
        if queue in _served:
            _follow(channel, value, item.is_live)
    put(queue, value)


def _take(_: Channel, take: Any, queue: Any) -> Any:
    value = take(queue)
    waiting = _items.get(queue, [])
    if item := next((each for each in waiting if each.value is value), None):
        waiting.remove(item)
        item.taker = threading.current_thread()
        # A step that reads its own queue needs no following.
        item.is_done = owner() is item.channel
        if not item.is_done:
            _taken.last = queue, item, origin.get()
            origin.set(item.channel)
    return value


def _come_back(_: Channel, get: Any, queue: Any, /, *arguments: Any, **keywords: Any) -> Any:
    if (last := getattr(_taken, "last", None)) and last[0] is queue:
        _taken.last, last[1].is_done = None, True
        origin.set(last[2])
    if (reader := owner()) is None or reader.is_over:
        _served.add(queue)
    return get(queue, *arguments, **keywords)


# Tasks and callbacks inherit their context.


def _hook_asyncio(asyncio: Any) -> None:
    guard(asyncio, "run_coroutine_threadsafe", _start_on_another_loop)
    _hook_loop(asyncio.BaseEventLoop)


def _hook_loop(loop: type) -> None:
    guard(loop, "create_task", _create_task)
    guard(loop, "call_later", functools.partial(_call_later, lambda _, delay: delay))
    guard(loop, "call_at", functools.partial(_call_later, lambda running, when: when - running.time()))


def _create_task(_: Channel, create: Any, loop: Any, /, *arguments: Any, **keywords: Any) -> Any:
    task = create(loop, *arguments, **keywords)
    _follow(owner(), arguments and arguments[0], lambda: not (task.done() or loop.is_closed()))
    return task


def _start_on_another_loop(_: Channel, start: Any, /, *arguments: Any, **keywords: Any) -> Any:
    future = start(*arguments, **keywords)
    _follow(_starter(), arguments and arguments[0], lambda: not future.done())
    return future


def _call_later(delay_of: Any, _: Channel, call: Any, loop: Any, /, *arguments: Any, **keywords: Any) -> Any:
    # The timer of a `sleep` belongs to its task.
    if len(arguments) < 2 or not (channel := _starter("asyncio")):
        return call(loop, *arguments, **keywords)
    when, callback, *rest = arguments
    has_run = False

    def run(*given: Any) -> None:
        nonlocal has_run
        try:
            callback(*given)
        finally:
            has_run = True

    handle = call(loop, when, run, *rest, **keywords)
    _follow(channel, callback, lambda: not (has_run or handle.cancelled() or loop.is_closed()), delay_of(loop, when))
    return handle
