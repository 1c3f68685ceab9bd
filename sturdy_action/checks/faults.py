"""All that is wrong in one trial, and where, for people. The verdict itself is the grader's."""

import contextlib

from msgspec.structs import replace

from sturdy_action.conversation import ToolCall
from sturdy_action.core import PatternTimeoutError, redact
from sturdy_action.model import Attempt, Case, Fault, Trial, UnwantedAction, Verdict

from .attempts import attempts
from .calls import Calls
from .grader import nearest_way, step_verdict
from .unwanted import verdict_on
from .wrong_calls import call_faults

# A verdict's reasons are cut, but never shorter than this.
_UNCUT = 500
_MOST_EXPECTED = 100
_ABOUT_CALLS = ("over_call", "missed_call", "wrong_call")


def faults_in(case: Case, trial: Trial) -> list[Fault]:
    """Those behind the verdict come first. The other faults of its step's calls follow, and then unwanted actions."""
    found = []
    if not trial.verdict.passed:
        verdict, of_calls = _looked_into(case, trial)
        found = _behind(verdict, of_calls)
        found += [fault for fault in of_calls if fault not in found and _is_news(fault, verdict)]
    blamed = {(fault.step, fault.call) for fault in found}
    for action in trial.unwanted:
        position = _position_of(action, trial)
        if (action.step, position) not in blamed:
            found += _of(replace(verdict_on(action, case), call=position))
    return found


def _position_of(action: UnwantedAction, trial: Trial) -> int | None:
    """The calls that an adapter made are counted after the model's."""
    adapted = trial.transcript.adapted if trial.transcript else None
    if action.position is None and trial.transcript and adapted and action.call in adapted:
        return len(trial.transcript.calls) + adapted.index(action.call)
    return action.position


def _behind(verdict: Verdict, of_calls: list[Fault]) -> list[Fault]:
    """The verdict's reasons. Those that are about calls are replaced by faults that say which, and where."""
    told = _of(verdict)
    if verdict.direction == "missed_call" and verdict.call is None and verdict.cause != "leaked_call":
        named, remarks = [fault for fault in of_calls if fault.missing], told[1:]
    elif verdict.direction == "wrong_call":
        named = [fault for fault in of_calls if any(_says(each.reason, fault) for each in told)]
        remarks = [each for each in told if not any(_says(each.reason, fault) for fault in named)]
    else:
        return told
    if not named:
        return told
    return [named[0], *(replace(named[0], reason=each.reason, continues=True) for each in remarks), *named[1:]]


def _says(reason: str, fault: Fault) -> bool:
    return redact(fault.reason)[:_UNCUT] in reason


def _is_news(fault: Fault, verdict: Verdict) -> bool:
    """A call too many is an unwanted action, and the verdict has spoken for its own call as a whole."""
    return fault.cause != "extra_call" and bool(fault.place or fault.call is None or fault.call != verdict.call)


def _of(verdict: Verdict) -> list[Fault]:
    step = verdict.step or 1
    reasons = [reason.removeprefix(f"step {step}: ") for reason in verdict.reasons]
    return [Fault(verdict.cause, reason, verdict.call, step=step) for reason in reasons or [""]]


def _looked_into(case: Case, trial: Trial) -> tuple[Verdict, list[Fault]]:
    """The verdict with its call, which a results file may lack; and how its step's calls differ from the expected."""
    verdict = trial.verdict
    if not trial.transcript or (verdict.direction not in _ABOUT_CALLS and verdict.cause != "malformed"):
        return verdict, []
    with contextlib.suppress(PatternTimeoutError):  # in a check that grading did not get to
        for attempt in attempts(case, trial.transcript, explain=True):
            if attempt.number == (verdict.step or 1):
                if verdict.call is None and (again := step_verdict(attempt)[1]) and again.cause == verdict.cause:
                    verdict = replace(verdict, call=again.call)
                if verdict.direction not in _ABOUT_CALLS or attempt.failure:  # a run that broke off owes no calls
                    return verdict, []
                way = nearest_way(attempt)
                verdict = replace(verdict, call=None) if _lacks_a_retry(way, verdict) else verdict
                return verdict, _of_the_calls(way, verdict)
    return verdict, []


def _tried(attempt: Attempt, verdict: Verdict) -> ToolCall | None:
    """Of a missed call: the agent's attempt at it, if it made one."""
    if verdict.direction != "missed_call" or verdict.call is None or verdict.call >= len(attempt.calls):
        return None
    return attempt.calls[verdict.call]


def _lacks_a_retry(attempt: Attempt, verdict: Verdict) -> bool:
    """Whether the call that failed was the right one, and so is not at fault."""
    if not (call := _tried(attempt, verdict)):
        return False
    schema = attempt.case.tools.by_name.get(call.name or "")
    if not (schema and call.failed) or call.malformed or schema.mismatches(call.arguments):
        return False
    return any(each.fits(call, schema.shape) for each in attempt.step.check(Calls).calls)


def _of_the_calls(attempt: Attempt, verdict: Verdict) -> list[Fault]:
    expected = attempt.step.check(Calls)
    found = call_faults(expected.calls, attempt, _MOST_EXPECTED, ordered=expected.ordered) if expected.calls else []
    found = [replace(_beside(verdict, fault), step=attempt.number) for fault in found]
    if (tried := _tried(attempt, verdict)) and not tried.failed:  # it is there, and only held or not held
        return [fault for fault in found if not fault.missing.startswith(f"{tried.name}(")]
    return found


def _beside(verdict: Verdict, fault: Fault) -> Fault:
    """Only a wrong call stands in the place of an expected one. Beside any other verdict, that one is missing."""
    if fault.cause != "wrong_tool" or verdict.direction == "wrong_call":
        return fault
    return Fault("missing_call", f"expected {fault.missing}, got no such call", missing=fault.missing)
