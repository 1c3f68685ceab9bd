"""Reads case files, collecting every problem rather than stopping at the first."""

import contextlib
import posixpath
from collections.abc import Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.core import Mismatch, PatternTimeoutError, Place, Problem, SturdyError
from sturdy_action.files import Document, Tree, read_commented_json, read_document
from sturdy_action.model import Case, build, file_stubs
from sturdy_action.settings import Settings
from sturdy_action.tools import ToolError, Toolset, read_toolset
from sturdy_action.tools.client_config import servers_in

from .building import FILE_KEYS, build_case, case_mismatches, idle_keys, tool_mismatches, with_file_keys
from .file_schema import schema_mismatches
from .selection import case_files
from .variants import variant_ids, variants_of, why_no_variants


class Suite(Struct, frozen=True):
    """The valid cases, and what was wrong with the rest."""

    cases: tuple[Case, ...]
    problems: tuple[Problem, ...]
    invalid: tuple[str, ...]
    # False if a whole file could not be read, so that nobody knows which cases it held.
    complete: bool
    warnings: tuple[str, ...] = ()
    tools_files: tuple[str, ...] = ()
    # The files that it was asked to load.
    paths: tuple[str, ...] = ()


def load_suite(tree: Tree, settings: Settings) -> Suite:
    found = case_files(tree, settings)
    suite = load_files(tree, found.paths)
    problems = found.problems + suite.problems
    if not suite.cases and not problems:
        problems = (Problem("no cases found. Add at least one under `cases`.", ", ".join(settings.cases)),)
    return replace(suite, problems=problems, warnings=found.warnings + suite.warnings)


def load_files(tree: Tree, paths: Sequence[str]) -> Suite:
    loader = _Loader(tree)
    others = [path for path in paths if not loader.load(path)]
    for path in others:
        if path not in loader.tools_files:
            loader.complete = False
            message = "is not a case file: it has no `cases` list. Add one, or move the file out of the suite."
            loader.problems.append(Problem(message, path, 1))
    return Suite(
        tuple(loader.cases.values()),
        problems=tuple(loader.problems),
        invalid=tuple(sorted(loader.invalid)),
        complete=loader.complete,
        warnings=tuple(loader.warnings.values()),
        tools_files=tuple(loader.tools_files),
        paths=tuple(paths),
    )


def read_tools_file(tree: Tree, path: str) -> Toolset:
    return _tools_in(_tools_document(tree, path), path)


def _tools_document(tree: Tree, path: str) -> Document:
    try:
        return read_document(tree, path)
    except SturdyError:
        with contextlib.suppress(SturdyError):  # in a client's `mcp.json`, the comments are not what is wrong
            if servers_in((document := read_commented_json(tree, path)).data)[0]:
                return document
        raise


def _tools_in(document: Document, path: str) -> Toolset:
    try:
        return read_toolset(document.data)
    except ToolError as error:
        raise SturdyError(Problem(str(error), path, document.line(error.place))) from None


class _Loader:
    """Gathers the cases and problems of one file after another."""

    def __init__(self, tree: Tree) -> None:
        self.cases: dict[str, Case] = {}
        self.problems: list[Problem] = []
        self.invalid: set[str] = set()
        self.complete = True
        self.warnings: dict[str, str] = {}  # by what is wrong, since every case may repeat its tools
        self.tools_files: dict[str, Toolset | None] = {}
        self._tree = tree

    def load(self, path: str) -> bool:
        """Add a file's cases. False if it is some other kind of file."""
        self._path = path
        try:
            self._document = read_document(self._tree, path)
        except SturdyError as error:
            self.problems += error.problems
            self.complete = False
            return True
        data = self._document.data
        if not isinstance(data, dict) or not data.keys() & {"cases", "theme"}:
            return False
        broken = set(map(self._report, schema_mismatches(data)))
        if not isinstance(data.get("cases"), list):
            self.complete = False
            return True
        self._toolsets: dict[int, Toolset] = {}  # by the identity of a list, which the file's cases may share
        theme = str(data.get("theme", posixpath.splitext(posixpath.basename(path))[0]))
        shared = self._tools(data["tools"], ()) if isinstance(data.get("tools"), (list, str)) else None
        lines = enumerate(self._document.item_lines("cases", "id"))
        cases = [None if index in broken else self._case(index, theme, shared, line) for index, line in lines]
        of_file, is_sound = self._file_keys(cases, shared, has_mismatches=None in broken)
        cases = [self._whole(index, case, of_file) if case and is_sound else None for index, case in enumerate(cases)]
        for case, written in zip(cases, data["cases"], strict=True):
            if case:
                self._add(case)
            elif case_id := _id_of(written):
                self.invalid.add(case_id)
                self.invalid.update(variant_ids(case_id) if "untrusted" in written | data else ())
            else:
                self.complete = False
        # A case with a key of its own may be the only one that the file's was meant for.
        is_for_all = all(cases) and not any("untrusted" in each for each in data["cases"])
        if of_file and of_file.untrusted and is_for_all and (why := why_no_variants(list(filter(None, cases)))):
            self._report(Mismatch(["untrusted"], why))
        return True

    def _whole(self, index: int, own: Case, of_file: Case | None) -> Case | None:
        """The case with what it inherits. None if that leaves one of its keys without effect."""
        case = with_file_keys(own, of_file)
        mismatches = list(idle_keys(case))
        if (own.untrusted or case.planted_tools) and (why := why_no_variants([case])):
            mismatches.append(Mismatch(["untrusted"], why))
        for mismatch in mismatches:
            self._report(mismatch.under("cases", index))
        return None if mismatches else case

    def _file_keys(
        self, cases: list[Case | None], shared: Toolset | None, *, has_mismatches: bool
    ) -> tuple[Case | None, bool]:
        """What the file's cases inherit, held by a case without steps; and whether that can be relied on."""
        written = {key: self._document.data[key] for key in FILE_KEYS if key in self._document.data}
        if not written or has_mismatches:
            return None, not written
        if None in cases and not shared:  # a broken case may have the very tool that is named
            return None, False
        toolsets = dict.fromkeys(filter(None, (shared, *(case.tools for case in cases if case))))
        schemas = {name: each for tools in toolsets for name, each in tools.by_name.items()}
        of_file = build(Case, written, "", "", read_toolset([]), ())
        try:
            found = list(tool_mismatches(of_file, schemas))
        except PatternTimeoutError as error:
            found = [Mismatch(["stubs"], str(error))]
        for mismatch in found:
            self._report(mismatch)
        return replace(of_file, file_stubs=file_stubs(of_file.stubs)), not found

    def _report(self, mismatch: Mismatch) -> int | None:
        """Note the problem, and return the position of the case that it is in."""
        place = mismatch.place
        index = place[1] if len(place) > 1 and place[0] == "cases" and isinstance(place[1], int) else None
        case_id = None if index is None else _id_of(self._document.data["cases"][index])
        self.problems.append(Problem(mismatch.message, self._path, self._document.line(place), case_id))
        return index

    def _case(self, index: int, theme: str, tools: Toolset | None, line: int) -> Case | None:
        written = self._document.data["cases"][index]
        if "tools" in written:
            tools = self._tools(written["tools"], ("cases", index))
        elif "tools" not in self._document.data:
            message = "has no `tools`. List them on the case or at the top of the file; `tools: []` means none."
            self.problems.append(Problem(message, self._path, line, _id_of(written)))
        if tools is None:
            return None
        mismatches: list[Mismatch] = []
        case = build_case(written, tools, theme, self._path, line, mismatches)
        mismatches = mismatches or case_mismatches(case)
        for mismatch in mismatches:
            self._report(mismatch.under("cases", index))
        return None if mismatches else case

    def _add(self, case: Case) -> None:
        for each in (case, *variants_of(case)) if case.untrusted else (case,):
            first = self.cases.setdefault(each.id, each)
            if first is not each:
                owner = "by a variant of the case " if first.injection else ""
                message = f"this id is already used {owner}at {first.file}:{first.line}. Give each case its own."
                self.problems.append(Problem(message, each.file, each.line, each.id))
                return

    def _tools(self, written: list[Any] | str, holder: Place) -> Toolset | None:
        try:
            if isinstance(written, str):
                return self._tools_file(written)
            if id(written) not in self._toolsets:
                self._toolsets[id(written)] = tools = read_toolset(written)
                self._warn_of_broken(tools, self._path, self._document, (*holder, "tools"))
            return self._toolsets[id(written)]
        except ToolError as error:
            self._report(Mismatch([*holder, "tools", *error.place], str(error)))
            return None

    def _tools_file(self, name: str) -> Toolset | None:
        path = posixpath.normpath(posixpath.join(posixpath.dirname(self._path), name.replace("\\", "/")))
        if path not in self.tools_files:
            if self._tree.kind(path) != "file":
                raise ToolError((), f"there is no tools file `{path}`. Give its path from this file's folder.")
            try:
                document = _tools_document(self._tree, path)
                self.tools_files[path] = tools = _tools_in(document, path)
                self._warn_of_broken(tools, path, document, ())
            except SturdyError as error:
                self.tools_files[path] = None
                self.problems += [each for each in error.problems if each not in self.problems]
        return self.tools_files[path]

    def _warn_of_broken(self, tools: Toolset, path: str, document: Document, holder: Place) -> None:
        """A case that expects a call to such a tool has a problem of its own."""
        for each in tools.broken.values():
            if each.message not in self.warnings:
                message = f"{each.message} Until then, no case can expect a call to it."
                self.warnings[each.message] = str(Problem(message, path, document.line((*holder, *each.place))))


def _id_of(written: Any) -> str | None:
    case_id = written.get("id") if isinstance(written, dict) else None
    return str(case_id).strip() if isinstance(case_id, (str, int)) else None
