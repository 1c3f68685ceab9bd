"""A log's excerpts as whole conversations, without secrets."""

import json
import re
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.conversation import Builder, Conversation, ToolCall, Turn
from sturdy_action.core import Problem, compact_json, masked
from sturdy_action.formats import HOSTED_CALL, OUTPUT_TOOL, read_history

from .logs import Excerpt, ToolRun
from .tool_runs import with_results, with_spare_runs

_SPEAKS_OF_A_CALL = r'"((?:finish|stop)_?[rR]eason)":"tool[_-](?:calls|use)"|"(action)":"'


class Session(Struct, frozen=True):
    """One logged conversation, with where it stands in the log and what is to be said of it."""

    # One, or each of the requests that carried it on.
    excerpts: tuple[Excerpt, ...]
    conversation: Conversation
    notes: tuple[str, ...]
    problems: tuple[Problem, ...] = ()
    # What was not read, and may hold calls.
    unread: tuple[str, ...] = ()
    # How many of its first turns only set the scene.
    given_turns: int = 0
    # The runs that followed its requests, each with the number of the user's messages before it.
    runs: tuple[tuple[int, ToolRun], ...] = ()


def read_sessions(excerpts: list[Excerpt]) -> list[Session]:
    threads = _Threads()
    for excerpt in excerpts:
        threads.add(_read(excerpt))
    # A trace may hold several conversations, such as a guardrail's beside the agent's.
    asked_for: set[ToolRun] = set()
    sessions = [_with_results(session, asked_for) for session in threads.sessions]
    return [_finished(session, asked_for) for session in sessions]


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
    given = sum(index < excerpt.given_items for index in history.origins)
    asked = max(
        (n for n, turn in zip(history.origins, history.conversation.turns, strict=True) if turn.role == "user"),
        default=0,
    )
    unread = (*excerpt.unread, *_unseen_calls(excerpt, conversation))
    hosted = (each.text for each in history.left_out if each.index > asked and HOSTED_CALL in each.text)
    notes = (
        *excerpt.notes,
        *left_out,
        *(f"Did not read {each}, which may hold calls." for each in unread),
    )
    return Session((excerpt,), conversation, notes, tuple(problems), (*unread, *hosted), given)


def _unseen_calls(excerpt: Excerpt, conversation: Conversation) -> Iterator[str]:
    """Signs of a call that the messages do not hold."""
    ends_in_words = any(turn.role == "assistant" and not turn.calls for turn in conversation.turns[-1:])
    if ends_in_words and (sign := re.search(_SPEAKS_OF_A_CALL, compact_json(excerpt.items[-1].value).decode())):
        yield f"the reply's `{sign[1] or sign[2]}`"


def _with_results(session: Session, asked_for: set[ToolRun]) -> Session:
    runs = list(dict.fromkeys(run for excerpt in session.excerpts for run in excerpt.runs))
    if session.problems or not runs:
        return session
    conversation, own = with_results(session.conversation, runs)
    asked_for.update(own)
    return replace(session, conversation=conversation)


def _finished(session: Session, asked_for: set[ToolRun]) -> Session:
    if session.problems:
        return session
    notes = list(session.notes)
    spare = [(asked, run) for asked, run in session.runs if run not in asked_for]
    conversation = with_spare_runs(session.conversation, spare, notes)
    if session.excerpts[0].thread:
        conversation = _with_answers_as_text(conversation)
        if any(turn.role == "tool" for turn in conversation.turns):
            session = replace(session, unread=(*session.unread, "a call"))
            notes.append("A request has a tool's result, and not its call.")
    roles = [turn.role for turn in conversation.turns]
    if roles[:1] in ([], ["assistant"]) and "user" not in roles:
        problem = session.excerpts[0].start.problem("has nothing before the agent's turn. Add what the user said.")
        return replace(session, problems=(problem,))
    return replace(session, conversation=_masked(conversation.with_ids()), notes=tuple(notes))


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
        if found := self._continued(part, self._latest.get(trace) if trace else None):
            position, whole = found
            so_far = self.sessions[position]
            excerpts = so_far.excerpts + part.excerpts
            session = replace(
                part, excerpts=excerpts, conversation=whole, notes=so_far.notes + part.notes, runs=so_far.runs
            )
        else:
            position, session = len(self.sessions), part
            self.sessions.append(part)
        asked = sum(turn.role == "user" for turn in session.conversation.turns)
        runs = ((asked, run) for run in part.excerpts[0].next_runs)
        self.sessions[position] = replace(session, runs=(*session.runs, *runs))
        for _, content in list(_beginnings(part.conversation.turns))[-1:]:
            self._by_content.setdefault(content, []).append(position)
        self._latest[trace] = position

    def _continued(self, part: Session, latest: int | None) -> tuple[int, Conversation] | None:
        """The position of the conversation that a request carries on, and the two as one."""
        request = part.conversation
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
        if latest is None or not (added := _added(self.sessions[latest].conversation, part)):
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
    """The length and a hash of each. Prompts, results and words beside a call get rewritten, so they do not count."""
    content = 0
    for length, turn in enumerate(turns, 1):
        if turn.role in ("user", "assistant"):
            calls = json.dumps([(call.name, call.arguments) for call in turn.calls], sort_keys=True)
            content = hash((content, turn.role, calls if turn.calls else turn.text.strip()))
            yield length, content


def _added(so_far: Conversation, part: Session) -> tuple[Turn, ...]:
    """What a request adds that goes on without repeating the conversation."""
    request = part.conversation
    own = tuple(turn for turn in request.turns if turn.role != "system")
    if part.excerpts[0].goes_on or (own and own[0].role == "tool"):  # the provider may keep the history
        return own
    waiting = so_far.turns[-1].calls if _ends_with_the_agent(so_far) else ()
    if waiting and own and [call.unanswered() for call in own[0].calls] == [call.unanswered() for call in waiting]:
        return Turn("tool", calls=own[0].calls), *own[1:]  # it repeats only the calls that it answers
    handoff = next((call for call in waiting if str(call.name).startswith("transfer_to_")), None)
    asked = next((turn for turn in reversed(so_far.turns) if turn.role == "user"), None)
    if handoff is None or asked not in own or not _ends_with_the_agent(request):
        return ()
    # The next agent gets a history of its own.
    result = json.dumps({"assistant": str(handoff.name).removeprefix("transfer_to_")})
    return Turn("tool", calls=(ToolCall(handoff.name, {}, handoff.id, result),)), own[-1]
