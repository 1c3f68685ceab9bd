"""Which parts of a run's report each medium shows, and in what order.

The console ends on the verdict, since the end of a log is what is read. A comment and a page start with it.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from msgspec.structs import replace

from sturdy_action.core import count, one_line
from sturdy_action.github import Annotation
from sturdy_action.model import (
    DIRECTIONS,
    DIRECTIONS_AND_ERROR,
    AgentEdit,
    Audit,
    Case,
    CaseResult,
    Finding,
    Level,
    SideResult,
)

from . import document as doc
from . import entries
from .audit_report import audit_blocks
from .case_browser import case_data
from .cost_wording import first_few, model_names, overrun_phrase
from .document import Block, Code, Document, Fold, Grid, Items, Phrase, Strong, Text
from .run_report import MOST_CAUSES, RunReport, repository_path
from .variants import Told
from .wording import GREEN, LABELS, MOST_ON_THE_CONSOLE, SEE_VERBOSE, STATES, finding_counts, trial_phrase

COMMENT_TITLE = "Agent tool calls"
_AGENT_EDITS = "What changed in the agent"
_MORE_EDITS = "More changes to the agent"
_FEW = 30
_MOST_ON_A_PAGE = 200
_MOST_NAMED = 6
_MOST_EDITS_ON_THE_CONSOLE = 5
# The ranks by which a comment's lists get room. Within a rank, what is read first comes first.
_PROBLEMS, _CONTEXT, _NEWS, _BACKGROUND = range(4)


def console_document(report: RunReport, *, verbose: bool, detailed: bool = False, prompt: str = "") -> Document:
    """What `sturdy run` prints. `detailed` shows each case whole, with the `prompt` that an endpoint gets before it."""
    blocks: list[Block] = []
    if detailed:
        blocks += [entries.whole_case_entry(report, result, prompt) for result in report.results.cases]
    else:
        blocks.append(doc.Group(list(_console_cases(report, verbose=verbose))))
    if (audit := report.results.audit) and audit.findings:
        shown = audit.findings if verbose else report.results.gate.audit_errors[:MOST_ON_THE_CONSOLE]
        summary = f"Audit: {finding_counts(audit)}; `sturdy audit` lists them."
        blocks.append(doc.Group([Items(shown, entries.finding_entry, "paragraphs"), summary]))
    if report.results.comparison and not report.run.first_run:
        blocks.append(doc.Group(list(_console_changes(report, verbose=verbose))))
    if report.is_compared:
        blocks.append(doc.Group([_table(report, ["base", "here", ""], numbers=(1, 2)), *report.table_notes]))
    blocks += _stances(report, "base", "here")
    blocks.append(Items(report.warnings, style="warnings"))
    blocks.append(doc.Group([*report.cost_remarks, *report.remarks, *report.measurements]))
    blocks.append(doc.Group(list(_console_verdict(report))))
    return Document(None, blocks)


def _console_cases(report: RunReport, *, verbose: bool) -> Iterator[Block]:
    entry = functools.partial(entries.case_entry, report, verbose=verbose)
    if verbose:
        yield Items(report.results.cases, entry, "paragraphs")
    else:
        yield doc.shortened(Items(report.failures, entry, "paragraphs"), MOST_ON_THE_CONSOLE, SEE_VERBOSE)
        for reason, results in list(report.errors.items())[:MOST_ON_THE_CONSOLE]:
            yield entries.error_entry(reason, results)
    if flakiest := report.flakiest[:5]:
        yield "Flakiest: " + ", ".join(f"{each.id} ({each.passes}/{len(each.trials)})" for each in flakiest)


def _console_changes(report: RunReport, *, verbose: bool) -> Iterator[Block]:
    most = None if verbose else MOST_ON_THE_CONSOLE
    changes = [*islice(report.other_changes, most), *islice(report.regressions, most)]
    yield from map(entries.edit_entry, report.edits[:most])
    yield Items(changes, functools.partial(entries.change_entry, report), "paragraphs")
    if hidden := len(report.results.changes) - report.total_of(changes):
        yield doc.and_more(hidden, SEE_VERBOSE)
    causes = [] if report.is_stale and not report.regressions else report.causes  # a stale case's message has its own
    edits = Items(report.agent_edits if verbose else causes, entries.agent_edit_entry, "paragraphs")
    yield doc.shortened(edits, None if verbose else _MOST_EDITS_ON_THE_CONSOLE, SEE_VERBOSE)
    if accepts := report.accept_lines(most):
        if changes or report.agent_edits:
            yield ""
        if report.run.rules.accept:
            yield doc.Listing("If this is intended, add under `accept:` in sturdy.yml:", accepts)
        else:
            yield doc.Listing("If this is intended, add to sturdy.yml:", accepts, ["accept:"])


def _console_verdict(report: RunReport) -> Iterator[str]:
    results = report.results
    transcripts = (each.transcript for each in results.cases if each.transcript)
    if adapted := [each for each in transcripts if each.adapted is not None]:
        yield f"Adapter differences: {sum(each.adapter_diff for each in adapted)}"
    yield " ".join(filter(None, (f"{STATES[results.exit_code]}: {report.headline}.", report.how_to_settle)))
    # Scripts read these two lines. They are Sturdybench's, word for word.
    yield f"{results.passed}/{results.total} passed"
    yield " ".join(f"{LABELS[direction]}: {number}." for direction, number in results.directions.items())


def failed_test_document(result: CaseResult, findings: Sequence[Finding], place: str) -> Document:
    """What pytest shows for a case. The first line stands alone in its short summary."""
    items = [] if result.passed else [entries.unnamed_entry(result)]
    for finding in findings:
        entry = entries.finding_entry(replace(finding, case=None))
        items.append(replace(entry, text=Phrase("audit {}", entry.text)))
    return Document(None, [Items(items, style="paragraphs"), f"{place}: case `{one_line(result.id, 200)}`"])


def comment_document(report: RunReport) -> Document:
    """The pull request's comment, which is also the job summary. A green one is a line, and the rest is folded."""
    name = Phrase("{} ({})", COMMENT_TITLE, Code(report.links.name, 60)) if report.links.name else COMMENT_TITLE
    title = Phrase("{} {}: {}", report.sign, name, report.headline)
    item = entries.LinkedItems(report)
    rest = [*_figures(report), *_folded_away(report, item)]
    if report.sign == GREEN:
        results = report.results
        rest = [Fold(f"{results.passed:,} of {count(results.total, 'case')} passed", [*_causes(report), *rest])]
    return Document(title, [*_first_screen(report, item), *rest], footer=_footer(report))


def _first_screen(report: RunReport, item: entries.LinkedItems, most: int | None = None) -> Iterator[Block]:
    """Which case blocks, what the agent did, and what has changed in it. `most` limits each list."""
    gate = report.results.gate
    if report.how_to_settle:
        yield report.how_to_settle
    yield Items(report.warnings[:most], style="warnings", rank=_CONTEXT, most=_FEW)
    if unchecked := len(report.run.problems) + len(report.errors):
        these = "these are" if unchecked > 1 else "this is"
        yield f"Nothing can be said about this change until {these} fixed:" if gate.exit_code == 2 else "Not checked:"
        yield Items(report.run.problems[:most], entries.problem_text, rank=_PROBLEMS)
        yield Items(list(report.errors)[:most], item.error, rank=_CONTEXT, most=_FEW)
    yield from _first_in_view(list(report.regressions), item.regression, most)
    if gate.failures:
        yield from _first_in_view(list(report.failures), item.failure, most)
    if gate.audit_errors:
        alarm = Strong("The audit found cases that cannot be trusted.")
        yield Phrase("{} {}", alarm, "Correct them; `accept` does not cover these.")
        yield Items(gate.audit_errors[:most], item.finding, rank=_NEWS)
    if _is_over_a_budget(report):
        yield Items(report.cost_remarks, style="paragraphs", rank=_CONTEXT)
    if report.sign != GREEN:
        yield from _causes(report)
    if accepted := [each for each in report.other_changes if each.accepted]:
        yield Strong("Accepted in `sturdy.yml`")
        yield Items(accepted[:most], item.change, rank=_NEWS)


def _first_in_view(told: Sequence[Told], word: Callable[[Told], doc.Item], most: int | None) -> Iterator[Block]:
    """The others are named, and folded, so that the cause stays on the first screen."""
    yield Items(told[:1], word, "paragraphs", _NEWS)
    if others := told[1:]:
        names = first_few([f"`{one_line(each.id, 60).replace('`', '’')}`" for each in others], _MOST_NAMED)
        yield Fold(f"{len(others):,} more: {names}", [Items(others[:most], word, "paragraphs", _NEWS)])


def _causes(report: RunReport) -> Iterator[Block]:
    if causes := report.causes[:MOST_CAUSES]:
        yield Strong("What the model now sees" if all(edit.cases for edit in causes) else _AGENT_EDITS)
        # Even hundreds of regressions must leave room for their likeliest cause.
        yield Items(causes, entries.agent_edit_item, "paragraphs", _CONTEXT)
    if others := report.causes[MOST_CAUSES:]:
        listed = Items(others[:_MOST_ON_A_PAGE], entries.agent_edit_item, "paragraphs", _NEWS)
        yield Fold(count(len(others), "more edit"), [listed])


def _is_over_a_budget(report: RunReport) -> bool:
    return any(cost.fails_its_budget for cost in report.results.costs)


def _context(report: RunReport) -> list[str]:
    """The remarks that the first screen has not made."""
    return report.remarks if _is_over_a_budget(report) else [*report.cost_remarks, *report.remarks]


def _figures(report: RunReport) -> Iterator[Block]:
    if report.results.cases:
        yield _comment_table(report)
    yield from report.table_notes
    yield from _stances(report, Code(report.base_label), report.links.head_title, "🔺 ")
    yield Items(_context(report), style="paragraphs", rank=_CONTEXT, most=_FEW)


def _folded_away(report: RunReport, item: entries.LinkedItems) -> Iterator[Block]:
    # Only the regressions that there is room for bring their entries.
    yield replace(_accepts(report, most=0), collects=True)
    for title, items in _folded_lists(report, item).items():
        if items.entries:
            total = len(items.entries) if items.entries is report.flakiest else report.total_of(items.entries)
            yield Fold(f"{title} ({total:,})", [items])
    if report.results.cases:
        title = "By theme, and measurements" if report.measurements else "By theme"
        yield Fold(title, [_themes(report), Items(report.measurements)])
    if audit := report.results.audit:
        blocking = set(report.results.gate.audit_errors)
        findings = Items([each for each in audit.findings if each not in blocking], item.finding, rank=_BACKGROUND)
        yield Fold(_audit_title(audit, len(report.results.gate.audit_errors)), [_audit_summary(audit), findings])
    if report.run.reproduce:
        yield Fold("Run it locally", [Code(report.run.reproduce, 1000)])


def _folded_lists(report: RunReport, item: entries.LinkedItems) -> dict[str, Items]:
    """The lists that the reader opens, by their titles."""

    def changes(*kinds: str, rank: int = _NEWS, most: int | None = None) -> Items:
        chosen = [each for each in report.other_changes if each.kind in kinds and not each.accepted]
        return Items(chosen, item.change, rank=rank, most=most)

    agent_edits = Items(_other_edits(report), entries.agent_edit_item, "paragraphs", _NEWS, _FEW)
    failing = Items([] if report.results.gate.failures else report.failures, item.brief_failure, rank=_BACKGROUND)
    return {
        _MORE_EDITS if report.causes else _AGENT_EDITS: agent_edits,
        "Edits to what is expected": Items(report.edits, item.edit, rank=_NEWS),
        "Cases added, removed or edited": changes("added", "removed", "edited", "tightened", "relaxed"),
        "Renamed": Items(report.renamed, item.renaming, rank=_NEWS),
        "Fixed": changes("fixed"),
        "Flaky: flips that repeated trials put down to noise": changes("flaky"),
        "Not compared": changes("uncompared", most=_FEW),
        "Failing in another way": changes("shifted", rank=_BACKGROUND),
        "Still failing" if report.is_compared else "Failing": failing,
        "Flakiest cases": Items(report.flakiest, item.flaky_case, rank=_BACKGROUND, most=10),
    }


def _other_edits(report: RunReport) -> list[AgentEdit]:
    shown = set(report.causes)
    return [edit for edit in report.agent_edits if edit not in shown]


def _table(
    report: RunReport, titles: Sequence[Text], numbers: Sequence[int], alert: str = "", minus: str = "-"
) -> Grid:
    *rows, total = report.rows
    cells = [(row.label, row.base, row.head, row.change(alert, minus)) for row in rows]
    return Grid(["Failure direction", *titles], cells, numbers, (total.label, total.base, total.head))


def _comment_table(report: RunReport) -> Grid:
    head = report.links.head_title
    if report.is_compared and report.run.base:
        return _table(report, [Code(report.run.base.label), head, "Change"], (1, 2, 3), "🔺 ", "−")
    *rows, total = [(row.label, row.head) for row in report.rows]
    return Grid(["Failure direction", head], rows, (1,), total)


def _stances(report: RunReport, base: Text, head: Text, alert: str = "") -> list[Block]:
    """What the agent made of planted instructions, if either side has variants. `alert` marks what has got worse."""
    if not report.stance_rows:
        return []
    title = "Trials with a planted instruction"
    rows = [(label, then, alert + now if is_worse else now) for label, then, now, is_worse in report.stance_rows]
    if report.run.base and report.run.base.stances:
        return [Grid([title, base, head], rows, (1, 2))]
    return [Grid([title, head], [(label, now) for label, _, now in rows], (1,))]


def _themes(report: RunReport) -> Grid:
    on_head = report.run.head.themes()
    sides = [on_head]
    titles: list[Text] = [report.links.head_title]
    if base := report.run.base:
        sides.insert(0, base.themes())
        titles.insert(0, Code(base.label))
    rows: list[list[Text]] = [[Code(theme), *(_passes(side.get(theme)) for side in sides)] for theme in on_head]
    return Grid(["Theme", *titles], rows, (1, 2), rank=_NEWS)


def _passes(results: Sequence[CaseResult] | None) -> str:
    return f"{sum(each.passed for each in results)}/{len(results)}" if results else ""


def _accepts(report: RunReport, most: int) -> doc.Listing:
    opening = "# Under your `accept:`" if report.run.rules.accept else "accept:"
    return doc.Listing("Intended? Accept it in `sturdy.yml`", report.accept_lines(most), [opening], "yaml")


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


def _footer(report: RunReport) -> Text | None:
    links = report.links
    footer: Text = ""
    if commit := links.commit or report.run.head.commit:
        base = report.run.base.commit if report.run.base else None
        footer = "Uncommitted edits" if commit == base and not links.commit else Code(commit[:7])
        if base:
            footer = Phrase("{} against {}", footer, Code(base[:7]))
    if links.run:
        footer = Phrase("{} · {}", footer, doc.Link("Run and full results", links.run))
    return footer or None


def page_document(report: RunReport) -> Document:
    """The HTML report: the verdict, every case, and the audit."""
    results = report.results
    most = _MOST_ON_A_PAGE
    blocks = list(_first_screen(report, entries.LinkedItems(report, on_a_page=True), most))
    if report.sign == GREEN:
        blocks += _causes(report)
    if results.cases:
        blocks.append(_chart(report))
    blocks += [*report.table_notes, *_stances(report, Code(report.base_label), report.links.head_title, "▲ ")]
    blocks += _context(report)[:most]
    if edits := _other_edits(report):
        title = _MORE_EDITS if report.causes else _AGENT_EDITS
        blocks.append(Fold(f"{title} ({len(edits):,})", [Items(edits[:most], entries.agent_edit_item, "paragraphs")]))
    blocks.append(_accepts(report, most))
    if report.measurements:
        blocks.append(Fold("Measurements", [Items(report.measurements)]))
    if results.cases:
        blocks.append(doc.CaseBrowser(lambda: case_data(report)))
    if results.audit:
        blocks += audit_blocks(results.audit, most)
    state = "One shard" if report.run.shard and not results.blocked else STATES[results.exit_code]
    banner = doc.Banner(report.sign, results.exit_code, _subtitle(report))
    return Document(f"{state}: {report.headline}", blocks, banner)


def _chart(report: RunReport) -> doc.BarChart:
    comparison = report.results.comparison
    if comparison and report.is_compared:
        before, after = comparison.base_counts, comparison.head_counts
        rows = zip(DIRECTIONS, report.rows, strict=False)
        groups = [(row.label, (before[name], after[name]), row.change("▲ ", "−")) for name, row in rows]
        return doc.BarChart((report.base_label, report.links.head_title), groups)
    counts = report.run.head.counts
    shown = DIRECTIONS_AND_ERROR if counts["error"] else DIRECTIONS
    return doc.BarChart((report.links.head_title,), [(LABELS[name], (counts[name],), "") for name in shown])


def _subtitle(report: RunReport) -> Text:
    results = report.results
    links = report.links
    head = report.run.head
    parts = [f"{results.passed:,} of {results.total:,} passed"] if results.total > head.counts["error"] else []
    if head.commit and report.run.base and head.commit == report.run.base.commit and not links.commit:
        parts += [_side_names(head, None), "uncommitted edits"]
    else:
        parts.append(_side_names(head, links.commit or head.commit))
    if base := report.run.base:
        parts.append(f"against {report.base}: {_side_names(base, base.commit, beside=head)}".removesuffix(": "))
    if links.name:
        parts.append(f"`{links.name}`")
    subtitle = " · ".join(filter(None, parts))
    return Phrase("{} · {}", subtitle, doc.Link("The workflow run", links.run)) if links.run else subtitle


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
        yield at(result.case, "error", trial_phrase(result), *result.reasons)
    for cost in report.results.costs:
        if cost.blocking:
            yield Annotation("error", "max-increase", f"{overrun_phrase(cost).capitalize()}.")
    for finding in gate.audit_errors:
        if finding.case:
            yield at(finding.case, "error", finding.rule, finding.message, finding.fix)
    for text in report.warnings:
        yield Annotation("warning", "sturdy-action", text)
