"""Lays a document out in GitHub's Markdown, within a size. No text in it can become markup, a link or a mention."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from operator import attrgetter

from sturdy_action.core import one_line, redact
from sturdy_action.core.lazy import html

from . import document as doc
from .console import drawn_bar, plain
from .diffs import DiffLine, Token, diff_lines

# GitHub refuses a longer comment, and drops a longer summary whole. The gap leaves room for our marker.
COMMENT_BYTES = 64_000
SUMMARY_BYTES = 1_000_000
_SPARE_BYTES = 1_000  # for headings that appear only once a list has items
_BYTES_BETWEEN_ITEMS = 6
_LONGEST_LISTED = 1_000

# Escaping does not stop GitHub from linking these; only a code span does.
_LINKABLE = re.compile(r"[@＠]|#\d|://|www\.|gh-\d", re.IGNORECASE)
_SPECIAL = re.compile(r"[\\`*_\[\]<>&|~#$]")
_FENCE_COLUMNS = 96  # GitHub does not wrap a fenced block
_LONG_WORD = 14


def render_markdown(document: doc.Document, most_bytes: int = SUMMARY_BYTES) -> str:
    """Keeps within `most_bytes` by leaving out whole entries of the lists that have a rank."""
    layout = _Layout(document)
    without_entries = layout.text()
    layout.fill(most_bytes - _size(without_entries) - _SPARE_BYTES)
    return layout.text()


class _Layout:
    """A document with as many entries as have been given room. Each block starts with its own blank line."""

    def __init__(self, document: doc.Document) -> None:
        self._document = document
        # What is shown of each list that has a rank. The first `text` finds them, in the order that they are read in.
        self._shown: dict[doc.Items | doc.Grid, list[str]] = {}
        self._listed: list[str] = []

    def fill(self, room: int) -> None:
        """Adds entries, by rank, until one does not fit."""
        for block in sorted(self._shown, key=attrgetter("rank")):
            for text, listed in _entries(block):
                room -= _size(text) + _size(listed) + _BYTES_BETWEEN_ITEMS
                if room < 0:
                    return
                self._shown[block].append(text)
                if listed:
                    self._listed.append(listed)

    def text(self) -> str:
        document = self._document
        title = f"### {_inline(document.title)}\n" if document.title else ""
        footer = f"\n<sub>{_inline(document.footer)}</sub>\n" if document.footer else ""
        return title + self._blocks(document.blocks) + footer

    def _blocks(self, blocks: Iterable[doc.Block]) -> str:
        texts = []
        follows_bullets = False
        for block in blocks:
            text = self._block(block)
            is_bullets = isinstance(block, doc.Items) and block.style == "bullets"
            # Markdown makes one list of two, and a blank line would space out all its items.
            texts.append(text.removeprefix("\n") if is_bullets and follows_bullets else text)
            follows_bullets = is_bullets
        return "".join(texts)

    def _block(self, block: doc.Block) -> str:
        match block:
            case str() | doc.Code() | doc.Link() | doc.Strong() | doc.Phrase():
                return f"\n{_inline(block)}\n"
            case doc.Heading():
                return f"\n#### {_prose(block.text)}\n"
            case doc.Items() | doc.Grid():
                shown = self._shown_of(block)
                text = _items(block, shown) if isinstance(block, doc.Items) else _grid(block, shown)
                return text + _not_shown(len(block.entries), len(shown))
            case doc.Group():
                return self._blocks(block.blocks)
            case doc.Fold():
                return _folded(block.title, self._blocks(block.blocks))
            case doc.Listing():
                return _listing(block, [*block.lines, *self._listed] if block.collects else block.lines)
        return ""

    def _shown_of(self, block: doc.Items | doc.Grid) -> list[str]:
        if block.rank is not None:
            return self._shown.setdefault(block, [])
        return [text for text, _ in _entries(block)]


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _entries(block: doc.Items | doc.Grid) -> Iterator[tuple[str, str]]:
    """Each row or item in Markdown, with the line that it adds to a listing."""
    if isinstance(block, doc.Grid):
        yield from ((_row(row), "") for row in block.entries)
        return
    marker = "- " if block.style == "bullets" else ""
    indent = " " * len(marker)
    for item in islice(block.worded(), block.most):
        lines = [marker + _inline(item.text)]
        lines += [_detail(detail, indent) for detail in item.details]
        yield "\n".join(lines), redact(item.listed) if len(item.listed) < _LONGEST_LISTED else ""


def _detail(detail: doc.Detail, indent: str) -> str:
    match detail:
        case doc.Exchange():
            return _exchange(detail)
        case doc.Diff():
            return _diff(detail)
    return f"{indent}- {_inline(detail)}"


def _items(block: doc.Items, shown: Sequence[str]) -> str:
    if block.style == "bullets":
        return "\n" + _lines(shown)
    if block.style == "warnings":
        quoted = ">\n".join(f"> {text}\n" for text in shown)
        return f"\n> [!WARNING]\n{quoted}" if block.entries else ""
    return "".join(f"\n{text}\n" for text in shown)


def _not_shown(total: int, shown: int) -> str:
    hidden = total - shown
    if not hidden:
        return ""
    more = "more " if shown else ""
    return f"\n… {hidden:,} {more}not shown; the results file has {'them all' if hidden > 1 else 'it'}.\n"


def _grid(grid: doc.Grid, shown: Sequence[str]) -> str:
    if grid.entries and not shown:
        return "\n"
    rule = "|" + "".join("--:|" if column in grid.numbers else "---|" for column in range(len(grid.header)))
    rows = [_row(grid.header), rule, *shown]
    if grid.total:
        rows.append(_row([doc.Strong(each) for each in grid.total]) + " |" * (len(grid.header) - len(grid.total)))
    return "\n" + _lines(rows)


def _row(cells: Iterable[doc.Cell]) -> str:
    texts = (doc.Code(drawn_bar(each)) if isinstance(each, doc.Bar) else each for each in cells)
    return f"| {' | '.join(_inline(text, in_a_cell=True) for text in texts)} |"


def _folded(title: doc.Text, body: str) -> str:
    # GitHub reads no Markdown in a summary.
    summary = re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(plain(title), quote=False))
    return f"\n<details><summary>{summary}</summary>\n{body}\n</details>\n"


def _listing(listing: doc.Listing, lines: Sequence[str]) -> str:
    if not lines:
        return ""
    body = redact(_lines([*listing.opening, *lines]))
    fence = "`" + max(re.findall(r"(?m)^ *(`{3,})", body), default="``")  # longer than any that could close it
    return _folded(listing.title, f"\n{fence}{listing.language}\n{body}{fence}\n")


def _diff(diff: doc.Diff) -> str:
    """A fence could not mark words. GitHub reads no Markdown in a `pre`, and links nothing there."""
    rows = []
    for line in (each for whole in diff_lines(diff) for each in _broken(whole)):
        tags = "<del>{}</del>" if line.sign == "-" else "<ins><b>{}</b></ins>"
        runs = ((html.escape(text, quote=False), is_marked) for text, is_marked in line.runs())
        rows.append(f"{line.sign} " + "".join(tags.format(text) if is_marked else text for text, is_marked in runs))
    return f"<pre>\n{_lines(rows)}</pre>"


def _broken(line: DiffLine) -> Iterator[DiffLine]:
    """A long line as several that fit, cut at a space where there is one."""
    tokens: list[Token] = []
    for token in line.tokens:
        width = sum(len(text) for text, _ in tokens)
        if width > _FENCE_COLUMNS or (width > _FENCE_COLUMNS - _LONG_WORD and tokens[-1][0] == " "):
            yield line._replace(tokens=tokens)
            tokens = []
        tokens.append(token)
    yield line._replace(tokens=tokens)


def _exchange(exchange: doc.Exchange) -> str:
    """A fenced block in which GitHub colours the line that went wrong."""
    width = 1 + max([exchange.label_width, *(len(line.label) for line in exchange.lines)])
    lines = [_wrapped("-" if line.is_wrong else " ", line.label, line.text, width) for line in exchange.lines]
    lines += [_wrapped(" ", "printed", one_line(text, 200), max(width, len("printed:"))) for text in exchange.printed]
    return f"```diff\n{_lines(lines)}```"


def _wrapped(sign: str, label: str, text: str, width: int) -> str:
    """Each line starts with a sign or a deep indent, so none can close the fence."""
    start = f"{sign} {one_line(label)}:".ljust(width + 3)
    lines = textwrap.wrap(one_line(text, 400), _FENCE_COLUMNS - len(start), break_on_hyphens=False)
    return start + f"\n{sign:<{len(start)}}".join(lines)


def _lines(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _inline(text: doc.Text, *, in_a_cell: bool = False) -> str:
    """In a table's cell, a pipe splits the cell even inside a code span."""
    match text:
        case doc.Code():
            return _code(text.text, 80).replace("|", "\\|") if in_a_cell else _code(text.text, text.length)
        case doc.Link():
            return f"[{_inline(text.text, in_a_cell=in_a_cell)}]({text.url})"
        case doc.Strong():
            return f"**{_inline(text.text, in_a_cell=in_a_cell)}**"
        case doc.Phrase():
            return text.pattern.format(*(_inline(each, in_a_cell=in_a_cell) for each in text.values))
    return _prose(text).replace("\\|", "|").replace("|", "\\|") if in_a_cell else _prose(text)


def _code(text: str, length: int) -> str:
    # GitHub's parser gives up on very long delimiters.
    text = re.sub(r"`{9,}", "`" * 8, one_line(text, length)) or " "
    ticks = "`" * (1 + max(map(len, re.findall(r"`+", text)), default=0))
    pad = " " if "`" in (text[0], text[-1]) else ""
    return f"{ticks}{pad}{text}{pad}{ticks}"


def _prose(text: str) -> str:
    """A sentence as one line in which only `code spans` have any effect."""
    line = ""
    for piece in re.findall(r"`[^`]+`|[^\s`]+|\s+|`", one_line(text, 1200)):
        is_span = len(piece) > 2 and piece[0] == "`"
        if is_span or _LINKABLE.search(piece):
            span = _code(piece[1:-1] if is_span else piece, 1200)
            line += f" {span}" if line.endswith("`") else span  # two delimiters side by side would merge
        else:
            # As an entity, a backtick cannot join the delimiter of the next span.
            line += _SPECIAL.sub(r"\\\g<0>", piece).replace("\\`", "&#96;")
    return line
