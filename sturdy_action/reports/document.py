"""What every report is before it has a format: a title, and blocks of text.

Builders word a `Document`, and renderers lay it out. All text is taken to come from outside, and so is masked and
escaped by the renderer. Only the pattern of a `Phrase` is ours.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace


class Code(Struct, frozen=True):
    """A name or a value, shown as it is."""

    text: str
    # Where to cut it. A page has room for all of it.
    length: int = 200


class Link(Struct, frozen=True):
    text: "Text"
    url: str


class Strong(Struct, frozen=True):
    text: "Text"


class Phrase:
    """Our own words, with a `{}` for each value. Each value is escaped alone, so it cannot spill into the next."""

    def __init__(self, pattern: str, *values: "Text") -> None:
        self.pattern = pattern
        self.values = values


# A plain string is prose, in which backticks mark code.
Text = str | Code | Link | Strong | Phrase


def joined(separator: str, texts: Sequence[Text]) -> Phrase:
    return Phrase(separator.join("{}" for _ in texts), *texts)


class Line(NamedTuple):
    """One thing that was said, called or returned."""

    label: str
    text: str
    # The trial went wrong here, for these reasons.
    is_wrong: bool = False
    reasons: tuple[str, ...] = ()
    # Of all that is wrong, the verdict is about this.
    is_the_cause: bool = False
    # Of a call with wrong arguments: its text, cut so that every second piece is one of them.
    pieces: tuple[str, ...] = ()


class Exchange(Struct, frozen=True):
    """Part of a conversation, and the last lines that the agent printed."""

    lines: Sequence[Line] = ()
    printed: Sequence[str] = ()
    # The least room to leave for labels.
    label_width: int = 0


class Diff(Struct, frozen=True):
    """Some lines of a text, as they were and as they are."""

    before: str
    after: str


Detail = Text | Exchange | Diff


class Item(Struct, frozen=True):
    """An item of a list that has more to it than one text."""

    text: Text
    details: Sequence[Detail] = ()
    # A line for the `Listing` that collects them. It is shown only if the item is.
    listed: str = ""


class Items(Struct, frozen=True, eq=False):
    entries: Collection[Any]
    # Words an entry. It is called only for those that are shown, which may be the first few of thousands.
    word: Callable[[Any], Text | Item] = lambda entry: entry
    # Warnings are what a reader must know before trusting the rest.
    style: Literal["bullets", "paragraphs", "warnings"] = "bullets"
    # Markdown has a size. It gives room to the lowest rank first, and shows a list without a rank whole.
    rank: int | None = None
    # Markdown shows no more than so many.
    most: int | None = None

    def worded(self) -> Iterator[Item]:
        for each in map(self.word, self.entries):
            yield each if isinstance(each, Item) else Item(each)


class Bar(Struct, frozen=True):
    # From 0 to 1.
    share: float


Cell = Text | Bar


class Grid(Struct, frozen=True, eq=False):
    header: Sequence[Cell]
    # The rows.
    entries: Sequence[Sequence[Cell]]
    # The positions of the columns that hold numbers.
    numbers: Sequence[int] = ()
    # A last row that stands out. It may leave out the last columns.
    total: Sequence[Text] = ()
    # On the console, a longer cell does not widen its column.
    widest: int = 200
    # As of `Items`.
    rank: int | None = None


class Heading(Struct, frozen=True):
    text: str


class Group(Struct, frozen=True):
    """Blocks that belong together. The console leaves no blank line between them."""

    blocks: Sequence["Block"]


class Fold(Struct, frozen=True):
    """Blocks that the reader opens by their title."""

    title: str
    blocks: Sequence["Block"]


class Listing(Struct, frozen=True):
    """Lines that keep their spacing, under a title. Without any lines it is left out."""

    title: Text
    lines: Sequence[str]
    # What stands before the lines, if there are any.
    opening: Sequence[str] = ()
    language: str = ""
    # Markdown adds the `listed` line of each item that it had room for.
    collects: bool = False


class BarChart(Struct, frozen=True):
    series: Sequence[str]
    # A label, a count for each series, and a remark.
    groups: Sequence[tuple[str, Sequence[int], str]]


class LineChart(Struct, frozen=True):
    title: str
    # A label and a share, or None for a gap.
    points: Sequence[tuple[str, float | None]]


class CaseBrowser(Struct, frozen=True):
    """Every case with all its trials, to search and filter."""

    # Gives the JSON in pieces, so that it is never held whole.
    data: Callable[[], Iterable[str]]


# Only a page draws these, so what they show must stand elsewhere too.
Figure = BarChart | LineChart | CaseBrowser
Block = Text | Heading | Items | Grid | Group | Fold | Listing | Figure


class Banner(Struct, frozen=True):
    """Sets a page's title in the colour of the verdict."""

    sign: str
    exit_code: int
    subtitle: Text


class Document(Struct, frozen=True):
    title: Text | None
    blocks: Sequence[Block]
    banner: Banner | None = None
    # The small print that ends a comment.
    footer: Text | None = None


def abridged(document: Document, most: int | None, advice: str) -> Document:
    return replace(document, blocks=[shortened(block, most, advice) for block in document.blocks])


def shortened(block: Block, most: int | None, advice: str) -> Block:
    """A list or a grid with only its first items, and a line that says where to find the rest."""
    if isinstance(block, Items | Grid) and most and len(block.entries) > most:
        kept = replace(block, entries=list(islice(block.entries, most)))
        return Group([kept, and_more(len(block.entries) - most, advice)])
    return block


def and_more(number: int, advice: str) -> str:
    return f"... and {number:,} more; {advice}."
