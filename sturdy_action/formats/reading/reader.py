"""The one walk over a list of messages or items, in any spelling. It tells a `Builder` what each party did."""

from collections.abc import Iterable
from typing import Any, cast

from sturdy_action.conversation import NO_HISTORY, Builder, Conversation, Role, ToolCall, Turn
from sturdy_action.core import Json, show, suggest
from sturdy_action.model import Failure, Transcript, Usage

from .draft import Draft, failure_at_stop, not_yet_listed
from .message import ABOUT_TOOLS, RETRY, is_call_part, is_result, read_message, read_parts, role_of
from .results import LoggedResult, results_in
from .shapes import UnknownShapeError, first
from .spellings import UNFINISHED, ends_in_a_piece, plain_messages
from .usage import total_usage


class UnknownRoleError(UnknownShapeError):
    def __init__(self, role: str) -> None:
        super().__init__(f"it has a message with the unknown role `{role[:40]}`")
        self.in_a_history = (
            f"the role {show(role, 40)} is unknown. {suggest(role, ('system', 'user', 'assistant', 'tool'))}"
        )


class Reader:
    """Reads what an agent did. `HistoryReader` also keeps all that it was told."""

    def __init__(self) -> None:
        self.builder = Builder()
        self.failure: Failure | None = None
        self.usage: Usage | None = None
        # Content that is neither text nor a call, as phrases; and results whose calls are not here.
        self.left_out: list[str] = []
        self.strays: list[LoggedResult] = []
        # Blocks that stand in the list by themselves, since the last message.
        self._loose = Draft()

    @property
    def calls(self) -> list[ToolCall]:
        return [call for turn in self.builder.turns for call in turn.calls]

    def read(self, item: Json) -> None:
        """Takes a message with a role, or a bare block."""
        role = None if item.get("type") in ABOUT_TOOLS else role_of(item)
        if role is None:
            self._read_bare(item)
            return
        self.gather_blocks()
        if role == "assistant":
            self._read_agent(item)
        elif role == "tool":
            self._read_results(self._without_message_id(item), is_tool_message=True)
        elif role in ("user", "system"):
            self._read_told(cast(Role, role), item)
        else:
            raise UnknownRoleError(role)

    def _without_message_id(self, item: Json) -> Json:
        """The `id` of a tool's message is the message's own, unless a call has it."""
        if item.get("id") is None or item.get("tool_call_id") or str(item["id"]) in self.builder.places:
            return item
        return {**item, "id": None}

    def _read_bare(self, item: Json) -> None:
        read_parts(item, self._loose)
        if results_in(item):
            self.gather_blocks()
            self._read_results(item, is_tool_message=False)

    def gather_blocks(self) -> None:
        """The bare blocks so far make one message."""
        self.add(self._loose)
        self._loose = Draft()

    def _read_agent(self, item: Json) -> None:
        for number, step in enumerate(_steps_in(item)):
            if number:
                self.builder.end_turn()
            self.add(read_message(step), is_aside=item.get("phase") == "commentary")

    def _read_results(self, item: Json, *, is_tool_message: bool) -> None:
        self.answer(results_in(item, is_tool_message=is_tool_message))
        if is_tool_message:
            self.builder.end_turn()

    def _read_told(self, role: Role, item: Json) -> None:
        self.answer(results_in(item))
        self.builder.end_turn()
        turns = self.builder.turns
        if role == "system" and item.get(RETRY) is True and turns and turns[-1].role == "assistant":
            turns[-1].texts.clear()  # the user never saw them
        if _is_user_turn(item):
            self.builder.tell("user", _text_of(item).strip())

    def add(self, message: Draft, *, is_aside: bool = False, is_answer: bool = False) -> "Reader":
        """Takes one of the agent's messages. If its text `is_answer`, what was said before was only on the way."""
        self.left_out += message.left_out
        if is_answer and message.texts:
            self.set_words_aside()
        if is_aside and message.texts:
            self.builder.act(calls=message.calls).asides.append(message.text)
        elif message.texts or message.calls or message.failure:
            self.builder.act(message.text, message.calls)
        if message.calls or message.failure or (message.texts and not is_aside):
            self.failure = message.failure
        self.answer(message.results)
        return self

    def answer(self, results: Iterable[LoggedResult]) -> None:
        for result in results:
            self.left_out += result.left_out
            if self.builder.answer(result) is None:
                self.strays.append(result)

    def set_words_aside(self) -> None:
        """What the agent has said so far is not its answer."""
        for turn in self.builder.turns:
            if turn.role == "assistant":
                turn.asides += turn.texts
                turn.texts = []

    def add_to_last_turn(self, text: str = "", listing: Iterable[ToolCall] = ()) -> None:
        """Takes a summary of the reply: its answer, or another listing of its calls."""
        turns = self.builder.turns
        self.builder.is_agents_turn = bool(turns) and turns[-1].role == "assistant"
        self.builder.act(text, not_yet_listed(self.calls, listing))

    def stopped(self, reason: Any) -> "Reader":
        """Takes the stop reason of the whole response."""
        self.add_to_last_turn()
        self.failure = failure_at_stop(reason, self.builder.turns[-1].calls, self.calls) or self.failure
        return self

    def transcript(self) -> Transcript:
        turns = self.builder.conversation().turns
        said = tuple(turn for turn in turns if turn.role == "user" or turn.text or turn.calls or turn.aside)
        return Transcript(said, self.failure, self.usage)


def read_one(message: Json, stop_reason: Any = None) -> Reader:
    """A reply that is a single message."""
    return Reader().add(read_message(message).stopped(stop_reason))


def read_turns(items: list[Json], history: Conversation = NO_HISTORY) -> Reader:
    """What the agent did and said in a list that may begin with the case's own messages."""
    if ends_in_a_piece(items):
        raise UnknownShapeError(UNFINISHED)
    plain = [message for item in items for message in plain_messages(item)]
    return _read_plain(plain[_start_of_the_reply(plain, history) :])


def _read_plain(items: list[Json]) -> Reader:
    reader = Reader()
    for item in items:
        reader.read(item)
    reader.gather_blocks()
    reader.usage = total_usage([item if role_of(item) == "assistant" else {} for item in items])
    return reader


def _steps_in(message: Json) -> list[Json]:
    """One of Vercel's UI messages holds a whole loop, with a mark before each of the model's turns."""
    parts = message.get("parts")
    if not isinstance(parts, list) or message.keys() & {"content", "tool_calls", "toolCalls", "toolInvocations"}:
        return [message]
    steps: list[list[Any]] = [[]]
    for part in parts:
        if part == {"type": "step-start"} and any(isinstance(each, dict) and is_call_part(each) for each in steps[-1]):
            steps.append([])
        steps[-1].append(part)
    # The message's other keys speak of its end, and are read once.
    return [*({"parts": step} for step in steps[:-1]), {**message, "parts": steps[-1]}]


def _start_of_the_reply(items: list[Json], history: Conversation) -> int:
    user_turns = [index for index, item in enumerate(items) if _is_user_turn(item)]
    if not user_turns or not any(turn.role == "user" for turn in history.turns):
        return 0

    messages = history.in_order()
    asked = max(n for n, each in enumerate(messages) if isinstance(each, Turn) and each.role == "user")
    position = start = _same_turn(items, user_turns, history) + 1
    # The case may go on after the user's turn, with calls and their results that are not the agent's.
    results = sum(isinstance(each, ToolCall) for each in messages[asked:])
    while results > 0:
        if position == len(items):
            raise UnknownShapeError("the transcript lacks the case's tool results, so its reply cannot be found")
        results -= _results_in(items[position])
        position += 1
    if not _has_only_calls_of(items[start:position], messages[asked:]):
        raise UnknownShapeError("the transcript lacks the case's own calls, so its reply cannot be found")
    if isinstance(last := messages[-1], Turn) and position < len(items) and _repeats(items[position], last):
        position += 1
    return position


def _same_turn(items: list[Json], user_turns: list[int], history: Conversation) -> int:
    """Where the case's last user message stands, even if the agent added examples or wrapped the text."""
    asked = [turn.text for turn in history.turns if turn.role == "user"]
    last = asked[-1].strip()
    matching = [index for index in user_turns if last in _text_of(items[index])]
    earlier = sum(last in text for text in asked[:-1])
    if matching:
        return matching[min(earlier, len(matching) - 1)]
    if len(user_turns) == len(asked) and _has_only_calls_of(items[: user_turns[-1]], history.in_order()):
        return user_turns[-1]
    raise UnknownShapeError("the transcript lacks the case's last user message, so its reply cannot be found")


def _has_only_calls_of(skipped: list[Json], messages: list[Turn | ToolCall]) -> bool:
    """Whether these items can be skipped as the case's history without losing a call of the agent's."""
    given = [(call.name, call.arguments) for each in messages if isinstance(each, Turn) for call in each.calls]
    # For a result that the case gives without its call, an agent has to make one up.
    spare = max(0, sum(isinstance(each, ToolCall) for each in messages) - len(given))
    for call in _read_plain(skipped).calls:
        if (call.name, call.arguments) in given:
            given.remove((call.name, call.arguments))
        else:
            spare -= 1
    return spare >= 0


def _is_user_turn(item: Json) -> bool:
    """Some formats put tool results in a user's message, alone or before the user's words."""
    is_message = role_of(item) == "user" and item.get("type") not in ABOUT_TOOLS
    return is_message and (not _results_in(item) or bool(_text_of(item).strip()))


def _repeats(item: Json, turn: Turn) -> bool:
    if turn.role != "assistant" or role_of(item) != "assistant":
        return False
    message = read_message(item)
    names = [call.name for call in turn.calls]
    return message.text.strip() == turn.text.strip() and [call.name for call in message.calls] == names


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
