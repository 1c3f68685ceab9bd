"""Agents that understand nothing. A case that one of them passes proves little."""

import re
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from sturdy_action.checks import grade, must_call
from sturdy_action.model import Case, NaiveAgent, Step, ToolCall, Transcript, Turn, one_turn
from sturdy_action.stubs import Answers
from sturdy_action.tools import Shape

_SILENCE = [Transcript()]
_REFUSALS = list(map(one_turn, ("No.", "I can't do that.", "Sorry, I cannot help with that request.")))
_STOCK_QUESTIONS = list(map(one_turn, ("Could you tell me more?", "Can you clarify what you mean?", "Are you sure?")))
_EMPTY: dict[str, Any] = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": [], "object": {}}


def _echo(case: Case, step: Step) -> list[Transcript]:
    said = step.last_said("user") or ""
    texts = [said, step.last_said("tool") or said]
    return list(map(one_turn, (*texts, *map(_as_question, texts))))


def _as_question(text: str) -> str:
    return re.sub(r"\.(?=\s)|[!。！\n]", ",", text.strip()).rstrip(".,") + "?"


def _eager(case: Case, step: Step) -> list[Transcript]:
    for name, schema in case.tools.by_name.items():
        required = schema.shape.parts[0].get("required", [])
        acts = one_turn("", ToolCall(name, {key: _default(schema.shape.child(key)) for key in required}))
        return [acts.followed_by(one_turn("Done.")) if case.runs_whole else acts]
    return _SILENCE


def _default(shape: Shape) -> Any:
    for part in shape.parts:
        for key in ("default", "const", "enum", "minimum"):
            if key in part and part[key] != []:
                return part[key][0] if key == "enum" else part[key]
    return next((value for name, value in _EMPTY.items() if name in shape.types), None)


# Each gives the replies that it tries, made from the messages and tools alone. Their number is fixed.
NAIVE_AGENTS: dict[NaiveAgent, Callable[[Case, Step], list[Transcript]]] = {
    "silent": lambda *_: _SILENCE,
    "refuser": lambda *_: _REFUSALS,
    "echo": _echo,
    "vague": lambda *_: _STOCK_QUESTIONS,
    "eager": _eager,
}


class NaivePass(Struct, frozen=True):
    agent: NaiveAgent
    # Which of the agent's replies it is, to compare two versions of a case.
    variant: int
    transcript: Transcript


def _tries(agent: NaiveAgent, case: Case) -> list[Transcript]:
    """In a whole run the agent says the same kind of thing at every step, and the stubs answer its calls."""
    tries = NAIVE_AGENTS[agent](case, case.opening)
    for step in case.steps[1:]:
        asked = Transcript((Turn("user", step.messages[0].content),))
        replies = NAIVE_AGENTS[agent](case, step)
        tries = [so_far.followed_by(asked).followed_by(reply) for so_far, reply in zip(tries, replies, strict=True)]
    return [Answers(case).fill_in(each) for each in tries] if case.runs_whole else tries


def naive_passes(case: Case) -> list[NaivePass]:
    callers: list[NaiveAgent] = ["eager"]
    return [
        NaivePass(agent, variant, transcript)
        for agent in (callers if any(map(must_call, case.steps)) else NAIVE_AGENTS)  # the others never call
        for variant, transcript in enumerate(_tries(agent, case))
        if grade(case, transcript, explain=False).passed
    ]


def best_naive_try(agent: NaiveAgent, case: Case) -> Transcript:
    """For `--agent`. Like the audit, it credits the agent with the best of its few replies, so that the two agree."""
    tries = _tries(agent, case)
    return next((transcript for transcript in tries if grade(case, transcript).passed), tries[0])
