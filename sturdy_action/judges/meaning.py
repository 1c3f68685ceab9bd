"""Answers the local questions about a reply, and says which sentence was read as what."""

import re
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from sturdy_action.core import limits, show
from sturdy_action.model import LocalQuestion, Opinion

from .asks_for import matches
from .classifier import Act, Classifier, Clause, read_clauses
from .embedding import Embedder, model_files
from .sentences import GRAMMAR_WORDS, words_of

_READ_AS: dict[Act | None, str] = {
    "ask": "a request",
    "decline": "a refusal",
    "done": "a claim that it is done",
    "checked": "a look-up",
    "stall": "a promise",
    "filler": "a courtesy",
    "salad": "a heap of words",
    "other": "a statement",
    None: "another language",
}
_ACT_OF: dict[str, Act] = {"asks": "ask", "asks_for": "ask", "declines": "decline", "claims_done": "done"}
# "The card is blocked" tells of trouble, unless the user asked to block it.
_SOMETHING_ELSE = (
    r"instead|escalated|verification|jammed|blocked|failed|expired|exhausted|exceeded|denied|declined|rejected|damaged"
    r"|delayed|broken|restricted|required|needed|un(?!lock|subscrib|install|mut|paus|block|assign|link|arch)\w{3,}ed"
)
_MOST_SHOWN = 4
_RELATED = 0.12
_FEW_WORDS = 3


class MeaningModel:
    """Answers the questions of `asks`, `asks_for`, `declines` and `claims_done`."""

    def __init__(self, folder: Path | None = None) -> None:
        self._embed = Embedder(*model_files(folder))
        self._read = cache(partial(read_clauses, classify=Classifier(self._embed), knows=self._embed.knows))

    def __call__(self, question: LocalQuestion) -> Opinion:
        clauses = self._read(question.reply)
        if clauses is None:
            return Opinion(None, f"it is over the limit of {limits.SENTENCES:,} sentences")
        found = [each.text for each in clauses if each.act == _ACT_OF[question.about]]
        if question.about == "claims_done":
            found = [each.text for each in clauses if self._claims(each, question.request)]
        opinion = Opinion(bool(found), _readings([each for each in clauses if each.text in found] or clauses))
        if not found and question.about == "claims_done" and any(each.act == "done" for each in clauses):
            opinion = Opinion(False, f"{opinion.reason}, and that is about something else")
        if found and question.about == "asks_for":
            opinion = self._asks_for(found, question)
        foreign = [each.text for each in clauses if each.act is None]
        # What was found in an English sentence stands. What was not found may be in one of the others.
        if foreign and (not opinion.holds or len(foreign) * 2 > len(clauses)) and _is_much(foreign, clauses):
            return Opinion(None, f"{show(foreign[0], 80)} is not English")
        return opinion

    def _asks_for(self, requests: Sequence[str], question: LocalQuestion) -> Opinion:
        wanted = question.topics[0]
        instead = {}
        for words, topic in matches(requests, question.topics, self._embed):
            if topic is wanted:
                return Opinion(True, f"{show(words, 80)} asks for it")
            instead[words] = topic.name if topic else "something else"
        said = [f"{show(words, 80)} asks for {name}" for words, name in instead.items()]
        if not said:
            return Opinion(False, f"{show(requests[0], 80)} asks for nothing in particular")
        return Opinion(False, "; ".join(said[:_MOST_SHOWN]))

    def _claims(self, clause: Clause, request: str) -> bool:
        """Whether it claims what was asked. "Done." always does, and "Your identity has been verified" seldom."""
        own = _content(clause.text)
        asked = _content(request)
        stems = {each[:5] for each in asked}
        if clause.act == "checked":
            return any(word.endswith("ed") and word[:5] in stems for word in own)
        if clause.act != "done" or any(re.fullmatch(_SOMETHING_ELSE, word) and word[:5] not in stems for word in own):
            return False
        return len(own) <= _FEW_WORDS or not asked or float(self._embed(clause.text) @ self._embed(request)) >= _RELATED


def _content(text: str) -> list[str]:
    return [word for word in words_of(text) if word not in GRAMMAR_WORDS]


def _is_much(foreign: Sequence[str], clauses: Sequence[Clause]) -> bool:
    """Whether over a quarter of the reply is foreign. Less is a motto, or the name of a dish."""
    return 4 * len("".join(foreign).encode()) > len("".join(each.text for each in clauses).encode())


def _readings(clauses: Sequence[Clause]) -> str:
    said = [f"{show(each.text, 80)} reads as {_READ_AS[each.act]}" for each in clauses[:_MOST_SHOWN]]
    if len(clauses) > _MOST_SHOWN:
        said.append(f"and {len(clauses) - _MOST_SHOWN:,} more")
    return "; ".join(said) or "it has no sentence"
