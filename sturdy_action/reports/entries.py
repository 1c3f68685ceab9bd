"""What a report says of one thing: a failure, a change, an edit or a finding.

An `_entry` is for the console, where it starts with a word to search for and names its file and line.
The other forms are for a comment or a page, where a case's name is a link.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import quote

from msgspec.structs import replace

from sturdy_action.checks import key_in_words
from sturdy_action.core import Problem, clip, count, json_text, limits, one_line, printable, redact
from sturdy_action.model import AgentEdit, Case, CaseResult, Change, Edit, Finding, Transcript, Trial

from .conversation import happenings, last_printed, opening, pending_result, timeline
from .document import Code, Diff, Exchange, Item, Line, Link, Listing, Phrase, Strong, Text, joined
from .run_report import MOST_CAUSES, RunReport
from .variants import the_same_in
from .wording import trial_phrase

_LABEL_WIDTH = 9
_LONGEST_EXCUSE = 300
# Labels the reply of a naive agent, which a weakened case wrongly passes.
_NAIVE = "naive"
# In the message about a stale case.
_CHANGED_WORDS = r"[:,] (was|now) `[^`]*`"


def case_entry(report: RunReport, result: CaseResult, *, verbose: bool) -> Item:
    lines = timeline(result.case, result)
    reply = [Phrase("reply: {}", str(result.transcript))] if verbose and not lines else []
    others = the_same_in(() if verbose else report.folded_under(result))
    return Item(_case_heading(result), [*result.reasons, *reply, Exchange(lines, last_printed(result)), *others])


def unnamed_entry(result: CaseResult) -> Item:
    """A failure where the case's id and place stand elsewhere, as in pytest."""
    details: list[Text | Exchange] = [*result.reasons]
    if lines := timeline(result.case, result):
        details.append(Exchange(lines))
    elif result.direction != "error":
        details += [_user_detail(result.case), Phrase("reply: {}", str(result.transcript))]
    return Item(trial_phrase(result) + _trials(result), details)


def error_entry(reason: str, results: Sequence[CaseResult]) -> Text:
    first = Code(results[0].id)
    if len(results) > 1:
        return Phrase("ERROR {} and {} more: {}", first, f"{len(results) - 1:,}", reason)
    return Phrase("ERROR {}: {}", first, reason)


def change_entry(report: RunReport, change: Change) -> Item:
    heading = f"{change.kind.upper()} {change.id} {report.phrase(change).removesuffix('.')} ({_place(change.case)})."
    if change.accepted:
        heading += f" Accepted: {change.accepted.reason}"
    details = _both_sides(change) if change.blocking or change.is_regression else []
    if change.now and change.kind != "flaky":
        details += [*change.now.verdict.reasons, Exchange(printed=last_printed(change.now))]
    return Item(heading, [*details, *the_same_in(report.folded_under(change))])


def edit_entry(edit: Edit) -> Text:
    return f"EXPECTED {edit.case.id}{_and_the_others(edit)}: `{edit.key}` was edited ({_place(edit.case)})"


def _and_the_others(edit: Edit) -> str:
    return f" and {count(edit.cases - 1, 'other case')} of its file" if edit.cases > 1 else ""


def _both_sides(change: Change) -> list[Text | Exchange]:
    if lines := timeline(change.case, change.now, change.was):
        return [Exchange(lines)]
    details: list[Text | Exchange] = [_user_detail(change.case)]
    for label, trial in (("base", change.was), (_NAIVE if change.kind == "weakened" else "here", change.now)):
        if trial and trial.transcript:
            details.append(Phrase("{}: {}", label, Code(str(trial.transcript), 400)))
    return details


def _user_detail(case: Case) -> Text:
    return Phrase("user: {}", Code(case.opening.user))


def _case_heading(result: CaseResult) -> str:
    name = one_line(result.id, 200)
    ending = f"{_trials(result)} ({_place(result.case)})"
    if result.passed:
        return f"PASS {name}{ending}"
    return f"{'ERROR' if result.direction == 'error' else 'FAIL'} {name} {trial_phrase(result)}{ending}"


def _trials(result: CaseResult) -> str:
    return f", passed {result.passes} of {len(result.trials)}" if len(result.trials) > 1 else ""


def _place(case: Case) -> str:
    return one_line(f"{case.file}:{case.line}")


def whole_case_entry(report: RunReport, result: CaseResult, prompt: str) -> Listing:
    """The request and every trial in full. `prompt` is what an endpoint gets before the case."""
    case = result.case
    request = [Line("system", prompt)] if prompt else []
    request += [*opening(case), *(Line("tool", _signature(tool)) for tool in case.tools.definitions)]
    lines = ["  Request", *_labelled(request)]
    for title, trials in (("Trial", result.trials), ("Rerun", result.fresh)):
        shown: dict[str, int] = {}
        for number, trial in enumerate(trials, 1):
            outcome = trial_phrase(trial) + _measures(trial.transcript)
            lines.append(f"  {title} {number} of {len(trials)} {outcome}")
            bare = trial.transcript and replace(trial.transcript, usage=None, latency_ms=None)
            first = shown.setdefault(json_text(bare), number)
            if first == number:
                lines += _whole_trial(report, case, trial)
            else:
                lines.append(f"    The same as {title.lower()} {first}.")
    return Listing(_case_heading(result), lines)


def _signature(tool: dict[str, object]) -> str:
    schema = tool.get("parameters")
    names = schema.get("properties") if isinstance(schema, dict) else None
    about = f": {one_line(str(tool['description']), 200)}" if tool.get("description") else ""
    return f"{tool['name']}({', '.join(names) if isinstance(names, dict) else ''}){about}"


def _measures(transcript: Transcript | None) -> str:
    if transcript is None:
        return ""
    parts = []
    if model := one_line(transcript.model):
        parts.append(model)
    if usage := transcript.usage:
        parts.append(f"{count(usage.input_tokens, 'token')} in, {usage.output_tokens:,} out")
    if transcript.latency_ms is not None:
        parts.append(f"{transcript.latency_ms:,.0f} ms")
    return f" ({'; '.join(parts)})" if parts else ""


def _whole_trial(report: RunReport, case: Case, trial: Trial) -> Iterator[str]:
    yield from _labelled(happenings(case, trial))
    if trial.transcript and trial.transcript.output:
        yield from _labelled([Line("printed", trial.transcript.output)])
    for wishes, state, reasons in report.checks(case, trial):
        yield f"    check {'FAILED' if state == 'failed' else state}: {one_line('; '.join(wishes))}"
        yield from (f"        {one_line(reason)}" for reason in reasons)


def _labelled(lines: Iterable[Line]) -> Iterator[str]:
    for label, text, is_wrong, *_ in lines:
        first, *rest = clip(printable(text), limits.SHOWN_CHARS).split("\n")
        yield f"  {'>' if is_wrong else ' '} {label + ':':<{_LABEL_WIDTH}}{first}".rstrip()
        yield from (f"    {'':<{_LABEL_WIDTH}}{line}".rstrip() for line in rest)


def finding_entry(finding: Finding) -> Item:
    where = f"{_place(finding.case)}: case `{finding.case.id}`: " if finding.case else ""
    details = [Phrase("reply: {}", Code(finding.reply, 400))] if finding.reply else []
    details.append(Phrase("fix: {}", finding.fix))
    return Item(f"{finding.level}[{finding.rule}] {where}{finding.message}", details)


def finding_text(finding: Finding, name: Text | None = None) -> Text:
    """`name` stands for the case's id."""
    subject = Phrase("{} {}", finding.level.capitalize(), Code(finding.rule))
    if case := finding.case:
        subject = Phrase("{} in {} ({})", subject, name or Code(one_line(case.id, 200)), Code(_place(case)))
    reply = [Phrase("Reply: {}.", Code(one_line(finding.reply, 200)))] if finding.reply else []
    return Phrase("{}: {}", subject, joined(" ", [finding.message, *reply, finding.fix]))


def agent_edit_entry(edit: AgentEdit) -> Item:
    if edit.cases:
        return Item(Phrase("SENT {}", _what_was_sent(edit)), _words_of(edit))
    return Item(f"{edit.part.upper()} {edit.name} {edit.phrase}", _words_of(edit))


def agent_edit_item(edit: AgentEdit) -> Item:
    return Item(_what_was_sent(edit), _words_of(edit))


def _what_was_sent(edit: AgentEdit) -> Text:
    """The edit in a sentence, with the cases that it reached if those are known."""
    name = [Code(edit.name)] if "{}" in edit.subject else []
    sentence = Phrase(f"{edit.subject.capitalize()} {{}}", *name, edit.phrase)
    if not edit.cases:
        return sentence
    names = joined(", ", [Code(each) for each in edit.cases[:3]])
    if more := len(edit.cases[3:]):
        names = Phrase("{} and {} more", names, f"{more:,}")
    return Phrase("{}, in {}", sentence, names)


def _words_of(edit: AgentEdit) -> list[Diff]:
    return [Diff(edit.before, edit.after)] if edit.before or edit.after else []


def problem_text(problem: Problem) -> Text:
    parts: list[Text] = []
    if problem.file:
        parts.append(Code(f"{problem.file}:{problem.line}" if problem.line else problem.file))
    if problem.case:
        parts.append(Phrase("case {}", Code(problem.case)))
    return joined(": ", [*parts, problem.message])


class LinkedItems:
    """The items that name a case. In a comment its name links to its line, and on a page to its conversations."""

    def __init__(self, report: RunReport, *, on_a_page: bool = False) -> None:
        self._report = report
        self._on_a_page = on_a_page

    def regression(self, change: Change) -> Item:
        heading = Phrase("{} {}", Strong(self._name_in(change)), self._report.phrase(change))
        label = "PR" if self._report.links.subject == "pull_request" else "here"
        if change.kind == "weakened":
            label = _NAIVE
        details = self._evidence(change.case, change.now, change.was, label) if change.now else []
        return Item(self._with_others(heading, change), details, "\n".join(self._report.accept_lines_for(change)))

    def failure(self, result: CaseResult) -> Item:
        heading = Phrase("{} {}", Strong(self._name(result.case)), trial_phrase(result))
        return Item(self._with_others(heading, result), self._evidence(result.case, result, None, "reply"))

    def brief_failure(self, result: CaseResult) -> Text:
        text = Phrase("{} {}", self._name(result.case), trial_phrase(result))
        text = Phrase("{}: {}", text, Code(result.reasons[0], 240)) if result.reasons else text
        return self._with_others(text, result)

    def change(self, change: Change) -> Text:
        text = Phrase("{} {}", self._name_in(change), self._report.phrase(change))
        if change.accepted:
            text = Phrase("{} — {}", text, _excuse(change.accepted.reason))
        elif change.now and change.now.verdict.reasons and change.kind != "flaky":
            text = Phrase("{} — {}", text, Code(change.now.verdict.reasons[0], 240))
        return self._with_others(text, change)

    def renaming(self, old: str) -> Text:
        return Phrase("{} is now {}", Code(old), Code(self._report.renamed[old]))

    def edit(self, edit: Edit) -> Text:
        key = Phrase("{}" + _and_the_others(edit) + ": {}", self._name(edit.case), Code(edit.key))
        name = edit.key.rpartition(" ")[2]  # without its step
        before, after = (Code(key_in_words(name, value), 300) for value in (edit.before, edit.after))
        if edit.before is None:
            return Phrase("{} added: {}", key, after)
        if edit.after is None:
            return Phrase("{} removed; it was {}", key, before)
        return Phrase("{} was {}, is {}", key, before, after)

    def error(self, reason: str) -> Text:
        results = self._report.errors[reason]
        names = joined(", ", [self._name(result.case) for result in results[:3]])
        if len(results) > 3:
            names = Phrase("{} and {} more", names, str(len(results) - 3))
        if any(results[0].id in edit.cases for edit in self._report.causes[:MOST_CAUSES]):  # a diff will show them
            reason = re.sub(_CHANGED_WORDS, "", reason)
        return Phrase("{}: {}", names, reason)

    def flaky_case(self, result: CaseResult) -> Text:
        passes = Phrase("{} {}", self._name(result.case), f"passed {result.passes} of {len(result.trials)}")
        fails = [f"{times} × `{name}`" for name, times in result.directions().items() if name != "pass"]
        return joined("; ", [passes, *fails])

    def finding(self, finding: Finding) -> Text:
        return finding_text(finding, self._name(finding.case) if finding.case else None)

    def _with_others(self, text: Text, item: Change | CaseResult) -> Text:
        return joined(" · ", [text, *the_same_in(self._report.folded_under(item))])

    def _name_in(self, change: Change) -> Text:
        return self._name(change.case, at_base=not change.after)

    def _name(self, case: Case, *, at_base: bool = False) -> Text:
        if self._on_a_page:
            return Link(Code(case.id), f"#{'removed' if at_base else 'case'}={quote(printable(case.id), safe='')}")
        url = self._report.url_of(case, at_base=at_base)
        return Link(Code(case.id), f"{url}#L{case.line}") if url else Code(case.id)

    def _evidence(self, case: Case, now: Trial | CaseResult, was: Trial | None, label: str) -> list[Text | Exchange]:
        """What the agent did beside what it did on the base, and why that fails."""
        base = self._report.base_label[:20]
        whole_run = timeline(case, now, was, base)
        why = dict.fromkeys(_reasons_in(whole_run) if whole_run else now.verdict.reasons)
        reasons = [Code(reason, 400) for reason in why if reason][:3]
        if whole_run:
            lines = [line._replace(text=one_line(line.text, 260 if line.is_wrong else 160)) for line in whole_run]
            return [Exchange(lines, last_printed(now)), *reasons]
        given = (("user", case.opening.last_said("user")), ("tool", pending_result(case)))
        lines = [Line(role, one_line(text, 200)) for role, text in given if text is not None]
        if was and was.transcript:
            lines.append(Line(base, str(was.transcript)))
        if now.transcript:
            lines.append(Line(label, str(now.transcript), label == _NAIVE or not now.verdict.passed))
        width = max(len("user"), len(label), len(base) if was else 0)
        exchange = Exchange(lines, last_printed(now), width)
        return [exchange] if _is_evident(now) else [exchange, *reasons]


def _is_evident(trial: Trial | CaseResult) -> bool:
    """An unwanted call needs no reason, unless its fault hides in a text or only the adapter made it."""
    is_adapted = bool(trial.transcript and trial.transcript.adapter_diff)
    is_hidden = is_adapted or trial.verdict.cause in ("leaked_call", "forbidden_value")
    return trial.verdict.direction == "over_call" and not is_hidden


def _reasons_in(lines: Sequence[Line]) -> Iterator[str]:
    """Why the marked lines are wrong, the cause first. That a call is missing needs no words."""
    for line in sorted(lines, key=lambda line: not line.is_the_cause):
        yield from line.reasons[1:] if line.label == "missing" else line.reasons


def _excuse(reason: str) -> str:
    """An `accept` entry's reason. One that is well over the limit is cut between words."""
    reason = redact(reason)
    if len(reason) <= _LONGEST_EXCUSE + 5:
        return reason
    return reason[: _LONGEST_EXCUSE - 3].rsplit(" ", 1)[0] + "..."
