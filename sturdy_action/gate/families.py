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
    """As many trials as one of them has, and bad ones at the mean rate of those whose trials vary.

    That is exact if they all move together, and errs on the side of noise if they do not.
    """
    varying = [each for each in tables if each.is_informative]
    if len(varying) <= 1:
        return [*varying, *tables][0]
    base_trials, head_trials = min(each.base_trials for each in varying), min(each.head_trials for each in varying)
    on_base = sum(each.base_bad / each.base_trials for each in varying) / len(varying)
    on_head = sum(each.head_bad / each.head_trials for each in varying) / len(varying)
    return Table(round(on_base * base_trials), base_trials, round(on_head * head_trials), head_trials)
