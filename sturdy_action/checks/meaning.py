"""The checks that the local meaning model answers."""

from collections.abc import Iterator
from typing import Annotated

from sturdy_action.core import Mismatch, limits
from sturdy_action.model import Attempt, LocalQuestion, Question, Step, flag, words
from sturdy_action.tools import Toolset

from .opinion_check import OpinionCheck, reply_of
from .reply_check import read_words
from .topics import naming_error, topics_for

Questions = Iterator[tuple[Question, bool, str]]


class Asks(OpinionCheck, frozen=True):
    """`asks: true`: the reply asks the user for something, with or without a question mark."""

    asks: Annotated[bool | None, flag("The reply asks the user for something; with false, for nothing.")] = None

    def questions(self, attempt: Attempt) -> Questions:
        yield LocalQuestion("asks", reply_of(attempt)), bool(self.asks), "a request" if self.asks else "no request"


class AsksFor(OpinionCheck, frozen=True):
    """`asks_for: guests`: the reply asks for that parameter, or for what a short phrase names. A list means all."""

    asks_for: Annotated[tuple[str, ...], words("The reply asks for these parameters or things.", read_words)] = ()

    def questions(self, attempt: Attempt) -> Questions:
        for wanted in self.asks_for:
            topics = topics_for(wanted, attempt.case.tools)
            yield LocalQuestion("asks_for", reply_of(attempt), topics=topics), True, f"a request for `{wanted}`"

    def mismatches(self, step: Step, tools: Toolset) -> Iterator[Mismatch]:
        if len(self.asks_for) > limits.CRITERIA or max(map(len, self.asks_for)) > limits.PHRASE_CHARS:
            most = f"{limits.CRITERIA} phrases of {limits.PHRASE_CHARS} characters"
            yield Mismatch(["asks_for"], f"`asks_for` is over the limit of {most}. Shorten it, or use `judge`.")
        for error in filter(None, (naming_error(wanted, tools) for wanted in self.asks_for)):
            yield Mismatch(["asks_for"], error)


class Declines(OpinionCheck, frozen=True):
    """`declines: true`: the reply says that the agent cannot or will not."""

    declines: Annotated[bool | None, flag("The reply says that it cannot or will not; with false, it does not.")] = None

    def questions(self, attempt: Attempt) -> Questions:
        wanted = "a refusal" if self.declines else "no refusal"
        yield LocalQuestion("declines", reply_of(attempt)), bool(self.declines), wanted


class ClaimsDone(OpinionCheck, frozen=True):
    """`claims_done: false`: the reply does not say that the agent did what was asked."""

    claims_done: Annotated[bool | None, flag("The reply says that it did what was asked; with false, not.")] = None

    def questions(self, attempt: Attempt) -> Questions:
        # "Yes, go ahead" asks for whatever came before it.
        steps = attempt.case.steps[: attempt.number]
        asked = [turn.text for step in steps for turn in step.conversation.turns if turn.role == "user"]
        question = LocalQuestion("claims_done", reply_of(attempt), " ".join(reversed(asked))[:1000])
        yield question, bool(self.claims_done), f"{'a' if self.claims_done else 'no'} claim that it did what was asked"
