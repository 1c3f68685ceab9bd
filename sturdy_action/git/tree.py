"""The files of a commit, read from git's objects with nothing checked out."""

import contextlib
import os
import posixpath
from collections.abc import Callable
from typing import Literal, NamedTuple

from sturdy_action.core import Problem, SturdyError
from sturdy_action.files import LFS_POINTER, check_size

from .command import BaseUnavailableError, Git

_FOLDER, _LINK, _SUBMODULE = b"40000", b"120000", b"160000"
_MOST_LINKS = 40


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
            data, entries = self.content(folder.id, folder.path or "."), {}
            position, id_length = 0, len(self.commit) // 2
            while position < len(data):
                end = data.index(b"\0", position)
                mode, _, name = data[position:end].partition(b" ")
                position = end + 1 + id_length
                entries[os.fsdecode(name)] = (mode, data[end + 1 : position].hex())
            self._listings[folder.id] = entries
        return self._listings[folder.id]

    def content(self, object_id: str, path: str) -> bytes:
        content = self._object(object_id, path)
        if content is None:
            raise BaseUnavailableError(
                f"`{path}` is missing from the objects of `{self.commit[:7]}`, as in a partial clone. "
                "Fetch that commit whole, or let the job reach its remote."
            )
        return content

    def _object(self, name: str, path: str) -> bytes | None:
        requests, answers = self._process.stdin, self._process.stdout
        assert requests
        assert answers
        try:
            requests.write(os.fsencode(name) + b"\n")
            requests.flush()
            header = os.fsdecode(answers.readline()).split()
        except (OSError, ValueError):
            return None
        if not header or not header[-1].isdecimal():
            return None
        try:
            check_size(path, int(header[-1]))
        except SturdyError as error:
            self._process.kill()  # or a later read would take the unread content for its answer
            answers.close()
            raise BaseUnavailableError(str(error)) from None
        content = answers.read(int(header[-1]))
        answers.read(1)
        return content

    def close(self) -> None:
        with contextlib.suppress(OSError), self._process:  # leaving closes its pipes and waits
            self._process.kill()


def _child(folder: Entry | None, name: str, links: int = 0) -> Entry | None:
    if folder is None or not folder.is_folder:
        return None
    return folder if name in ("", ".") else folder.parent if name == ".." else folder.objects.child(folder, name, links)


class GitTree:
    def __init__(self, objects: GitObjects, folder: str = ".") -> None:
        self._objects = objects
        self._folder = folder

    def _entry(self, path: str) -> Entry | None:
        return self._objects.entry(posixpath.normpath(posixpath.join(self._folder, path)))

    def kind(self, path: str) -> Literal["file", "folder"] | None:
        entry = self._entry(path)
        return None if entry is None else "folder" if entry.is_folder else "file"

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
