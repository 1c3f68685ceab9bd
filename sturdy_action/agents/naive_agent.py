"""Runs a naive agent in place of a real one, for `--agent`."""

from __future__ import annotations

from sturdy_action.grading import grade
from sturdy_action.replies import Reply
from sturdy_action.suite import Case

from .naive import naive_replies


class NaiveAgent:
    def __init__(self, name: str) -> None:
        self._name = name

    def answer(self, case: Case) -> Reply:
        # Like the audit, this credits the agent with the best of its few replies, so that the two agree.
        replies = naive_replies(self._name, case)
        best = next((reply for reply in replies if grade(case, reply).passed), replies[0])
        return Reply(best.calls, best.text)

    def close(self) -> None:
        pass
