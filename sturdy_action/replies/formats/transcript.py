"""A list of messages or items. What follows the case's last message is the reply."""

from __future__ import annotations

from collections.abc import Sequence

from sturdy_action.suite import Message

from .draft import Draft, Json, UnknownShapeError
from .message import read_message, role_of, unwrapped
from .parts import is_result, read_parts


def read_turns(items: list[Json]) -> Draft:
    """Everything that the assistant did in these items."""
    draft, loose = Draft(), Draft()
    for item in map(unwrapped, items):
        role = role_of(item)
        if role is None:
            read_parts(item, loose)
            continue
        draft.follow_with(loose)
        loose = Draft()
        if role == "assistant":
            turn = read_message(item)
            if item.get("phase") == "commentary":
                turn.texts = []
            draft.follow_with(turn)
        elif role not in ("user", "system", "tool"):
            raise UnknownShapeError(f"it has a message with the unknown role `{role[:40]}`")
    draft.follow_with(loose)
    return draft


def read_transcript(items: list[Json], conversation: Sequence[Message]) -> Draft:
    items = [unwrapped(item) for item in items]
    asked = [index for index, message in enumerate(conversation) if message["role"] == "user"]
    turns = [index for index, item in enumerate(items) if role_of(item) == "user" and not _results_in(item)]
    if not turns or not asked:
        return read_turns(items)
    position = _same_turn(items, turns, [conversation[index]["content"] for index in asked]) + 1
    # The case may go on after the user's turn, with calls and their results that are not the agent's.
    results = sum(message["role"] == "tool" for message in conversation[asked[-1] :])
    while results > 0:
        if position == len(items):
            raise UnknownShapeError("the transcript lacks the case's tool results, so its reply cannot be found")
        results -= _results_in(items[position])
        position += 1
    if conversation[-1]["role"] == "assistant":
        position += _repeats(items[position : position + 1], conversation[-1])
    return read_turns(items[position:])


def _same_turn(items: list[Json], turns: list[int], asked: list[str]) -> int:
    """Where the case's last user message stands, even if the agent added examples or wrapped the text."""
    last = asked[-1].strip()
    matching = [index for index in turns if last in _text_of(items[index])]
    earlier = sum(last in text for text in asked[:-1])
    if matching:
        return matching[min(earlier, len(matching) - 1)]
    if len(turns) == len(asked):
        return turns[-1]
    raise UnknownShapeError("the transcript lacks the case's last user message, so its reply cannot be found")


def _repeats(following: list[Json], message: Message) -> bool:
    if not following or role_of(following[0]) != "assistant":
        return False
    turn = read_message(following[0]).reply()
    names = [call["name"] for call in message.get("tool_calls", ())]
    return turn.text.strip() == message["content"].strip() and [call.name for call in turn.calls] == names


def _text_of(item: Json) -> str:
    content = item.get("parts") or item.get("content")
    parts = content if isinstance(content, list) else [content]
    return "\n".join(str(part.get("text") if isinstance(part, dict) else part) for part in parts)


def _results_in(item: Json) -> int:
    content = item.get("parts") or item.get("content")
    inside = sum(map(is_result, content)) if isinstance(content, list) else 0
    return inside or int(role_of(item) == "tool" or is_result(item))
