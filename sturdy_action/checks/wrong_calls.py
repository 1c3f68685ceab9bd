"""Whether the calls that were made pair up with the expected ones, and if not, how the nearest differ."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from sturdy_action.conversation import ToolCall
from sturdy_action.core import can_pair_in_order, clip, count, maximum_matching
from sturdy_action.model import Attempt, Fault, Verdict
from sturdy_action.tools import Shape

from .attempts import answered_before
from .expected_call import ExpectedCall

_MOST_REASONS = 8
_UNEXPLAINED = Fault(None, "")

_Answered = list[set[str | None]]


def wrong_calls(expected: Sequence[ExpectedCall], attempt: Attempt, *, ordered: bool) -> Verdict | None:
    if not (found := call_faults(expected, attempt, _MOST_REASONS, ordered=ordered)):
        return None
    if not attempt.explain:
        return Verdict("wrong_call")
    told: list[str] = []
    for fault in found:  # one reason for an argument, however much in it is wrong
        told.append(f"{told.pop()}; {fault.reason}" if fault.continues else fault.reason)
    reasons = tuple(clip(reason, 600) for reason in told[:_MOST_REASONS])
    return Verdict("wrong_call", found[0].cause, reasons, call=found[0].call)


def call_faults(expected: Sequence[ExpectedCall], attempt: Attempt, most: int, *, ordered: bool) -> list[Fault]:
    """It explains no more than `most` of the expected calls."""
    made = attempt.calls
    # The positions of the calls that count, and of those among them that need an expected call to answer for them.
    counted = binding = list(range(len(made)))
    if attempt.step.type == "outcome":
        # A step that says what must wait for approval says all that may.
        counts_held = any(each.held for each in (*expected, *_of_the_alternatives(attempt)))
        counted = [n for n in counted if made[n].took_effect or (counts_held and made[n].held)]
        binding = [n for n in counted if attempt.is_a_change(replace(made[n], held=False))]
    options = fitting_calls(expected, attempt)
    required = [index for index, each in enumerate(expected) if not each.optional]
    paired = maximum_matching(options, first=required)
    used = set(paired.values())
    if not (paired.keys() >= set(required) and used.issuperset(binding)):
        if not attempt.explain:
            return [_UNEXPLAINED]
        unpaired = [each for index, each in enumerate(expected) if index not in paired]
        spare = [n for n in counted if n not in used]
        found = list(_of_the_unpaired(sorted(unpaired, key=lambda each: each.optional)[:most], spare, binding, attempt))
        if len(binding) > len(expected) or not found:
            found += [Fault("extra_call", _too_many(len(expected), made[n], attempt), n) for n in spare[:3]]
        return found or [_UNEXPLAINED]  # no faults would mean a pass
    if not ordered or can_pair_in_order(options, required, binding):
        return []
    in_turn = sorted(used)
    place, index = next((n, index) for n, index in zip(in_turn, sorted(paired), strict=True) if n not in options[index])
    reason = f"out of order: expected {expected[index]} as call {place + 1}, got {made[place]}"
    return [Fault("wrong_order", reason, place)]


def _of_the_alternatives(attempt: Attempt) -> Iterator[ExpectedCall]:
    for way in attempt.case.steps[attempt.number - 1].alternatives:
        yield from (call for check in way.checks for call in getattr(check, "calls", ()))


def _too_many(expected: int, call: ToolCall, attempt: Attempt) -> str:
    if call.held:
        return f"{call} waits for approval too, and no call with `held: true` is left for it"
    return f"expected {count(expected, 'call')}, got {len(attempt.calls)}; not wanted: {_unwanted(call, attempt)}"


def fitting_calls(expected: Sequence[ExpectedCall], attempt: Attempt) -> list[list[int]]:
    """For each expected call, the positions of the calls that could answer for it."""
    made = attempt.calls
    answered = answered_before(attempt) if any(each.after for each in expected) else []
    shapes = {n: shape for n, call in enumerate(made) if (shape := _shape_if_valid(call, attempt)) is not None}
    return [
        [
            n
            for n, shape in shapes.items()
            if each.fits(made[n], shape) and _fares_as(each, made[n], attempt) and not _too_early(each, n, answered)
        ]
        for each in expected
    ]


def _fares_as(expected: ExpectedCall, call: ToolCall, attempt: Attempt) -> bool:
    return attempt.step.type != "outcome" or expected.has_the_fate_of(call)


def _shape_if_valid(call: ToolCall, attempt: Attempt) -> Shape | None:
    schema = attempt.case.tools.by_name.get(call.name or "")
    if not schema or call.hosted or call.malformed:
        return None
    # A result that is no failure shows that the tool took the call, whatever its schema says.
    was_taken = attempt.step.type == "outcome" and call.result is not None
    return schema.shape if was_taken or not schema.mismatches(call.arguments) else None


def _too_early(expected: ExpectedCall, position: int, answered: _Answered) -> list[str]:
    """The tools in `after` that had not answered when this call was made."""
    return [name for name in expected.after if name not in answered[position]]


def _of_the_unpaired(
    unpaired: list[ExpectedCall], spare: list[int], binding: list[int], attempt: Attempt
) -> Iterator[Fault]:
    """Sets each unpaired expected call beside the nearest spare one, which it takes out of `spare`."""
    made = attempt.calls
    missing = []
    for expected in unpaired:
        same_tool = [n for n in spare if made[n].name == expected.name and not (made[n].hosted or made[n].malformed)]
        same_tool = [n for n in same_tool if _fares_as(expected, made[n], attempt)]
        same_tool = [n for n in same_tool if n in binding] if expected.optional else same_tool
        if same_tool and (schema := attempt.case.tools.by_name.get(expected.name)):
            explained = {n: expected.explain(made[n], schema) for n in same_tool}
            nearest = min(same_tool, key=lambda n: sum(not fault.continues for fault in explained[n]))
            spare.remove(nearest)
            yield from (replace(fault, call=nearest) for fault in explained[nearest])
            if expected.after and (early := _too_early(expected, nearest, answered_before(attempt))):
                yield Fault(
                    "wrong_order", f"{expected.name} was called before {' and '.join(early)} had returned", nearest
                )
        elif not expected.optional:
            missing.append(expected)
    spare[:] = [n for n in spare if n in binding]
    for expected in missing:
        if spare:
            reason = f"expected {expected}, got {_unwanted(made[spare[0]], attempt)}"
            yield Fault("wrong_tool", reason, spare.pop(0), missing=expected.in_words())
        else:
            yield Fault("missing_call", f"expected {expected}, got no such call", missing=expected.in_words())


def _unwanted(call: ToolCall, attempt: Attempt) -> str:
    if call.hosted:
        return f"the provider's own tool {call}"
    return str(call) if call.name in attempt.case.tools.by_name else f"the unknown tool {call}"
