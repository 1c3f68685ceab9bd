"""Checks that need somebody's opinion of a reply: what they all share, and the one that asks a judge."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any, ClassVar

from msgspec.structs import replace

from sturdy_action.conversation import Turn
from sturdy_action.core import Json, Mismatch, holds_a_secret, limits, masked, show
from sturdy_action.model import Attempt, Case, Check, Step, Transcript, Verdict
from sturdy_action.model.case import OPINION_PHASES, Phase
from sturdy_action.model.keys import words
from sturdy_action.model.opinions import NOT_ASKED, JudgeQuestion, Opinion, Question, Wanted, key_of
from sturdy_action.tools import Toolset

from .attempts import attempts, ways_of
from .calls import needs_turns
from .words import is_blank

# Each with the answer that passes, and what is then expected, to follow the word "expected".
Questions = Iterator[tuple[Question, bool, str]]

_BLANK = Opinion(False, "the reply is blank")
_TO_A_JUDGE = "These checks read English only; use `judge` for such replies."


class OpinionCheck(Check, frozen=True):
    phase: ClassVar[Phase] = "meaning"

    def questions(self, attempt: Attempt) -> Questions:
        raise NotImplementedError

    def verdict(self, attempt: Attempt) -> Verdict | None:
        failed, unchecked = [], []
        for question, passing, wanted in self.questions(attempt):
            # Calls alone may have no words, and there is nothing to ask about those.
            opinion = _BLANK if is_blank(attempt.text) else attempt.opinions.get(key_of(question), NOT_ASKED)
            if opinion.holds is None:
                advice = f" {_TO_A_JUDGE}" if self.phase == "meaning" and opinion.reason.endswith("English") else ""
                unchecked.append(f"the reply could not be checked: {opinion.reason.rstrip('.')}.{advice}")
            elif opinion.holds != passing:
                failed.append(f"text: expected {wanted}, but {opinion.reason}")
        if failed:
            return Verdict("other_fail", "reply_check", tuple(failed))
        return Verdict("error", "unchecked", tuple(unchecked[:1])) if unchecked else None


class Criteria(OpinionCheck, frozen=True):
    """`judge: Says that it is too old`: the reply meets this criterion, or each of a list, in a judge's opinion."""

    phase = "judge"
    judge: Annotated[tuple[str, ...], words("Criteria that the reply meets, in the judge's opinion.")] = ()

    def in_words(self) -> list[str]:
        return [f"the judge finds that the reply meets {show(criterion, 400)}" for criterion in self.judge]

    def questions(self, attempt: Attempt) -> Iterator[tuple[JudgeQuestion, bool, str]]:
        messages = _as_stored(_conversation(attempt), attempt.case)
        for criterion in self.judge:
            yield JudgeQuestion(criterion, messages, reply_of(attempt)), True, f"it to meet {show(criterion, 200)}"

    def mismatches(self, step: Step, tools: Toolset) -> Iterator[Mismatch]:
        if len(self.judge) > limits.CRITERIA or max(map(len, self.judge)) > limits.CRITERION_CHARS:
            most = f"{limits.CRITERIA} criteria of {limits.CRITERION_CHARS:,} characters"
            yield Mismatch(["judge"], f"`judge` is over the limit of {most}. Shorten it.")


def wanted_answers(attempt: Attempt, phase: Phase) -> tuple[Wanted, ...]:
    """The questions of the step's checks in this phase."""
    checks = [check for check in attempt.step.checks if isinstance(check, OpinionCheck) and check.phase == phase]
    return tuple(Wanted(question, passing) for check in checks for question, passing, _ in check.questions(attempt))


def without_opinion_checks(case: Case) -> Case:
    """The case as far as it can be graded with nobody to ask."""
    return case.without_checks(OPINION_PHASES)


def _as_stored(value: object, case: Case) -> Any:
    """A question is about the masked reply. So no judge sees a secret, and a stored reply finds its answers."""
    if not holds_a_secret(value):
        return value
    return masked(value, case.spelled_out())


def reply_of(attempt: Attempt) -> str:
    return str(_as_stored(attempt.text, attempt.case))


def needs_opinions(cases: Iterable[Case]) -> bool:
    return any(step.has_checks(*OPINION_PHASES) for case in cases for step in case.steps)


def needs_meaning(case: Case) -> bool:
    return any(step.has_checks("meaning") for step in case.steps)


def needs_a_judge(case: Case) -> bool:
    return any(step.has_checks("judge") for step in case.steps)


def _conversation(attempt: Attempt) -> list[Json]:
    """All that led to the reply. It is the same for a live run and for its recording, so ids are left out."""
    start = len(attempt.earlier)
    turns = [*attempt.earlier, *attempt.turns]
    if attempt.case.user:  # what the user says makes sense only beside what it answers
        start = max((number for number, turn in enumerate(turns) if turn.role == "user"), default=0)
    if not needs_turns(attempt.case):  # one decision is stored as its calls alone
        turns = [Turn("assistant", "", tuple(replace(call, result=None) for call in attempt.calls))]
    messages = list(map(_without_ids, attempt.case.opening.conversation.written()))
    for number, turn in enumerate(turns):
        said = turn.text if number < start or turn.role == "user" else ""
        calls = [{"name": call.name, "arguments": call.arguments} for call in turn.calls]
        if said or calls:
            messages.append({"role": turn.role, "content": said, **({"tool_calls": calls} if calls else {})})
        answered = (call for call in turn.calls if call.result is not None)
        messages += ({"role": "tool", "content": call.result, "tool_name": call.name} for call in answered)
    return messages


def _without_ids(message: Json) -> Json:
    message.pop("tool_call_id", None)
    for call in message.get("tool_calls", ()):
        del call["id"]
    return message


def criteria_of(case: Case) -> set[str]:
    return {criterion for way in case.ways for criterion in way.check(Criteria).judge}


def judge_questions(case: Case, transcript: Transcript) -> list[JudgeQuestion]:
    """Every question that grading could put to the judge, whatever the other checks say."""
    found: list[JudgeQuestion] = []
    for attempt in attempts(case, transcript, explain=False):
        if not (attempt.failure or is_blank(attempt.text)):
            found += [each for way in ways_of(attempt) for each, _, _ in way.step.check(Criteria).questions(way)]
    return found
