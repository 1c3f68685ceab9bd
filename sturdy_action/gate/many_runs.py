"""Compares more than two runs: several side by side, or one for each of a line of commits."""

import functools
import math
from collections.abc import Collection, Iterable, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.model import MEASURES, CaseResult, Measure, SideResult, Table
from sturdy_action.model.run import Breakage, Commit, Point
from sturdy_action.statistics import family_cutoff, p_value, pooled_p_value
from sturdy_action.statistics import smallest_p_value as smallest_p_value_of_a_case

from .case_pair import Pair, tally
from .costs import rise_p_value, samples, smallest_p_value, typical
from .families import as_one_case, families
from .matching import earlier_results

# How often noise alone may make some run look different from the first, in one measure.
_LEVEL = 0.05

Reading = Literal["up", "down", "noise", "too_few", "same", "unrun"]


class Difference(Struct, frozen=True):
    """Of one run from the first."""

    reading: Reading
    # Two-sided, and multiplied by the number of runs that are compared with the first.
    p_value: float = 1.0


class Measured(Struct, frozen=True):
    # Over the cases that have the measure in both this run and the first; else over this run's own.
    mean: float
    difference: Difference | None = None
    of_the_first: float = 0.0


class Column(Struct, frozen=True):
    # On the shared cases, in the first run's order.
    side: SideResult
    # Cases that another run lacks, words differently or checks differently.
    left_out: int
    measures: dict[Measure, Measured]
    # None for the first run. `up` is more passes.
    passes: Difference | None
    # The positions of the cases that differ from the first run's beyond noise, each on its own.
    clear_cases: frozenset[int]


def side_by_side(sides: Sequence[SideResult]) -> list[Column]:
    first = sides[0]
    twins = [_twins(first, side) for side in sides]
    shared = [result for result in first.results if all(result.id in each for each in twins)]
    columns = []
    for number, (side, found) in enumerate(zip(sides, twins, strict=True)):
        others = len(sides) - 1 if number else 0
        results = tuple(found[each.id] for each in shared)
        pairs = list(zip(shared, results, strict=True))
        tables = [tally(old.trials, new.trials) for old, new in pairs]
        measures = {each: value for each in MEASURES if (value := _measured(pairs, each, others))}
        together = families(zip(results, tables, strict=True), lambda each: each[0].case)
        joined = [as_one_case([table for _, table in family]) for family in together]
        passes = _passes(joined, others) if others else None
        clear = _clear_cases(tables, others) if others else frozenset[int]()
        narrowed = SideResult(results, side.agent, side.live, side.label, side.commit)
        columns.append(Column(narrowed, len(side.results) - len(results), measures, passes, clear))
    return columns


def _twins(first: SideResult, other: SideResult) -> dict[str, CaseResult]:
    """By the first run's ids, the other's results on the very same tests."""
    earlier = earlier_results(first.results, other.results)
    pairs = (Pair(earlier[result.id], result) for result in other.results if result.id in earlier)
    return {pair.before.id: pair.after for pair in pairs if not (pair.new_conversation or pair.new_expected)}


def _turned(table: Table) -> Table:
    return Table(table.head_bad, table.head_trials, table.base_bad, table.base_trials)


def _passes(every: Sequence[Table], others: int) -> Difference:
    tables = [table for table in every if table.is_informative]
    if not tables:
        return Difference("same" if any(table.base_trials and table.head_trials for table in every) else "unrun")
    clearest = math.prod(smallest_p_value_of_a_case(table.base_trials, table.head_trials) for table in every)
    return _difference(pooled_p_value(list(map(_turned, tables))), pooled_p_value(tables), clearest, others)


def _difference(up: float, down: float, clearest: float, others: int) -> Difference:
    """From the one-sided p-values, and the smallest that so many trials could give."""
    chance = min(1.0, 2 * others * min(up, down))
    if chance <= _LEVEL:
        return Difference("up" if up < down else "down", chance)
    return Difference("too_few" if 2 * others * clearest > _LEVEL else "noise", chance)


def _clear_cases(tables: Sequence[Table], others: int) -> frozenset[int]:
    both_ways = {n: (table, _turned(table)) for n, table in enumerate(tables) if table.is_informative}
    family = [table for pair in both_ways.values() for table in pair]
    cutoff = family_cutoff(family, _LEVEL / others)
    return frozenset(n for n, pair in both_ways.items() if min(map(p_value, pair)) <= cutoff)


def _measured(pairs: Sequence[tuple[CaseResult, CaseResult]], measure: Measure, others: int) -> Measured | None:
    """`others` is 0 for the first run itself."""
    every = [(samples(old, measure), samples(new, measure)) for old, new in pairs]
    paired = [both for both in every if all(both)]
    own = [typical(new, measure) for _, new in paired or every if new]
    if not (own and paired and others):
        return Measured(sum(own) / len(own)) if own else None
    theirs = [typical(old, measure) for old, _ in paired]
    # Only the direction of the figure that is shown can be beyond noise.
    test = functools.partial(rise_p_value, on_logarithms=measure == "latency")
    up = test(paired) if sum(own) > sum(theirs) else 1.0
    down = test([(new, old) for old, new in paired]) if sum(own) < sum(theirs) else 1.0
    difference = Difference("same") if own == theirs else _difference(up, down, smallest_p_value(paired), others)
    return Measured(sum(own) / len(own), difference, sum(theirs) / len(theirs))


class _Thread(Struct, frozen=True):
    """A case's last result, and its place among the commits."""

    result: CaseResult
    commit: Commit
    position: int
    breakage: Breakage | None


class Follower:
    """Follows each case from commit to commit, to find where it broke."""

    def __init__(self) -> None:
        self._threads: dict[str, _Thread] = {}
        self._latest: SideResult | None = None

    def add(self, position: int, commit: Commit, side: SideResult, stale: Collection[str]) -> Point:
        """The oldest commit first. One with no result is left out, and shows as a jump in `position`."""
        earlier = earlier_results([each.result for each in self._threads.values()], side.results)
        threads = {}
        known = {result.id for result in self._latest.results} if self._latest else None
        for result in side.results:
            thread = self._threads[earlier[result.id].id] if result.id in earlier else None
            # A stale pass is the earlier agent's, so the case may be broken already.
            is_outdated = thread and thread.result.passed and result.passed and result.id in stale
            if result.direction != "error" and result.cause != "no_response" and not is_outdated:
                is_new = known is not None and result.id not in known
                breakage = None if result.passed else _breakage(thread, result, commit, position, is_new=is_new)
                threads[result.id] = _Thread(result, commit, position, breakage)
            elif thread:  # it says nothing about the agent
                renamed = replace(thread.result, case=replace(thread.result.case, id=result.id))
                threads[result.id] = replace(thread, result=renamed)
        self._threads = threads
        self._latest = side
        tokens, latency = _mean(side.results, "tokens"), _mean(side.results, "latency")
        model = next(iter(side.models()), "")
        return Point(commit, "", side.counts, side.reliability(), tokens, latency, model, len(stale))

    def breakages(self) -> tuple[Breakage, ...]:
        """Of the cases that fail at the last commit that was added."""
        found = (
            replace(thread.breakage, id=result.id, verdict=result.verdict)
            for result in (self._latest.results if self._latest else ())
            if (thread := self._threads.get(result.id)) and thread.breakage and thread.result is result
        )
        return tuple(found)


def _breakage(last: _Thread | None, result: CaseResult, commit: Commit, position: int, *, is_new: bool) -> Breakage:
    if last is None:
        return Breakage(result.id, result.verdict, commit, "added" if is_new else "oldest")
    if last.breakage:
        return last.breakage
    pair = Pair(last.result, result)
    table = tally(last.result.trials, result.trials)
    return Breakage(
        result.id,
        result.verdict,
        commit,
        "edited" if pair.new_conversation or pair.new_expected else "broke",
        last.commit if position - last.position > 1 else None,
        (last.result.passes, len(last.result.trials)),
        (result.passes, len(result.trials)),
        table.base_trials == table.head_trials == 1 or p_value(table) <= _LEVEL,
    )


def _mean(results: Iterable[CaseResult], measure: Measure) -> float | None:
    values = [typical(found, measure) for result in results if (found := samples(result, measure))]
    return sum(values) / len(values) if values else None
