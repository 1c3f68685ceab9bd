"""Joins the requests of one conversation. Each repeats the one before it and its reply, and adds to them."""

import json
from collections.abc import Iterator, Sequence

from sturdy_action.conversation import Builder, Conversation, ToolCall, Turn


class Threads:
    def __init__(self) -> None:
        self.conversations: list[Conversation] = []
        # Positions in that list: by what the latest request and its reply hold, and by the trace that they came from.
        self._by_content: dict[int, list[int]] = {}
        self._latest: dict[str, int] = {}

    def add(self, request: Conversation, trace: str) -> int:
        """Takes a request with its reply, and gives the position of its conversation."""
        latest = self._latest.get(trace) if trace else None
        position = self._repeated(request, latest)
        if position is None and latest is not None and (added := _added(self.conversations[latest], request)):
            position, builder = latest, Builder()
            for turn in (*self.conversations[latest].turns, *added):
                builder.add(turn)
            self.conversations[latest] = builder.conversation()
        if position is None:
            position = len(self.conversations)
            self.conversations.append(request)
        for _, content in list(_beginnings(request.turns))[-1:]:
            self._by_content.setdefault(content, []).append(position)
        self._latest[trace] = position
        return position

    def _repeated(self, request: Conversation, latest: int | None) -> int | None:
        turns = request.turns
        for length, content in reversed(list(_beginnings(turns[:-1] if ends_with_the_agent(request) else turns))):
            earlier = self._by_content.get(content, [])
            is_a_reply = turns[length - 1].role == "assistant"
            # Two users may well open with the same words, so only within a trace is that a retry.
            if latest in earlier or (earlier and is_a_reply):
                position = latest if latest is not None and latest in earlier else earlier[-1]
                earlier.remove(position)
                so_far = self.conversations[position].turns
                # The reply is taken as it is repeated, since it has its results there.
                joined = so_far[:-1] + turns[length - 1 :] if is_a_reply else so_far + turns[length:]
                self.conversations[position] = Conversation(joined)
                return position
        return None


def ends_with_the_agent(conversation: Conversation) -> bool:
    """Whether the agent's turn is the last message, with no result after it."""
    *_, last = conversation.in_order()
    return isinstance(last, Turn) and last.role == "assistant"


def _beginnings(turns: Sequence[Turn]) -> Iterator[tuple[int, int]]:
    """The length and a hash of each. Agents rewrite their prompts and trim results, so those do not count."""
    content = 0
    for length, turn in enumerate(turns, 1):
        if turn.role in ("user", "assistant"):
            calls = json.dumps([(call.name, call.arguments) for call in turn.calls], sort_keys=True)
            content = hash((content, turn.role, turn.text.strip(), calls))
            yield length, content


def _added(so_far: Conversation, request: Conversation) -> tuple[Turn, ...]:
    """What a request adds that goes on without repeating the conversation."""
    own = tuple(turn for turn in request.turns if turn.role != "system")
    if own and own[0].role == "tool":  # the provider keeps the history
        return own
    waiting = so_far.turns[-1].calls if ends_with_the_agent(so_far) else ()
    handoff = next((call for call in waiting if str(call.name).startswith("transfer_to_")), None)
    asked = next((turn for turn in reversed(so_far.turns) if turn.role == "user"), None)
    if handoff is None or asked not in own or not ends_with_the_agent(request):
        return ()
    # The next agent gets a history of its own.
    result = json.dumps({"assistant": str(handoff.name).removeprefix("transfer_to_")})
    return Turn("tool", calls=(ToolCall(handoff.name, {}, handoff.id, result),)), own[-1]
