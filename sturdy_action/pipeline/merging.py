"""Reads shards' results files and judges them as one run."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from sturdy_action.core import DiskTree, Problem, SturdyError, find_files
from sturdy_action.results import Results, judge, merge_runs, read_run
from sturdy_action.suite import ToolShelf


def merge_files(folder: Path, patterns: Iterable[str]) -> Results:
    tree, shelf, runs = DiskTree(folder), ToolShelf(), {}
    for pattern in patterns:
        found = find_files(tree, pattern, recursive=True)
        paths = found if tree.kind(pattern) == "file" else [path for path in found if path.lower().endswith(".json")]
        if not paths:
            raise SturdyError(Problem("names no results file. Download the shards' results first.", pattern))
        for path in paths:
            if path in runs:
                raise SturdyError(Problem("is named twice, so its shard is repeated. Name it once.", path))
            runs[path] = read_run(tree.read(path), path, shelf)
    return judge(merge_runs(runs))
