"""`sturdy compare --commits N`, as blocks."""

from collections.abc import Callable, Iterator

from sturdy_action.core import clip, count
from sturdy_action.model import DIRECTIONS
from sturdy_action.model.history import Breakage, Commit, Point, Trend

from .cost_wording import amount
from .sheet import Alert, Bar, Block, Bullets, Cell, Code, Grid, Heading, LineChart, Sheet
from .wording import failure_phrase

_SHORT_LABELS = ("Over-calls", "Missed", "Wrong", "Other")
# Each is shown only if some commit has it.
_FURTHER_COLUMNS: dict[str, Callable[[Point], str]] = {
    "Not run": lambda point: f"{point.counts['error']:,}" if point.counts["error"] else "",
    "Stale": lambda point: f"{point.stale:,}" if point.stale else "",
    "pass^k": lambda point: f"{each.pass_k:.0%} (k={each.k})" if (each := point.reliability) else "",
    "Tokens": lambda point: amount(point.tokens, "tokens") if point.tokens else "",
    "Latency": lambda point: amount(point.latency, "latency") if point.latency else "",
}


def trend_sheet(trend: Trend) -> Sheet:
    graded = [point for point in trend.points if not point.gap]
    first, last = graded[0], graded[-1]
    shares = [(point.commit.sha[:7], None if point.gap else _share(point)) for point in trend.points]
    order = {point.commit: position for position, point in enumerate(trend.points)}
    newest_first = sorted(trend.breakages, key=lambda each: (each.how == "oldest", -order[each.commit]))
    failing = Heading(f"Failing at `{last.commit.sha[:7]}`"), Bullets(list(map(_breakage, newest_first)))
    blocks: list[Block] = [
        *map(Alert, _alerts(trend, last)),
        LineChart("The share of cases that pass, from the oldest commit to the newest", shares),
        _grid(trend),
        *(failing if trend.breakages else ()),
    ]
    start = f"{_passed(first)} passed at first, and " if graded[1:] else ""
    return Sheet(f"The last {count(len(trend.points), 'commit')}: {start}{_passed(last)} pass now", blocks)


def _share(point: Point) -> float:
    return point.counts["pass"] / point.counts.total()


def _passed(point: Point) -> str:
    return f"{point.counts['pass']:,}/{point.counts.total():,}"


def _alerts(trend: Trend, last: Point) -> Iterator[str]:
    if trend.is_shallow and len(trend.points) < trend.asked_for:
        cure = f"Fetch more with `git fetch --deepen={trend.asked_for}`."
        yield f"This is a shallow clone with only {count(len(trend.points), 'commit')}. {cure}"
    if gap := trend.points[-1].gap:
        yield f"The newest commit cannot be graded, so “now” is `{last.commit.sha[:7]}`: {gap}"
    if last.stale:
        yield f"The newest recording is stale for {count(last.stale, 'case')}, and was graded as it is."
    if unanswered := last.counts.total() - last.counts["pass"] - len(trend.breakages):
        yield f"The newest recording gives no result for {count(unanswered, 'case')}. `sturdy run` says why."


def _grid(trend: Trend) -> Grid:
    """The newest first, as in `git log`."""
    further = {title: value for title, value in _FURTHER_COLUMNS.items() if any(map(value, trend.points))}
    has_models = len({point.model for point in trend.points if not point.gap}) > 1
    header = ["Commit", "Passed", "", "Subject", *_SHORT_LABELS, *further, *["Model"] * has_models, "Date"]
    rows: list[list[Cell]] = []
    for point in reversed(trend.points):
        commit, model = point.commit, [Code(point.model) if point.model else ""] * has_models
        if point.gap:
            passed: list[Cell] = ["", f"({clip(point.gap, 40)})"]
            figures = [""] * (len(DIRECTIONS) + len(further))
        else:
            passed = [_passed(point), Bar(_share(point))]
            figures = [f"{point.counts[name]:,}" for name in DIRECTIONS] + [value(point) for value in further.values()]
        rows.append(
            [Code(commit.sha[:7]), *passed, Code(clip(commit.subject, 40)), *figures, *model, Code(commit.date)]
        )
    return Grid(header, rows, (1, *range(4, 4 + len(DIRECTIONS) + len(further))))


def _named(commit: Commit) -> str:
    return (
        f"`{commit.sha[:7]}` (`{clip(commit.subject, 60).replace('`', '')}`)"
        if commit.subject
        else f"`{commit.sha[:7]}`"
    )


def _breakage(breakage: Breakage) -> str:
    start, commit = f"`{clip(breakage.id, 200)}` {failure_phrase(breakage.verdict)}.", _named(breakage.commit)
    if breakage.how == "oldest":
        return f"{start} It already failed in {commit}, its oldest result here."
    if breakage.how == "added":
        return f"{start} It has failed since it was added in {commit}."
    when = f"after {_named(breakage.passed_at)}, and by {commit}" if breakage.passed_at else f"in {commit}"
    sentences = [f"{start} It broke {when}."]
    if breakage.how == "edited":
        sentences.append("The case itself was edited there.")
    if max(breakage.before[1], breakage.after[1]) > 1:
        doubt = "" if breakage.is_clear else ", which may be noise"
        sentences.append("Its passes went from {}/{} to {}/{}{}.".format(*breakage.before, *breakage.after, doubt))
    return " ".join(sentences)
