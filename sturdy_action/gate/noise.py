"""Decides which cases really got worse, within one budget for blocking by chance."""

import itertools
from collections.abc import Sequence

from msgspec import Struct

from sturdy_action.model.comparison import PooledTest, Rules, Table
from sturdy_action.model.verdict import DIRECTIONS, FailureDirection
from sturdy_action.statistics import (
    excess,
    family_cutoff,
    family_size,
    p_value,
    pooled_p_value,
    rejects,
    smallest_p_value,
)

from .case_pair import Pair, tally

# Shares of `false-block-rate`. What single cases leave unspent goes to the pooled tests.
_FOR_SINGLE_CASES = 0.5
_MOST_FOR_SINGLE_CASES = 0.8
_OF_THE_REST_FOR_ALL_FAILURES = 0.7
_FEWEST_RECORDED = 5
_USUAL_RATE = Rules().false_block_rate


class Loss(Struct, frozen=True):
    p_value: float | None
    # The pooled test that names this case, if it does not stand out alone.
    pooled: PooledTest | None = None


class Losses(Struct, frozen=True):
    by_pair: dict[Pair, Loss]
    pooled: tuple[PooledTest, ...]
    # The chance that noise alone flips some case completely, where that is more than the budget allows.
    overspent: float | None


def has_enough_trials(base_trials: int, head_trials: int, rate: float) -> bool:
    """Whether the clearest result could be told from noise. A smaller budget must not bring on the strict rule."""
    level = max(rate, _USUAL_RATE) * _MOST_FOR_SINGLE_CASES
    return min(base_trials, head_trials) > 1 and smallest_p_value(base_trials, head_trials) <= level


def trials_to_record(cases: int) -> int:
    """Enough that a complete flip, which always blocks, is rare: a coin-toss case has one in 4^trials runs."""
    return next(trials for trials in itertools.count(_FEWEST_RECORDED) if cases * 4 <= 4**trials)


def find_losses(pairs: Sequence[Pair], rate: float) -> Losses:
    losses: dict[Pair, Loss] = {}
    tested: dict[Pair, list[Table]] = {}
    for pair in pairs:
        if has_enough_trials(len(pair.base), len(pair.head), rate):
            tested[pair] = [table for table in pair.tables(pair.base, pair.head) if table.is_informative]
        elif pair.flipped(pair.base, pair.head):
            losses[pair] = Loss(None)
    family = [table for tables in tested.values() for table in tables]
    cutoff = family_cutoff(family, rate * _FOR_SINGLE_CASES)
    for pair, tables in tested.items():
        if rejected := [table for table in tables if rejects(table, cutoff)]:
            losses[pair] = Loss(min(map(p_value, rejected)))
    spent = family_size(family, cutoff)
    most = rate * _MOST_FOR_SINGLE_CASES
    overspent = min(spent, 1.0) if spent > most and any(loss.p_value for loss in losses.values()) else None
    pooled = _pooled_tests(list(tested), rate - min(spent, most), losses)
    return Losses(losses, tuple(pooled), overspent)


def _pooled_tests(pairs: list[Pair], budget: float, losses: dict[Pair, Loss]) -> list[PooledTest]:
    groups: dict[FailureDirection | None, dict[Pair, Table]] = {}
    for direction in (None, *DIRECTIONS):
        eligible = [pair for pair in pairs if direction != "over_call" or pair.watches_over_calls]
        tables = {pair: table for pair in eligible if (table := tally(pair.base, pair.head, direction)).is_informative}
        if tables and tables not in groups.values():
            groups[direction] = tables
    by_direction = len(groups) - (None in groups)
    overall = 0.0
    if None in groups:
        overall = _OF_THE_REST_FOR_ALL_FAILURES if by_direction else 1.0
    alone = set(losses)
    tests = []
    for direction, tables in groups.items():
        level = budget * (overall if direction is None else (1 - overall) / by_direction)
        # Cases that block alone are set aside, or their neighbours' noise would be blamed with them.
        rest = {pair: table for pair, table in tables.items() if pair not in alone}
        chance = pooled_p_value(list(rest.values()))
        carriers = _carriers(rest) if chance <= level else []
        totals = Table(*map(sum, zip(Table(0, 0, 0, 0), *(rest[pair] for pair in carriers), strict=True)))
        tests.append(PooledTest(direction, chance, level, totals, tuple(pair.after.id for pair in carriers)))
        for pair in carriers:
            losses.setdefault(pair, Loss(p_value(rest[pair]), tests[-1]))
    return tests


def _carriers(tables: dict[Pair, Table]) -> list[Pair]:
    """The fewest cases without which the rest would look like no loss at all."""
    left = sum(map(excess, tables.values()))
    carriers: list[Pair] = []
    for pair in sorted(tables, key=lambda pair: (-excess(tables[pair]), pair.after.id)):
        if (left <= 1e-9 and carriers) or not tables[pair].is_worse:
            break
        carriers.append(pair)
        left -= excess(tables[pair])
    return carriers
