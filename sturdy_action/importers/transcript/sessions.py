"""A log's excerpts as whole conversations, without secrets."""

import re
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.conversation import Conversation, ToolCall, Turn, paired
from sturdy_action.core import Problem, compact_json, count, masked
from sturdy_action.formats import read_history

from .logs import Excerpt, ToolRun
from .threads import Threads, ends_with_the_agent

_STRUCTURED_ANSWER = re.compile(r"final_result(_\w+)?")


class Session(Struct, frozen=True):
    """One logged conversation, with where it stands in the log and what is to be said of it."""

    # One, or each of the requests that carried it on.
    excerpts: tuple[Excerpt, ...]
    conversation: Conversation
    notes: tuple[str, ...]
    problems: tuple[Problem, ...]


def read_sessions(excerpts: list[Excerpt]) -> list[Session]:
    return [_finished(each) for each in _joined(list(map(_read, excerpts)))]


def _read(excerpt: Excerpt) -> Session:
    history = read_history([item.value for item in excerpt.items])
    conversation = history.conversation
    problems = [*excerpt.problems, *(excerpt.items[each.index].problem(each.text) for each in history.mismatches)]
    for index, turn in zip(history.origins, conversation.turns, strict=True):
        if turn.role != "tool" and any(call.name is None for call in turn.calls):
            problems.append(excerpt.items[index].problem("a call has no `name`. Add it, or remove the call."))
    left_out = (f"Left out {each.text} in message {each.index + 1}." for each in history.left_out)
    # A blank reply makes no turn, and may be the very incident.
    if conversation.turns and not ends_with_the_agent(conversation) and history.origins[-1] < len(excerpt.items) - 1:
        last = excerpt.items[-1]
        if last.get("role").value in ("assistant", "model") or last.has("choices"):
            conversation = Conversation((*conversation.turns, Turn("assistant")))
    return Session((excerpt,), conversation, (*excerpt.notes, *left_out), tuple(problems))


def _joined(parts: list[Session]) -> Iterator[Session]:
    threads = Threads()
    groups: dict[tuple[bool, int], list[Session]] = {}
    for number, part in enumerate(parts):
        trace = part.excerpts[0].thread
        if trace is None or part.problems or not part.conversation.turns:
            groups[False, number] = [part]
        else:
            groups.setdefault((True, threads.add(part.conversation, trace)), []).append(part)
    for (is_a_thread, position), group in groups.items():
        excerpts = tuple(part.excerpts[0] for part in group)
        notes = tuple(note for part in group for note in part.notes)
        yield Session(excerpts, threads.conversations[position], notes, ()) if is_a_thread else group[0]


def _finished(session: Session) -> Session:
    if session.problems:
        return session
    runs = list(dict.fromkeys(run for excerpt in session.excerpts for run in excerpt.runs))
    conversation, spare = _with_runs(session.conversation, runs)
    if session.excerpts[0].thread:
        conversation = _with_answers_as_text(conversation)
    notes = [
        f"Left out {count(number, 'run')} of `{name}` that no logged reply asked for."
        for name, number in Counter(run.name for run in spare).items()
    ]
    roles = [turn.role for turn in conversation.turns]
    if roles[:1] in ([], ["assistant"]) and "user" not in roles:
        problem = session.excerpts[0].start.problem("has nothing before the agent's turn. Add what the user said.")
        return replace(session, problems=(problem,))
    return replace(session, conversation=_masked(conversation.with_ids()), notes=(*session.notes, *notes))


def _with_runs(conversation: Conversation, runs: list[ToolRun]) -> tuple[Conversation, list[ToolRun]]:
    """Adds what a trace's tool spans know: which calls failed, and the results that no later request holds.

    Also returns the runs that belong to none of the calls.
    """
    # From the end, since the earliest calls may be history from before the trace.
    calls, runs = list(reversed(conversation.calls)), runs[::-1]
    pairs = paired(calls, [ToolCall(run.name, run.arguments, run.call_id) for run in runs])
    for position, number in pairs.items():
        call, run = calls[position], runs[number]
        if (result := run.result if call.result is None else call.result) is not None:
            calls[position] = replace(call, result=result, failed=call.failed or run.failed, held=False)
    turns = (
        turn if turn.role == "tool" else replace(turn, calls=tuple(calls.pop() for _ in turn.calls))
        for turn in conversation.turns
    )
    used = set(pairs.values())
    return Conversation(tuple(turns)), [run for number, run in enumerate(runs) if number not in used][::-1]


def _with_answers_as_text(conversation: Conversation) -> Conversation:
    """In a trace, pydantic-ai's structured answer is a call. A run of the agent gives it as the reply."""
    turns = []
    for turn in conversation.turns:
        answers = [call for call in turn.calls if _STRUCTURED_ANSWER.fullmatch(call.name or "")]
        text = "\n".join(filter(None, (turn.text, *(compact_json(call.arguments).decode() for call in answers))))
        if not (answers and turn.role == "tool"):
            turns.append(replace(turn, text=text, calls=tuple(call for call in turn.calls if call not in answers)))
    return Conversation(tuple(turns))


def _masked(conversation: Conversation) -> Conversation:
    conversation = conversation.with_calls(lambda c: replace(c, arguments=masked(c.arguments), result=masked(c.result)))
    return Conversation(tuple(replace(turn, text=masked(turn.text)) for turn in conversation.turns))
