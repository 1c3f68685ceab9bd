"""Logged messages, in OpenAI's spelling or Anthropic's, as a case's messages and the agent's last turn."""

import json
from typing import Any, NamedTuple

from msgspec.structs import replace

from sturdy_action.core import Json, Problem, count, describe, masked, show, suggest
from sturdy_action.formats import UnknownShapeError, read_messages, read_provider, tidied
from sturdy_action.model import Message, Transcript, one_turn

from .log_file import Logged

_ROLES = ("system", "user", "assistant", "tool")
_ROLE_ALIASES = {"developer": "system", "function": "tool"}
_TEXT_BLOCKS = ("text", "input_text", "output_text")
_MEDIA_BLOCKS = ("image", "image_url", "input_image", "input_audio", "audio", "document", "file", "input_file")


class Conversation(NamedTuple):
    messages: tuple[Message, ...]
    # None if the log stops before the agent answers.
    last_turn: Transcript | None


class _UnreadableError(Exception):
    """What is wrong with one message, and the fix."""


def read_conversation(logged: list[Logged], path: str, problems: list[Problem], notes: list[str]) -> Conversation:
    start, end = _last_turn(logged)
    messages: list[Json] = []
    turn = Transcript()
    for index, (line, item) in enumerate(logged):
        left_out: list[str] = []
        try:
            if start <= index < end:
                turn = turn.followed_by(_reply(item, left_out))
            elif index < start:
                messages += _messages(item, left_out)
            else:
                _role(item)  # an item that cannot be read may be the real last turn
        except _UnreadableError as error:
            problems.append(Problem(str(error), path, line))
        notes += [f"Left out {what} in message {index + 1}." for what in left_out]
    if logged and start == 0:
        problems.append(Problem("has nothing before the agent's turn. Add what the user said.", path, logged[0].line))
    if after := logged[end:]:
        notes.append(f"Left out {count(len(after), 'message')} after the agent's last turn.")
    # Ties each result to its call. The messages were checked above, so there are no mismatches to collect.
    return Conversation(read_messages(masked(messages), []), turn if start < end else None)


def _last_turn(logged: list[Logged]) -> tuple[int, int]:
    """The last run of assistant messages: some loggers write one turn's text and calls apart."""
    agent = [_is_the_agents(item) for _, item in logged]
    if not any(agent):
        return len(agent), len(agent)
    start = end = len(agent) - agent[::-1].index(True)
    while start and agent[start - 1]:
        start -= 1
    return start, end


def _is_the_agents(item: Any) -> bool:
    return isinstance(item, dict) and (item.get("role") == "assistant" or "choices" in item)


def _role(item: Any) -> str:
    if _is_the_agents(item):
        return "assistant"
    if not isinstance(item, dict) or "role" not in item:
        raise _UnreadableError(f"a message needs a `role`, and {describe(item)} has none. Add it, or remove the item.")
    role = _ROLE_ALIASES.get(str(item["role"]), str(item["role"]))
    if role not in _ROLES:
        raise _UnreadableError(f"the role {show(item['role'])} is unknown. {suggest(role, _ROLES)}")
    return role


def _messages(item: Json, left_out: list[str]) -> list[Json]:
    role = _role(item)
    if role == "assistant":
        return [_earlier_turn(item, left_out)]
    content = item.get("content")
    if role == "tool":
        return [_result(content, item.get("tool_call_id"), item.get("tool_name") or item.get("name"), left_out)]
    if item.get("tool_calls"):
        raise _UnreadableError("only an `assistant` message can have `tool_calls`. Change its role.")
    if isinstance(content, str):
        return [{"role": role, "content": content}]
    if not isinstance(content, list) or not content:
        raise _UnreadableError(f"`content` must be text or a list of blocks, not {describe(content)}. Correct it.")
    # Anthropic sends tool results inside the next user message.
    messages = [
        _result(block.get("content"), block.get("tool_use_id"), None, left_out)
        for block in content
        if _kind(block) == "tool_result"
    ]
    if said := [block for block in content if _kind(block) != "tool_result"]:
        messages.append({"role": role, "content": _text(said, left_out)})
    return messages


def _result(content: Any, call_id: Any, name: Any, left_out: list[str]) -> Json:
    if isinstance(content, list) and content and all(_kind(each) in _TEXT_BLOCKS + _MEDIA_BLOCKS for each in content):
        content = _text(content, left_out)
    elif not isinstance(content, str):
        content = "" if content is None else json.dumps(content, ensure_ascii=False)
    return {
        "role": "tool",
        "content": content,
        "tool_call_id": str(call_id or ""),
        "tool_name": str(name or "") or None,
    }


def _text(blocks: list[Any], left_out: list[str]) -> str:
    texts = []
    for block in blocks:
        if isinstance(block, str):
            texts.append(block)
        elif _kind(block) in _TEXT_BLOCKS and isinstance(block.get("text"), str):
            texts.append(block["text"])
        elif _kind(block) in _MEDIA_BLOCKS:
            left_out.append(f"the `{block['type']}` block")
        else:
            raise _UnreadableError(f"the block {show(block, 80)} cannot be read. Replace it with text, or remove it.")
    return "\n".join(texts)


def _kind(block: Any) -> Any:
    return block.get("type") if isinstance(block, dict) else None


def _reply(item: Json, left_out: list[str]) -> Transcript:
    try:
        reply = tidied(read_provider(item if "choices" in item else [item]))
    except UnknownShapeError as error:
        raise _UnreadableError(f"the reply cannot be read: {error}. Correct the message, or remove it.") from None
    if reply.failure and reply.failure.cause != "truncated":
        raise _UnreadableError(f"{reply.failure.message.rstrip('.')}. Correct the message, or remove it.")
    left_out += [f"the provider's own call of `{call.name}`" for call in reply.calls if call.hosted]
    calls = [replace(call, arguments=masked(call.arguments, numbers=True)) for call in reply.calls if not call.hosted]
    return one_turn(masked(reply.text), *calls)


def _earlier_turn(item: Json, left_out: list[str]) -> Json:
    reply, calls = _reply(item, left_out), []
    for call in reply.calls:
        if call.name is None:
            raise _UnreadableError("a call has no `name`. Add it, or remove the call.")
        if call.malformed:
            left_out.append(f"the unreadable arguments of `{call.name}`")
        calls.append({"id": call.id, "name": call.name, "arguments": {} if call.malformed else call.arguments})
    return {"role": "assistant", "content": reply.text, "tool_calls": calls}
