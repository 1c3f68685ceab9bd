"""A logged conversation, in any format, as the messages that an agent is given."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.core import Json, describe, limits, show, suggest, too_deep
from sturdy_action.model import Message, ToolCall
from sturdy_action.model.transcript import Role

from .dispatch import error_in, read_draft
from .reading import Draft, Result, UnknownShapeError, read_message, read_parts, results_in, role_of
from .reading.conversation import steps_in
from .reading.parts import ABOUT_TOOLS, is_known_part, is_result
from .reading.reasoning import without_reasoning
from .reading.spellings import INSTRUCTIONS, UNFINISHED, ends_in_a_piece, listed_messages, plain_messages

_ROLES = ("system", "user", "assistant", "tool")
# Where a message keeps files apart from its content.
_ATTACHED = ("images", "experimental_attachments", "attachments", "files")


class Remark(Struct, frozen=True):
    # Of the logged item.
    index: int
    text: str


class Conversation(Struct, frozen=True):
    messages: tuple[Message, ...]
    # For each message, the index of the item in which it starts.
    origins: tuple[int, ...]
    # What no message can hold, as a phrase: "the `image` block". The model's reasoning goes without a remark.
    left_out: tuple[Remark, ...]
    # What is wrong with an item, and the fix.
    mismatches: tuple[Remark, ...]


class _MismatchError(Exception):
    """What is wrong with one item, and the fix."""


def read_logged(items: list[Any]) -> Conversation:
    """Messages, items, events and whole responses. Never raises: what cannot be read is among the `mismatches`."""
    reader, mismatches = _Reader(), []
    for reader.index, item in enumerate(items):
        try:
            if too_deep(item):
                raise _MismatchError(f"it nests deeper than the limit of {limits.NESTING} levels. Flatten it.")
            reader.read(item)
        except UnknownShapeError as error:
            mismatches.append(Remark(reader.index, f"it cannot be read: {error}. Correct it, or remove it."))
        except _MismatchError as error:
            mismatches.append(Remark(reader.index, str(error)))
    if ends_in_a_piece(items):
        mismatches.append(Remark(reader.index, f"{UNFINISHED}."))
    left_out = tuple(dict.fromkeys(reader.left_out))
    return Conversation(tuple(reader.messages), tuple(reader.origins), left_out, tuple(mismatches))


def _refuse_calls(calls: Any) -> None:
    if calls:
        raise _MismatchError("only an `assistant` message can have `tool_calls`. Change its role.")


class _Reader:
    def __init__(self) -> None:
        self.index = 0
        self.messages: list[Message] = []
        self.origins: list[int] = []
        self.left_out: list[Remark] = []
        # For each turn, its unanswered calls as they were logged, with the id that each has here.
        self._waiting: list[list[tuple[ToolCall, str]]] = []
        self._instructions = ""

    def read(self, item: Any) -> None:
        if not isinstance(item, dict):
            raise _MismatchError(f"expected a message, got {describe(item)}. Give it a `role` and `content`.")
        for message in plain_messages(item):
            self._read_plain(message)

    def _read_plain(self, item: Json) -> None:
        role = None if item.get("type") in ABOUT_TOOLS else role_of(item)
        if role == "assistant":
            for step in steps_in(item):
                self._agent_did(read_message(step))
            self._leave_out(*(f"the `{key}`" for key in _ATTACHED if item.get(key)))
        elif role == "tool" or (role is None and is_result(item)):
            _refuse_calls(item.get("tool_calls"))
            for result in results_in(item, is_tool_message=role == "tool"):
                self._tool_answered(result)
        elif role in ("user", "system"):
            self._told("user" if role == "user" else "system", item)
        elif role is not None:
            raise _MismatchError(f"the role {show(role, 40)} is unknown. {suggest(role, _ROLES)}")
        elif is_known_part(item) or item.get("type") in ABOUT_TOOLS:
            self._agent_did(read_parts(item, Draft()))
        elif key := listed_messages(item):
            for message in item[key]:
                self.read(message)
        else:
            self._agent_did(self._response(item))

    def _response(self, item: Json) -> Draft:
        if (error := error_in(item)) and error.failure:
            raise _MismatchError(f"{error.failure.message.rstrip('.')}. Remove it.")
        if draft := read_draft(item, self.messages):
            return draft
        if isinstance(kind := item.get("type"), str):
            raise _MismatchError(f"the type {show(kind, 60)} is unknown. Give it a `role`, or remove it.")
        raise _MismatchError(f"a message needs a `role`, and {describe(item)} has none. Add it, or remove the item.")

    def _told(self, role: Role, item: Json) -> None:
        content = item.get("parts") or item.get("content", item.get("text"))
        if content is None or content == []:
            raise _MismatchError("it has no `content`. Add it.")
        blocks = content if isinstance(content, list) else [content]
        drafts = [read_parts(str(block) if type(block) is int else block, Draft()) for block in blocks]
        rest = read_message({key: value for key, value in item.items() if key not in ("parts", "content", "text")})
        _refuse_calls([call for draft in (*drafts, rest) for call in draft.calls])
        # Anthropic, Gemini and Bedrock send results in the user's message.
        results = results_in(item)
        for result in results:
            self._tool_answered(result)
        for draft in drafts:
            self._leave_out(*draft.left_out)
        self._leave_out(*(f"the `{key}`" for key in _ATTACHED if item.get(key)))
        text = "\n".join("".join(draft.texts) for draft in drafts if draft.texts)
        if item.get(INSTRUCTIONS) is True:
            if text == self._instructions:
                return
            self._instructions = text
        if text or not results:
            self._add(Message(role, text))

    def _agent_did(self, draft: Draft) -> None:
        transcript = draft.transcript()
        if transcript.failure and transcript.failure.cause != "truncated":
            self._leave_out(f"the note that {transcript.failure.message}")
        self._leave_out(*draft.left_out)
        for turn in transcript.turns:
            if turn.role == "user":
                self._add(Message("user", turn.text))
                continue
            said = (turn.text,) if turn.aside in turn.text else (turn.aside, turn.text)
            self._agent_turn("\n".join(filter(None, map(without_reasoning, said))), turn.calls)
        for result in draft.unclaimed:
            if self._is_awaited(result):
                self._tool_answered(result)
            elif not any(result.answers(call) for call in transcript.calls):
                self._leave_out("a result without its call")

    def _agent_turn(self, text: str, calls: tuple[ToolCall, ...]) -> None:
        goes_on = bool(self.messages) and self.messages[-1].role == "assistant"
        if not goes_on:
            self._waiting.append([])
        # A log may split one turn over several items.
        message = self.messages[-1] if goes_on else Message("assistant", "")
        own: list[ToolCall] = []
        for call in calls:
            call_id = call.id or f"call_{len(self.messages) - goes_on}_{len(message.tool_calls) + len(own)}"
            if call.hosted:
                self._leave_out(f"the provider's own call of `{call.name}`")
            else:
                own.append(ToolCall(call.name, call.arguments, call_id, malformed=call.malformed))
            self._waiting[-1].append((call, call_id))
        content = "\n".join(filter(None, (message.content, text)))
        message = replace(message, content=content, tool_calls=(*message.tool_calls, *own))
        if goes_on:
            self.messages[-1] = message
        elif content or own:
            self._add(message)
        for call in calls:
            if call.result is not None:
                self._tool_answered(Result(call.id, call.name, call.result, call.failed))

    def _is_awaited(self, result: Result) -> bool:
        return any(result.answers(call) for turn in self._waiting for call, _ in turn)

    def _tool_answered(self, result: Result) -> None:
        if result.text is None:  # the call waits for approval
            return
        call, call_id = self._claim(result)
        if not call.hosted:
            self._leave_out(*result.left_out)
            self._add(Message("tool", result.text, (), call.name or "", call_id, failed=result.failed))

    def _claim(self, result: Result) -> tuple[ToolCall, str]:
        """Logs repeat ids, so the latest turn comes first. A result without its call stands alone."""
        for turn in reversed(self._waiting):
            for position, (call, _) in enumerate(turn):
                if result.answers(call):
                    return turn.pop(position)
        return ToolCall(result.name, {}), result.id or f"call_{len(self.messages)}"

    def _add(self, message: Message) -> None:
        self.messages.append(message)
        self.origins.append(self.index)

    def _leave_out(self, *phrases: str) -> None:
        self.left_out += (Remark(self.index, phrase) for phrase in phrases)
