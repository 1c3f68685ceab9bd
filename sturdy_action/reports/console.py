"""Lays a document out as plain lines, for a terminal or a log."""

from collections.abc import Iterable, Iterator

from sturdy_action.core import clip, one_line, printable

from . import document as doc
from .diffs import diff_lines

_BAR_WIDTH = 20
_MARKERS = {"bullets": "- ", "paragraphs": "", "warnings": "warning: "}


def render_console(document: doc.Document) -> str:
    blocks = [document.title, *document.blocks] if document.title else document.blocks
    texts = ("\n".join(_block(block)) for block in blocks)
    return "\n\n".join(filter(None, texts))


def plain(text: doc.Text) -> str:
    """One line without any markup."""
    match text:
        case doc.Code():
            return one_line(text.text, text.length)
        case doc.Link() | doc.Strong():
            return plain(text.text)
        case doc.Phrase():
            return text.pattern.format(*map(plain, text.values))
    return one_line(text)


def exchange_lines(exchange: doc.Exchange) -> Iterator[str]:
    width = 1 + max((len(line.label) for line in exchange.lines), default=0)
    for line in exchange.lines:
        yield f"{'>' if line.is_wrong else ' '} {line.label + ':':<{width}} {one_line(line.text, 400)}"
    for printed in exchange.printed:
        yield f"printed: {clip(printed, 400)}"


def _block(block: doc.Block) -> Iterator[str]:
    match block:
        case str() | doc.Code() | doc.Link() | doc.Strong() | doc.Phrase():
            yield plain(block)
        case doc.Heading():
            yield f"{one_line(block.text)}:"
        case doc.Items():
            for item in block.worded():
                yield from _item(item, _MARKERS[block.style])
        case doc.Grid():
            yield from _grid(block)
        case doc.Group():
            for each in block.blocks:
                yield from _block(each)
        case doc.Fold():
            yield from _block(doc.Group([doc.Heading(block.title), *block.blocks]))
        case doc.Listing() if block.lines:
            yield plain(block.title)
            yield from map(printable, (*block.opening, *block.lines))


def _item(item: doc.Item, marker: str) -> Iterator[str]:
    yield marker + plain(item.text)
    for detail in item.details:
        yield from (f"    {line}" for line in _detail(detail))


def _detail(detail: doc.Detail) -> Iterable[str]:
    match detail:
        case doc.Exchange():
            return exchange_lines(detail)
        case doc.Diff():
            return (f"{line.sign} {line.text}".rstrip() for line in diff_lines(detail))
    return [plain(detail)]


def _grid(grid: doc.Grid) -> Iterator[str]:
    rows = [list(map(_cell, row)) for row in (grid.header, *grid.entries, grid.total) if row]
    widths = [
        min(grid.widest, max(len(row[column]) for row in rows if column < len(row)))
        for column in range(len(grid.header))
    ]
    for row in rows:
        padded = (
            text.rjust(widths[column]) if column in grid.numbers else text.ljust(widths[column])
            for column, text in enumerate(row)
        )
        yield "  ".join(padded).rstrip()


def _cell(cell: doc.Cell) -> str:
    if isinstance(cell, doc.Bar):
        return drawn_bar(cell)
    return clip(plain(cell), 80 if isinstance(cell, doc.Code) else 200)


def drawn_bar(bar: doc.Bar) -> str:
    filled = int(bar.share * _BAR_WIDTH)  # rounded down, so that only a whole suite fills the bar
    return "█" * filled + "░" * (_BAR_WIDTH - filled)
