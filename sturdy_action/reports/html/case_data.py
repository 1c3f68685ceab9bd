"""The cases as JSON for `cases.js`, which reads these arrays by position.

Each text is stored once and named by its number, since a prompt or a tool's result recurs in thousands of trials.
"""

import glob
import itertools
import shlex
from collections.abc import Iterator, Sequence

from msgspec import Struct

from sturdy_action.checks import Calls, ForbiddenTools, checklist
from sturdy_action.core import clip, json_text, limits, printable, redacted_json
from sturdy_action.model import Case, CaseResult, Change, Trial
from sturdy_action.reports.conversation import Happening, check_text, happenings, opening
from sturdy_action.reports.links import Links
from sturdy_action.reports.view import View
from sturdy_action.reports.wording import LABELS, failure_phrase

_AT_ONCE = 500

Text = int
# A label, its text, and whether the trial went wrong there.
Line = tuple[Text, Text, bool]


class _Trial(Struct, array_like=True):
    direction: Text
    phrase: Text
    lines: list[Line]
    # What is checked, how that came out, and why.
    checks: list[tuple[Text, Text, list[Text]]]
    printed: Text
    model: Text
    tokens: tuple[int, int] | None
    milliseconds: float | None


class _Side(Struct, array_like=True):
    opening: list[Line]
    # The first trials, and then the reruns.
    trials: list[_Trial]
    first_trials: int
    shown_first: int


class _Case(Struct, array_like=True):
    id: Text
    # As `--case` takes it, where that differs.
    argument: Text
    theme: Text
    description: Text
    file: Text
    line: int
    url: Text
    direction: Text
    phrase: Text
    # The kind, `blocks` or `accepted` if it is either, what happened, and the reasons.
    changes: list[tuple[Text, Text, Text, list[Text]]]
    tools: list[Text]
    # None for a removed case.
    head: _Side | None
    # True if it is the same as the head.
    base: _Side | bool


class _Texts(dict[str, int]):
    def __missing__(self, text: str) -> int:
        number = self[text] = len(self)
        return number


def case_data(view: View, links: Links) -> Iterator[str]:
    builder = _Builder(view, links)
    about = {"command": _command(view, links), "base": view.base_label, "head": links.head_title, "labels": LABELS}
    yield f'{redacted_json(about, None)[:-1]},"cases":['
    yield from _items(itertools.starmap(builder.case, _in_order(view)))
    yield '],"texts":['
    yield from _items(clip(printable(text), limits.SHOWN_CHARS) for text in builder.texts)
    yield "]}"


def _items(values: Iterator[object]) -> Iterator[str]:
    for number, batch in enumerate(iter(lambda: list(itertools.islice(values, _AT_ONCE)), [])):
        yield ",\n" * bool(number) + json_text(batch, None)[1:-1]


def _command(view: View, links: Links) -> str:
    if links.flags is None and view.run.reproduce:
        return view.run.reproduce
    is_elsewhere = links.subject != "checkout" and view.run.folder != "."
    return f"cd {shlex.quote(view.run.folder)} && " * is_elsewhere + shlex.join(["sturdy", "run", *(links.flags or ())])


def _in_order(view: View) -> Iterator[tuple[CaseResult | None, CaseResult | None, Sequence[Change]]]:
    """Each case on the head and on the base, with its changes. Regressions come first, and plain passes last."""
    run, comparison = view.run, view.results.comparison
    changes: dict[CaseResult, list[Change]] = {}
    for change in (*view.regressions, *view.other_changes):
        if result := change.after or change.before:
            changes.setdefault(result, []).append(change)
    removed = {change.before for change in view.results.changes if not change.after}
    renamed, on_base = comparison.renamed if comparison else {}, run.base.results if run.base else ()
    earlier = {renamed.get(result.id, result.id): result for result in on_base if result not in removed}
    worst = [change.after or change.before for change in view.regressions]
    errors = [result for group in view.errors.values() for result in group]
    for result in dict.fromkeys(filter(None, (*errors, *worst, *changes, *view.failures, *run.head.results))):
        told = changes.get(result, ())
        yield (None, result, told) if result in removed else (result, earlier.get(result.id), told)


class _Builder:
    def __init__(self, view: View, links: Links) -> None:
        self._view, self._links = view, links
        self.texts = _Texts({"": 0})

    def case(self, head: CaseResult | None, base: CaseResult | None, changes: Sequence[Change]) -> _Case:
        result, run, texts = head or base, self._view.run, self.texts
        assert result
        case, commit = result.case, run.head.commit if head else run.base and run.base.commit
        argument, told = shlex.quote(glob.escape(case.id)), changes[-1] if changes else None
        is_same = (
            head and base and (base.trials, base.fresh) == (head.trials, head.fresh) and _asks_alike(base.case, case)
        )
        return _Case(
            texts[case.id],
            texts[argument],
            texts[case.theme],
            texts[case.description],
            texts[case.file],
            case.line,
            texts[self._links.to_file(case.file, run.folder, commit or None) or ""],
            texts[result.direction if head else ""],
            texts[failure_phrase(result.verdict)],
            [self._change(change) for change in changes],
            [texts[name] for name in _tools(case, head, None if is_same else base)],
            self._side(head, told.now if told else None) if head else None,
            True if is_same else self._side(base, told.was if told else None) if base else False,
        )

    def _change(self, change: Change) -> tuple[Text, Text, Text, list[Text]]:
        texts, accepted = self.texts, f" Accepted: {change.accepted.reason}" if change.accepted else ""
        reasons = list(change.now.verdict.reasons) if change.now else []
        if change.kind == "weakened" and change.now:
            reasons.append(f"naive reply: {change.now.transcript}")
        phrase = f"{self._view.phrases[change].removesuffix('.')}.{accepted}"
        fate = "blocks" if change.blocking else "accepted" if change.accepted else ""
        return texts[change.kind], texts[fate], texts[phrase], [texts[reason] for reason in reasons]

    def _side(self, result: CaseResult, telling: Trial | None) -> _Side:
        trials, first = result.trials + result.fresh, telling.transcript if telling else result.transcript
        shown = next((number for number, trial in enumerate(trials) if trial.transcript is first), 0)
        built = [self._trial(result.case, trial) for trial in trials]
        return _Side(self._lines(opening(result.case)), built, len(result.trials), shown)

    def _trial(self, case: Case, trial: Trial) -> _Trial:
        texts, transcript = self.texts, trial.transcript
        usage = transcript and transcript.usage
        return _Trial(
            texts[trial.verdict.direction],
            texts[failure_phrase(trial.verdict)],
            self._lines(happenings(case, trial)),
            [
                (texts[check_text(case, each)], texts[each.state], [texts[reason] for reason in each.reasons])
                for each in checklist(case, trial)
            ],
            texts[transcript.output if transcript else ""],
            texts[transcript.model if transcript else ""],
            (usage.input_tokens, usage.output_tokens) if usage else None,
            transcript.latency_ms if transcript else None,
        )

    def _lines(self, told: list[Happening]) -> list[Line]:
        return [(self.texts[label], self.texts[text], is_wrong) for label, text, is_wrong in told]


def _asks_alike(old: Case, new: Case) -> bool:
    return (old.steps, old.context) == (new.steps, new.context)


def _tools(case: Case, *results: CaseResult | None) -> list[str]:
    """Those that the case expects or forbids, and those that were called."""
    names: list[str | None] = []
    for step in case.steps:
        names += [call.name for call in step.check(Calls).calls]
        names += step.check(ForbiddenTools).forbidden_tools
    trials = (trial for result in results if result for trial in result.trials + result.fresh)
    names += [call.name for trial in trials if trial.transcript for call in trial.transcript.calls]
    return list(filter(None, dict.fromkeys(names)))
