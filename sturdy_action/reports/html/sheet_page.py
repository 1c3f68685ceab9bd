"""A sheet's blocks in HTML."""

from collections.abc import Iterable, Iterator

from sturdy_action.core import one_line
from sturdy_action.reports.sheet import Alert, Bar, BarChart, Block, Bullets, Cell, Code, Grid, Heading, Sheet

from .charts import bar, bar_chart, line_chart
from .elements import Html, joined, prose, tag
from .page import page


def sheet_page(sheet: Sheet) -> Iterator[str]:
    return page(one_line(sheet.title).replace("`", ""), [tag("h1", prose(sheet.title)), blocks_html(sheet.blocks)])


def blocks_html(blocks: Iterable[Block]) -> Html:
    return joined(map(_block, blocks))


def _block(block: Block) -> Html:
    match block:
        case str():
            return tag("p", prose(block))
        case Heading():
            return tag("h2", prose(block.text))
        case Alert():
            return tag("p.alert", tag("strong", "Warning: "), prose(block.text))
        case Bullets():
            return tag("ul", *(tag("li", prose(item)) for item in block.items)) if block.items else Html()
        case Grid():
            return _grid(block)
        case BarChart():
            return bar_chart(block)
    return line_chart(block)


def _grid(grid: Grid) -> Html:
    def cells(name: str, row: Iterable[Cell]) -> Html:
        return tag("tr", *(tag(name + ".number" * (n in grid.numbers), _cell(each)) for n, each in enumerate(row)))

    table = tag("table", tag("thead", cells("th", grid.header)), tag("tbody", *(cells("td", row) for row in grid.rows)))
    return tag("div.scrolls", table, tabindex=0)  # so that the keyboard can scroll a wide one


def _cell(value: Cell) -> Html:
    if isinstance(value, Bar):
        return bar(value.share)
    return tag("code", one_line(value.text, 200)) if isinstance(value, Code) else prose(value)
