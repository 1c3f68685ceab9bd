"""A log's excerpts as whole conversations, without secrets."""

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.core import Problem, count, masked
from sturdy_action.formats import read_history
from sturdy_action.model import Message, ToolCall

from .logs import Excerpt
from .threads import Threads
from .tool_runs import with_answers_as_text, with_runs


class Conversation(Struct, frozen=True):
    # One, or each of the requests that carried it on.
    excerpts: tuple[Excerpt, ...]
    messages: tuple[Message, ...]
    notes: tuple[str, ...]
    problems: tuple[Problem, ...]

    @property
    def calls(self) -> list[ToolCall]:
        return [call for message in self.messages for call in message.tool_calls]


def read_conversations(excerpts: list[Excerpt]) -> list[Conversation]:
    return [_finished(each) for each in _joined(list(map(_read, excerpts)))]


def _read(excerpt: Excerpt) -> Conversation:
    history = read_history([item.value for item in excerpt.items])
    problems = [*excerpt.problems, *(excerpt.items[each.index].problem(each.text) for each in history.mismatches)]
    for index, message in zip(history.origins, history.messages, strict=True):
        if any(call.name is None for call in message.tool_calls):
            problems.append(excerpt.items[index].problem("a call has no `name`. Add it, or remove the call."))
    left_out = (f"Left out {each.text} in message {each.index + 1}." for each in history.left_out)
    messages = history.messages
    # A blank reply makes no message, and may be the very incident.
    is_unread = messages and messages[-1].role != "assistant" and history.origins[-1] < len(excerpt.items) - 1
    if is_unread and (
        excerpt.items[-1].get("role").value in ("assistant", "model") or excerpt.items[-1].has("choices")
    ):
        messages += (Message("assistant", ""),)
    return Conversation((excerpt,), messages, (*excerpt.notes, *left_out), tuple(problems))


def _joined(parts: list[Conversation]) -> Iterator[Conversation]:
    threads = Threads()
    groups: dict[tuple[bool, int], list[Conversation]] = {}
    for number, part in enumerate(parts):
        trace = part.excerpts[0].thread
        if trace is None or part.problems or not part.messages:
            groups[False, number] = [part]
        else:
            groups.setdefault((True, threads.add(part.messages, trace)), []).append(part)
    for (is_a_thread, position), group in groups.items():
        excerpts, notes = tuple(part.excerpts[0] for part in group), (note for part in group for note in part.notes)
        yield Conversation(excerpts, threads.messages[position], tuple(notes), ()) if is_a_thread else group[0]


def _finished(conversation: Conversation) -> Conversation:
    if conversation.problems:
        return conversation
    runs = list(dict.fromkeys(run for excerpt in conversation.excerpts for run in excerpt.runs))
    messages, spare = with_runs(conversation.messages, runs)
    if conversation.excerpts[0].thread:
        messages = list(with_answers_as_text(messages))
    notes = [
        f"Left out {count(number, 'run')} of `{name}` that no logged reply asked for."
        for name, number in Counter(run.name for run in spare).items()
    ]
    if all(message.role == "assistant" for message in messages[:1]) and not any(m.role == "user" for m in messages):
        problem = conversation.excerpts[0].start.problem("has nothing before the agent's turn. Add what the user said.")
        return replace(conversation, problems=(problem,))
    return replace(conversation, messages=tuple(map(_masked, messages)), notes=(*conversation.notes, *notes))


def _masked(message: Message) -> Message:
    calls = tuple(replace(call, arguments=masked(call.arguments)) for call in message.tool_calls)
    return replace(message, content=masked(message.content), tool_calls=calls)
