"""The table of failures by direction, on each side."""

from collections import Counter

from msgspec import Struct

from sturdy_action.core import count
from sturdy_action.model import DIRECTIONS, Direction, Results, count_with_silent

from .wording import LABELS


class Row(Struct, frozen=True):
    label: str
    base: str
    head: str
    # The two parts of the change.
    firm: int = 0
    noise: int = 0
    # A pooled test found a loss.
    beyond_noise: bool = False

    def change(self, alert: str = "", minus: str = "-") -> str:
        """`alert` goes before a change for the worse."""
        firm = f"{minus}{-self.firm:,}" if self.firm < 0 else f"{alert}+{self.firm:,}"
        noise = f"{minus if self.noise < 0 else '+'}{abs(self.noise):,} within noise"
        parts = [text for text, number in ((firm, self.firm), (noise, self.noise)) if number]
        return f"{alert}beyond noise" if self.beyond_noise else ", and ".join(parts)


def delta_rows(results: Results) -> tuple[Row, ...]:
    """A row for each direction and then the passes. With nothing to compare, `base` is empty."""
    comparison, counts = results.comparison, count_with_silent(results.cases)
    errors = [Row(LABELS["error"], "", f"{counts['error']:,}")] if counts["error"] else []
    if not comparison or not comparison.compared:
        rows = [Row(_label(name, counts), "", f"{counts[name]:,}") for name in DIRECTIONS]
        return (*rows, *errors, Row("Passed", "", f"{counts['pass']}/{results.total}"))
    before, after, noise, total = comparison.base_counts, comparison.head_counts, comparison.noise, comparison.compared
    rows = [
        Row(_label(name, after), f"{before[name]:,}", f"{after[name]:,}", delta - noise[name], noise[name])
        for name, delta in comparison.deltas.items()
    ]
    base_failed, base_trials, head_failed, head_trials = comparison.failed_trials
    if max(base_trials, head_trials) > total:  # a loss spread widely may move no case's verdict
        is_loss = any(test.carriers for test in comparison.pooled)
        rows.append(Row("Failed trials", f"{base_failed}/{base_trials}", f"{head_failed}/{head_trials}", 0, 0, is_loss))
    return (*rows, *errors, Row("Passed", f"{before['pass']}/{total}", f"{after['pass']}/{total}"))


def _label(direction: Direction, counts: Counter[str]) -> str:
    if direction != "other_fail" or not counts[direction]:
        return LABELS[direction]
    return f"{LABELS[direction]} ({counts['silent'] or 'none'} silent)"


def table_scope(results: Results) -> str | None:
    """Says what the table leaves out, and what in it is not the agent's doing."""
    if not results.comparison or not (compared := results.comparison.compared):
        return None
    kinds: Counter[str] = Counter(change.kind for change in results.changes)
    apart = [f"{kinds[kind]:,} {kind}" for kind in ("added", "removed", "edited", "uncompared") if kinds[kind]]
    sentences = []
    if apart or results.total != compared:
        sentences.append(
            f"The table counts the {count(compared, 'case')} that both sides ran"
            f"{', and leaves out ' + ', '.join(apart) if apart else ''}. "
            f"In all, {results.passed:,} of {results.total:,} passed."
        )
    if edited := kinds["tightened"] + kinds["relaxed"]:
        sentences.append(f"{count(edited, 'case')} moved because `expected` was edited, not because the agent changed.")
    return " ".join(sentences) or None
