"""Which parts of a run's report each medium shows, and in what order.

The console ends on the verdict, since the end of a log is what is read. A comment and a page start with it.
"""

import functools
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from sturdy_action.core import count, one_line
from sturdy_action.github import Annotation
from sturdy_action.model import DIRECTIONS, DIRECTIONS_AND_ERROR, Audit, Case, CaseResult, Finding, Level, SideResult

from . import entries
from .audit_report import audit_blocks
from .case_browser import case_data
from .cost_wording import model_names, overrun_phrase
from .document import (
    Banner,
    BarChart,
    Block,
    CaseBrowser,
    Cell,
    Code,
    Document,
    Fold,
    Grid,
    Group,
    Items,
    Lazy,
    Link,
    Listing,
    Phrase,
    Strong,
    Text,
    and_more,
    joined,
    shortened,
)
from .run_report import Links, RunReport, repository_path
from .wording import LABELS, MOST_ON_THE_CONSOLE, SEE_VERBOSE, STATES, failure_phrase, finding_counts

COMMENT_TITLE = "Agent tool calls"
_AGENT_EDITS = "What changed in the agent"
_MOST_IN_A_SHORT_LIST = 30
_MOST_ON_A_PAGE = 200
_MOST_CAUSES = 3
_MOST_UNFOLDED = 5


def console_document(report: RunReport, *, verbose: bool, detailed: bool = False, prompt: str = "") -> Document:
    """What `sturdy run` prints. `detailed` shows each case whole, with the `prompt` that an endpoint gets before it."""
    most = None if verbose else MOST_ON_THE_CONSOLE
    blocks: list[Block] = []
    if detailed:
        blocks += [entries.whole_case_entry(report, result, prompt) for result in report.results.cases]
    else:
        blocks.append(Group(list(_console_cases(report, verbose=verbose))))
    blocks.append(Group(list(_console_audit(report, verbose=verbose))))
    if report.results.comparison and not report.run.first_run:
        blocks.append(Group(list(_console_changes(report, most))))
    if report.is_compared:
        table = _table(report, ["base", "here", ""], numbers=(1, 2))
        blocks.append(Group([table, *report.table_notes]))
    blocks.append(Items(report.warnings, "warnings"))
    blocks.append(Group([*report.cost_remarks, *report.remarks, *report.measurements]))
    blocks.append(Group(list(_console_verdict(report))))
    return Document(None, blocks)


def _console_cases(report: RunReport, *, verbose: bool) -> Iterator[Block]:
    entry = functools.partial(entries.case_entry, verbose=verbose)
    if verbose:
        yield Items(Lazy(entry, report.results.cases), "paragraphs")
    else:
        yield shortened(Items(Lazy(entry, report.failures), "paragraphs"), MOST_ON_THE_CONSOLE, SEE_VERBOSE)
        for reason, results in list(report.errors.items())[:MOST_ON_THE_CONSOLE]:
            yield entries.error_entry(reason, results)
    if flakiest := report.flakiest[:5]:
        yield "Flakiest: " + ", ".join(f"{each.id} ({each.passes}/{len(each.trials)})" for each in flakiest)


def _console_audit(report: RunReport, *, verbose: bool) -> Iterator[Block]:
    audit = report.results.audit
    if audit and audit.findings:
        shown = audit.findings if verbose else report.results.gate.audit_errors[:MOST_ON_THE_CONSOLE]
        yield Items(Lazy(entries.finding_entry, shown), "paragraphs")
        yield f"Audit: {finding_counts(audit)}; `sturdy audit` lists them."


def _console_changes(report: RunReport, most: int | None) -> Iterator[Block]:
    changes = [*report.other_changes[:most], *report.regressions[:most]]
    yield from map(entries.edit_entry, report.edits[:most])
    yield Items(Lazy(functools.partial(entries.change_entry, report), changes), "paragraphs")
    if hidden := len(report.results.changes) - len(changes):
        yield and_more(hidden, SEE_VERBOSE)
    if most is None:
        yield Items(Lazy(entries.agent_edit_entry, report.agent_edits), "paragraphs")
    elif report.regressions or report.cost_remarks:
        yield Items(Lazy(entries.agent_edit_entry, report.agent_edits[:5]), "paragraphs")
    if accepts := report.accept_lines(most):
        if changes or report.agent_edits:
            yield ""
        if report.run.rules.accept:
            yield Listing("If this is intended, add under `accept:` in sturdy.yml:", accepts)
        else:
            yield Listing("If this is intended, add to sturdy.yml:", accepts, ["accept:"])


def _console_verdict(report: RunReport) -> Iterator[str]:
    results = report.results
    transcripts = (each.transcript for each in results.cases if each.transcript)
    if adapted := [each for each in transcripts if each.adapted is not None]:
        yield f"Adapter differences: {sum(each.adapter_diff for each in adapted)}"
    yield f"{STATES[results.exit_code]}: {report.headline}."
    # Scripts read these two lines. They are Sturdybench's, word for word.
    yield f"{results.passed}/{results.total} passed"
    yield " ".join(f"{LABELS[direction]}: {number}." for direction, number in results.directions.items())


def failed_test_document(result: CaseResult, findings: Sequence[Finding], place: str) -> Document:
    """What pytest shows for a case. The first line stands alone in its short summary."""
    items = [] if result.passed else [entries.unnamed_entry(result)]
    for finding in findings:
        entry = entries.finding_entry(replace(finding, case=None))
        items.append(replace(entry, text=Phrase("audit {}", entry.text)))
    return Document(None, [Items(items, "paragraphs"), f"{place}: case `{one_line(result.id, 200)}`"])


def comment_document(report: RunReport, links: Links) -> Document:
    """The pull request's comment, which is also the job summary."""
    return _Comment(report, links).document()


class _Comment:
    """The comment's lists, built in the order of their importance and then set in the order that they are read in."""

    def __init__(self, report: RunReport, links: Links) -> None:
        self._report = report
        self._links = links
        self._item = item = entries.LinkedItems(report, links)
        self._priorities: dict[Items | Grid, int | None] = {}

        results = report.results
        gate = results.gate
        causes = report.agent_edits[:_MOST_CAUSES] if report.regressions or report.cost_remarks else ()
        blocking_findings = set(gate.audit_errors)
        findings = [each for each in results.audit.findings if each not in blocking_findings] if results.audit else []
        renamed = Lazy(_renamed, results.comparison.renamed.items() if results.comparison else ())
        few = _MOST_IN_A_SHORT_LIST

        # The last is dropped first when space runs out.
        rank = self._ranked
        self._problems = rank(Items(Lazy(entries.problem_text, report.run.problems)))
        self._warnings = rank(Items(report.warnings, "warnings"), few)
        self._errors = rank(Items(Lazy(item.error, report.errors)), few)
        self._remarks = rank(Items([*report.cost_remarks, *report.remarks], "paragraphs"), few)
        # Before the regressions, so that even hundreds of those leave room for their likeliest cause.
        self._causes = rank(Items(Lazy(entries.agent_edit_item, causes)))
        self._regressions = rank(Items(Lazy(item.regression, report.regressions), "paragraphs", _MOST_UNFOLDED))
        blocking_failures = report.failures if gate.failures else []
        self._failures = rank(Items(Lazy(item.failure, blocking_failures), "paragraphs", _MOST_UNFOLDED))
        self._audit_errors = rank(Items(Lazy(item.finding, gate.audit_errors)))
        self._accepted = rank(Items(Lazy(item.change, [each for each in report.other_changes if each.accepted])))
        agent_edits = rank(Items(Lazy(entries.agent_edit_item, report.agent_edits[len(causes) :])), few)
        self._folded = {
            "More changes to the agent" if causes else _AGENT_EDITS: agent_edits,
            "Edits to what is expected": rank(Items(Lazy(item.edit, report.edits))),
            "Cases added, removed or edited": rank(self._changes("added", "removed", "edited", "tightened", "relaxed")),
            "Renamed": rank(Items(renamed)),
            "Fixed": rank(self._changes("fixed")),
            "Flaky: flips that repeated trials put down to noise": rank(self._changes("flaky")),
            "Not compared": rank(self._changes("uncompared"), few),
        }
        self._themes = _themes(report, links)
        self._priorities[self._themes] = None
        failing = Items(Lazy(item.brief_failure, [] if gate.failures else report.failures))
        self._folded |= {
            "Failing in another way": rank(self._changes("shifted")),
            "Still failing" if report.is_compared else "Failing": rank(failing),
            "Flakiest cases": rank(Items(Lazy(item.flaky_case, report.flakiest)), 10),
        }
        self._findings = rank(Items(Lazy(item.finding, findings)))

    def _ranked(self, items: Items, most: int | None = None) -> Items:
        self._priorities[items] = most
        return items

    def _changes(self, *kinds: str) -> Items:
        changes = [each for each in self._report.other_changes if each.kind in kinds and not each.accepted]
        return Items(Lazy(self._item.change, changes))

    def document(self) -> Document:
        report = self._report
        links = self._links
        name = Phrase("{} ({})", COMMENT_TITLE, Code(links.name, 60)) if links.name else COMMENT_TITLE
        title = Phrase("{} {}: {}", report.sign, name, report.headline)
        blocks = [*self._in_view(), *self._folded_away()]
        return Document(title, blocks, footer=_footer(report, links), priorities=self._priorities)

    def _in_view(self) -> Iterator[Block]:
        report = self._report
        yield self._warnings
        if unchecked := len(report.run.problems) + len(report.errors):
            these = "these are" if unchecked > 1 else "this is"
            has_no_verdict = report.results.exit_code == 2
            yield f"Nothing can be said about this change until {these} fixed:" if has_no_verdict else "Not checked:"
            yield from (self._problems, self._errors)
        if report.results.cases:
            yield _comment_table(report, self._links)
        yield from report.table_notes
        yield from (self._remarks, self._regressions)
        if self._causes.items:
            yield from (Strong(_AGENT_EDITS), self._causes)
        yield self._failures
        if self._audit_errors.items:
            alarm = Strong("The audit found cases that cannot be trusted.")
            yield from (joined(" ", [alarm, "Correct them; `accept` does not cover these."]), self._audit_errors)
        if self._accepted.items:
            yield from (Strong("Accepted in `sturdy.yml`"), self._accepted)

    def _folded_away(self) -> Iterator[Block]:
        report = self._report
        # Only the regressions that there is room for bring their entries.
        yield replace(_accepts(report, most=0), collects=self._regressions)
        for title, block in self._folded.items():
            if block.items:
                yield Fold(f"{title} ({len(block.items):,})", [block])
        if self._themes.rows:
            title = "By theme, and measurements" if report.measurements else "By theme"
            yield Fold(title, [self._themes, Items(report.measurements)])
        if audit := report.results.audit:
            title = _audit_title(audit, len(self._audit_errors.items))
            yield Fold(title, [_audit_summary(audit), self._findings])
        if report.run.reproduce:
            yield Fold("Run it locally", [Code(report.run.reproduce, 1000)])


def _table(
    report: RunReport, titles: Sequence[Cell], numbers: Sequence[int], alert: str = "", minus: str = "-"
) -> Grid:
    *rows, total = report.rows
    cells = [(row.label, row.base, row.head, row.change(alert, minus)) for row in rows]
    return Grid(["Failure direction", *titles], cells, numbers, (total.label, total.base, total.head))


def _comment_table(report: RunReport, links: Links) -> Grid:
    if report.is_compared and report.run.base:
        return _table(report, [Code(report.run.base.label), links.head_title, "Change"], (1, 2, 3), "🔺 ", "−")
    *rows, total = [(row.label, row.head) for row in report.rows]
    return Grid(["Failure direction", links.head_title], rows, (1,), total)


def _themes(report: RunReport, links: Links) -> Grid:
    base = report.run.base
    on_head = report.run.head.themes()
    sides = [base.themes(), on_head] if base else [on_head]

    def row(theme: str) -> list[Cell]:
        groups = (side.get(theme) for side in sides)
        return [
            Code(theme),
            *(f"{sum(each.passed for each in group)}/{len(group)}" if group else "" for group in groups),
        ]

    header: list[Cell] = ["Theme", Code(base.label), links.head_title] if base else ["Theme", links.head_title]
    return Grid(header, Lazy(row, on_head), (1, 2))


def _renamed(ids: tuple[str, str]) -> Text:
    return Phrase("{} is now {}", *map(Code, ids))


def _accepts(report: RunReport, most: int) -> Listing:
    opening = "# Under your `accept:`" if report.run.rules.accept else "accept:"
    return Listing("Intended? Accept it in `sturdy.yml`", report.accept_lines(most), [opening], "yaml")


def _audit_title(audit: Audit, blocking: int) -> str:
    """Counts the findings that the comment has not shown as blocking."""
    parts = []
    if errors := len(audit.errors) - blocking:
        parts.append(f"{count(errors, 'error')} that {'does' if errors == 1 else 'do'} not block")
    if warnings := len(audit.findings) - len(audit.errors):
        parts.append(count(warnings, "warning"))
    nothing = "no other findings" if blocking else "no findings"
    return f"Audit: {', '.join(parts) or nothing}"


def _audit_summary(audit: Audit) -> str:
    passes = ", ".join(f"`{agent}` {len(ids)}" for agent, ids in audit.agents.items())
    summary = f"Cases that each naive agent passes: {passes}."
    if audit.waived:
        summary += f" Waived: {count(audit.waived, 'warning')}."
    if audit.notes:
        summary += f" `sturdy audit` has {count(len(audit.notes), 'note')}."
    return summary


def _footer(report: RunReport, links: Links) -> Text | None:
    footer: Text = ""
    if commit := links.commit or report.run.head.commit:
        base = report.run.base.commit if report.run.base else None
        footer = "Uncommitted edits" if commit == base and not links.commit else Code(commit[:7])
        if base:
            footer = Phrase("{} against {}", footer, Code(base[:7]))
    if links.run:
        footer = Phrase("{} · {}", footer, Link("Run and full results", links.run))
    return footer or None


def page_document(report: RunReport, links: Links) -> Document:
    """The HTML report: the verdict, every case, and the audit."""
    results = report.results
    most = _MOST_ON_A_PAGE
    blocks: list[Block] = [Items(Lazy(str, report.run.problems[:most])), Items(report.warnings[:most], "warnings")]
    if results.cases:
        blocks.append(_chart(report, links))
    blocks += [*report.table_notes, *report.cost_remarks, *report.remarks[:most]]
    if edits := report.agent_edits:
        listed = Items(Lazy(entries.agent_edit_item, edits[:most]))
        is_cause = results.blocked and len(edits) <= _MOST_CAUSES
        blocks.append(Fold(f"{_AGENT_EDITS} ({len(edits):,})", [listed], is_open=is_cause))
    blocks.append(_accepts(report, most))
    if report.measurements:
        blocks.append(Fold("Measurements", [Items(report.measurements)]))
    if results.cases:
        blocks.append(CaseBrowser(lambda: case_data(report, links)))
    if results.audit:
        blocks += audit_blocks(results.audit, most)
    state = "One shard" if report.run.shard and not results.blocked else STATES[results.exit_code]
    banner = Banner(report.sign, results.exit_code, _subtitle(report, links))
    return Document(f"{state}: {report.headline}", blocks, banner)


def _chart(report: RunReport, links: Links) -> BarChart:
    comparison = report.results.comparison
    if comparison and report.is_compared:
        before, after = comparison.base_counts, comparison.head_counts
        rows = zip(DIRECTIONS, report.rows, strict=False)
        groups = [(row.label, (before[name], after[name]), row.change("▲ ", "−")) for name, row in rows]
        return BarChart((report.base_label, links.head_title), groups)
    counts = report.run.head.counts
    shown = DIRECTIONS_AND_ERROR if counts["error"] else DIRECTIONS
    return BarChart((links.head_title,), [(LABELS[name], (counts[name],), "") for name in shown])


def _subtitle(report: RunReport, links: Links) -> Text:
    results = report.results
    head, base = report.run.head, report.run.base
    parts = [f"{results.passed:,} of {results.total:,} passed"] if results.cases else []
    parts.append(_side_names(head, links.commit or head.commit))
    if base:
        parts.append(f"against {report.base}: {_side_names(base, base.commit, beside=head)}".removesuffix(": "))
    if links.name:
        parts.append(f"`{links.name}`")
    subtitle = " · ".join(filter(None, parts))
    return Phrase("{} · {}", subtitle, Link("The workflow run", links.run)) if links.run else subtitle


def _side_names(side: SideResult, commit: str | None, beside: SideResult | None = None) -> str:
    """A side's agent, model and commit, without what the other side has said already."""
    said = [side.agent.partition(":")[2]]
    if beside:
        said += [beside.agent, model_names(beside)]
    names = [each for each in (side.agent, model_names(side)) if each not in said]
    return ", ".join(f"`{one_line(each, 80)}`" for each in (*names, (commit or "")[:7]) if each)


def annotations_of(report: RunReport) -> Iterator[Annotation]:
    """What to pin to the diff. The most important come first, since the runner shows only ten of each level."""
    folder = report.run.folder
    gate = report.results.gate

    def at(case: Case, level: Level, title: str, *lines: str) -> Annotation:
        return Annotation(level, f"{case.id}: {title}", "\n".join(lines), repository_path(folder, case.file), case.line)

    for problem in report.run.problems:
        yield Annotation("error", "sturdy-action", str(problem), repository_path(folder, problem.file), problem.line)
    for reason, group in report.errors.items():
        yield at(group[0].case, "error", "could not be run", reason)
    for change in report.regressions:
        reasons = change.now.verdict.reasons if change.now else ()
        level: Level = "error" if change.blocking else "warning"
        annotation = at(change.case, level, change.kind, f"{change.id} {report.phrase(change)}", *reasons)
        yield annotation if change.after else annotation._replace(file=None, line=None)
    for result in report.failures if gate.failures else ():
        yield at(result.case, "error", failure_phrase(result.verdict), *result.reasons)
    for cost in report.results.costs:
        if cost.blocking:
            yield Annotation("error", "max-increase", f"{overrun_phrase(cost).capitalize()}.")
    for finding in gate.audit_errors:
        if finding.case:
            yield at(finding.case, "error", finding.rule, finding.message, finding.fix)
    for text in report.warnings:
        yield Annotation("warning", "sturdy-action", text)
