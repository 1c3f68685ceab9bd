"""One step of a framework's agent, from our side of the channel: which tools may run, and what the recorder is told."""

import threading
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.conversation import Conversation, Result, ToolCall, Turn
from sturdy_action.core import Json, SturdyError, clip, limits, one_line, printable
from sturdy_action.formats import read_call, tidied
from sturdy_action.model import Failure, Request, Transcript, Usage, one_turn
from sturdy_action.trial import Recorder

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


class FrameworkRun:
    def __init__(self, target: str, request: Request, recorder: Recorder, real_tools: Sequence[str]) -> None:
        self._target = target
        self._request = request
        self._recorder = recorder
        self._real_tools = real_tools
        self._listed = {tool["name"] for tool in request.tools}
        self._kinds: dict[str | None, Kind] = {}
        self._usage = Usage(0, 0)
        self._models: set[str] = set()
        self._refusal: str | None = None
        self._lock = threading.Lock()

    def opening(self) -> Json:
        """A dialogue's later step brings only the user's new message: the framework has kept the rest."""
        is_first = self._recorder.step == 1
        turns = self._request.conversation.turns if is_first else self._request.conversation.turns[-1:]
        messages = Conversation(tuple(map(_with_its_call, turns))).written()
        return {"is_first": is_first, "messages": messages, "context": self._request.context}

    @property
    def _is_stopped(self) -> bool:
        return self._refusal is not None or self._recorder.must_stop

    def hear(self, written: Json) -> Json:
        event = msgspec.convert(written, _Offer | _Refusal | _Decision | _Call | _Result)
        with self._lock:
            answer = _STOP if self._is_stopped else self._answer(event)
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
                self._recorder.answered(Result(event.id, event.name, event.text, event.failed))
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
        if calls:
            self._recorder.decided(event.text, list(map(self._marked, graded)))

    def _call(self, event: _Call) -> Json:
        call = self._marked(read_call(event.call))
        is_mocked = event.kind == "agent" and self._recorder.has_stub(call.name)
        is_plain = event.kind == "tool" and not self._is_real(call.name or "")
        if is_mocked or is_plain:
            # A tool that the agent has and the case lacks would have run, so it is not turned away as unknown.
            return {"value": self._recorder.stub(call, is_checked=event.is_checked or call.name not in self._listed)}
        if self._is_graded(call.name, event.kind):
            self._recorder.reached(call)
        return {}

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
        failure = None if self._is_stopped else failure or _masked(ending.failure)
        shown = None if self._is_stopped or failure else list(filter(None, ending.said))
        rest = self._recorder.ended(shown, is_paused=ending.is_paused)
        usage = self._usage if self._usage != Usage(0, 0) else None
        model = one_line(" + ".join(sorted(filter(None, self._models))), limits.MODEL_CHARS)
        return tidied(Transcript(one_turn("\n".join(rest)).turns, failure, usage, model=model))


def _masked(failure: Failure | None) -> Failure | None:
    return failure and replace(failure, message=clip(printable(failure.message), 800))


def _text(result: Any) -> str | None:
    return result if isinstance(result, str | None) else msgspec.json.encode(result).decode()


def _with_its_call(turn: Turn) -> Turn:
    """A case may give a result without its call, which the frameworks would drop or refuse."""
    if turn.role != "tool":
        return turn
    return Turn("assistant", calls=tuple(replace(call, name=call.name or "tool") for call in turn.calls))
