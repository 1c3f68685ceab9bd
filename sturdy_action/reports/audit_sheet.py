"""The audit and the coverage, as blocks."""

from sturdy_action.core import clip, count
from sturdy_action.model import Audit, Finding

from .sheet import Block, Bullets, Code, Grid, Heading, Sheet
from .wording import finding_counts

_MOST_IDS = 10


def audit_sheet(audit: Audit, total: int) -> Sheet:
    return Sheet(f"Audit of {count(total, 'case')}: {finding_counts(audit)}", audit_blocks(audit))


def audit_blocks(audit: Audit, most: int | None = None) -> list[Block]:
    findings = (*audit.findings, *audit.notes)
    hidden = len(findings) - len(findings[:most])
    naive = [
        (
            Code(agent),
            f"{len(ids):,}",
            ", ".join(f"`{clip(each, 60)}`" for each in ids[:_MOST_IDS]) + ", …" * (len(ids) > _MOST_IDS),
        )
        for agent, ids in audit.agents.items()
    ]
    least_first = sorted(audit.coverage.items(), key=lambda row: min(row[1].must_call, row[1].must_not_call))
    coverage = [(Code(name), f"{each.must_call:,}", f"{each.must_not_call:,}") for name, each in least_first]
    return [
        Heading("Audit"),
        f"The audit tests the cases. It found {finding_counts(audit)} and {count(len(audit.notes), 'note')}.",
        Bullets(
            [*map(_finding, findings[:most]), *[f"… and {hidden:,} more; `sturdy audit` lists all."] * bool(hidden)]
        ),
        Grid(("Naive agent", "Passes", "Cases"), naive, (1,)),
        Heading("Coverage"),
        "For each tool, the cases that need a call and those that rule one out. The least covered come first.",
        Grid(("Tool", "Must call", "Must not call"), coverage, (1, 2)),
    ]


def _finding(finding: Finding) -> str:
    case = finding.case
    where = f" in `{clip(case.id, 200)}` (`{case.file}:{case.line}`)" if case else ""
    reply = f" Reply: `{clip(finding.reply, 200)}`." if finding.reply else ""
    return f"{finding.level.capitalize()} `{finding.rule}`{where}: {finding.message}{reply} {finding.fix}"
