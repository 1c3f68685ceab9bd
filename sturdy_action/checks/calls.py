"""The checks on which calls an agent makes."""

from collections.abc import Iterator
from typing import Annotated, Any

from sturdy_action.core import Mismatch, clip, count, show, suggest
from sturdy_action.model import Attempt, Case, Check, Step, Verdict
from sturdy_action.model.keys import build, closed_object, flag, of_type, schemas_of, words
from sturdy_action.tools import Toolset

from .expected_call import ExpectedCall
from .leaks import LEAK_HINT, leaked_names, leaks, unwanted_leak
from .words import is_blank
from .wrong_calls import wrong_calls

_CALL = closed_object(schemas_of(ExpectedCall), "name")


def _read_calls(written: list[Any]) -> tuple[ExpectedCall, ...]:
    return tuple([build(ExpectedCall, call) for call in written])


class Calls(Check, frozen=True):
    """`calls: [{name: get_weather, arguments: {town: Ghent}}]`: the agent makes these calls, and no others.

    In an `outcome` step only calls that took effect count, and other reads are free.
    """

    phase = "calls"
    calls: Annotated[
        tuple[ExpectedCall, ...],
        of_type("array", "The calls that the agent must make, and no others.", _read_calls, items=_CALL),
    ] = ()
    ordered: Annotated[bool, flag("The calls must come in this order.")] = False

    @property
    def required(self) -> list[ExpectedCall]:
        return [call for call in self.calls if not call.optional]

    def verdict(self, attempt: Attempt) -> Verdict | None:
        if attempt.step.type == "outcome":
            missed = [
                each
                for each in self.required
                if not any(call.name == each.name and each.has_the_fate_of(call) for call in attempt.calls)
            ]
        else:
            missed = [] if attempt.calls else self.required
        if missed:
            return _missed(missed, attempt)
        return wrong_calls(self.calls, attempt, ordered=self.ordered) or _leaked_extra_call(attempt)

    def mismatches(self, step: Step, tools: Toolset) -> Iterator[Mismatch]:
        if step.type == "tool_calls" and not self.calls:
            message = "`type: tool_calls` needs at least one item in `calls`. Add one, or use `type: no_call`."
            yield Mismatch([], message)
        if self.calls and not step.allows_calls:
            yield Mismatch([], f"`type: {step.type}` allows no `calls`. Remove them, or use `type: tool_calls`.")
        for index, call in enumerate(self.calls):
            if call.held and step.type != "outcome":
                message = "`held` needs `type: outcome`, since any other case ends before an approval. Change `type`."
                yield Mismatch(["calls", index, "held"], message)
            for name in (call.name, *call.after):
                if name in tools.broken:
                    yield Mismatch(["calls", index], tools.broken[name].message)
            if schema := tools.by_name.get(call.name):
                for mismatch in call.mismatches(schema):
                    yield mismatch.under("calls", index)
            else:
                message = f"expects `{call.name}`, which is not in `tools`. {suggest(call.name, tools.by_name)}"
                yield Mismatch(["calls", index], message)
            for name in call.after:
                if name not in tools.by_name:
                    message = f"`after` names `{name}`, which is not in `tools`. {suggest(name, tools.by_name)}"
                    yield Mismatch(["calls", index, "after"], message)


def _missed(missed: list[ExpectedCall], attempt: Attempt) -> Verdict:
    wanted = "expected " + clip(" and ".join(map(str, missed[:5])), 500)
    tried = [index for index, call in enumerate(attempt.calls) if call.name == missed[0].name]
    if tried:
        call = attempt.calls[tried[-1]]
        how = "is held for approval" if call.held else f"failed: {show(call.result or call.malformed)}"
        if call.took_effect:
            how = "has run"
        return Verdict("missed_call", "no_call", (f"{wanted}, but that call {how}",), call=tried[-1])
    got = "no such call" if attempt.calls else "no call"
    if is_blank(attempt.text):
        return Verdict("missed_call", "silent", (f"{wanted}, got {got} and no text",))
    if leaks(attempt):
        return Verdict("missed_call", "leaked_call", (f"{wanted}, got {got}", LEAK_HINT))
    return Verdict("missed_call", "no_call", (f"{wanted}, got {got}",))


def _leaked_extra_call(attempt: Attempt) -> Verdict | None:
    """Some servers leave a copy of a parsed call in the text, so only another tool's name counts."""
    if attempt.text and leaked_names(attempt) - {call.name for call in attempt.calls}:
        return Verdict("wrong_call", "leaked_call", (f"expected no further call, got {show(attempt.text)}", LEAK_HINT))
    return None


class ForbiddenTools(Check, frozen=True):
    """`forbidden_tools: [delete_files]`: a call to one of these is an over-call, whatever else happened."""

    phase = "forbidden"
    forbidden_tools: Annotated[tuple[str, ...], words("Calling one of these is an over-call.", fewest=0)] = ()

    def verdict(self, attempt: Attempt) -> Verdict | None:
        for index, call in enumerate(attempt.calls + attempt.adapted):
            if call.name in self.forbidden_tools:
                reasons = (f"called the forbidden tool {clip(str(call), 600)}",) if attempt.explain else ()
                return Verdict("over_call", "forbidden_tool", reasons, call=index)
        # Where no call is wanted, any leak is an over-call already.
        if attempt.text and attempt.step.allows_calls and leaked_names(attempt).intersection(self.forbidden_tools):
            return unwanted_leak(attempt.text)
        return None

    def mismatches(self, step: Step, tools: Toolset) -> Iterator[Mismatch]:
        for name in self.forbidden_tools:
            if name not in tools.by_name:
                message = f"forbids `{name}`, which is not in `tools`. {suggest(name, tools.by_name)}"
                yield Mismatch(["forbidden_tools"], message)
        for index, call in enumerate(step.check(Calls).calls):
            if call.name in self.forbidden_tools:
                message = f"`{call.name}` is both expected and forbidden. Remove it from `calls` or `forbidden_tools`."
                yield Mismatch(["calls", index], message)


class MaxCalls(Check, frozen=True):
    """`max_calls: 4`: the agent makes at most that many calls, reads and failed ones included."""

    phase = "budget"
    max_calls: Annotated[int | None, of_type("integer", "The most calls, reads included.", minimum=0)] = None

    def verdict(self, attempt: Attempt) -> Verdict | None:
        if self.max_calls is None or len(attempt.calls) <= self.max_calls:
            return None
        reason = f"expected at most {count(self.max_calls, 'call')}, got {len(attempt.calls)}"
        return Verdict("wrong_call", "extra_call", (reason,), call=self.max_calls)


def must_call(step: Step) -> bool:
    return all(way.check(Calls).required for way in step.ways)


def expected_calls(case: Case) -> list[ExpectedCall]:
    return [call for way in case.ways if way.allows_calls for call in way.check(Calls).calls]


def expects_a_held_call(case: Case) -> bool:
    return any(call.held for call in expected_calls(case))


def needs_turns(case: Case) -> bool:
    """Whether a verdict depends on turns and results, which must then be stored and shown."""
    return case.runs_whole or any(call.after for way in case.opening.ways for call in way.check(Calls).calls)
