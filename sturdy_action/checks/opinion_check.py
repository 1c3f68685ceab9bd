"""What the checks share that need somebody's opinion of a reply: the meaning model's, or a judge's."""

from collections.abc import Iterable, Iterator
from typing import ClassVar

from msgspec.structs import replace

from sturdy_action.core import holds_a_secret, json_text, masked, show
from sturdy_action.model import NOT_ASKED, Attempt, Case, Check, Opinion, Question, Verdict, Wanted, key_of
from sturdy_action.model.case import Phase

from .words import is_blank

_BLANK = Opinion(False, "the reply is blank")
_TO_A_JUDGE = "These checks read English only; use `judge` for such replies."


class OpinionCheck(Check, frozen=True):
    phase: ClassVar[Phase] = "meaning"

    def questions(self, attempt: Attempt) -> Iterator[tuple[Question, bool, str]]:
        """Each with the answer that passes, and what is then expected, to follow the word "expected"."""
        raise NotImplementedError

    def verdict(self, attempt: Attempt) -> Verdict | None:
        failed, unchecked = [], []
        for question, passing, wanted in self.questions(attempt):
            # Calls alone may have no words, and there is nothing to ask about those.
            opinion = _BLANK if is_blank(attempt.text) else attempt.opinions.get(key_of(question), NOT_ASKED)
            if opinion.holds is None:
                unchecked.append(self._unchecked(opinion))
            elif opinion.holds != passing:
                failed.append(f"text: expected {wanted}, but {opinion.reason}")
        if failed:
            return Verdict("other_fail", "reply_check", tuple(failed))
        return Verdict("error", "unchecked", tuple(unchecked[:1])) if unchecked else None

    def _unchecked(self, opinion: Opinion) -> str:
        advice = f" {_TO_A_JUDGE}" if self.phase == "meaning" and opinion.reason.endswith("English") else ""
        return f"the reply could not be checked: {opinion.reason.rstrip('.')}.{advice}"


def wanted_answers(attempt: Attempt, phase: Phase) -> tuple[Wanted, ...]:
    """The questions of the step's checks in this phase."""
    checks = [check for check in attempt.step.checks if isinstance(check, OpinionCheck) and check.phase == phase]
    return tuple(Wanted(question, passing) for check in checks for question, passing, _ in check.questions(attempt))


def without_opinion_checks(case: Case) -> Case:
    """The case as far as it can be graded with nobody to ask."""
    steps = (
        replace(step, checks=tuple(check for check in step.checks if not isinstance(check, OpinionCheck)))
        for step in case.steps
    )
    return replace(case, steps=tuple(steps))


def as_stored(value: object, case: Case) -> object:
    """A question is about the masked reply. So no judge sees a secret, and a stored reply finds its answers."""
    if not holds_a_secret(value):
        return value
    return masked(value, json_text([case.written(), case.tools.written()]).casefold())


def reply_of(attempt: Attempt) -> str:
    return str(as_stored(attempt.text, attempt.case))


def quoted(text: str) -> str:
    return show(text, 200)


def needs_opinions(cases: Iterable[Case]) -> bool:
    phases = {check.phase for case in cases for step in case.steps for check in step.checks}
    return "meaning" in phases or "judge" in phases


def needs_meaning(case: Case) -> bool:
    return any(check.phase == "meaning" for step in case.steps for check in step.checks)


def needs_a_judge(case: Case) -> bool:
    return any(check.phase == "judge" for step in case.steps for check in step.checks)
