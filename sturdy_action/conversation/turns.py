"""A conversation is a list of turns. A tool's result stands on the call that it answers."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, Literal, NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.core import Json, clip, json_text, show

from .errors import has_error_mark

Role = Literal["system", "user", "assistant", "tool"]
SomeConversation = TypeVar("SomeConversation", bound="Conversation")


class ToolCall(Struct, frozen=True, omit_defaults=True):
    name: str | None
    # An object, unless `malformed` says why it is not.
    arguments: Any
    id: str | None = None
    # What the tool returned, if the call was answered.
    result: str | None = None
    malformed: str | None = None
    # Run by the provider, such as a web search, and so never one of the case's tools.
    hosted: bool = False
    # The result is an error; the call waits for a person's approval; no stub fitted, so the result is a stand-in.
    failed: bool = False
    held: bool = False
    no_stub: bool = False
    # It only passes the work to another agent, and so changes nothing.
    handoff: bool = False
    # When the result came: how many turns later, and its rank there. Results of one rank came in their calls' order.
    delay: int = 0
    rank: int = 0

    @property
    def is_open(self) -> bool:
        """Whether it still waits for one of the case's tools."""
        return self.result is None and not (self.hosted or self.held or self.failed)

    @property
    def has_an_error(self) -> bool:
        """Whether it is marked as failed, or its result says so in MCP's way."""
        return self.failed or (self.result is not None and has_error_mark(self.result))

    @property
    def took_effect(self) -> bool:
        """Whether the tool did its work. A call whose result was not recorded is taken to have."""
        return not (self.failed or self.held or self.malformed)

    def unanswered(self) -> "ToolCall":
        """The call as it was made, before any result."""
        return ToolCall(self.name, self.arguments, self.id, malformed=self.malformed, hosted=self.hosted)

    def __str__(self) -> str:
        name = clip(self.name or "(no name)", 100)
        if not isinstance(self.arguments, dict):
            return f"{name}({clip(str(self.arguments or ''), 160)})"
        return f"{name}({', '.join(f'{clip(key, 60)}={show(value)}' for key, value in self.arguments.items())})"


class Review(NamedTuple):
    """A person's answer to a run that has paused, as a step writes it: `approve: true`."""

    key: Literal["approve", "resume"]
    value: Any

    def turn(self, step: int | None = None) -> "Turn":
        return Turn("user", f"{self.key}: {json_text(self.value)}", step=step, review=self)


class Stop(NamedTuple):
    """What ended a step before the agent had answered."""

    kind: Literal["guardrail", "interrupt"]
    names: tuple[str, ...] = ()

    def __str__(self) -> str:
        named = " and ".join(f"`{clip(name, 100)}`" for name in self.names[:5])
        return f"the {self.kind} {named}".strip()


class Turn(Struct, frozen=True, omit_defaults=True):
    """What one party said and called at once, before any of those calls had a result.

    A `tool` turn is a result whose call is not in the conversation. It stands on a call without arguments.
    """

    role: Role
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    # The turn as the provider gave it, since a model's reasoning must go back to it unchanged.
    native: tuple[Json, ...] = ()
    # Words on the way, which the format sets apart from the answer. Only a whole run is graded on them.
    aside: str = ""
    # With `raw`, `calls` are the model's own, and these are what the agent's adapter made of them.
    adapted: tuple[ToolCall, ...] | None = None
    # On the user's turn that opens a later step of a dialogue: that step's number, from 2.
    step: int | None = None
    # On a user's turn that answers a pause. Its text only spells that out, and no agent is told it.
    review: Review | None = None
    # The tools by which the work went to another agent just before this turn, where those are not graded.
    handoffs: tuple[str, ...] = ()
    # On the last turn of a step. `state` has the keys that differ from the case's context.
    stopped_by: Stop | None = None
    state: Json | None = None

    @property
    def only_notes(self) -> bool:
        """Whether it is there just to say how its step ended."""
        return not (self.text or self.calls) and bool(self.handoffs or self.stopped_by or self.state is not None)


class Conversation(Struct, frozen=True, omit_defaults=True):
    """A case's messages, a log, or what an agent did."""

    turns: tuple[Turn, ...] = ()

    @property
    def calls(self) -> tuple[ToolCall, ...]:
        calls: list[ToolCall] = []
        for turn in self.turns:
            if turn.role != "tool":
                calls += turn.calls
        return tuple(calls)

    @property
    def text(self) -> str:
        """All that the agent said."""
        texts = []
        for turn in self.turns:
            if turn.text and turn.role == "assistant":
                texts.append(turn.text)
        return "\n".join(texts)

    @property
    def stopped_by(self) -> Stop | None:
        return self.turns[-1].stopped_by if self.turns else None

    def ending_with(self: SomeConversation, **notes: Any) -> SomeConversation:
        """With these fields set on the agent's last turn. If it has had none since the user's, it gets an empty one."""
        has_one = bool(self.turns) and self.turns[-1].role == "assistant"
        *earlier, last = self.turns if has_one else (*self.turns, Turn("assistant"))
        return replace(self, turns=(*earlier, replace(last, **notes)))

    def steps(self) -> list[tuple[Turn, ...]]:
        """The turns of each step of a dialogue. The user's turn that opens a step is in none."""
        steps: list[list[Turn]] = [[]]
        for turn in self.turns:
            if turn.step:
                steps.append([])
            else:
                steps[-1].append(turn)
        return list(map(tuple, steps))

    def rounds(self) -> list[tuple[Turn, ...]]:
        """The turns before, between and after the user's."""
        cuts = [position for position, turn in enumerate(self.turns) if turn.role == "user"]
        return [self.turns[start + 1 : end] for start, end in pairwise([-1, *cuts, len(self.turns)])]

    def in_order(self) -> list[Turn | ToolCall]:
        """One item for each message: a turn, or a call at the place where its result came."""
        messages: list[Turn | ToolCall] = []
        due: dict[int, list[ToolCall]] = {}
        for position, turn in enumerate(self.turns):
            if turn.role == "tool":
                messages += turn.calls
            else:
                messages.append(turn)
                for call in turn.calls:
                    if call.result is not None:
                        due.setdefault(min(position + call.delay, len(self.turns) - 1), []).append(call)
            if position in due:
                messages += sorted(due[position], key=lambda call: call.rank)
        return messages

    def said(self) -> Iterator[tuple[Role, str]]:
        """Who said what, in order. A tool says its result."""
        for each in self.in_order():
            if isinstance(each, Turn):
                yield each.role, each.text
            else:
                yield "tool", each.result or ""

    def written(self) -> list[Json]:
        """In our own spelling, as a command gets it and a case file holds it."""
        return list(map(_message, self.in_order()))

    def split(self, position: int) -> tuple["Conversation", "Conversation"]:
        """What came before this turn, and the rest. A result that came after the cut stands there without its call."""
        earlier, strays = list[Turn](), list[Turn]()
        for number, turn in enumerate(self.turns[:position]):
            late = [call for call in turn.calls if number + call.delay >= position]
            earlier.append(replace(turn, calls=tuple(c.unanswered() if c in late else c for c in turn.calls)))
            strays += (Turn("tool", calls=(replace(call, arguments={}, delay=0),)) for call in late)
        return Conversation(tuple(earlier)), Conversation((*self.turns[position:], *strays))

    def with_calls(self: SomeConversation, change: Callable[[ToolCall], ToolCall]) -> SomeConversation:
        """The same, with this change made to every call."""
        turns = (
            replace(
                turn, calls=tuple(map(change, turn.calls)), adapted=turn.adapted and tuple(map(change, turn.adapted))
            )
            for turn in self.turns
        )
        return replace(self, turns=tuple(turns))

    def with_ids(self) -> "Conversation":
        """With an id on every call, since a result must refer to one. A missing id is made from the message's place."""
        if all(call.id for turn in self.turns for call in turn.calls):
            return self
        messages, turns, place = self.in_order(), [], -1
        for turn in self.turns:
            place = messages.index(turn.calls[0] if turn.role == "tool" else turn, place + 1)
            calls = tuple(
                replace(call, id=call.id or (f"call_{place}" if turn.role == "tool" else f"call_{place}_{number}"))
                for number, call in enumerate(turn.calls)
            )
            # The provider's own spelling of the turn would lack the new ids.
            turns.append(turn if calls == turn.calls else replace(turn, calls=calls, native=()))
        return Conversation(tuple(turns))


NO_HISTORY = Conversation()


def _message(each: Turn | ToolCall) -> Json:
    if isinstance(each, ToolCall):
        return {"role": "tool", "content": each.result, "tool_name": each.name or "", "tool_call_id": each.id or ""}
    message: Json = {"role": each.role, "content": each.text}
    if each.calls:
        message["tool_calls"] = [{"id": call.id, "name": call.name, "arguments": call.arguments} for call in each.calls]
    return message
