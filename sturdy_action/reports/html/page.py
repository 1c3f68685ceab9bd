"""Lays a document out as one HTML file that asks for nothing else. Outside text is only ever text in it."""

import base64
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from sturdy_action.core import VERSION, one_line, printable
from sturdy_action.core.lazy import hashlib, html
from sturdy_action.reports import document as doc
from sturdy_action.reports.console import plain
from sturdy_action.reports.diffs import DiffLine, diff_lines

_POLICY = "default-src 'none'; img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
_MARGIN_PERCENT = 3
# On a phone, a tablet and a laptop.
_COLUMNS_THAT_FIT = (3, 8, 15)


class _Html(str):
    """What was built here, and so needs no escaping."""

    __slots__ = ()


def render_html(document: doc.Document) -> Iterator[str]:
    """In pieces, so that a large page is never held whole."""
    has_cases = any(isinstance(block, doc.CaseBrowser) for block in document.blocks)
    script = _asset("case_view.js") + _asset("case_list.js") if has_cases else ""
    yield _head(plain(document.title or "").replace("`", ""), script)
    yield _header(document)
    for block in document.blocks:
        if isinstance(block, doc.CaseBrowser):
            yield from _case_browser(block)
        else:
            yield _block(block)
    yield "\n</main>\n"
    if script:
        yield f"<script>{script}</script>\n"
    yield "</body>\n</html>\n"


def _head(title: str, script: str) -> str:
    """With a policy that lets nothing run or load but our own style and script."""
    style = _asset("report.css")
    policy = f"{_POLICY}; style-src {_hash(style)}"
    if script:
        policy += f"; script-src {_hash(script)}"
    return (
        f'<!doctype html>\n<html lang="en" data-sturdy-action="{VERSION}">\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        '<meta name="referrer" content="no-referrer">\n<link rel="icon" href="data:,">\n'
        f"{_tag('title', title)}\n<style>{style}</style>\n</head>\n<body>\n<main>\n"
    )


def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _header(document: doc.Document) -> _Html:
    title = _inline(document.title or "")
    if not (banner := document.banner):
        return _tag("h1", title)
    heading = _tag("h1", _tag("span", banner.sign, aria_hidden="true"), " ", title)
    return _tag(f"header.exit-{banner.exit_code}", heading, _tag("p", _inline(banner.subtitle)))


def _case_browser(browser: doc.CaseBrowser) -> Iterator[str]:
    yield _asset("cases.html")
    yield '<script type="application/json" id="data">'
    # Only `<` can end the element, and JSON has another way to write it.
    yield from (piece.replace("<", "\\u003c") for piece in browser.data())
    yield "</script>\n"


def _block(block: doc.Block) -> _Html:
    match block:
        case str() | doc.Code() | doc.Link() | doc.Strong() | doc.Phrase():
            return _tag("p", _inline(block))
        case doc.Heading():
            return _tag("h2", _inline(block.text))
        case doc.Items():
            return _items(block)
        case doc.Grid():
            return _grid(block)
        case doc.Group():
            return _joined(map(_block, block.blocks))
        case doc.Fold():
            return _tag("details", _tag("summary", _inline(block.title)), *map(_block, block.blocks))
        case doc.Listing() if block.lines:
            text = "\n".join([*block.opening, *block.lines])
            return _tag("details", _tag("summary", _inline(block.title)), _tag("pre", text))
        case doc.BarChart():
            return _bar_chart(block)
        case doc.LineChart():
            return _line_chart(block)
    return _Html()


def _items(block: doc.Items) -> _Html:
    items = list(map(_item, block.worded()))
    if block.style == "warnings":
        return _joined(_tag("p.alert", _tag("strong", "Warning: "), each) for each in items)
    if block.style == "paragraphs":
        return _joined(_tag("div.item", each) for each in items)
    return _tag("ul", *(_tag("li", each) for each in items)) if items else _Html()


def _item(item: doc.Item) -> _Html:
    return _joined([_inline(item.text), *map(_detail, item.details)])


def _detail(detail: doc.Detail) -> _Html:
    match detail:
        case doc.Exchange():
            printed = (doc.Line("printed", text) for text in detail.printed)
            return _tag("div.excerpt", *map(_line, (*detail.lines, *printed)))
        case doc.Diff():
            return _tag("div.diff", *map(_diff_line, diff_lines(detail)))
    return _tag("div.reason", _inline(detail))


def _line(line: doc.Line) -> _Html:
    label = _tag("span.label", f"✗ {line.label}" if line.is_wrong else line.label)
    return _tag("div.fault" if line.is_wrong else "div", label, _tag("span.fixed", line.text))


def _diff_line(line: DiffLine) -> _Html:
    kind, mark = {"-": ("div.old", "del"), "+": ("div.new", "ins"), " ": ("div", "")}[line.sign]
    words = (_tag(mark, text) if is_marked else text for text, is_marked in line.runs())
    return _tag(kind, _tag("span", line.sign), _tag("span", *words))


def _grid(grid: doc.Grid) -> _Html:
    """Where its columns would not fit, the style sheet stacks each row, and labels the cells by `data-column`."""
    titles = [plain(each) if isinstance(each, doc.Text) else "" for each in grid.header]

    def cell(name: str, column: int, content: doc.Cell) -> _Html:
        return _tag(f"{name}.number" if column in grid.numbers else name, _cell(content), data_column=titles[column])

    def row(name: str, cells: Iterable[doc.Cell]) -> _Html:
        return _tag("tr", *(cell(name, column, each) for column, each in enumerate(cells)))

    body = (row("td", cells) for cells in (*grid.entries, grid.total) if cells)
    widths = "".join(f".over-{columns}" for columns in _COLUMNS_THAT_FIT if len(titles) > columns)
    return _tag(f"table.grid{widths}", _tag("thead", row("th", grid.header)), _tag("tbody", *body))


def _cell(cell: doc.Cell) -> _Html:
    if isinstance(cell, doc.Bar):
        return _bar(cell.share)
    return _tag("code", plain(cell)) if isinstance(cell, doc.Code) else _inline(cell)


def _bar(share: float, *, is_pale: bool = False) -> _Html:
    filled = _tag("rect.pale" if is_pale else "rect", width=f"{share:.2%}", height="100%", rx=2)
    return _tag("svg.bar", filled, aria_hidden="true")


def _bar_chart(chart: doc.BarChart) -> _Html:
    """A table with a bar beside each figure. All but the last series are pale, as a base is beside its head."""
    largest = max((value for _, values, _ in chart.groups for value in values), default=0) or 1
    groups = []
    for label, values, remark in chart.groups:
        heading = _tag("th", label, _tag("small", remark) if remark else "", scope="rowgroup", rowspan=len(values))
        rows = (
            _tag(
                "tr",
                heading if position == 0 else "",
                _tag("td.series", name),
                _tag("td.number", f"{value:,}"),
                _tag("td.drawn", _bar(value / largest, is_pale=position < len(values) - 1)),
            )
            for position, (name, value) in enumerate(zip(chart.series, values, strict=True))
        )
        groups.append(_tag("tbody", *rows))
    return _tag("table.chart", _tag("caption", "Failing cases, by direction"), *groups)


def _line_chart(chart: doc.LineChart) -> _Html:
    last = max(1, len(chart.points) - 1)
    span = 100 - 2 * _MARGIN_PERCENT
    places = [
        None if share is None else (f"{_MARGIN_PERCENT + span * position / last:.2f}%", _height(share))
        for position, (_, share) in enumerate(chart.points)
    ]
    rules = []
    for level in (0, 0.5, 1):
        y = _height(level)
        rules += [_tag("line.rule", x1=0, x2="100%", y1=y, y2=y), _tag("text", f"{level:.0%}", x=0, y=y, dy=-4)]
    lines = [_tag("line", x1=a[0], y1=a[1], x2=b[0], y2=b[1]) for a, b in itertools.pairwise(places) if a and b]
    dots = [
        _tag("circle", _tag("title", f"{label}: {share:.0%}"), cx=place[0], cy=place[1], r=4)
        for place, (label, share) in zip(places, chart.points, strict=True)
        if place
    ]
    ends = _tag("div.ends", _tag("code", chart.points[0][0]), _tag("code", chart.points[-1][0]))
    drawing = _tag("svg.trend", *rules, *lines, *dots, role="img", aria_label=chart.title)
    return _tag("figure", _tag("figcaption", _inline(chart.title)), drawing, ends)


def _height(share: float) -> str:
    return f"{95 - 83 * share:.2f}%"


def _inline(text: doc.Text) -> _Html:
    match text:
        case doc.Code():
            return _tag("code", text.text)
        case doc.Link():
            return _tag("a", _inline(text.text), href=text.url)
        case doc.Strong():
            return _tag("strong", _inline(text.text))
        case doc.Phrase():
            return _Html(html.escape(text.pattern).format(*map(_inline, text.values)))
    return _Html(re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(one_line(text))))


def _tag(name: str, /, *children: object, **attributes: object) -> _Html:
    """An element. `name` may have classes, as in `td.number`. In an attribute's name, `_` stands for `-`."""
    name, *classes = name.split(".")
    written = {"class": " ".join(classes), **attributes} if classes else attributes
    listed = "".join(f' {key.replace("_", "-")}="{_escaped(value)}"' for key, value in written.items())
    return _Html(f"<{name}{listed}>{_joined(children)}</{name}>")


def _joined(parts: Iterable[object]) -> _Html:
    return _Html("".join(part if isinstance(part, _Html) else _escaped(part) for part in parts))


def _escaped(value: object) -> str:
    return html.escape(printable(str(value)))
