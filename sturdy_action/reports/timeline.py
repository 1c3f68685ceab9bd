"""A whole run as a short timeline, which marks where it went wrong and folds the reads away."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.checks import needs_turns, step_turns
from sturdy_action.conversation import ToolCall, Turn
from sturdy_action.core import clip, count, one_line, printable, show
from sturdy_action.model import CRASH_CAUSES, Case, CaseResult, Transcript, Trial

_MOST_EVENTS = 14
_MOST_STOPS = 16
_MOST_PRINTED = 12


class Event(Struct, frozen=True):
    label: str
    text: str
    is_wrong: bool = False


def timeline(case: Case, trial: Trial | CaseResult) -> list[Event]:
    """Up to the step that failed."""
    verdict, transcript = trial.verdict, trial.transcript or Transcript()
    parts = step_turns(case, transcript)[: verdict.step]
    events: list[Event] = []
    for number, (step, turns) in enumerate(zip(case.steps, parts, strict=False), 1):
        events.append(Event("user", step.last_said("user") or ""))
        events += _events(case, turns, verdict.call if number == len(parts) else None)
    if not verdict.passed and not any(event.is_wrong for event in events):
        last = parts[-1][-1] if parts[-1] else Turn("user")
        if transcript.failure or verdict.cause == "no_response" or last.role == "user" or last.calls:
            events.append(Event("end", str(Transcript(failure=transcript.failure))))
        events[-1] = replace(events[-1], is_wrong=True)
    return _shortened(events)


def _events(case: Case, turns: Sequence[Turn], culprit: int | None) -> Iterator[Event]:
    happenings: list[Event | ToolCall] = []
    position = 0
    for turn in turns:
        if turn.role == "user":
            happenings.append(Event("user", turn.text))
        elif turn.text.strip():
            happenings.append(Event("reply", show(turn.text.strip(), 300)))
        for call in turn.calls:
            is_folded = call.name in case.read_only and position != culprit and not call.failed
            happenings += [call] if is_folded else _call_events(call, is_wrong=position == culprit)
            position += 1
    reads: list[ToolCall] = []
    for happening in (*happenings, None):
        if isinstance(happening, ToolCall):
            reads.append(happening)
        else:
            yield from filter(None, (_reads(reads) if reads else None, happening))
            reads = []


def _call_events(call: ToolCall, *, is_wrong: bool) -> list[Event]:
    result = "(held for approval)" if call.held else call.result
    answer = [] if result is None else [Event("error" if call.failed else "result", clip(result, 160))]
    return [Event("call", str(call), is_wrong), *answer]


def _reads(calls: list[ToolCall]) -> Event:
    names = [f"{call.name}{' (no stub)' if call.no_stub else ''}" for call in calls]
    return Event(
        "reads", ", ".join(name + f" ×{names.count(name)}" * (names.count(name) > 1) for name in dict.fromkeys(names))
    )


def _shortened(events: list[Event]) -> list[Event]:
    """Keeps the opening, and what leads up to the marked event."""
    if len(events) <= _MOST_EVENTS:
        return events
    end = next((index + 3 for index, event in enumerate(events) if event.is_wrong), len(events))
    start = max(1, min(end, len(events)) - _MOST_EVENTS + 2)
    before, after = (
        [Event("…", f"{count(gap, 'line')} left out")] if gap > 0 else [] for gap in (start - 1, len(events) - end)
    )
    return [events[0], *before, *events[start:end], *after]


def path(case: Case, transcript: Transcript) -> str:
    """A run on one line, such as `2 reads → reply → user → issue_refund → reply`."""
    stops: list[str | None] = []
    for turn in transcript.turns:
        stops += ["user" if turn.role == "user" else "reply"] * bool(turn.text.strip())
        stops += [
            None if c.name in case.read_only else clip(c.name or "?", 60) + " (failed)" * c.failed for c in turn.calls
        ]
    named = [each for stop, group in groupby(stops) for each in (group if stop else [count(len(list(group)), "read")])]
    shown = [*named[:_MOST_STOPS], "…"] if named[_MOST_STOPS:] else named
    return " → ".join(map(str, shown)) or str(transcript)


def story(
    case: Case, now: Trial | CaseResult | None, was: Trial | None = None, base_label: str = "base"
) -> list[Event]:
    """The timeline with the base's path beside it. Empty for a case of one decision, which needs none."""
    if not (now and now.transcript and needs_turns(case)):
        return []
    return [*timeline(case, now), *([Event(base_label, path(case, was.transcript))] if was and was.transcript else [])]


def last_words(trial: Trial | CaseResult | None) -> list[str]:
    """The last lines that an agent printed before it crashed or hung, unless the reason has them all."""
    if not (trial and trial.transcript and trial.verdict.cause in CRASH_CAUSES):
        return []
    output = printable(trial.transcript.output)
    is_told = any(output.strip() in reason for reason in trial.verdict.reasons)
    return [] if is_told else [line for line in output.split("\n") if line.strip(" ^~")][-_MOST_PRINTED:]


def printed_lines(trial: Trial | CaseResult | None) -> list[str]:
    return [f"printed: {clip(line, 400)}" for line in last_words(trial)]


def story_lines(events: Sequence[Event]) -> Iterator[str]:
    width = max((len(event.label) for event in events), default=0) + 1
    return (
        f"{'>' if each.is_wrong else ' '} {each.label + ':':<{width}} {one_line(each.text, 400)}" for each in events
    )
