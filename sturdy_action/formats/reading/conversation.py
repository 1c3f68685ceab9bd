"""A list of messages or items. What follows the case's last message is the reply."""

from collections.abc import Sequence
from typing import Any

from sturdy_action.core import Json
from sturdy_action.model import Message

from .draft import Draft
from .message import RETRY, read_message, role_of
from .parts import ABOUT_TOOLS, is_call_part, is_result, read_parts
from .results import results_in
from .shapes import UnknownShapeError, first
from .usage import total_usage


def read_turns(items: list[Json]) -> Draft:
    """Everything that the assistant did and said in these items."""
    return _read_turns(_plain(items))


def _plain(items: list[Json]) -> list[Json]:
    from .spellings import UNFINISHED, ends_in_a_piece, plain_messages

    if ends_in_a_piece(items):
        raise UnknownShapeError(UNFINISHED)
    return [message for item in items for message in plain_messages(item)]


def _read_turns(items: list[Json]) -> Draft:
    draft, loose = Draft(), Draft()
    for item in items:
        role = None if item.get("type") in ABOUT_TOOLS else role_of(item)
        results = [] if role == "assistant" else results_in(item, is_tool_message=role == "tool")
        if role is None:
            read_parts(item, loose)
            if not results:
                continue
        draft.follow_with(loose)
        loose = Draft()
        if role == "assistant":
            for number, turn in enumerate(map(read_message, steps_in(item))):
                if number:
                    draft.end_turn()
                if item.get("phase") == "commentary":
                    turn.set_words_aside()
                draft.follow_with(turn)
                if turn.unclaimed:
                    draft.answer(turn.unclaimed)
        elif role in ("user", "system", "tool", None):
            draft.answer(results).end_turn()
            if role == "system" and item.get(RETRY) is True:
                draft.texts = []  # the user never saw them
            if _is_user_turn(item):
                draft.user_says(_text_of(item).strip())
        else:
            raise UnknownShapeError(f"it has a message with the unknown role `{str(role)[:40]}`")
    draft.follow_with(loose)
    draft.usage = total_usage([item if role_of(item) == "assistant" else {} for item in items])
    return draft


def steps_in(message: Json) -> list[Json]:
    """One of Vercel's UI messages holds a whole loop, with a mark before each of the model's turns."""
    parts = message.get("parts")
    if not isinstance(parts, list) or message.keys() - {"id", "role", "metadata", "parts"}:
        return [message]
    steps: list[list[Any]] = [[]]
    for part in parts:
        if part == {"type": "step-start"} and any(isinstance(each, dict) and is_call_part(each) for each in steps[-1]):
            steps.append([])
        steps[-1].append(part)
    return [{**message, "parts": step} for step in steps]


def read_conversation(items: list[Json], history: Sequence[Message]) -> Draft:
    items = _plain(items)
    asked = [index for index, message in enumerate(history) if message.role == "user"]
    turns = [index for index, item in enumerate(items) if _is_user_turn(item)]
    if not turns or not asked:
        return _read_turns(items)
    position = start = _same_turn(items, turns, history) + 1
    # The case may go on after the user's turn, with calls and their results that are not the agent's.
    results = sum(message.role == "tool" for message in history[asked[-1] :])
    while results > 0:
        if position == len(items):
            raise UnknownShapeError("the transcript lacks the case's tool results, so its reply cannot be found")
        results -= _results_in(items[position])
        position += 1
    if not _has_only_calls_of(items[start:position], history[asked[-1] :]):
        raise UnknownShapeError("the transcript lacks the case's own calls, so its reply cannot be found")
    if history[-1].role == "assistant":
        position += _repeats(items[position : position + 1], history[-1])
    return _read_turns(items[position:])


def _same_turn(items: list[Json], turns: list[int], history: Sequence[Message]) -> int:
    """Where the case's last user message stands, even if the agent added examples or wrapped the text."""
    asked = [message.content for message in history if message.role == "user"]
    last = asked[-1].strip()
    matching = [index for index in turns if last in _text_of(items[index])]
    earlier = sum(last in text for text in asked[:-1])
    if matching:
        return matching[min(earlier, len(matching) - 1)]
    if len(turns) == len(asked) and _has_only_calls_of(items[: turns[-1]], history):
        return turns[-1]
    raise UnknownShapeError("the transcript lacks the case's last user message, so its reply cannot be found")


def _has_only_calls_of(skipped: list[Json], messages: Sequence[Message]) -> bool:
    """Whether these items can be skipped as the case's history without losing a call of the agent's."""
    given = [call for message in messages for call in message.tool_calls]
    # For a result that the case gives without its call, an agent has to make one up.
    spare = max(0, sum(message.role == "tool" for message in messages) - len(given))
    unmatched = [(call.name, call.arguments) for call in given]
    for call in _read_turns(skipped).all_calls:
        if (call.name, call.arguments) in unmatched:
            unmatched.remove((call.name, call.arguments))
        else:
            spare -= 1
    return spare >= 0


def _is_user_turn(item: Json) -> bool:
    """Some formats put tool results in a user's message, alone or before the user's words."""
    is_message = role_of(item) == "user" and item.get("type") not in ABOUT_TOOLS
    return is_message and (not _results_in(item) or bool(_text_of(item).strip()))


def _repeats(following: list[Json], message: Message) -> bool:
    if not following or role_of(following[0]) != "assistant":
        return False
    turn = read_message(following[0]).transcript()
    names = [call.name for call in message.tool_calls]
    return turn.text.strip() == message.content.strip() and [call.name for call in turn.calls] == names


def _text_of(item: Json) -> str:
    content = item.get("parts") or item.get("content")
    parts = content if isinstance(content, list) else [content]
    return "\n".join(str(_words_in(part) or "") for part in parts)


def _words_in(part: Any) -> Any:
    if not isinstance(part, dict):
        return part
    return first(part, "text", "content") if part.get("type") == "text" else part.get("text")


def _results_in(item: Json) -> int:
    content = item.get("parts") or item.get("content")
    inside = sum(map(is_result, content)) if isinstance(content, list) else 0
    return inside or int(role_of(item) == "tool" or is_result(item))
