"""Which way an agent has moved as a whole. A few cases that got worse do not say: others may have got better."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import get_args

from sturdy_action.model import DIRECTIONS, LOSS_KINDS, Change, Move, Table, Verdict
from sturdy_action.statistics import pooled_p_value

from .case_pair import Pair
from .families import as_one_case, families

_MOVES: tuple[Move, ...] = get_args(Move)


def overall_move(pairs: Sequence[Pair], changes: Sequence[Change], rate: float) -> Move | None:
    """`better`, or else the commonest sort of regression, if the net change in it is beyond noise."""
    losses = (each for each in changes if each.harmful and each.kind in LOSS_KINDS)
    sorts = Counter(_sort_of(change.now.verdict) for change in losses if change.now)
    if not sorts:
        return None
    if _has_risen(pairs, lambda verdict: verdict.passed, rate):
        return "better"
    commonest = max(_MOVES, key=sorts.__getitem__)
    level = rate / len(DIRECTIONS)  # it was picked for standing out
    return commonest if _has_risen(pairs, lambda verdict: _sort_of(verdict) == commonest, level) else None


def _sort_of(verdict: Verdict) -> Move | None:
    if verdict.passed:
        return None
    return next((each for name in (verdict.cause, verdict.direction) for each in _MOVES if each == name), "broken")


def _has_risen(pairs: Sequence[Pair], counts: Callable[[Verdict], bool], rate: float) -> bool:
    """Noise shows itself in cases that move the other way. Where none does, any rise is real."""
    tables = []
    has_noise = False
    for family in families(pairs, lambda pair: pair.after.case):
        members = []
        for pair in family:
            base, head = ([counts(trial.verdict) for trial in side] for side in (pair.first_base, pair.first_head))
            members.append(own := Table(sum(base), len(base), sum(head), len(head)))
            has_noise |= own.is_informative and _rise(own) < 0 and not pair.is_shared
        if (table := as_one_case(members)).is_informative:
            tables.append(table)
    return sum(map(_rise, tables)) > 1e-9 and (not has_noise or pooled_p_value(tables) <= rate)


def _rise(table: Table) -> float:
    return table.head_bad / table.head_trials - table.base_bad / table.base_trials
