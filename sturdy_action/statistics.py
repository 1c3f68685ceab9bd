"""Tests that hold whatever a case's own failure rate is. docs/reference/noise.md explains them.

`odds_of_a_loss` is for trials that go on until the answer is clear. The rest need a number that was fixed beforehand:
if nothing changed, a case's bad trials then fall on the two sides at random, so those on the head are hypergeometric.
"""

import bisect
import functools
import itertools
import math
from collections import Counter
from collections.abc import Sequence

from sturdy_action.model import Table

_NEGLIGIBLE = 1e-16
_MOST_EXACT_TABLES = 1000
_SLACK = 1 + 1e-9  # for sums of floats that are equal on paper
# What a loss looks like: a base with one of these rates, and a head in which one of these shares of the rest goes bad.
_BASE_RATES = {0.0: 0.8, 0.2: 0.1, 0.4: 0.06, 0.6: 0.04}
_RISES = (0.2, 0.4, 0.6, 0.8, 1.0)
_LARGEST_EXPONENT = 600


@functools.cache
def odds_of_a_loss(table: Table) -> float:
    """How much likelier the trials are after a loss than under the one rate for both sides that fits them best.

    It is an e-value: if nothing changed, it ever reaches x with a chance of at most 1/x, however long one looks.
    """
    if not table.is_worse:
        return 0.0
    bad, trials = table.base_bad + table.head_bad, table.base_trials + table.head_trials
    unchanged = _log_chance(bad, trials, bad / trials)
    odds = 0.0
    for (rate, weight), rise in itertools.product(_BASE_RATES.items(), _RISES):
        on_base = _log_chance(table.base_bad, table.base_trials, rate)
        on_head = _log_chance(table.head_bad, table.head_trials, 1 - (1 - rate) * (1 - rise))
        odds += weight / len(_RISES) * math.exp(min(on_base + on_head - unchanged, _LARGEST_EXPONENT))
    return odds


def _log_chance(bad: int, trials: int, rate: float) -> float:
    """Of one sequence of trials with so many bad ones."""
    parts = ((bad, rate), (trials - bad, 1 - rate))
    return sum(times * math.log(chance) if chance else -math.inf for times, chance in parts if times)


@functools.cache
def _binomials(trials: int) -> list[int]:
    return [math.comb(trials, bad) for bad in range(trials + 1)]


@functools.cache
def arrangements(table: Table) -> dict[Table, float]:
    """Every table with the same totals and its chance, from the best for the head to the worst."""
    total = table.base_bad + table.head_bad
    base, head = table.base_trials, table.head_trials
    on_base, on_head = _binomials(base), _binomials(head)
    ways = math.comb(base + head, total)
    return {
        Table(total - bad, base, bad, head): on_head[bad] * on_base[total - bad] / ways
        for bad in range(max(0, total - base), min(head, total) + 1)
    }


@functools.cache
def _tails(table: Table) -> dict[Table, float]:
    tails = {}
    tail = 0.0
    for other, chance in reversed(arrangements(table).items()):
        tail += chance
        tails[other] = min(1.0, tail)
    return tails


def p_value(table: Table) -> float:
    """Fisher's one-sided test: the chance of a head at least this bad."""
    return _tails(table)[table]


def smallest_p_value(base_trials: int, head_trials: int) -> float:
    return 1 / math.comb(base_trials + head_trials, head_trials)


def _family_size(tables: Sequence[Table], cutoff: float) -> float:
    """A bound on the chance that noise makes any table reject. Most tables cannot, and so cost nothing."""
    return sum(
        times * chance
        for table, times in Counter(tables).items()
        for other, chance in arrangements(table).items()
        if _tails(table)[other] <= cutoff * _SLACK
    )


def family_cutoff(tables: Sequence[Table], budget: float) -> float:
    """The largest p-value at which single cases may reject, within a budget for all of them together."""
    candidates = sorted({tail for table in set(tables) for tail in _tails(table).values() if tail <= budget})
    within = bisect.bisect(candidates, budget * _SLACK, key=functools.partial(_family_size, tables))
    return candidates[within - 1] if within else 0.0


def score(table: Table) -> int:
    """A case's share of the pooled statistic: its failure rate on the head, discounted if the base fails too."""
    rate = table.head_bad / table.head_trials
    return round(max(48, table.head_trials) * rate / (1 + 8 * table.base_bad / table.base_trials))


@functools.cache
def _score_chances(table: Table) -> dict[int, float]:
    chances: dict[int, float] = {}
    for other, chance in arrangements(table).items():
        if chance > _NEGLIGIBLE:
            chances[score(other)] = chances.get(score(other), 0.0) + chance
    return chances


def excess(table: Table) -> float:
    """How far the score is above what noise gives on average."""
    return score(table) - sum(points * chance for points, chance in _score_chances(table).items())


def pooled_p_value(tables: Sequence[Table]) -> float:
    """The chance that noise gives at least this total score."""
    if len(tables) > _MOST_EXACT_TABLES:
        return _normal_p_value(tables)
    # `chances[i]` is that of the total `lowest + i`.
    chances, lowest = [1.0], 0
    for table in sorted(tables):
        step = _score_chances(table)
        summed = [0.0] * (len(chances) + max(step))
        for points, weight in step.items():
            window = slice(points, points + len(chances))
            summed[window] = [so_far + weight * chance for so_far, chance in zip(summed[window], chances, strict=True)]
        while summed[-1] < _NEGLIGIBLE:
            summed.pop()
        start = next(index for index, chance in enumerate(summed) if chance >= _NEGLIGIBLE)
        chances, lowest = summed[start:], lowest + start
    return min(1.0, sum(chances[max(0, sum(map(score, tables)) - lowest) :]))


def _normal_p_value(tables: Sequence[Table]) -> float:
    variance = 0.0
    for table, times in Counter(tables).items():
        mean = score(table) - excess(table)
        variance += times * sum(chance * (points - mean) ** 2 for points, chance in _score_chances(table).items())
    return math.erfc((sum(map(excess, tables)) - 0.5) / math.sqrt(2 * variance)) / 2 if variance else 1.0
