"""The verdict rules, in their order: the first that matches wins."""

from collections.abc import Iterable

from sturdy_action.core import PatternTimeoutError, clip
from sturdy_action.model import ERROR_CAUSES, PASS, Attempt, Case, Phase, Transcript, Trial, Verdict

from .leaks import leaks, unwanted_leak
from .words import is_blank

_SILENT = Verdict("other_fail", "silent", ("text: expected an answer for the user, got a blank reply",))


def graded(case: Case, transcripts: Iterable[Transcript]) -> tuple[Trial, ...]:
    return tuple([Trial(transcript, grade(case, transcript)) for transcript in transcripts])


def grade(case: Case, transcript: Transcript, *, explain: bool = True) -> Verdict:
    if transcript.failure and transcript.failure.cause in ERROR_CAUSES:
        return Verdict("error", transcript.failure.cause, (transcript.failure.message,))
    attempt = Attempt(case.steps[0], case.tools, transcript.calls, transcript.text, transcript.adapted or (), explain)
    try:
        return (
            _checked("forbidden", attempt)
            or _unexpected_call(attempt)
            or _broken(transcript, attempt)
            or _checked("calls", attempt)
            or _silent(attempt)
            or _checked("reply", attempt)
            or PASS
        )
    except PatternTimeoutError as error:
        return Verdict("error", "pattern_timeout", (str(error),))


def _checked(phase: Phase, attempt: Attempt) -> Verdict | None:
    """The first verdict of this phase's checks, with the reasons of them all."""
    found = None
    for check in attempt.step.checks:
        if check.phase == phase and (verdict := check.verdict(attempt)):
            found = Verdict(found.direction, found.cause, found.reasons + verdict.reasons) if found else verdict
    return found


def _unexpected_call(attempt: Attempt) -> Verdict | None:
    if attempt.step.wants_calls:
        return None
    if calls := attempt.calls + attempt.adapted:
        return Verdict("over_call", "unexpected_call", (f"expected no call, got {clip(str(calls[0]), 600)}",))
    return unwanted_leak(attempt.text) if leaks(attempt.text) else None


def _broken(transcript: Transcript, attempt: Attempt) -> Verdict | None:
    if transcript.failure:
        return Verdict("other_fail", transcript.failure.cause, (transcript.failure.message,))
    for call in attempt.calls:
        if call.malformed:
            subject = f"{'' if transcript.adapted is None else 'raw: '}{clip(call.name or 'a call', 100)}"
            return Verdict("other_fail", "malformed", (f"{subject} is malformed: {call.malformed}",))
    return None


def _silent(attempt: Attempt) -> Verdict | None:
    if not is_blank(attempt.text):
        return None
    return _checked("silence", attempt) or (None if attempt.step.wants_calls else _SILENT)
