"""The channel to the case. An adapter says what the agent is about to do, and is told whether it may.

`framework_run.py` is the other end, and defines the events.
"""

from __future__ import annotations

import contextvars
import json
from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple, NoReturn

Json = dict[str, Any]
Tell = Callable[[Json], Json]
# A `handoff` passes the conversation on, an `agent` is asked as a tool, and a `hosted` tool is the provider's. An
# `internal` one is the framework's own, such as the tool that takes a structured answer.
Kind = Literal["tool", "handoff", "agent", "hosted", "internal"]

HOSTED = "the provider runs it"
HELD = "Not run: this call waits for approval."
RUN_IT = object()


class Stop(BaseException):
    """The run is over. No `Exception`, which a framework would hand to the model and carry on."""


class Offered(NamedTuple):
    name: str
    kind: Kind = "tool"
    # Why no stub can stand in for it.
    risk: str = ""
    # A case that lists the tool means it to be stubbed, which settles the risk.
    unless_listed: bool = False


class Channel:
    def __init__(self, tell: Tell) -> None:
        self._tell = tell
        self.is_over = False

    def _say(self, event: str, **fields: Any) -> Json:
        answer = {"stop": True} if self.is_over else self._tell(json.loads(as_text({"event": event, **fields})))
        if answer.get("stop"):
            self.is_over = True
            raise Stop
        return answer

    def offer(self, tools: Iterable[Offered]) -> None:
        """Reports the tools that a model is about to be shown."""
        self._say("offer", tools=[each._asdict() for each in tools])

    def refuse(self, reason: str) -> NoReturn:
        self._say("refusal", reason=reason)
        raise Stop

    def decided(self, text: str, calls: list[Json], tokens: tuple[int, int], model: Any) -> None:
        """A model has answered. A call has `id`, `name` and `arguments`, and `result` if it has run already."""
        self._say("decision", text=text, calls=calls, tokens=tokens, model=model if isinstance(model, str) else "")

    def call(self, call_id: str | None, tool: Offered, arguments: Any, *, is_checked: bool) -> Any:
        """What the tool returns, or `RUN_IT` if its own code may run."""
        call = {"id": call_id, "name": tool.name, "arguments": arguments}
        return self._say("call", call=call, kind=tool.kind, is_checked=is_checked).get("value", RUN_IT)

    def result(self, call_id: str | None, name: str | None, value: Any, *, failed: bool = False) -> None:
        """Reports the result of a call that no stub answered."""
        self._say("result", id=call_id, name=name, text=as_text(value), failed=failed)


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, default=_dumped)


def _dumped(value: Any) -> Any:
    from pydantic_core import to_jsonable_python  # every framework brings it

    return to_jsonable_python(value, fallback=str, bytes_mode="base64")


_own: contextvars.ContextVar[Channel | None] = contextvars.ContextVar("channel", default=None)
# For a thread that the agent starts, which inherits no context. It outlives its run, so a straggler is stopped too.
_latest: Channel | None = None


def current() -> Channel | None:
    """The channel of the agent under test. Without one, the framework works as it always does."""
    return _own.get() or _latest


def connect(channel: Channel | None) -> None:
    global _latest
    _latest = channel
    _own.set(channel)
