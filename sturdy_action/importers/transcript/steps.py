"""Cuts a conversation into the history that a case gives, and the steps that the agent must play again."""

import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.core import count, limits
from sturdy_action.model import Message, ToolCall, Transcript, Turn

from .conversation import Conversation

# Many logs have no flag for a failure. The draft repeats this as `failed_when`, so that recordings are read alike.
FAILED_WHEN = r'^(\w*Error|ERROR|error):|^\{\s*"(error":\s*("[^"]|\{\s*")|status":\s*"error")'


class LoggedStep(Struct, frozen=True):
    # Blank in the first step, whose words end the history.
    user: str
    done: Transcript


class Cut(Struct, frozen=True):
    history: tuple[Message, ...]
    steps: tuple[LoggedStep, ...]
    # Whether the agent goes on until it has answered, and not only to its next decision.
    runs_whole: bool = False
    # Whether only its text showed that some result is an error.
    has_unmarked_errors: bool = False

    @property
    def calls(self) -> list[ToolCall]:
        return [call for step in self.steps for call in step.done.calls]


def cut(conversation: Conversation, notes: list[str], *, last_turn: bool) -> Cut:
    messages = conversation.messages
    replies = [index for index, message in enumerate(messages) if message.role == "assistant"]
    if not replies:
        return Cut(messages, ())
    start = None if last_turn else _start_of_the_run(conversation, replies)
    end = replies[-1] + 1
    while start and end < len(messages) and messages[end].role == "tool":
        end += 1
    broken = (call for message in messages[: start or end - 1] for call in message.tool_calls if call.malformed)
    notes += [f"Left out the unreadable arguments of an earlier call to `{call.name}`." for call in broken]
    if after := messages[end:]:
        notes.append(f"Left out {count(len(after), 'message')} after the agent's last turn.")
    if start is None:
        last = messages[end - 1]
        return Cut(
            messages[: end - 1], (LoggedStep("", Transcript((Turn("assistant", last.content, last.tool_calls),))),)
        )
    played = [replace(each, failed=each.failed or _reads_as_an_error(each)) for each in messages[start:end]]
    return Cut(messages[:start], _steps(played, notes), True, played != list(messages[start:end]))


def _start_of_the_run(conversation: Conversation, replies: list[int]) -> int | None:
    """Where the agent starts to play. None for a log that is about one decision."""
    messages = conversation.messages
    starts = [index for index in replies if index and messages[index - 1].role == "user"]
    calling = [index for index in replies if messages[index].tool_calls]
    if not starts:
        return None
    if conversation.excerpts[0].is_expectation:
        is_one_decision = len(replies) == 1 and not (calling and messages[replies[0]].content)
        return None if is_one_decision else starts[-limits.STEPS :][0]
    last, after = messages[replies[-1]], messages[replies[-1] + 1 :]
    waits = {call.id for call in last.tool_calls} - {message.tool_call_id for message in after}
    went_on = [index for index in calling if starts[0] <= index < replies[-1]]
    if waits or not went_on:
        return None
    # Talk before the first call needs no replay, and stays as it was said.
    first = max(index for index in starts if index <= went_on[0])
    return max(first, starts[-limits.STEPS :][0])


def _reads_as_an_error(message: Message) -> bool:
    return message.role == "tool" and re.search(FAILED_WHEN, message.content) is not None


def _steps(messages: Sequence[Message], notes: list[str]) -> tuple[LoggedStep, ...]:
    steps: list[tuple[list[str], list[Turn]]] = [([], [])]
    for message in messages:
        said, turns = steps[-1]
        if message.role == "assistant":
            turns.append(Turn("assistant", message.content, message.tool_calls))
        elif message.role == "tool":
            if not any(_answer(each, message) for _, each in reversed(steps)):
                notes.append(f"Left out a result of `{message.tool_name or 'a tool'}` that answers no call.")
        elif message.role == "system":
            notes.append("Left out a system message in the middle, since a dialogue's steps cannot hold one.")
        elif not message.content.strip():
            notes.append("Left out a user's message without words.")
        elif turns:
            steps.append(([message.content], []))
        else:
            said.append(message.content)
    return tuple(LoggedStep("\n\n".join(said), Transcript(tuple(turns))) for said, turns in steps)


def _answer(turns: list[Turn], result: Message) -> bool:
    """Puts the result on its call. Logs repeat ids, so the latest turn comes first."""
    for number, turn in reversed(list(enumerate(turns))):
        waits = any(call.id == result.tool_call_id and call.result is None for call in turn.calls)
        for position, call in enumerate(turn.calls):
            # ADK answers a call with an error while it waits for approval, and again once it has run.
            if call.id == result.tool_call_id and (call.result is None or (call.failed and not waits)):
                answered = replace(call, result=result.content, failed=result.failed)
                turns[number] = replace(turn, calls=(*turn.calls[:position], answered, *turn.calls[position + 1 :]))
                return True
    return False
