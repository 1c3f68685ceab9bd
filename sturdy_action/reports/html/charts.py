"""Charts as inline SVG. Every bar and point has its figure in words beside it."""

import itertools

from sturdy_action.reports.sheet import BarChart, LineChart

from .elements import Html, joined, prose, tag

_MARGIN_PERCENT = 3


def bar(share: float, *, is_pale: bool = False) -> Html:
    filled = tag("rect.pale" if is_pale else "rect", width=f"{share:.2%}", height="100%", rx=2)
    return tag("svg.bar", filled, aria_hidden="true")


def bar_chart(chart: BarChart) -> Html:
    """All but the last series are pale, as a base is beside its head."""
    largest, rows = max((value for _, values, _ in chart.groups for value in values), default=0) or 1, []
    for label, values, remark in chart.groups:
        heading = tag("th", label, tag("small", remark) if remark else "", scope="rowgroup", rowspan=len(values))
        lines = (
            tag(
                "tr",
                heading if position == 0 else "",
                tag("td.series", name),
                tag("td.number", f"{value:,}"),
                tag("td.drawn", bar(value / largest, is_pale=position < len(values) - 1)),
            )
            for position, (name, value) in enumerate(zip(chart.series, values, strict=True))
        )
        rows.append(tag("tbody", *lines))
    return tag("table.chart", tag("caption", "Failing cases, by direction"), *rows)


def line_chart(chart: LineChart) -> Html:
    last, span = max(1, len(chart.points) - 1), 100 - 2 * _MARGIN_PERCENT
    places = [
        None if share is None else (f"{_MARGIN_PERCENT + span * position / last:.2f}%", _height(share))
        for position, (_, share) in enumerate(chart.points)
    ]
    rules = [
        joined([tag("line.rule", x1=0, x2="100%", y1=y, y2=y), tag("text", f"{share:.0%}", x=0, y=y, dy=-4)])
        for share in (0, 0.5, 1)
        if (y := _height(share))
    ]
    lines = [tag("line", x1=a[0], y1=a[1], x2=b[0], y2=b[1]) for a, b in itertools.pairwise(places) if a and b]
    dots = [
        tag("circle", tag("title", f"{label}: {share:.0%}"), cx=place[0], cy=place[1], r=4)
        for place, (label, share) in zip(places, chart.points, strict=True)
        if place
    ]
    ends = tag("div.ends", tag("code", chart.points[0][0]), tag("code", chart.points[-1][0]))
    drawing = tag("svg.trend", *rules, *lines, *dots, role="img", aria_label=chart.title)
    return tag("figure", tag("figcaption", prose(chart.title)), drawing, ends)


def _height(share: float) -> str:
    return f"{95 - 83 * share:.2f}%"
