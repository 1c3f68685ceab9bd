"""What there is to say about a run, worded and sorted once. Every report renders this, and adds only its layout."""

from typing import get_args

from msgspec import Struct

from sturdy_action.core import one_line
from sturdy_action.model import CaseResult, Change, ChangeKind, Results, Run

from . import cost_wording, wording
from .delta_table import Row, delta_rows, table_scope


class View(Struct, frozen=True, eq=False):
    results: Results
    # The base's name, and the same as it stands in a sentence.
    base_label: str
    base: str
    sign: str
    headline: str
    warnings: tuple[str, ...]
    remarks: tuple[str, ...]
    # Large changes in cost; and the model, trials, latency and tokens of each side.
    cost_remarks: tuple[str, ...]
    measurements: tuple[str, ...]
    # Whether some case ran on both sides, so that `rows` set the base beside the head.
    is_compared: bool
    rows: tuple[Row, ...]
    movement: str | None
    scope: str | None
    # What happened in each change, to follow its case's id.
    phrases: dict[Change, str]
    # What blocks, or would but for `fail-on: never`, with the worst first; and the changes that are left.
    regressions: tuple[Change, ...]
    other_changes: tuple[Change, ...]
    # Failing cases that no change speaks of.
    failures: tuple[CaseResult, ...]
    # Cases that could not be run, by reason.
    errors: dict[str, list[CaseResult]]
    # The cases that both passed and failed, the most evenly split first.
    flakiest: tuple[CaseResult, ...]

    @property
    def run(self) -> Run:
        return self.results.run


def view_of(results: Results) -> View:
    run, comparison = results.run, results.comparison
    base_label = one_line(run.base.label, 60) if run.base else ""
    base = f"`{base_label}`" if run.base else "the base"
    sign, headline = wording.headline(results, base)
    worst = sorted((change for change in results.changes if change.blocking or change.is_regression), key=_severity)
    news = () if run.first_run else results.changes  # on a first run every case is new
    told = {change.after for change in news if change.kind != "weakened"}
    failing = [result for result in results.cases if result.direction != "pass"]
    errors: dict[str, list[CaseResult]] = {}
    for result in (result for result in failing if result.direction == "error"):
        errors.setdefault("".join(result.reasons[:1]), []).append(result)
    mixed = [result for result in results.cases if len(result.trials) > 1 and 0 < result.passes < len(result.trials)]
    return View(
        results=results,
        base_label=base_label,
        base=base,
        sign=sign,
        headline=headline,
        warnings=(*wording.warnings(results, base), *cost_wording.budget_warnings(results)),
        remarks=tuple(wording.remarks(results, base)),
        cost_remarks=tuple(cost_wording.cost_remarks(results, base)),
        measurements=tuple(cost_wording.measurements(run, base)),
        is_compared=bool(comparison and comparison.compared),
        rows=delta_rows(results),
        movement=wording.movement(results.changes),
        scope=table_scope(results),
        phrases={change: wording.change_phrase(change, base) for change in results.changes},
        regressions=tuple(worst),
        other_changes=tuple(change for change in news if not (change.blocking or change.is_regression)),
        failures=tuple(result for result in failing if result.direction != "error" and result not in told),
        errors=errors,
        flakiest=tuple(sorted(mixed, key=lambda result: abs(result.passes / len(result.trials) - 0.5))),
    )


def _severity(change: Change) -> tuple[int, bool, bool]:
    """By kind, with over-calls and critical cases first."""
    return get_args(ChangeKind).index(change.kind), change.outcome != "over_call", not change.case.critical
