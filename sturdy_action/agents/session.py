"""One function or framework's agent, asked step after step with its tools stubbed.

It runs in the user's interpreter, so it uses the standard library alone and works on Python 3.8.
"""

from __future__ import annotations

import dis
import inspect
import json
import os
import sys
import time
import traceback
from collections.abc import Callable
from typing import Any

from . import background, clock, frameworks
from .frameworks import driving
from .stubbing.awaitables import awaitable, running_loop
from .stubbing.catalogue import Catalogue
from .stubbing.channel import Channel, Json, Stop, Trial, connect, owner, plain
from .stubbing.state import merge_into, values_in

_SLIPS = (NameError, ImportError, AttributeError, TypeError, LookupError)


class Session:
    def __init__(
        self,
        target: Any,
        catalogue: Catalogue,
        awaited: Callable[[Any], Any],
        pause: Callable[[float], None] = time.sleep,
    ) -> None:
        """`awaited` gives the result of an awaitable, and any other value as it is. During a `pause`, tasks run."""
        background.install()
        self._background = background.Background(pause)
        self._catalogue = catalogue
        self._awaited = awaited
        self._trial = Trial()
        self.is_driven = not answers_cases(target)
        self._target = awaited(driving.agent_of(target)) if self.is_driven else target
        frameworks.watch_frameworks()
        if not self.is_driven:
            catalogue.spare(target)

    def definitions(self) -> Json:
        tools = self._awaited(driving.definitions_of(self._target))
        return {"tools": tools, "refusal": None if tools else driving.why_no_conversation(self._target)}

    def briefing(self) -> Json:
        from .frameworks.briefing import briefing_of  # it needs pydantic, which only the frameworks bring

        return dict(self._awaited(briefing_of(self._target)))

    def answer(self, turn: Json, tell: Callable[[Json], Json]) -> Json:
        """Raises what the agent raises, unless it was stopped."""
        if turn["is_first"]:
            self.end_trial()
        self._catalogue.learn(turn["new_tools"])
        channel = Channel(tell, self._trial, turn.get("case", ""))
        connect(channel)
        clock.set_to(turn.get("now", ""))
        request, keys = turn["request"], turn.get("state_keys", ())
        try:
            if self.is_driven:
                ending = dict(self._awaited(driving.answer(self._target, request, keys, channel)))
            else:
                self._trial.setters["case"] = lambda sets: merge_into(request, {"context": sets})
                ending = returned(self._awaited(_call(self._target, request, channel)))
                ending["state"] = values_in([request.get("context")], keys)
            if "late_seconds" in turn and not channel.is_over:  # a judge has no calls to wait for
                self._background.wait(channel, turn["late_seconds"])
                channel.has_answered = not channel.is_over
            return ending
        except BaseException as error:
            if channel.is_over or isinstance(error, Stop):  # the agent may have wrapped the `Stop`
                return {}
            raise
        finally:
            channel.close()

    def fake(self, now: str, name: str, arguments: Any, state: Json) -> Json:
        """Asks the target as a fake. What it raises is the call's error, unless that is a slip in its own code."""
        clock.set_to(now)
        try:
            inspect.signature(self._target).bind(name, arguments, state)
        except TypeError:
            return {"refusal": "it must take three parameters, as in `fake(name, arguments, state)`"}
        try:
            answer = {"value": self._awaited(self._target(name, arguments, state))}
        except Exception as error:
            if _is_a_slip(error, arguments):
                raise
            answer = {"error": str(error) or type(error).__name__}
        if lost := [key for key, value in state.items() if not _is_json({key: value})]:
            return {"refusal": f"`state[{lost[0]!r}]` may hold only JSON: no set or tuple, and text for keys"}
        return {**as_json(answer), "state": state}

    def end_trial(self) -> None:
        self._trial.undo.close()
        self._trial = Trial()
        self._catalogue.clear_caches()


def _is_a_slip(error: Exception, arguments: Any) -> bool:
    """A failed write is free, so a fake must mean it: by a `raise`, or by not finding one of the call's values."""
    last: Any = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    if not isinstance(error, _SLIPS) or dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS":
        return False
    given = arguments.values() if isinstance(arguments, dict) else ()
    return not (isinstance(error, KeyError) and error.args and error.args[0] in given)


def _is_json(value: Any) -> bool:
    try:
        return bool(json.loads(json.dumps(value, allow_nan=False)) == value)
    except (TypeError, ValueError):
        return False


def as_json(value: Any) -> Any:
    return json.loads(json.dumps(value, default=plain, allow_nan=False))


def returned(value: Any) -> Json:
    """A function's value as JSON, or why it is none."""
    kind = {"type": type(value).__name__}
    try:
        if frameworks.framework_of(type(value)):
            raise TypeError("it is an agent, and only a function without parameters may return one")
        return {**kind, **as_json(frameworks.read_result(value) or {"reply": value})}
    except Exception as error:  # the value's own `model_dump` may raise anything
        return {**kind, "unreadable": str(error)}


def answers_cases(target: Any) -> bool:
    """Whether this is a function that takes a case, and neither a framework's agent nor a maker of one."""
    if driving.is_a_frameworks(target):
        return False
    try:
        return callable(target) and bool(inspect.signature(target).parameters)
    except (TypeError, ValueError):
        return True


def is_debugger_quit() -> bool:
    frames = traceback.extract_tb(sys.exc_info()[2])
    return bool(frames) and os.path.basename(frames[-1].filename) in ("bdb.py", "pdb.py")


def what_went_wrong() -> str:
    kind, error, trace = sys.exc_info()
    if isinstance(error, driving.UndrivableError):
        return str(error)
    ours = os.path.dirname(__file__)
    frames = [frame for frame in traceback.extract_tb(trace) if not frame.filename.startswith(("<", ours))]
    where = f" (at {os.path.basename(frames[-1].filename)}:{frames[-1].lineno})" if frames else ""
    hint = "; a debugger needs `sturdy run --debug`" if is_debugger_quit() else ""
    return "".join(traceback.format_exception_only(kind, error)).strip() + where + hint


def _call(function: Any, request: Any, channel: Channel) -> Any:
    """Calls the function with a case. A second parameter gets `call_tool`; one with a default only under that name."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        parameters = []
    callers_loop = running_loop()

    def call_tool(name: str, arguments: Any = None) -> Any:
        if channel.is_over:
            if (caller := owner()) is None or caller.is_over:  # and not a later step that has kept this function
                channel.turn_away(name)
            raise RuntimeError("`call_tool` is from an earlier case; use the one that came with this case")
        result = channel.say("own", call=as_json({"name": name, "arguments": arguments}))["value"]
        return awaitable(result) if running_loop() not in (None, callers_loop) else result

    call_tool.__qualname__ = "call_tool"  # as a `TypeError` names it
    if any(each.name == "call_tool" and each.kind == each.KEYWORD_ONLY for each in parameters):
        return function(request, call_tool=call_tool)
    second = next((each for each in parameters[1:2] if each.kind <= each.POSITIONAL_OR_KEYWORD), None)
    if second is None or (second.default is not second.empty and second.name != "call_tool"):
        return function(request)
    return function(request, call_tool)
