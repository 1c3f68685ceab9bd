"""What `sturdy` prints. A run's last two lines are for scripts."""

from collections import Counter
from collections.abc import Iterator, Sequence

from sturdy_action.core import count, one_line
from sturdy_action.model import AgentEdit, Audit, Case, CaseResult, Change, Finding

from .cost_wording import cost_accept_lines
from .timeline import printed_lines, story, story_lines
from .view import View
from .wording import LABELS, STATES, accept_line, failure_phrase, finding_counts

_MOST_LISTED = 50
_MOST_NOTES = 10
_MOST_CAUSES = 5


def console_lines(view: View, *, verbose: bool = False, detailed: bool = False, prompt: str = "") -> Iterator[str]:
    """`detailed` shows each case whole, with the `prompt` that an endpoint gets before it."""
    results = view.results
    blocks = [
        _cases_in_detail(view, prompt) if detailed else _cases(view, verbose=verbose),
        _audit_summary(view, verbose=verbose),
        _changes(view, None if verbose else _MOST_LISTED),
        _table(view) if view.is_compared else (),
        (one_line(f"warning: {text}") for text in view.warnings),
        map(one_line, (*view.cost_remarks, *view.remarks, *view.measurements)),
    ]
    for block in map(list, blocks):
        yield from [*block, ""] if block else ()
    transcripts = [each.transcript for each in results.cases if each.transcript]
    if adapted := [each for each in transcripts if each.adapted is not None]:
        yield f"Adapter differences: {sum(transcript.adapter_diff for transcript in adapted)}"
    yield one_line(f"{STATES[results.exit_code]}: {view.headline}.")
    # Sturdybench's two lines, word for word.
    yield f"{results.passed}/{results.total} passed"
    yield " ".join(f"{LABELS[direction]}: {number}." for direction, number in results.directions.items())


def _cases(view: View, *, verbose: bool) -> Iterator[str]:
    for result in view.results.cases if verbose else view.failures[:_MOST_LISTED]:
        yield _heading(result)
        yield from (f"    {one_line(reason)}" for reason in result.reasons)
        events = story(result.case, result)
        yield from (f"    {line}" for line in story_lines(events))
        if verbose and not events:
            yield f"    reply: {one_line(str(result.transcript))}"
        yield from (f"    {line}" for line in printed_lines(result))
    if not verbose:
        yield from _more(len(view.failures) - _MOST_LISTED)
        for reason, group in list(view.errors.items())[:_MOST_LISTED]:
            others = f" and {len(group) - 1:,} more" if group[1:] else ""
            yield f"ERROR {one_line(group[0].id, 200)}{others}: {one_line(reason)}"
    if flakiest := view.flakiest[:5]:
        yield one_line("Flakiest: " + ", ".join(f"{each.id} ({each.passes}/{len(each.trials)})" for each in flakiest))


def _cases_in_detail(view: View, prompt: str) -> Iterator[str]:
    from .details import detail_lines  # few runs need it

    for number, result in enumerate(view.results.cases):
        yield from [""] * bool(number)
        yield _heading(result)
        yield from detail_lines(result, prompt)


def _heading(result: CaseResult) -> str:
    state = "PASS" if result.passed else "ERROR" if result.direction == "error" else "FAIL"
    phrase = "" if result.passed else f" {failure_phrase(result.verdict)}"
    return f"{state} {one_line(result.id, 200)}{phrase}{_trials(result)} ({_place(result.case)})"


def _trials(result: CaseResult) -> str:
    return f", passed {result.passes} of {len(result.trials)}" if result.trials[1:] else ""


def _place(case: Case) -> str:
    return one_line(f"{case.file}:{case.line}")


def _more(number: int) -> Iterator[str]:
    if number > 0:
        yield f"... and {number:,} more; `--verbose` lists all."


def _changes(view: View, most: int | None) -> Iterator[str]:
    comparison = view.results.comparison
    if not comparison or view.run.first_run:
        return
    ordered = [*view.other_changes[:most], *view.regressions[:most]]
    for edit in comparison.edits[:most]:
        yield one_line(f"EXPECTED {edit.case.id}: `{edit.key}` was edited ({_place(edit.case)})")
    for change in ordered:
        accepted = f" Accepted: {change.accepted.reason}" if change.accepted else ""
        phrase = view.phrases[change].removesuffix(".")
        yield one_line(f"{change.kind.upper()} {change.id} {phrase} ({_place(change.case)}).{accepted}")
        if change.blocking or change.is_regression:
            yield from _exchange(change)
        if change.now and change.kind != "flaky":
            yield from (f"    {one_line(reason)}" for reason in change.now.verdict.reasons)
            yield from (f"    {line}" for line in printed_lines(change.now))
    yield from _more(len(comparison.changes) - len(ordered))
    if view.regressions or view.cost_remarks or not most:
        yield from agent_edit_lines(comparison.agent_edits[: most and _MOST_CAUSES])
    accepts = [accept_line(change) for change in view.regressions[:most] if change.blocking]
    if accepts := [*cost_accept_lines(view.results), *accepts]:
        where = ["under `accept:` in sturdy.yml:"] if view.run.rules.accept else ["to sturdy.yml:", "accept:"]
        yield from [""] * bool(ordered or comparison.agent_edits)
        yield from [f"If this is intended, add {where[0]}", *where[1:], *accepts]


def _exchange(change: Change) -> Iterator[str]:
    if events := story(change.case, change.now, change.was):
        yield from (f"    {line}" for line in story_lines(events))
        return
    yield f"    user: {one_line(change.case.opening.last_said('user') or '', 200)}"
    for label, trial in (("base", change.was), ("naive" if change.kind == "weakened" else "here", change.now)):
        if trial and trial.transcript:
            yield f"    {label}: {one_line(str(trial.transcript), 400)}"


def _table(view: View) -> Iterator[str]:
    rows = [("Failure direction", "base", "here", ""), *((r.label, r.base, r.head, r.change()) for r in view.rows)]
    label, base, head, _ = (max(map(len, column)) for column in zip(*rows, strict=True))
    for row in rows:
        yield f"{row[0]:<{label}}  {row[1]:>{base}}  {row[2]:>{head}}  {row[3]}".rstrip()
    yield from filter(None, (view.movement, view.scope))


def _audit_summary(view: View, *, verbose: bool) -> Iterator[str]:
    audit, blocking = view.results.audit, view.results.gate.audit_errors
    if audit and audit.findings:
        for finding in audit.findings if verbose else blocking[:_MOST_LISTED]:
            yield from _finding(finding)
        yield f"Audit: {finding_counts(audit)}; `sturdy audit` lists them."


def _finding(finding: Finding) -> Iterator[str]:
    where = f"{_place(finding.case)}: case `{finding.case.id}`: " if finding.case else ""
    yield one_line(f"{finding.level}[{finding.rule}] {where}{finding.message}")
    if finding.reply:
        yield f"    reply: {one_line(finding.reply, 400)}"
    yield f"    fix: {one_line(finding.fix)}"


def audit_lines(audit: Audit, total: int, *, verbose: bool) -> Iterator[str]:
    notes = audit.notes[: None if verbose else _MOST_NOTES]
    for finding in (*audit.findings, *notes):
        yield from _finding(finding)
    if hidden := len(audit.notes) - len(notes):
        yield f"... and {count(hidden, 'more note')}; `--verbose` lists all."
    if audit.findings or notes:
        yield ""
    yield from _coverage(audit, None if verbose else _MOST_LISTED)
    for agent, ids in audit.agents.items():
        names = f": {', '.join(ids[:_MOST_LISTED])}{', ...' if ids[_MOST_LISTED:] else ''}" if ids else ""
        yield one_line(f"{agent:<8} passes {len(ids):,} of {total:,}{names}")
    yield f"Audit of {count(total, 'case')}: {finding_counts(audit)}."


def _coverage(audit: Audit, most: int | None) -> Iterator[str]:
    """The least covered first."""
    rows = sorted(audit.coverage.items(), key=lambda row: min(row[1].must_call, row[1].must_not_call))[:most]
    if not rows:
        return
    width = min(50, max(4, *(len(name) for name, _ in rows)))
    yield f"{'Tool':<{width}}  Must call  Must not call"
    yield from (f"{one_line(name, 100):<{width}}  {each.must_call:>9}  {each.must_not_call:>13}" for name, each in rows)
    yield from _more(len(audit.coverage) - len(rows))
    yield ""


def agent_edit_lines(edits: Sequence[AgentEdit]) -> Iterator[str]:
    for edit in edits:
        yield one_line(f"{edit.part.upper()} {edit.name} {edit.phrase}")
        words = (("was", edit.before), ("now", edit.after))
        yield from (f"    {label}: {one_line(text)}" for label, text in words if text)


def listing_lines(cases: Sequence[Case], *, each_case: bool) -> Iterator[str]:
    if each_case:
        width = min(40, max(len(case.id) for case in cases))
        for case in cases:
            about = case.description or case.opening.last_said("user") or ""
            yield f"{one_line(case.id):<{width}}  {case.opening.type:<13}  {one_line(about, 100)}"
        yield ""
    themes = Counter(case.theme for case in cases)
    for theme, number in sorted(themes.items()):
        yield f"{one_line(theme):<28} {number}"
    yield f"total: {count(len(cases), 'case')} in {count(len(themes), 'theme')}, all valid"
