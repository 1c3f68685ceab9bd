"""Joins shards into the run that one machine would have made."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import MappingProxyType

from msgspec.structs import replace

from sturdy_action.core import Problem, SturdyError
from sturdy_action.files import DiskTree, find_files
from sturdy_action.model import Run, Shard

from .results_reader import read_run


def merge_files(folder: Path, patterns: Iterable[str]) -> Run:
    """The shards in these files, folders or globs, as one run."""
    tree, runs = DiskTree(folder), {}
    for pattern in patterns:
        found = find_files(tree, pattern, recursive=True)
        paths = found if tree.kind(pattern) == "file" else [path for path in found if path.lower().endswith(".json")]
        if not paths:
            raise SturdyError(Problem("names no results file. Download the shards' results first.", pattern))
        for path in paths:
            if path in runs:
                raise SturdyError(Problem("is named twice, so its shard is repeated. Name it once.", path))
            runs[path] = read_run(tree.read(path), path)
    return _merged(runs)


def _merged(runs: Mapping[str, Run]) -> Run:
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
    base_results = tuple(result for run in in_order if run.base for result in run.base.results)
    return replace(
        first,
        head=replace(first.head, results=tuple(result for _, result in placed)),
        base=first.base and replace(first.base, results=base_results),
        notes=tuple(dict.fromkeys(note for run in in_order for note in run.notes)),
        shard=None,
        opinions=MappingProxyType({key: each for run in in_order for key, each in run.opinions.items()}),
        judge=max(run.judge for run in in_order),
    )


def _check_complete(runs: Mapping[str, Run], shards: Mapping[str, Shard]) -> None:
    problems = [Problem("is a whole run, not a shard. Merge only shards.", name) for name in runs if name not in shards]
    origins = {
        name: (
            shard.of,
            shard.suite,
            run.rules,
            run.base_accept,
            [side and [side.commit] for side in (run.head, run.base)],
        )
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
