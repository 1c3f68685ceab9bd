"""`sturdy draft`: writes the cases that a folder lacks for a tools file. Each is tried on the audit first."""

import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from sturdy_action.audit import audit_suite, is_named_like_a_read
from sturdy_action.core import Json, Mismatch, SturdyError, count
from sturdy_action.core.extras import has_extra
from sturdy_action.files import DiskTree, find_files, write_file
from sturdy_action.files.yaml_text import Inline, comment, yaml_lines
from sturdy_action.judges import meaning_model
from sturdy_action.model import Opinions
from sturdy_action.settings import Job
from sturdy_action.suite import build_case, case_files, load_files, looks_like_cases, read_tools_file
from sturdy_action.tools import Toolset

from .draft_cases import Draft, ToolDrafter
from .sample_values import sample_arguments

_HEADER = "Drafts by `sturdy draft`. Read each as your user would say it, and edit it: it is never overwritten."
_FEWEST = 2


def write_drafts(job: Job, tools_file: str, out: str) -> Iterator[str]:
    """Yields what to tell the user."""
    tools, opinions = read_tools_file(DiskTree(job.folder), tools_file), None
    if not tools.own_definitions:
        raise SturdyError(f"`{tools_file}` has no tools to draft cases for. Fill it with `sturdy tools pull`.")
    if has_extra("meaning"):
        try:
            opinions = Opinions({}, meaning_model(job, [job.settings.meaning_model]))
        except SturdyError as error:
            yield f"warning: The drafts check words, and not meaning. {error}"
    # Where some tools say that they only read, the others mean that they do not.
    reads = [] if tools.read_only else [name for name in tools.by_name if is_named_like_a_read(name)]
    taken, (added, kept) = _taken(job, out), (0, 0)
    top = {"tools": Path(os.path.relpath(job.folder / tools_file, job.folder / out)).as_posix()}
    for tool in tools.own_definitions:
        cases = list(_cases(tool, tools, reads, opinions))
        new = [case for case in cases if not taken & {case["id"], _opening(case)}]
        added, kept = added + len(new), kept + len(cases) - len(new)
        taken.update(case["id"] for case in new)
        if not cases:
            yield f"warning: No values were found that fit the schema of `{tool['name']}`. Add `examples` to it."
        if new:
            data = {"theme": tool["name"], **top, **({"read_only": Inline(reads)} if reads else {})}
            write_file(_free_path(job.folder / out, tool["name"]), _text(data, new))
    if reads and added:
        yield f"Taken for reads, by their names: {', '.join(reads)}. Correct `read_only` in the drafts if any writes."
    yield f"Drafted {count(added, 'case')} in {out}{f', and kept {kept:,} that were there' if kept else ''}."


def _cases(tool: Json, tools: Toolset, reads: list[str], opinions: Opinions | None) -> Iterator[Json]:
    name = tool["name"]
    if name in tools.broken or (arguments := sample_arguments(tools.by_name[name])) is None:
        return
    drafter = ToolDrafter(tool, tools, arguments, is_a_read=name in tools.read_only or name in reads)

    def sound(draft: Draft) -> Json | None:
        by_meaning = [{**draft.case, "expected": draft.by_meaning}] if opinions and draft.by_meaning else []
        return next((case for case in (*by_meaning, draft.case) if _is_sound(case, tools, reads, opinions)), None)

    asked, *others = map(sound, drafter.drafts())
    cases = list(filter(None, (asked or sound(drafter.reported()), *others)))
    yield from cases
    if len(cases) < _FEWEST:
        again = drafter.asked_again()
        reported = drafter.reported().case
        yield from filter(None, [sound(again) or sound(Draft(_reworded(reported, again.case)))])


def _reworded(reported: Json, again: Json) -> Json:
    said = f"{again['messages'][0]['content']} What reference comes back?"
    return {**reported, "id": again["id"], "messages": [{"role": "user", "content": said}]}


def _is_sound(written: Json, tools: Toolset, reads: list[str], opinions: Opinions | None) -> bool:
    """It loads, its examples get their verdicts, and no naive agent passes it."""
    mismatches: list[Mismatch] = []
    case = build_case(written, tools, "", "", 0, mismatches)
    case = replace(case, read_only=(*tools.read_only, *reads), opinions=opinions)
    if mismatches or any(
        each for step in case.steps for check in step.checks for each in check.mismatches(step, tools)
    ):
        return False
    return all(finding.rule == "read-only-write" for finding in audit_suite([case], whole=False).findings)


def _taken(job: Job, out: str) -> set[str]:
    """The ids and openings of the cases that the project has. A draft that was renamed or moved is still there."""
    tree = DiskTree(job.folder)
    paths = dict.fromkeys([*find_files(tree, out, recursive=True), *case_files(tree, job.settings).paths])
    suite = load_files(tree, [path for path in paths if looks_like_cases(tree, path)])
    return {*suite.invalid, *(each for case in suite.cases for each in (case.id, _opening(case.written())))}


def _opening(case: Json) -> str:
    return repr([message["content"] for message in case["messages"]])


def _free_path(folder: Path, name: str) -> Path:
    stem = re.sub(r"[\W_]+", "-", name).strip("-").lower()[:80] or "tool"
    paths = (folder / f"{stem}{f'-{number}' if number > 1 else ''}.yaml" for number in itertools.count(1))
    return next(path for path in paths if not os.path.lexists(path))


def _text(top: Json, cases: list[Json]) -> str:
    lines = [*comment(_HEADER), *yaml_lines(top), "", "cases:"]
    for case in cases:
        lines += [*(f"  {line}" for line in yaml_lines([{key: _compact(v) for key, v in case.items()}])), ""]
    return "\n".join(lines)


def _compact(value: object) -> object:
    """Short lists and objects stand on one line, and so do lists of words."""
    if isinstance(value, list) and all(isinstance(item, str) and len(item) < 20 for item in value):
        return Inline(value)
    if (short := Inline.if_short(value)) is not value:
        return short
    if isinstance(value, dict):
        return {key: _compact(item) for key, item in value.items()}
    return list(map(_compact, value)) if isinstance(value, list) else value
