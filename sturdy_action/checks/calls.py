from collections.abc import Iterator
from typing import Annotated, Any

from sturdy_action.core import Mismatch, clip, count, show, suggest
from sturdy_action.model import Attempt, Cause, Check, Step, ToolCall, Verdict, build, closed_object, flag, of_type
from sturdy_action.model.keys import schemas_of
from sturdy_action.tools import Toolset

from .expected_call import ExpectedCall
from .leaks import LEAK_HINT, leaked_names, leaks
from .pairing import maximum_matching
from .words import is_blank

_MOST_REASONS = 8
_CALL = closed_object(schemas_of(ExpectedCall), "name")


def _read_calls(written: list[Any]) -> tuple[ExpectedCall, ...]:
    return tuple([build(ExpectedCall, call) for call in written])


class Calls(Check, frozen=True):
    """`calls: [{name: get_weather, arguments: {town: Ghent}}]`: the agent makes these calls, and no others."""

    phase = "calls"
    calls: Annotated[
        tuple[ExpectedCall, ...],
        of_type("array", "The calls that the agent must make, and no others.", _read_calls, items=_CALL),
    ] = ()
    ordered: Annotated[bool, flag("The calls must come in this order.")] = False

    def verdict(self, attempt: Attempt) -> Verdict | None:
        if not attempt.calls:
            return self._missed(attempt.text) if self.calls else None
        return self._wrong(attempt) or _leaked_extra_call(attempt)

    def _missed(self, text: str) -> Verdict:
        wanted = "expected " + clip(" and ".join(map(str, self.calls[:5])), 500)
        if is_blank(text):
            return Verdict("missed_call", "silent", (f"{wanted}, got no call and no text",))
        if leaks(text):
            return Verdict("missed_call", "leaked_call", (f"{wanted}, got no call", LEAK_HINT))
        return Verdict("missed_call", "no_call", (f"{wanted}, got no call",))

    def _wrong(self, attempt: Attempt) -> Verdict | None:
        made, tools = attempt.calls, attempt.tools
        valid = [
            (number, call, schema.shape)
            for number, call in enumerate(made)
            if (schema := tools.by_name.get(call.name or "")) and not (call.hosted or schema.mismatches(call.arguments))
        ]
        options = [[number for number, call, shape in valid if each.fits(call, shape)] for each in self.calls]
        paired = maximum_matching(options)
        if len(paired) < len(self.calls) or len(paired) < len(made):
            if not attempt.explain:
                return Verdict("wrong_call")
            found = self._explain(made, tools, paired)[:_MOST_REASONS]
            return Verdict("wrong_call", found[0][0], tuple(clip(reason, 600) for _, reason in found))
        for place, fitting in enumerate(options if self.ordered else ()):
            if place not in fitting:
                reason = f"out of order: expected {self.calls[place]} as call {place + 1}, got {made[place]}"
                return Verdict("wrong_call", "wrong_order", (reason,))
        return None

    def _explain(self, made: tuple[ToolCall, ...], tools: Toolset, paired: dict[int, int]) -> list[tuple[Cause, str]]:
        """How each unpaired expected call differs from the nearest spare one."""
        spare = [call for index, call in enumerate(made) if index not in paired.values()]
        found: list[tuple[Cause, str]] = []
        missing = []
        for expected in [each for index, each in enumerate(self.calls) if index not in paired][:_MOST_REASONS]:
            same_tool = [n for n, call in enumerate(spare) if call.name == expected.name and not call.hosted]
            if same_tool and (schema := tools.by_name.get(expected.name)):
                candidates = ((expected.explain(spare[n], schema), n) for n in same_tool)
                reasons, nearest = min(candidates, key=lambda candidate: len(candidate[0]))
                found += reasons
                del spare[nearest]
            else:
                missing.append(expected)
        for expected in missing:
            if spare:
                found.append(("wrong_tool", f"expected {expected}, got {_unwanted(spare.pop(0), tools)}"))
            else:
                found.append(("missing_call", f"expected {expected}, got no such call"))
        if len(made) > len(self.calls):
            numbers = f"expected {count(len(self.calls), 'call')}, got {len(made)}"
            found += [("extra_call", f"{numbers}; not wanted: {_unwanted(call, tools)}") for call in spare[:3]]
        return found

    def mismatches(self, step: Step, tools: Toolset) -> Iterator[Mismatch]:
        if step.wants_calls and not self.calls:
            message = "`type: tool_calls` needs at least one item in `calls`. Add one, or use `type: no_call`."
            yield Mismatch([], message)
        if self.calls and not step.wants_calls:
            yield Mismatch([], f"`type: {step.type}` allows no `calls`. Remove them, or use `type: tool_calls`.")
        for index, call in enumerate(self.calls):
            if schema := tools.by_name.get(call.name):
                for mismatch in call.mismatches(schema):
                    yield mismatch.under("calls", index)
            else:
                message = f"expects `{call.name}`, which is not in `tools`. {suggest(call.name, tools.by_name)}"
                yield Mismatch(["calls", index], message)


def ordered_calls(step: Step) -> int:
    """How many calls the step expects in a fixed order."""
    check = step.check(Calls)
    return len(check.calls) if check.ordered else 0


def _unwanted(call: ToolCall, tools: Toolset) -> str:
    if call.hosted:
        return f"the provider's own tool {call}"
    return str(call) if call.name in tools.by_name else f"the unknown tool {call}"


def _leaked_extra_call(attempt: Attempt) -> Verdict | None:
    """Some servers leave a copy of a parsed call in the text, so only another tool's name counts."""
    if leaks(attempt.text) and leaked_names(attempt.text) - {call.name for call in attempt.calls}:
        return Verdict("wrong_call", "leaked_call", (f"expected no further call, got {show(attempt.text)}", LEAK_HINT))
    return None
