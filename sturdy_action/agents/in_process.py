"""An agent that is an object in the caller's own process."""

import functools
import json
import threading
import time
from collections.abc import Awaitable, Callable
from typing import Any

from sturdy_action.core import parse_json, printable
from sturdy_action.core.lazy import asyncio
from sturdy_action.formats import read_call, read_reply
from sturdy_action.model import Request, Transcript, failed
from sturdy_action.stubs import OutOfStepsError, Toolbox

from .contract import Agent, too_slow
from .worker import call_agent, plain, what_went_wrong


class _Stop(BaseException):
    """No `Exception`, which an agent's loop would catch and carry on."""


def _call_tool(toolbox: Toolbox, name: str, arguments: Any) -> Any:
    call = parse_json(json.dumps({"name": name, "arguments": arguments}, default=plain, allow_nan=False))
    try:
        return json.loads(json.dumps(toolbox.call(read_call(call))))
    except OutOfStepsError:
        raise _Stop from None


async def _without_exit(value: Awaitable[Any]) -> Any:
    try:
        return await value
    except SystemExit as error:  # it would end the loop, which every other case needs
        raise RuntimeError(f"it called sys.exit({error.code!r})") from error


class InProcessAgent(Agent):
    def __init__(self, function: Callable[..., Any], timeout: float) -> None:
        self._function = function
        self._timeout = timeout
        self._lock = threading.Lock()
        self._event_loop: tuple[Any, threading.Thread] | None = None

    def run(self, request: Request, toolbox: Toolbox) -> Transcript:
        started, crash = time.monotonic(), None
        try:
            # A copy, so that the function cannot change the case.
            copy = json.loads(json.dumps(request.written()))
            value = call_agent(self._function, copy, functools.partial(_call_tool, toolbox))
            value = self._awaited(value) if isinstance(value, Awaitable) else value
        except _Stop:
            return Transcript()
        except (Exception, SystemExit):
            crash = failed("crash", printable(f"the function raised {what_went_wrong()}")[-800:])
        # Nothing can stop a plain function in this process, so its lateness is judged afterwards.
        if time.monotonic() - started >= self._timeout:
            return Transcript(failure=too_slow(self._timeout))
        try:
            return crash or read_reply(parse_json(json.dumps(value, default=plain, allow_nan=False)), request.messages)
        except Exception as error:  # the value's own `model_dump` may raise anything
            return failed("malformed", printable(f"the function's value cannot be read: {error}")[-800:])

    def _awaited(self, value: Awaitable[Any]) -> Any:
        """On one loop for all cases, since async clients stay bound to their first; the caller's own may be running."""
        with self._lock:
            if self._event_loop is None:
                loop = asyncio.new_event_loop()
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
            loop.close()
