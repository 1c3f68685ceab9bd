"""A case's `messages`: a history in which whatever no agent could be given is an error.

Each message is read by its own shape, whatever keys it or its neighbours have besides. Stamps hash the outcome.
"""

import functools
import json
from collections.abc import Iterator
from typing import Any

from sturdy_action.conversation import Conversation, Turn
from sturdy_action.core import Json, Mismatch, Place, clip, is_remark, listed
from sturdy_action.core.lazy import difflib
from sturdy_action.model import closed_object

from .history import BadItemError, HistoryReader
from .reading.calls import ARGUMENT_KEYS
from .reading.message import ABOUT_TOOLS, read_message
from .reading.results import results_in

_TEXT_PARTS = ("text", "input_text", "output_text")

_ROLES = ("user", "assistant", "tool", "system", "developer")
_OWN = {
    "role": {"enum": [*_ROLES, "model", "human", "ai", "function"]},
    "content": {"type": ["string", "integer", "array", "object", "null"]},
    "tool_calls": {
        "type": ["array", "null"],
        "description": "Calls that the assistant made.",
        "items": {"type": "object"},
    },
    "tool_call_id": {"type": ["string", "integer"]},
    "tool_name": {"type": "string"},
    "name": {"type": ["string", "null"]},
    # OpenAI's SDK writes these on every assistant message.
    "refusal": {"type": ["string", "null"]},
    "annotations": {"type": ["array", "null"]},
    "audio": {"type": ["object", "null"]},
    "function_call": {"type": ["object", "null"]},
}
# What providers and frameworks add to a message that has a `role` and `content`.
_ADDED = (
    *("id", "createdAt", "created_at", "timestamp", "metadata", "status", "phase", "prefix", "is_error", "isError"),
    *("reasoning", "reasoning_content", "reasoning_details", "thinking", "thinking_blocks", "tool_plan", "citations"),
    *("images", "parsed", "executed_tools", "toolInvocations", "experimental_attachments", "finish_reason"),
    *("cache_control", "extra_content", "providerOptions", "provider_specific_fields", "providerData"),
)
_CALL_KEYS = ("id", "type", "index", "name", "function", "custom", "parsed_arguments", *ARGUMENT_KEYS, *_ADDED)
# One of these shows that an item was pasted, and so may have any key.
_MARKS = (
    *("type", "parts", "lc", "author", "choices", "candidates", "output", "message", "messages", "events", "steps"),
    *("toolCalls", "stop_reason", "usage", "additional_kwargs", "response_metadata"),
)

MESSAGE_SCHEMA = {
    "anyOf": [
        closed_object({**_OWN, **dict.fromkeys(_ADDED, True)}, "role"),
        {"type": "object", "not": {"propertyNames": {"not": {"enum": list(_MARKS)}}}},
    ]
}

# A slip in one of these keys would change what the case says.
_VITAL = (
    *("role", "content", "parts", "text", "name", "arguments", "args", "input", "output", "response"),
    *("tool_calls", "tool_call_id", "tool_use_id", "call_id", "tool_name", "is_error", "status"),
)
# Real keys that are close to those.
_LOOKALIKES = (
    *("context", "state", "kwargs", "response_id"),
    *("tool_call", "tool_use", "tool_call_ids", "max_tool_calls", "toolset_name"),
)
# Keys under which a message has further parts. All else, such as arguments and results, is the user's own data.
_NESTED = ("content", "parts", "tool_calls", "function", "functionCall", "function_call", "toolUse", "data", "kwargs")


def read_messages(written: list[Json], mismatches: list[Mismatch]) -> Conversation:
    """The conversation, with an id on every call. What is wrong with it is added to `mismatches`."""
    # Most cases hold only words. A reader would find nothing else in them, and takes a large part of a run to do so.
    if written and all(map(_is_only_words, written)):
        return Conversation(tuple([Turn(item["role"], item["content"]) for item in written]))

    history = _CaseReader().read_all(written)
    found = [slip for index, item in enumerate(written) for slip in _slips(item, (index,))]
    slipped = {place[0] for place, _ in found}
    found += [((each.index,), each.text) for each in history.mismatches if each.index not in slipped]
    for each in history.left_out:
        found.append(((each.index,), f"{each.text} cannot be handed to an agent. Replace it with text, or remove it."))
    for index, turn in zip(history.origins, history.conversation.turns, strict=True):
        for call in turn.calls:
            if call.malformed and index not in slipped:
                found.append(((index,), f"the call {call} is broken: {call.malformed}. Correct it."))
    if not found and not history.conversation.turns:
        found.append(((0,), "it holds nothing that an agent could be given. Add what the user said."))
    for place, text in sorted(found, key=lambda each: int(each[0][0])):
        mismatches.append(Mismatch(["messages", *place], f"message {int(place[0]) + 1}: {text}"))
    return history.conversation.with_ids()


def _is_only_words(item: Json) -> bool:
    has_words = len(item) == 2 and isinstance(item.get("content"), str)
    return has_words and item.get("role") in ("user", "assistant", "system")


class _CaseReader(HistoryReader):
    """A message in our own spelling, with a `role` and plain `content`, is handed over just as it is written."""

    def __init__(self) -> None:
        super().__init__()
        self._follows_own_message = False

    def read_item(self, item: Any) -> None:
        text = _own_text(item) if isinstance(item, dict) else None
        follows_own_message = self._follows_own_message
        self._follows_own_message = text is not None
        if text is None:
            super().read_item(item)
        elif item["role"] == "assistant":
            self._read_own_reply(item, text, apart=follows_own_message)
        else:
            self.read({**item, "content": text})

    def _read_own_reply(self, item: Json, text: str, *, apart: bool) -> None:
        calls = [_own_call(call) for call in listed(item.get("tool_calls") or [])]
        refusal = item.get("refusal") if item.get("content") is None else None
        message = read_message({**item, "content": text, "refusal": refusal, "tool_calls": calls})
        self.builder.act(message.text, message.calls, apart=apart)
        self.take_the_rest(message)
        self.leave_out_attached(item)


def _own_text(item: Json) -> str | None:
    """The text of a message in our own spelling. None for any other item."""
    role = item.get("role")
    content = item.get("content")
    if role not in _ROLES or item.get("parts"):
        return None
    if isinstance(content, (str, int)):
        return str(content)
    if content is None:
        return "" if role == "assistant" else None
    if isinstance(content, list) and content and all(map(_is_text_part, content)):
        return "\n".join(part["text"] for part in content)
    if role == "tool":
        names_its_call = any(item.get(key) for key in ("tool_call_id", "tool_name", "name"))
        is_about_calls = any(isinstance(each, dict) and each.get("type") in ABOUT_TOOLS for each in listed(content))
        if not names_its_call and (is_about_calls or results_in({"content": content})):
            return None
        return json.dumps(content, ensure_ascii=False)
    if any(isinstance(part, dict) and (isinstance(content, list) or "type" in part) for part in listed(content)):
        return None
    raise BadItemError("its `content` must be text or a list of text parts. Quote text that holds `: ` or brackets.")


def _is_text_part(part: Any) -> bool:
    return isinstance(part, dict) and part.get("type") in _TEXT_PARTS and isinstance(part.get("text"), str)


def _own_call(call: Any) -> Any:
    """The call, with empty `arguments` as none. A call without them may have them beside its name, by mistake."""
    if not isinstance(call, dict):
        return call
    if isinstance(call.get("function"), dict):
        return {**call, "function": _own_call(call["function"])}
    unknown = [key for key in call if key not in _CALL_KEYS and not is_remark(key)]
    if unknown and "name" in call and call.keys().isdisjoint(ARGUMENT_KEYS):
        raise BadItemError(f"a call has the unknown key `{unknown[0]}`. Use `id`, `name` and `arguments`.")
    return {**call, "arguments": call["arguments"] or None} if "arguments" in call else call


def _slips(holder: Any, place: Place) -> Iterator[tuple[Place, str]]:
    """No list of every format's keys could be whole, so a key is wrong only if it looks like a slip of the hand."""
    if not isinstance(holder, dict):
        return
    is_result = holder.keys() & {"tool_call_id", "tool_use_id"} or "tool" in (holder.get("role"), holder.get("type"))
    previous = ""
    for key, value in holder.items():
        if value is None and previous in ("content", "text") and not key.isidentifier():
            yield _slip(place, key, "If it is the rest of a sentence, quote that: a comma ends the text.")
        elif value is not None and (meant := [each for each in _vital_keys_like(key) if each not in holder]):
            yield _slip(place, key, f"Did you mean `{meant[0]}`?")
        elif key in _NESTED and not is_result and not str(holder.get("type")).startswith("data-"):
            for position, each in enumerate(listed(value)):
                yield from _slips(each, (*place, key, position) if isinstance(value, list) else (*place, key))
        previous = key


def _slip(place: Place, key: str, fix: str) -> tuple[Place, str]:
    return (*place, key), f"unknown key `{clip(key, 80)}`. {fix}"


@functools.lru_cache(maxsize=1024)
def _vital_keys_like(key: str) -> list[str]:
    is_camel_case = key != key.lower() and key[0].islower()
    if key in _VITAL or key in _LOOKALIKES or is_camel_case or is_remark(key):
        return []
    return difflib.get_close_matches(key[:200].lower(), _VITAL, cutoff=0.8)
