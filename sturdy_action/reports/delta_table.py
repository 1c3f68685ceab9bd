"""The table of failures by direction, on each side."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from sturdy_action.core import count
from sturdy_action.grading import DIRECTIONS, LABELS, count_with_silent
from sturdy_action.results import Results


class Row(NamedTuple):
    label: str
    base: str
    head: str
    change: str


def delta_rows(results: Results) -> list[Row]:
    """A row for each direction and then the passes. With nothing to compare, `base` and `change` are empty."""
    run, _, comparison, _ = results
    counts = count_with_silent(run.head.results)
    errors = [Row(LABELS["error"], "", f"{counts['error']:,}", "")] if counts["error"] else []
    if not comparison or not comparison.compared:
        rows = [Row(_label(name, counts), "", f"{counts[name]:,}", "") for name in DIRECTIONS]
        return [*rows, *errors, Row("Passed", "", f"{counts['pass']}/{len(run.head.results)}", "")]
    before, after, total = comparison.base_counts, comparison.head_counts, comparison.compared
    rows = [
        Row(_label(name, after), f"{before[name]:,}", f"{after[name]:,}", _change(delta, comparison.noise[name]))
        for name, delta in comparison.deltas.items()
    ]
    base_failed, base_trials, head_failed, head_trials = comparison.failed_trials
    if max(base_trials, head_trials) > total:  # a loss spread widely may move no case's verdict
        mark = "🔺 beyond noise" if any(test.carriers for test in comparison.pooled) else ""
        rows.append(Row("Failed trials", f"{base_failed}/{base_trials}", f"{head_failed}/{head_trials}", mark))
    return [*rows, *errors, Row("Passed", f"{before['pass']}/{total}", f"{after['pass']}/{total}", "")]


def _label(direction: str, counts: Counter[str]) -> str:
    if direction != "other_fail" or not counts[direction]:
        return LABELS[direction]
    return f"{LABELS[direction]} ({counts['silent'] or 'none'} silent)"


def _change(delta: int, noise: int) -> str:
    firm = delta - noise
    if not noise:
        return _signed(firm, marked=True) if firm else ""
    if not firm:
        return f"{_signed(noise)} within noise"
    return f"{_signed(firm, marked=True)}, and {_signed(noise)} within noise"


def _signed(number: int, *, marked: bool = False) -> str:
    return f"−{-number:,}" if number < 0 else f"{'🔺 ' if marked else ''}+{number:,}"


def table_scope(results: Results) -> str | None:
    """Says what the table leaves out, and what in it is not the agent's doing."""
    run, _, comparison, _ = results
    if not comparison or not comparison.compared:
        return None
    kinds, total = Counter(change.kind for change in comparison.changes), len(run.head.results)
    apart = [f"{kinds[kind]:,} {kind}" for kind in ("added", "removed", "edited", "uncompared") if kinds[kind]]
    sentences = []
    if apart or total != comparison.compared:
        sentences.append(
            f"The table counts the {count(comparison.compared, 'case')} that both sides ran"
            f"{', and leaves out ' + ', '.join(apart) if apart else ''}. "
            f"In all, {run.head.passed:,} of {total:,} passed."
        )
    if edited := kinds["tightened"] + kinds["relaxed"]:
        sentences.append(f"{count(edited, 'case')} moved because `expected` was edited, not because the agent changed.")
    return " ".join(sentences) or None
