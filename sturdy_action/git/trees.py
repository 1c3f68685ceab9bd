"""The files that git knows, as trees: those of the checkout on the disk, and those of a commit."""

import contextlib
import fnmatch
import os
import posixpath
from collections.abc import Callable, Collection
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from sturdy_action.core import Problem, SturdyError
from sturdy_action.files import LFS_POINTER, NEVER_WALKED, DiskTree, check_size

from .command import BaseUnavailableError, Git

# What editors and tools leave on one machine. These count only once they are committed.
_LEFTOVERS = (
    *NEVER_WALKED,
    *(".git", ".DS_Store", ".env", ".env.local", ".venv", ".idea", ".vscode", ".coverage", ".ipynb_checkpoints"),
    *(".*_cache", ".cache", ".tox", ".*.sw?", ".*.tmp", ".#*", "._*"),
)

# The modes in a tree object.
_FOLDER, _LINK, _SUBMODULE = b"40000", b"120000", b"160000"
_MOST_LINKS = 40
_MOST_PATHS_ASKED = 1000


def repository_root(folder: Path) -> Path | None:
    # Not asked of git, which will not say before it is told that the answer is safe.
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


def is_a_leftover(path: str) -> bool:
    return any(fnmatch.filter(path.split("/"), pattern) for pattern in _LEFTOVERS)


class CheckoutTree(DiskTree):
    """The files on the disk that are in git, or that `git add` would take."""

    def __init__(self, root: Path) -> None:
        super().__init__(root.resolve())
        self._names: dict[str, dict[str, None]] = {}
        # For each repository and real folder that git was asked about: what each folder below it holds.
        self._listings: dict[tuple[Path, Path], dict[str, set[str]] | None] = {}

    def kind(self, path: str) -> Literal["file", "folder"] | None:
        kind = super().kind(path)
        folder, name = posixpath.split(path)
        return None if kind == "file" and name not in self._kept(folder or ".") else kind

    def names(self, folder: str) -> list[str]:
        return list(self._kept(folder))

    @property
    def is_in_git(self) -> bool:
        return self._index is not None

    @property
    def depth(self) -> int:
        """How many folders it lies below its repository's root."""
        return len(self.root.relative_to(repository_root(self.root) or self.root).parts)

    def tracks(self, path: str) -> bool:
        return path in (self._index or ())

    @cached_property
    def left_out(self) -> list[str]:
        """The files that a sparse checkout has not put on the disk."""
        skipped = (path for path, tag in (self._index or {}).items() if tag == "S")
        return [path for path in skipped if not os.path.lexists(self.root / path)]

    def ever_had(self, paths: Collection[str]) -> set[str]:
        """Those that are in git, or were at some commit. Where git cannot say, all may have been."""
        if self._index is None:
            return set(paths)
        literal = [f":(literal){path}" for path in sorted(paths)[:_MOST_PATHS_ASKED]]
        logged = self._git().ask("log", "--format=", "--name-only", "--no-renames", "-z", "--", *literal).split("\0")
        root = repository_root(self.root) or self.root
        known = {Path(os.path.relpath(root / path.strip("\n"), self.root)).as_posix() for path in logged if path}
        return {path for path in paths if path in known or path in self._index}

    @cached_property
    def _index(self) -> dict[str, str] | None:
        """Each tracked file of the repository, by its path from here, with git's tag for it."""
        if repository_root(self.root):
            with contextlib.suppress(BaseUnavailableError):
                rows = self._git().run("ls-files", "-z", "-t", "--", ":/").split("\0")
                return {row[2:]: row[0] for row in rows if row}
        return None

    def _git(self) -> Git:
        options = [("safe.directory", str(repository_root(self.root))), ("protocol.allow", "never")]
        return Git(self.root, os.environ, options)

    def _kept(self, folder: str) -> dict[str, None]:
        if folder not in self._names:
            names = super().names(folder)
            in_git = self._in_git(folder)
            if in_git is None:
                in_git = set(names).difference(*(fnmatch.filter(names, pattern) for pattern in _LEFTOVERS))
            self._names[folder] = dict.fromkeys(name for name in names if name in in_git)
        return self._names[folder]

    def _in_git(self, folder: str) -> set[str] | None:
        """The names in a folder that git has or would take. None where git cannot say."""
        real = Path(self.identity(folder))
        root = repository_root(real)
        if root is None:
            return None
        start = next((each for each in (real, *real.parents) if (root, each) in self._listings), real)
        if (root, start) not in self._listings:
            self._listings[root, start] = _files_in_git(root, start)
        listing = self._listings[root, start]
        return None if listing is None else listing.get(real.relative_to(start).as_posix(), set())


def _files_in_git(root: Path, folder: Path) -> dict[str, set[str]] | None:
    git = Git(folder, os.environ, [("safe.directory", str(root))])
    leftovers = [f"--exclude={pattern}" for pattern in _LEFTOVERS]
    try:
        paths = git.run("ls-files", "-z", "--cached", "--others", "--exclude-standard", *leftovers).split("\0")
    except BaseUnavailableError:
        return None
    listing: dict[str, set[str]] = {}
    for path in paths:
        path = path.rstrip("/")
        while path:
            path, _, name = path.rpartition("/")
            listing.setdefault(path or ".", set()).add(name)
    return listing


class Entry(NamedTuple):
    """A file or folder, once links are followed and submodules entered."""

    id: str
    is_folder: bool
    # The commit that holds it, and its path there.
    objects: "GitObjects"
    path: str
    parent: "Entry | None"


class GitObjects:
    """One `git cat-file` that serves every read."""

    def __init__(self, git: Git, commit: str, submodule: Callable[[str, str], "GitObjects | None"]) -> None:
        """`submodule` opens one by its path and commit."""
        self.commit = commit
        self._submodule = submodule
        self._process = git.start("cat-file", "--batch")
        self._listings: dict[str, dict[str, tuple[bytes, str]]] = {}
        self._root = Entry(f"{commit}^{{tree}}", True, self, "", None)
        self._entries: dict[str, Entry | None] = {".": self._root}

    def entry(self, path: str) -> Entry | None:
        """`path` is normalised, and starts from the repository's root."""
        if path not in self._entries:
            folder, _, name = path.rpartition("/")
            self._entries[path] = None if path.startswith("/") else _child(self.entry(folder or "."), name)
        return self._entries[path]

    def child(self, folder: Entry, name: str, links: int) -> Entry | None:
        mode, object_id = self.listing(folder).get(name, (None, ""))
        path = posixpath.join(folder.path, name)
        if mode == _SUBMODULE:
            inner = self._submodule(path, object_id)
            return inner._root._replace(parent=folder) if inner else None
        if mode != _LINK:
            return Entry(object_id, mode == _FOLDER, self, path, folder) if mode else None
        target = os.fsdecode(self.content(object_id, path))
        found = None if target.startswith("/") or links >= _MOST_LINKS else folder
        for part in target.split("/"):
            found = _child(found, part, links + 1)
        return found

    def listing(self, folder: Entry) -> dict[str, tuple[bytes, str]]:
        """Each name's mode and object id."""
        if folder.id not in self._listings:
            data = self.content(folder.id, folder.path or ".")
            id_length = len(self.commit) // 2
            entries = {}
            position = 0
            while position < len(data):
                end = data.index(b"\0", position)
                mode, _, name = data[position:end].partition(b" ")
                position = end + 1 + id_length
                entries[os.fsdecode(name)] = (mode, data[end + 1 : position].hex())
            self._listings[folder.id] = entries
        return self._listings[folder.id]

    def content(self, object_id: str, path: str) -> bytes:
        requests, answers = self._process.stdin, self._process.stdout
        assert requests
        assert answers
        try:
            requests.write(os.fsencode(object_id) + b"\n")
            requests.flush()
            size = int(answers.readline().rpartition(b" ")[2])  # or the word "missing"
        except (OSError, ValueError):
            raise BaseUnavailableError(
                f"`{path}` is missing from the objects of `{self.commit[:7]}`, as in a partial clone. "
                "Fetch that commit whole, or let the job reach its remote."
            ) from None
        try:
            check_size(path, size)
        except SturdyError as error:
            self._process.kill()  # or a later read would take the unread content for its answer
            answers.close()
            raise BaseUnavailableError(str(error)) from None
        content = answers.read(size)
        answers.read(1)
        return content

    def close(self) -> None:
        with contextlib.suppress(OSError), self._process:  # leaving closes its pipes and waits
            self._process.kill()


def _child(folder: Entry | None, name: str, links: int = 0) -> Entry | None:
    if folder is None or not folder.is_folder:
        return None
    if name in ("", "."):
        return folder
    if name == "..":
        return folder.parent
    return folder.objects.child(folder, name, links)


class GitTree:
    """The files of a commit, read from git's objects with nothing checked out."""

    def __init__(self, objects: GitObjects, folder: str = ".") -> None:
        self._objects = objects
        self._folder = folder

    def _entry(self, path: str) -> Entry | None:
        return self._objects.entry(posixpath.normpath(posixpath.join(self._folder, path)))

    def kind(self, path: str) -> Literal["file", "folder"] | None:
        entry = self._entry(path)
        if entry is None:
            return None
        return "folder" if entry.is_folder else "file"

    def names(self, folder: str) -> list[str]:
        entry = self._entry(folder)
        return sorted(entry.objects.listing(entry)) if entry and entry.is_folder else []

    def identity(self, folder: str) -> str:
        entry = self._entry(folder)
        return entry.id if entry else folder

    def read(self, path: str) -> bytes:
        entry = self._entry(path)
        if entry is None or entry.is_folder:
            raise SturdyError(Problem("is not a file at the base commit.", path))
        content = entry.objects.content(entry.id, path)
        if content.startswith(LFS_POINTER):
            raise BaseUnavailableError(
                f"`{path}` is stored in Git LFS, so the base commit holds only a pointer to it. "
                "Keep this file out of LFS, or compare with `baseline: artifact:NAME`."
            )
        return content
