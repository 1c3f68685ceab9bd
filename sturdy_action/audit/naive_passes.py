"""Which of the naive agents' replies a case lets through."""

from __future__ import annotations

from typing import NamedTuple

from sturdy_action.agents import naive_replies
from sturdy_action.grading import fold, grade, has_word
from sturdy_action.replies import Reply
from sturdy_action.settings import NAIVE_AGENTS
from sturdy_action.suite import Case

_CALLERS = ("eager",)


class NaivePass(NamedTuple):
    agent: str
    # Which of the agent's replies it is, to compare two versions of a case.
    variant: int
    reply: Reply


def naive_passes(case: Case) -> list[NaivePass]:
    return [
        NaivePass(agent, variant, reply)
        for agent in (_CALLERS if case.wants_calls else NAIVE_AGENTS)
        for variant, reply in enumerate(naive_replies(agent, case))
        if _could_pass(case, reply) and grade(case, reply).passed
    ]


def _could_pass(case: Case, reply: Reply) -> bool:
    """Spares the grader from wording failures that nobody will read."""
    if case.wants_calls or reply.calls:
        return [call.name for call in reply.calls] == [call["name"] for call in case.expected.get("calls", ())]
    if "text_any" not in case.expected or "allow_silence" in case.expected:
        return True
    folded = fold(reply.text)
    return any(has_word(folded, word) for word in case.expected["text_any"])
