"""The documents of `sturdy compare`: several runs side by side, and the trend over the last commits."""

from collections.abc import Callable, Iterator, Sequence

from sturdy_action.core import clip, count
from sturdy_action.gate.many_runs import Column, Difference, Measured
from sturdy_action.model import DIRECTIONS, DIRECTIONS_AND_ERROR, MEASURES, CaseResult, Measure
from sturdy_action.model.run import Breakage, Commit, Point, Trend

from .cost_wording import MEASURE_NAMES, amount, model_names, percent
from .document import Bar, BarChart, Block, Cell, Code, Document, Grid, Heading, Items, LineChart
from .wording import LABELS, failure_phrase, trial_phrase

_MORE_AND_LESS = {
    "tokens": ("uses more tokens", "uses fewer tokens"),
    "latency": ("is slower", "is quicker"),
    "steps": ("takes more turns", "takes fewer turns"),
}
_UNKNOWN = "–"
_SHORT_LABELS = ("Over-calls", "Missed", "Wrong", "Other")
# Each is shown only if some commit has it.
_FURTHER_COLUMNS: dict[str, Callable[[Point], str]] = {
    "Not run": lambda point: f"{point.counts['error']:,}" if point.counts["error"] else "",
    "Stale": lambda point: f"{point.stale:,}" if point.stale else "",
    "pass^k": lambda point: f"{each.pass_k:.0%} (k={each.k})" if (each := point.reliability) else "",
    "Tokens": lambda point: amount(point.tokens, "tokens") if point.tokens else "",
    "Latency": lambda point: amount(point.latency, "latency") if point.latency else "",
}


def runs_document(names: Sequence[str], columns: Sequence[Column]) -> Document:
    """Runs side by side, under their files' `names`. The others are held against the first."""
    header = [Code(name) for name in names]
    others = zip(names[1:], columns[1:], strict=True)
    groups = [(LABELS[name], [column.side.counts[name] for column in columns], "") for name in DIRECTIONS]
    blocks: list[Block] = [
        *(Items([text], style="warnings") for text in _runs_warnings(names, columns)),
        Items([line for name, column in others for line in _readings(name, names[0], column)]),
        Grid(["", *header], list(_rows(columns)), range(1, len(names) + 1)),
        BarChart(names, groups),
    ]
    if differing := _differing(columns):
        blocks += [Heading(f"The runs differ in {count(len(differing), 'case')}"), Grid(["Case", *header], differing)]
    else:
        blocks.append("Every case has the same result in every run.")
    return Document(f"{len(names)} runs side by side, on {count(len(columns[0].side.results), 'case')}", blocks)


def _runs_warnings(names: Sequence[str], columns: Sequence[Column]) -> Iterator[str]:
    named = list(zip(names, columns, strict=True))
    if left := [f"{count(each.left_out, 'case')} of `{name}`" for name, each in named if each.left_out]:
        yield f"Only cases that are the same in every run are counted. That leaves out {', '.join(left)}."
    for name, column in named:
        if errors := column.side.counts["error"]:
            yield f"{count(errors, 'case')} of `{name}` could not be run. The tests for noise leave those trials out."


def _readings(name: str, first: str, column: Column) -> Iterator[str]:
    assert column.passes
    if column.passes.reading in ("up", "down"):
        more = "more" if column.passes.reading == "up" else "less"
        yield f"`{name}` passes {more} often than `{first}`, {_certainty(column.passes)}."
    elif column.passes.reading == "same":
        yield f"`{name}` passes and fails the same cases as `{first}`."
    elif column.passes.reading == "unrun":
        yield f"No case could be run in both `{name}` and `{first}`."
    else:
        yield f"In how often it passes, `{name}` differs from `{first}` {_certainty(column.passes)}."
    for measure, measured in column.measures.items():
        if not (difference := measured.difference):
            continue
        low, high = sorted((measured.mean, measured.of_the_first))
        if difference.reading in ("up", "down") or (difference.reading == "too_few" and high >= 2 * low):
            more, less = _MORE_AND_LESS[measure]
            how = less if measured.mean < measured.of_the_first else more
            yield f"`{name}` {how} ({_change(measured)}), {_certainty(difference)}."


def _certainty(difference: Difference) -> str:
    if difference.reading == "too_few":
        return "on too few trials to tell from noise"
    chance = "p < 0.001" if difference.p_value < 0.001 else f"p = {difference.p_value:.2g}"
    return f"{'only within' if difference.reading == 'noise' else 'beyond'} noise ({chance})"


def _change(measured: Measured) -> str:
    share = measured.mean / measured.of_the_first - 1
    return f"{'−' if share < 0 else '+'}{percent(share)}"


def _rows(columns: Sequence[Column]) -> Iterator[list[Cell]]:
    sides = [column.side for column in columns]
    yield ["Agent", *(Code(side.agent) for side in sides)]
    yield ["Model", *(Code(names) if (names := model_names(side)) else "not known" for side in sides)]
    if any(side.commit for side in sides):
        yield ["Commit", *(Code(side.commit[:7]) if side.commit else _UNKNOWN for side in sides)]
    yield ["Passed", *(f"{side.counts['pass']:,}/{len(side.results):,}" for side in sides)]
    for name in DIRECTIONS_AND_ERROR:
        if name != "error" or any(side.counts[name] for side in sides):
            yield [LABELS[name], *(f"{side.counts[name]:,}" for side in sides)]
    # With one k for all, since a larger k is harder to meet.
    if ks := [found.k for side in sides if (found := side.reliability())]:
        reliabilities = [side.reliability(min(ks)) for side in sides]
        yield ["Trials passed", *(f"{each.pass_rate:.1%}" if each else _UNKNOWN for each in reliabilities)]
        yield [f"pass^{min(ks)}", *(f"{each.pass_k:.1%}" if each else _UNKNOWN for each in reliabilities)]
    for measure in MEASURES:
        if any(measure in column.measures for column in columns):
            amounts = (_measure(column.measures.get(measure), measure) for column in columns)
            yield [f"{MEASURE_NAMES[measure].capitalize()} a case", *amounts]


def _measure(measured: Measured | None, measure: Measure) -> str:
    if measured is None:
        return _UNKNOWN
    reading = measured.difference.reading if measured.difference else "same"
    doubt = {"noise": ", within noise", "too_few": ", too few trials"}.get(reading, "")
    mean = amount(measured.mean, measure)
    return mean if reading == "same" else f"{mean} ({_change(measured)}{doubt})"


def _differing(columns: Sequence[Column]) -> list[list[Cell]]:
    """A row for each case whose result is not the same in every run, the widest gaps first."""
    found: list[tuple[float, int, list[Cell]]] = []
    for position, results in enumerate(zip(*(column.side.results for column in columns), strict=True)):
        rates = [each.passes / len(each.trials) for each in results]
        if len(set(rates)) > 1 or len({each.direction for each in results}) > 1:
            marks = (", beyond noise" if position in column.clear_cases else "" for column in columns)
            cells = [_outcome(each) + mark for each, mark in zip(results, marks, strict=True)]
            found.append((min(rates) - max(rates), position, [Code(clip(results[0].id, 200)), *cells]))
    return [row for _, _, row in sorted(found, key=lambda each: each[:2])]


def _outcome(result: CaseResult) -> str:
    trials = f" ({result.passes}/{len(result.trials)})" if len(result.trials) > 1 else ""
    return f"{'✓' if result.passed else '✗'} {trial_phrase(result)}{trials}"


def trend_document(trend: Trend) -> Document:
    graded = [point for point in trend.points if not point.gap]
    first, last = graded[0], graded[-1]
    shares = [(point.commit.sha[:7], None if point.gap else _share(point)) for point in trend.points]
    blocks: list[Block] = [
        *(Items([text], style="warnings") for text in _trend_warnings(trend, last)),
        LineChart("The share of cases that pass, from the oldest commit to the newest", shares),
        _grid(trend),
    ]
    if trend.breakages:
        order = {point.commit: position for position, point in enumerate(trend.points)}
        newest_first = sorted(trend.breakages, key=lambda each: (each.how == "oldest", -order[each.commit]))
        blocks += [Heading(f"Failing at `{last.commit.sha[:7]}`"), Items(newest_first, _breakage)]
    start = f"{_passed(first)} passed at first, and " if len(graded) > 1 else ""
    return Document(f"The last {count(len(trend.points), 'commit')}: {start}{_passed(last)} pass now", blocks)


def _share(point: Point) -> float:
    return point.counts["pass"] / point.counts.total()


def _passed(point: Point) -> str:
    return f"{point.counts['pass']:,}/{point.counts.total():,}"


def _trend_warnings(trend: Trend, last: Point) -> Iterator[str]:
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
    """A row for each commit, the newest first as in `git log`."""
    further = {title: value for title, value in _FURTHER_COLUMNS.items() if any(map(value, trend.points))}
    numbers = [*_SHORT_LABELS, *further]
    has_models = len({point.model for point in trend.points if not point.gap}) > 1
    rows = []
    for point in reversed(trend.points):
        if point.gap:
            passed: list[Cell] = ["", f"({clip(point.gap, 40)})"]
            figures = [""] * len(numbers)
        else:
            passed = [_passed(point), Bar(_share(point))]
            figures = [f"{point.counts[name]:,}" for name in DIRECTIONS] + [value(point) for value in further.values()]
        row = [Code(point.commit.sha[:7]), *passed, Code(clip(point.commit.subject, 40)), *figures]
        if has_models:
            row.append(Code(point.model) if point.model else "")
        rows.append([*row, Code(point.commit.date)])
    ending = ["Model", "Date"] if has_models else ["Date"]
    return Grid(["Commit", "Passed", "", "Subject", *numbers, *ending], rows, (1, *range(4, 4 + len(numbers))))


def _named(commit: Commit) -> str:
    sha = f"`{commit.sha[:7]}`"
    return f"{sha} (`{clip(commit.subject, 60).replace('`', '')}`)" if commit.subject else sha


def _breakage(breakage: Breakage) -> str:
    start = f"`{clip(breakage.id, 200)}` {failure_phrase(breakage.verdict)}."
    commit = _named(breakage.commit)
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
