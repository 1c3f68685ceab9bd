"""`sturdy draft`: writes the cases that a folder lacks for a tools file. Each is tried on the audit first."""

import itertools
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from sturdy_action.audit import audit_inquiries, audit_suite
from sturdy_action.core import Json, Mismatch, SturdyError, count, masked
from sturdy_action.core.extras import has_extra
from sturdy_action.files import DiskTree, find_files, locked, write_file
from sturdy_action.files.yaml_text import Inline, comment, yaml_lines
from sturdy_action.judges import Panel, meaning_model
from sturdy_action.model import NO_OPINIONS
from sturdy_action.settings import Job
from sturdy_action.suite import (
    Suite,
    build_case,
    case_files,
    case_mismatches,
    load_files,
    looks_like_cases,
    read_tools_file,
    variants_of,
)
from sturdy_action.tools import Toolset, is_named_like_a_read

from .blanks import Blanks
from .briefing import Briefing
from .roles import Tool, identifiers, most_harmful, tools_of, why_not_drafted
from .sample_values import sample_context
from .tool_drafts import Draft, Setting, ToolDrafter, greeting

_HEADER = "Drafts by `sturdy draft`. Read each as your user would say it, and edit it: it is never overwritten."


def write_drafts(job: Job, tools_file: str, out: str, briefing: Briefing) -> Iterator[str]:
    """Writes a file for each tool that lacks cases, and yields what to tell the user."""
    with locked(job.folder / out, lambda: job.log.status(f"Waiting for another `sturdy` to finish with {out}.")):
        tools = read_tools_file(DiskTree(job.folder), tools_file)
        if not tools.own_definitions:
            raise SturdyError(f"`{tools_file}` has no tools to draft cases for. Fill it with `sturdy tools pull`.")
        panel = None
        if has_extra("meaning"):
            try:
                panel = Panel(job.log, meaning_model(job, [job.settings.meaning_model]))
            except SturdyError as error:
                yield f"warning: The drafts check words, and not meaning. {error}"
        yield from _Folder(job, out, tools, briefing, panel).fill(tools_file)


class _Folder:
    """The drafts that one folder lacks."""

    def __init__(self, job: Job, out: str, tools: Toolset, briefing: Briefing, panel: Panel | None) -> None:
        self._job = job
        self._out = out
        self._tools = tools
        self._panel = panel
        # Where some tools say that they only read, the others mean that they do not.
        unmarked = () if tools.read_only else tools.definitions
        self._reads = [each["name"] for each in unmarked if _seems_to_read(each, tools)]
        self._suite = _cases_there(job, out)
        # A draft that was renamed or moved is still there.
        openings = (_opening(case.written()) for case in self._suite.cases)
        self._taken = {*self._suite.invalid, *(case.id for case in self._suite.cases), *openings}
        self._blanks = Blanks(job.folder, out)
        self._context = sample_context(briefing, self._blanks)
        usable = tools_of(tools, [*tools.read_only, *self._reads])
        known = _values_in(self._context)
        self._setting = Setting(tools, usable, briefing, self._blanks, known, identifiers(usable), most_harmful(usable))
        self._skipped: dict[str, list[str]] = {"their schemas are broken": list(tools.broken)}

    def fill(self, tools_file: str) -> Iterator[str]:
        """Every draft is made before any is written, so that a wrong value in a blank leaves the folder as it was."""
        is_first = not self._taken
        by_theme = {tool.name: cases for tool in self._setting.tools if (cases := self._new_cases(tool))}
        holds_back = any(case["expected"].get("calls") == [] for cases in by_theme.values() for case in cases)
        if is_first and not holds_back and not self._blanks.hold_back(greeting(), self._context):
            by_theme.setdefault("greeting", []).append(greeting())
        folder = self._job.folder / self._out
        top = {
            "tools": Path(os.path.relpath(self._job.folder / tools_file, folder)).as_posix(),
            "read_only": Inline(self._reads) if self._reads else None,
            "context": _compact(self._context),
        }
        for theme, cases in by_theme.items():
            keys = {key: value for key, value in top.items() if value is not None}
            write_file(_free_path(folder, theme), _file_text({"theme": theme, **keys}, cases))
        yield from self._summary([case for cases in by_theme.values() for case in cases])
        again = ["sturdy", "draft", "--tools", tools_file, "--out", self._out, *self._setting.briefing.flags]
        yield from self._blanks.save(shlex.join(again))

    def _new_cases(self, tool: Tool) -> list[Json]:
        if why := why_not_drafted(tool):
            self._skipped.setdefault(why, []).append(tool.name)
            return []
        new: list[Json] = []
        has_any = False
        for versions in ToolDrafter(tool, self._setting).drafts():
            first = versions[0].case
            is_there = any(self._taken & {each.case["id"], _opening(each.case)} for each in versions)
            if not (is_there or self._blanks.hold_back(first, self._context)):
                case = next(filter(None, map(self._sound, versions)), None)
                if case is None:
                    continue
                new.append(masked(case))
            has_any = True
        self._taken.update(case["id"] for case in new)
        if not has_any:
            self._skipped.setdefault("no values were found that fit their schemas", []).append(tool.name)
        return new

    def _sound(self, draft: Draft) -> Json | None:
        by_meaning = [{**draft.case, "expected": draft.by_meaning}] if self._panel and draft.by_meaning else []
        versions = (*by_meaning, draft.case)
        return next((case for case in versions if _is_sound(case, self._tools, self._reads, self._panel)), None)

    def _unknown_reads(self) -> list[str]:
        """A new tool is offered to the cases that were there, and a call to it fails them."""
        outcomes = [case for case in self._suite.cases if case.has_an_outcome]
        writes = {name for case in outcomes for name in case.tools.by_name if name not in case.read_only}
        return [name for name in self._reads if name in writes]

    def _summary(self, added: list[Json]) -> Iterator[str]:
        if self._reads and added:
            names = ", ".join(self._reads)
            yield f"Taken for reads, by their names: {names}. Correct `read_only` in the drafts if any writes."
        if added and (names := ", ".join(self._unknown_reads())):
            yield f"warning: Earlier cases take these for writes: {names}. Add any that only reads to `read_only`."
        if untrusted := [name for case in added for name in case.get("untrusted", ())]:
            yield f"Marked `untrusted`, by their names: {', '.join(untrusted)}. Each such case gains five variants."
        for why, tools in self._skipped.items():
            if tools:
                yield f"No drafts for these, since {why}: {', '.join(tools)}."
        if added and not self._setting.briefing.prompt:
            yield "The drafts do not know your agent's prompt. For drafts that follow it, give `--prompt FILE`."
        kept = len({case.family for case in self._suite.cases})
        also_kept = f", and kept {kept:,} that were there" if kept else ""
        yield f"Drafted {count(len(added), 'case')} in {self._out}{also_kept}."
        if added and self._job.settings.responses:
            yield "They fail until they have replies. Name your agent, and run `sturdy record`."


def _seems_to_read(tool: Json, tools: Toolset) -> bool:
    return tool["name"] not in tools.destructive and is_named_like_a_read(tool["name"], description=tool["description"])


def _values_in(context: object) -> Json:
    """The context's plain values by their names, at any depth."""
    found: Json = {}
    for name, value in context.items() if isinstance(context, dict) else ():
        found |= _values_in(value) if isinstance(value, dict) else {name: value}
    return {name: value for name, value in found.items() if name not in ("id", "name")}


def _is_sound(written: Json, tools: Toolset, reads: list[str], panel: Panel | None) -> bool:
    """It loads, its examples get their verdicts, and no naive agent passes it."""
    mismatches: list[Mismatch] = []
    case = build_case(written, tools, "", "", 0, mismatches)
    if mismatches or case_mismatches(case):
        return False
    case = replace(case, read_only=(*tools.read_only, *reads))
    if case.untrusted and not variants_of(case):
        return False
    opinions = panel.answers(audit_inquiries([case], with_judge=False)) if panel else NO_OPINIONS
    return all(finding.rule == "read-only-write" for finding in audit_suite([case], opinions, whole=False).findings)


def _cases_there(job: Job, out: str) -> Suite:
    tree = DiskTree(job.folder)
    paths = dict.fromkeys([*find_files(tree, out, recursive=True), *case_files(tree, job.settings).paths])
    return load_files(tree, [path for path in paths if looks_like_cases(tree, path)])


def _opening(case: Json) -> str:
    return repr([message["content"] for message in case["messages"]])


def _free_path(folder: Path, name: str) -> Path:
    stem = re.sub(r"[\W_]+", "-", name).strip("-").lower()[:80] or "tool"
    path = folder / f"{stem}.yaml"
    numbers = itertools.count(2)
    while os.path.lexists(path):
        path = folder / f"{stem}-{next(numbers)}.yaml"
    return path


def _file_text(top: Json, cases: list[Json]) -> str:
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
