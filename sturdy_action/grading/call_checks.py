"""Whether the calls that were made are the expected ones, and if not, how the nearest differ."""

from __future__ import annotations

from sturdy_action.core import clip, count
from sturdy_action.replies import Call
from sturdy_action.suite import Case, ExpectedCall, Shape, dotted

from .arguments import fits, mismatches
from .pairing import maximum_matching
from .verdicts import Verdict

_MOST_REASONS = 8


def wrong_calls(case: Case, calls: tuple[Call, ...]) -> Verdict | None:
    wanted, tools = case.expected["calls"], case.tools.by_name
    valid = [
        (number, call, tool.shape)
        for number, call in enumerate(calls)
        if (tool := tools.get(call.name or "")) and not call.hosted and not tool.flaws(call.arguments)
    ]
    if len(wanted) == len(calls) == len(valid) and _pair_up_at_once(case, valid[:]):
        return None
    options = [
        [number for number, call, shape in valid if call.name == each["name"] and fits(each, call.arguments, shape)]
        for each in wanted
    ]
    paired = maximum_matching(options)
    if len(paired) < len(wanted) or len(paired) < len(calls):
        return _explain(case, calls, paired)
    if "ordered" not in case.expected:
        return None
    place = next(index for index, fitting in enumerate(options) if index not in fitting)
    reason = f"out of order: expected {expected_call(wanted[place])} as call {place + 1}, got {calls[place]}"
    return Verdict("wrong_call", "wrong_order", (reason,))


def expected_call(call: ExpectedCall) -> str:
    shown = str(Call(call["name"], call.get("arguments", {})))
    if matched := ", ".join(f"{name}=…" for name in call.get("arguments_match", ())):
        return f"{shown[:-1]}{', ' if 'arguments' in call else ''}{matched})"
    return shown


def _pair_up_at_once(case: Case, waiting: list[tuple[int, Call, Shape]]) -> bool:
    """Whether taking the first call that fits pairs them all. If not, a true matching may still."""
    is_ordered = "ordered" in case.expected
    for expected in case.expected["calls"]:
        for position, (_, call, shape) in enumerate(waiting):
            if call.name == expected["name"] and fits(expected, call.arguments, shape):
                del waiting[position]
                break
            if is_ordered:
                return False
        else:
            return False
    return True


def _explain(case: Case, calls: tuple[Call, ...], paired: dict[int, int]) -> Verdict:
    wanted, used = case.expected["calls"], set(paired.values())
    spare = [call for index, call in enumerate(calls) if index not in used]
    found: list[tuple[str, str]] = []
    missing = []
    for expected in [each for index, each in enumerate(wanted) if index not in paired][:_MOST_REASONS]:
        same_tool = [n for n, call in enumerate(spare) if call.name == expected["name"] and not call.hosted]
        if same_tool and expected["name"] in case.tools.by_name:
            differences, nearest = min(((_differences(case, expected, spare[n]), n) for n in same_tool), key=_size)
            found += differences
            del spare[nearest]
        else:
            missing.append(expected)
    for expected in missing:
        got = _unwanted(case, spare.pop(0)) if spare else None
        found.append(
            (
                "wrong_tool" if got else "missing_call",
                f"expected {expected_call(expected)}, got {got or 'no such call'}",
            )
        )
    if len(calls) > len(wanted):
        numbers = f"expected {count(len(wanted), 'call')}, got {len(calls)}"
        found += [("extra_call", f"{numbers}; not wanted: {_unwanted(case, call)}") for call in spare[:3]]
    return Verdict("wrong_call", found[0][0], tuple(clip(reason, 600) for _, reason in found[:_MOST_REASONS]))


def _size(candidate: tuple[list[tuple[str, str]], int]) -> int:
    return len(candidate[0])


def _unwanted(case: Case, call: Call) -> str:
    if call.hosted:
        return f"the provider's own tool {call}"
    return str(call) if call.name in case.tools.by_name else f"the unknown tool {call}"


def _differences(case: Case, expected: ExpectedCall, call: Call) -> list[tuple[str, str]]:
    """A cause and a reason for each argument that is off. The case's words are preferred to the schema's."""
    tool, name = case.tools.by_name[expected["name"]], expected["name"]
    found = {
        each.path: ("forbidden_argument" if each.kind == "forbidden" else "wrong_argument", str(each))
        for each in mismatches(expected, call.arguments, tool.shape)
    }
    explained = {path[0] for path in found}
    for place, message in tool.flaws(call.arguments):
        if not place or place[0] not in explained:
            found[tuple(place)] = ("wrong_argument", message)
    return [(cause, f"{name}{dotted(path)}: {message}") for path, (cause, message) in found.items()]
