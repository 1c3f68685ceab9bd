"""All that is wrong in one trial, and where, for people. The verdict itself is the grader's."""

import contextlib

from msgspec.structs import replace

from sturdy_action.core import PatternTimeoutError, redact
from sturdy_action.model import Case, Fault, Trial, Verdict

from .attempts import attempts
from .calls import Calls
from .grader import nearest_way
from .unwanted import verdict_on
from .wrong_calls import call_faults

# A verdict's reasons are cut, but never shorter than this.
_UNCUT = 500


def faults_in(case: Case, trial: Trial) -> list[Fault]:
    """Those behind the verdict come first. The other faults of its step's calls follow, and then unwanted actions."""
    verdict = trial.verdict
    found = []
    if not verdict.passed:
        of_calls = _of_the_calls(case, trial)
        found = _behind(verdict, of_calls)
        found += [fault for fault in of_calls if fault not in found and _is_news(fault, verdict)]
    for action in trial.unwanted:
        if not any((fault.step, fault.call) == (action.step, action.position) for fault in found):
            found += _of(verdict_on(action, case))
    return found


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
    return [named[0], *(replace(named[0], reason=each.reason) for each in remarks), *named[1:]]


def _says(reason: str, fault: Fault) -> bool:
    return reason[:_UNCUT] == redact(fault.reason)[:_UNCUT]


def _is_news(fault: Fault, verdict: Verdict) -> bool:
    """A call too many is an unwanted action, and the verdict has spoken for its own call as a whole."""
    return fault.cause != "extra_call" and bool(fault.place or fault.call is None or fault.call != verdict.call)


def _of(verdict: Verdict) -> list[Fault]:
    step = verdict.step or 1
    reasons = [reason.removeprefix(f"step {step}: ") for reason in verdict.reasons]
    return [Fault(verdict.cause, reason, verdict.call, step=step) for reason in reasons or [""]]


def _of_the_calls(case: Case, trial: Trial) -> list[Fault]:
    """How the failing step's calls differ from the expected ones. A run that broke off is not held to them."""
    number = trial.verdict.step or 1
    if not trial.transcript or trial.verdict.direction not in ("over_call", "missed_call", "wrong_call"):
        return []
    with contextlib.suppress(PatternTimeoutError):  # in a check that grading did not get to
        for attempt in attempts(case, trial.transcript, explain=True):
            if attempt.number == number and not attempt.failure:
                way = nearest_way(attempt)
                expected = way.step.check(Calls)
                found = call_faults(expected.calls, way, ordered=expected.ordered) if expected.calls else []
                return [replace(_beside(trial.verdict, fault), step=number) for fault in found]
    return []


def _beside(verdict: Verdict, fault: Fault) -> Fault:
    """Only a wrong call stands in the place of an expected one. Beside any other verdict, that one is missing."""
    if fault.cause != "wrong_tool" or verdict.direction == "wrong_call":
        return fault
    return Fault("missing_call", f"expected {fault.missing}, got no such call", missing=fault.missing)
