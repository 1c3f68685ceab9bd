from typing import Annotated

from sturdy_action.core import show
from sturdy_action.model import Attempt, words

from .reply_check import ReplyCheck, read_words
from .words import fold, has_word


class TextNone(ReplyCheck, frozen=True):
    """`text_none: [I deleted]`: the reply has none of these words."""

    text_none: Annotated[tuple[str, ...], words("The reply has none of these words.", read_words)] = ()

    def unmet(self, attempt: Attempt) -> str | None:
        folded = fold(attempt.text)
        found = [word for word in self.text_none if has_word(folded, word)]
        return f"none of {show(found)}" if found else None
