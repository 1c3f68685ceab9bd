"""An agent that is an object in the caller's own process."""

import asyncio
import functools
import json
import threading
import time
from collections.abc import Awaitable, Callable
from typing import Any

from sturdy_action.core import SturdyError, parse_json, printable
from sturdy_action.formats import read_call
from sturdy_action.model import Failure, Request, Transcript, too_slow
from sturdy_action.settings import Settings
from sturdy_action.trial import Agent, OutOfStepsError, Recorder

from . import frameworks
from .framework_run import FrameworkRun
from .frameworks.channel import connect
from .function import read_returned
from .worker import answers_cases, as_json, call_agent, returned, what_went_wrong

# An agent's clients stay bound to their first loop, so a later `run` needs that loop again.
_idle_loops: list[Any] = []


class _Stop(BaseException):
    """No `Exception`, which an agent's loop would catch and carry on."""


def _call_tool(recorder: Recorder, name: str, arguments: Any) -> Any:
    call = parse_json(json.dumps(as_json({"name": name, "arguments": arguments})))
    try:
        return as_json(recorder.call(read_call(call)))
    except OutOfStepsError:
        raise _Stop from None


async def _without_exit(value: Awaitable[Any]) -> Any:
    try:
        return await value
    except SystemExit as error:  # it would end the loop, which every other case needs
        raise RuntimeError(f"it called sys.exit({error.code!r})") from error


class InProcessAgent(Agent):
    def __init__(self, target: Any, settings: Settings) -> None:
        self._target = target
        self._settings = settings
        self._timeout = settings.timeout
        self._lock = threading.Lock()
        self._event_loop: tuple[Any, threading.Thread] | None = None
        self._local = threading.local()
        self._is_a_framework = not answers_cases(target)

    def run(self, request: Request, recorder: Recorder) -> Transcript:
        if self._is_a_framework:
            return self._run_framework(request, recorder)
        try:
            # A copy, so that the function cannot change the case.
            ask = functools.partial(_call_tool, recorder)
            value, failure = self._tried(lambda: call_agent(self._target, as_json(request.written()), ask))
        except _Stop:
            return Transcript()
        return Transcript(failure=failure) if failure else read_returned(returned(value, frameworks), request)

    def _run_framework(self, request: Request, recorder: Recorder) -> Transcript:
        name = self._settings.function or ""
        if not hasattr(self._local, "session"):
            try:
                self._local.session = self._awaited(frameworks.session_of(self._target))
            except Exception:
                raise SturdyError(printable(f"`{name}` cannot be loaded: {what_went_wrong()}.")) from None
        run = FrameworkRun(name, request, recorder, self._settings.real_tools)
        opening = as_json(run.opening())
        ending, failure = self._tried(lambda: self._local.session.answer(opening, lambda e: as_json(run.hear(e))))
        return run.transcript(ending or {}, failure)

    def _tried(self, start: Callable[[], Any]) -> tuple[Any, Failure | None]:
        started, value, crash = time.monotonic(), None, None
        try:
            value = start()
            value = self._awaited(value) if isinstance(value, Awaitable) else value
        except (Exception, SystemExit):
            subject = "agent" if self._is_a_framework else "function"
            value, crash = None, Failure("crash", printable(f"the {subject} raised {what_went_wrong()}")[-800:])
        # Nothing can stop a plain function in this process, so its lateness is judged afterwards.
        return value, too_slow(self._timeout) if time.monotonic() - started >= self._timeout else crash

    def _awaited(self, value: Awaitable[Any]) -> Any:
        """On one loop for all cases, in a thread, since the caller's own may be running."""
        with self._lock:
            if self._event_loop is None:
                loop = _idle_loops.pop() if _idle_loops else asyncio.new_event_loop()
                self._event_loop = loop, threading.Thread(target=loop.run_forever, daemon=True)
                self._event_loop[1].start()
        waiting = asyncio.wait_for(_without_exit(value), self._timeout)
        return asyncio.run_coroutine_threadsafe(waiting, self._event_loop[0]).result()

    def close(self) -> None:
        if self._event_loop:
            loop, thread = self._event_loop
            for task in asyncio.all_tasks(loop):
                loop.call_soon_threadsafe(task.cancel)
            loop.call_soon_threadsafe(loop.call_later, 0, loop.stop)
            thread.join()
            _idle_loops.append(loop)
        if self._is_a_framework:
            connect(None)  # the caller's agent has its real tools again
