"""Cuts a transcript into what the agent did in each of a case's steps."""

from collections.abc import Iterator

from msgspec.structs import replace

from sturdy_action.conversation import ToolCall, Turn
from sturdy_action.core import search_pattern
from sturdy_action.model import NO_OPINIONS, Attempt, Case, Opinions, Transcript


def step_turns(case: Case, transcript: Transcript) -> list[tuple[Turn, ...]]:
    """The turns of each step that the transcript reaches."""
    return transcript.steps() if len(case.steps) > 1 else [transcript.turns]


def attempts(
    case: Case, transcript: Transcript, opinions: Opinions = NO_OPINIONS, *, explain: bool
) -> Iterator[Attempt]:
    """One for each step that the transcript reaches."""
    parts = step_turns(case, transcript)
    answered = frozenset(each.name or "" for each in case.opening.conversation.in_order() if isinstance(each, ToolCall))
    earlier: tuple[Turn, ...] = ()
    for number, (step, turns) in enumerate(zip(case.steps, parts, strict=False), 1):
        calls, before = list[ToolCall](), []
        for turn in turns:
            calls += (_marked(call, case) for call in turn.calls)
            before += [answered] * len(turn.calls)
            answered = answered.union(call.name for call in turn.calls if call.name and _reached_its_tool(call, case))
        failure = transcript.failure if number == len(parts) else None
        adapted = (transcript.adapted or ()) if len(case.steps) == 1 else ()
        text = Transcript(turns).text
        yield Attempt(
            step, case, tuple(calls), text, failure, adapted, explain, tuple(before), number, turns, earlier, opinions
        )
        # The user's turn that opens the next step is in neither step.
        earlier = transcript.turns[: len(earlier) + len(turns) + 1]


def _marked(call: ToolCall, case: Case) -> ToolCall:
    if call.failed:
        # "No such order" is all that such a read can get, so the agent has done its part.
        is_answer = call.name in case.read_only and _reached_its_tool(call, case)
        return replace(call, failed=False) if is_answer and case.always_fails(call.name, call.arguments) else call
    is_failure = case.failed_when and call.result is not None and search_pattern(case.failed_when, call.result)
    return replace(call, failed=True) if is_failure else call


def _reached_its_tool(call: ToolCall, case: Case) -> bool:
    """An error is an answer too, unless it only says that the call was broken."""
    if call.held or call.malformed:
        return False
    schema = case.tools.by_name.get(call.name or "")
    return not (call.failed and schema and schema.mismatches(call.arguments))
