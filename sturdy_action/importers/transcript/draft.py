"""The text of a draft: the case, with comments on what was logged and what is left to decide."""

from collections.abc import Sequence

from sturdy_action.core import Json, dotted, show
from sturdy_action.model import Message, ToolCall, Transcript
from sturdy_action.tools import Toolset

from .conversation import Conversation
from .yaml_text import comment, commented_out, indented, yaml_lines

_WORDS = ["words that only a useful answer has"]


def expected_calls(turn: Transcript | None, tools: Toolset, notes: list[str]) -> list[Json]:
    """The logged calls, less whatever no valid case may expect."""
    calls = []
    for call in turn.calls if turn else ():
        tool = tools.by_name.get(call.name or "")
        if tool is None:
            notes.append(f"`expected` leaves out the logged call {call}, which is to none of the tools.")
            continue
        if call.malformed:
            notes.append(f"`expected` leaves out the arguments of `{call.name}`: {call.malformed}.")
        arguments = {} if call.malformed else dict(call.arguments)
        for each in [] if call.malformed else tool.mismatches(call.arguments):
            argument = f"{call.name}{dotted(each.place)}"
            notes.append(f"`expected` leaves out `{argument}`, which broke the schema: {each.message}.")
            arguments.pop(next(iter(each.place), None), None)
        calls.append({"name": call.name, **({"arguments": arguments} if arguments else {})})
    return calls


def draft_text(case_id: str, conversation: Conversation, tools: Toolset, calls: list[Json], notes: list[str]) -> str:
    header = comment("A draft from a logged conversation. Settle the DECIDE comment, and remove private data.")
    for note in notes:
        header += comment(note)
    case = [
        *yaml_lines({"messages": [_without_blank_content(message) for message in conversation.messages]}),
        "",
        *_logged(conversation),
        "#",
        *(_decide_on_calls(calls) if calls else _decide_on_words(tools)),
        *yaml_lines({"expected": {"type": "tool_calls", "calls": calls} if calls else {"type": "no_call"}}),
        *_as_failing_example(conversation.last_turn),
        "",
        *yaml_lines({"tools": [_without_blank_description(tool) for tool in tools.definitions]}),
    ]
    lines = [*header, *yaml_lines({"theme": "incidents", "cases": [{"id": case_id}]}), *indented(case, 2)]
    return "\n".join(lines) + "\n"


def _without_blank_content(message: Message) -> Json:
    blank = "content" if message.tool_calls and not message.content else None
    return {key: value for key, value in message.written().items() if key != blank}


def _without_blank_description(tool: Json) -> Json:
    return {key: value for key, value in tool.items() if value}


def _logged(conversation: Conversation) -> list[str]:
    turn = conversation.last_turn
    if turn is None:
        return comment("LOGGED: no reply. The log ends before the agent's turn.")
    lines = [line for call in turn.calls for line in comment(f"LOGGED: the agent called {call}")]
    if turn.text.strip():
        lines += comment(f"LOGGED: the agent said {show(turn.text.strip(), 1000)}")
    lines = lines or comment("LOGGED: the agent made no call and said nothing.")
    if earlier := _calls_since_the_user(conversation.messages):
        lines += comment(
            f"Before that it called {', '.join(map(str, earlier))}. If the mistake was there, "
            "delete that assistant message and those after it from `messages`."
        )
    return lines


def _calls_since_the_user(messages: Sequence[Message]) -> list[ToolCall]:
    calls: list[ToolCall] = []
    for message in messages:
        if message.role == "user":
            calls = []
        calls += message.tool_calls
    return calls


def _decide_on_calls(calls: list[Json]) -> list[str]:
    names = list(dict.fromkeys(call["name"] for call in calls))
    return [
        *comment("DECIDE: was that right? `expected` repeats the log, so if that was the mistake, it now demands it."),
        *comment("If the tool or its arguments were wrong, correct them. If it should not have called, use instead:"),
        *commented_out({"expected": {"type": "no_call", "forbidden_tools": names, "text_any": _WORDS}}),
    ]


def _decide_on_words(tools: Toolset) -> list[str]:
    call = {"name": next(iter(tools.by_name), "the_tool"), "arguments": {}}
    return [
        *comment("DECIDE: what should the agent do here? The audit reports `no-reply-check` until you say."),
        *comment("If it should answer in words, add `text_any` with words that only a useful answer has."),
        *comment("If it should call a tool, use instead, with the right name and arguments:"),
        *commented_out({"expected": {"type": "tool_calls", "calls": [call]}}),
    ]


def _as_failing_example(turn: Transcript | None) -> list[str]:
    if turn is None or any(call.malformed for call in turn.calls):
        return []
    calls = [{"name": call.name, "arguments": call.arguments} for call in turn.calls]
    reply = {"text": turn.text, "tool_calls": calls}
    return [
        *comment("If the logged turn was wrong, uncomment this, and the audit checks that `expected` fails it:"),
        *commented_out({"examples": {"fail": [{key: value for key, value in reply.items() if value}]}}),
    ]
