"""What a Markdown report lists, in the order of importance. The last is dropped first when space runs out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from sturdy_action.compare import Change
from sturdy_action.grading import CaseResult
from sturdy_action.results import Results

from .wording import remarks, warnings

_KIND_ORDER = ("regressed", "masked", "shifted", "edited", "weakened", "removed", "added", "uncompared", "tightened")
_MOST_SHORT_LISTS = 30
_MOST_FLAKIEST = 10


class Section(NamedTuple):
    # The macro in items.md.j2 that renders one item.
    macro: str
    items: Sequence[Any]
    most: int | None = None


def regressions(results: Results) -> list[Change]:
    """What blocks, or would but for `fail-on: never`: by kind, with over-calls and critical cases first."""
    changes = results.comparison.changes if results.comparison else []
    found = [change for change in changes if change.blocking or change.is_regression]
    return sorted(
        found,
        key=lambda change: (_KIND_ORDER.index(change.kind), change.outcome != "over_call", not change.case.critical),
    )


def errors_by_reason(results: Results) -> list[tuple[str, list[CaseResult]]]:
    groups: dict[str, list[CaseResult]] = {}
    for result in results.run.head.results:
        if result.verdict.direction == "error":
            groups.setdefault("".join(result.verdict.reasons[:1]), []).append(result)
    return list(groups.items())


def other_failures(results: Results) -> list[CaseResult]:
    """Failing cases that no change speaks of."""
    changes = results.comparison.changes if results.comparison and not results.run.first_run else []
    told = {change.after for change in changes if change.kind != "weakened"}
    results_of_head = results.run.head.results
    return [each for each in results_of_head if each.verdict.direction not in ("pass", "error") and each not in told]


def sections(results: Results) -> dict[str, Section]:
    run, audit, comparison, gate = results
    worst, failing = regressions(results), other_failures(results)
    listed = set(worst)
    rest = [] if run.first_run or not comparison else [change for change in comparison.changes if change not in listed]
    accepted, rest = [each for each in rest if each.accepted], [each for each in rest if not each.accepted]
    of_suite = ("added", "removed", "edited", "tightened", "relaxed")
    blocking_findings = set(gate.audit_errors)
    base_themes = run.base.themes() if run.base else {}
    return {
        "problems": Section("problem", run.problems),
        "warnings": Section("sentence", list(warnings(results)), _MOST_SHORT_LISTS),
        "errors": Section("error", errors_by_reason(results), _MOST_SHORT_LISTS),
        "remarks": Section("sentence", list(remarks(results)), _MOST_SHORT_LISTS),
        "regressions": Section("regression", worst),
        "failures": Section("failure", failing if gate.failures else []),
        "audit_errors": Section("finding", gate.audit_errors),
        "accepted": Section("change", accepted),
        "edits": Section("edit", comparison.edits if comparison else []),
        "suite": Section("change", [change for change in rest if change.kind in of_suite]),
        "renamed": Section("rename", list(comparison.renamed.items()) if comparison else []),
        "fixed": Section("change", [change for change in rest if change.kind == "fixed"]),
        "flaky": Section("change", [change for change in rest if change.kind == "flaky"]),
        "uncompared": Section("change", [change for change in rest if change.kind == "uncompared"], _MOST_SHORT_LISTS),
        "themes": Section("theme", [(name, each, base_themes.get(name)) for name, each in run.head.themes().items()]),
        "shifted": Section("change", [change for change in rest if change.kind == "shifted"]),
        "failing": Section("brief_failure", [] if gate.failures else failing),
        "flakiest": Section("flaky_case", run.head.flakiest(), _MOST_FLAKIEST),
        "findings": Section(
            "finding", [each for each in audit.findings if each not in blocking_findings] if audit else []
        ),
    }
