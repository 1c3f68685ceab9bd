"""An agent's inputs: the files that its recording depends on, and how they have changed since it was made."""

import contextlib
import os
import posixpath
import re
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from typing import Any

from msgspec import Struct

from sturdy_action.core import SturdyError, count, fingerprint
from sturdy_action.files import LFS_POINTER, DiskTree, find_files, is_a_report, read_text
from sturdy_action.git import CheckoutTree, is_a_leftover
from sturdy_action.settings import helper_settings
from sturdy_action.suite import case_files, looks_like_cases

from .responses_file import looks_like_responses
from .watching import Digests, Watch

# In place of a path: every file of the project.
EVERYTHING = "**"

# A paper may be in another language or name its licence, as `README.de.md` and `LICENSE-MIT` do.
_NO_INPUT = (
    r"(?i)^\.github/|((^|/)readme|^changelog|^licen[cs]e)(-mit|-apache|-bsd)?"
    r"(([._-][a-z]{2}([_-][a-z]{2,4})?)?\.(md|rst|txt|adoc))?$"
)
_DEPENDENCIES = (
    r"(^|/)((requirements|constraints)[^/]*\.(txt|in)|requirements/[^/]+|pyproject\.toml|setup\.(py|cfg)|Pipfile"
    r"|pylock[^/]*\.toml|environment\.ya?ml|package\.json|go\.(mod|sum)|Cargo\.toml|Gemfile|pom\.xml"
    r"|[^/]+\.lockb?|[^/]+-(lock|shrinkwrap)\.(json|ya?ml))$"
)
_INCLUDED = r"(?m)^\s*(?:-r|-c|--requirement|--constraint)[ =]*(\S+)"
_ABSENT = "absent"
# Such a file may be missing on another machine.
_LOCAL = "?"
# The agent wrote such a file as it ran, like a log. It counts only once it is in git.
_OUTPUT = "!"
_MOST_LISTED = 500
_MOST_NAMED = 3


class Listing(Struct, frozen=True):
    """One state of the inputs.

    A key is a file; or `folder/`, for the files below it; or `folder/*`, for the names in it; or `EVERYTHING`.
    """

    name: str
    # Each is mixed with the name. Or git would take two listings for one that was renamed, and refuse to merge them.
    digests: Digests
    # For each file that was not in git, `_LOCAL` or `_OUTPUT`.
    marks: dict[str, str] = {}

    def has(self, key: str, digest: str) -> bool:
        return self.digests[key] == fingerprint([self.name, digest])

    def lines(self) -> list[str]:
        """The last is a hash of the others."""
        lines = [f"{digest}{self.marks.get(key, '')} {key}" for key, digest in self.digests.items()]
        return [*lines, fingerprint(lines)]

    @classmethod
    def from_lines(cls, name: str, lines: Any) -> "Listing | None":
        if not isinstance(lines, list) or lines[-1:] != [fingerprint(lines[:-1])]:
            return None
        marked = {key: digest for digest, key in (str(line).partition(" ")[::2] for line in lines[:-1])}
        marks = {key: digest[-1] for key, digest in marked.items() if digest.endswith((_LOCAL, _OUTPUT))}
        return cls(name, {key: digest.rstrip(_LOCAL + _OUTPUT) for key, digest in marked.items()}, marks)


class Inputs:
    """The inputs as they are on one side."""

    def __init__(self, watch: Watch, edited: Callable[[], Collection[str]] = tuple) -> None:
        """`edited` gives the files that the change under test touches. It speaks for those that are not checked out."""
        self._watch = watch
        self._settings = watch.settings
        self._edited = edited
        self._checkout = watch.kept if isinstance(watch.kept, CheckoutTree) else None

    def listing(self, read: Collection[str], started: float) -> Listing:
        """As they are now, for an agent that has `read` these since it was `started`."""
        read = set(filter(self._could_be_read, read))
        found = self._found(read)
        loose = {path for path in found - read if not self._is_certain(path) and not self._is_our_output(path)}
        grouped = {path: self._digest(path, started) for path in found - read if self._is_certain(path)}
        single = {key: self._digest(key, started) for key in read | loose}
        if self._takes_everything(read):
            single[EVERYTHING] = _ABSENT
        name = fingerprint({**grouped, **single})
        digests = {key: fingerprint([name, digest]) for key, digest in sorted({**_folded(grouped), **single}.items())}
        marks = dict.fromkeys((*loose, *(key for key in read if self._is_local(key, started))), _LOCAL)
        marks.update((path, _OUTPUT) for path in loose if self._is_newer(path, started) and not self._is_a_source(path))
        return Listing(name, digests, marks)

    def changes(self, listing: Listing) -> dict[str, str]:
        """What has happened to each input that is not as listed."""
        folders: dict[str, Digests] = {key: {} for key in listing.digests if key.endswith("/")}
        changes = {}
        for path in sorted(filter(self._is_certain, self._found(listing.digests) - listing.digests.keys())):
            if folder := next((each for each in _folders_of(path) if each in folders), None):
                folders[folder][path] = self._digest(path)
            elif path in self._watch.files or not self._is_our_output(path):
                changes[path] = "is new"
        for key in listing.digests:
            digest = fingerprint(folders[key]) if key in folders else self._digest(key)
            if not listing.has(key, digest) and (what := self._change_to(key, digest, listing)):
                changes[key] = what
        if absent := [key for key in listing.marks if changes.get(key) == "is gone"]:
            for key in set(absent) - self._ever_in_git(absent):
                del changes[key]
        return dict(sorted(changes.items()))

    def edits_to_any(self) -> list[str]:
        """The change's edits to whatever may be an input, for a recording that lists none."""
        is_bounded = bool(self._settings.watch)

        def counts(path: str) -> bool:
            if self._is_ours(path) or (self._is_our_output(path) and path not in self._watch.files):
                return False
            if is_a_dependency_file(path):
                return not path.startswith("../") or _folders_of(path)[0] in self._folders_above
            if path.startswith("../") or re.search(_NO_INPUT, path):
                return False
            return (
                not is_bounded or path in self._watch.files or (bool(self._settings.function) and path.endswith(".py"))
            )

        return sorted(filter(counts, self._edited()))

    def _change_to(self, key: str, digest: str, listing: Listing) -> str | None:
        if listing.marks.get(key) == _OUTPUT and not self._is_tracked(key):
            return None
        if self._is_out_of_reach(key):
            is_edited = any(covers(key, path) and not self._is_ours(path) for path in self._edited())
            return "has changed, and is not checked out here" if is_edited else None
        if digest == _ABSENT:
            return "is gone"
        return "is new" if listing.has(key, _ABSENT) else "has changed"

    def _found(self, keys: Collection[str]) -> set[str]:
        """The files that are inputs whether or not the agent is seen to read them."""
        self._watch.check()
        found = set(self._watch.files)
        if self._takes_everything(keys):
            found |= self._everything
        if self._settings.runs_code:
            folders = {*self._folders_above, *(each for path in (*found, *keys) for each in _folders_of(path))}
            folders -= {each for each in folders if each.endswith("../")}.difference(self._folders_above)
            found.update(self._with_included({path for folder in folders for path in self._dependency_files(folder)}))
            # Python takes a package before a module of the same name.
            packages = (f"{key.removesuffix('.py')}/__init__.py" for key in keys if key.endswith(".py"))
            found.update(filter(self._watch.tree.kind, packages))
        return found

    def _takes_everything(self, keys: Collection[str]) -> bool:
        """Nobody sees what a command reads, nor a program that a function starts. Only `watch` can then say."""
        return not self._settings.watch and (EVERYTHING in keys or bool(self._settings.command))

    @cached_property
    def _everything(self) -> set[str]:
        paths = find_files(self._watch.kept, ".", recursive=True, hidden=True)
        return {path for path in paths if not self._is_ours(path) and not re.search(_NO_INPUT, path)}

    @cached_property
    def _folders_above(self) -> list[str]:
        """The project's own, and those above it as far as the first that pins versions, such as a workspace's root."""
        folders = ["./"]
        for steps in range(1, self._checkout.depth + 1 if self._checkout else 0):
            if any(re.search("lock|requirements", path) for path in self._dependency_files(folders[-1])):
                break
            folders.append("../" * steps)
        return folders

    def _dependency_files(self, folder: str) -> Iterable[str]:
        for place in (posixpath.normpath(folder), posixpath.normpath(f"{folder}requirements")):
            if self._watch.kept.kind(place) == "folder":
                paths = (posixpath.normpath(f"{place}/{name}") for name in self._watch.kept.names(place))
                yield from (path for path in paths if is_a_dependency_file(path))

    def _with_included(self, paths: set[str]) -> set[str]:
        """With the files that a `requirements.txt` names by `-r` or `-c`."""
        waiting = [path for path in paths if path.endswith((".txt", ".in"))]
        for path in waiting:
            with contextlib.suppress(SturdyError):
                names = re.findall(_INCLUDED, read_text(self._watch.tree, path))
                included = {posixpath.normpath(posixpath.join(posixpath.dirname(path), name)) for name in names}
                waiting += [each for each in included if each not in waiting and self._watch.kept.kind(each)]
        return paths.union(waiting)

    def _is_ours(self, path: str) -> bool:
        return self._watch.is_ours(path) or path in self._of_the_suite

    @cached_property
    def _of_the_suite(self) -> set[str | None]:
        """The cases, and the code of the judge and of the simulator, have their own stamps."""
        tree, settings = self._watch.tree, self._settings
        helpers = (Watch(tree, helper_settings(settings, each)) for each in (settings.judge, settings.simulator))
        of_helpers = {path for each in helpers for path in each.own} - self._watch.files.keys()
        return {*case_files(tree, settings).paths, *of_helpers, settings.baseline}

    def _is_our_output(self, path: str) -> bool:
        """A report, or the cases or recording of a run with other settings."""
        tree = self._watch.tree
        with contextlib.suppress(SturdyError):
            if path.endswith((".json", ".md", ".xml", ".html")) and is_a_report(tree.read(path)):
                return True
        return looks_like_cases(tree, path) or looks_like_responses(tree, path)

    def _could_be_read(self, key: str) -> bool:
        if key == EVERYTHING:
            return not self._settings.watch
        path = posixpath.normpath(key.removesuffix("*"))
        if self._watch.is_ours(path) or (is_a_leftover(path) and not self._is_tracked(path)):
            return False
        if self._watch.tree.kind(path) == "folder":  # one that git lacks is on this machine alone
            return bool(self._watch.kept.names(path))
        return not key.endswith("*") or not self._watch.tree.kind(path)

    def _is_tracked(self, path: str) -> bool:
        return self._checkout is None or self._checkout.tracks(path)

    def _is_certain(self, path: str) -> bool:
        """Any other file may be a log or a scratch file, which will never be committed."""
        if path in self._watch.files or self._is_tracked(path):
            return True
        return self._checkout is not None and not self._checkout.is_in_git and is_a_dependency_file(path)

    def _is_a_source(self, path: str) -> bool:
        """Whether a person, and not the agent, would write it."""
        return self._is_tracked(path) or path in self._watch.files or path.endswith(".py")

    def _is_local(self, key: str, started: float) -> bool:
        """Whether git ignores this file, or the agent itself may have written it."""
        if self._watch.tree.kind(key) != "file" or self._is_tracked(key):
            return False
        return not self._watch.kept.kind(key) or self._is_newer(key, started)

    def _is_newer(self, path: str, started: float) -> bool:
        tree = self._watch.tree
        if not isinstance(tree, DiskTree) or not os.path.isfile(tree.root / path):
            return False
        return started < os.path.getmtime(tree.root / path) <= time.time()

    def _is_out_of_reach(self, key: str) -> bool:
        """A sparse checkout leaves files out, and one without LFS has pointers in their place."""
        if self._checkout is None:
            return False
        if any(covers(key, path) for path in self._checkout.left_out):
            return True
        with contextlib.suppress(SturdyError):
            return self._checkout.kind(key) == "file" and self._checkout.read(key).startswith(LFS_POINTER)
        return False

    def _ever_in_git(self, paths: Collection[str]) -> set[str]:
        if self._checkout is None:
            return set()
        return self._checkout.ever_had(paths) | set(paths).intersection(self._edited())

    def _digest(self, key: str, started: float | None = None) -> str:
        tree = self._watch.tree
        if key in self._watch.files and not started:
            return self._watch.files[key]
        if key.endswith("/*") or key == "*":
            folder = posixpath.dirname(key) or "."
            names = self._watch.kept.names(folder) if tree.kind(folder) == "folder" else []
            paths = (posixpath.normpath(f"{folder}/{name}") for name in names)
            return fingerprint([path for path in paths if not self._is_ours(path)])
        if (kind := tree.kind(key)) != "file":
            if isinstance(tree, DiskTree) and os.path.islink(tree.root / key):
                return os.readlink(tree.root / key)
            return kind or _ABSENT
        # Nobody can say which version of it the agent had.
        if started and self._is_a_source(key) and self._is_newer(key, started):
            return "edited during the recording"
        try:
            return self._watch.digest(key)
        except SturdyError:
            return "unreadable"


def is_a_dependency_file(path: str) -> bool:
    return bool(re.search(_DEPENDENCIES, path))


def in_words(changes: Mapping[str, str]) -> str:
    said = [f"`{path}` {what}" for path, what in list(changes.items())[:_MOST_NAMED]]
    if more := len(changes) - len(said):
        said.append(f"and {count(more, 'more file')} too")
    return ", ".join(said)


def covers(key: str, path: str) -> bool:
    """Whether the key of an input is this path, or a folder that holds it."""
    folder = key.removesuffix("*")
    return path == key or (
        key != EVERYTHING and folder[-1:] in ("/", "") and path.startswith(folder.removeprefix("./"))
    )


def _folders_of(path: str) -> list[str]:
    """The nearest first."""
    parts = path.split("/")[:-1]
    return [*("/".join(parts[:depth]) + "/" for depth in range(len(parts), 0, -1)), "./"]


def _folded(files: Digests) -> Digests:
    """Where there are too many files to list, a folder stands for all that it holds."""
    groups = {path: {path: digest} for path, digest in files.items()}
    depth = max((path.count("/") for path in files), default=0)
    while len(groups) > _MOST_LISTED:
        groups = {}
        for path, digest in files.items():
            folders = _folders_of(path)[::-1]
            groups.setdefault(folders[depth] if depth < len(folders) else path, {})[path] = digest
        depth -= 1
    return {key: held.get(key) or fingerprint(held) for key, held in groups.items()}
