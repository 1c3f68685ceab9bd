from collections.abc import Iterator
from typing import Annotated

from sturdy_action.core import Mismatch, show
from sturdy_action.model import Attempt, Step, flag, words
from sturdy_action.tools import Toolset

from .reply_check import ReplyCheck, read_words
from .words import fold, has_word, questions


class TextAny(ReplyCheck, frozen=True):
    """`text_any: [time, when]`: the reply has one of these words; with `text_any_in_question`, inside a question."""

    text_any: Annotated[tuple[str, ...], words("The reply has one of these words.", read_words)] = ()
    text_any_in_question: Annotated[bool, flag("That word stands in a question.")] = False

    def unmet(self, attempt: Attempt) -> str | None:
        folded = fold(attempt.text)
        for part in questions(folded) if self.text_any_in_question else [folded]:
            for word in self.text_any:
                if has_word(part, word):
                    return None
        if not attempt.explain:
            return "one of the words"
        return f"{'a question with ' if self.text_any_in_question else ''}one of {show(self.text_any)}"

    def mismatches(self, step: Step, tools: Toolset) -> Iterator[Mismatch]:
        if not self.text_any:
            message = "`type: text_contains` and `text_any_in_question` need `text_any`."
            yield Mismatch([], f"{message} List the words that the reply needs.")
