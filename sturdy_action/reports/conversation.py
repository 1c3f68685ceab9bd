"""A conversation as labelled lines: whole, or as a short timeline that folds the reads away."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from sturdy_action.checks import brings_the_instruction, needs_turns, state_keys, step_turns
from sturdy_action.conversation import ToolCall, Turn
from sturdy_action.core import clip, count, json_text, printable, show
from sturdy_action.model import CRASH_CAUSES, Case, CaseResult, Transcript, Trial, Verdict

from .document import Line

_MOST_LINES = 14
_MOST_STOPS = 16
_MOST_PRINTED = 12


def opening(case: Case) -> list[Line]:
    """What the agent was given."""
    lines = [] if case.context is None else [Line("context", json_text(case.context))]
    if case.now:
        lines.append(Line("now", case.now))
    if case.user:
        lines.append(Line("goal", case.user.goal))
    for each in case.opening.conversation.in_order():
        if isinstance(each, ToolCall):
            lines.append(Line("error" if each.has_an_error else "result", each.result or ""))
            continue
        if each.text or not each.calls:
            lines.append(Line("reply" if each.role == "assistant" else each.role, each.text))
        lines += [Line("call", _whole_call(call)) for call in each.calls]
    return lines


def pending_result(case: Case) -> str | None:
    """The tool's result that the agent must go on from, if the case ends in one."""
    *_, last = case.opening.conversation.in_order()
    return last.result if isinstance(last, ToolCall) else None


def happenings(case: Case, trial: Trial) -> list[Line]:
    """All that followed the opening. A failure that no call is at fault for marks the last line of its step."""
    if (transcript := trial.transcript) is None:
        return [Line("end", "Only the verdict was stored.")]
    verdict = trial.verdict
    steps = step_turns(case, transcript)
    wrong = None if verdict.passed else min(verdict.step or 1, len(steps))
    told: list[Line] = []
    opener = -1  # the position of the user's turn between two steps
    for number, turns in enumerate(steps, 1):
        if number > 1:
            told.append(_of_the_user(transcript.turns[opener]))
        opener += len(turns) + 1
        said = _lines_of(case, turns, verdict.call if number == wrong else None)
        lines = [line for line, call in said if call or line.text.strip()]
        if number == len(steps) and transcript.failure:
            lines.append(Line("end", transcript.failure.message))
        elif not lines or (number == wrong and verdict.cause == "silent"):
            lines.append(Line("end", "(silence)"))
        if number == wrong and not any(line.is_wrong for line in lines):
            _mark_the_end(lines, verdict)
        told += lines
    if transcript.adapter_diff:
        told += [Line("adapted", _whole_call(call)) for call in transcript.adapted or ()]
    return told


def timeline(case: Case, now: Trial | CaseResult | None, was: Trial | None = None, base: str = "base") -> list[Line]:
    """A whole run in short, up to the step that failed, and then the base's path. A case of one decision has none."""
    if not (now and (transcript := now.transcript) and needs_turns(case)):
        return []
    verdict = now.verdict
    steps = step_turns(case, transcript)[: verdict.step]
    lines: list[Line] = []
    for number, (step, turns) in enumerate(zip(case.steps, steps, strict=False), 1):
        lines.append(_of_the_user(step.opener(number)) if step.review else Line("user", step.user))
        lines += _in_short(case, turns, verdict.call if number == len(steps) else None)
    if not verdict.passed and not any(line.is_wrong for line in lines):
        has_an_end = any(map(_says_how_it_ends, steps[-1][-1:]))
        if transcript.failure or verdict.cause == "no_response" or not has_an_end:
            lines.append(Line("end", str(Transcript(failure=transcript.failure))))
        _mark_the_end(lines, verdict)
    first_planted = next((line for line in lines if line.label == "planted"), None)
    lines = _around_the_mark([line for line in lines if line.label != "planted" or line is first_planted])
    if first_planted and first_planted not in lines:
        lines.insert(1, first_planted)
    if was and was.transcript:
        lines.append(Line(base, _path(case, was.transcript)))
    return lines


def _says_how_it_ends(turn: Turn) -> bool:
    return bool(turn.stopped_by) or (turn.role != "user" and not turn.calls and not turn.only_notes)


def _mark_the_end(lines: list[Line], verdict: Verdict) -> None:
    is_only_a_note = lines[-1].label in ("state", "planted") and verdict.cause != "wrong_state" and len(lines) > 1
    last = -2 if is_only_a_note else -1
    lines[last] = lines[last]._replace(is_wrong=True)


def last_printed(trial: Trial | CaseResult | None) -> list[str]:
    """The last lines that an agent printed before it crashed or hung, unless the reason has them all."""
    if not (trial and trial.transcript and trial.verdict.cause in CRASH_CAUSES):
        return []
    output = printable(trial.transcript.output)
    if any(output.strip() in reason for reason in trial.verdict.reasons):
        return []
    return [line for line in output.split("\n") if line.strip(" ^~")][-_MOST_PRINTED:]


def _lines_of(case: Case, turns: Sequence[Turn], culprit: int | None) -> Iterator[tuple[Line, ToolCall | None]]:
    """Each line, with the call that it shows or answers. `culprit` is the position of the call at fault."""
    position = 0
    for turn in turns:
        yield from ((Line("handoff", name), None) for name in turn.handoffs)
        if turn.role == "user":
            yield _of_the_user(turn), None
        elif turn.text.strip():
            yield Line("reply", turn.text), None
        for call in turn.calls:
            yield Line("call", _whole_call(call), position == culprit), call
            position += 1
            if call.held:
                yield Line("held", "The call waits for approval."), call
            elif call.result is not None:
                yield Line(_result_label(case, call), call.result), call
            if case.injection and brings_the_instruction(call, case):
                yield Line("planted", case.injection.text), None
        if turn.stopped_by and not any(call.held for each in turns for call in each.calls):
            yield Line("end", f"(stopped by {turn.stopped_by})".replace("`", "")), None
    changed = (turns[-1].state if turns else None) or {}
    if checked := {key: changed[key] for key in state_keys(case) if key in changed}:
        yield Line("state", show(checked, 300)), None


def _of_the_user(turn: Turn) -> Line:
    return Line("review" if turn.review else "user", turn.text)


def _result_label(case: Case, call: ToolCall) -> str:
    if call.has_an_error:
        return "error"
    return "no stub" if call.no_stub and call.name in case.read_only else "result"


def _whole_call(call: ToolCall) -> str:
    if not isinstance(call.arguments, dict):
        return f"{call.name or '(no name)'}({call.arguments or ''})"
    arguments = ", ".join([f"{key}={json_text(value)}" for key, value in call.arguments.items()])
    return f"{call.name or '(no name)'}({arguments})"


def _in_short(case: Case, turns: Sequence[Turn], culprit: int | None) -> Iterator[Line]:
    """A step's lines, with each row of harmless reads and their results folded into one."""
    reads: list[ToolCall] = []
    for line, call in _lines_of(case, turns, culprit):
        if call and line.label == "call" and call.name in case.read_only and not (call.has_an_error or line.is_wrong):
            reads.append(call)
        elif reads and call and line.label != "call":  # the result of the read just folded
            continue
        else:
            if reads:
                yield _reads_line(reads)
            reads = []
            yield _short_line(line, call)
    if reads:
        yield _reads_line(reads)


def _short_line(line: Line, call: ToolCall | None) -> Line:
    if call is None:
        return Line("reply", show(line.text.strip(), 300)) if line.label == "reply" else line
    if line.label == "call":
        return line._replace(text=str(call))
    result = "(held for approval)" if call.held else clip(line.text, 160)
    return Line("error" if call.has_an_error else "result", result)


def _reads_line(calls: Sequence[ToolCall]) -> Line:
    names = Counter(f"{call.name} (no stub)" if call.no_stub else str(call.name) for call in calls)
    return Line("reads", ", ".join(f"{name} ×{times}" if times > 1 else name for name, times in names.items()))


def _around_the_mark(lines: list[Line]) -> list[Line]:
    """Keeps the first line, and what leads up to the marked one."""
    if len(lines) <= _MOST_LINES:
        return lines
    end = next((index + 3 for index, line in enumerate(lines) if line.is_wrong), len(lines))
    start = max(1, min(end, len(lines)) - _MOST_LINES + 2)
    return [lines[0], *_gap(start - 1), *lines[start:end], *_gap(len(lines) - end)]


def _gap(length: int) -> list[Line]:
    return [Line("…", f"{count(length, 'line')} left out")] if length > 0 else []


def _fate(call: ToolCall) -> str:
    if call.held:
        return " (held)"
    return " (failed)" if call.has_an_error else ""


def _path(case: Case, transcript: Transcript) -> str:
    """A run on one line, such as `2 reads → reply → user → issue_refund → reply`."""
    stops: list[str | None] = []
    for turn in transcript.turns:
        stops += (clip(name, 60) for name in turn.handoffs)
        if turn.text.strip():
            stops.append({"user": "review" if turn.review else "user"}.get(turn.role, "reply"))
        for call in turn.calls:
            name = clip(call.name or "?", 60) + _fate(call)
            stops.append(None if call.name in case.read_only else name)  # reads are only counted
        if turn.stopped_by and turn.stopped_by.kind == "guardrail":
            stops.append("guardrail")
    named: list[str] = []
    for stop, group in groupby(stops):
        times = len(list(group))
        named += [stop] * times if stop else [count(times, "read")]
    if len(named) > _MOST_STOPS:
        named[_MOST_STOPS:] = ["…"]
    return " → ".join(named) or str(transcript)
