"""An agent that is an object in the caller's own process."""

import asyncio
import functools
import os
import threading
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from sturdy_action.core import Json, SturdyError, one_line, printable
from sturdy_action.model import Failure, Request, Transcript, too_slow
from sturdy_action.settings import Settings
from sturdy_action.settings.secrets import learn_variables
from sturdy_action.tools import Toolset
from sturdy_action.trial import Agent, OutOfStepsError, Recorder, Rules

from . import clock
from .observers import quoted_variables
from .session import Session, as_json, what_went_wrong
from .steps import ExpectedTools, Step
from .stubbing.awaitables import is_awaitable
from .stubbing.catalogue import Catalogue
from .stubbing.channel import connect

# An agent's clients stay bound to their first loop, so a later `run` needs that loop again.
_idle_loops: list[Any] = []
# Its hooks cannot be taken out again, so one serves every run.
_catalogue = functools.cache(Catalogue)
_open_agents: set[Agent] = set()


async def _without_exit(value: Awaitable[Any]) -> Any:
    try:
        return await value
    except SystemExit as error:  # it would end the loop, which every other case needs
        raise RuntimeError(f"it called sys.exit({error.code!r})") from error


class InProcessAgent(Agent):
    def __init__(self, target: Any, settings: Settings, remark: Callable[[str], None]) -> None:
        self._target = target
        self._settings = settings
        self._remark = functools.cache(remark)  # once, though each thread says it
        self._timeout = settings.timeout
        self._rules = Rules(settings.function or "", settings.real_tools)
        self._expected = ExpectedTools()
        self._lock = threading.Lock()
        self._event_loop: tuple[Any, threading.Thread] | None = None
        self._sessions: dict[int, Session] = {}
        self._tools_told: dict[Session, int] = {}
        self._has_left_work_behind = False
        _open_agents.add(self)

    def expect(self, toolsets: Iterable[Toolset]) -> None:
        self._expected.add(toolsets)

    def run(self, request: Request, recorder: Recorder) -> Transcript:
        self._rules.check()
        session = self._session()
        _catalogue().learn(self._expected.tools[self._tools_told.get(session, 0) :])  # not on the agent's time
        self._tools_told[session] = len(self._expected.tools)
        about = _catalogue().about
        step = Step(self._rules, request, recorder, self._timeout, about, self._remark, is_driven=session.is_driven)

        def hear(event: Json) -> Json:
            try:
                return dict(as_json(step.hear(event)))
            except OutOfStepsError:
                return {"stop": True}

        returned, crash = {}, None
        try:
            # A copy, so that the function cannot change the case.
            returned = session.answer(as_json(step.turn([])), hear)
        except (Exception, SystemExit):
            learn_variables({**os.environ, **quoted_variables()}, Path())
            subject = "agent" if session.is_driven else "function"
            crash = Failure("crash", printable(f"the {subject} raised {what_went_wrong()}")[-800:])
        else:
            learn_variables(dict(os.environ), Path())
        finally:
            clock.set_to("")  # the caller's own code goes on
        for name, place in _catalogue().news() if self._settings.verbose else ():
            self._remark(one_line(f"stubbed: the tool `{name}` is {place}"))
        # Nothing can stop a plain function in this process, so its lateness is judged afterwards.
        seconds = step.seconds
        is_late = seconds >= self._timeout
        self._has_left_work_behind |= is_late
        transcript = step.transcript(returned, too_slow(self._timeout) if is_late else crash)
        return replace(transcript, latency_ms=round(seconds * 1000)) if transcript.latency_ms is None else transcript

    def _session(self) -> Session:
        if (thread := threading.get_ident()) not in self._sessions:
            try:
                self._sessions[thread] = Session(self._target, _catalogue(), self._awaited)
                _catalogue().name_code(self._settings.tool_code or {})
            except Exception:
                raise SturdyError(
                    printable(f"`{self._settings.function}` cannot be loaded: {what_went_wrong().rstrip('.')}.")
                ) from None
        return self._sessions[thread]

    def _awaited(self, value: Any) -> Any:
        """On one loop for all cases, in a thread, since the caller's own may be running."""
        if not is_awaitable(value):
            return value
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
        for session in self._sessions.values():
            session.end_trial()
        _open_agents.discard(self)
        if not _open_agents:  # the caller's agent has its real tools again
            connect(None)
            if not self._has_left_work_behind:  # which must still find its tools shut
                _catalogue().restore()
