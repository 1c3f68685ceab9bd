"""The channel to the case. The agent's process says what is about to happen, and is told whether it may.

`agents/steps.py` is the other end, and defines the events.
"""

from __future__ import annotations

import base64
import contextlib
import contextvars
import dataclasses
import enum
import functools
import json
from collections.abc import Callable, Sequence
from typing import Any, Dict, NoReturn  # noqa: UP035

Json = Dict[str, Any]  # noqa: UP006

HELD = "Not run: this call waits for approval."
DENIED = "Not run: the user did not approve this call."


class Stop(BaseException):
    """The run is over. No `Exception`, which a framework would hand to the model and carry on."""


class Trial:
    """What outlasts one step of a dialogue, and no trial."""

    def __init__(self) -> None:
        self.kept: dict[Any, Any] = {}
        self.undo = contextlib.ExitStack()
        # Each puts a stub's `sets` into one of the places where the agent keeps its context or state.
        self.setters: dict[Any, Callable[[Json], None]] = {}


class Channel:
    def __init__(self, tell: Callable[[Json], Json], trial: Trial, case: str) -> None:
        self.tell = tell
        self.trial = trial
        self.case = case
        # What it has started, as `background.py` follows it.
        self.work: list[Any] = []
        self.is_over = False
        # Whether it ended with an answer that stands, so that a later call is lost to it.
        self.has_answered = False
        _open.add(self)

    def close(self) -> None:
        self.is_over = True
        self.work.clear()
        _open.discard(self)
        while _too_late:
            self.tell(_too_late.pop())

    def turn_away(self, name: str) -> None:
        """Notes a call that this step's work has made after its end. It is reported when some step next ends."""
        if self.has_answered:
            _too_late.append({"event": "late", "case": self.case, "name": str(name)})

    def say(self, event: str, **fields: Any) -> Json:
        answer: Json = {"stop": True} if self.is_over else self.tell(json.loads(as_text({"event": event, **fields})))
        if answer.get("stop"):
            self.is_over = True
            raise Stop
        for sets in answer.get("sets", ()):
            for put in list(self.trial.setters.values()):
                put(sets)
        return answer

    def refuse(self, reason: str) -> NoReturn:
        self.say("refusal", reason=reason)
        raise Stop

    def call(self, names: list[str], arguments: Any, kind: str, *, is_checked: bool, **more: Sequence[str]) -> Json:
        """A stub's `value` and whether it `failed`; or a `number`, if the tool's own code may run."""
        if owner() is None and len(_open) > 1:
            self.refuse("it calls a tool from a thread, whose case cannot be told. Set `concurrency` to 1")
        # Work that an earlier step started may still serve this one.
        channel = _latest if self.is_over and _latest else self
        starter = self if self.is_over else owner() or self
        fields = {"kind": kind, "is_checked": is_checked, "is_late": starter.is_over, **more}
        if not channel.has_answered and (answer := channel.say("call", names=names, arguments=arguments, **fields)):
            return answer
        if kind == "tool":
            starter.turn_away(names[0])
        raise Stop

    # A framework's own view of its model, which the relay may not see.

    def offer(self, tools: Any) -> None:
        """Reports the tools that a model is about to be shown, in any provider's spelling."""
        self.say("offer", tools=tools)

    def decided(self, text: str, calls: list[Json], tokens: tuple[int, int], model: Any) -> None:
        """A model has answered. A call has `id`, `name` and `arguments`, and is `hosted` if the provider has run it."""
        self.say("decision", text=text, calls=calls, tokens=tokens, model=model if isinstance(model, str) else "")

    def result(self, call_id: str | None, name: str | None, value: Any, *, failed: bool = False) -> None:
        """Reports what a model was told of one of its calls."""
        self.say("result", id=call_id, name=name, text=as_text(value), failed=failed)


def plain(value: Any) -> Any:
    """An SDK's object as the JSON that it stands for. Raises `TypeError` for any other."""
    for method in ("model_dump", "to_dict", "dict", "isoformat"):
        if callable(getattr(value, method, None)):
            return getattr(value, method)()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if hasattr(value, "keys") and hasattr(value, "__getitem__"):
        return dict(value)
    raise TypeError(f"a {type(value).__name__} is not JSON")


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=_plain_or_text)


def _plain_or_text(value: Any) -> Any:
    try:
        return plain(value)
    except TypeError:
        return list(value) if isinstance(value, (set, frozenset)) else str(value)


_own: contextvars.ContextVar[Channel | None] = contextvars.ContextVar("channel", default=None)
# The step whose work a thread does, since a thread inherits no context.
origin: contextvars.ContextVar[Channel | None] = contextvars.ContextVar("origin", default=None)
# For any other thread. It outlives its run, so a straggler is stopped too.
_latest: Channel | None = None
_open: set[Channel] = set()
_too_late: list[Json] = []


def owner() -> Channel | None:
    """The step that started the running code, if that is known. It may be over."""
    return _own.get() or origin.get()


def current() -> Channel | None:
    """The channel of the agent under test. Without one, its code works as it always does."""
    started_by = origin.get()
    return _own.get() or (started_by if started_by in _open else _latest)


def connect(channel: Channel | None) -> None:
    global _latest
    _latest = channel
    _own.set(channel)
    if channel is None:
        _too_late.clear()


def guard(holder: Any, name: str, replacement: Callable[..., Any]) -> None:
    """During a run, `replacement(channel, original, ...)` is called in place of the method.

    A guard on a class also covers agents that no walk could find: those built during a run, or in another framework.
    """
    original = getattr(holder, name)

    @functools.wraps(original)
    def guarded(*arguments: Any, **keywords: Any) -> Any:
        if channel := current():
            return replacement(channel, original, *arguments, **keywords)
        return original(*arguments, **keywords)

    setattr(holder, name, guarded)
