"""A conversation as labelled lines: whole, or as a short timeline that folds the reads away."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from sturdy_action.checks import brings_the_instruction, needs_turns, state_keys, step_turns
from sturdy_action.conversation import ToolCall, Turn
from sturdy_action.core import clip, count, json_text, printable, show
from sturdy_action.model import CRASH_CAUSES, Case, CaseResult, Transcript, Trial

from .document import Line
from .marking import StepFaults, faults_by_step, short_call, whole_call, with_the_ending_marked

_MOST_LINES = 10
_MOST_MARKS = 4
_BEFORE_THE_CAUSE = 3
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
        lines += [Line("call", whole_call(call)) for call in each.calls]
    return lines


def pending_result(case: Case) -> str | None:
    """The tool's result that the agent must go on from, if the case ends in one."""
    *_, last = case.opening.conversation.in_order()
    return last.result if isinstance(last, ToolCall) else None


def happenings(case: Case, trial: Trial) -> list[Line]:
    """All that followed the opening, with every fault marked."""
    if (transcript := trial.transcript) is None:
        return [Line("end", "Only the verdict was stored.")]
    steps = step_turns(case, transcript)
    by_step = faults_by_step(case, trial, len(steps))
    told: list[Line] = []
    opener = -1  # the position of the user's turn between two steps
    for number, turns in enumerate(steps, 1):
        if number > 1:
            told.append(_of_the_user(transcript.turns[opener]))
        opener += len(turns) + 1
        faults = by_step.get(number, StepFaults())
        lines = [line for line, call in _lines_of(case, turns, faults) if call or line.text.strip()]
        if number == len(steps) and transcript.failure:
            lines.append(Line("end", transcript.failure.message))
        elif not lines or (faults.cause and trial.verdict.cause == "silent"):
            lines.append(Line("end", "(silence)"))
        adapted = transcript.adapted if transcript.adapter_diff and number == len(steps) else None
        told += with_the_ending_marked(lines, faults, turns, adapted or ())
    return told


def timeline(case: Case, now: Trial | CaseResult | None, was: Trial | None = None, base: str = "base") -> list[Line]:
    """A whole run in short, up to the step that failed, and then the base's path. A case of one decision has none."""
    if not (now and (transcript := now.transcript) and needs_turns(case)):
        return []
    verdict = now.verdict
    steps = step_turns(case, transcript)[: verdict.step]
    faults = faults_by_step(case, Trial(transcript, verdict), len(steps)).get(len(steps), StepFaults())
    lines: list[Line] = []
    for number, (step, turns) in enumerate(zip(case.steps, steps, strict=False), 1):
        lines.append(_of_the_user(step.opener(number)) if step.review else Line("user", step.user))
        of_the_step = list(_in_short(case, turns, faults if number == len(steps) else StepFaults()))
        if number == len(steps) and faults.cause:
            if transcript.failure or verdict.cause in ("no_response", "silent"):
                of_the_step.append(Line("end", str(Transcript(failure=transcript.failure))))
            of_the_step = with_the_ending_marked(of_the_step, faults, turns)
        lines += of_the_step
    first_planted = next((line for line in lines if line.label == "planted"), None)
    lines = _around_the_marks([line for line in lines if line.label != "planted" or line is first_planted])
    if was and was.transcript:
        lines.append(Line(base, _path(case, was.transcript)))
    return lines


def last_printed(trial: Trial | CaseResult | None) -> list[str]:
    """The last lines that an agent printed before it crashed or hung, unless the reason has them all."""
    if not (trial and trial.transcript and trial.verdict.cause in CRASH_CAUSES):
        return []
    output = printable(trial.transcript.output)
    if any(output.strip() in reason for reason in trial.verdict.reasons):
        return []
    return [line for line in output.split("\n") if line.strip(" ^~")][-_MOST_PRINTED:]


def _lines_of(case: Case, turns: Sequence[Turn], faults: StepFaults) -> Iterator[tuple[Line, ToolCall | None]]:
    """Each line, with the call that it shows or answers."""
    position = 0
    for turn in turns:
        yield from ((Line("handoff", name), None) for name in turn.handoffs)
        if turn.role == "user":
            yield _of_the_user(turn), None
        elif turn.text.strip():
            yield Line("reply", turn.text), None
        for call in turn.calls:
            yield faults.line_of(call, position), call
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


def _in_short(case: Case, turns: Sequence[Turn], faults: StepFaults) -> Iterator[Line]:
    """A step's lines, with each row of harmless reads and their results folded into one."""
    reads: list[ToolCall] = []
    for line, call in _lines_of(case, turns, faults):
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
        return Line("reply", show(" ".join(line.text.split()), 300)) if line.label == "reply" else line
    if line.label == "call":
        return line._replace(text=short_call(line, call))
    result = "(held for approval)" if call.held else clip(line.text, 160)
    return Line("error" if call.has_an_error else "result", result)


def _reads_line(calls: Sequence[ToolCall]) -> Line:
    names = Counter(f"{call.name} (no stub)" if call.no_stub else str(call.name) for call in calls)
    return Line("reads", ", ".join(f"{name} ×{times}" if times > 1 else name for name, times in names.items()))


def _around_the_marks(lines: list[Line]) -> list[Line]:
    """Of many lines, keeps the first, a planted instruction, the marked ones, and those around the cause."""
    if len(lines) <= _MOST_LINES:
        return lines
    cause = next((n for n, line in enumerate(lines) if line.is_the_cause), len(lines) - 1)
    marked = [n for n, line in enumerate(lines) if line.is_wrong][:_MOST_MARKS]
    planted = (n for n, line in enumerate(lines) if line.label == "planted")
    kept = {0, *planted, *marked, *range(cause - _BEFORE_THE_CAUSE, cause + 2)}
    shown: list[Line] = []
    for is_kept, group in groupby(enumerate(lines), lambda each: each[0] in kept):
        run = [line for _, line in group]
        shown += run if is_kept or len(run) == 1 else [Line("…", f"{len(run):,} lines left out")]
    return shown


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
