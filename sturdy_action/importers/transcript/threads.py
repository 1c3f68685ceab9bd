"""Joins the requests of one conversation. Each repeats the one before it and its reply, and adds to them."""

import json
from collections.abc import Iterator, Sequence

from sturdy_action.model import Message


class Threads:
    def __init__(self) -> None:
        self.messages: list[tuple[Message, ...]] = []
        # Positions in `messages`: by what the latest request and its reply hold, and by the trace that they came from.
        self._by_content: dict[int, list[int]] = {}
        self._latest: dict[str, int] = {}

    def add(self, messages: tuple[Message, ...], trace: str) -> int:
        """Takes a request with its reply, and gives the position of its conversation."""
        latest = self._latest.get(trace) if trace else None
        position = self._repeated(messages, latest)
        if position is None and latest is not None and (added := _added(self.messages[latest], messages)):
            position = latest
            self.messages[latest] += added
        if position is None:
            position = len(self.messages)
            self.messages.append(messages)
        for _, content in list(_beginnings(messages))[-1:]:
            self._by_content.setdefault(content, []).append(position)
        self._latest[trace] = position
        return position

    def _repeated(self, messages: tuple[Message, ...], latest: int | None) -> int | None:
        asked = messages[:-1] if messages[-1].role == "assistant" else messages
        for length, content in reversed(list(_beginnings(asked))):
            earlier = self._by_content.get(content, [])
            is_a_reply = messages[length - 1].role == "assistant"
            # Two users may well open with the same words, so only within a trace is that a retry.
            if latest in earlier or (earlier and is_a_reply):
                position = latest if latest is not None and latest in earlier else earlier[-1]
                earlier.remove(position)
                so_far = self.messages[position]
                # The reply is taken as it is repeated, since the results refer to its ids there.
                self.messages[position] = so_far[: len(so_far) - is_a_reply] + messages[length - is_a_reply :]
                return position
        return None


def _beginnings(messages: Sequence[Message]) -> Iterator[tuple[int, int]]:
    """The length and a hash of each. Agents rewrite their prompts and trim results, so those do not count."""
    content = 0
    for length, message in enumerate(messages, 1):
        if message.role in ("user", "assistant"):
            calls = json.dumps([(call.name, call.arguments) for call in message.tool_calls], sort_keys=True)
            content = hash((content, message.role, message.content.strip(), calls))
            yield length, content


def _added(so_far: tuple[Message, ...], messages: tuple[Message, ...]) -> tuple[Message, ...]:
    """What a request adds that goes on without repeating the conversation."""
    own = tuple(message for message in messages if message.role != "system")
    if own and own[0].role == "tool":  # the provider keeps the history
        return own
    handoff = next((call for call in so_far[-1].tool_calls if str(call.name).startswith("transfer_to_")), None)
    asked = next((message for message in reversed(so_far) if message.role == "user"), None)
    if handoff is None or asked not in own or own[-1].role != "assistant":
        return ()
    # The next agent gets a history of its own.
    name = str(handoff.name)
    return Message(
        "tool", json.dumps({"assistant": name.removeprefix("transfer_to_")}), (), name, handoff.id or ""
    ), own[-1]
