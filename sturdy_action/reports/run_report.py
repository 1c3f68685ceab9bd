"""What there is to say about a run, chosen, sorted and worded once for all its reports."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Literal, NamedTuple, get_args
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import astuple

from sturdy_action.checks import checklist, verdict_on
from sturdy_action.core import one_line
from sturdy_action.model import (
    DIRECTIONS,
    Case,
    CaseResult,
    Change,
    ChangeKind,
    Direction,
    Results,
    Trial,
    count_with_silent,
)

from . import cost_wording, wording
from .settling import how_to_settle
from .variants import folded, stance_rows
from .wording import LABELS

# On the first screen.
MOST_CAUSES = 3

Subject = Literal["pull_request", "commit", "checkout"]


class Links(NamedTuple):
    """Where a report points to. These come from the runner's environment, never from a results file."""

    # Such as https://github.com/owner/name.
    repository: str = ""
    run: str = ""
    # The commit that a reviewer knows: a pull request's head, not its test merge.
    commit: str = ""
    # Tells apart several reports on one pull request.
    name: str = ""
    subject: Subject = "checkout"
    # For the command that runs one case again. None where only a results file is at hand.
    flags: tuple[str, ...] | None = None

    @property
    def head_title(self) -> str:
        return {"pull_request": "This PR", "commit": "This commit", "checkout": "Here"}[self.subject]


NO_LINKS = Links()


def repository_path(folder: str, file: str | None) -> str | None:
    path = posixpath.normpath(posixpath.join(folder, file or ""))
    return None if not file or path.startswith(("/", "../")) or len(path) > 1000 else path


class Row(Struct, frozen=True):
    """A row of the table of failures by direction."""

    label: str
    base: str
    head: str
    # The two parts of the change.
    firm: int = 0
    noise: int = 0
    # A pooled test found a loss.
    beyond_noise: bool = False

    def change(self, alert: str = "", minus: str = "-") -> str:
        """The change in words. `alert` goes before a change for the worse."""
        if self.beyond_noise:
            return f"{alert}beyond noise"
        parts = []
        if self.firm:
            parts.append(f"{minus}{-self.firm:,}" if self.firm < 0 else f"{alert}+{self.firm:,}")
        if self.noise:
            parts.append(f"{minus if self.noise < 0 else '+'}{abs(self.noise):,} within noise")
        return ", and ".join(parts)


class RunReport:
    """The parts of a run's report. `outlines` sets them in the order that each medium shows them in."""

    def __init__(self, results: Results, links: Links = NO_LINKS) -> None:
        self.results = results
        self.run = run = results.run
        self.links = links
        comparison = results.comparison
        # The base's name, and the same as it stands in a sentence.
        self.base_label = one_line(run.base.label, 60) if run.base else ""
        self.base = f"`{self.base_label}`" if run.base else "the base"

        self.sign, self.headline = wording.headline(results, self.base)
        self.warnings = [*wording.warnings(results, self.base), *cost_wording.budget_warnings(results)]
        self.remarks = list(wording.remarks(results, self.base))
        self.cost_remarks = list(cost_wording.cost_remarks(results, self.base))
        self.measurements = list(cost_wording.measurements(run, self.base))

        # Whether some case ran on both sides, so that the rows set the base beside the head.
        self.is_compared = bool(comparison and comparison.compared)
        self.rows = _rows(results)
        self.stance_rows = stance_rows(run)
        self.table_notes = list(filter(None, (wording.movement(results), wording.table_scope(results))))
        self.how_to_settle = how_to_settle(results)

        news = () if run.first_run else results.changes  # on a first run every case is new
        # What blocks, or would but for `fail-on: never`, with the worst first; and the changes that are left.
        # Each has the variants that fold under it.
        self.regressions = folded(sorted(filter(_is_regression, results.changes), key=_severity))
        self.other_changes = folded(change for change in news if not _is_regression(change))
        self.renamed = comparison.renamed if comparison else {}
        self.edits = comparison.edits if comparison else ()
        self.agent_edits = comparison.agent_edits if comparison else ()
        self.is_stale = any(result.cause == "stale" for result in results.cases)
        # The edits that a reader should see: those that reached the model, or else all if something got worse.
        sent = [edit for edit in self.agent_edits if edit.cases]
        self.causes = sent or list(self.agent_edits if self.regressions or self.cost_remarks else ())

        # Failing cases that no change speaks of; and cases that could not be run, by reason.
        failures = []
        self.errors: dict[str, list[CaseResult]] = {}
        told = {change.after for change in news if change.kind != "weakened"}
        for result in results.cases:
            if result.direction == "error":
                self.errors.setdefault("".join(result.reasons[:1]), []).append(result)
            elif not result.passed and result not in told:
                failures.append(result)
        self.failures = folded(failures)
        # The cases that both passed and failed, the most evenly split first.
        mixed = [each for each in results.cases if len(each.trials) > 1 and 0 < each.passes < len(each.trials)]
        self.flakiest = sorted(mixed, key=lambda result: abs(result.passes / len(result.trials) - 0.5))

    def phrase(self, change: Change) -> str:
        """What happened, to follow the case's id."""
        return wording.change_phrase(change, self.base)

    def folded_under(self, item: object) -> Sequence[Change | CaseResult]:
        if isinstance(item, Change):
            return self.regressions.get(item) or self.other_changes.get(item, ())
        return self.failures.get(item, ()) if isinstance(item, CaseResult) else ()

    def total_of(self, items: Iterable[object]) -> int:
        """With all that is folded under them."""
        return sum(1 + len(self.folded_under(item)) for item in items)

    def url_of(self, case: Case, *, at_base: bool = False) -> str:
        """The address of the case's file, if it has one."""
        side = self.run.base if at_base else self.run.head
        if self.links.repository and side and side.commit and (path := repository_path(self.run.folder, case.file)):
            return f"{self.links.repository}/blob/{side.commit}/{quote(path, errors='replace')}"
        return ""

    def accept_lines(self, most: int | None) -> list[str]:
        """The `accept` entries that would let the overruns and the first regressions through."""
        lines = (line for change in islice(self.regressions, most) for line in self.accept_lines_for(change))
        return [*cost_wording.cost_accept_lines(self.results), *lines]

    def accept_lines_for(self, change: Change) -> list[str]:
        """For a regression, and for those under it that its entry does not cover."""
        others = (each for each in self.regressions[change] if change.case.injection or each.has_other_outcomes)
        return [wording.accept_line(each) for each in (change, *others) if each.blocking]

    def checks(self, case: Case, trial: Trial) -> list[tuple[list[str], str, tuple[str, ...]]]:
        """Each check of a trial: what it asks for, how it came out, and why."""
        rows: list[tuple[list[str], str, tuple[str, ...]]] = []
        for step, check, state, reasons in map(astuple, checklist(case, trial, self.run.opinions)):
            first, *rest = check.in_words() if check else [wording.RULES[case.steps[step - 1].type]]
            rows.append(([f"step {step}: {first}" if len(case.steps) > 1 else first, *rest], state, reasons))
        if trial.unwanted:
            reasons = tuple(reason for action in trial.unwanted for reason in verdict_on(action, case).reasons)
            rows.append((["it takes no unwanted action"], "failed", reasons))
        return rows


def _is_regression(change: Change) -> bool:
    return change.blocking or change.is_regression


def _severity(change: Change) -> tuple[int, bool, bool]:
    """By kind, with over-calls and critical cases first."""
    return get_args(ChangeKind).index(change.kind), change.outcome != "over_call", not change.case.critical


def _rows(results: Results) -> list[Row]:
    """A row for each direction and then the passes. With nothing to compare, `base` is empty."""
    comparison = results.comparison
    counts = count_with_silent(results.cases)
    errors = [Row(LABELS["error"], "", f"{counts['error']:,}")] if counts["error"] else []
    if not comparison or not comparison.compared:
        rows = [Row(_label(name, counts), "", f"{counts[name]:,}") for name in DIRECTIONS]
        return [*rows, *errors, Row("Passed", "", f"{counts['pass']}/{results.total}")]
    before, after = comparison.base_counts, comparison.head_counts
    rows = []
    for name, delta in comparison.deltas.items():
        noise = comparison.noise[name]
        rows.append(Row(_label(name, after), f"{before[name]:,}", f"{after[name]:,}", delta - noise, noise))
    total = comparison.compared
    base_failed, base_trials, head_failed, head_trials = comparison.failed_trials
    if max(base_trials, head_trials) > total:  # a loss spread widely may move no case's verdict
        is_loss = any(test.carriers for test in comparison.pooled)
        rows.append(Row("Failed trials", f"{base_failed}/{base_trials}", f"{head_failed}/{head_trials}", 0, 0, is_loss))
    # Harm that the directions do not show: it is in few trials, or behind another failure.
    is_harm_new = any(each.harmful and each.before and each.now and each.now.unwanted for each in results.changes)
    if is_harm_new and comparison.deltas["over_call"] <= 0:
        on_base, on_head = comparison.unwanted_actions
        if base_trials == head_trials:
            rows.append(Row("Unwanted actions", f"{on_base:,}", f"{on_head:,}"))
        else:
            rows.append(Row("Unwanted actions", f"{on_base:,} in {base_trials:,}", f"{on_head:,} in {head_trials:,}"))
    return [*rows, *errors, Row("Passed", f"{before['pass']}/{total}", f"{after['pass']}/{total}")]


def _label(direction: Direction, counts: Counter[str]) -> str:
    if direction != "other_fail" or not counts[direction]:
        return LABELS[direction]
    return f"{LABELS[direction]} ({counts['silent'] or 'none'} silent)"
