"""Puts a function's calls to the case, once it is known to be a tool's."""

from __future__ import annotations

import contextlib
import contextvars
import dataclasses
import functools
import gc
import inspect
import json
import os
import re
import sys
import types
import typing
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .awaitables import awaitable, running_loop
from .bodies import SUSPENDS, Door, Entry, Passage, door_in, lost_with
from .channel import Channel, Json, as_text, current, plain

# Of parameters that a framework or the application fills in, and no model.
INJECTED = r"self|cls|_\w*|(\w+_)?(ctx|context)|wrapper|runtime|config|callbacks|run_manager|tool_call_id|store|deps"
# By which a tool's own code asks for approval.
_PAUSES = ("GraphInterrupt", "ApprovalRequired", "InterruptException")
# The schema of each tool that a case lists or a model was shown, by `key_of` its name.
schemas: dict[str, Json] = {}
# The tools whose own code is running. One may hand its work on to another function of its name.
running: contextvars.ContextVar[tuple[str, ...]] = contextvars.ContextVar("running", default=())
# The code that each changed function had.
originals: weakref.WeakKeyDictionary[Any, types.CodeType] = weakref.WeakKeyDictionary()


class Tool(NamedTuple):
    name: str
    # Gives one of the kinds in `trial/backings.py`. It is asked late: a tool may refer to what is defined after it.
    kind: Callable[[], str] = lambda: "tool"
    # Makes of a stub's answer what the framework expects. Without it, the function's annotation says.
    shape: Callable[[Json, Entry], Any] | None = None
    # Whether the tool would take whatever reaches its function. If not, the case's schema decides.
    is_checked: bool = True


class MisfitError(Exception):
    """A stub's value is not of the type that the tool returns."""


def key_of(name: str) -> str:
    """Frameworks respell a name, as `Issue Refund` to `issue_refund`."""
    return re.sub(r"[\W_]", "", name.lower())


class ToolDoor(Door):
    def __init__(self, body: types.CodeType) -> None:
        super().__init__(body)
        # Each says whether a call is one of some tool. Those of a framework's tool objects come before mere names.
        self.claims: dict[Any, Callable[[Entry], Tool | None]] = {}
        self.named: Tool | None = None
        self._function: Callable[[], Any] = lambda: None

    def fit_to(self, function: Any) -> None:
        function.__code__, self._function = self.code, weakref.ref(function)

    def answer(self, entry: Entry) -> Any:
        channel = current()
        claimed = filter(None, (claim(entry) for claim in list(self.claims.values())))
        tools = [*claimed, *filter(None, [self.named])] if channel else []
        if not channel or not tools:
            return Passage()
        tool = tools[0]
        arguments = _arguments(entry, schemas.get(key_of(tool.name), {}))
        opaque = [name for name, value in entry.values.items() if name in arguments and _is_opaque(value)]
        answer = ask(channel, tools, arguments, opaque=opaque, lost=lost_with(self.body))
        if isinstance(answer, Passage):
            return answer
        try:
            value = tool.shape(answer, entry) if tool.shape else _as_declared(answer["value"], self._returns())
        except MisfitError as error:
            channel.say("misfit", name=tool.name, returns=str(error), is_rejected=tool.shape is not None)
            value = answer["value"]
        # A plain function may return a coroutine, which its caller awaits.
        may_be_awaited = tool is self.named and running_loop() and not self.body.co_flags & SUSPENDS
        return awaitable(value) if may_be_awaited and type(value) in (dict, list, str) else value

    def _returns(self) -> Any:
        if self._function() is None:  # it was made from this code, and only the function has the annotations
            made = next(each for each in gc.get_referrers(self.code) if isinstance(each, types.FunctionType))
            self._function = lambda: made
        function = self._function()
        with contextlib.suppress(Exception):  # it may name what is imported only for a type checker
            returns = function.__annotations__.get("return")
            return eval(returns, function.__globals__) if isinstance(returns, str) else returns
        return None


def door_of(function: Any) -> ToolDoor:
    """The function's own door, which it gets now if it has none."""
    door: ToolDoor | None = door_in(function.__code__)
    if door is None or door._function() is not function:
        shared, door = door, ToolDoor(door.body if door else function.__code__)
        door.named = shared.named if shared else None
        door.fit_to(function)
    originals.setdefault(function, door.body)
    return door


def ask(channel: Channel, tools: list[Tool], arguments: Any, **more: Sequence[str]) -> Json | Passage:
    """A stub's answer to a call of one of these tools, or leave to run the tool's own code."""
    key, kind = key_of(tools[0].name), tools[0].kind()
    if key in running.get():
        return Passage()
    answer = channel.call([tool.name for tool in tools], arguments, kind, is_checked=tools[0].is_checked, **more)
    if "value" in answer:
        return answer
    # A framework's tool for one of an MCP server calls that under its own name.
    keys = (key, key_of(answer.get("own_name", ""))) if kind == "tool" else ()
    return _RealRun(channel, answer["number"], keys)


class _RealRun(Passage):
    def __init__(self, channel: Channel, number: int, keys: tuple[str, ...]) -> None:
        self._report = functools.partial(channel.say, "outcome", number=number)
        self._channel = channel
        self._keys = keys

    def giving(self, value: Any) -> Any:
        if not self._channel.is_over:
            with contextlib.suppress(Exception):  # it may be no JSON, even as text
                self._report(text=as_text(value), failed=False)
        return value

    def __enter__(self) -> None:
        self._token = running.set((*running.get(), *self._keys))

    def __exit__(self, *raised: Any) -> None:
        running.reset(self._token)
        if isinstance(error := raised[1], Exception) and not self._channel.is_over:
            if type(error).__name__ in _PAUSES:
                self._report(text=None, failed=False)
            else:
                self._report(text=f"{type(error).__name__}: {error}", failed=True)


def _arguments(entry: Entry, schema: Json) -> Any:
    """What the function got, as a model would have written it. They count where no model is seen to ask for them."""
    properties = schema.get("properties") or {}
    own = {name: value for name, value in entry.values.items() if not re.fullmatch(INJECTED, name)}
    if properties.keys().isdisjoint(entry.values):
        given = list(map(_as_json, own.values()))
        return given[0] if len(given) == 1 and isinstance(given[0], dict) else dict(zip(own, given))  # noqa: B905
    required = schema.get("required") or ()
    given_by_name = {name: _as_json(value) for name, value in entry.values.items() if name in properties}
    defaults = {name: each.get("default") for name, each in properties.items() if isinstance(each, dict)}
    return {name: value for name, value in given_by_name.items() if name in required or value != defaults.get(name)}


def _as_json(value: Any) -> Any:
    try:
        return json.loads(as_text([value]), parse_constant=str)[0]
    except Exception:  # an injected object may refer to itself, or to what cannot be read
        return f"<{type(value).__name__}>"


def _is_opaque(value: Any) -> bool:
    """Whether it holds an object such as a path or a duration, whose text need not be what it was made from."""
    try:
        json.dumps(value, default=lambda each: "" if type(each).__name__ in ("Decimal", "UUID") else plain(each))
    except Exception:
        return True
    return isinstance(value, bytes)


def _as_declared(value: Any, returns: Any) -> Any:
    """The value as the type that the function's callers count on."""
    if returns is str:
        return as_text(value)
    if not _holds_a_class(returns):
        return value
    try:
        if "pydantic" in sys.modules:
            return sys.modules["pydantic"].TypeAdapter(returns).validate_python(value)
        return returns(**value)
    except Exception:
        raise MisfitError(getattr(returns, "__name__", returns)) from None


def _holds_a_class(kind: Any) -> bool:
    if typing.get_origin(kind):
        return any(map(_holds_a_class, typing.get_args(kind)))
    return inspect.isclass(kind) and (dataclasses.is_dataclass(kind) or hasattr(kind, "model_validate"))


def place_of(code: types.CodeType) -> str:
    path = re.sub(r".*-packages[/\\]", "", code.co_filename)
    name = getattr(code, "co_qualname", code.co_name).rpartition("<locals>.")[2]
    return f"`{name}` at {os.path.relpath(path) if os.path.isabs(path) else path}:{code.co_firstlineno}"
