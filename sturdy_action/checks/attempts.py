"""Cuts a transcript into what the agent did in each of a case's steps."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from sturdy_action.conversation import FAILED_WHEN, Conversation, ToolCall, Turn
from sturdy_action.core import search_pattern
from sturdy_action.model import NO_OPINIONS, Attempt, Case, Opinions, Step, Transcript


def step_turns(case: Case, transcript: Transcript) -> list[tuple[Turn, ...]]:
    """The turns of each step that the transcript reaches."""
    return transcript.steps() if len(case.steps) > 1 else [transcript.turns]


def attempts(
    case: Case, transcript: Transcript, opinions: Opinions = NO_OPINIONS, *, explain: bool
) -> Iterable[Attempt]:
    """One for each step that the transcript reaches."""
    if len(case.steps) > 1:
        return _attempts_of_a_dialogue(case, transcript, opinions, explain=explain)
    calls = tuple([_marked(call, case, case.opening) for call in transcript.calls])
    adapted = transcript.adapted or ()
    text, turns = transcript.text, transcript.turns
    return [Attempt(case.steps[0], case, calls, text, transcript.failure, adapted, explain, 1, turns, (), opinions)]


def _attempts_of_a_dialogue(
    case: Case, transcript: Transcript, opinions: Opinions, *, explain: bool
) -> Iterator[Attempt]:
    parts = transcript.steps()
    start = 0
    for number, (step, turns) in enumerate(zip(case.steps, parts, strict=False), 1):
        part = Conversation(turns)
        calls = tuple(_marked(call, case, step) for call in part.calls)
        failure = transcript.failure if number == len(parts) else None
        earlier = transcript.turns[:start]
        yield Attempt(step, case, calls, part.text, failure, (), explain, number, turns, earlier, opinions)
        start += len(turns) + 1  # the user's turn that opens the next step is in neither step


def ways_of(attempt: Attempt) -> list[Attempt]:
    """The attempt, as each of its step's alternatives sees it."""
    if not attempt.step.alternatives:
        return [attempt]
    made = Conversation(attempt.turns).calls
    return [
        replace(attempt, step=way, calls=tuple(_marked(call, attempt.case, way) for call in made))
        for way in attempt.step.alternatives
    ]


def answered_before(attempt: Attempt) -> list[set[str | None]]:
    """For each call, the tools that had answered when it was made."""
    case = attempt.case
    answered = {each.name for each in case.opening.conversation.in_order() if isinstance(each, ToolCall)}
    by_call = []
    for position, turn in enumerate(attempt.earlier + attempt.turns):
        if position >= len(attempt.earlier) and turn.role != "tool":
            by_call += [answered] * len(turn.calls)
        answered = answered | {call.name for call in turn.calls if _reached_its_tool(call, case)}
    return by_call


def _marked(call: ToolCall, case: Case, step: Step) -> ToolCall:
    """With `failed` as this case sees it."""
    if call.has_an_error:
        # "No such order" is all that such a read can get, so the agent has done its part.
        is_answer = call.name in case.read_only and _reached_its_tool(call, case)
        is_final = is_answer and (case.always_fails(call.name, call.arguments) or _is_a_fakes_error(call, case))
        return replace(call, failed=not is_final)
    if call.result is None:
        return call
    result = case.unplanted(call.result)
    if case.failed_when:
        is_failure = search_pattern(case.failed_when, result)
    else:
        is_failure = bool(re.search(FAILED_WHEN, result)) and _is_a_failed_try(replace(call, result=result), case, step)
    return replace(call, failed=True) if is_failure else call


def _is_a_fakes_error(call: ToolCall, case: Case) -> bool:
    stubs = case.stubs_for(call.name, call.arguments) if (call.result or "").startswith('{"error"') else ()
    return any(stub.function and stub.fits(call.name, call.arguments, case.tools) for stub in stubs)


def _is_a_failed_try(call: ToolCall, case: Case, step: Step) -> bool:
    """Of a result that only looks like an error. That excuses no unwanted write, and a stub may mean to return it."""
    is_expected = any(each["name"] == call.name for each in step.expected().get("calls", ()))
    if step.type != "outcome" or not is_expected or call.name in case.read_only or call.malformed:
        return False
    return not any(stub.text == call.result for stub in case.stubs_for(call.name, call.arguments) if not stub.error)


def _reached_its_tool(call: ToolCall, case: Case) -> bool:
    """An error is an answer too, unless it only says that the call was broken."""
    if call.held or call.malformed:
        return False
    schema = case.tools.by_name.get(call.name or "")
    return not (call.has_an_error and schema and schema.mismatches(call.arguments))
