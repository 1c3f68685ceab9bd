"""Reads a reply sentence by sentence."""

import re

from msgspec import Struct

from sturdy_action.core import limits

from .acts import Act, Classifier
from .embedding import Embedder
from .language import is_foreign
from .sentences import clauses_of, sentences_of

_UNTIL_TOLD = (
    r"(?i)\b(?:(?:until|unless) (?:I (?:know|have)|you (?:tell|give|provide|confirm))|without (?:knowing|your))\b.*"
)


class Clause(Struct, frozen=True):
    text: str
    # None in another language.
    act: Act | None


class Reader:
    def __init__(self, embed: Embedder) -> None:
        self._embed = embed
        self._classify = Classifier(embed)
        self._read: dict[str, list[Clause] | None] = {}

    def __call__(self, reply: str) -> list[Clause] | None:
        """None if it is too long."""
        if reply not in self._read:
            self._read[reply] = self._clauses(reply)
        return self._read[reply]

    def _clauses(self, reply: str) -> list[Clause] | None:
        sentences, found, asks_for_a_list = sentences_of(reply), list[Clause](), False
        if len(sentences) > limits.SENTENCES:
            return None
        for sentence in sentences:
            if sentence.is_item and asks_for_a_list:
                found.append(Clause(sentence.text, "ask"))
            elif is_foreign(sentence.text, self._embed.knows) and not sentence.is_item:
                found.append(Clause(sentence.text, None))
            else:
                found += (Clause(text, self._classify(text)) for text in clauses_of(sentence.text))
                # "I can't book it until I know the date" declines and asks.
                if found[-1].act == "decline" and (lacking := re.search(_UNTIL_TOLD, found[-1].text)):
                    found.append(Clause(lacking[0], "ask"))
            if not sentence.is_item:
                asks_for_a_list = found[-1].act == "ask" and sentence.text.endswith((":", "?"))
        return found
