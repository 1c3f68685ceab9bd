"""The checks on which calls an agent makes."""

from collections.abc import Iterator
from typing import Annotated

from sturdy_action.core import Mismatch, Place, clip, count, show
from sturdy_action.model import Attempt, Case, Check, Step, Verdict
from sturdy_action.model.keys import flag, of_type
from sturdy_action.tools import Toolset

from .expected_call import ExpectedCall, calls_key
from .leaks import LEAK_HINT, leaked_names, leaks
from .words import is_blank
from .wrong_calls import wrong_calls


class Calls(Check, frozen=True):
    """`calls: [{name: get_weather, arguments: {town: Ghent}}]`: the agent makes these calls, and no others.

    In an `outcome` step only calls that took effect count, and other reads are free.
    """

    phase = "calls"
    calls: Annotated[tuple[ExpectedCall, ...], calls_key("The calls that the agent must make, and no others.")] = ()
    ordered: Annotated[bool, flag("The calls must come in this order.")] = False

    @property
    def required(self) -> list[ExpectedCall]:
        return [call for call in self.calls if not call.optional]

    def in_words(self) -> list[str]:
        order = ["those calls come in that order"] if self.ordered else []
        return [*(f"it calls {call.in_words()}" for call in self.calls), *order]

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
            yield from (each.under("calls", index) for each in call.mismatches(tools))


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


class MaxCalls(Check, frozen=True):
    """`max_calls: 4`: the agent makes at most that many calls, reads and failed ones included."""

    phase = "budget"
    max_calls: Annotated[int | None, of_type("integer", "The most calls, reads included.", minimum=0)] = None

    def in_words(self) -> list[str]:
        return [f"it makes at most {count(self.max_calls or 0, 'call')}"]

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


def free_reads(case: Case) -> Iterator[tuple[Place, ExpectedCall]]:
    """The optional reads of its outcomes, with their places in the case. Any other call to such a tool passes too."""
    for number, step in enumerate(case.steps):
        for position, way in enumerate(step.ways):
            place: Place = ["then", number - 1, "expected"] if number else ["expected"]
            place = [*place, "any_of", position] if step.alternatives else place
            for index, call in enumerate(way.check(Calls).calls if way.type == "outcome" else ()):
                if call.optional and call.name in case.read_only:
                    yield [*place, "calls", index], call
