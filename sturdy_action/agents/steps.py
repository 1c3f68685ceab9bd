"""One step of a function or a framework's agent, from our side of the channel."""

import time
from collections.abc import Callable, Container, Iterable
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.conversation import Conversation, Stop, ToolCall, Turn
from sturdy_action.core import Json, clip, limits, one_line, printable
from sturdy_action.formats import offer_in, read_call, read_reply, tidied
from sturdy_action.model import Failure, Request, Transcript, Usage, failed, one_turn
from sturdy_action.tools import Toolset
from sturdy_action.trial import Backing, Kind, Ledger, OutOfStepsError, Recorder, Rules, key_of, misfit_in_words

from .abilities import no_reviews

_STOP = {"stop": True}
_FIX = "Return text, `{tool_calls, text}`, a provider's response or a framework's result"


class _Event(Struct, tag_field="event", tag=lambda name: name.strip("_").lower()):
    pass


class _Own(_Event):
    """A call to `call_tool`."""

    call: Json


class _Call(_Event):
    """A tool's function was called. It may serve several tools."""

    names: list[str]
    arguments: Any
    kind: Kind
    # Whether the tool would take whatever reaches its function.
    is_checked: bool
    # The arguments that were objects with no JSON of their own.
    opaque: list[str] = []
    # What its own code does to the run, and a stub does not: `state` or `approval`.
    lost: list[str] = []
    # It comes from work that an earlier step started.
    is_late: bool = False


class _Answered(_Event):
    """The agent has its answer. The step stays open for the work that it has left running."""


class _Outlasted(_Event):
    """The project's code has started work that the step could not wait for."""

    place: str


class _Late(_Event):
    """A call was turned away, since its step was over."""

    case: str
    name: str


class _Outcome(_Event):
    """Of a function that really ran."""

    number: int
    # None if it has asked for approval.
    text: str | None
    failed: bool


class _Misfit(_Event):
    """A stub's value is not of the type that the tool returns."""

    name: str
    returns: str
    # The framework would tell the model that the call has failed.
    is_rejected: bool


class _Risk(_Event):
    """Something is about to run for which no stub can stand in."""

    name: str
    why: str


class _Refusal(_Event):
    reason: str


class _Offer(_Event):
    tools: Any


class _Decision(_Event):
    text: str
    calls: list[Json]
    tokens: tuple[int, int]
    model: str


class _Result(_Event):
    id: str | None
    name: str | None
    text: str
    failed: bool


_AfterTheAnswer = _Answered | _Outlasted | _Late
_AnyEvent = _Own | _Call | _Outcome | _Misfit | _Risk | _Refusal | _Offer | _Decision | _Result | _AfterTheAnswer


class _Ending(Struct):
    said: list[str] = []
    is_paused: bool = False
    # The names of the interrupts that it waits at, or of the guardrail that has ended it.
    stopped_by: list[str] = []
    asked: list[str] = []
    failure: Failure | None = None
    refusal: str | None = None

    @property
    def stop(self) -> Stop | None:
        names = tuple({key_of(name): clip(printable(name), 200) for name in reversed(self.stopped_by)}.values())[::-1]
        if self.is_paused:
            return Stop("interrupt", names)
        return Stop("guardrail", names) if names else None


class ExpectedTools:
    """The tools of all the cases. Each is stubbed in every case, so that no verdict depends on their order."""

    def __init__(self) -> None:
        self.tools: list[Json] = []
        self._known: set[Any] = set()

    def add(self, toolsets: Iterable[Toolset]) -> None:
        for toolset in toolsets:
            for tool in toolset.own_definitions:
                if (key := (tool["name"], toolset.by_name[tool["name"]])) not in self._known:
                    self._known.add(key)
                    self.tools.append({"name": tool["name"], "parameters": tool["parameters"]})


class Step:
    def __init__(
        self,
        rules: Rules,
        request: Request,
        recorder: Recorder,
        timeout: float,
        about: Callable[[list[Json]], Any],
        remark: Callable[[str], None],
        *,
        is_driven: bool,
    ) -> None:
        """`about` asks the agent's process what stands behind some tools."""
        self._rules = rules
        self._request = request
        self._recorder = recorder
        self._is_driven = is_driven
        self._remark = remark
        self._refusal: str | None = None
        self._started = time.perf_counter()
        self._answered: float | None = None

        def backings_of(tools: list[Json]) -> list[Backing]:
            return msgspec.convert(about(tools) or [], list[Backing])

        self._ledger = Ledger(rules, request, recorder, timeout, backings_of, is_driven=is_driven)

    @property
    def seconds(self) -> float:
        """How long the agent has taken, without the wait for what it left running."""
        return (self._answered or time.perf_counter()) - self._started

    def turn(self, new_tools: list[Json]) -> Json:
        """In a later step, a framework's agent gets only the user's new message: it has kept the rest."""
        is_first = not self._recorder.transcript.turns
        if self._recorder.has_reviews and not self._is_driven:
            raise self._rules.error(f"case `{clip(self._request.id, 100)}` {no_reviews('a plain function')}")
        return {
            "request": self._for_a_framework(is_first=is_first) if self._is_driven else self._request.written(),
            "now": self._request.now,
            "state_keys": self._recorder.state_keys,
            "case": self._request.id,
            "late_seconds": limits.LATE_CALL_SECONDS,
            "is_first": is_first,
            "new_tools": new_tools,
            "address": self._recorder.tape.address,
        }

    def _for_a_framework(self, *, is_first: bool) -> Json:
        turns = self._request.conversation.turns if is_first else self._request.conversation.turns[-1:]
        context = self._request.context
        request = {
            "messages": Conversation(tuple(map(_with_its_call, turns))).written(),
            # A stub's `sets` need somewhere to go.
            "context": {} if context is None and self._recorder.has_state else context,
            "has_reviews": self._recorder.has_reviews,
        }
        return {**request, "review": turns[-1].review._asdict()} if turns[-1].review else request

    def hear(self, written: Json) -> Json:
        """Raises `OutOfStepsError` for a loop of the agent's own that must be ended."""
        event = msgspec.convert(written, _AnyEvent)
        ledger = self._ledger
        if isinstance(event, _AfterTheAnswer):
            self._note(event)
            return {}
        if isinstance(event, _Own):
            return {"value": ledger.sent(read_call(event.call)), "sets": self._recorder.news_of_the_state()}
        if isinstance(event, _Call) and not self._is_this_steps(event):
            return {}
        with ledger.lock:
            try:
                answer = _STOP if self._is_stopped else self._answer(event)
            except OutOfStepsError:
                return _STOP
            return _STOP if self._is_stopped else answer

    def _note(self, event: _AfterTheAnswer) -> None:
        limit = f"{limits.LATE_CALL_SECONDS:g} s"
        if isinstance(event, _Answered):
            self._answered = time.perf_counter()
        elif isinstance(event, _Outlasted):
            place = one_line(event.place, 200)
            self._remark(
                f"work from {place} would still run {limit} after the agent had answered. A call that it makes then "
                "is not graded"
            )
        elif not self._recorder.only_reads(event.name):
            self._rules.refuse(
                f"work that it started in case `{clip(event.case, 100)}` called `{clip(event.name, 100)}` too long "
                f"after the answer to be graded. The limit is {limit} at most. Wait for that work before you answer."
            )

    def _is_this_steps(self, call: _Call) -> bool:
        """A late call is, if this step's model has asked for it, or if an earlier task is asking the model for it."""
        is_expected = call.kind != "tool" or self._ledger.expects(call.names)
        if not call.is_late or call.kind != "tool" or self._recorder.tape.has_a_gap:
            return True
        return is_expected and self._ledger.has_asked_for(call.names, call.arguments, call.opaque)

    @property
    def _is_stopped(self) -> bool:
        return self._refusal is not None or self._ledger.is_stopped

    def _answer(self, event: _Event) -> Json:
        ledger = self._ledger
        match event:
            case _Call():
                more = {"opaque": event.opaque, "lost": event.lost}
                return ledger.reached(event.names, event.arguments, event.kind, is_checked=event.is_checked, **more)
            case _Outcome():
                ledger.has_run(event.number, event.text, failed=event.failed)
            case _Misfit(is_rejected=True):
                self._refusal = misfit_in_words(event.name, event.returns)
            case _Misfit():
                ledger.misfit = event.name, event.returns
            case _Risk():
                self._rules.forbid({event.name: event.why})
            case _Refusal():
                self._refusal = event.reason
            case _Offer():
                ledger.shown.add(offer_in({"tools": event.tools}))
            case _Decision():
                turn = one_turn(event.text, *map(read_call, event.calls))
                ledger.decided("framework", replace(turn, usage=Usage(*event.tokens), model=event.model))
            case _Result():
                ledger.told([ToolCall(event.name, None, event.id, event.text, failed=event.failed)])
        return {}

    def transcript(self, returned: Json, failure: Failure | None = None) -> Transcript:
        """`returned` is how the agent's process says that the step ended; `failure`, why it could not say."""
        ending = msgspec.convert(returned if self._is_driven else {}, _Ending)
        if refusal := self._refusal or ending.refusal:
            raise self._rules.error(refusal if refusal.endswith("\n") else f"{refusal}.")  # it may end in code
        self._recorder.state_of_the_agent = returned.get("state", {})
        failure = failure or _masked(ending.failure)
        if failure or not returned:
            return self._ledger.closed(Transcript(failure=failure))
        if not self._is_driven:
            return self._ledger.closed(
                _read_returned(returned, self._request), is_paused=returned.get("is_paused", False)
            )
        said = ending.said if self._recorder.waiting else ending.said + ending.asked
        reply = tidied(self._ledger.closed(Transcript(), list(filter(None, said)), is_paused=ending.is_paused))
        return reply.ending_with(stopped_by=ending.stop) if ending.stop else reply


def _masked(failure: Failure | None) -> Failure | None:
    return failure and replace(failure, message=clip(printable(failure.message), 800))


def _with_its_call(turn: Turn) -> Turn:
    """A case may give a result without its call, which the frameworks would drop or refuse."""
    if turn.role != "tool":
        return turn
    return Turn("assistant", calls=tuple(replace(call, name=call.name or "tool") for call in turn.calls))


def _read_returned(message: Json, request: Request) -> Transcript:
    """What a function gave back, as a transcript. What cannot be read is our gap, and never the agent's failure."""
    subject = f"the function returned a `{clip(message['type'], 100)}`"
    if "unreadable" in message:
        reason = clip(printable(message["unreadable"]), 600)
        return failed("unknown_format", f"{subject}, which cannot be read: {reason}. {_FIX}.")
    transcript = read_reply(message["reply"], request.conversation)
    if transcript.failure and transcript.failure.cause == "unknown_format":
        return failed("unknown_format", f"{subject}, and {transcript.failure.message}")
    if "tokens" not in message:
        return transcript
    listed = {tool["name"] for tool in request.tools}
    turns = (_marked(turn, message.get("handoffs", ()), listed, message["is_paused"]) for turn in transcript.turns)
    usage = Usage(*message["tokens"]) if any(message["tokens"]) else None
    return replace(transcript, turns=tuple(turn for turn in turns if turn.text or turn.calls), usage=usage)


def _marked(turn: Turn, handoffs: Container[str | None], listed: Container[str | None], is_paused: bool) -> Turn:
    calls = (
        replace(call, handoff=call.name in handoffs, held=call.held or (is_paused and call.is_open))
        for call in turn.calls
        if call.name not in handoffs or call.name in listed
    )
    return replace(turn, calls=tuple(calls))
