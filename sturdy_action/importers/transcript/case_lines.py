"""What a drafted case expects, of one decision or of a whole run, with comments on what is left to decide."""

from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct

from sturdy_action.checks.words import is_blank
from sturdy_action.conversation import ToolCall, Turn
from sturdy_action.core import Json, clip, count, show
from sturdy_action.files.yaml_text import Inline, comment, commented_out, indented, yaml_lines
from sturdy_action.model import Transcript
from sturdy_action.settings import Settings
from sturdy_action.tools import Toolset

from .expected import expected_calls, expected_outcome, is_the_frameworks, stubs_for
from .sessions import Session
from .steps import Cut

_WORDS = ["words that only a useful answer has"]
_REVIEW_CALLS = "Review `expected`: it repeats the logged calls. If they were the mistake, the draft demands it."
_REVIEW_WORDS = "Review `expected`: add `text_any` or the right call. Until then the audit reports `no-reply-check`."
DECIDE = (
    "DECIDE: was each step right? `expected` repeats the log, so if that was the mistake, it now demands it. "
    "Correct or delete a wrong call, and delete arguments whose wording may vary."
)
_REVIEW = "Review each `expected`: it repeats the log. If that was the mistake, the draft demands it."
_REVIEW_STEPS = "Add `text_any` to each step that is marked DECIDE. Until then the audit reports `no-reply-check`."
_DECIDE_ON_WORDS = "DECIDE: add `text_any` with words that only a useful answer has."
_MOST_LOGGED_CALLS = 12


class Source(Struct):
    """All that one case is drafted from."""

    id: str
    session: Session
    cut: Cut
    tools: Toolset
    notes: list[str]


class CaseLines(Struct):
    """A case's `expected` and what goes with it, and the lines to print about that."""

    lines: list[str]
    notes: list[str]
    reviews: list[str]


def case_lines(source: Source, reads: list[str], *, is_alone: bool) -> CaseLines:
    """Among many cases, the file's first lines say once what there is to decide."""
    case = CaseLines([], list(source.notes), [])
    if not source.cut.is_outcome:
        _add_decision(case, source, is_alone=is_alone)
        return case
    if is_alone:
        case.lines += [*comment(DECIDE), "#"]
    _add_run(case, source, {*reads, *source.tools.read_only})
    return case


def _add_decision(case: CaseLines, source: Source, *, is_alone: bool) -> None:
    turn = source.cut.steps[0].done if source.cut.steps else None
    calls = expected_calls(source.cut.calls, source.tools, case.notes)
    expected = yaml_lines({"expected": {"type": "tool_calls", "calls": calls} if calls else {"type": "no_call"}})
    case.reviews.append(_REVIEW_CALLS if calls else _REVIEW_WORDS)
    case.lines += _logged(turn)
    if is_alone:
        earlier = _earlier_calls(source.cut.history.turns) if turn else []
        to_decide = _decide_on_calls(calls) if calls else _decide_on_words(source.tools)
        case.lines += [*earlier, "#", *to_decide, *expected, *_as_failing_example(turn)]
    elif calls:
        case.lines += expected
    else:
        case.lines += [*comment("DECIDE: add `text_any`, or the right call."), *expected]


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


def _add_run(case: CaseLines, source: Source, reads: Collection[str]) -> None:
    cut = source.cut
    case.reviews.append(_REVIEW)
    told = "\n".join([*(text for _, text in cut.history.said()), *(step.user for step in cut.steps)])
    # Where the log says what should happen, its reads are expected too.
    optional = () if source.session.excerpts[0].is_expectation else reads
    for number, step in enumerate(cut.steps):
        expected = expected_outcome(step.done, told, source.tools, optional, case.notes)
        if is_blank(step.done.text) and step.done.turns[-1].calls:  # the user spoke first, or the log ends on a result
            expected["allow_silence"] = True
        lines = list(_logged_step(step.done))
        if expected.keys() == {"type", "calls"} and not expected["calls"]:
            lines += comment(_DECIDE_ON_WORDS)
            case.reviews.append(_REVIEW_STEPS)
        lines += yaml_lines({"expected": expected if expected["calls"] else Inline(expected)})
        if number == 1:
            case.lines.append("then:")
        case.lines += indented([*yaml_lines([{"user": step.user}]), *indented(lines)]) if number else lines
    case.notes += _what_will_not_replay(cut, source.tools, reads)
    if stubs := stubs_for((call for call in cut.calls if not is_the_frameworks(call)), source.tools, reads):
        case.lines += ["", *yaml_lines({"stubs": list(map(_tidy, stubs))})]


def _logged_step(done: Transcript) -> Iterator[str]:
    for call in done.calls[:_MOST_LOGGED_CALLS]:
        called = f"LOGGED: the agent called {clip(str(call), 80)}"
        yield from comment(f"{called}, which failed" if call.failed else called)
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
    if isinstance(on_one_line := Inline.if_short(stub), Inline):
        return on_one_line
    return {key: Inline(value) if isinstance(value, (dict, list)) else value for key, value in stub.items()}
