"""The arithmetic, against SciPy and against counting every outcome."""

import itertools
import math
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from sturdy_action import statistics
from sturdy_action.model import Table


@st.composite
def tables(draw, most=12):
    base, head = draw(st.integers(2, most)), draw(st.integers(2, most))
    return Table(draw(st.integers(0, base)), base, draw(st.integers(0, head)), head)


def outcomes(family):
    """Every way that the family's bad trials could fall, with its chance by SciPy."""
    options = []
    for base_bad, base, head_bad, head in family:
        total = base_bad + head_bad
        counts = range(max(0, total - base), min(head, total) + 1)
        chances = stats.hypergeom.pmf(counts, base + head, total, head)
        options.append(
            [(Table(total - bad, base, bad, head), chance) for bad, chance in zip(counts, chances, strict=True)]
        )
    for combination in itertools.product(*options):
        yield [table for table, _ in combination], math.prod(chance for _, chance in combination)


@given(tables(most=200))
def test_the_p_value_is_fishers(table):
    counts = [
        [table.head_bad, table.head_trials - table.head_bad],
        [table.base_bad, table.base_trials - table.base_bad],
    ]

    assert statistics.p_value(table) == pytest.approx(stats.fisher_exact(counts, alternative="greater").pvalue)


@given(st.lists(tables(most=6), min_size=1, max_size=4))
def test_the_pooled_p_value_is_exact(family):
    seen = sum(map(statistics.score, family))

    exact = sum(chance for fallen, chance in outcomes(family) if sum(map(statistics.score, fallen)) >= seen)

    assert statistics.pooled_p_value(family) == pytest.approx(exact, abs=1e-12)


@given(st.lists(tables(most=7), min_size=1, max_size=4), st.sampled_from([0.01, 0.025, 0.2]))
def test_single_cases_together_reject_no_more_often_than_their_budget(family, budget):
    cutoff = statistics.family_cutoff(family, budget)

    exact = sum(chance for fallen, chance in outcomes(family) if min(map(statistics.p_value, fallen)) <= cutoff)

    assert exact <= budget + 1e-9


def test_cases_that_cannot_reject_do_not_dilute_the_one_that_can():
    four_of_five = Table(0, 5, 4, 5)
    rare_failures = [Table(1, 5, 0, 5), Table(0, 5, 2, 5)] * 100

    assert (
        0.05 / 201 < statistics.p_value(four_of_five) <= statistics.family_cutoff([four_of_five, *rare_failures], 0.025)
    )


def chance_of_ever_reaching(odds, rate, first, most=40):
    """With no change, looking after every trial of a case that looks worse, the two sides in turn."""
    running = {
        (b, h): stats.binom.pmf([b, h], first, rate).prod() for b in range(first + 1) for h in range(1, first + 1)
    }
    reached = 0.0
    for total in range(2 * first, 2 * most + 1):
        on_base, on_head, later = (total + 1) // 2, total // 2, Counter()
        for (base_bad, head_bad), chance in running.items():
            if statistics.odds_of_a_loss(Table(base_bad, on_base, head_bad, on_head)) >= odds:
                reached += chance
            else:
                later[base_bad, head_bad] += chance * (1 - rate)
                later[base_bad + (on_base == on_head), head_bad + (on_base > on_head)] += chance * rate
        running = later
    return reached


@pytest.mark.long
@pytest.mark.parametrize("rate", [0.001, 0.02, 0.1, 0.3, 0.5, 0.7, 0.95])
@pytest.mark.parametrize(("odds", "first"), [(5, 3), (50, 3), (50, 5), (1000, 5)])
def test_noise_seldom_reaches_the_odds_however_long_one_looks(rate, odds, first):
    """Only cases that vary raise the bar, so each is held to its own chance of varying, and not just to 1."""
    varies = 1 - (rate**first + (1 - rate) ** first) ** 2

    assert chance_of_ever_reaching(odds, rate, first) <= varies / odds / 2


def test_the_odds_stay_a_number_at_the_most_trials():
    assert statistics.odds_of_a_loss(Table(0, 2000, 2000, 2000)) > 1e100
    assert statistics.odds_of_a_loss(Table(900, 2000, 901, 2000)) < 1


@pytest.mark.parametrize("cases", [1000, 1001])
def test_the_normal_approximation_takes_over_where_it_is_close(cases):
    family = [Table(0, 5, 1, 5)] * 535 + [Table(1, 5, 0, 5)] * (cases - 535)

    assert statistics.pooled_p_value(family) == pytest.approx(stats.binom.sf(534, cases, 0.5), rel=0.1)
