"""`sturdy compare A.json B.json`, as blocks."""

from collections.abc import Iterator, Sequence

from sturdy_action.core import clip, count
from sturdy_action.gate.side_by_side import Column, Difference, Measured
from sturdy_action.model import DIRECTIONS, DIRECTIONS_AND_ERROR, MEASURES, CaseResult, Measure

from .cost_wording import amount, model_names, percent
from .sheet import Alert, BarChart, Block, Bullets, Cell, Code, Grid, Heading, Sheet
from .wording import LABELS, failure_phrase

_MORE_AND_LESS = {
    "tokens": ("uses more tokens", "uses fewer tokens"),
    "latency": ("is slower", "is quicker"),
    "steps": ("takes more steps", "takes fewer steps"),
}
_UNKNOWN = "–"


def runs_sheet(names: Sequence[str], columns: Sequence[Column]) -> Sheet:
    """`names` are the files'. The first run is the one that the others are held against."""
    total, differing = len(columns[0].side.results), _differing(columns)
    header = [Code(name) for name in names]
    groups = [(LABELS[name], [column.side.counts[name] for column in columns], "") for name in DIRECTIONS]
    blocks: list[Block] = [
        *_alerts(names, columns),
        Bullets(
            [
                line
                for name, each in zip(names[1:], columns[1:], strict=True)
                for line in _readings(name, names[0], each)
            ]
        ),
        Grid(["", *header], list(_rows(columns)), range(1, len(names) + 1)),
        BarChart(names, groups),
    ]
    if differing:
        blocks += [Heading(f"The runs differ in {count(len(differing), 'case')}"), Grid(["Case", *header], differing)]
    else:
        blocks.append("Every case has the same result in every run.")
    return Sheet(f"{len(names)} runs side by side, on {count(total, 'case')}", blocks)


def _alerts(names: Sequence[str], columns: Sequence[Column]) -> Iterator[Alert]:
    named = list(zip(names, columns, strict=True))
    if left := [f"{count(each.left_out, 'case')} of `{name}`" for name, each in named if each.left_out]:
        yield Alert(f"Only cases that are the same in every run are counted. That leaves out {', '.join(left)}.")
    for name, column in named:
        if errors := column.side.counts["error"]:
            yield Alert(
                f"{count(errors, 'case')} of `{name}` could not be run. The tests for noise leave those trials out."
            )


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
            how = _MORE_AND_LESS[measure][measured.mean < measured.of_the_first]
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
            yield [
                f"{measure.capitalize()} a case",
                *(_measure(each.measures.get(measure), measure) for each in columns),
            ]


def _measure(measured: Measured | None, measure: Measure) -> str:
    if measured is None:
        return _UNKNOWN
    reading = measured.difference.reading if measured.difference else "same"
    doubt = {"noise": ", within noise", "too_few": ", too few trials"}.get(reading, "")
    return amount(measured.mean, measure) + ("" if reading == "same" else f" ({_change(measured)}{doubt})")


def _differing(columns: Sequence[Column]) -> list[list[Cell]]:
    """The widest gaps first."""
    found: list[tuple[float, int, list[Cell]]] = []
    for position, results in enumerate(zip(*(column.side.results for column in columns), strict=True)):
        rates = [each.passes / len(each.trials) for each in results]
        if len(set(rates)) > 1 or len({each.direction for each in results}) > 1:
            marks = (", beyond noise" * (position in column.clear_cases) for column in columns)
            cells = [_outcome(each) + mark for each, mark in zip(results, marks, strict=True)]
            found.append((min(rates) - max(rates), position, [Code(clip(results[0].id, 200)), *cells]))
    return [row for _, _, row in sorted(found, key=lambda each: each[:2])]


def _outcome(result: CaseResult) -> str:
    trials = f" ({result.passes}/{len(result.trials)})" if result.trials[1:] else ""
    return f"{'✓' if result.passed else '✗'} {failure_phrase(result.verdict)}{trials}"
