"""The draft of a whole run: an outcome for each step, and stubs, so that it replays without the real tools."""

from collections.abc import Collection, Iterator

from sturdy_action.checks.words import is_blank
from sturdy_action.core import Json, clip, count, show
from sturdy_action.files.yaml_text import Inline, comment, indented, yaml_lines
from sturdy_action.model import Transcript
from sturdy_action.settings import Settings
from sturdy_action.tools import Toolset

from .expected import expected_outcome
from .reads import is_the_frameworks
from .steps import Cut
from .stubs import stubs_for

DECIDE = (
    "DECIDE: was each step right? `expected` repeats the log, so if that was the mistake, it now demands it. "
    "Correct or delete a wrong call, and delete arguments whose wording may vary."
)
_REVIEW = "Review each `expected`: it repeats the log. If that was the mistake, the draft demands it."
_REVIEW_WORDS = "Add `text_any` to each step that is marked DECIDE. Until then the audit reports `no-reply-check`."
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
        own = list(_logged(step.done))
        if expected.keys() == {"type", "calls"} and not expected["calls"]:
            own += comment(_DECIDE_ON_WORDS)
            reviews.append(_REVIEW_WORDS)
        own += yaml_lines({"expected": expected if expected["calls"] else Inline(expected)})
        if number:
            lines += ["then:"] * (number == 1) + indented([*yaml_lines([{"user": step.user}]), *indented(own)])
        else:
            lines += own
    notes += _what_will_not_replay(cut, tools, reads)
    stubs = stubs_for((call for call in cut.calls if not is_the_frameworks(call)), tools, reads)
    return [*lines, "", *yaml_lines({"stubs": list(map(_tidy, stubs))})] if stubs else lines


def _logged(done: Transcript) -> Iterator[str]:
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
