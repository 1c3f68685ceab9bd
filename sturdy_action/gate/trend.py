"""Follows each case from commit to commit, and keeps only what the next step needs."""

from collections.abc import Collection, Iterable

from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.model import CaseResult, Measure, SideResult
from sturdy_action.model.history import Breakage, Commit, Point
from sturdy_action.statistics import p_value

from .matching import match_cases
from .measures import samples, typical
from .pairs import Pair, tally
from .side_by_side import LEVEL


class _Thread(Struct, frozen=True):
    """A case's last result, and its place among the commits."""

    result: CaseResult
    commit: Commit
    position: int
    breakage: Breakage | None


class Follower:
    def __init__(self) -> None:
        self._threads: dict[str, _Thread] = {}
        self._latest: SideResult | None = None

    def add(self, position: int, commit: Commit, side: SideResult, stale: Collection[str]) -> Point:
        """The oldest commit first. One with no result is left out, and shows as a jump in `position`."""
        names = match_cases((each.result.case for each in self._threads.values()), (r.case for r in side.results))
        earlier, threads = {new: self._threads[old] for old, new in names.items()}, {}
        known = {result.id for result in self._latest.results} if self._latest else None
        for result in side.results:
            thread = earlier.get(result.id)
            # A stale pass is the earlier agent's, so the case may be broken already.
            is_outdated = thread and thread.result.passed and result.passed and result.id in stale
            if result.direction != "error" and result.cause != "no_response" and not is_outdated:
                is_new = known is not None and result.id not in known
                breakage = None if result.passed else _breakage(thread, result, commit, position, is_new=is_new)
                threads[result.id] = _Thread(result, commit, position, breakage)
            elif thread:  # it says nothing about the agent
                renamed = replace(thread.result, case=replace(thread.result.case, id=result.id))
                threads[result.id] = replace(thread, result=renamed)
        self._threads, self._latest = threads, side
        tokens, latency = _mean(side.results, "tokens"), _mean(side.results, "latency")
        return Point(
            commit, "", side.counts, side.reliability(), tokens, latency, "".join(side.models()[:1]), len(stale)
        )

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
    pair, table = Pair(last.result, result), tally(last.result.trials, result.trials)
    return Breakage(
        result.id,
        result.verdict,
        commit,
        "edited" if pair.new_conversation or pair.new_expected else "broke",
        last.commit if position - last.position > 1 else None,
        (last.result.passes, len(last.result.trials)),
        (result.passes, len(result.trials)),
        table.base_trials == table.head_trials == 1 or p_value(table) <= LEVEL,
    )


def _mean(results: Iterable[CaseResult], measure: Measure) -> float | None:
    values = [typical(found, measure) for result in results if (found := samples(result, measure))]
    return sum(values) / len(values) if values else None
