"""Joins shards into the run that one machine would have made."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from sturdy_action.core import Problem, SturdyError

from .model import Run, Shard


def merge_runs(runs: Mapping[str, Run]) -> Run:
    """`runs` by file name. A single whole run comes back as it is."""
    if problems := [problem for run in runs.values() for problem in run.problems]:
        raise SturdyError(*dict.fromkeys(problems))
    shards = {name: run.shard for name, run in runs.items() if run.shard}
    first = next(iter(runs.values()))
    if len(runs) == 1 and not shards:
        return first
    _check_complete(runs, shards)
    placed = [
        pair for name, shard in shards.items() for pair in zip(shard.positions, runs[name].head.results, strict=True)
    ]
    placed.sort(key=lambda pair: pair[0])
    if not placed or [position for position, _ in placed] != list(range(len(placed))):
        raise SturdyError("The shards do not add up to one suite. Run all of them again.")
    in_order = [runs[name] for name in sorted(shards, key=lambda name: shards[name].number)]
    base_results = [result for run in in_order if run.base for result in run.base.results]
    return replace(
        first,
        head=replace(first.head, results=[result for _, result in placed]),
        base=first.base and replace(first.base, results=base_results),
        notes=list(dict.fromkeys(note for run in in_order for note in run.notes)),
        shard=None,
    )


def _check_complete(runs: Mapping[str, Run], shards: Mapping[str, Shard]) -> None:
    problems = [Problem("is a whole run, not a shard. Merge only shards.", name) for name in runs if name not in shards]
    origins = {
        name: (shard.of, shard.suite, run.rules, run.head.commit, run.base and run.base.commit, run.base is None)
        for name, shard in shards.items()
        if (run := runs[name])
    }
    for name, origin in origins.items():
        if origin != (expected := next(iter(origins.items())))[1]:
            message = f"has another commit, suite, base, gate or number of shards than `{expected[0]}`. Run all again."
            problems.append(Problem(message, name))
    if not problems:
        seen, total = Counter(shard.number for shard in shards.values()), next(iter(shards.values())).of
        for number in range(1, total + 1):
            if not seen[number]:
                problems.append(Problem(f"Shard {number}/{total} is missing. Run it, and add its results."))
            elif seen[number] > 1:
                names = ", ".join(f"`{name}`" for name, shard in shards.items() if shard.number == number)
                problems.append(Problem(f"Shard {number}/{total} is repeated, in {names}. Keep one."))
    if problems:
        raise SturdyError(*problems)
