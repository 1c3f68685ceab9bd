"""All that is wrong in one trial, and where, for people. The verdict itself is the grader's."""

import contextlib

from msgspec.structs import replace

from sturdy_action.core import PatternTimeoutError
from sturdy_action.model import Case, Fault, Trial, Verdict

from .attempts import attempts
from .calls import Calls
from .grader import nearest_way
from .unwanted import verdict_on
from .wrong_calls import call_faults


def faults_in(case: Case, trial: Trial) -> list[Fault]:
    """Those behind the verdict come first. The other faults of its step's calls follow, and then unwanted actions."""
    verdict = trial.verdict
    found = []
    if not verdict.passed:
        of_calls = _of_the_calls(case, trial)
        named = [fault for fault in of_calls if _explains(fault, verdict)]
        others = [
            fault for fault in of_calls if fault not in named and (fault.call is None or fault.call != verdict.call)
        ]
        found = [*(named or _of(verdict)), *others]
    for action in trial.unwanted:
        if not any((fault.step, fault.call) == (action.step, action.position) for fault in found):
            found += _of(verdict_on(action, case))
    return found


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


def _explains(fault: Fault, verdict: Verdict) -> bool:
    """Whether it is the verdict's own fault, in more detail."""
    if verdict.direction == "missed_call":
        return bool(fault.missing) and verdict.call is None and verdict.cause != "leaked_call"
    return verdict.direction == "wrong_call" and any(fault.reason[:500] in reason for reason in verdict.reasons)
