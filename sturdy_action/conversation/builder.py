"""Builds a conversation as it happens, or as it is read. Nothing else ties a result to its call."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from msgspec import Struct, field
from msgspec.structs import replace

from .turns import Conversation, Role, ToolCall, Turn

Key = TypeVar("Key")
# Of a turn in the conversation, and of a call in that turn.
Place = tuple[int, int]
_ASKS_FOR_APPROVAL = ("adk_request_confirmation", "adk_request_credential")


class Result(Struct, frozen=True):
    """What a tool answered, with as much as its source says about the call."""

    id: str | None
    name: str | None
    # None for a call that is held for approval.
    text: str | None
    failed: bool = False


def _call_meant(mention: ToolCall, calls: Iterable[tuple[Key, ToolCall]]) -> Key | None:
    """The call that a result or a report speaks of: the one with its id or, where either lacks an id, its name.

    Servers repeat ids, and many formats have none. So the name and then the arguments decide, and last the order.
    """
    best, best_likeness = None, (False, False, False)
    for key, call in calls:
        has_its_name = mention.name in (None, call.name)
        if mention.id == call.id if mention.id and call.id else has_its_name:
            likeness = (mention.id in (None, call.id), has_its_name, mention.arguments in (None, call.arguments))
            if all(likeness):
                return key
            if best is None or likeness > best_likeness:
                best, best_likeness = key, likeness
    return best


class GrowingTurn(Struct):
    """A turn that may still gain words, calls and results."""

    role: Role
    texts: list[str] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    asides: list[str] = field(default_factory=list)


class Builder:
    def __init__(self) -> None:
        self.turns: list[GrowingTurn] = []
        # Whether the agent's last turn has had no answer yet, from a tool or from the user.
        self.is_agents_turn = False
        # The latest call with each id.
        self.places: dict[str | None, Place] = {}
        self._has_asked_for_approval = False
        # The calls without a result, for each time that the agent had the word.
        self._waiting: list[list[Place]] = []
        # The last result since the last turn began: its rank, and the place of its call.
        self._last_result: tuple[int, Place] = (0, (0, 0))

    def tell(self, role: Role, text: str) -> None:
        """Adds what the user or the system says."""
        self._start(GrowingTurn(role, [text]))
        self.end_turn()

    def act(self, text: str = "", calls: Iterable[ToolCall] = (), *, apart: bool = False) -> GrowingTurn:
        """Adds to the agent's turn, which a log may split over several items. `apart` starts a new one in any case."""
        if not self.is_agents_turn:
            while self._waiting and not self._waiting[-1]:
                self._waiting.pop()
            self._waiting.append([])
        if apart or not self.is_agents_turn:
            self._start(GrowingTurn("assistant"))
        self.is_agents_turn = True
        turn = self.turns[-1]
        if text:
            turn.texts.append(text)
        for call in calls:
            place = (len(self.turns) - 1, len(turn.calls))
            turn.calls.append(call)
            if call.id:
                self.places[call.id] = place
            if call.result is None:
                self._waiting[-1].append(place)
            if call.name in _ASKS_FOR_APPROVAL:
                self._has_asked_for_approval = True
        return turn

    def end_turn(self) -> None:
        self.is_agents_turn = False

    def add(self, turn: Turn) -> None:
        """Adds a turn of another conversation. A result that lacked its call there may find it here."""
        if turn.role == "assistant":
            self.act(turn.text, turn.calls, apart=True).asides.extend(filter(None, [turn.aside]))
            self.is_agents_turn = all(call.result is None or call.hosted for call in turn.calls)
        elif turn.role == "tool":
            for call in turn.calls:
                self.keep(Result(call.id, call.name, call.result, call.failed))
        else:
            self.tell(turn.role, turn.text)

    def answer(self, result: Result) -> ToolCall | None:
        """Puts the result on its call, and returns that. None if no call waits for it."""
        place = _call_meant(ToolCall(result.name, None, result.id), self._waiting_calls()) or self._retried(result)
        if place is None:
            return None
        call = self._call_at(place)
        if result.text is None:
            return self.change(place, held=True)
        if (call.held or call.failed) and any(turn.role == "user" for turn in self.turns[place[0] :]):
            # A call that had to wait until the user had spoken takes effect only then.
            self._stop_waiting(place)
            self.act(calls=[call.unanswered()])
            place = self._waiting[-1][-1]
        if not call.hosted:
            self.end_turn()
        return self.change(place, result=result.text, failed=result.failed, held=False, **self._arrival(place))

    def keep(self, result: Result) -> ToolCall | None:
        """As `answer`, but a result without its call stays, as a turn of its own."""
        call = self.answer(result)
        if call is None and result.text is not None:
            stand_in = ToolCall(result.name, {}, result.id, result.text, failed=result.failed)
            self._start(GrowingTurn("tool", calls=[stand_in]))
            self.end_turn()
        return call

    def hold_open_calls(self) -> None:
        """The run has paused, so the calls that have no result yet wait for approval."""
        for place, call in self._waiting_calls():
            if call.is_open:
                self.change(place, held=True)

    def find(self, call: ToolCall) -> Place | None:
        """The waiting call that this is, now that it reaches its tool. A call to another tool is another call."""
        return _call_meant(call, (each for each in self._waiting_calls() if call.name in (None, each[1].name)))

    def change(self, place: Place, **fields: Any) -> ToolCall:
        call = self.turns[place[0]].calls[place[1]] = replace(self._call_at(place), **fields)
        if call.result is not None:
            self._stop_waiting(place)
        return call

    def conversation(self) -> Conversation:
        turns = (Turn(t.role, "\n".join(t.texts), tuple(t.calls), aside="\n".join(t.asides)) for t in self.turns)
        return Conversation(tuple(turns))

    def _start(self, turn: GrowingTurn) -> None:
        self.turns.append(turn)
        self._last_result = (0, (0, 0))

    def _call_at(self, place: Place) -> ToolCall:
        return self.turns[place[0]].calls[place[1]]

    def _waiting_calls(self) -> Iterator[tuple[Place, ToolCall]]:
        """A result follows its call, so the latest calls come first. Calls that were made together keep their order."""
        return ((place, self._call_at(place)) for places in reversed(self._waiting) for place in places)

    def _stop_waiting(self, place: Place) -> None:
        for places in reversed(self._waiting):
            if place in places:
                places.remove(place)
                return

    def _retried(self, result: Result) -> Place | None:
        """ADK answers a call with an error while it asks for approval, and again once the call has run."""
        place = self.places.get(result.id) if self._has_asked_for_approval and result.text is not None else None
        if place is None:
            return None
        call = self._call_at(place)
        return place if call.failed and call.result != result.text and result.name in (None, call.name) else None

    def _arrival(self, place: Place) -> dict[str, int]:
        rank, previous = self._last_result
        if place < previous:
            rank += 1
        self._last_result = (rank, place)
        return {"delay": len(self.turns) - 1 - place[0], "rank": rank}
