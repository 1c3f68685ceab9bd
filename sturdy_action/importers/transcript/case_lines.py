"""What a drafted case expects, of one decision or of a whole run, with comments on what is left to decide."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec import Struct

from sturdy_action.checks.leaks import has_call_markup
from sturdy_action.checks.words import is_blank
from sturdy_action.conversation import ToolCall, Turn
from sturdy_action.core import Json, clip, count, decoded, show
from sturdy_action.files.yaml_text import Inline, comment, commented_out, indented, yaml_lines
from sturdy_action.formats import hidden_calls
from sturdy_action.model import Transcript
from sturdy_action.settings import Settings
from sturdy_action.tools import Toolset

from .expected import (
    expected_calls,
    expected_outcome,
    is_the_frameworks,
    matchers_of,
    stated_outcome,
    tidy_call,
    undecided,
)
from .logs import StatedStep
from .sessions import Session
from .steps import Cut, LoggedStep
from .stubs import stubs_for

_WORDS = ["words that only a useful answer has"]
_REVIEW_CALLS = "Review `expected`: it repeats the logged calls. If they were the mistake, the draft demands it."
_REVIEW_WORDS = "Review `expected`: add `text_any` or the right call. Until then the audit reports `no-reply-check`."
DECIDE = (
    "DECIDE: was each step right? `expected` repeats the log, so if that was the mistake, it now demands it. "
    "Correct or delete a wrong call."
)
_REVIEW = "Review each `expected`: it repeats the log. If that was the mistake, the draft demands it."
_REVIEW_STEPS = "Add `text_any` to each step that is marked DECIDE. Until then the audit reports `no-reply-check`."
_DECIDE_ON_WORDS = "DECIDE: add `text_any` with words that only a useful answer has."
_REVIEW_UNDECIDED = "Write each `expected` that is marked DECIDE. Until then the audit reports `no-reply-check`."
_DECIDE_ON_ALL = "DECIDE: the source does not show what is right here, so anything passes. Replace `expected`."
_GOAL = (
    "Get what you asked for. `knows` has what you said in an earlier talk about it. Keep to those facts and choices, "
    "bring up each request in its turn, and answer what you are asked."
)
_SPARE_TURNS = 4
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
    if is_alone and not source.cut.steps[0].stated:
        case.lines += [*comment(DECIDE), "#"]
    _add_run(case, source, {*reads, *source.tools.read_only})
    return case


def _add_decision(case: CaseLines, source: Source, *, is_alone: bool) -> None:
    turn = source.cut.steps[0].done if source.cut.steps else None
    calls = expected_calls(source.cut.calls, source.tools, case.notes)
    expected: Json = {"type": "tool_calls", "calls": list(map(tidy_call, calls))}
    if calls:
        case.reviews.append(_REVIEW_CALLS)
        to_decide = _decide_on_calls(calls) if is_alone else []
    elif turn and _is_an_answer(turn) and not source.session.unread:
        expected = {"type": "no_call"}
        case.reviews.append(_REVIEW_WORDS)
        to_decide = (
            _decide_on_words(source.tools) if is_alone else comment("DECIDE: add `text_any`, or the right call.")
        )
    else:
        expected = undecided(source.tools, source.tools.read_only)
        case.reviews.append(_REVIEW_UNDECIDED)
        to_decide = [*comment(_DECIDE_ON_ALL), *(_either_way(source.tools) if is_alone else ())]
    case.lines += _logged(turn)
    if is_alone:
        case.lines += [*(_earlier_calls(source.cut.history.turns) if turn else ()), "#"]
    case.lines += [*to_decide, *_own_wording(source.cut.calls), *yaml_lines({"expected": expected})]
    if is_alone:
        case.lines += _as_failing_example(turn)


def _is_an_answer(turn: Transcript) -> bool:
    """Words, and no call. Some loggers write a call as the reply's text."""
    holds_a_call = hidden_calls({"reply": decoded(turn.text)}) or has_call_markup(turn.text)
    return not (turn.calls or is_blank(turn.text) or holds_a_call)


def _own_wording(calls: Iterable[ToolCall]) -> list[str]:
    """Says which texts go unchecked, since a case that is silent on them looks complete."""
    free = (
        f"`{clip(str(call.name), 60)}.{clip(key, 60)}`"
        for call in calls
        for key, matcher in matchers_of(call).items()
        if not matcher and isinstance(call.arguments[key], (str, list, dict))
    )
    names = ", ".join(dict.fromkeys(free))
    return comment(f"Any wording passes for {names}. To ask for a word, add `mentions`.") if names else []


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
    return [
        *comment("DECIDE: what should the agent do here? The audit reports `no-reply-check` until you say."),
        *comment("If it should answer in words, add `text_any` with words that only a useful answer has."),
        *comment("If it should call a tool, use instead, with the right name and arguments:"),
        *_some_call(tools),
    ]


def _either_way(tools: Toolset) -> list[str]:
    return [
        *comment("If it should call a tool, use this, with the right name and arguments:"),
        *_some_call(tools),
        *comment("If it should answer in words, use `type: text_contains`, with a `text_any`."),
    ]


def _some_call(tools: Toolset) -> list[str]:
    call = {"name": next(iter(tools.by_name), "the_tool"), "arguments": {}}
    return commented_out({"expected": {"type": "tool_calls", "calls": [call]}})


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
    said = (turn.text for step in cut.steps for turn in step.done.turns if turn.role == "user")
    told = "\n".join([*(text for _, text in cut.history.said()), *(step.user for step in cut.steps), *said])
    if cut.user_said:
        user = {"goal": _GOAL, "knows": list(cut.user_said), "max_turns": len(cut.user_said) + _SPARE_TURNS}
        case.lines += yaml_lines({"user": user})
    for number, step in enumerate(cut.steps):
        if step.stated:
            lines = _stated_lines(case, source, step.stated, told, reads)
        else:
            lines = _logged_lines(case, source, step, told, reads)
        if number == 1:
            case.lines.append("then:")
        case.lines += indented([*yaml_lines([{"user": step.user}]), *indented(lines)]) if number else lines
    case.notes += _what_will_not_replay(cut, source.tools, reads)
    if stubs := stubs_for((call for call in cut.calls if not is_the_frameworks(call)), source.tools, reads):
        case.lines += ["", *yaml_lines({"stubs": list(map(_tidy, stubs))})]


def _logged_lines(case: CaseLines, source: Source, step: LoggedStep, told: str, reads: Collection[str]) -> list[str]:
    case.reviews.append(_REVIEW)
    # Where the log says what should happen, its reads are expected too.
    optional = () if source.session.excerpts[0].is_expectation else reads
    expected = expected_outcome(step.done, told, source.tools, optional, case.notes)
    last = step.done.rounds()[-1]
    if is_blank(Transcript(last).text) and last[-1].calls:  # the user spoke first, or the log ends on a result
        expected["allow_silence"] = True
    writes = (call for call in step.done.calls if call.took_effect and call.name not in optional)
    return [*_logged_step(step.done), *_own_wording(writes), *_expected_lines(case, expected)]


def _stated_lines(case: CaseLines, source: Source, step: StatedStep, told: str, reads: Collection[str]) -> list[str]:
    lines = comment(f"EXPECTED ANSWER: {show(' '.join(step.reply.split()), 300)}") if step.reply.strip() else []
    if step.ways or step.forbidden:
        return [*lines, *_expected_lines(case, stated_outcome(step, told, source.tools, reads, case.notes))]
    case.reviews.append(_REVIEW_UNDECIDED)
    return [*lines, *comment(_DECIDE_ON_ALL), *yaml_lines({"expected": undecided(source.tools, reads)})]


def _expected_lines(case: CaseLines, expected: Json) -> list[str]:
    lines = yaml_lines({"expected": Inline(expected) if expected.get("calls") == [] else expected})
    if not any(map(_passes_any_reply, expected.get("any_of", [expected]))):
        return lines
    case.reviews.append(_REVIEW_STEPS)
    return [*comment(_DECIDE_ON_WORDS), *lines]


def _passes_any_reply(expected: Json) -> bool:
    is_checked = expected.keys() & {"text_any", "asks_question", "allow_silence"}
    return not is_checked and all(call.get("optional") for call in expected["calls"])


def _logged_step(done: Transcript) -> Iterator[str]:
    for call in done.calls[:_MOST_LOGGED_CALLS]:
        called = f"LOGGED: the agent called {clip(str(call), 80)}"
        yield from comment(f"{called}, which failed" if call.failed else called)
    if more := done.calls[_MOST_LOGGED_CALLS:]:
        yield from comment(f"LOGGED: it made {count(len(more), 'more call')}.")
    if done.text.strip():
        yield from comment(f"LOGGED: the agent said {show(' '.join(done.text.split()), 300)}")


def _what_will_not_replay(cut: Cut, tools: Toolset, reads: Collection[str]) -> Iterator[str]:
    forbidden = [call for step in cut.steps if step.stated for call in step.stated.forbidden]
    lacking = (call for call in cut.calls if call.result is None and call not in forbidden)
    unanswered = dict.fromkeys(call.name for call in lacking if call.name in reads)
    if names := ", ".join(f"`{name}`" for name in unanswered):
        yield f"The log lacks a result of {names}. Add it to `stubs`."
    for call in cut.calls:
        schema = tools.by_name.get(call.name or "")
        if call.took_effect and schema and not cut.steps[0].stated and schema.mismatches(call.arguments):
            yield f"`{call.name}` took arguments that break its schema. A replay refuses those, so correct the schema."
    if (most := max(len(step.done.calls) for step in cut.steps)) >= Settings().max_steps:
        yield f"One step made {most} calls. Set `max-steps` above that."


def _tidy(stub: Json) -> object:
    """A result takes one line however large it is, so that the stubs can be taken in at a glance."""
    if isinstance(on_one_line := Inline.if_short(stub), Inline):
        return on_one_line
    return {key: Inline(value) if isinstance(value, (dict, list)) else value for key, value in stub.items()}
