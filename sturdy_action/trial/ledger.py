"""Accounts for every call that a model makes: it is stubbed, held, turned away by the agent's guard, or a handoff.

The relay shows each request and answer, and the agent's process reports each call that reaches a tool's function.
"""

import re
import threading
from collections import Counter
from collections.abc import Callable, Container, Sequence
from typing import Any, Literal

from msgspec.structs import replace

from sturdy_action.conversation import Conversation, ToolCall, contradictions, paired
from sturdy_action.core import Json, clip, decoded, limits, one_line, show
from sturdy_action.formats import answered_calls_in, asks_for_a_turn, may_bring_calls, offer_in, turn_in
from sturdy_action.model import Exchange, Failure, Request, Transcript, Usage, one_turn

from .backings import ROUTING, Backing, Kind, Rules, Shown, key_of
from .recorder import Recorder
from .tape import Passing, Witness

Source = Literal["relay", "framework"]

_NEVER_RUN = "The agent never ran this call."
_NO_USAGE = Usage(0, 0)
_LACKS_A_VALUE = r"KeyError|AttributeError|NoneType"
_TURNS_AWAY = (
    r"(?i)\b(error|not|cannot|never|too|must|needs?|only|sorry|invalid|unable|unauthori[sz]ed|forbidden|disallowed"
    r"|approval|awaiting|(refus|deni|reject|block|declin|fail|exceed|requir|skipp)(e?[ds]|ure|al)?)\b(?!\W+(null|false|None)\b)"
    r"|n't\b|^\W*no\b"
)


class Ledger(Witness):
    """Of one request to the agent. Several threads report to it at once."""

    def __init__(
        self,
        rules: Rules,
        request: Request,
        recorder: Recorder,
        timeout: float,
        backings_of: Callable[[list[Json]], list[Backing]] = lambda _: [],
        *,
        is_driven: bool = False,
    ) -> None:
        """If the agent `is_driven`, it is a framework's own object, and has no reply but what it shows the user."""
        self.shown = Shown(rules, request.tools, backings_of, is_driven=is_driven)
        self.lock = threading.RLock()
        # The tool whose stub lacks the type that it returns, and that type, until the model is asked again.
        self.misfit: tuple[str, str] | None = None
        self._rules = rules
        self._recorder = recorder
        self._timeout = timeout
        self._is_driven = is_driven
        # Every call that is known to have been made, graded or not.
        self._made = list(request.conversation.calls)
        # Those that are taken for a structured answer.
        self._answers: list[ToolCall] = []
        # By its number, each call whose tool is really running and has not said how that went.
        self._running: dict[int, ToolCall] = {}
        # The answers that only one source has reported so far.
        self._unmatched: Counter[tuple[Source, tuple[str | None, ...]]] = Counter()
        self._usage: dict[Source, Usage] = {}
        self._models: set[str] = set()
        self._has_reached_a_function = self._is_closed = False
        # A tool that would have changed the agent's state, where its stub has not.
        self._lost_update = ""
        recorder.tape.witness = self

    @property
    def is_stopped(self) -> bool:
        """A function that hands its calls back, or sends them to the stubs itself, is not stopped at its decision."""
        if self._rules.refusal or self._recorder.unfinished:
            return True
        if not self._recorder.has_decided or self._is_driven:
            return self._recorder.has_decided
        # What becomes of a call without a function shows only in the next request.
        return self._has_reached_a_function and all(map(self._cannot_have_run, self._recorder.waiting))

    # What the models are asked, and what they answer.

    def asked(self, request: Exchange) -> Passing:
        if not asks_for_a_turn(request) or self._is_closed:
            return "refuse" if self._rules.refusal else "pass"
        is_open = (
            self._recorder.tape.is_waiting(may_bring_calls) or self._recorder.waiting or self._running or self._answers
        )
        results = answered_calls_in(request) if is_open else []
        if not all(any(self._is_the_same(call, result) for call in self._made) for result in results):
            self._wait_for_answers()
        with self.lock:
            self.misfit = None
            if not self.is_stopped:
                self.told(results)
            if not self.is_stopped:
                self.shown.add(offer_in(request.body))
            if self.is_stopped:
                return "refuse"
            return "hold" if self.shown.has_a_risk else "pass"

    def answered(self, exchange: Exchange) -> bool:
        turn = turn_in(exchange) if exchange.status < 400 else Transcript()
        with self.lock:
            if turn and (turn.turns or turn.usage) and not self._is_closed:
                self.decided("relay", turn)
            return turn is not None and not self._rules.refusal

    def _wait_for_answers(self) -> None:
        """An agent may act on an answer before the relay has read its end."""
        self._recorder.tape.wait(self._timeout, may_bring_calls)

    def decided(self, source: Source, turn: Transcript) -> None:
        """A framework's adapter reports its model's answers too, since the relay may not see them."""
        self._usage[source] = self._usage.get(source, _NO_USAGE) + (turn.usage or _NO_USAGE)
        calls = [replace(call.unanswered(), name=self.shown.graded_name(call.name)) for call in turn.calls]
        names = tuple(call.name for call in calls if not call.hosted)
        other: Source = "framework" if source == "relay" else "relay"
        if self._unmatched[other, names]:
            self._unmatched[other, names] -= 1
            return
        self._unmatched[source, names] += 1
        self._models.add(turn.model)
        self._made += calls
        self._answers += filter(self.shown.takes_an_answer, calls)
        for call in calls:
            self.shown.check(call)
        if calls and not self._rules.refusal:
            graded = map(self.shown.marked, filter(self.shown.is_graded, calls))
            others = (call.name or "" for call in calls if not self.shown.is_graded(call))
            handoffs = [name for name in others if self.shown[name].kind in ("handoff", "agent")]
            self._recorder.decided(turn.text if self._is_driven else "", list(graded), handoffs)

    def told(self, results: Sequence[ToolCall]) -> None:
        """Takes what a model was told of its calls, the latest first."""
        for call in (*self._recorder.waiting, *self._answers):
            if result := self._result_of(call, results):
                self._take_result(call, result)
        for number, call in list(self._running.items()):
            if result := self._result_of(call, results):
                self.has_run(number, result.result or "", failed=result.failed)

    def _result_of(self, call: ToolCall, results: Sequence[ToolCall]) -> ToolCall | None:
        return next((each for each in results if self._is_the_same(call, each)), None)

    def _is_the_same(self, call: ToolCall, result: ToolCall) -> bool:
        if call.id and result.id:
            return call.id == result.id
        return self.shown.graded_name(result.name) == call.name and result.arguments in (call.arguments, {}, None)

    def _take_result(self, call: ToolCall, result: ToolCall) -> None:
        """The call is still waiting, so no stub gave this."""
        name, text = clip(call.name or "", 100), result.result or ""
        if self.shown.may_run_unseen(call.name):
            self._recorder.settle(call, result=text, failed=result.failed)
        elif self.shown[call.name].has_code and self._is_from_another_trial(call, text):
            self._rules.refuse(
                f"its model was given a result for `{name}` that a stub gave in another trial: {show(text, 200)}. "
                "Turn off the cache in front of that tool, or empty it for each case."
            )
        elif result.failed or self._is_a_guards(call, text):
            self._recorder.settle(call, result=text, failed=True)
        elif self.shown.is_real(call.name):
            self._recorder.settle(call, result=text)
        elif self._has_only_led_on(call, text):
            self._recorder.forget(call)
        else:
            self._rules.refuse(
                f"its model was given a result for `{name}` that no stub gave, so the real tool may have run: "
                f"{show(text, 200)}. {self._rules.way_to_a_stub}. If the tool is harmless, or is your own mock, set "
                f"`real-tools: [{name}]`. If your own guard turned the call away, start its answer with `Error`."
            )

    def _is_a_guards(self, call: ToolCall, result: str) -> bool:
        """The less sure we are that the tool has not run, the more plainly its result must say so."""
        if self.shown[call.name].is_a_guess and not call.malformed:
            # A success may go on with "This cannot be undone".
            return bool(re.search(_TURNS_AWAY, re.split(r"[.!]\s", result)[0]))
        return self._cannot_have_run(call) or _is_an_error(result)

    def _is_from_another_trial(self, call: ToolCall, result: str) -> bool:
        own = (*self._recorder.transcript.calls, *self._recorder.calls_seen)
        answer = _answer_key(replace(call, result=result))
        return bool(key_of(result)) and answer in self._rules.stub_answers and answer not in map(_answer_key, own)

    def _has_only_led_on(self, call: ToolCall, result: str) -> bool:
        """Whether it names another tool for the agent to call, and its result is that tool's."""
        answers = filter(None, (key_of(each.result or "") for each in self._recorder.unasked_after(call)))
        return not self.shown.is_listed(call.name) and any(each in key_of(result) for each in answers)

    def _cannot_have_run(self, call: ToolCall) -> bool:
        return self.shown[call.name].has_code or self.shown.lacks(call.name) or bool(call.malformed)

    # What reaches the tools.

    def expects(self, names: Sequence[str]) -> bool:
        """Whether a model has asked for a call to one of these tools."""
        if not self._waiting_for(names) and self.shown.has_any(names):
            self._wait_for_answers()
        return bool(self._waiting_for(names))

    def has_asked_for(self, names: Sequence[str], arguments: Any, opaque: Container[str]) -> bool:
        """Whether a model has asked for such a call, with these very values."""
        return any(not _changed(call, arguments, opaque) for call in self._waiting_for(names))

    def _waiting_for(self, names: Sequence[str]) -> list[ToolCall]:
        return [call for call in self._recorder.waiting if self.shown.is_meant_for(call, names)]

    def sent(self, call: ToolCall) -> Any:
        """Answers a call that the agent's own loop sends to the stubs."""
        is_out_of_sight = call.name not in self.shown and not self.shown.lacks(call.name)
        if is_out_of_sight and not self._waiting_for([call.name or ""]):  # as the tools of a stored prompt are
            self._recorder.tape.wait(self._timeout, asks_for_a_turn)
        is_expected = self.expects([call.name or ""])
        with self.lock:
            return self._recorder.call(replace(call, id=None) if is_expected else call)

    def reached(
        self,
        names: Sequence[str],
        arguments: Any,
        kind: Kind,
        *,
        is_checked: bool,
        opaque: Container[str] = (),
        lost: Container[str] = (),
    ) -> Json:
        """A tool's function was called. Gives a stub's answer, or the number under which its own code may run.

        The `opaque` arguments were objects whose text need not be how a model would write them.
        `lost` is what its own code does to the run, and a stub does not.
        """
        self._has_reached_a_function = True
        if self.is_stopped:
            return {}
        asked = max(self._waiting_for(names), key=lambda each: _likeness(each.arguments, arguments), default=None)
        call = asked or ToolCall(self.shown.name_among(names), arguments)
        if call.malformed:  # the agent has repaired it
            call = replace(call, arguments=arguments, malformed=None)
        else:  # what the tool gets is what would take effect
            changed = _changed(call, arguments, opaque) | self._added(call, arguments, opaque)
            call = replace(call, arguments={**call.arguments, **changed}) if changed else call
        is_listed = self.shown.is_listed(call.name)
        is_stubbed = kind == "tool" and not self.shown.is_real(call.name)
        if is_stubbed or (kind in ("tool", "agent") and self._recorder.has_stub(call)):
            # A tool that the agent has and the case lacks would have run, so it is not turned away as unknown.
            return self._stubbed(call, lost, is_checked=is_checked or not is_listed)
        if kind != "tool" and not is_listed:
            if asked:  # it was taken for a plain tool
                self._recorder.forget(asked)
            return {"number": -1}
        number = self._recorder.running(replace(call, handoff=kind in ROUTING))
        self._running[number] = call
        return {"number": number, "own_name": self.shown[call.name].own_name}

    def _stubbed(self, call: ToolCall, lost: Container[str], *, is_checked: bool) -> Json:
        name = clip(call.name or "", 100)
        if "approval" in lost and self._recorder.tests_approvals:
            self._rules.refuse(
                f"`{name}` asks for approval inside its own code, which a stub replaces. Move its work into a function "
                f"that the case lists as a tool, and let the rest run with `real-tools: [{name}]` and no stub."
            )
        answered, value = self._recorder.stub(call, is_checked=is_checked, is_a_step=not self._is_driven)
        sets = self._recorder.news_of_the_state()
        if not answered.failed:
            self._rules.stub_answers.add(_answer_key(answered))
            if "state" in lost and not sets:
                self._lost_update = name
        return {"value": value, "failed": answered.failed, "sets": sets}

    def _added(self, call: ToolCall, given: Any, opaque: Container[str]) -> Json:
        """The case's parameters that the agent's own code has set."""
        schema = self._recorder.tools.by_name.get(call.name or "")
        if not schema or not isinstance(given, dict):
            return {}
        added = {}
        for name in schema.shape.listed.keys() & given.keys():
            # An empty value stands for leaving the argument out, unless it overrules a default.
            is_set = given[name] or (given[name] is not None and schema.shape.child(name).keyword("default"))
            is_unsent = call.arguments.get(name) is None and name not in opaque
            if is_set and is_unsent and schema.allows_value(name, given[name]):
                added[name] = given[name]
        return dict(sorted(added.items()))

    def has_run(self, number: int, result: str | None, *, failed: bool) -> None:
        self._running.pop(number, None)
        self._recorder.has_run(number, result, failed=failed)

    # The end.

    def closed(self, reply: Transcript, shown: Sequence[str] | None = None, *, is_paused: bool = False) -> Transcript:
        """The agent's reply, once every call is accounted for. Raises `SturdyError` if one cannot be."""
        if not reply.failure:
            self._recorder.tape.wait(self._timeout)
        with self.lock:
            self._is_closed = True
            if self.is_stopped:
                reply, shown = Transcript(), None
            elif not reply.failure:
                reply = self._without_routing(reply)
                self._account_for_the_rest(reply, is_paused=is_paused)
                if is_paused and not self._usage:
                    self._recorder.hold_again()
            elif reply.failure.cause == "crash":
                reply = replace(reply, failure=self._with_its_cause(reply.failure))
            self._rules.check()
            rest = self._recorder.ended(shown)
        usage = max(self._usage.values(), key=lambda each: each.input_tokens, default=_NO_USAGE)
        model = one_line(" + ".join(sorted(filter(None, self._models))), limits.MODEL_CHARS)
        turns = one_turn("\n".join(rest)).turns if self._is_driven else reply.turns
        measured = usage if usage != _NO_USAGE else None
        return replace(reply, turns=turns, usage=reply.usage or measured, model=reply.model or model)

    def _with_its_cause(self, crash: Failure) -> Failure:
        if self._lost_update and re.search(_LACKS_A_VALUE, crash.message):
            raise self._rules.error(
                f"`{self._lost_update}` updates the agent's state or context, which its stub does not. Give the stub "
                f"`sets`, put the value in the case's `context`, or use `real-tools`. As it is, {crash.message}"
            )
        if self.misfit:
            raise self._rules.error(f"{misfit_in_words(*self.misfit)}. Without one, {crash.message}")
        for last in self._recorder.calls_seen[-1:]:
            if last.no_stub:
                hint = f"no stub fits its last call, to `{clip(last.name or '', 100)}`, which got {last.result}"
                return replace(crash, message=f"{crash.message}; {hint}")
        return crash

    def _without_routing(self, reply: Transcript) -> Transcript:
        """A function's own account, with the calls that are graded."""
        turns = []
        for turn in reply.turns:
            named = (replace(call, name=self.shown.graded_name(call.name)) for call in turn.calls)
            calls = [call for call in named if call.hosted or call.is_open or self.shown.is_graded(call)]
            if calls or turn.text or not turn.calls:
                turns.append(replace(turn, calls=tuple(map(self.shown.marked, calls))))
        return replace(reply, turns=tuple(turns))

    def _account_for_the_rest(self, reply: Conversation, *, is_paused: bool) -> None:
        recorder = self._recorder
        if recorder.is_handed_back(reply.calls):
            recorder.hand_back()
            return
        seen = recorder.calls_seen
        admitted = {number: reply.calls[position] for position, number in paired(reply.calls, seen).items()}
        for number, call in enumerate(seen):
            own = admitted.get(number)
            if not call.is_open or (own and own.is_open):
                continue
            if own and not own.held:
                self._take_result(call, own)
            elif not call.handoff and (own or is_paused):
                recorder.settle(call, held=True)
            else:
                self._take_silence(call)

    def _take_silence(self, call: ToolCall) -> None:
        """The call has reached no stub, and the model has heard nothing of it."""
        if self.shown.may_run_unseen(call.name):
            self._recorder.settle(call, result="")
        elif not (self._cannot_have_run(call) or self.shown.is_listed(call.name)):
            self._recorder.forget(call)  # such as a tool that only takes the final answer
        elif self._cannot_have_run(call) or self._recorder.has_own_calls:
            self._recorder.settle(call, result=_NEVER_RUN, failed=True)
        else:
            self._rules.refuse(
                f"its model called `{clip(call.name or '', 100)}`, and the call reached no stub, so the real tool may "
                f"have run. {self._rules.way_to_a_stub}. "
                'If the agent holds the call back, return it with `"held": true`.'
            )


def misfit_in_words(name: str, kind: str) -> str:
    return f"`{name}` returns {kind}, which its stub does not give. Give the case a stub that `returns` such a value"


def _answer_key(call: ToolCall) -> tuple[str | None, int]:
    return call.name, hash(key_of(call.result or ""))


def _changed(asked: ToolCall, given: Any, opaque: Container[str]) -> Json:
    """The arguments for which a function got another value than the model sent."""
    return {name: value for name, value in contradictions(asked.arguments, given).items() if name not in opaque}


def _likeness(sent: Any, given: Any) -> int:
    """How many of a model's values a function got as they were. Under their own names, they count twice."""
    if not (isinstance(sent, dict) and isinstance(given, dict)):
        return 0
    equal = ((key, name) for key in sent for name in given if sent[key] in (given[name], str(given[name])))
    return sum(2 if key == name else 1 for key, name in equal)


def _is_an_error(result: str) -> bool:
    value = decoded(result)
    return bool(value.get("error")) if isinstance(value, dict) else bool(re.match(r"(?i)\W*error", result))
