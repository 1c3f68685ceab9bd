"""The arithmetic, against SciPy and against counting every outcome."""

import itertools
import math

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
def test_single_cases_together_reject_no_more_often_than_is_charged_for_them(family, budget):
    cutoff = statistics.family_cutoff(family, budget)
    charged = statistics.family_size(family, cutoff)

    exact = sum(
        chance for fallen, chance in outcomes(family) if any(statistics.rejects(each, cutoff) for each in fallen)
    )

    assert exact <= charged + 1e-12
    assert charged <= max(budget, statistics.family_size(family, 0)) + 1e-9


def test_cases_that_cannot_reject_do_not_dilute_the_one_that_can():
    broken, four_of_five = Table(0, 5, 5, 5), Table(0, 5, 4, 5)
    rare_failures = [Table(1, 5, 0, 5), Table(0, 5, 2, 5)] * 100

    assert statistics.p_value(broken) > 0.05 / 201  # where plain Bonferroni stops
    assert statistics.rejects(four_of_five, statistics.family_cutoff([four_of_five, *rare_failures], 0.025))


@pytest.mark.parametrize("cases", [1000, 1001])
def test_the_normal_approximation_takes_over_where_it_is_close(cases):
    family = [Table(0, 5, 1, 5)] * 535 + [Table(1, 5, 0, 5)] * (cases - 535)

    assert statistics.pooled_p_value(family) == pytest.approx(stats.binom.sf(534, cases, 0.5), rel=0.1)
