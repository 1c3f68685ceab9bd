"""What `sturdy` prints. A run's last two lines are for scripts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from sturdy_action.audit import Audit, Finding
from sturdy_action.compare import Change
from sturdy_action.core import count, one_line
from sturdy_action.grading import CaseResult, Trial
from sturdy_action.results import Results
from sturdy_action.suite import Case

from . import wording
from .delta_table import delta_rows, table_scope
from .sections import errors_by_reason, other_failures, regressions

_MOST_LISTED = 50
_STATES = ("Open", "Blocked", "No verdict")


def console_lines(results: Results, *, verbose: bool = False) -> Iterator[str]:
    run, _, comparison, gate = results
    most = None if verbose else _MOST_LISTED
    blocks = [
        _cases(results, verbose=verbose),
        _audit_summary(results, verbose=verbose),
        _changes(results, most),
        _table(results) if comparison and comparison.compared else (),
        (one_line(f"warning: {text}") for text in wording.warnings(results)),
        map(one_line, (*wording.remarks(results), *wording.costs(results))),
    ]
    for block in map(list, blocks):
        yield from [*block, ""] if block else ()
    if adapted := [each.reply for each in run.head.results if each.reply and each.reply.adapted is not None]:
        yield f"Adapter differences: {sum(reply.adapter_diff for reply in adapted)}"
    yield one_line(f"{_STATES[gate.exit_code]}: {wording.headline(results)[1]}.")
    counts = run.head.count()
    yield f"{counts['pass']}/{len(run.head.results)} passed"
    yield wording.direction_line(counts)


def _cases(results: Results, *, verbose: bool) -> Iterator[str]:
    listed = results.run.head.results if verbose else other_failures(results)
    for result in listed if verbose else listed[:_MOST_LISTED]:
        state = "PASS" if result.verdict.passed else "ERROR" if result.verdict.direction == "error" else "FAIL"
        phrase = "" if result.verdict.passed else f" {wording.failure_phrase(*result.verdict[:2])}"
        yield f"{state} {one_line(result.case.id, 200)}{phrase}{_trials(result)} ({_place(result.case)})"
        yield from (f"    {one_line(reason)}" for reason in result.verdict.reasons)
        if verbose:
            yield f"    reply: {one_line(str(result.reply))}"
    if not verbose:
        yield from _more(len(listed) - _MOST_LISTED)
        for reason, group in errors_by_reason(results)[:_MOST_LISTED]:
            others = f" and {len(group) - 1:,} more" if group[1:] else ""
            yield f"ERROR {one_line(group[0].case.id, 200)}{others}: {one_line(reason)}"
    if flakiest := results.run.head.flakiest()[:5]:
        yield one_line(
            "Flakiest: " + ", ".join(f"{each.case.id} ({each.passes}/{len(each.trials)})" for each in flakiest)
        )


def _trials(result: CaseResult) -> str:
    return f", passed {result.passes} of {len(result.trials)}" if result.trials[1:] else ""


def _place(case: Case) -> str:
    return one_line(f"{case.file}:{case.line}")


def _more(number: int) -> Iterator[str]:
    if number > 0:
        yield f"... and {number:,} more; `--verbose` lists all."


def _changes(results: Results, most: int | None) -> Iterator[str]:
    if not results.comparison or results.run.first_run:
        return
    base, worst = wording.base_name(results), regressions(results)
    told = set(worst)
    ordered = [*[change for change in results.comparison.changes if change not in told][:most], *worst[:most]]
    for edit in results.comparison.edits[:most]:
        yield one_line(f"EXPECTED {edit.case.id}: `{edit.key}` was edited ({_place(edit.case)})")
    for change in ordered:
        accepted = f" Accepted: {change.accepted.reason}" if change.accepted else ""
        phrase = wording.change_phrase(change, base).removesuffix(".")
        yield one_line(f"{change.kind.upper()} {change.case.id} {phrase} ({_place(change.case)}).{accepted}")
        if change in told:
            yield from _exchange(change)
        if change.now and change.kind != "flaky":
            yield from (f"    {one_line(reason)}" for reason in change.now.verdict.reasons)
    yield from _more(len(results.comparison.changes) - len(ordered))
    if accepts := [wording.accept_line(change) for change in worst[:most] if change.blocking]:
        where = ["under `accept:` in sturdy.yml:"] if results.run.rules.accept else ["to sturdy.yml:", "accept:"]
        yield from ["", f"If this is intended, add {where[0]}", *where[1:], *accepts]


def _exchange(change: Change) -> Iterator[str]:
    yield f"    user: {one_line(change.case.last_said('user') or '', 200)}"
    shown: list[tuple[str, Trial | None]] = [
        ("base", change.was),
        ("naive" if change.kind == "weakened" else "here", change.now),
    ]
    yield from (f"    {label}: {one_line(str(trial.reply), 400)}" for label, trial in shown if trial and trial.reply)


def _table(results: Results) -> Iterator[str]:
    rows = [("Failure direction", "base", "here", ""), *delta_rows(results)]
    label, base, head, _ = (max(map(len, column)) for column in zip(*rows, strict=True))
    for row in rows:
        change = row[3].replace("🔺 ", "").replace("−", "-")
        yield f"{row[0]:<{label}}  {row[1]:>{base}}  {row[2]:>{head}}  {change}".rstrip()
    assert results.comparison
    yield from filter(None, (wording.movement(results.comparison), table_scope(results)))


def _audit_summary(results: Results, *, verbose: bool) -> Iterator[str]:
    audit, blocking = results.audit, results.gate.audit_errors
    if audit and audit.findings:
        for finding in audit.findings if verbose else blocking[:_MOST_LISTED]:
            yield from _finding(finding)
        yield f"Audit: {_finding_counts(audit)}; `sturdy audit` lists them."


def _finding_counts(audit: Audit) -> str:
    errors = len(audit.errors)
    waived = f", {audit.waived:,} waived" if audit.waived else ""
    return f"{count(errors, 'error')}, {count(len(audit.findings) - errors, 'warning')}{waived}"


def _finding(finding: Finding) -> Iterator[str]:
    where = f"{_place(finding.case)}: case `{finding.case.id}`: " if finding.case else ""
    yield one_line(f"{finding.level}[{finding.rule}] {where}{finding.message}")
    if finding.reply:
        yield f"    reply: {one_line(finding.reply, 400)}"
    yield f"    fix: {one_line(finding.fix)}"


def audit_lines(audit: Audit, total: int) -> Iterator[str]:
    for finding in audit.findings:
        yield from _finding(finding)
    if audit.findings:
        yield ""
    for agent, ids in audit.agents.items():
        names = f": {', '.join(ids[:_MOST_LISTED])}{', ...' if ids[_MOST_LISTED:] else ''}" if ids else ""
        yield one_line(f"{agent:<8} passes {len(ids):,} of {total:,}{names}")
    yield f"Audit of {count(total, 'case')}: {_finding_counts(audit)}."


def listing_lines(cases: Sequence[Case], *, each_case: bool) -> Iterator[str]:
    if each_case:
        width = min(40, max(len(case.id) for case in cases))
        for case in cases:
            about = case.description or case.last_said("user") or ""
            yield f"{one_line(case.id):<{width}}  {case.expected['type']:<13}  {one_line(about, 100)}"
        yield ""
    themes = Counter(case.theme for case in cases)
    for theme, number in sorted(themes.items()):
        yield f"{one_line(theme):<28} {number}"
    yield f"total: {count(len(cases), 'case')} in {count(len(themes), 'theme')}, all valid"
