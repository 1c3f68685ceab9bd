"""The cases of a page as JSON for `html/case_view.js`, which reads these arrays by position.

Each text is stored once and named by its number, since a prompt or a tool's result recurs in thousands of trials.
"""

import glob
import itertools
import shlex
from collections.abc import Iterator, Sequence

from msgspec import Struct

from sturdy_action.core import Json, clip, json_text, limits, printable, redacted_json
from sturdy_action.gate import families
from sturdy_action.model import Case, CaseResult, Change, Trial

from .conversation import happenings, opening
from .document import Line
from .run_report import RunReport
from .variants import STANCE_LABELS, unfolded
from .wording import LABELS, trial_phrase

_AT_ONCE = 500

# A text, by its number.
_Text = int


class _Fault(Struct, array_like=True):
    reasons: list[_Text]
    is_the_cause: bool
    # The line's text, cut so that every second piece is a wrong argument.
    pieces: list[_Text]


# A label, its text, and what is wrong with it.
_Line = tuple[_Text, _Text, _Fault | None]


class _Trial(Struct, array_like=True):
    direction: _Text
    phrase: _Text
    lines: list[_Line]
    # What is checked, how that came out, and why.
    checks: list[tuple[_Text, _Text, list[_Text]]]
    printed: _Text
    model: _Text
    tokens: tuple[int, int] | None
    milliseconds: float | None


class _Side(Struct, array_like=True):
    opening: list[_Line]
    # The first trials, and then the reruns.
    trials: list[_Trial]
    first_trials: int
    shown_first: int


class _Case(Struct, array_like=True):
    id: _Text
    # As `--case` takes it, where that differs.
    argument: _Text
    theme: _Text
    description: _Text
    file: _Text
    line: int
    url: _Text
    direction: _Text
    phrase: _Text
    # The kind, `blocks` or `accepted` if it is either, what happened, and the reasons.
    changes: list[tuple[_Text, _Text, _Text, list[_Text]]]
    # Those that the head called.
    tools: list[_Text]
    # None for a removed case.
    head: _Side | None
    # True if it is the same as the head.
    base: _Side | bool
    # Of a variant: its parent's id, and what the agent made of the instruction.
    parent: _Text
    stance: _Text


class _Texts(dict[str, int]):
    def __missing__(self, text: str) -> int:
        number = self[text] = len(self)
        return number


def case_data(report: RunReport) -> Iterator[str]:
    builder = _Builder(report)
    about: Json = {
        "command": _command(report),
        "base": report.base_label,
        "head": report.links.head_title,
        "labels": LABELS,
    }
    about["renamed"] = list(report.renamed.items())
    yield f'{redacted_json(about, None)[:-1]},"cases":['
    yield from _items(itertools.starmap(builder.case, _in_order(report)))
    yield '],"texts":['
    yield from _items(clip(printable(text), limits.SHOWN_CHARS) for text in builder.texts)
    yield "]}"


def _items(values: Iterator[object]) -> Iterator[str]:
    separator = ""
    while batch := list(itertools.islice(values, _AT_ONCE)):
        yield separator + json_text(batch, None)[1:-1]
        separator = ",\n"


def _command(report: RunReport) -> str:
    if report.links.flags is None and report.run.reproduce:
        return report.run.reproduce
    command = shlex.join(["sturdy", "run", *(report.links.flags or ())])
    is_elsewhere = report.links.subject != "checkout" and report.run.folder != "."
    return f"cd {shlex.quote(report.run.folder)} && {command}" if is_elsewhere else command


def _in_order(report: RunReport) -> Iterator[tuple[CaseResult | None, CaseResult | None, Sequence[Change]]]:
    """Each case on the head and on the base, with its changes. Regressions come first, and plain passes last.

    Variants follow their parent, at the place of the worst among them.
    """
    run = report.run
    changes: dict[CaseResult, list[Change]] = {}
    regressions = unfolded(report.regressions)
    for change in (*regressions, *unfolded(report.other_changes)):
        if result := change.after or change.before:
            changes.setdefault(result, []).append(change)
    removed = {change.before for change in report.results.changes if not change.after}
    on_base = run.base.results if run.base else ()
    earlier = {report.renamed.get(result.id, result.id): result for result in on_base if result not in removed}
    worst = [change.after or change.before for change in regressions]
    errors = [result for group in report.errors.values() for result in group]
    ordered = dict.fromkeys(filter(None, (*errors, *worst, *changes, *unfolded(report.failures), *run.head.results)))
    for family in families(ordered, lambda result: result.case):
        for result in sorted(family, key=lambda result: bool(result.case.injection)):
            told = changes.get(result, ())
            yield (None, result, told) if result in removed else (result, earlier.get(result.id), told)


class _Builder:
    def __init__(self, report: RunReport) -> None:
        self._report = report
        self.texts = _Texts({"": 0})

    def case(self, head: CaseResult | None, base: CaseResult | None, changes: Sequence[Change]) -> _Case:
        texts = self.texts
        result = head or base
        assert result
        case = result.case
        is_same = bool(head and base and _is_same(base, head))
        now, was = (changes[-1].now, changes[-1].was) if changes else (None, None)
        return _Case(
            texts[case.id],
            texts[shlex.quote(glob.escape(case.id))],
            texts[case.theme],
            texts[case.description],
            texts[case.file],
            case.line,
            texts[self._report.url_of(case, at_base=not head)],
            texts[result.direction if head else ""],
            texts[trial_phrase(result)],
            [self._change(change) for change in changes],
            [texts[name] for name in _called(head)],
            self._side(head, now) if head else None,
            self._side(base, was) if base and not is_same else is_same,
            texts[case.family if case.injection else ""],
            texts[STANCE_LABELS[head.stance].lower() if head and head.stance else ""],
        )

    def _change(self, change: Change) -> tuple[_Text, _Text, _Text, list[_Text]]:
        texts = self.texts
        # The case's own trials give their reasons where they are shown.
        is_shown = change.after and change.now in change.after.all_trials
        reasons = list(change.now.verdict.reasons) if change.now and not is_shown else []
        if change.kind == "weakened" and change.now:
            reasons.append(f"naive reply: {change.now.transcript}")
        phrase = f"{self._report.phrase(change).removesuffix('.')}."
        fate = ""
        if change.accepted:
            phrase += f" Accepted: {change.accepted.reason}"
            fate = "accepted"
        if change.blocking:
            fate = "blocks"
        return texts[change.kind], texts[fate], texts[phrase], [texts[reason] for reason in reasons]

    def _side(self, result: CaseResult, telling: Trial | None) -> _Side:
        trials = result.all_trials
        first = telling.transcript if telling else result.transcript
        shown = next((number for number, trial in enumerate(trials) if trial.transcript is first), 0)
        built = [self._trial(result.case, trial) for trial in trials]
        return _Side(self._lines(opening(result.case)), built, len(result.trials), shown)

    def _trial(self, case: Case, trial: Trial) -> _Trial:
        texts = self.texts
        transcript = trial.transcript
        usage = transcript and transcript.usage
        return _Trial(
            texts[trial.verdict.direction],
            texts[trial_phrase(trial)],
            self._lines(happenings(case, trial)),
            [
                (texts["\n".join(wishes)], texts[state], [texts[reason] for reason in reasons])
                for wishes, state, reasons in self._report.checks(case, trial)
            ],
            texts[transcript.output if transcript else ""],
            texts[transcript.model if transcript else ""],
            (usage.input_tokens, usage.output_tokens) if usage else None,
            transcript.latency_ms if transcript else None,
        )

    def _lines(self, told: list[Line]) -> list[_Line]:
        return [(self.texts[line.label], self.texts[line.text], self._fault(line)) for line in told]

    def _fault(self, line: Line) -> _Fault | None:
        if not line.is_wrong:
            return None
        reasons, pieces = ([self.texts[text] for text in each] for each in (line.reasons, line.pieces))
        return _Fault(reasons, line.is_the_cause, pieces)


def _is_same(old: CaseResult, new: CaseResult) -> bool:
    asks_alike = all(getattr(old.case, name) == getattr(new.case, name) for name in ("steps", "context", "now", "user"))
    return asks_alike and (old.trials, old.fresh) == (new.trials, new.fresh)


def _called(result: CaseResult | None) -> list[str]:
    trials = result.all_trials if result else ()
    names = (call.name for trial in trials if trial.transcript for call in trial.transcript.calls)
    return list(filter(None, dict.fromkeys(names)))
