"""A case's variants are one test in several wordings. So in a sum over cases, they count as one."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from sturdy_action.model import Case, Table

Member = TypeVar("Member")


def families(members: Iterable[Member], case_of: Callable[[Member], Case]) -> list[tuple[Member, ...]]:
    found: dict[str, list[Member]] = {}
    for member in members:
        found.setdefault(case_of(member).family, []).append(member)
    return list(map(tuple, found.values()))


def as_one_case(tables: Sequence[Table]) -> Table:
    """The one whose trials vary most. It is picked blind to their sides, so a test of it stays exact."""
    return max(tables, key=_spread)


def _spread(table: Table) -> float:
    bad, trials = table.base_bad + table.head_bad, table.base_trials + table.head_trials
    return bad * (trials - bad) / trials if table.is_informative else 0
