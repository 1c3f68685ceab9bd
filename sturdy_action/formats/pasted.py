"""A case's `messages` in a provider's or a framework's spelling. What no agent could be given is an error."""

from collections.abc import Iterator
from typing import Any

from sturdy_action.core import Json, Mismatch, Place, clip, is_remark, listed
from sturdy_action.core.lazy import difflib
from sturdy_action.model import Message

from .conversation import read_logged

# A slip in one of these keys would change what the case says.
_VITAL = (
    *("role", "content", "parts", "text", "name", "arguments", "args", "input", "output", "response"),
    *("tool_calls", "tool_call_id", "tool_use_id", "call_id", "tool_name", "is_error", "status"),
)
# Real keys that are close to those.
_LOOKALIKES = (
    "context",
    "tool_call",
    "tool_use",
    "tool_call_ids",
    "response_id",
    "state",
    "kwargs",
    "max_tool_calls",
    "toolset_name",
)
# Keys under which a message has further parts. All else, such as arguments and results, is the user's own data.
_NESTED = ("content", "parts", "tool_calls", "function", "functionCall", "function_call", "toolUse", "data", "kwargs")


def read_pasted(written: list[Json], mismatches: list[Mismatch]) -> tuple[Message, ...]:
    conversation = read_logged(written)
    found: list[tuple[Place, str]] = [slip for index, item in enumerate(written) for slip in _slips(item, (index,))]
    slipped = {place[0] for place, _ in found}
    found += [((each.index,), each.text) for each in conversation.mismatches if each.index not in slipped]
    for each in conversation.left_out:
        found.append(((each.index,), f"{each.text} cannot be handed to an agent. Replace it with text, or remove it."))
    for index, message in zip(conversation.origins, conversation.messages, strict=True):
        for call in message.tool_calls:
            if call.malformed and index not in slipped:
                found.append(((index,), f"the call {call} is broken: {call.malformed}. Correct it."))
    if not found and not conversation.messages:
        found.append(((0,), "it holds nothing that an agent could be given. Add what the user said."))
    for place, text in sorted(found, key=lambda each: int(each[0][0])):
        mismatches.append(Mismatch(["messages", *place], f"message {int(place[0]) + 1}: {text}"))
    return conversation.messages


def _slips(holder: Any, place: Place) -> Iterator[tuple[Place, str]]:
    """No list of every format's keys could be whole, so a key is wrong only if it looks like a slip of the hand."""
    if not isinstance(holder, dict):
        return
    is_result = holder.keys() & {"tool_call_id", "tool_use_id"} or "tool" in (holder.get("role"), holder.get("type"))
    previous = ""
    for key, value in holder.items():
        unknown = f"unknown key `{clip(key, 80)}`."
        if value is None and previous in ("content", "text") and not key.isidentifier():
            yield (*place, key), f"{unknown} If it is the rest of a sentence, quote that: a comma ends the text."
        elif value is not None and (meant := _meant(key, holder)):
            yield (*place, key), f"{unknown} Did you mean `{meant}`?"
        elif key in _NESTED and not is_result and not str(holder.get("type")).startswith("data-"):
            for position, each in enumerate(listed(value)):
                yield from _slips(each, (*place, key, position) if isinstance(value, list) else (*place, key))
        previous = key


def _meant(key: str, holder: Json) -> str | None:
    is_camel_case = key != key.lower() and key[0].islower()
    if key in _VITAL or key in _LOOKALIKES or is_camel_case or is_remark(key):
        return None
    missing = [each for each in _VITAL if each not in holder]
    return next(iter(difflib.get_close_matches(key[:200].lower(), missing, n=1, cutoff=0.8)), None)
