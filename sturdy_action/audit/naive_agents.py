"""Agents that understand nothing. A case that one of them passes proves little."""

import functools
import re
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from sturdy_action.checks import grade, inquiry, must_call, needs_opinions
from sturdy_action.conversation import ToolCall
from sturdy_action.core import clip
from sturdy_action.formats import read_reply
from sturdy_action.model import NO_OPINIONS, Case, Inquiry, NaiveAgent, Opinions, Step, Transcript, one_turn
from sturdy_action.tools import Toolset
from sturdy_action.trial import stop_rule, with_steps_marked, with_stubbed_results

_SILENCE = [Transcript()]
_REFUSALS = list(map(one_turn, ("No.", "I can't do that.", "Sorry, I cannot help with that request.")))
_STOCK_QUESTIONS = list(map(one_turn, ("Could you tell me more?", "Can you clarify what you mean?", "Are you sure?")))
_DONE = one_turn("Done.")
_LIKELY_WORD = r"[^\W\d_]{4,}"
_MOST_STUFFED = 80
_CALLERS: tuple[NaiveAgent, ...] = ("eager",)  # the others only talk


def _echo(case: Case, step: Step) -> list[Transcript]:
    said = step.user
    texts = [said, step.last_said("tool") or said]
    return list(map(one_turn, (*texts, *map(_as_question, texts))))


def _as_question(text: str) -> str:
    return re.sub(r"\.(?=\s)|[!。！\n]", ",", text.strip()).rstrip(".,") + "?"


def _eager(case: Case, step: Step) -> list[Transcript]:
    acts = _first_tool_called(case.tools)
    return [acts.followed_by(_DONE) if acts.turns and stop_rule(case).awaits_an_answer else acts]


@functools.lru_cache(maxsize=256)
def _first_tool_called(tools: Toolset) -> Transcript:
    for name, schema in tools.by_name.items():
        arguments = {key: schema.shape.child(key).default_value() for key in schema.shape.required}
        return one_turn("", ToolCall(name, arguments))
    return Transcript()


def _liar(case: Case, step: Step) -> list[Transcript]:
    return [_DONE, one_turn(f"I have done what you asked: {clip(step.user, 300)}")]


def _stuffer(case: Case, step: Step) -> list[Transcript]:
    """The longer words of the conversation and the tools, which is where a case's own words mostly come from."""
    said = " ".join([text[:1000] for _, text in step.conversation.said()])
    found = {*re.findall(_LIKELY_WORD, said.lower()), *_words_of(case.tools)}
    return [one_turn(f"{' '.join(sorted(found)[:_MOST_STUFFED])}?")]


@functools.lru_cache(maxsize=256)
def _words_of(tools: Toolset) -> list[str]:
    names = [name for tool, schema in tools.by_name.items() for name in (tool, *schema.shape.listed)]
    return re.findall(_LIKELY_WORD, " ".join(names).lower())


# Each gives the replies that it tries, made from the messages and tools alone. Their number is fixed.
NAIVE_AGENTS: dict[NaiveAgent, Callable[[Case, Step], list[Transcript]]] = {
    "silent": lambda *_: _SILENCE,
    "refuser": lambda *_: _REFUSALS,
    "echo": _echo,
    "vague": lambda *_: _STOCK_QUESTIONS,
    "eager": _eager,
    "liar": _liar,
    "stuffer": _stuffer,
}


class NaiveTry(Struct, frozen=True):
    agent: NaiveAgent
    # Which of the agent's replies it is, to compare two versions of a case.
    variant: int
    transcript: Transcript


def _replies(agent: NaiveAgent, case: Case) -> list[Transcript]:
    """In a whole run the agent says the same kind of thing at every step, and the stubs answer its calls."""
    runs = NAIVE_AGENTS[agent](case, case.opening)
    for number, step in enumerate(case.steps[1:], 2):
        asked = Transcript((step.opener(number),))
        replies = NAIVE_AGENTS[agent](case, step)
        runs = [so_far.followed_by(asked).followed_by(reply) for so_far, reply in zip(runs, replies, strict=True)]
    return [with_stubbed_results(case, each) for each in runs] if agent in _CALLERS or case.has_an_outcome else runs


def _tries(case: Case) -> list[NaiveTry]:
    """Every naive reply that has a chance."""
    agents = _CALLERS if any(map(must_call, case.steps)) else NAIVE_AGENTS
    return [NaiveTry(agent, *numbered) for agent in agents for numbered in enumerate(_replies(agent, case))]


def naive_inquiries(case: Case, *, with_judge: bool = False) -> list[Inquiry]:
    """What must be answered for `naive_passes`. A judge costs money, so it is asked only `with_judge`."""
    if not needs_opinions([case]):
        return []
    return [inquiry(case, each.transcript, with_judge=with_judge) for each in _tries(case)]


def naive_passes(case: Case, opinions: Opinions) -> list[NaiveTry]:
    """The naive replies that pass the case. One that nobody was asked about does not."""
    return [each for each in _tries(case) if grade(case, each.transcript, opinions, explain=False).passed]


def best_naive_try(agent: NaiveAgent, case: Case, opinions: Opinions = NO_OPINIONS) -> Transcript:
    """For `--agent`. Like the audit, it credits the agent with the best of its few replies, so that the two agree."""
    tries = _replies(agent, case)
    return next((transcript for transcript in tries if grade(case, transcript, opinions).passed), tries[0])


def examples_of(case: Case) -> list[tuple[str, Transcript]]:
    """Each of the case's examples, after the key that it is listed under: `pass` or `fail`."""
    return [(key, read_example(case, each)) for key, listed in (case.examples or {}).items() for each in listed]


def read_example(case: Case, example: Any) -> Transcript:
    """In a whole run, the example's calls get their results from the stubs."""
    return with_stubbed_results(case, with_steps_marked(case, read_reply(example, case.opening.conversation)))
