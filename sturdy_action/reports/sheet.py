"""A document as plain blocks, which the console, Markdown and HTML each lay out in their own way.

A plain string is prose, in which backticks mark text that came from outside.
"""

from collections.abc import Sequence

from msgspec import Struct


class Code(Struct, frozen=True):
    """Outside text, whole."""

    text: str


class Bar(Struct, frozen=True):
    # From 0 to 1.
    share: float


Cell = str | Code | Bar


class Heading(Struct, frozen=True):
    text: str


class Alert(Struct, frozen=True):
    """What a reader must know before trusting the rest."""

    text: str


class Bullets(Struct, frozen=True):
    items: Sequence[str]


class Grid(Struct, frozen=True):
    header: Sequence[Cell]
    rows: Sequence[Sequence[Cell]]
    # The positions of the columns that hold numbers.
    numbers: Sequence[int] = ()


class BarChart(Struct, frozen=True):
    """Only HTML draws it, so its figures must stand elsewhere too."""

    series: Sequence[str]
    # A label, a count for each series, and a remark.
    groups: Sequence[tuple[str, Sequence[int], str]]


class LineChart(Struct, frozen=True):
    """Only HTML draws it. Each point is a label and a share, or None for a gap."""

    title: str
    points: Sequence[tuple[str, float | None]]


Block = str | Heading | Alert | Bullets | Grid | BarChart | LineChart


class Sheet(Struct, frozen=True):
    title: str
    blocks: Sequence[Block]
