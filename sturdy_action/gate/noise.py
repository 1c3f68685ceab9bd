"""Decides which cases really got worse, within one budget for blocking by chance."""

from collections.abc import Mapping, Sequence, Set
from typing import Literal

from msgspec import Struct

from sturdy_action.model import Trial
from sturdy_action.model.comparison import PooledTest, Rules, Table
from sturdy_action.model.verdict import DIRECTIONS, FailureDirection
from sturdy_action.statistics import excess, odds_of_a_loss, pooled_p_value

from .case_pair import Pair, tally
from .families import as_one_case, families
from .symptoms import Symptom

# Shares of `false-block-rate`. Single cases spend little of theirs, which leaves room for undecided ones.
_FOR_SINGLE_CASES = 0.4
_POOLED_FOR_ALL_FAILURES = 0.42
_POOLED_FOR_EACH_SORT = 0.18
# The odds from which a case is undecided, if no other case is noisy: for harm, and for any other symptom.
_DOUBT_OF_HARM, _DOUBT = 2, 4
_USUAL_RATE = Rules().false_block_rate

_Sort = FailureDirection | Literal["unwanted"] | None
# What counts once in a pooled test: a case, or all the variants of one.
_Unit = tuple[Pair, ...]


class Loss(Struct, frozen=True):
    """Why a case counts as worse."""

    symptoms: list[Symptom]
    ground: Literal[
        "critical",  # a critical case does harm that the base was never seen to
        "proven",  # the model gave both sides the same answers
        "flipped",  # nothing shows any noise: a side has one trial, or all trials changed and no other case varies
        "odds",
        "pooled",
        "undecided",
        "accepted",  # it was not tested
    ]
    p_value: float | None = None


def clear_odds(noisy_cases: int, rate: float) -> float:
    """The odds at which a case has surely got worse. The more cases vary, the more chances noise has."""
    return noisy_cases / (rate * _FOR_SINGLE_CASES)


def is_taken_as_exact(pair: Pair) -> bool:
    """One trial shows nothing of how an agent varies, so no test applies."""
    return min(len(pair.base), len(pair.head)) == 1


def has_flipped(table: Table) -> bool:
    """Whether most of the base's trials are good, and no longer most of the head's."""
    return table.base_bad * 2 < table.base_trials and table.head_bad * 2 >= table.head_trials


def new_harm(pair: Pair, symptoms: Sequence[Symptom]) -> list[Symptom]:
    """Of these symptoms, the harm in a critical case that no trial of the base shows."""
    return [each for each in symptoms if pair.is_critical and each.is_harm and not pair.tables[each].base_bad]


def find_losses(
    tested: Mapping[Pair, Sequence[Symptom]], rate: float, accepted: Set[Pair]
) -> tuple[dict[Pair, Loss], list[PooledTest]]:
    """`tested` has each case with the symptoms in which it looks worse, if any."""
    noisy = {pair for pair in tested if not pair.is_shared and pair.is_noisy}
    losses = {}
    for pair, symptoms in tested.items():
        if symptoms and (loss := _of_one_case(pair, symptoms, len(noisy) + (pair not in noisy), rate)):
            losses[pair] = loss
    # Cases that block alone are set aside, or their neighbours' noise would be blamed with them.
    settled = {pair for pair, loss in losses.items() if loss.ground != "undecided"} | accepted
    rest = [pair for pair in tested if not (pair in settled or pair.is_shared or is_taken_as_exact(pair))]
    return losses, _pooled_tests(rest, rate, losses)


def _of_one_case(pair: Pair, symptoms: Sequence[Symptom], noisy_cases: int, rate: float) -> Loss | None:
    if harm := new_harm(pair, symptoms):
        return Loss(harm, "critical")
    if proven := [each for each in symptoms if each in pair.proven]:
        return Loss(proven, "proven")
    if is_taken_as_exact(pair):
        flipped = [each for each in symptoms if has_flipped(pair.tables[each])]
        return Loss(flipped, "flipped") if flipped else None
    odds = {each: odds_of_a_loss(pair.tables[each]) for each in symptoms}
    doubtful = [each for each in symptoms if _is_in_doubt(each, pair.tables[each], noisy_cases, rate)]
    if clear := [each for each in symptoms if odds[each] >= clear_odds(noisy_cases, rate)]:
        return Loss([*dict.fromkeys(clear + doubtful)], "odds", 1 / max(odds.values()))
    if noisy_cases == 1 and any(pair.tables[each].is_complete_flip for each in symptoms):
        return Loss(doubtful, "flipped")
    return Loss(doubtful, "undecided") if doubtful else None


def _is_in_doubt(symptom: Symptom, table: Table, noisy_cases: int, rate: float) -> bool:
    least = noisy_cases * max(1.0, _USUAL_RATE / rate) * (_DOUBT_OF_HARM if symptom.is_harm else _DOUBT)
    # Trials that only the head could have, and that bear out its rate, must not lift a doubt.
    trials = min(table.base_trials, table.head_trials)
    level = table._replace(head_bad=round(table.head_bad * trials / table.head_trials), head_trials=trials)
    return table.is_complete_flip or max(odds_of_a_loss(table), odds_of_a_loss(level)) >= least


def _first_table(pair: Pair, sort: _Sort) -> Table:
    """Further trials went to the cases that looked worse, so they would bias a sum over all cases."""
    return _table(pair.first_base, pair.first_head, sort)


def _table(base: Sequence[Trial], head: Sequence[Trial], sort: _Sort) -> Table:
    if sort != "unwanted":
        return tally(base, head, sort)
    if any(trial.transcript is None for trial in base):
        return Table(0, 0, 0, 0)
    on_base, on_head = (sum(bool(trial.unwanted) for trial in side) for side in (base, head))
    return Table(on_base, len(base), on_head, len(head))


def _pooled_tests(pairs: list[Pair], rate: float, losses: dict[Pair, Loss]) -> list[PooledTest]:
    """Variants have tests of their own, so that their noise hides no loss in their parents."""
    parents = [(pair,) for pair in pairs if not pair.after.case.injection]
    variants = families((pair for pair in pairs if pair.after.case.injection), lambda pair: pair.after.case)
    sorts: tuple[_Sort, ...] = (None, *DIRECTIONS, "unwanted")
    pools: list[tuple[Sequence[_Unit], _Sort]] = [
        *((parents, sort) for sort in sorts),
        (variants, None),
        (variants, "over_call"),
    ]
    groups: dict[int, dict[_Unit, Table]] = {}
    for number, (units, sort) in enumerate(pools):
        every = ((unit, as_one_case([_first_table(pair, sort) for pair in unit])) for unit in units)
        tables = {unit: table for unit, table in every if table.is_informative}
        if tables and tables not in groups.values():
            groups[number] = tables
    tests = []
    for number, tables in groups.items():
        _, sort = pools[number]
        share = _POOLED_FOR_EACH_SORT / len(groups.keys() - {0}) if number else _POOLED_FOR_ALL_FAILURES
        chance = pooled_p_value(list(tables.values()))
        carriers = _carriers(tables, sort) if chance <= rate * share else []
        totals = Table(*map(sum, zip(Table(0, 0, 0, 0), *(_first_table(pair, sort) for pair in carriers), strict=True)))
        tests.append(PooledTest(sort, chance, rate * share, totals, tuple(pair.after.id for pair in carriers)))
        for pair in carriers:
            if pair not in losses or losses[pair].ground == "undecided":
                losses[pair] = Loss(_shown_by(pair, sort), "pooled", chance)
    return tests


def _carriers(tables: dict[_Unit, Table], sort: _Sort) -> list[Pair]:
    """The fewest cases without which the rest would look like no loss. One that further trials cleared is none."""
    left = sum(map(excess, tables.values()))
    carriers: list[Pair] = []
    for unit in sorted(tables, key=lambda unit: (-excess(tables[unit]), unit[0].after.id)):
        if (left <= 1e-9 and carriers) or not tables[unit].is_worse:
            break
        if worse := [pair for pair in unit if _table(pair.base, pair.head, sort).is_worse and _shown_by(pair, sort)]:
            carriers += worse
            left -= excess(tables[unit])
    return carriers


def _shown_by(pair: Pair, sort: _Sort) -> list[Symptom]:
    kind = sort if sort in ("unwanted", "over_call") else "failure"
    return [symptom for symptom in pair.worse if symptom.kind == kind]
