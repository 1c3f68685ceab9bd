"""The reports of `sturdy audit`: the findings, what each naive agent passes, and each tool's coverage."""

from collections.abc import Iterable, Sequence

from sturdy_action.core import clip, count, one_line, redacted_json
from sturdy_action.model import Audit, Case, Finding
from sturdy_action.store import audit_document

from .document import (
    Block,
    Cell,
    Code,
    Document,
    Fold,
    Grid,
    Group,
    Heading,
    Items,
    Phrase,
    Strong,
    Text,
    joined,
    shortened,
)
from .entries import finding_entry, finding_text
from .html.page import render_html
from .junit import render_audit_junit
from .markdown import render_markdown
from .wording import MOST_ON_THE_CONSOLE, SEE_VERBOSE, finding_counts

AUDIT_TITLE = "Audit of"
_AGENT_COLUMNS = ("Naive agent", "Passes", "Cases")
_TOOL_COLUMNS = ("Tool", "Must call", "Must not call")
_MOST_NOTES = 10
_MOST_IDS_ON_A_PAGE = 10


def audit_console_document(audit: Audit, total: int, *, verbose: bool) -> Document:
    notes = audit.notes if verbose else audit.notes[:_MOST_NOTES]
    findings: list[Block] = [Items((*audit.findings, *notes), finding_entry, "paragraphs")]
    if hidden := len(audit.notes) - len(notes):
        findings.append(f"... and {count(hidden, 'more note')}; {SEE_VERBOSE}.")
    blocks: list[Block] = [Group(findings)]
    if rows := [(one_line(name, 100), str(must), str(must_not)) for name, must, must_not in _least_covered(audit)]:
        coverage = Grid(_TOOL_COLUMNS, rows, (1, 2), widest=50)
        blocks.append(shortened(coverage, None if verbose else MOST_ON_THE_CONSOLE, SEE_VERBOSE))
    passes = []
    for agent, ids in audit.agents.items():
        line = f"{agent:<8} passes {len(ids):,} of {total:,}"
        passes.append(f"{line}: {_first(ids, MOST_ON_THE_CONSOLE, '...')}" if ids else line)
    return Document(None, [*blocks, Group([*passes, f"{_title(total, finding_counts(audit))}."])])


def audit_file(name: str, audit: Audit, cases: Sequence[Case], *, strict: bool) -> Iterable[str]:
    """The audit in the format that a file's name ends in."""
    name = name.lower()
    if name.endswith(".json"):
        return redacted_json({"total": len(cases), "audit": audit_document(audit)}) + "\n"
    if name.endswith(".md"):
        return render_markdown(_markdown_document(audit, len(cases)))
    if name.endswith(".html"):
        return render_html(Document(_title(len(cases), finding_counts(audit)), audit_blocks(audit)))
    return render_audit_junit(audit, cases, strict=strict)


def _markdown_document(audit: Audit, total: int) -> Document:
    passes: list[list[Cell]] = [
        [Code(agent), str(len(ids)), joined(", ", list(map(Code, ids)))] for agent, ids in audit.agents.items()
    ]
    coverage = [(Code(name), str(must), str(must_not)) for name, must, must_not in _least_covered(audit)]
    findings = Items((*audit.findings, *audit.notes), finding_text)
    title = _title(total, finding_counts(audit, with_waived=False))
    grids = [Grid(_AGENT_COLUMNS, passes, (1,)), Grid(_TOOL_COLUMNS, coverage, (1, 2))]
    return Document(title, [*_without_a_case(audit), *grids, findings])


def audit_blocks(audit: Audit, most: int | None = None) -> list[Block]:
    """The audit on a page, which may be a run's."""
    passes = []
    for agent, ids in audit.agents.items():
        names = [f"`{clip(each, 60)}`" for each in ids[: _MOST_IDS_ON_A_PAGE + 1]]
        passes.append((Code(agent), f"{len(ids):,}", _first(names, _MOST_IDS_ON_A_PAGE, "…")))
    coverage = [(Code(name), f"{must:,}", f"{must_not:,}") for name, must, must_not in _least_covered(audit)]
    notes = [Fold(count(len(audit.notes), "note"), _listed(audit.notes, most))] if audit.notes else []
    return [
        Heading("Coverage"),
        *_without_a_case(audit),
        "For each tool, the cases that need a call and those that rule one out. The least covered come first.",
        Grid(_TOOL_COLUMNS, coverage, (1, 2)),
        Heading("Audit"),
        f"The audit tests the cases. It found {finding_counts(audit)}.",
        *_listed(audit.findings, most),
        *notes,
        Grid(_AGENT_COLUMNS, passes, (1,)),
    ]


def _listed(findings: Sequence[Finding], most: int | None) -> list[Block]:
    return [shortened(Items(findings, finding_text), most, "`sturdy audit` lists all")]


def _without_a_case(audit: Audit) -> list[Text]:
    """A sentence that names the tools which no case needs and none rules out, if there are any."""
    names: list[Text] = [Code(name, 100) for name, must, must_not in _least_covered(audit) if not must + must_not]
    if not names:
        return []
    shown = [*names[:MOST_ON_THE_CONSOLE], "…"] if names[MOST_ON_THE_CONSOLE:] else names
    return [Phrase("{} {}", Strong(f"No case tests {count(len(names), 'tool')}:"), joined(", ", shown))]


def _title(total: int, counts: str) -> str:
    return f"{AUDIT_TITLE} {count(total, 'case')}: {counts}"


def _least_covered(audit: Audit) -> list[tuple[str, int, int]]:
    """Each tool, with the cases that need a call and those that rule one out."""
    rows = [(name, each.must_call, each.must_not_call) for name, each in audit.coverage.items()]
    return sorted(rows, key=lambda row: (min(row[1:]), max(row[1:])))


def _first(names: list[str], most: int, ellipsis: str) -> str:
    return ", ".join([*names[:most], ellipsis] if len(names) > most else names)
