"""One step of a framework's agent, from our side of the line: what may run, when to stop, and what happened.

The transcript is kept here, so that a call still counts when the agent then crashes or hangs.
"""

import threading
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.core import Json, SturdyError, clip, limits, one_line, printable
from sturdy_action.formats import read_call, tidied
from sturdy_action.model import Failure, Message, Request, ToolCall, Transcript, Turn, Usage
from sturdy_action.trial import Toolbox

from .frameworks.channel import Kind

_STOP = {"stop": True}


class _Event(Struct, tag_field="event", tag=lambda name: name.strip("_").lower()):
    pass


class _Tool(Struct):
    name: str
    kind: Kind
    risk: str
    unless_listed: bool


class _Offer(_Event):
    tools: list[_Tool]


class _Refusal(_Event):
    reason: str


class _Decision(_Event):
    text: str
    calls: list[Json]
    tokens: tuple[int, int]
    model: str


class _Call(_Event):
    call: Json
    kind: Kind
    # The framework has held the arguments against the agent's own tool, which is the one that counts.
    is_checked: bool


class _Result(_Event):
    id: str | None
    name: str | None
    text: str
    failed: bool


class _Ending(Struct):
    said: list[str] = []
    is_paused: bool = False
    failure: Failure | None = None


class _Turn(Struct):
    text: str
    calls: list[ToolCall]


class FrameworkRun:
    def __init__(self, target: str, request: Request, toolbox: Toolbox, real_tools: Sequence[str]) -> None:
        self._target, self._request, self._toolbox, self._real_tools = target, request, toolbox, real_tools
        self._listed = {tool["name"] for tool in request.tools}
        self._kinds: dict[str | None, Kind] = {}
        self._turns: list[_Turn] = []
        self._decisions = 0
        self._usage = Usage(0, 0)
        self._models: set[str] = set()
        self._refusal: str | None = None
        self._is_stopped = False
        self._lock = threading.Lock()

    def opening(self) -> Json:
        """A dialogue's later step brings only the user's new message: the framework has kept the rest."""
        is_first = self._toolbox.step == 1
        messages = _with_every_call(self._request.messages) if is_first else self._request.messages[-1:]
        written = list(map(Message.written, messages))
        return {"is_first": is_first, "messages": written, "context": self._request.context}

    def hear(self, written: Json) -> Json:
        event = msgspec.convert(written, _Offer | _Refusal | _Decision | _Call | _Result)
        with self._lock:
            answer = _STOP if self._is_stopped else self._answer(event)
            self._is_stopped = bool(self._is_stopped or self._refusal or self._toolbox.unfinished)
            return _STOP if self._is_stopped else answer

    def _answer(self, event: _Event) -> Json:
        match event:
            case _Call():
                return self._call(event)
            case _Offer():
                self._offer(event.tools)
            case _Refusal():
                self._refusal = f"{event.reason}."
            case _Decision():
                self._decision(event)
            case _Result():
                self._settle(ToolCall(event.name, None, event.id), result=event.text, failed=event.failed)
        return {}

    def _offer(self, tools: list[_Tool]) -> None:
        self._kinds.update((tool.name, tool.kind) for tool in tools)
        risks = {
            tool.name: tool.risk
            for tool in tools
            if tool.risk and not self._is_real(tool.name) and not (tool.unless_listed and tool.name in self._listed)
        }
        if risks:
            named = "; ".join(f"`{clip(name, 100)}` ({risk})" for name, risk in risks.items())
            self._refusal = (
                f"no stub can stand in for {named}. Take it from the agent under test, or let it really run with "
                f"`real-tools: [{', '.join(clip(name, 100) for name in risks)}]`."
            )

    def _decision(self, event: _Decision) -> None:
        self._usage += Usage(*event.tokens)
        self._models.add(event.model)
        calls = [replace(read_call(each), result=_text(each.get("result"))) for each in event.calls]
        graded = [call for call in calls if self._is_graded(call.name, self._kinds.get(call.name, "tool"))]
        if graded:
            self._turns.append(_Turn(event.text, [self._marked(call) for call in graded]))
        wanted = self._toolbox.calls_wanted
        self._is_stopped = bool(graded) and wanted is not None and sum(len(t.calls) for t in self._turns) >= wanted
        if calls and not self._is_stopped:
            self._toolbox.count_step(self._decisions)
            self._decisions += 1

    def _call(self, event: _Call) -> Json:
        call = read_call(event.call)
        is_mocked = event.kind == "agent" and self._toolbox.has_stub(call.name)
        is_plain = event.kind == "tool" and not self._is_real(call.name or "")
        if self._is_graded(call.name, event.kind) and not self._settle(call, arguments=call.arguments):
            # The agent's own code calls it, and no model asked for that.
            self._turns.append(_Turn("", [self._marked(call)]))
            if sum(len(turn.calls) for turn in self._turns) > limits.REPLY_CALLS:
                self._toolbox.count_step(limits.REPLY_CALLS)
        if not (is_mocked or is_plain):
            return {}
        # A tool that the agent has and the case does not list would have run, so it is not turned away as unknown.
        answered, value = self._toolbox.answer(call, is_checked=event.is_checked or call.name not in self._listed)
        self._settle(call, result=answered.result, failed=answered.failed, no_stub=answered.no_stub, handoff=False)
        return {"value": value}

    def _settle(self, call: ToolCall, **changes: Any) -> bool:
        """Finds the model's call that still waits: by its id, or else by its name and arguments."""
        waiting = [(t, n) for t in reversed(self._turns) for n, each in enumerate(t.calls) if each.result is None]
        for key in ("id", "arguments", "name") if call.id is None else ("id",):
            for turn, position in waiting:
                each = turn.calls[position]
                if call.name in (None, each.name) and getattr(each, key) == getattr(call, key):
                    turn.calls[position] = replace(each, **changes)
                    return True
        return False

    def _is_real(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self._real_tools)

    def _is_graded(self, name: str | None, kind: Kind) -> bool:
        """How an agent gets to its tools is its own affair, unless the case asks about that."""
        return kind == "tool" or name in self._listed

    def _marked(self, call: ToolCall) -> ToolCall:
        return replace(call, handoff=self._kinds.get(call.name) in ("handoff", "agent"))

    def transcript(self, written: Json, failure: Failure | None = None) -> Transcript:
        """`written` is how the adapter says that the run ended; `failure`, why it could not say."""
        if self._refusal:
            raise SturdyError(printable(f"`{self._target}` cannot be tested: {self._refusal}"))
        ending = msgspec.convert(written, _Ending)
        failure = self._toolbox.unfinished or (None if self._is_stopped else failure or _masked(ending.failure))
        said, turns = list(filter(None, ending.said)), []
        for turn in self._turns:
            # The words of an inner agent, or of a model that only routes, never reach the user.
            is_shown = turn.text in said or self._is_stopped or failure is not None
            if turn.text in said:
                said.remove(turn.text)
            calls = (_left_open(call, ending) if call.is_open else call for call in turn.calls)
            turns.append(Turn("assistant", turn.text if is_shown else "", tuple(calls)))
        turns += [Turn("assistant", "\n".join(said))] if said else []
        usage = self._usage if self._usage != Usage(0, 0) else None
        model = one_line(" + ".join(sorted(filter(None, self._models))), limits.MODEL_CHARS)
        return tidied(Transcript(tuple(turns), failure, usage, model=model))


def _left_open(call: ToolCall, ending: _Ending) -> ToolCall:
    return replace(call, result="") if call.handoff else replace(call, held=ending.is_paused)


def _masked(failure: Failure | None) -> Failure | None:
    return failure and replace(failure, message=clip(printable(failure.message), 800))


def _text(result: Any) -> str | None:
    return result if isinstance(result, str | None) else msgspec.json.encode(result).decode()


def _with_every_call(messages: Sequence[Message]) -> list[Message]:
    """A case may give a result without its call, which the frameworks would drop or refuse."""
    whole, called = [], {call.id for message in messages for call in message.tool_calls}
    for message in messages:
        if message.role == "tool" and message.tool_call_id not in called:
            whole.append(Message("assistant", "", (ToolCall(message.tool_name or "tool", {}, message.tool_call_id),)))
        whole.append(message)
    return whole
