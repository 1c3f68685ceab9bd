from typing import Annotated, Any

from sturdy_action.core import listed, show
from sturdy_action.model import Attempt, words

from .reply_check import ReplyCheck, word_list
from .words import fold, has_word

Groups = tuple[tuple[str, ...], ...]

_ITEM = words("A word, or a list of alternatives.").schema


def _read_groups(written: Any) -> Groups:
    return tuple(tuple(map(str, listed(item))) for item in word_list(written))


class TextAll(ReplyCheck, frozen=True):
    """`text_all: [refund, [five, "5"]]`: the reply has every item, where a list means any one of its words."""

    text_all: Annotated[Groups, words("The reply has every item.", _read_groups, _ITEM)] = ()

    def unmet(self, attempt: Attempt) -> str | None:
        folded = fold(attempt.text)
        missing = [group for group in self.text_all if not any(has_word(folded, word) for word in group)]
        return " and ".join(f"one of {show(group)}" if group[1:] else show(group[0]) for group in missing) or None
