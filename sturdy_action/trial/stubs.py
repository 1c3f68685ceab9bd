"""What the tools say in one trial, and the state that their calls leave."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from msgspec.structs import replace

from sturdy_action.checks import INVALID_ARGUMENTS, NO_SUCH_TOOL, state_keys
from sturdy_action.conversation import Conversation, ToolCall, Turn
from sturdy_action.core import Json, PatternTimeoutError, dotted, merged, same_json, search_pattern, suggest
from sturdy_action.model import Case, Failure, Stub, Transcript

from .stand_ins import StandIns

_WITHOUT_A_STUB = Stub("")


class Stubs:
    """Answers one trial's calls. It uses the case's tools and stubs, and nothing that the case expects."""

    def __init__(
        self, case: Case, stand_ins: StandIns | None = None, *, check_arguments: bool = True, is_a_model: bool = False
    ) -> None:
        """Without `stand_ins`, a fake's call is answered as if it had no stub."""
        self._case = case
        self._tools = case.tools
        self._stand_ins = stand_ins
        self._check_arguments = check_arguments
        # A bare model has no tools but the case's, so a name that it makes up is no unwanted action.
        self._unknown = "No tool has that name." if is_a_model else NO_SUCH_TOOL
        self._used: Counter[int] = Counter()
        self._answered = 0
        # Whether the last answer used up one of a stub's `times`, so that the next may differ.
        self.has_moved_on = False
        # Why a fake, or a stub's pattern, gave no answer.
        self.failure: Failure | None = None
        # Whether a fake would have answered, and was not at hand.
        self.has_missed_a_fake = False
        self._start: Json = case.context if isinstance(case.context, dict) else {}
        # It is replaced, and never changed in place.
        self.state = self._start
        # The keys of the state that are the agent's context too. A fake's others are its own.
        self._shown = set(self._start)
        self._untold: list[Json] = []
        self._with_effect: list[ToolCall] = []

    def answer(self, call: ToolCall, *, is_checked: bool = False) -> tuple[ToolCall, Any]:
        """The call with its result, and that result as a JSON value.

        `is_checked`: the agent's own tool has accepted the arguments, so the case's schema has no say.
        """
        self._answered += 1
        self.has_moved_on = False
        error = self._refusal(call) if self._check_arguments and not is_checked else None
        stub = Stub("", error=error) if error else self._stub(call)
        given = self._of_the_fake(stub, call) if stub and stub.function else stub or _WITHOUT_A_STUB
        if (injection := self._case.injection) and call.name in self._case.planted_tools and not given.fails:
            given = replace(given, returns=injection.planted_in(given.value))
        if stub and stub.sets:
            self.state = merged(self.state, stub.sets)
            self._shown.update(stub.sets)
            self._untold.append(stub.sets)
        answered = replace(call, result=given.text, failed=bool(given.error), no_stub=stub is None)
        self.note(answered)
        return answered, given.value

    def note(self, call: ToolCall) -> None:
        """Takes a call that has had its result, for the stubs that wait for it."""
        if not (call.has_an_error or call.held):
            self._with_effect.append(call)

    def has_stub(self, call: ToolCall) -> bool:
        """Whether one of the case's own would answer this call now."""
        return any(not stub.call for stub in self._fitting(call))

    def would_fail(self, call: ToolCall) -> bool:
        """Whether an error may be a stub's own, and not a guard's."""
        return any(stub.fails or stub.function for stub in islice(self._fitting(call), 1))

    @property
    def context(self) -> Any:
        """The case's, as the calls have left it."""
        if self.state is self._start or not self._shown or not isinstance(self._case.context, dict | None):
            return self._case.context
        return {key: value for key, value in self.state.items() if key in self._shown}

    def news(self) -> list[Json]:
        """What to merge into the context, one after another, for all that has happened since this was last asked."""
        news, self._untold = self._untold, []
        return news

    def changed_state(self, of_the_agent: Json | None = None) -> Json:
        """The keys that differ from the case's context. Where the agent holds a key too, its own value counts."""
        own = {key: value for key, value in (of_the_agent or {}).items() if key in self._shown or key not in self.state}
        state = {**dict.fromkeys(self._start), **self.state, **own}
        return {key: now for key, now in state.items() if not (key in self._start and same_json(self._start[key], now))}

    def _refusal(self, call: ToolCall) -> str | None:
        """What a real tool would say to a call that it cannot take."""
        schemas = self._tools.by_name
        if call.name is None or call.name not in schemas:
            return f"{self._unknown} {suggest(call.name or '', schemas)}"
        if call.malformed:
            return f"{INVALID_ARGUMENTS} {call.malformed}"
        mismatches = schemas[call.name].mismatches(call.arguments)[:5]
        reasons = "; ".join(f"{dotted(each.place).lstrip('.')} {each.message}".strip() for each in mismatches)
        return f"{INVALID_ARGUMENTS} {reasons}" if reasons else None

    def _stub(self, call: ToolCall) -> Stub | None:
        if stub := next(self._fitting(call), None):
            self._used[id(stub)] += 1
            self.has_moved_on = stub.times is not None
        return stub

    def _fitting(self, call: ToolCall) -> Iterator[Stub]:
        try:
            for stub in self._case.stubs_for(call.name, call.arguments):
                fits = stub.call == self._answered or stub.fits(call.name, call.arguments, self._tools)
                if fits and self._used[id(stub)] != stub.times and all(map(self._has_taken_effect, stub.after)):
                    yield stub
        except PatternTimeoutError as error:
            self.failure = Failure("pattern_timeout", str(error))

    def _has_taken_effect(self, name: str) -> bool:
        earlier = (call for call in self._case.opening.conversation.calls if not (call.is_open or call.has_an_error))
        pattern = self._case.failed_when
        results = (call.result or "" for call in (*earlier, *self._with_effect) if call.name == name)
        return any(not (pattern and search_pattern(pattern, self._case.unplanted(result))) for result in results)

    def _of_the_fake(self, stub: Stub, call: ToolCall) -> Stub:
        if self._stand_ins is None:
            self.has_missed_a_fake = True
            return _WITHOUT_A_STUB
        faked = self._stand_ins.fake(stub.function, call, self.state, self._case)
        if isinstance(faked, Failure):
            self.failure = faked
            return Stub("", error=faked.message)
        before, after = ({key: each.get(key) for key in sorted(self._shown)} for each in (self.state, faked.state))
        self._untold += filter(None, _changes(before, after))
        self.state = faked.state
        return Stub("", returns=faked.value, error=faked.error)


def _changes(before: Json, after: Json) -> tuple[Json, Json]:
    """Two merges that make the one into the other. No merge takes a key away, so the first clears its object."""
    cleared: Json = {}
    changed: Json = {}
    for key, new in after.items():
        old = before.get(key)
        if key in before and same_json(old, new):
            continue
        changed[key] = new
        if isinstance(old, dict) and isinstance(new, dict):
            inner, changed[key] = _changes(old, new) if old.keys() <= new.keys() else (None, new)
            if inner != {}:
                cleared[key] = inner
    return cleared, changed


def with_state(case: Case, transcript: Transcript) -> Transcript:
    """For a run that does not say what state each step left: what the stubs make of its calls, as far as they know."""
    if not state_keys(case) or any(turn.state is not None for turn in transcript.turns):
        return transcript
    stubs = Stubs(case, check_arguments=False)
    turns: list[Turn] = []
    openers = [turn for turn in transcript.turns if turn.step]
    for number, step in enumerate(map(Conversation, transcript.steps())):
        for call in step.calls:
            if not (call.held or call.malformed or call.hosted) and (call.took_effect or stubs.would_fail(call)):
                stubs.answer(call)
        turns += step.turns if stubs.has_missed_a_fake else step.ending_with(state=stubs.changed_state()).turns
        turns += openers[number : number + 1]
    return replace(transcript, turns=tuple(turns))
