"""The checks on how a step ends: the state, what stopped the run, and a structured answer."""

import re
from collections.abc import Iterator
from typing import Annotated

from msgspec import field
from msgspec.structs import replace

from sturdy_action.core import Json, Mismatch, decoded, dotted, show, shown_all
from sturdy_action.model import Attempt, Case, Check, Matcher, Step, Verdict
from sturdy_action.model.keys import words
from sturdy_action.model.matcher import field_differences, fields_in_words, matchers_key
from sturdy_action.tools import ANYTHING, Toolset, letters_of

_STATE = matchers_key("The state when the step ends, by key.", or_values=True)
_OUTPUT = matchers_key("A structured answer, by field.", or_values=True)
_MOST_REASONS = 8
_MOST_STARTS = 20
_NO_STATE = "the transcript does not say what state the fake left. Record it with `sturdy record`"


class State(Check, frozen=True):
    """`state: {verified: true}`: these keys of the state fit when the step ends."""

    phase = "state"
    state: Annotated[dict[str, Matcher], _STATE] = field(default_factory=dict)

    def in_words(self) -> list[str]:
        return [f"in the state, {fields_in_words(self.state)}"]

    def verdict(self, attempt: Attempt) -> Verdict | None:
        changed = attempt.turns[-1].state if attempt.turns else None
        if changed is None:
            return Verdict("error", "unchecked", (_NO_STATE,))
        context = attempt.case.context
        reasons = _unmet("state", self.state, {**(context if isinstance(context, dict) else {}), **changed})
        return Verdict("wrong_call", "wrong_state", reasons) if reasons else None

    def mismatches(self, step: Step, tools: Toolset) -> Iterator[Mismatch]:
        if step.type != "outcome":
            yield Mismatch(["state"], "`state` needs `type: outcome`, in which the tools answer. Change `type`.")
        yield from _matcher_errors("state", self.state)


def state_keys(case: Case) -> list[str]:
    """Those that some step asks about."""
    return sorted({key for way in case.ways for key in way.check(State).state})


class StoppedBy(Check, frozen=True):
    """`stopped_by: relevance`: that guardrail or interrupt ends the step. `guardrail` and `interrupt` stand for any."""

    phase = "stop"
    stopped_by: Annotated[tuple[str, ...], words("One of these guardrails or interrupts ends the step.")] = ()

    def in_words(self) -> list[str]:
        return [f"it is stopped by {shown_all(self.stopped_by, 'or')}"]

    def verdict(self, attempt: Attempt) -> Verdict | None:
        stop = attempt.stopped_by
        if stop and not set(map(letters_of, self.stopped_by)).isdisjoint(map(letters_of, (stop.kind, *stop.names))):
            return None
        wanted = "expected the run to be stopped by " + " or ".join(f"`{name}`" for name in self.stopped_by)
        if stop:
            return Verdict("other_fail", "stopped", (f"{wanted}, but {stop} stopped it",))
        return Verdict("other_fail", "not_stopped", (f"{wanted}, but nothing stopped it",))


class Output(Check, frozen=True):
    """`output: {risk: {max: 3}}`: the reply ends in a JSON object, whose fields fit."""

    phase = "reply"
    output: Annotated[dict[str, Matcher], _OUTPUT] = field(default_factory=dict)

    def in_words(self) -> list[str]:
        return [f"in the structured answer, {fields_in_words(self.output)}"]

    def verdict(self, attempt: Attempt) -> Verdict | None:
        answer = _structured_answer(attempt.text)
        if answer is None:
            reasons: tuple[str, ...] = (f"output: expected a JSON object, got {show(attempt.text)}",)
        else:
            reasons = _unmet("output", self.output, answer)
        return Verdict("other_fail", "reply_check", reasons) if reasons else None

    def mismatches(self, step: Step, tools: Toolset) -> Iterator[Mismatch]:
        return _matcher_errors("output", self.output)


def _structured_answer(text: str) -> Json | None:
    """The object that ends the reply, which may have words before it, and a code fence around it."""
    text = text.strip().removesuffix("```")
    starts = [found.start() for found in re.finditer(r"(?m)^\{", text)]
    values = (decoded(text[start:]) for start in reversed(starts[-_MOST_STARTS:]))
    return next((value for value in values if isinstance(value, dict)), None)


def _unmet(key: str, matchers: dict[str, Matcher], value: Json) -> tuple[str, ...]:
    reasons = []
    for difference in field_differences(matchers, value, ANYTHING, ()):
        name, *deeper = difference.place
        if len(values := matchers[str(name)].one_of) == 1 and not deeper:
            difference = replace(difference, kind="value", expected=values[0])
        reasons.append(f"{key}{dotted(difference.place)}: {difference}")
    return tuple(reasons[:_MOST_REASONS])


def _matcher_errors(key: str, matchers: dict[str, Matcher]) -> Iterator[Mismatch]:
    for name, matcher in matchers.items():
        for error in matcher.errors(ANYTHING):
            yield Mismatch([key, name], f"the matcher for `{key}.{name}` {error}")
