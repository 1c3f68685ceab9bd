"""Adds to a conversation what the spans of its tools know."""

from msgspec.structs import replace

from sturdy_action.conversation import Conversation, ToolCall, Turn, paired
from sturdy_action.tools import letters_of

from .logs import ToolRun


def with_results(conversation: Conversation, runs: list[ToolRun]) -> tuple[Conversation, list[ToolRun]]:
    """Marks the calls that failed, and adds the results that no later request holds.

    Also returns the runs that its calls account for.
    """
    # From the end, since the earliest calls may be history from before the trace.
    calls = list(reversed(conversation.calls))
    runs = runs[::-1]
    pairs = paired(calls, runs)
    for number, run in enumerate(runs):
        alike = (n for n, call in enumerate(calls) if n not in pairs and _may_be_of(run, call))
        if number not in pairs.values() and (position := next(alike, None)) is not None:
            pairs[position] = number
    ids = {call.id for call in calls if call.id}
    # A run with a call's id is a retry of that call, if it is not the call itself.
    own = [*(runs[number] for number in pairs.values()), *(run for run in runs if run.id in ids)]
    for position, number in pairs.items():
        call = calls[position]
        run = runs[number]
        if call.arguments == {} and isinstance(run.arguments, dict):  # a streamed call may be logged before they came
            call = calls[position] = replace(call, arguments=run.arguments)
        result = run.result if call.result is None else call.result
        if result is not None:
            calls[position] = replace(call, result=result, failed=call.failed or run.failed, held=False)
    turns = (
        turn if turn.role == "tool" else replace(turn, calls=tuple(calls.pop() for _ in turn.calls))
        for turn in conversation.turns
    )
    return Conversation(tuple(turns)), own


def _may_be_of(run: ToolRun, call: ToolCall) -> bool:
    """A span may name its tool with a server or without, and have the arguments as a wrapper made them."""
    if run.id and run.id == call.id:
        return True
    shorter, longer = sorted((letters_of(run.name or ""), letters_of(call.name or "")), key=len)
    return longer.endswith(shorter)


def with_spare_runs(conversation: Conversation, runs: list[tuple[int, ToolRun]], notes: list[str]) -> Conversation:
    """A tool that ran was called, even if no logged reply shows that. Its call goes before the answer that followed."""
    turns = list(conversation.turns)
    for asked, run in runs:
        users = [position for position, turn in enumerate(turns) if turn.role == "user"]
        end = users[asked] if asked < len(users) else len(turns)
        if end and turns[end - 1].role == "assistant" and not turns[end - 1].calls:
            end -= 1
        if not isinstance(run.arguments, dict):
            notes.append(f"The span of `{run.name}` does not hold its arguments by name, so any pass.")
        arguments = run.arguments if isinstance(run.arguments, dict) else {}
        call = ToolCall(run.name, arguments, run.id, run.result, failed=run.failed)
        turns.insert(end, Turn("assistant", calls=(call,)))
    return Conversation(tuple(turns))
