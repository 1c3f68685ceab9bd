"""Whether the calls that were made are the expected ones, and if not, how the nearest differ."""

from __future__ import annotations

from sturdy_action.core import clip, count
from sturdy_action.replies import Call
from sturdy_action.suite import Case, ExpectedCall, dotted

from .arguments import mismatches
from .pairing import maximum_matching
from .verdicts import Verdict

_MOST_REASONS = 8


def wrong_calls(case: Case, calls: tuple[Call, ...]) -> Verdict | None:
    wanted = case.expected["calls"]
    valid = [_is_valid(case, call) for call in calls]
    if len(wanted) == len(calls) and all(valid):
        for expected, call in zip(wanted, calls, strict=True):
            if not _fits(case, expected, call):
                break
        else:
            return None
    options = [[n for n, call in enumerate(calls) if valid[n] and _fits(case, each, call)] for each in wanted]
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


def _is_valid(case: Case, call: Call) -> bool:
    tool = case.tools.by_name.get(call.name or "")
    return tool is not None and not call.hosted and not tool.flaws(call.arguments)


def _fits(case: Case, expected: ExpectedCall, call: Call) -> bool:
    if call.name != expected["name"]:
        return False
    return next(mismatches(expected, call.arguments, case.tools.by_name[call.name].shape), None) is None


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
