"""What the tools say in one trial."""

from collections import Counter
from typing import Any

from msgspec.structs import replace

from sturdy_action.checks import INVALID_ARGUMENTS, NO_SUCH_TOOL
from sturdy_action.conversation import ToolCall
from sturdy_action.core import dotted, suggest
from sturdy_action.model import Case, Stub, Transcript

from .stopping import stop_rule

_WITHOUT_A_STUB = Stub("", returns={"ok": True})


class Stubs:
    """Answers one trial's calls. It uses the case's tools and stubs, and nothing that the case expects."""

    def __init__(self, case: Case, *, check_arguments: bool = True, is_a_model: bool = False) -> None:
        self._tools = case.tools
        self._stubs_for = case.stubs_for
        self._check_arguments = check_arguments
        # A bare model has no tools but the case's, so a name that it makes up is no unwanted action.
        self._unknown = "No tool has that name." if is_a_model else NO_SUCH_TOOL
        self._used: Counter[int] = Counter()
        self._answered = 0
        # Whether the last answer used up one of a stub's `times`, so that the next may differ.
        self.has_moved_on = False

    def answer(self, call: ToolCall, *, is_checked: bool = False) -> tuple[ToolCall, Any]:
        """The call with its result, and that result as a JSON value.

        `is_checked`: the agent's own tool has accepted the arguments, so the case's schema has no say.
        """
        self._answered += 1
        self.has_moved_on = False
        error = self._refusal(call) if self._check_arguments and not is_checked else None
        stub = Stub("", error=error) if error else self._stub(call)
        given = stub or _WITHOUT_A_STUB
        return replace(call, result=given.text, failed=bool(given.error), no_stub=stub is None), given.value

    def has_stub(self, call: ToolCall) -> bool:
        """Whether one of the case's own would answer this call now."""
        unspent = (stub for stub in self._stubs_for(call.name, call.arguments) if self._used[id(stub)] != stub.times)
        return any(stub.fits(call.name, call.arguments, self._tools) for stub in unspent)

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
        for stub in self._stubs_for(call.name, call.arguments):
            fits = stub.call == self._answered or stub.fits(call.name, call.arguments, self._tools)
            if fits and self._used[id(stub)] != stub.times:
                self._used[id(stub)] += 1
                self.has_moved_on = stub.times is not None
                return stub
        return None


def with_stubbed_results(case: Case, transcript: Transcript) -> Transcript:
    """A made-up run, with the results that its calls would have got before the agent was stopped."""
    if not stop_rule(case).awaits_an_answer:
        return transcript
    stubs = Stubs(case)
    return transcript.with_calls(lambda call: stubs.answer(call)[0] if call.is_open else call)
