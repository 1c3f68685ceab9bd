"""What a trace's tool spans add to its messages: which calls failed, and the results that no later request holds."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from sturdy_action.core import compact_json
from sturdy_action.model import Message, ToolCall

from .logs import ToolRun

_ANSWER = re.compile(r"final_result(_\w+)?")


def with_runs(messages: Sequence[Message], runs: list[ToolRun]) -> tuple[list[Message], list[ToolRun]]:
    """The messages, and the runs that belong to none of their calls."""
    spare, later = list(runs), list[Message]()
    # From the end, since the earliest calls may be history from before the trace.
    for message in reversed(messages):
        for call in reversed(message.tool_calls):
            if run := _run_of(call, spare):
                spare.remove(run)
                _add_result(call, run, later)
        later.insert(0, message)
    return later, spare


def _run_of(call: ToolCall, runs: list[ToolRun]) -> ToolRun | None:
    alike = [run for run in reversed(runs) if run.name == call.name]
    by_id = [run for run in alike if run.call_id == call.id]
    candidates = by_id or alike
    return next((run for run in candidates if run.arguments == call.arguments), next(iter(candidates), None))


def _add_result(call: ToolCall, run: ToolRun, later: list[Message]) -> None:
    for position, message in enumerate(later):
        if message.role != "tool":
            break
        if message.tool_call_id == call.id:
            later[position] = replace(message, failed=message.failed or run.failed)
            return
    if run.result is not None:
        later.insert(0, Message("tool", run.result, (), run.name, call.id or "", failed=run.failed))


def with_answers_as_text(messages: Sequence[Message]) -> Iterator[Message]:
    """In a trace, pydantic-ai's structured answer is a call. A run of the agent gives it as the reply."""
    for message in messages:
        answers = [call for call in message.tool_calls if _ANSWER.fullmatch(call.name or "")]
        said = "\n".join(filter(None, (message.content, *(compact_json(call.arguments).decode() for call in answers))))
        if not _ANSWER.fullmatch(message.tool_name):
            yield replace(message, content=said, tool_calls=tuple(c for c in message.tool_calls if c not in answers))
