"""A sheet for the console, and in Markdown."""

from collections.abc import Iterator

from sturdy_action.core import one_line

from .escaping import cell, prose
from .sheet import Alert, Bar, Block, Bullets, Cell, Code, Grid, Heading, Sheet

_BAR_WIDTH = 20
_MOST_ON_THE_CONSOLE = 50
_MOST_IN_MARKDOWN = 500


def sheet_lines(sheet: Sheet, *, verbose: bool = False) -> Iterator[str]:
    yield one_line(sheet.title)
    for block in sheet.blocks:
        if lines := list(_for_console(block, None if verbose else _MOST_ON_THE_CONSOLE)):
            yield from ["", *lines]


def _for_console(block: Block, most: int | None) -> Iterator[str]:
    match block:
        case str():
            yield one_line(block)
        case Heading():
            yield f"{one_line(block.text)}:"
        case Alert():
            yield f"warning: {one_line(block.text)}"
        case Bullets():
            yield from (f"- {one_line(item)}" for item in block.items[:most])
            yield from _more(len(block.items), most, "`--verbose` lists all")
        case Grid():
            rows = [list(map(_plain, row)) for row in (block.header, *block.rows[:most])]
            widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
            for row in rows:
                padded = (
                    text.rjust(widths[n]) if n in block.numbers else text.ljust(widths[n]) for n, text in enumerate(row)
                )
                yield "  ".join(padded).rstrip()
            yield from _more(len(block.rows), most, "`--verbose` lists all")


def _plain(value: Cell) -> str:
    if isinstance(value, Bar):
        # Only a whole suite fills the bar.
        filled = int(value.share * _BAR_WIDTH)
        return "█" * filled + "░" * (_BAR_WIDTH - filled)
    return one_line(value.text, 80) if isinstance(value, Code) else one_line(value, 200)


def _more(total: int, most: int | None, advice: str) -> list[str]:
    return [f"... and {total - most:,} more; {advice}."] if most and total > most else []


def sheet_markdown(sheet: Sheet) -> str:
    blocks = ("\n".join(_for_markdown(block)) for block in sheet.blocks)
    return "\n\n".join([f"### {prose(sheet.title)}", *filter(None, blocks)]) + "\n"


def _for_markdown(block: Block) -> Iterator[str]:
    most = _MOST_IN_MARKDOWN
    match block:
        case str():
            yield prose(block)
        case Heading():
            yield f"#### {prose(block.text)}"
        case Alert():
            yield f"> [!WARNING]\n> {prose(block.text)}"
        case Bullets():
            yield from (f"- {prose(item)}" for item in block.items[:most])
            yield from (f"\n{line}" for line in _more(len(block.items), most, "the HTML report has all"))
        case Grid():
            header, *rows = (
                f"| {' | '.join(map(_markdown_cell, row))} |" for row in (block.header, *block.rows[:most])
            )
            rule = "|" + "".join("--:|" if n in block.numbers else "---|" for n in range(len(block.header)))
            yield from (header, rule, *rows)
            yield from (f"\n{line}" for line in _more(len(block.rows), most, "the HTML report has all"))


def _markdown_cell(value: Cell) -> str:
    if isinstance(value, str):  # a pipe splits a cell even inside a code span
        return prose(value).replace("\\|", "|").replace("|", "\\|")
    return cell(value.text if isinstance(value, Code) else _plain(value))
