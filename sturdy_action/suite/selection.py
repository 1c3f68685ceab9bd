"""What the settings select: the files that `cases` names, and the cases that `theme` and `case` keep."""

import fnmatch
import posixpath
from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct

from sturdy_action.core import Problem, SturdyError, suggest
from sturdy_action.files import Tree, find_files, read_document
from sturdy_action.model import Case
from sturdy_action.settings import FILE_NAMES, Settings

_ENDINGS = (".json", ".yaml", ".yml")
# `sturdy draft` asks for values in this file, and starts it with this line for as long as it lacks any.
BLANKS_FILE = "blanks.txt"
DRAFTS_WAIT = "# Drafts are waiting for these blanks."


class CaseFiles(Struct, frozen=True):
    paths: tuple[str, ...]
    # For each pattern that names no file.
    problems: tuple[Problem, ...]
    warnings: tuple[str, ...]


def case_files(tree: Tree, settings: Settings) -> CaseFiles:
    others = (*FILE_NAMES, settings.responses, settings.baseline, *settings.report)
    ours = tuple(f"{posixpath.normpath(path)}/" for path in others if path)
    paths: dict[str, None] = {}
    problems = []
    warnings = []
    for pattern in settings.cases:
        found = find_files(tree, pattern)
        if tree.kind(pattern) != "file":
            found = [path for path in found if path.lower().endswith(_ENDINGS) and not f"{path}/".startswith(ours)]
        if not found:
            problems.append(_nothing_found(tree, pattern))
        paths.update(dict.fromkeys(found))
    for folder in settings.cases:
        if unread := _unread_subfolders(tree, folder, paths):
            names = ", ".join(f"`{name}`" for name in unread)
            warnings.append(f"Cases in {names} were not read. `cases: {folder.rstrip('/')}/**` reads them.")
    for blanks in dict.fromkeys(posixpath.join(posixpath.dirname(path), BLANKS_FILE) for path in paths):
        if tree.kind(blanks) == "file" and DRAFTS_WAIT.encode() in tree.read(blanks):
            warnings.append(f"Drafts are waiting for `{blanks}`. Fill it in and run `sturdy draft`, or delete it.")
    return CaseFiles(tuple(paths), tuple(problems), tuple(warnings))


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
    try:
        data = read_document(tree, path).data if path.lower().endswith(_ENDINGS) else None
    except SturdyError:
        return False
    cases = data.get("cases") if isinstance(data, dict) else None
    return isinstance(cases, list) and any(isinstance(each, dict) and "messages" in each for each in cases)


def select(cases: Sequence[Case], settings: Settings, *, must_match: bool = True) -> tuple[Case, ...]:
    themes = dict.fromkeys(case.theme for case in cases)
    ids = [case.id for case in cases]
    named = {name: matching(name, ids) for name in settings.case}
    if must_match:
        unknown = [
            f"No case has the theme `{name}`. {suggest(name, themes)}" for name in settings.theme if name not in themes
        ]
        unknown += [f"No case has the id `{name}`. {suggest(name, ids)}" for name in settings.case if not named[name]]
        if unknown:
            raise SturdyError(*unknown)
    if settings.theme:
        cases = [case for case in cases if case.theme in settings.theme]
    if settings.case:
        cases = [case for case in cases if any(case.id in found for found in named.values())]
    if must_match and not cases:
        raise SturdyError("No case has both that `theme` and that id. Drop one of the two filters.")
    return tuple(cases)


def matching(pattern: str, names: Iterable[str]) -> set[str]:
    """The names that a name or a glob stands for."""
    return {name for name in names if name == pattern or fnmatch.fnmatchcase(name, pattern)}
