"""A case and its variants are one test with several wordings. So in a sum over cases, they count as one."""

from collections.abc import Callable, Iterable, Sequence
from itertools import zip_longest
from typing import NamedTuple, TypeVar

from sturdy_action.model import Case, Table

Member = TypeVar("Member")


class Marks(NamedTuple):
    """For each trial of a case, whether it is bad."""

    base: Sequence[bool]
    head: Sequence[bool]

    @property
    def table(self) -> Table:
        return Table(sum(self.base), len(self.base), sum(self.head), len(self.head))


def families(members: Iterable[Member], case_of: Callable[[Member], Case]) -> list[tuple[Member, ...]]:
    found: dict[str, list[Member]] = {}
    for member in members:
        found.setdefault(case_of(member).family, []).append(member)
    return list(map(tuple, found.values()))


def as_one_case(family: Iterable[Marks]) -> Table:
    """Its members' first trials make one trial, and so on. That is bad if more of them are than on average.

    The average is over both sides, so the table favours neither, however closely the members move together.
    """
    every = list(family)
    members = [each for each in every if each.table.is_informative] or every
    if len(members) == 1:
        return members[0].table
    base, head = (_shares(side) for side in zip(*members, strict=True))
    average = sum(base + head) / max(1, len(base + head))
    return Marks(*([share > average + 1e-9 for share in side] for side in (base, head))).table


def _shares(side: Iterable[Sequence[bool]]) -> list[float]:
    columns = ([mark for mark in column if mark is not None] for column in zip_longest(*side))
    return [sum(column) / len(column) for column in columns]
