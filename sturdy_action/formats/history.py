"""A whole conversation in any format, as an agent can be given it: a log, or a case's `messages`."""

import itertools
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.conversation import Conversation, Role, Turn
from sturdy_action.core import Json, describe, limits, show, too_deep
from sturdy_action.model import Request
from sturdy_action.tools import ToolError, read_toolset

from .dispatch import error_in, read_response
from .format import ModelApi
from .reading.draft import Draft
from .reading.message import ABOUT_TOOLS, is_known_part, is_result, read_message, read_parts
from .reading.reader import Reader, UnknownRoleError
from .reading.results import LoggedResult, results_in
from .reading.shapes import UnknownShapeError, without
from .reading.spellings import (
    INSTRUCTIONS,
    UNFINISHED,
    ends_in_a_piece,
    listed_messages,
    plain_messages,
    without_reasoning,
)

HOSTED_CALL = "the provider's own call"
# Where a message keeps files apart from its content.
_ATTACHED = ("images", "experimental_attachments", "attachments", "files")


class Remark(Struct, frozen=True):
    # Of the logged item.
    index: int
    text: str


class History(Struct, frozen=True):
    conversation: Conversation
    # For each turn, the index of the item in which it starts.
    origins: tuple[int, ...]
    # What no turn can hold, as a phrase: "the `image` block". The model's reasoning goes without a remark.
    left_out: tuple[Remark, ...]
    # What is wrong with an item, and the fix.
    mismatches: tuple[Remark, ...]


class BadItemError(Exception):
    """What is wrong with one item, and the fix."""


def read_history(items: list[Any]) -> History:
    """Logged messages, items, events and whole responses. Never raises: what is unreadable is among the mismatches."""
    return HistoryReader().read_all(items)


def read_request(api: ModelApi, body: Json) -> Request:
    """What a request shows the model, as text and tools. Raises `UnknownShapeError`.

    The model's own turns keep their `native` form, which alone holds their reasoning and the provider's own calls.
    """
    reader = HistoryReader()
    natives: dict[int, tuple[Json, ...]] = {}
    try:
        tools = read_toolset(body.get("tools") or []).own_definitions
        for is_native, run in itertools.groupby(api.request_messages(body), api.is_native):
            messages = tuple(run)
            if is_native:
                natives[len(reader.builder.turns)] = messages
                reader.builder.act(apart=True)  # even if it holds only reasoning
            for message in messages:
                reader.read_item(message)
    except (BadItemError, ToolError) as error:
        raise UnknownShapeError(str(error).rstrip(".")) from None
    turns = (
        replace(turn, calls=tuple(call for call in turn.calls if not call.hosted), native=natives.get(number, ()))
        for number, turn in enumerate(reader.builder.conversation().turns)
    )
    return Request("", Conversation(tuple(turns)), tools)


class HistoryReader(Reader):
    """Keeps what the agent was told too, and says what it must leave out."""

    def __init__(self) -> None:
        super().__init__()
        self._instructions = ""

    def read_all(self, items: list[Any]) -> History:
        origins: list[int] = []
        left_out: list[Remark] = []
        mismatches: list[Remark] = []
        for index, item in enumerate(items):
            try:
                self.read_item(item)
            except UnknownRoleError as error:
                mismatches.append(Remark(index, error.in_a_history))
            except UnknownShapeError as error:
                mismatches.append(Remark(index, f"it cannot be read: {error}. Correct it, or remove it."))
            except BadItemError as error:
                mismatches.append(Remark(index, str(error)))
            origins += [index] * (len(self.builder.turns) - len(origins))
            left_out += (Remark(index, phrase) for phrase in dict.fromkeys(self.left_out))
            self.left_out.clear()
        if ends_in_a_piece(items):
            mismatches.append(Remark(len(items) - 1, f"{UNFINISHED}."))
        kept = _without_hosted_calls(self.builder.conversation().turns)
        conversation = Conversation(tuple(kept.values()))
        return History(conversation, tuple(origins[position] for position in kept), tuple(left_out), tuple(mismatches))

    def read_item(self, item: Any) -> None:
        if not isinstance(item, dict):
            raise BadItemError(f"expected a message, got {describe(item)}. Give it a `role` and `content`.")
        if too_deep(item):
            raise BadItemError(f"it nests deeper than the limit of {limits.NESTING} levels. Flatten it.")
        for message in plain_messages(item):
            self.read(message)
            self.gather_blocks()  # so that each remark is about its own item

    def _read_bare(self, item: Json) -> None:
        if is_result(item):
            self._read_results(item, is_tool_message=False)
        elif is_known_part(item) or item.get("type") in ABOUT_TOOLS:
            self.add(read_parts(item, Draft()))
        elif key := listed_messages(item):
            for message in item[key]:
                self.read_item(message)
        else:
            self._read_response(item)

    def _read_response(self, item: Json) -> None:
        if (error := error_in(item)) and error.failure:
            raise BadItemError(f"{error.failure.message.rstrip('.')}. Remove it.")
        response = read_response(item, self.builder.conversation())
        if response is None and isinstance(kind := item.get("type"), str):
            raise BadItemError(f"the type {show(kind, 60)} is unknown. Give it a `role`, or remove it.")
        if response is None:
            raise BadItemError(f"a message needs a `role`, and {describe(item)} has none. Add it, or remove the item.")
        for turn in response.transcript().turns:
            if turn.role == "user":
                self.builder.tell("user", turn.text)
            else:
                self.add(_as_a_message(turn))
        self.add(Draft(results=response.strays, failure=response.failure, left_out=response.left_out))

    def _read_agent(self, item: Json) -> None:
        super()._read_agent(item)
        self.leave_out_attached(item)

    def _read_results(self, item: Json, *, is_tool_message: bool) -> None:
        _refuse_calls(item.get("tool_calls"))
        self._keep(results_in(item, is_tool_message=is_tool_message))

    def _read_told(self, role: Role, item: Json) -> None:
        content = item.get("parts") or item.get("content", item.get("text"))
        if content is None or content == []:
            raise BadItemError("it has no `content`. Add it.")
        blocks = content if isinstance(content, list) else [content]
        drafts = [read_parts(str(block) if type(block) is int else block, Draft()) for block in blocks]
        if rest := without(item, "role", "parts", "content", "text"):
            _refuse_calls(read_message(rest).calls)
        _refuse_calls([call for draft in drafts for call in draft.calls])

        # Anthropic, Gemini and Bedrock send results in the user's message.
        results = results_in(item)
        self._keep(results)
        self.left_out += (phrase for draft in drafts for phrase in draft.left_out)
        self.leave_out_attached(item)
        text = "\n".join(draft.text for draft in drafts if draft.texts)
        if item.get(INSTRUCTIONS) is True:
            if text == self._instructions:
                return
            self._instructions = text
        if text or not results:
            self.builder.tell(role, text)

    def add(self, message: Draft, *, is_aside: bool = False, is_answer: bool = False) -> "HistoryReader":
        """All of the agent's words are history, and its reasoning is not."""
        text = without_reasoning(message.text) if message.texts else ""
        if text or message.calls:
            self.builder.act(text, message.calls)
        self.take_the_rest(message)
        return self

    def take_the_rest(self, message: Draft) -> None:
        """Takes what a message of the agent holds besides its text and its own calls."""
        if message.failure and message.failure.cause != "truncated":
            self.left_out.append(f"the note that {message.failure.message}")
        self.left_out += message.left_out
        self.left_out += (f"{HOSTED_CALL} of `{call.name}`" for call in message.calls if call.hosted)
        answered = set()
        for result in message.results:
            self.left_out += result.left_out
            # A message may mention one result twice.
            if self.builder.answer(result) is None and (result.id, result.name) not in answered:
                self.left_out.append("a result without its call")
            answered.add((result.id, result.name))

    def _keep(self, results: list[LoggedResult]) -> None:
        for result in results:
            call = self.builder.keep(result)
            if not (call and call.hosted):
                self.left_out += result.left_out

    def leave_out_attached(self, item: Json) -> None:
        self.left_out += (f"the `{key}`" for key in _ATTACHED if item.get(key))


def _refuse_calls(calls: Any) -> None:
    if calls:
        raise BadItemError("only an `assistant` message can have `tool_calls`. Change its role.")


def _as_a_message(turn: Turn) -> Draft:
    said = (turn.text,) if turn.aside in turn.text else (turn.aside, turn.text)
    answered = (call for call in turn.calls if call.result is not None)
    results = [LoggedResult(call.id, call.name, call.result, call.failed) for call in answered]
    message = Draft(calls=[call.unanswered() for call in turn.calls], results=results)
    message.say("\n".join(filter(None, map(without_reasoning, said))))
    return message


def _without_hosted_calls(turns: tuple[Turn, ...]) -> dict[int, Turn]:
    """The turns that hold anything else, by their positions."""
    is_kept = [bool(turn.text) or {call.hosted for call in turn.calls} != {True} for turn in turns]
    kept = {}
    for position, turn in itertools.compress(enumerate(turns), is_kept):
        own = (call for call in turn.calls if not call.hosted)
        # A result's delay counts the turns before it, and so only those that stay.
        calls = tuple(replace(call, delay=sum(is_kept[position + 1 : position + 1 + call.delay])) for call in own)
        kept[position] = replace(turn, calls=calls)
    return kept
