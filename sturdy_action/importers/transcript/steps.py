"""Cuts a conversation into the history that a case gives, and the steps that the agent must play again."""

import itertools
import re
from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.conversation import FAILED_WHEN, Conversation, ToolCall, Turn
from sturdy_action.core import count, limits
from sturdy_action.model import Transcript
from sturdy_action.tools import Toolset

from .facts import with_facts
from .logs import StatedStep
from .sessions import Session

# What a draft tests: the dialogue as it went, its last decision, or all of it with a user who is simulated.
Form = Literal["dialogue", "last-turn", "simulated"]


class LoggedStep(Struct, frozen=True):
    # Blank in the first step, whose words end the history.
    user: str
    done: Transcript
    # In a data set, which has no log of a run: what should happen.
    stated: StatedStep | None = None


class Cut(Struct, frozen=True):
    history: Conversation
    steps: tuple[LoggedStep, ...]
    # Whether the case is about outcomes, and not only about the agent's next decision.
    is_outcome: bool = False
    # Whether only its text showed that some result is an error.
    has_unmarked_errors: bool = False
    # For a simulated user: what the real one said after the history. Its one step then has all the turns.
    user_said: tuple[str, ...] = ()

    @property
    def calls(self) -> list[ToolCall]:
        return [call for step in self.steps for call in step.done.calls]

    def with_facts(self, context: Any, tools: Toolset) -> "Cut":
        """With its calls as a case is to expect them."""
        turns = [turn for step in self.steps for turn in (Turn("user", step.user), *step.done.turns)]
        wanted = iter(with_facts(self.history, context, turns, tools))
        steps = []
        for step in self.steps:
            _, *done = itertools.islice(wanted, len(step.done.turns) + 1)
            steps.append(replace(step, done=Transcript(tuple(done))))
        return replace(self, steps=tuple(steps))


def cut(session: Session, notes: list[str], form: Form) -> Cut:
    conversation = session.conversation
    if stated := session.excerpts[0].stated:
        return Cut(conversation, tuple(map(_stated_step, stated)), is_outcome=True, user_said=stated[0].user_said)
    replies = [index for index, turn in enumerate(conversation.turns) if turn.role == "assistant"]
    replies = [index for index in replies if index >= session.given_turns]
    if not replies:
        return Cut(conversation, ())
    start = None if form == "last-turn" else _start_of_the_run(session, replies, form)
    history, rest = conversation.split(replies[-1] if start is None else start)
    broken = (call for call in history.calls if call.malformed)
    notes += [f"Left out the unreadable arguments of an earlier call to `{call.name}`." for call in broken]

    if start is None:
        _note_the_unused(len(rest.turns) - 1, notes)
        return Cut(history, (LoggedStep("", Transcript(rest.turns[:1]).with_calls(ToolCall.unanswered)),))
    played, after = rest.split(replies[-1] - start + 1)
    _note_the_unused(len(after.written()), notes)
    marked = played.with_calls(_with_unmarked_error)
    steps = _steps(marked.turns, notes)
    whole = Cut(history, steps, is_outcome=True, has_unmarked_errors=marked != played)
    if form != "simulated" or len(steps) == 1:
        return whole
    turns = tuple(turn for step in steps for turn in (Turn("user", step.user), *step.done.turns))
    return replace(
        whole, steps=(LoggedStep("", Transcript(turns[1:])),), user_said=tuple(step.user for step in steps[1:])
    )


def _stated_step(step: StatedStep) -> LoggedStep:
    calls = tuple(call for way in (*step.ways, step.forbidden) for call in way)
    return LoggedStep(step.user, Transcript((Turn("assistant", calls=calls),)), step)


def _note_the_unused(messages: int, notes: list[str]) -> None:
    if messages:
        notes.append(f"Left out {count(messages, 'message')} after the agent's last turn.")


def _start_of_the_run(session: Session, replies: list[int], form: Form) -> int | None:
    """Where the agent starts to play. None for a log that is about one decision."""
    turns = session.conversation.turns
    starts = [index for index in replies if index and turns[index - 1].role == "user"]
    calling = [index for index in replies if turns[index].calls]
    if not starts:
        return None
    earliest = starts[-limits.STEPS :][0]
    if session.excerpts[0].is_expectation:
        is_one_decision = len(replies) == 1 and not (calling and turns[replies[0]].text)
        return None if is_one_decision else earliest
    waits = any(call.result is None for call in turns[replies[-1]].calls)
    if form == "simulated" and len(starts) > 1 and not waits:
        return earliest
    went_on = [index for index in calling if starts[0] <= index < replies[-1]]
    if waits or not went_on:
        return None
    # Talk before the first call needs no replay, and stays as it was said.
    first = max(index for index in starts if index <= went_on[0])
    return max(first, earliest)


def _with_unmarked_error(call: ToolCall) -> ToolCall:
    return replace(call, failed=True) if call.has_an_error or re.search(FAILED_WHEN, call.result or "") else call


def _steps(turns: Sequence[Turn], notes: list[str]) -> tuple[LoggedStep, ...]:
    steps: list[tuple[list[str], list[Turn]]] = [([], [])]
    for turn in turns:
        said, done = steps[-1]
        if turn.role == "assistant":
            done.append(turn)
        elif turn.role == "tool":
            notes.append(f"Left out a result of `{turn.calls[0].name or 'a tool'}` that answers no call.")
        elif turn.role == "system":
            notes.append("Left out a system message in the middle, since a dialogue's steps cannot hold one.")
        elif not turn.text.strip():
            notes.append("Left out a user's message without words.")
        elif done:
            steps.append(([turn.text], []))
        else:
            said.append(turn.text)
    return tuple(LoggedStep("\n\n".join(said), Transcript(tuple(done))) for said, done in steps)
