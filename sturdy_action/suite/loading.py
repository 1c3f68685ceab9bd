"""Finds case files and reads them, collecting every problem rather than stopping at the first."""

from __future__ import annotations

import fnmatch
import functools
import posixpath
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any

from sturdy_action.core import Document, Problem, SturdyError, Tree, find_files, read_document, suggest
from sturdy_action.settings import FILE_NAMES, Settings

from .building import build_case
from .feasibility import case_flaws
from .file_schema import case_file_schema
from .model import Case
from .patterns import PatternTimeoutError
from .schema_messages import Flaw, file_flaws
from .tools import ToolError, Tools, ToolShelf

if TYPE_CHECKING:
    from jsonschema_rs import Validator

ENDINGS = (".json", ".yaml", ".yml")


class Suite:
    """The valid cases, and what was wrong with the rest."""

    def __init__(self) -> None:
        self.cases: list[Case] = []
        self.problems: list[Problem] = []
        self.warnings: list[str] = []
        self.invalid: set[str] = set()
        # False if a whole file could not be read, so that nobody knows which cases it held.
        self.complete = True


def case_files(tree: Tree, settings: Settings, suite: Suite) -> list[str]:
    """The files that `cases` names. A pattern that names none is a problem."""
    others = (*FILE_NAMES, settings.responses, settings.baseline, *settings.report)
    ours = {posixpath.normpath(path) for path in others if path}
    files: dict[str, None] = {}
    for pattern in settings.cases:
        found = find_files(tree, pattern)
        if tree.kind(pattern) != "file":
            found = [path for path in found if path.lower().endswith(ENDINGS) and path not in ours]
        if not found:
            suite.problems.append(_nothing_found(tree, pattern))
        files.update(dict.fromkeys(found))
    for folder in settings.cases:
        if unread := _unread_subfolders(tree, folder, files):
            listed = ", ".join(f"`{name}`" for name in unread)
            suite.warnings.append(f"Cases in {listed} were not read. `cases: {folder.rstrip('/')}/**` reads them.")
    return list(files)


def _nothing_found(tree: Tree, pattern: str) -> Problem:
    if _unread_subfolders(tree, pattern, ()):
        fix = f"A folder means its own files; `{pattern.rstrip('/')}/**` reads its subfolders too."
    else:
        fix = "Point `cases` at `.json` or `.yaml` case files, or start a suite with `sturdy init`."
    return Problem(f"no cases found. {fix}", pattern)


def _unread_subfolders(tree: Tree, folder: str, read: Collection[str]) -> list[str]:
    if tree.kind(folder) != "folder":
        return []
    found: dict[str, None] = {}
    for path in find_files(tree, folder, recursive=True):
        parent = posixpath.dirname(path) or "."
        is_news = path not in read and parent not in found and parent != posixpath.normpath(folder)
        if is_news and looks_like_cases(tree, path):
            found[parent] = None
    return list(found)


def looks_like_cases(tree: Tree, path: str) -> bool:
    if not path.lower().endswith(ENDINGS):
        return False
    try:
        data = read_document(tree, path).data
    except SturdyError:
        return False
    listed = data.get("cases") if isinstance(data, dict) else None
    return isinstance(listed, list) and any(isinstance(each, dict) and "messages" in each for each in listed)


def load_suite(tree: Tree, settings: Settings, shelf: ToolShelf | None = None) -> Suite:
    suite = Suite()
    load_files(tree, case_files(tree, settings, suite), suite, shelf or ToolShelf())
    if not suite.cases and not suite.problems:
        suite.problems.append(Problem("no cases found. Add at least one under `cases`.", ", ".join(settings.cases)))
    return suite


def load_files(tree: Tree, paths: Iterable[str], suite: Suite, shelf: ToolShelf) -> None:
    loader = _Loader(tree, suite, shelf)
    strays = [path for path in paths if not loader.load(path)]
    for path in strays:
        if path not in loader.tools_files:
            suite.complete = False
            message = "is not a case file: it has no `cases` list. Add one, or move the file out of the suite."
            suite.problems.append(Problem(message, path, 1))


def select(cases: list[Case], settings: Settings, *, must_match: bool = True) -> list[Case]:
    """The cases that `theme` and `case` keep."""
    if must_match:
        themes, ids = dict.fromkeys(case.theme for case in cases), [case.id for case in cases]
        unknown = [
            f"No case has the theme `{name}`. {suggest(name, themes)}" for name in settings.theme if name not in themes
        ]
        unknown += [
            f"No case has the id `{name}`. {suggest(name, ids)}"
            for name in settings.case
            if not any(_named(each, name) for each in ids)
        ]
        if unknown:
            raise SturdyError(*unknown)
    if settings.theme:
        cases = [case for case in cases if case.theme in settings.theme]
    if settings.case:
        cases = [case for case in cases if any(_named(case.id, name) for name in settings.case)]
    if must_match and not cases:
        raise SturdyError("No case has both that `theme` and that id. Drop one of the two filters.")
    return cases


def _named(case_id: str, pattern: str) -> bool:
    return case_id == pattern or fnmatch.fnmatchcase(case_id, pattern)


@functools.cache
def file_validator() -> Validator:
    import jsonschema_rs

    return jsonschema_rs.validator_for(case_file_schema(), offline=True)


class _Loader:
    def __init__(self, tree: Tree, suite: Suite, shelf: ToolShelf) -> None:
        self.tools_files: dict[str, Tools | None] = {}
        self._tree = tree
        self._suite = suite
        self._shelf = shelf
        self._by_id: dict[str, Case] = {}

    def load(self, path: str) -> bool:
        """Add a file's cases to the suite. False if it is some other kind of file."""
        try:
            document = read_document(self._tree, path, repeated=("cases", "tools"))
        except SturdyError as error:
            self._suite.problems += error.problems
            self._suite.complete = False
            return True
        data = document.data
        if not isinstance(data, dict) or not data.keys() & {"cases", "theme"}:
            return False
        broken = self._check_schema(document, path)
        if not isinstance(data.get("cases"), list):
            self._suite.complete = False
            return True
        theme = str(data.get("theme", posixpath.splitext(posixpath.basename(path))[0]))
        shared = self._tools(document, path, (), None) if isinstance(data.get("tools"), (list, str)) else None
        lines = document.item_lines(["cases"], "id")
        for index, written in enumerate(data["cases"]):
            case = None if index in broken else self._case(document, path, index, theme, shared, lines[index])
            if case:
                self._add(case)
            elif case_id := _id_of(written):
                self._suite.invalid.add(case_id)
            else:
                self._suite.complete = False
        return True

    def _check_schema(self, document: Document, path: str) -> set[int]:
        """Report what breaks the file's schema, and return the positions of the broken cases."""
        broken: set[int] = set()
        if file_validator().is_valid(document.data):
            return broken
        schema = case_file_schema()
        for error in file_validator().iter_errors(document.data):
            for place, message in file_flaws(error, schema):
                case_id = None
                if len(place) > 1 and place[0] == "cases" and isinstance(place[1], int):
                    broken.add(place[1])
                    case_id = _id_of(document.data["cases"][place[1]])
                self._suite.problems.append(Problem(message, path, document.line(place), case_id))
        return broken

    def _case(
        self, document: Document, path: str, index: int, theme: str, tools: Tools | None, line: int
    ) -> Case | None:
        written = document.data["cases"][index]
        if "tools" in written:
            tools = self._tools(document, path, ("cases", index), written)
        elif "tools" not in document.data:
            message = "has no `tools`. List them on the case or at the top of the file; `tools: []` means none."
            self._suite.problems.append(Problem(message, path, line, _id_of(written)))
        if tools is None:
            return None
        flaws: list[Flaw] = []
        case = build_case(written, tools, theme, path, line, flaws)
        try:
            flaws += case_flaws(case)
        except PatternTimeoutError as error:
            flaws.append((["tools"], str(error)))
        for place, message in flaws:
            self._suite.problems.append(Problem(message, path, document.line(["cases", index, *place]), case.id))
        return None if flaws else case

    def _add(self, case: Case) -> None:
        first = self._by_id.setdefault(case.id, case)
        if first is case:
            self._suite.cases.append(case)
        else:
            message = f"this id is already used at {first.file}:{first.line}. Give each case its own."
            self._suite.problems.append(Problem(message, case.file, case.line, case.id))

    def _tools(self, document: Document, path: str, place: tuple[str | int, ...], case: Any) -> Tools | None:
        listed = (case or document.data)["tools"]
        try:
            if not isinstance(listed, str):
                return self._shelf.tools(listed)
            tools_path = posixpath.normpath(posixpath.join(posixpath.dirname(path), listed.replace("\\", "/")))
            if tools_path not in self.tools_files:
                if self._tree.kind(tools_path) != "file":
                    raise ToolError(
                        (), f"there is no tools file `{tools_path}`. Give its path from this file's folder."
                    )
                self.tools_files[tools_path] = self._tools_file(tools_path)
            return self.tools_files[tools_path]
        except ToolError as error:
            line = document.line([*place, "tools", *error.place])
            self._suite.problems.append(Problem(str(error), path, line, _id_of(case)))
            return None

    def _tools_file(self, path: str) -> Tools | None:
        try:
            document = read_document(self._tree, path)
            return self._shelf.tools(document.data)
        except SturdyError as error:
            self._suite.problems += [each for each in error.problems if each not in self._suite.problems]
        except ToolError as error:
            self._suite.problems.append(Problem(str(error), path, document.line(error.place)))
        return None


def _id_of(written: Any) -> str | None:
    case_id = written.get("id") if isinstance(written, dict) else None
    return str(case_id).strip() if isinstance(case_id, (str, int)) else None
