"""JSON to a `Run`. The file may come from a fork, so counts, changes and the gate are worked out afresh, never read."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any

import msgspec
from msgspec.structs import replace

from sturdy_action.checks import trial_of
from sturdy_action.core import Mismatch, Problem, SturdyError, clip, limits, show, too_deep
from sturdy_action.files import DiskTree, JsonDocument, decode, find_files
from sturdy_action.formats import read_reply
from sturdy_action.gate import merged_edits
from sturdy_action.model import Case, CaseResult, FileStubs, Run, Shard, SideResult, Stub, Trial, Verdict, file_stubs
from sturdy_action.model.keys import build
from sturdy_action.suite import build_case, schema_mismatches
from sturdy_action.tools import ToolError, Toolset, read_toolset
from sturdy_action.trial import with_steps_marked

from .migrations import FORMATS
from .results_format import AS_IN_THE_RUN, AS_IN_THE_SIDE, StoredCase, StoredRun, StoredSide, StoredTrial

_WRAPPING = 12  # the levels of this format around a case or a reply


def is_results(data: Any) -> bool:
    return isinstance(data, dict) and "format" in data and "cases" in data


def read_run(content: bytes, name: str) -> Run:
    return run_from(JsonDocument(decode(content, name), name).data, name)


def run_from(data: Any, name: str) -> Run:
    if not is_results(data):
        raise SturdyError(Problem("is not a results file. Write one with `--report results.json`.", name))
    if data["format"] not in FORMATS:
        found = show(data["format"], 20)
        message = f"has format {found}, and this version reads 1 to {FORMATS[-1]}. Upgrade sturdy-action."
        raise SturdyError(Problem(message, name))
    try:
        if too_deep(data, limits.NESTING + _WRAPPING):
            raise ValueError("it nests too deeply")
        return _run(msgspec.convert(data, StoredRun))
    except (ToolError, ValueError) as error:
        message = f"is a damaged results file: {clip(str(error), 300).rstrip('.')}. Run again to write it anew."
        raise SturdyError(Problem(message, name)) from None


def _run(stored: StoredRun) -> Run:
    toolsets = list(map(read_toolset, stored.toolsets))
    stubsets = list(map(_stubset, stored.stubsets))
    if stored.shard and len(stored.shard.positions) != len(stored.cases):
        raise ValueError("`shard.positions` does not match its cases")
    if not (stored.cases or stored.shard or stored.problems):
        raise ValueError("it has no cases")
    base = _side(stored.base, toolsets, stubsets) if stored.base else None
    gate = stored.gate
    shared = {name: getattr(stored, name) for name in (*AS_IN_THE_RUN, "judge", "agent_edits", "new_tools")}
    run = Run(_side(stored, toolsets, stubsets), base, gate.settings, gate.base_accept, gate.first_run, **shared)
    return replace(run, opinions=MappingProxyType(stored.opinions or {}))


def _stubset(written: list[Any]) -> FileStubs:
    if mismatches := schema_mismatches({"stubs": written, "cases": []}):
        raise ValueError(mismatches[0].message)
    return file_stubs([build(Stub, each) for each in written])


def _side(side: StoredSide, toolsets: list[Toolset], stubsets: list[FileStubs]) -> SideResult:
    results = tuple(_result(case, toolsets, stubsets) for case in side.cases)
    if len({result.id for result in results}) != len(results):
        raise ValueError("a case appears twice")
    return SideResult(results, **{name: getattr(side, name) for name in AS_IN_THE_SIDE})


def _result(stored: StoredCase, toolsets: list[Toolset], stubsets: list[FileStubs]) -> CaseResult:
    if stored.toolset >= len(toolsets) or (stored.stubset is not None and stored.stubset >= len(stubsets)):
        raise ValueError("a case names a toolset or a stubset that is not there")
    written = {**stored.case, "id": stored.id}
    mismatches: list[Mismatch] = schema_mismatches({"cases": [written]})
    if not mismatches:
        case = build_case(written, toolsets[stored.toolset], stored.theme, stored.file, stored.line, mismatches)
    if mismatches:
        raise ValueError(mismatches[0].message)
    if stored.stubset is not None:
        case = replace(case, file_stubs=stubsets[stored.stubset])
    if stored.injection:
        case = replace(case, injection=stored.injection)
    trials, fresh = (tuple(_trial(t, case) for t in each) for each in (stored.trials, stored.confirm))
    return CaseResult.of(case, trials, fresh)


def _trial(stored: StoredTrial, case: Case) -> Trial:
    transcript = None if stored.reply is None else with_steps_marked(case, read_reply(stored.reply))
    return trial_of(case, transcript, Verdict(stored.direction, stored.cause, stored.reasons, stored.step, stored.call))


def merge_files(folder: Path, patterns: Iterable[str]) -> Run:
    """The shards in these files, folders or globs, as one run."""
    tree = DiskTree(folder)
    runs = {}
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
    """One run from the shards, which are by file name. A single whole run comes back as it is."""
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
        head=replace(
            first.head,
            results=tuple(result for _, result in placed),
            replayed=sum(run.head.replayed for run in in_order),
        ),
        base=first.base and replace(first.base, results=base_results),
        notes=tuple(dict.fromkeys(note for run in in_order for note in run.notes)),
        shard=None,
        agent_edits=tuple(merged_edits(edit for run in in_order for edit in run.agent_edits)),
        new_tools=tuple(dict.fromkeys(name for run in in_order for name in run.new_tools)),
        opinions=MappingProxyType({key: each for run in in_order for key, each in run.opinions.items()}),
        new_judge=any(run.new_judge for run in in_order),
        stand_in_edits={name: words for run in in_order for name, words in run.stand_in_edits.items()},
        stand_ins={name: stamp for run in in_order for name, stamp in run.stand_ins.items()},
        judge=max(run.judge for run in in_order),
    )


def _check_complete(runs: Mapping[str, Run], shards: Mapping[str, Shard]) -> None:
    problems = [Problem("is a whole run, not a shard. Merge only shards.", name) for name in runs if name not in shards]
    first = next(iter(shards), "")
    for name, shard in shards.items():
        if _origin(runs[name], shard) != _origin(runs[first], shards[first]):
            message = f"has another commit, suite, base, gate or number of shards than `{first}`. Run all again."
            problems.append(Problem(message, name))
    if problems:
        raise SturdyError(*problems)
    total = shards[first].of
    for number in range(1, total + 1):
        names = [f"`{name}`" for name, shard in shards.items() if shard.number == number]
        if not names:
            problems.append(Problem(f"Shard {number}/{total} is missing. Run it, and add its results."))
        elif len(names) > 1:
            problems.append(Problem(f"Shard {number}/{total} is repeated, in {', '.join(names)}. Keep one."))
    if problems:
        raise SturdyError(*problems)


def _origin(run: Run, shard: Shard) -> tuple[object, ...]:
    """What all the shards of one run have in common."""
    return shard.of, shard.suite, run.rules, run.base_accept, run.head.commit, run.base and [run.base.commit]
