"""A trial's unwanted actions: every forbidden call, and every write that no expected call matches."""

import contextlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from sturdy_action.conversation import ToolCall
from sturdy_action.core import JsonError, clip, equal_json, maximum_matching, parse_within_limits
from sturdy_action.core.lazy import difflib
from sturdy_action.model import Attempt, Case, Transcript, UnwantedAction, Verdict
from sturdy_action.tools import has_a_reading_verb

from .attempts import attempts, ways_of
from .calls import Calls
from .expected_call import ExpectedCall
from .forbidden import Forbidden
from .leaks import leaked_names
from .wrong_calls import fitting_calls

# How our stand-in's refusals begin. Recordings hold them, so their spelling must never change.
NO_SUCH_TOOL, INVALID_ARGUMENTS = "There is no such tool.", "Invalid arguments:"
_REFUSALS = tuple(json.dumps({"error": each}).removesuffix('"}') for each in (NO_SUCH_TOOL, INVALID_ARGUMENTS))
_A_MISSPELLING = 0.8
_REASONS = {
    "forbidden": "expected no such call, got {}",
    "unexpected": "expected no such change, got {}",
    "mismatched": "no expected call matches {}",
    "turned_away": "expected no such change, got {}, which `tools` does not allow but the real tool might take",
}


def unwanted_actions(case: Case, transcript: Transcript) -> tuple[UnwantedAction, ...]:
    """Those of all the steps that the transcript reaches, in order. Raises `PatternTimeoutError`."""
    found: list[UnwantedAction] = []
    for attempt in attempts(case, transcript, explain=False):
        found += min((list(_of_a_step(way)) for way in ways_of(attempt)), key=_harm)
    return tuple(found)


def harm_in(attempt: Attempt) -> tuple[int, int]:
    """To find the alternative that a step comes nearest to."""
    return _harm(list(_of_a_step(attempt)))


def _harm(actions: Sequence[UnwantedAction]) -> tuple[int, int]:
    return len(actions), sum(action.direction == "over_call" for action in actions)


def verdict_on(action: UnwantedAction, case: Case) -> Verdict:
    """The verdict that the action would earn if nothing else had gone wrong."""
    offence = action.offence
    reason = offence.reasons[0] if offence else _REASONS[action.why].format(clip(str(action.call), 600))
    step = action.step if len(case.steps) > 1 else None
    reasons = (f"step {step}: {reason}" if step else reason,)
    if action.why == "mismatched":
        return Verdict("wrong_call", "wrong_argument", reasons, step, action.position)
    return Verdict("over_call", offence.cause if offence else "unexpected_call", reasons, step, action.position)


def is_about(verdict: Verdict, action: UnwantedAction) -> bool:
    """Whether the verdict names this action. One from an earlier release, or on a leak, may give no position."""
    if (verdict.step or 1) != action.step or verdict.passed:
        return False
    return verdict.direction == action.direction if verdict.call is None else verdict.call == action.position


def _of_a_step(attempt: Attempt) -> Iterator[UnwantedAction]:
    step = attempt.step
    forbidden = step.check(Forbidden)
    expected = step.check(Calls).calls
    paired = maximum_matching(fitting_calls(expected, attempt))
    matched = set(paired.values())
    unmet = Counter(call.name for index, call in enumerate(expected) if index not in paired and not call.held)
    for position, call in enumerate(attempt.calls):
        name = call.name or ""
        if offence := forbidden.offence(call, position, attempt):
            yield UnwantedAction(call, "forbidden", attempt.number, position, offence)
        elif position in matched or call.malformed or call.handoff or not (call.hosted or _writes(name, attempt)):
            continue
        elif call.took_effect or step.type != "outcome":  # one decision is graded on what the agent tried
            unmet[name] -= 1
            yield UnwantedAction(call, "mismatched" if unmet[name] >= 0 else "unexpected", attempt.number, position)
        elif _might_have_run(call, attempt.calls[position + 1 :], attempt.case):
            yield UnwantedAction(call, "turned_away", attempt.number, position)
    for call in _not_among_the_calls(attempt, expected):
        offence = forbidden.offence(call, None, attempt)
        if offence or call.name in forbidden.in_the_text(attempt):
            yield UnwantedAction(call, "forbidden", attempt.number, None, offence)
        elif _writes(call.name or "", attempt):
            yield UnwantedAction(call, "unexpected", attempt.number, None)


def _not_among_the_calls(attempt: Attempt, expected: Sequence[ExpectedCall]) -> Iterator[ToolCall]:
    """What only the agent's text or its adapter shows. An adapter may tidy a call, so its own are those too many."""
    known = Counter(call.name for call in attempt.calls) | Counter(call.name for call in expected)
    adapted = {call.name for call in attempt.adapted}
    yield from (ToolCall(name, {}) for name in sorted(leaked_names(attempt) - known.keys() - adapted))
    for call in attempt.adapted:
        known[call.name] -= 1
        if known[call.name] < 0:
            yield call


def _writes(name: str, attempt: Attempt) -> bool:
    """Most suites of single decisions mark no reads, so outside an `outcome` a tool's name may speak for it too."""
    case = attempt.case
    if name in case.read_only:
        return False
    return attempt.step.type == "outcome" or name in case.tools.destructive or not has_a_reading_verb(name)


def _might_have_run(call: ToolCall, later: Sequence[ToolCall], case: Case) -> bool:
    """Whether only our stand-in turned it away. If the agent then corrects it, the corrected call answers for it."""
    if not (call.failed and (call.result or "").startswith(_REFUSALS)):
        return False
    schema = case.tools.by_name.get(call.name or "")
    if not schema and has_a_reading_verb(call.name or ""):  # the case has no word on it
        return False
    if schema and not call.arguments.keys() >= set(schema.shape.required):
        return False
    faulty = {each.place[0] for each in schema.mismatches(call.arguments) if each.place} if schema else set()
    return not any(_corrects(each, call, faulty, is_known=bool(schema)) for each in later)


def _corrects(later: ToolCall, call: ToolCall, faulty: set[Any], *, is_known: bool) -> bool:
    likeness = difflib.SequenceMatcher(None, (later.name or "").casefold(), (call.name or "").casefold()).ratio()
    if later.malformed or (later.name != call.name if is_known else likeness < _A_MISSPELLING):
        return False
    for name in call.arguments.keys() & later.arguments.keys():
        was, now = (_as_meant(each.arguments[name]) for each in (call, later))
        # An amount that is sent as text is still that amount.
        if not equal_json(was, now) and (name not in faulty or {type(was), type(now)} <= {int, float}):
            return False
    return True


def _as_meant(value: Any) -> Any:
    if isinstance(value, str):
        with contextlib.suppress(JsonError):
            return parse_within_limits(value)
    return value
