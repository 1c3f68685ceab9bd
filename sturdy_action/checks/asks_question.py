from typing import Annotated

from sturdy_action.model import Attempt, flag

from .reply_check import ReplyCheck
from .words import fold, questions


class AsksQuestion(ReplyCheck, frozen=True):
    """`asks_question: true`: the reply asks a question; with `false`, it asks none."""

    asks_question: Annotated[bool | None, flag("The reply asks a question; with false, it asks none.")] = None

    def unmet(self, attempt: Attempt) -> str | None:
        asks = any(char.isalnum() for question in questions(fold(attempt.text)) for char in question)
        return None if asks == self.asks_question else "no question" if asks else "a question"
