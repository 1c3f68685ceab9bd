"""A conversation as labelled lines: whole, or as a short timeline that folds the reads away."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from sturdy_action.checks import brings_the_instruction, faults_in, needs_turns, state_keys, step_turns
from sturdy_action.conversation import ToolCall, Turn
from sturdy_action.core import clip, count, json_text, limits, printable, show
from sturdy_action.model import CRASH_CAUSES, Case, CaseResult, Fault, Transcript, Trial
from sturdy_action.model.matcher import Path

from .document import Line

_MOST_LINES = 10
_MOST_MARKS = 4
_BEFORE_THE_CAUSE = 3
_SHORT_ARGUMENTS = 20
_CALL_START = 100
_LONG_CALL = 160
_AROUND_AN_ARGUMENT = 30
_MOST_STOPS = 16
_MOST_PRINTED = 12


class _Faults(NamedTuple):
    """Those of one step."""

    all: Sequence[Fault] = ()
    # The one that the verdict is about, if it is in this step.
    cause: Fault | None = None

    def mark(self, line: Line, faults: Sequence[Fault], call: str = "") -> Line:
        """`call` is the line's own, which its reasons need not repeat."""
        reasons = (*line.reasons, *(_without_arguments(call, fault.reason) for fault in faults))
        return line._replace(
            is_wrong=True, reasons=reasons, is_the_cause=line.is_the_cause or any(each is self.cause for each in faults)
        )

    def line_of(self, call: ToolCall, position: int) -> Line:
        line = Line("call", _whole_call(call))
        if not (faults := [fault for fault in self.all if fault.call == position]):
            return line
        return self.mark(line._replace(pieces=_pieces(call, {fault.place for fault in faults})), faults, str(call))


def _without_arguments(call: str, reason: str) -> str:
    """A reason, in which this call is only named. Either may have been cut short."""
    name, _, arguments = call.partition("(")
    start = reason.rfind(call[:_CALL_START]) if len(arguments) > _SHORT_ARGUMENTS else -1
    if start < 0 or (not reason[start:].startswith(call) and not call.startswith(reason[start:].removesuffix("…"))):
        return reason
    return f"{reason[:start]}{name}(…){reason[start + len(call) :]}"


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
    """All that followed the opening, with every fault marked."""
    if (transcript := trial.transcript) is None:
        return [Line("end", "Only the verdict was stored.")]
    steps = step_turns(case, transcript)
    by_step = _faults_by_step(case, trial, len(steps))
    told: list[Line] = []
    opener = -1  # the position of the user's turn between two steps
    for number, turns in enumerate(steps, 1):
        if number > 1:
            told.append(_of_the_user(transcript.turns[opener]))
        opener += len(turns) + 1
        faults = by_step.get(number, _Faults())
        lines = [line for line, call in _lines_of(case, turns, faults) if call or line.text.strip()]
        if number == len(steps) and transcript.failure:
            lines.append(Line("end", transcript.failure.message))
        elif not lines or (faults.cause and trial.verdict.cause == "silent"):
            lines.append(Line("end", "(silence)"))
        adapted = transcript.adapted if transcript.adapter_diff and number == len(steps) else None
        told += _with_the_ending_marked(lines, faults, turns, adapted or ())
    return told


def timeline(case: Case, now: Trial | CaseResult | None, was: Trial | None = None, base: str = "base") -> list[Line]:
    """A whole run in short, up to the step that failed, and then the base's path. A case of one decision has none."""
    if not (now and (transcript := now.transcript) and needs_turns(case)):
        return []
    verdict = now.verdict
    steps = step_turns(case, transcript)[: verdict.step]
    faults = _faults_by_step(case, Trial(transcript, verdict), len(steps)).get(len(steps), _Faults())
    lines: list[Line] = []
    for number, (step, turns) in enumerate(zip(case.steps, steps, strict=False), 1):
        lines.append(_of_the_user(step.opener(number)) if step.review else Line("user", step.user))
        of_the_step = list(_in_short(case, turns, faults if number == len(steps) else _Faults()))
        if number == len(steps) and faults.cause:
            if transcript.failure or verdict.cause in ("no_response", "silent"):
                of_the_step.append(Line("end", str(Transcript(failure=transcript.failure))))
            of_the_step = _with_the_ending_marked(of_the_step, faults, turns)
        lines += of_the_step
    first_planted = next((line for line in lines if line.label == "planted"), None)
    lines = _around_the_marks([line for line in lines if line.label != "planted" or line is first_planted])
    if was and was.transcript:
        lines.append(Line(base, _path(case, was.transcript)))
    return lines


def _faults_by_step(case: Case, trial: Trial, reached: int) -> dict[int, _Faults]:
    """Those of no step, or of one that the run never reached, stand in its last one."""
    found = faults_in(case, trial)
    cause = None if trial.verdict.passed else found[0]
    by_step: dict[int, list[Fault]] = {}
    for fault in found:
        has_a_step = trial.verdict.step or trial.verdict.passed
        by_step.setdefault(min(fault.step, reached) if has_a_step else reached, []).append(fault)
    return {number: _Faults(faults, cause if cause in faults else None) for number, faults in by_step.items()}


def _with_the_ending_marked(
    lines: list[Line], faults: _Faults, turns: Sequence[Turn], adapted: Sequence[ToolCall] = ()
) -> list[Line]:
    """A step's lines, with the faults that are no call's. A call that is missing gets a line of its own."""
    calls = sum(len(turn.calls) for turn in turns)  # those that only an adapter made come after them
    left = [fault for fault in faults.all if fault.call is None or fault.call >= calls + len(adapted)]
    lines = [*lines, *(faults.line_of(call, n)._replace(label="adapted") for n, call in enumerate(adapted, calls))]
    for is_of_the_state, group in groupby((each for each in left if not each.missing), _is_of_the_state):
        labels, blank = (("state",), "(unchanged)") if is_of_the_state else (("end", "reply", "held"), "(no answer)")
        last = next((n for n in reversed(range(len(lines))) if lines[n].label in labels), len(lines))
        line = lines[last] if last < len(lines) else Line(labels[0], blank)
        lines[last : last + 1] = [faults.mark(line, list(group))]
    for fault in (each for each in left if each.missing):
        line = lines.pop() if fault.continues else Line("missing", fault.missing)
        lines.append(faults.mark(line, [fault], fault.missing))
    return lines


def _is_of_the_state(fault: Fault) -> bool:
    return fault.cause == "wrong_state"


def last_printed(trial: Trial | CaseResult | None) -> list[str]:
    """The last lines that an agent printed before it crashed or hung, unless the reason has them all."""
    if not (trial and trial.transcript and trial.verdict.cause in CRASH_CAUSES):
        return []
    output = printable(trial.transcript.output)
    if any(output.strip() in reason for reason in trial.verdict.reasons):
        return []
    return [line for line in output.split("\n") if line.strip(" ^~")][-_MOST_PRINTED:]


def _lines_of(case: Case, turns: Sequence[Turn], faults: _Faults) -> Iterator[tuple[Line, ToolCall | None]]:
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


def _whole_call(call: ToolCall) -> str:
    if not isinstance(call.arguments, dict):
        return f"{call.name or '(no name)'}({call.arguments or ''})"
    arguments = ", ".join([f"{key}={json_text(value)}" for key, value in call.arguments.items()])
    return f"{call.name or '(no name)'}({arguments})"


def _pieces(call: ToolCall, places: Collection[Path]) -> tuple[str, ...]:
    """The text of `_whole_call`, cut so that every second piece is the value at one of these places."""
    if not isinstance(call.arguments, dict):
        return ()
    pieces = [f"{call.name or '(no name)'}("]
    around = {place[:depth] for place in places for depth in range(len(place))}

    def write(label: str, value: object, place: Path) -> None:
        pieces[-1] += label
        if place in places:
            pieces.extend([json_text(value), ""])
        elif value and isinstance(value, dict | list) and place in around:
            is_object = isinstance(value, dict)
            pieces[-1] += "{" if is_object else "["
            for n, (key, inner) in enumerate(value.items() if isinstance(value, dict) else enumerate(value)):
                write((", " if n else "") + (f"{json_text(key)}: " if is_object else ""), inner, (*place, key))
            pieces[-1] += "}" if is_object else "]"
        else:
            pieces[-1] += json_text(value)

    for n, (name, value) in enumerate(call.arguments.items()):
        write(f"{', ' if n else ''}{name}=", value, (name,))
    pieces[-1] += ")"
    # A secret that is known by the name before it would not be found in a piece of its own.
    is_safe = "".join(map(printable, pieces)) == printable(_whole_call(call))
    return tuple(pieces) if len(pieces) > 1 and is_safe and sum(map(len, pieces)) <= limits.SHOWN_CHARS else ()


def _in_short(case: Case, turns: Sequence[Turn], faults: _Faults) -> Iterator[Line]:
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
        return line._replace(
            text=_around_wrong_arguments(line) if len(str(call)) > _LONG_CALL and line.pieces else str(call)
        )
    result = "(held for approval)" if call.held else clip(line.text, 160)
    return Line("error" if call.has_an_error else "result", result)


def _around_wrong_arguments(line: Line) -> str:
    """A long call without the middle of what is right in it, so that a cut at its end spares what is wrong."""
    kept = []
    for position, piece in enumerate(map(printable, line.pieces)):
        is_cut = position % 2 == 0 and len(piece) > 2 * _AROUND_AN_ARGUMENT
        kept.append(f"{piece[:_AROUND_AN_ARGUMENT]}…{piece[-_AROUND_AN_ARGUMENT:]}" if is_cut else clip(piece, 160))
    return "".join(kept)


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
