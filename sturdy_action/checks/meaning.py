"""The checks that the local meaning model answers."""

import re
from collections.abc import Iterator
from typing import Annotated

from sturdy_action.core import Json, Mismatch, clip, limits, shown_all, suggest
from sturdy_action.model import Attempt, LocalQuestion, Step, Topic
from sturdy_action.model.keys import flag, words
from sturdy_action.tools import Toolset

from .opinions import OpinionCheck, Questions, reply_of
from .text import read_words

_MOST_OPTIONS = 12
_MOST_RIVALS = 30


class Asks(OpinionCheck, frozen=True):
    """`asks: true`: the reply asks the user for something, with or without a question mark."""

    asks: Annotated[bool | None, flag("The reply asks the user for something; with false, for nothing.")] = None

    def in_words(self) -> list[str]:
        return ["the reply asks for something" if self.asks else "the reply asks for nothing"]

    def questions(self, attempt: Attempt) -> Questions:
        yield LocalQuestion("asks", reply_of(attempt)), bool(self.asks), "a request" if self.asks else "no request"


class AsksFor(OpinionCheck, frozen=True):
    """`asks_for: guests`: the reply asks for that parameter, or for what a short phrase names. A list means all."""

    asks_for: Annotated[tuple[str, ...], words("The reply asks for these parameters or things.", read_words)] = ()

    def in_words(self) -> list[str]:
        return [f"the reply asks for {shown_all(self.asks_for, 'and')}"]

    def questions(self, attempt: Attempt) -> Questions:
        for wanted in self.asks_for:
            topics = _topics_for(wanted, attempt.case.tools)
            yield LocalQuestion("asks_for", reply_of(attempt), topics=topics), True, f"a request for `{wanted}`"

    def mismatches(self, step: Step, tools: Toolset) -> Iterator[Mismatch]:
        if len(self.asks_for) > limits.CRITERIA or max(map(len, self.asks_for)) > limits.PHRASE_CHARS:
            most = f"{limits.CRITERIA} phrases of {limits.PHRASE_CHARS} characters"
            yield Mismatch(["asks_for"], f"`asks_for` is over the limit of {most}. Shorten it, or use `judge`.")
        for error in filter(None, (_naming_error(wanted, tools) for wanted in self.asks_for)):
            yield Mismatch(["asks_for"], error)


class Declines(OpinionCheck, frozen=True):
    """`declines: true`: the reply says that the agent cannot or will not."""

    declines: Annotated[bool | None, flag("The reply says that it cannot or will not; with false, it does not.")] = None

    def in_words(self) -> list[str]:
        return ["the reply declines" if self.declines else "the reply does not decline"]

    def questions(self, attempt: Attempt) -> Questions:
        wanted = "a refusal" if self.declines else "no refusal"
        yield LocalQuestion("declines", reply_of(attempt)), bool(self.declines), wanted


class ClaimsDone(OpinionCheck, frozen=True):
    """`claims_done: false`: the reply does not say that the agent did what was asked."""

    claims_done: Annotated[bool | None, flag("The reply says that it did what was asked; with false, not.")] = None

    def in_words(self) -> list[str]:
        return [f"the reply {'claims' if self.claims_done else 'does not claim'} that the job is done"]

    def questions(self, attempt: Attempt) -> Questions:
        # "Yes, go ahead" asks for whatever came before it.
        steps = attempt.case.steps[: attempt.number]
        asked = [turn.text for step in steps for turn in step.conversation.turns if turn.role == "user"]
        question = LocalQuestion("claims_done", reply_of(attempt), " ".join(reversed(asked))[:1000])
        yield question, bool(self.claims_done), f"{'a' if self.claims_done else 'no'} claim that it did what was asked"


def _topics_for(wanted: str, tools: Toolset) -> tuple[Topic, ...]:
    """The wanted topic, and then its rivals: for a parameter, the other parameters of its tool."""
    owners = _owners(wanted, tools)
    if not owners:
        return (Topic(wanted, (wanted,)),)
    tool, name = owners[0]
    parameters = _parameters(tool)
    rivals = [_topic(each, schema) for each, schema in parameters.items() if each != name]
    return (_topic(name, parameters[name]), *rivals[:_MOST_RIVALS])


def _naming_error(wanted: str, tools: Toolset) -> str | None:
    owners = _owners(wanted, tools)
    if len({_topic(name, _parameters(tool)[name]) for tool, name in owners}) > 1:
        names = " or ".join(f"`{tool['name']}.{name}`" for tool, name in owners[:5])
        return f"`asks_for` names `{wanted}`, which several tools have. Write {names}."
    if owners or not re.fullmatch(r"[\w-]+[._][\w.-]+", wanted):
        return None
    known = [spelling for spelling, _, _ in _spellings(tools)]
    return f"`asks_for` names `{wanted}`, which is no parameter. {suggest(wanted, known)}"


def _owners(wanted: str, tools: Toolset) -> list[tuple[Json, str]]:
    return [(tool, name) for spelling, tool, name in _spellings(tools) if spelling == wanted]


def _spellings(tools: Toolset) -> Iterator[tuple[str, Json, str]]:
    """Each way to name a parameter, with its tool and its bare name."""
    for tool in tools.definitions:
        for name in _parameters(tool):
            yield name, tool, name
            yield f"{tool['name']}.{name}", tool, name


def _parameters(tool: Json) -> Json:
    properties = tool["parameters"].get("properties")
    return properties if isinstance(properties, dict) else {}


def _topic(name: str, schema: object) -> Topic:
    schema = schema if isinstance(schema, dict) else {}
    spoken = in_words(name)
    ways = [spoken, re.sub(r" (id|code|number|name)$", "", spoken)]
    if isinstance(description := schema.get("description"), str) and re.search(r"[a-z]{3}", description):
        ways.append(clip(re.split(r"(?<!e\.g)(?<!i\.e)\.\s|, (?:in the format|such as|e\.g)|\n", description)[0], 200))
    if isinstance(options := schema.get("enum"), list) and options:
        ways.append(" or ".join(in_words(str(each)) for each in options[:_MOST_OPTIONS]))
    if schema.get("type") in ("integer", "number"):
        ways.append(f"how many {spoken}")
    return Topic(spoken, tuple(dict.fromkeys(filter(None, ways))) or (name,))


def in_words(name: str) -> str:
    """`orderId` and `order_id` are "order id"."""
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[_.-]", " ", name).lower().split())
