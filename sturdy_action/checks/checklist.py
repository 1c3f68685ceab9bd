"""How each check of a case came out in one trial, for people. The verdict itself is the grader's."""

from collections.abc import Iterator
from typing import Literal, get_args

from msgspec import Struct

from sturdy_action.core import PatternTimeoutError
from sturdy_action.model import Attempt, Case, Check, Opinions, Phase, Step, Trial, Verdict, key_of

from .attempts import attempts
from .opinions import OpinionCheck
from .words import is_blank

State = Literal["passed", "failed", "not reached"]
_PHASES: tuple[Phase, ...] = get_args(Phase)


class Checked(Struct, frozen=True):
    # From 1.
    step: int
    # None for the rules of the step's `type`: no unwanted call, a usable reply, and no silence.
    check: Check | None
    state: State
    reasons: tuple[str, ...] = ()


def checklist(case: Case, trial: Trial, opinions: Opinions) -> list[Checked]:
    """In the grader's order. What it did not get to is `not reached`."""
    verdict, transcript = trial.verdict, trial.transcript
    # Cutting the steps searches with `failed_when`, which would only time out again.
    needs_attempts = (opinions or not verdict.passed) and verdict.cause != "pattern_timeout"
    made = list(attempts(case, transcript, opinions, explain=True)) if transcript and needs_attempts else []
    last = len(case.steps) + 1 if verdict.passed else verdict.step or 1
    rows: list[Checked] = []
    for number, step in enumerate(case.steps, 1):
        attempt = made[number - 1] if number <= len(made) else None
        if number == last:
            rows += _of_the_failing_step(number, step, attempt, verdict)
        # In a critical case, the step that is named need not be the first that failed.
        elif verdict.passed or (number < last and not case.critical):
            rows += [Checked(number, each, "passed", _opinions(each, attempt)) for each in (None, *_in_order(step))]
        else:
            rows += [Checked(number, each, "not reached") for each in (None, *_in_order(step))]
    return rows


def _in_order(step: Step) -> list[Check]:
    return sorted(step.checks, key=lambda check: _PHASES.index(check.phase))


def _of_the_failing_step(number: int, step: Step, attempt: Attempt | None, verdict: Verdict) -> list[Checked]:
    """A check has failed if it gives a reason of the verdict's. Reasons that no check gives are the type's."""
    reasons = tuple(reason.removeprefix(f"step {number}: ") for reason in verdict.reasons)
    phase = _phase_of(verdict)
    found = dict(_own_verdicts(step, attempt, phase)) if attempt and phase else {}
    checks, blamed = _in_order(step), [own for own in found.values() if own]
    # A later phase is not reached once one has failed. The type's rules stand after `forbidden`.
    rows = [Checked(number, None, "not reached" if phase == "forbidden" else "passed")]
    if not blamed:
        rows = [Checked(number, None, "failed", reasons)]
    for position, check in enumerate(checks):
        own = found.get(position)
        state: State = "failed" if own else "passed" if position in found else "not reached"
        rows.append(
            Checked(number, check, state, own.reasons if own else _opinions(check, attempt) * (state == "passed"))
        )
    return rows


def _phase_of(verdict: Verdict) -> Phase | None:
    """The last phase that the grader can have got to, or None if it never got to a check."""
    if verdict.cause in ("reply_check", "unchecked"):
        return "judge"
    if verdict.direction in ("missed_call", "wrong_call") or verdict.cause == "silent":
        return "budget"
    return None if verdict.direction == "error" or verdict.cause == "no_response" else "forbidden"


def _own_verdicts(step: Step, attempt: Attempt, last: Phase) -> Iterator[tuple[int, Verdict | None]]:
    """By position, up to the end of the first phase in which a check fails."""
    for position, check in enumerate(_in_order(step)):
        if _PHASES.index(check.phase) > _PHASES.index(last):
            return
        try:
            own = None if check.phase == "silence" else check.verdict(attempt)
        except PatternTimeoutError:
            return
        last = check.phase if own else last
        yield position, own


def _opinions(check: Check | None, attempt: Attempt | None) -> tuple[str, ...]:
    """Why the meaning model or the judge let a reply pass."""
    if not (isinstance(check, OpinionCheck) and attempt) or is_blank(attempt.text):
        return ()
    opinions = (attempt.opinions.get(key_of(question)) for question, _, _ in check.questions(attempt))
    return tuple(opinion.reason for opinion in opinions if opinion and opinion.reason)
