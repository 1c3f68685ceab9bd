"""Accounts for every call that a model makes: it is stubbed, held, turned away by the agent's guard, or a handoff.

The relay shows each request and answer, and the agent's process reports each call that reaches a tool's function.
"""

import re
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.conversation import Conversation, ToolCall, paired
from sturdy_action.core import Json, SturdyError, clip, decoded, limits, one_line, printable, show
from sturdy_action.formats import BuiltIn, Offer, answered_calls_in, asks_for_a_turn, offer_in, turn_in
from sturdy_action.model import Exchange, Request, Transcript, Usage, one_turn

from .recorder import Recorder
from .tape import Passing, Witness

# A `handoff` passes the conversation on, and an `agent` is asked as a tool. An `internal` tool is the framework's own,
# such as the one that takes a structured answer. A `deferred` one is left for the application, after the run.
Kind = Literal["tool", "handoff", "agent", "internal", "deferred"]
Source = Literal["relay", "framework"]

_NEVER_RUN = "The agent never ran this call."
_NAME_ITS_CODE = "Name its function in `tool-code`"
_SEND_IT = "Send the call to `tool_url`"


class Backing(Struct, frozen=True):
    """What stands behind a tool's name in the agent's process."""

    name: str
    kind: Kind = "tool"
    # Whether its function is stubbed, so that it cannot have run unless we were asked.
    has_code: bool = False
    # Without the prefix that a framework gives it for the model.
    own_name: str = ""
    # Why no stub can stand in for it, if that is known.
    risk: str = ""
    changes_the_route: bool = False


class Rules:
    """What holds for all of one agent's trials."""

    def __init__(self, agent: str, real_tools: Sequence[str], *, is_a_command: bool = False) -> None:
        self._agent = agent
        self._real_tools = real_tools
        self.way_to_a_stub = _SEND_IT if is_a_command else _NAME_ITS_CODE
        # Once a real tool could run, no trial goes on.
        self.refusal: str | None = None

    def is_real(self, *names: str | None) -> bool:
        return any(fnmatchcase(name, pattern) for name in names if name for pattern in self._real_tools)

    def check(self) -> None:
        if self.refusal:
            raise self.error(self.refusal)

    def error(self, reason: str) -> SturdyError:
        return SturdyError(printable(f"`{self._agent}` cannot be tested: {reason}"))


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
        """If the agent `is_driven`, it is a framework's, and so runs every call that it is handed."""
        self._rules = rules
        self._recorder = recorder
        self._timeout = timeout
        self._backings_of = backings_of
        self._is_driven = is_driven
        self._listed = {_key(tool["name"]): tool["name"] for tool in request.tools}
        # By the name that the model is shown, and by the one that is graded.
        self._backings: dict[str | None, Backing] = {}
        self._forced: set[str | None] = set()
        self._hosted: set[str] = set()
        # The answers that only one source has reported so far.
        self._unmatched: Counter[tuple[Source, tuple[str | None, ...]]] = Counter()
        self._usage: dict[Source, Usage] = {}
        self._models: set[str] = set()
        self._has_reached_a_function = self._is_closed = False
        # The tool whose stub lacks the type that it returns, and that type, until the model is asked again.
        self.misfit: tuple[str, str] | None = None
        self.lock = threading.RLock()
        recorder.tape.witness = self

    @property
    def is_stopped(self) -> bool:
        """A function that hands its calls back, or sends them to the stubs itself, is not stopped at its decision."""
        has_decided = self._recorder.has_decided and (self._is_driven or self._has_reached_a_function)
        return bool(self._rules.refusal or self._recorder.unfinished or has_decided)

    # What the relay sees.

    def asked(self, request: Exchange) -> Passing:
        with self.lock:
            if not asks_for_a_turn(request) or self._is_closed:
                return "refuse" if self._rules.refusal else "pass"
            self.misfit = None
            if not self.is_stopped:
                if waiting := self._recorder.waiting:
                    self._take_results(waiting, answered_calls_in(request))
                self.offered(offer_in(request.body))
            if self.is_stopped:
                return "refuse"
            return "hold" if any(map(self._why_withheld, self._backings.values())) else "pass"

    def answered(self, exchange: Exchange) -> bool:
        turn = turn_in(exchange) if exchange.status < 400 else Transcript()
        with self.lock:
            if turn and turn.turns and not self._is_closed:
                self.decided("relay", turn)
            return turn is not None and not self._rules.refusal

    def _take_results(self, waiting: Sequence[ToolCall], told: Sequence[ToolCall]) -> None:
        for call in waiting:
            if found := next((each for each in told if self._is_the_same(call, each)), None):
                self._take_result(call, found)

    def _is_the_same(self, call: ToolCall, told: ToolCall) -> bool:
        if call.id and told.id:
            return call.id == told.id
        return self._graded_name(told.name) == call.name and told.arguments in (call.arguments, {})

    # What the relay and a framework's adapter both report.

    def offered(self, offer: Offer) -> None:
        own = [{"name": tool.name} for tool in offer.built_in if tool.runs_here]
        tools = [*offer.tools, *own]
        backings = {each.name: each for each in self._backings_of(tools)} if tools else {}
        self._forced.add(offer.forced)
        for tool in tools:
            backing = backings.get(tool["name"], Backing(tool["name"]))
            self._backings[backing.name] = backing
            self._backings[self._graded_name(backing.name)] = backing
        self._hosted.update(name for each in offer.built_in if not each.runs_here for name in each.names)
        risks = {tool.name: self._risk_of(tool) for tool in offer.built_in if not self._rules.is_real(*tool.names)}
        self.forbid({name: why for name, why in risks.items() if why})

    def _risk_of(self, tool: BuiltIn) -> str:
        if not tool.runs_here:
            return "the provider runs it"
        return "" if self._backings[tool.name].has_code else "it would run on this machine, and has no function"

    def forbid(self, risks: dict[str, str]) -> None:
        """Ends the run, unless all of these tools may really run."""
        if risks := {clip(name, 100): why for name, why in risks.items() if not self._rules.is_real(name)}:
            named = "; ".join(f"`{name}` ({why})" for name, why in risks.items())
            cure = f"Take it from the agent under test, or let it really run with `real-tools: [{', '.join(risks)}]`."
            self._refuse(f"no stub can stand in for {named}. {cure}")

    def decided(self, source: Source, turn: Transcript) -> None:
        self._usage[source] = self._usage.get(source, Usage(0, 0)) + (turn.usage or Usage(0, 0))
        calls = [replace(call.unanswered(), name=self._graded_name(call.name)) for call in turn.calls]
        names = tuple(call.name for call in calls if not call.hosted)
        other: Source = "framework" if source == "relay" else "relay"
        if self._unmatched[other, names]:
            self._unmatched[other, names] -= 1
            return
        self._unmatched[source, names] += 1
        self._models.add(turn.model)
        for call in calls:
            self._check(call)
        if calls and not self._rules.refusal:
            graded = [self._marked(call) for call in calls if self._is_graded(call)]
            self._recorder.decided(turn.text if self._is_driven else "", graded)

    def _check(self, call: ToolCall) -> None:
        name = clip(call.name or "", 100)
        if call.hosted and not self._hosted and not self._is_real(call.name) and "tool_search" not in name:
            cure = f"Take it from the agent under test, or let it really run with `real-tools: [{name}]`."
            self._refuse(f"the provider has run `{name}`, which the request does not show. {cure}")
        elif (backing := self._backings.get(call.name)) and (why := self._why_withheld(backing)):
            cure = "Take it from the agent under test" if backing.risk or backing.has_code else _NAME_ITS_CODE
            self._refuse(
                f"its model called `{name}`, and no stub can stand in for that: {why}. The call was not handed over. "
                f"{cure}, or let it really run with `real-tools: [{name}]`."
            )

    def _why_withheld(self, backing: Backing) -> str:
        if backing.kind != "tool" or self._is_real(backing.name):
            return ""
        if backing.changes_the_route and self._graded_name(backing.name) not in self._listed.values():
            return "it hands over with a `Command` and runs other code too, and the case does not list it"
        is_lacking = self._is_driven and not backing.has_code and backing.name not in self._forced
        return backing.risk or ("no function has its name and its parameters" if is_lacking else "")

    def told(self, result: ToolCall) -> None:
        """Takes what the model was told of a call."""
        waiting = self._recorder.waiting
        by_id = [call for call in waiting if call.id and call.id == result.id]
        by_name = [call for call in waiting if not call.id and call.name == self._graded_name(result.name)]
        for call in (by_id or by_name)[:1]:
            self._take_result(call, result)

    def _take_result(self, call: ToolCall, told: ToolCall) -> None:
        """The call is still waiting, so no stub gave this."""
        backing = self._backings.get(call.name)
        text = told.result or ""
        if backing and (backing.kind in ("handoff", "agent", "internal") or self._has_run_unseen(backing)):
            self._recorder.settle(call, result=text, failed=told.failed)
        elif not backing or backing.has_code or call.malformed or told.failed or _is_an_error(text):
            self._recorder.settle(call, result=text, failed=True)
        elif self._recorder.has_unasked_call_after(call):  # it only led the agent to another tool
            self._recorder.forget(call)
        else:
            name = clip(call.name or "", 100)
            self._refuse(
                f"its model was given a result for `{name}` that no stub gave, so the real tool may have run: "
                f"{show(text, 200)}. {self._rules.way_to_a_stub}. If the tool is harmless, or is your own mock, set "
                f"`real-tools: [{name}]`. If your own guard turned the call away, start its answer with `Error`."
            )

    def _has_run_unseen(self, backing: Backing) -> bool:
        return not backing.has_code and self._is_real(backing.name)

    # What the agent's process reports.

    def expects(self, names: Sequence[str]) -> bool:
        """Whether a model has asked for such a call. An agent may act on a stream before the relay has its end."""
        if not self._waiting_for(names):
            self._recorder.tape.wait(self._timeout)
        return bool(self._waiting_for(names))

    def sent(self, call: ToolCall) -> Any:
        """Answers a call that the agent's own loop sends to the stubs."""
        self.expects([call.name or ""])
        with self.lock:
            return self._recorder.call(replace(call, id=None) if self._recorder.waiting else call)

    def reached(self, names: Sequence[str], arguments: Any, kind: Kind, *, is_checked: bool) -> Json:
        """A tool's function was called. Gives a stub's answer, or the number under which its own code may run."""
        self._has_reached_a_function = True
        if self.is_stopped:
            return {}
        asked = max(self._waiting_for(names), key=lambda each: _likeness(each.arguments, arguments), default=None)
        call = asked or ToolCall(self._name_among(names), arguments)
        if call.malformed:  # the agent has repaired it
            call = replace(call, arguments=arguments, malformed=None)
        is_stubbed = kind == "tool" and not self._is_real(call.name, *names)
        if is_stubbed or (kind in ("tool", "agent") and self._recorder.has_stub(call)):
            # A tool that the agent has and the case lacks would have run, so it is not turned away as unknown.
            is_checked = is_checked or call.name not in self._listed.values()
            answered, value = self._recorder.stub(call, is_checked=is_checked, is_a_step=not self._is_driven)
            return {"value": value, "failed": answered.failed}
        if kind != "tool" and call.name not in self._listed.values():
            if asked:  # it was taken for a plain tool
                self._recorder.forget(asked)
            return {"number": -1}
        return {"number": self._recorder.running(replace(call, handoff=kind in ("handoff", "agent")))}

    def _waiting_for(self, names: Sequence[str]) -> list[ToolCall]:
        keys = set(map(_key, names))

        def is_meant(call: ToolCall) -> bool:
            backing = self._backings.get(call.name, Backing(""))
            return not keys.isdisjoint(map(_key, filter(None, (call.name, backing.name, backing.own_name))))

        return list(filter(is_meant, self._recorder.waiting))

    def _name_among(self, names: Sequence[str]) -> str:
        """For a call that no model was seen to ask for."""
        shown = [each.name for each in self._backings.values() if each.own_name in names]
        listed = (self._listed[key] for key in map(_key, (*names, *shown)) if key in self._listed)
        return next(listed, names[0])

    # The end.

    def closed(self, reply: Transcript, shown: Sequence[str] | None = None, *, is_paused: bool = False) -> Transcript:
        """The agent's reply, once every call is accounted for. A driven agent has none, but what it has `shown`."""
        if not reply.failure:
            self._recorder.tape.wait(self._timeout)
        with self.lock:
            self._is_closed = True
            if self.is_stopped:
                reply, shown = Transcript(), None
            elif not reply.failure:
                reply = self._without_routing(reply)
                self._account_for_the_rest(reply, is_paused=is_paused)
            elif self.misfit and reply.failure.cause == "crash":
                name, kind = self.misfit
                reason = f"`{name}` returns {kind}, which its stub does not give, and then {reply.failure.message}"
                raise self._rules.error(f"{reason}. Give the case a stub for it that `returns` a value of that shape.")
            self._rules.check()
            rest = self._recorder.ended(shown)
        usage = max(self._usage.values(), key=lambda each: each.input_tokens, default=Usage(0, 0))
        model = one_line(" + ".join(sorted(filter(None, self._models))), limits.MODEL_CHARS)
        turns = one_turn("\n".join(rest)).turns if self._is_driven else reply.turns
        measured = usage if usage != Usage(0, 0) else None
        return replace(reply, turns=turns, usage=reply.usage or measured, model=reply.model or model)

    def _without_routing(self, reply: Transcript) -> Transcript:
        """A function's own account, with the calls that are graded."""
        turns = []
        for turn in reply.turns:
            named = (replace(call, name=self._graded_name(call.name)) for call in turn.calls)
            calls = [self._marked(call) for call in named if call.hosted or call.is_open or self._is_graded(call)]
            if calls or turn.text or not turn.calls:
                turns.append(replace(turn, calls=tuple(calls)))
        return replace(reply, turns=tuple(turns)) if self._backings else reply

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
        backing = self._backings.get(call.name)
        if backing and (backing.kind in ("handoff", "agent", "internal") or self._has_run_unseen(backing)):
            self._recorder.settle(call, result="")
        elif not backing or backing.has_code or call.malformed or self._recorder.has_own_calls:
            self._recorder.settle(call, result=_NEVER_RUN, failed=True)
        elif call.name not in self._listed.values():  # such as a tool that only takes the final answer
            self._recorder.forget(call)
        else:
            name = clip(call.name or "", 100)
            self._refuse(
                f"its model called `{name}`, and the call reached no stub, so the real tool may have run. "
                f'{self._rules.way_to_a_stub}. If the agent holds the call back, return it with `"held": true`.'
            )

    # Names.

    def _graded_name(self, name: str | None) -> str | None:
        """A case may name a tool without the prefix or the spelling that a framework gives it."""
        backing = self._backings.get(name)
        if name in self._listed.values() or not (backing and backing.has_code):
            return name
        return self._listed.get(_key(backing.name)) or self._listed.get(_key(backing.own_name)) or name

    def _is_real(self, name: str | None, *others: str) -> bool:
        backing = self._backings.get(name, Backing(""))
        return self._rules.is_real(name, backing.name, backing.own_name, *others)

    def _is_graded(self, call: ToolCall) -> bool:
        """How an agent gets to its tools is its own affair, unless the case asks about that."""
        if call.name in self._listed.values():
            return True
        if call.hosted:  # a hosted MCP server's tools are graded, and a search is not
            return "mcp" in self._hosted and call.name not in self._hosted
        backing = self._backings.get(call.name, Backing(""))
        return backing.kind in ("tool", "deferred") and (backing.has_code or call.name not in self._forced)

    def _marked(self, call: ToolCall) -> ToolCall:
        if call.hosted and call.result is None and self._is_driven:
            return replace(call, hosted=False, result="")
        is_a_handoff = self._backings.get(call.name, Backing("")).kind in ("handoff", "agent")
        return replace(call, handoff=call.handoff or is_a_handoff)

    def _refuse(self, reason: str) -> None:
        self._rules.refusal = self._rules.refusal or reason


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _likeness(sent: Any, given: Any) -> int:
    """How many of a model's arguments a function got as they were."""
    if not (isinstance(sent, dict) and isinstance(given, dict)):
        return 0
    return sum(key in given and (value == given[key] or str(value) == str(given[key])) for key, value in sent.items())


def _is_an_error(result: str) -> bool:
    value = decoded(result)
    return bool(value.get("error")) if isinstance(value, dict) else result.lstrip().lower().startswith("error")
