from collections.abc import Iterator
from typing import Annotated, Any

from msgspec.structs import replace

from sturdy_action.conversation import Turn
from sturdy_action.core import Json, Mismatch, limits
from sturdy_action.model import Attempt, Case, JudgeQuestion, Question, Step, Transcript, words
from sturdy_action.tools import Toolset

from .attempts import attempts
from .calls import needs_turns
from .opinion_check import OpinionCheck, as_stored, quoted, reply_of
from .words import is_blank


class Criteria(OpinionCheck, frozen=True):
    """`judge: Says that it is too old`: the reply meets this criterion, or each of a list, in a judge's opinion."""

    phase = "judge"
    judge: Annotated[tuple[str, ...], words("Criteria that the reply meets, in the judge's opinion.")] = ()

    def questions(self, attempt: Attempt) -> Iterator[tuple[Question, bool, str]]:
        messages: Any = as_stored(_conversation(attempt), attempt.case)
        for criterion in self.judge:
            yield JudgeQuestion(criterion, messages, reply_of(attempt)), True, f"it to meet {quoted(criterion)}"

    def mismatches(self, step: Step, tools: Toolset) -> Iterator[Mismatch]:
        if len(self.judge) > limits.CRITERIA or max(map(len, self.judge)) > limits.CRITERION_CHARS:
            most = f"{limits.CRITERIA} criteria of {limits.CRITERION_CHARS:,} characters"
            yield Mismatch(["judge"], f"`judge` is over the limit of {most}. Shorten it.")


def _conversation(attempt: Attempt) -> list[Json]:
    """All that led to the reply. It is the same for a live run and for its recording, so ids are left out."""
    start = len(attempt.earlier)
    turns = [*attempt.earlier, *attempt.turns]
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
    return {criterion for step in case.steps for criterion in step.check(Criteria).judge}


def judge_questions(case: Case, transcript: Transcript) -> list[JudgeQuestion]:
    """Every one that grading could ask, whatever the other checks say."""
    found = (
        question
        for attempt in attempts(case, transcript, explain=False)
        if not (attempt.failure or is_blank(attempt.text))
        for question, _, _ in attempt.step.check(Criteria).questions(attempt)
    )
    return [question for question in found if isinstance(question, JudgeQuestion)]
