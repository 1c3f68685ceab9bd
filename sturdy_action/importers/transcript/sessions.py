"""A log's excerpts as whole conversations, without secrets."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.conversation import Builder, Conversation, ToolCall, Turn, paired
from sturdy_action.core import Problem, compact_json, count, masked
from sturdy_action.formats import OUTPUT_TOOL, read_history

from .logs import Excerpt, ToolRun


class Session(Struct, frozen=True):
    """One logged conversation, with where it stands in the log and what is to be said of it."""

    # One, or each of the requests that carried it on.
    excerpts: tuple[Excerpt, ...]
    conversation: Conversation
    notes: tuple[str, ...]
    problems: tuple[Problem, ...] = ()


def read_sessions(excerpts: list[Excerpt]) -> list[Session]:
    threads = _Threads()
    for excerpt in excerpts:
        threads.add(_read(excerpt))
    return list(map(_finished, threads.sessions))


def _read(excerpt: Excerpt) -> Session:
    history = read_history([item.value for item in excerpt.items])
    conversation = history.conversation
    problems = [*excerpt.problems, *(excerpt.items[each.index].problem(each.text) for each in history.mismatches)]
    for index, turn in zip(history.origins, conversation.turns, strict=True):
        if turn.role != "tool" and any(call.name is None for call in turn.calls):
            problems.append(excerpt.items[index].problem("a call has no `name`. Add it, or remove the call."))
    left_out = (f"Left out {each.text} in message {each.index + 1}." for each in history.left_out)
    # A blank reply makes no turn, and may be the very incident.
    if conversation.turns and not _ends_with_the_agent(conversation) and history.origins[-1] < len(excerpt.items) - 1:
        last = excerpt.items[-1]
        if last.get("role").value in ("assistant", "model") or last.has("choices"):
            conversation = Conversation((*conversation.turns, Turn("assistant")))
    return Session((excerpt,), conversation, (*excerpt.notes, *left_out), tuple(problems))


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
    calls = list(reversed(conversation.calls))
    runs = runs[::-1]
    pairs = paired(calls, runs)
    for position, number in pairs.items():
        call = calls[position]
        run = runs[number]
        result = run.result if call.result is None else call.result
        if result is not None:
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
        answers = [call for call in turn.calls if re.fullmatch(OUTPUT_TOOL, call.name or "")]
        text = "\n".join(filter(None, (turn.text, *(compact_json(call.arguments).decode() for call in answers))))
        if not (answers and turn.role == "tool"):
            turns.append(replace(turn, text=text, calls=tuple(call for call in turn.calls if call not in answers)))
    return Conversation(tuple(turns))


def _masked(conversation: Conversation) -> Conversation:
    conversation = conversation.with_calls(lambda c: replace(c, arguments=masked(c.arguments), result=masked(c.result)))
    return Conversation(tuple(replace(turn, text=masked(turn.text)) for turn in conversation.turns))


class _Threads:
    """Joins the requests that carry one conversation on."""

    def __init__(self) -> None:
        self.sessions: list[Session] = []
        # Positions in that list: by what the latest request and its reply hold, and by the trace that they came from.
        self._by_content: dict[int, list[int]] = {}
        self._latest: dict[str, int] = {}

    def add(self, part: Session) -> None:
        trace = part.excerpts[0].thread
        if trace is None or part.problems or not part.conversation.turns:
            self.sessions.append(part)
            return
        if found := self._continued(part.conversation, self._latest.get(trace) if trace else None):
            position, whole = found
            so_far = self.sessions[position]
            self.sessions[position] = Session(so_far.excerpts + part.excerpts, whole, so_far.notes + part.notes)
        else:
            position = len(self.sessions)
            self.sessions.append(part)
        for _, content in list(_beginnings(part.conversation.turns))[-1:]:
            self._by_content.setdefault(content, []).append(position)
        self._latest[trace] = position

    def _continued(self, request: Conversation, latest: int | None) -> tuple[int, Conversation] | None:
        """The position of the conversation that a request carries on, and the two as one."""
        turns = request.turns
        for length, content in reversed(list(_beginnings(turns[:-1] if _ends_with_the_agent(request) else turns))):
            earlier = self._by_content.get(content, [])
            is_a_reply = turns[length - 1].role == "assistant"
            # Two users may well open with the same words, so only within a trace is that a retry.
            if latest in earlier or (earlier and is_a_reply):
                position = latest if latest is not None and latest in earlier else earlier[-1]
                earlier.remove(position)
                so_far = self.sessions[position].conversation.turns
                # The reply is taken as it is repeated, since it has its results there.
                joined = so_far[:-1] + turns[length - 1 :] if is_a_reply else so_far + turns[length:]
                return position, Conversation(joined)
        if latest is None or not (added := _added(self.sessions[latest].conversation, request)):
            return None
        builder = Builder()
        for turn in (*self.sessions[latest].conversation.turns, *added):
            builder.add(turn)
        return latest, builder.conversation()


def _ends_with_the_agent(conversation: Conversation) -> bool:
    """Whether the agent's turn is the last message, with no result after it."""
    *_, last = conversation.in_order()
    return isinstance(last, Turn) and last.role == "assistant"


def _beginnings(turns: Sequence[Turn]) -> Iterator[tuple[int, int]]:
    """The length and a hash of each. Agents rewrite their prompts and trim results, so those do not count."""
    content = 0
    for length, turn in enumerate(turns, 1):
        if turn.role in ("user", "assistant"):
            calls = json.dumps([(call.name, call.arguments) for call in turn.calls], sort_keys=True)
            content = hash((content, turn.role, turn.text.strip(), calls))
            yield length, content


def _added(so_far: Conversation, request: Conversation) -> tuple[Turn, ...]:
    """What a request adds that goes on without repeating the conversation."""
    own = tuple(turn for turn in request.turns if turn.role != "system")
    if own and own[0].role == "tool":  # the provider keeps the history
        return own
    waiting = so_far.turns[-1].calls if _ends_with_the_agent(so_far) else ()
    handoff = next((call for call in waiting if str(call.name).startswith("transfer_to_")), None)
    asked = next((turn for turn in reversed(so_far.turns) if turn.role == "user"), None)
    if handoff is None or asked not in own or not _ends_with_the_agent(request):
        return ()
    # The next agent gets a history of its own.
    result = json.dumps({"assistant": str(handoff.name).removeprefix("transfer_to_")})
    return Turn("tool", calls=(ToolCall(handoff.name, {}, handoff.id, result),)), own[-1]
