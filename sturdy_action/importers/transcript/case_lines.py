"""The draft of one decision: what the agent did last, with comments on what is left to decide."""

from collections.abc import Collection, Iterator, Sequence

from sturdy_action.checks.words import is_blank
from sturdy_action.conversation import ToolCall, Turn
from sturdy_action.core import Json, clip, count, show
from sturdy_action.files.yaml_text import Inline, comment, commented_out, indented, yaml_lines
from sturdy_action.model import Transcript
from sturdy_action.settings import Settings
from sturdy_action.tools import Toolset

from .expected import expected_calls, expected_outcome, is_the_frameworks, stubs_for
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


DECIDE = (
    "DECIDE: was each step right? `expected` repeats the log, so if that was the mistake, it now demands it. "
    "Correct or delete a wrong call, and delete arguments whose wording may vary."
)
_REVIEW = "Review each `expected`: it repeats the log. If that was the mistake, the draft demands it."
_REVIEW_STEPS = "Add `text_any` to each step that is marked DECIDE. Until then the audit reports `no-reply-check`."
_DECIDE_ON_WORDS = "DECIDE: add `text_any` with words that only a useful answer has."
_MOST_LOGGED_CALLS = 12


def run_lines(
    cut: Cut, tools: Toolset, reads: Collection[str], notes: list[str], reviews: list[str], *, every_call: bool
) -> list[str]:
    """With `every_call`, reads are expected too."""
    reviews.append(_REVIEW)
    told = "\n".join([*(text for _, text in cut.history.said()), *(step.user for step in cut.steps)])
    lines: list[str] = []
    for number, step in enumerate(cut.steps):
        expected = expected_outcome(step.done, told, tools, () if every_call else reads, notes)
        if is_blank(step.done.text) and step.done.turns[-1].calls:  # the user spoke first, or the log ends on a result
            expected["allow_silence"] = True
        own = list(_logged_step(step.done))
        if expected.keys() == {"type", "calls"} and not expected["calls"]:
            own += comment(_DECIDE_ON_WORDS)
            reviews.append(_REVIEW_STEPS)
        own += yaml_lines({"expected": expected if expected["calls"] else Inline(expected)})
        if number:
            lines += ["then:"] * (number == 1) + indented([*yaml_lines([{"user": step.user}]), *indented(own)])
        else:
            lines += own
    notes += _what_will_not_replay(cut, tools, reads)
    stubs = stubs_for((call for call in cut.calls if not is_the_frameworks(call)), tools, reads)
    return [*lines, "", *yaml_lines({"stubs": list(map(_tidy, stubs))})] if stubs else lines


def _logged_step(done: Transcript) -> Iterator[str]:
    for call in done.calls[:_MOST_LOGGED_CALLS]:
        yield from comment(f"LOGGED: the agent called {clip(str(call), 80)}{', which failed' * call.failed}")
    if more := done.calls[_MOST_LOGGED_CALLS:]:
        yield from comment(f"LOGGED: it made {count(len(more), 'more call')}.")
    if done.text.strip():
        yield from comment(f"LOGGED: the agent said {show(' '.join(done.text.split()), 300)}")


def _what_will_not_replay(cut: Cut, tools: Toolset, reads: Collection[str]) -> Iterator[str]:
    unanswered = dict.fromkeys(call.name for call in cut.calls if call.result is None and call.name in reads)
    if names := ", ".join(f"`{name}`" for name in unanswered):
        yield f"The log lacks a result of {names}. Add it to `stubs`."
    for call in cut.calls:
        schema = tools.by_name.get(call.name or "")
        if call.took_effect and schema and schema.mismatches(call.arguments):
            yield f"`{call.name}` took arguments that break its schema. A replay refuses those, so correct the schema."
    if (most := max(len(step.done.calls) for step in cut.steps)) >= Settings().max_steps:
        yield f"One step made {most} calls. Set `max-steps` above that."


def _tidy(stub: Json) -> object:
    """A result takes one line however large it is, so that the stubs can be taken in at a glance."""
    on_one_line = Inline.if_short(stub)
    return (
        on_one_line
        if on_one_line is not stub
        else {key: Inline(value) if isinstance(value, (dict, list)) else value for key, value in stub.items()}
    )
