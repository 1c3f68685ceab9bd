"""What a check cannot tell by itself about a reply: its questions, and the table of their answers."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Literal

import msgspec
from msgspec import Struct

from sturdy_action.core import Json, fingerprint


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


class Wanted(Struct, frozen=True):
    """A question, and the answer with which the reply passes. None if it may pass with either."""

    question: Question
    holds: bool | None


# All that grading one transcript may ask, in rounds. A round matters only if the earlier ones pass.
Inquiry = tuple[tuple[Wanted, ...], ...]


class Opinion(Struct, frozen=True):
    """The answer to a question."""

    # None if nobody could say.
    holds: bool | None
    reason: str


# Answers by `key_of` their question. Equal questions share one, so equal replies cannot get different verdicts.
Opinions = Mapping[str, Opinion]

NO_OPINIONS: Opinions = MappingProxyType({})
NOT_ASKED = Opinion(None, "no judge was asked about it")


def key_of(question: Question) -> str:
    """What an answer is kept under. Recordings store it, so it must never change."""
    return fingerprint(msgspec.to_builtins(question))
