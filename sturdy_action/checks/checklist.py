"""How each check of a case came out in one trial, for people. The verdict itself is the grader's."""

import contextlib
from typing import Literal

from msgspec import Struct

from sturdy_action.core import PatternTimeoutError
from sturdy_action.model import Attempt, Case, Check, Opinions, Step, Trial, Verdict, key_of
from sturdy_action.model.case import PHASES, Phase

from .attempts import attempts
from .grader import nearest_way, step_verdict
from .opinions import OpinionCheck
from .words import is_blank


class Checked(Struct, frozen=True):
    # From 1.
    step: int
    # None for the rules of the step's `type`: no unwanted call, a usable reply, and no silence.
    check: Check | None
    state: Literal["passed", "failed", "not reached"]
    reasons: tuple[str, ...] = ()


def checklist(case: Case, trial: Trial, opinions: Opinions) -> list[Checked]:
    """In the grader's order. What it did not get to is `not reached`."""
    verdict = trial.verdict
    transcript = trial.transcript
    # Cutting the steps searches with `failed_when`, which would only time out again.
    has_alternatives = any(step.alternatives for step in case.steps)
    needs_attempts = (opinions or has_alternatives or not verdict.passed) and verdict.cause != "pattern_timeout"
    made = list(attempts(case, transcript, opinions, explain=True)) if transcript and needs_attempts else []
    last = len(case.steps) + 1 if verdict.passed else verdict.step or 1
    rows: list[Checked] = []
    for number, written in enumerate(case.steps, 1):
        attempt = nearest_way(made[number - 1]) if number <= len(made) else None
        step = attempt.step if attempt else written.ways[0]
        if number == last:
            rows += _of_the_failing_step(number, step, attempt, verdict)
        # Where over-calls come first, the step that is named need not be the first that failed.
        elif verdict.passed or (number < last and not case.puts_over_calls_first):
            rows += [Checked(number, each, "passed", _opinions(each, attempt)) for each in (None, *_in_order(step))]
        else:
            rows += [Checked(number, each, "not reached") for each in (None, *_in_order(step))]
    return rows


def _in_order(step: Step) -> list[Check]:
    return sorted(step.checks, key=lambda check: PHASES.index(check.phase))


def _of_the_failing_step(number: int, step: Step, attempt: Attempt | None, verdict: Verdict) -> list[Checked]:
    """The grader says how far the step got. Where no check objects on the way, the verdict is the type's."""
    checks = _in_order(step)
    phases: tuple[Phase, ...] = ()
    reached: list[Checked] = []
    # A run that gave nothing to grade reaches no check.
    is_graded = verdict.cause == "unchecked" or (verdict.direction != "error" and verdict.cause != "no_response")
    with contextlib.suppress(PatternTimeoutError):
        if attempt and is_graded:
            last, _ = step_verdict(attempt)
            phases = PHASES[: PHASES.index(last) + 1]
            reached = [_row(check, attempt) for check in checks if check.phase in phases]
    if all(row.state == "passed" for row in reached):
        reasons = tuple(reason.removeprefix(f"step {number}: ") for reason in verdict.reasons)
        of_the_type = Checked(number, None, "failed", reasons)
    else:
        of_the_type = Checked(number, None, "passed" if "type" in phases else "not reached")
    return [of_the_type, *reached, *(Checked(number, each, "not reached") for each in checks[len(reached) :])]


def _row(check: Check, attempt: Attempt) -> Checked:
    if (own := check.verdict(attempt)) and not own.passed:
        return Checked(attempt.number, check, "failed", own.reasons)
    return Checked(attempt.number, check, "passed", _opinions(check, attempt))


def _opinions(check: Check | None, attempt: Attempt | None) -> tuple[str, ...]:
    """Why the meaning model or the judge let a reply pass."""
    if not (isinstance(check, OpinionCheck) and attempt) or is_blank(attempt.text):
        return ()
    opinions = (attempt.opinions.get(key_of(question)) for question, _, _ in check.questions(attempt))
    return tuple(opinion.reason for opinion in opinions if opinion and opinion.reason)
