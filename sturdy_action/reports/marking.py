"""Marks a trial's faults on the lines of its conversation, down to the wrong argument of a call."""

from collections.abc import Collection, Sequence
from itertools import groupby
from typing import NamedTuple

from sturdy_action.checks import faults_in
from sturdy_action.conversation import ToolCall, Turn
from sturdy_action.core import clip, json_text, limits, printable
from sturdy_action.model import Case, Fault, Trial
from sturdy_action.model.matcher import Path

from .document import Line

_SHORT_ARGUMENTS = 20
_CALL_START = 100
_LONG_CALL = 160
_AROUND_AN_ARGUMENT = 30


class StepFaults(NamedTuple):
    """Those of one step."""

    all: Sequence[Fault] = ()
    # The one that the verdict is about, if it is in this step.
    cause: Fault | None = None

    def mark(self, line: Line, faults: Sequence[Fault], call: str = "") -> Line:
        """`call` is the line's own, which its reasons need not repeat."""
        reasons = (*line.reasons, *(_without_arguments(call, fault.reason) for fault in faults))
        is_the_cause = line.is_the_cause or any(each is self.cause for each in faults)
        return line._replace(is_wrong=True, reasons=reasons, is_the_cause=is_the_cause)

    def line_of(self, call: ToolCall, position: int) -> Line:
        line = Line("call", whole_call(call))
        if not (faults := [fault for fault in self.all if fault.call == position]):
            return line
        return self.mark(line._replace(pieces=_pieces(call, {fault.place for fault in faults})), faults, str(call))


def faults_by_step(case: Case, trial: Trial, reached: int) -> dict[int, StepFaults]:
    """Those of no step, or of one that the run never reached, stand in its last one."""
    found = faults_in(case, trial)
    cause = None if trial.verdict.passed else found[0]
    by_step: dict[int, list[Fault]] = {}
    has_a_step = trial.verdict.step or trial.verdict.passed
    for fault in found:
        by_step.setdefault(min(fault.step, reached) if has_a_step else reached, []).append(fault)
    return {number: StepFaults(faults, cause if cause in faults else None) for number, faults in by_step.items()}


def with_the_ending_marked(
    lines: list[Line], faults: StepFaults, turns: Sequence[Turn], adapted: Sequence[ToolCall] = ()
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


def _without_arguments(call: str, reason: str) -> str:
    """A reason, in which this call is only named. Either may have been cut short."""
    name, _, arguments = call.partition("(")
    start = reason.rfind(call[:_CALL_START]) if len(arguments) > _SHORT_ARGUMENTS else -1
    if start < 0 or (not reason[start:].startswith(call) and not call.startswith(reason[start:].removesuffix("…"))):
        return reason
    return f"{reason[:start]}{name}(…){reason[start + len(call) :]}"


def whole_call(call: ToolCall) -> str:
    if not isinstance(call.arguments, dict):
        return f"{call.name or '(no name)'}({call.arguments or ''})"
    arguments = ", ".join([f"{key}={json_text(value)}" for key, value in call.arguments.items()])
    return f"{call.name or '(no name)'}({arguments})"


def _pieces(call: ToolCall, places: Collection[Path]) -> tuple[str, ...]:
    """The text of `whole_call`, cut so that every second piece is the value at one of these places."""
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
    is_safe = "".join(map(printable, pieces)) == printable(whole_call(call))
    return tuple(pieces) if len(pieces) > 1 and is_safe and sum(map(len, pieces)) <= limits.SHOWN_CHARS else ()


def short_call(line: Line, call: ToolCall) -> str:
    """A long one loses the middle of what is right in it, so that a cut at its end spares what is wrong."""
    if not line.pieces or len(str(call)) <= _LONG_CALL:
        return str(call)
    kept = []
    for position, piece in enumerate(map(printable, line.pieces)):
        is_cut = position % 2 == 0 and len(piece) > 2 * _AROUND_AN_ARGUMENT
        kept.append(f"{piece[:_AROUND_AN_ARGUMENT]}…{piece[-_AROUND_AN_ARGUMENT:]}" if is_cut else clip(piece, 160))
    return "".join(kept)
