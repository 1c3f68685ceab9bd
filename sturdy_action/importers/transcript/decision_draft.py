"""The draft of one decision: what the agent did last, with comments on what is left to decide."""

from collections.abc import Sequence

from sturdy_action.conversation import ToolCall, Turn
from sturdy_action.core import Json, show
from sturdy_action.files.yaml_text import comment, commented_out, yaml_lines
from sturdy_action.model import Transcript
from sturdy_action.tools import Toolset

from .expected import expected_calls
from .steps import Cut

_WORDS = ["words that only a useful answer has"]
_REVIEW_CALLS = "Review `expected`: it repeats the logged calls. If they were the mistake, the draft demands it."
_REVIEW_WORDS = "Review `expected`: add `text_any` or the right call. Until then the audit reports `no-reply-check`."


def decision_lines(cut: Cut, tools: Toolset, notes: list[str], reviews: list[str], *, is_alone: bool) -> list[str]:
    """Among many cases, the file's first lines say once what there is to decide."""
    turn = cut.steps[0].done if cut.steps else None
    calls = expected_calls(turn.calls if turn else (), tools, notes)
    reviews.append(_REVIEW_CALLS if calls else _REVIEW_WORDS)
    expected = yaml_lines({"expected": {"type": "tool_calls", "calls": calls} if calls else {"type": "no_call"}})
    if not is_alone:
        return [*_logged(turn), *([] if calls else comment("DECIDE: add `text_any`, or the right call.")), *expected]
    return [
        *_logged(turn),
        *_earlier_calls(cut.history.turns if turn else ()),
        "#",
        *(_decide_on_calls(calls) if calls else _decide_on_words(tools)),
        *expected,
        *_as_failing_example(turn),
    ]


def _logged(turn: Transcript | None) -> list[str]:
    if turn is None:
        return comment("LOGGED: no reply. The log ends before the agent's turn.")
    lines = [line for call in turn.calls for line in comment(f"LOGGED: the agent called {call}")]
    if turn.text.strip():
        lines += comment(f"LOGGED: the agent said {show(turn.text.strip(), 1000)}")
    return lines or comment("LOGGED: the agent made no call and said nothing.")


def _earlier_calls(turns: Sequence[Turn]) -> list[str]:
    calls: list[ToolCall] = []
    for turn in turns:
        if turn.role == "user":
            calls = []
        elif turn.role == "assistant":
            calls += turn.calls
    if not calls:
        return []
    return comment(
        f"Before that it called {', '.join(map(str, calls))}. If the mistake was there, "
        "delete that assistant message and those after it from `messages`."
    )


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
