"""What a check cannot tell by itself about a reply. It asks here, and the answers are kept as observations."""

from collections.abc import Callable, Mapping
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct

from sturdy_action.core import Json, fingerprint

Result = TypeVar("Result")


class Topic(Struct, frozen=True):
    """Something that a reply may ask for, and some ways to name it."""

    name: str
    ways: tuple[str, ...]


class LocalQuestion(Struct, frozen=True):
    """For the meaning model."""

    about: Literal["asks", "asks_for", "declines", "claims_done"]
    reply: str
    # For `claims_done`, what the user asked. For `asks_for`, the wanted topic and then its rivals.
    request: str = ""
    topics: tuple[Topic, ...] = ()


class JudgeQuestion(Struct, frozen=True):
    """As a judge gets it."""

    criterion: str
    messages: list[Json]
    reply: str


Question = LocalQuestion | JudgeQuestion


class Opinion(Struct, frozen=True):
    # None if nobody could say.
    holds: bool | None
    reason: str


Ask = Callable[[Mapping[str, JudgeQuestion]], Mapping[str, Opinion]]

NOT_ASKED = Opinion(None, "no judge was asked about it")


def key_of(question: Question) -> str:
    """Recordings store it, so it must never change."""
    return fingerprint(msgspec.to_builtins(question))


class Opinions:
    """All of a run's answers, by key. Equal questions share one, so equal replies cannot get different verdicts."""

    def __init__(
        self, known: dict[str, Opinion], read: Callable[[LocalQuestion], Opinion] | None = None, ask: Ask | None = None
    ) -> None:
        self.known = known
        self._read = read
        self._ask = ask
        self._unasked: dict[str, JudgeQuestion] | None = None

    def of(self, question: Question) -> Opinion:
        key = key_of(question)
        if key not in self.known and isinstance(question, LocalQuestion) and self._read:
            self.known[key] = self._read(question)
        if key not in self.known and isinstance(question, JudgeQuestion) and self._unasked is not None:
            self._unasked[key] = question
            return Opinion(True, "")  # for now, so that later steps get to ask too
        return self.known.get(key, NOT_ASKED)

    def with_the_judge(self, work: Callable[[], Result]) -> Result:
        """Runs `work` to learn its questions, asks the judge all of them at once, and runs it again."""
        while self._ask:
            unasked: dict[str, JudgeQuestion] = {}
            self._unasked = unasked
            try:
                result = work()
            finally:
                self._unasked = None
            if not unasked:
                return result
            self.known.update({**dict.fromkeys(unasked, NOT_ASKED), **self._ask(unasked)})
        return work()

    def without_the_judge(self) -> "Opinions":
        return Opinions(self.known, self._read)
