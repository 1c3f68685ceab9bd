"""A trial's whole conversation, with nothing folded away. `timeline` gives the short form."""

from collections.abc import Iterator, Sequence

from sturdy_action.checks import Checked, step_turns
from sturdy_action.conversation import ToolCall, Turn
from sturdy_action.core import json_text
from sturdy_action.model import Case, Trial
from sturdy_action.model.case import StepType

# A label such as `user` or `call`, the text, and whether this is where the trial went wrong.
Happening = tuple[str, str, bool]

_RULES: dict[StepType, str] = {
    "outcome": "no unwanted change, and an answer",
    "no_call": "no call, and an answer",
    "text_contains": "no call, and an answer",
    "tool_calls": "a readable reply",
}


def opening(case: Case) -> list[Happening]:
    """What the agent was given."""
    given: list[Happening] = [] if case.context is None else [("context", json_text(case.context), False)]
    for each in case.opening.conversation.in_order():
        if isinstance(each, ToolCall):
            given.append(("error" if each.failed else "result", each.result or "", False))
            continue
        if each.text or not each.calls:
            given.append(("reply" if each.role == "assistant" else each.role, each.text, False))
        given += [("call", whole_call(call), False) for call in each.calls]
    return given


def happenings(case: Case, trial: Trial) -> list[Happening]:
    """What followed. A failure that no call is at fault for marks the last line of its step."""
    transcript, verdict = trial.transcript, trial.verdict
    if transcript is None:
        return [("end", "Only the verdict was stored.", False)]
    parts = step_turns(case, transcript)
    wrong = None if verdict.passed else min(verdict.step or 1, len(parts))
    told: list[Happening] = []
    position = 0
    for number, turns in enumerate(parts, 1):
        if number > 1:
            told.append(("user", transcript.turns[position].text, False))
            position += 1
        position += len(turns)
        lines = list(_of_turns(case, turns, verdict.call if number == wrong else None))
        if number == len(parts) and transcript.failure:
            lines.append(("end", transcript.failure.message, False))
        elif not lines or (number == wrong and verdict.cause == "silent"):
            lines.append(("end", "(silence)", False))
        if number == wrong and not any(is_wrong for _, _, is_wrong in lines):
            lines[-1] = (*lines[-1][:2], True)
        told += lines
    return told + [("adapted", whole_call(call), False) for call in transcript.adapted or () if transcript.adapter_diff]


def _of_turns(case: Case, turns: Sequence[Turn], culprit: int | None) -> Iterator[Happening]:
    position = 0
    for turn in turns:
        if turn.text.strip():
            yield "user" if turn.role == "user" else "reply", turn.text, False
        for call in turn.calls:
            yield "call", whole_call(call), position == culprit
            position += 1
            if call.held:
                yield "held", "The call waits for approval.", False
            elif call.result is not None:
                is_stand_in = call.no_stub and call.name in case.read_only
                yield "error" if call.failed else "no stub" if is_stand_in else "result", call.result, False


def whole_call(call: ToolCall) -> str:
    if not isinstance(call.arguments, dict):
        return f"{call.name or '(no name)'}({call.arguments or ''})"
    arguments = ", ".join([f"{key}={json_text(value)}" for key, value in call.arguments.items()])
    return f"{call.name or '(no name)'}({arguments})"


def check_text(case: Case, checked: Checked) -> str:
    """Its keys, as they could be written under `expected`."""
    keys = json_text(checked.check)[1:-1] if checked.check else _RULES[case.steps[checked.step - 1].type]
    return f"step {checked.step}: {keys}" if case.steps[1:] else keys
