"""The files of a commit, read from git's objects with nothing checked out."""

import contextlib
import os
import posixpath
from typing import Literal

from sturdy_action.core import Problem, SturdyError
from sturdy_action.files import LFS_POINTER, check_size

from .command import BaseUnavailableError, Git

_FOLDER, _LINK, _SUBMODULE = b"40000", b"120000", b"160000"

Entry = tuple[bytes, str]  # a mode and an object id


class GitObjects:
    """One `git cat-file` that serves every read."""

    def __init__(self, git: Git, commit: str) -> None:
        self.commit = commit
        self._process = git.start("cat-file", "--batch", "--follow-symlinks")
        self._folders: dict[str, dict[str, Entry]] = {}

    def entry(self, path: str) -> Entry | None:
        """`path` is normalised, and starts from the repository's root."""
        if path == ".":
            return _FOLDER, f"{self.commit}^{{tree}}"
        if path.startswith("/") or path.split("/")[0] == "..":
            return None
        entry = self.listing(posixpath.dirname(path) or ".").get(posixpath.basename(path))
        if entry and entry[0] == _LINK and "\n" not in path:
            object_id, kind, _ = self._object(f"{self.commit}:{path}", path)
            return {"tree": (_FOLDER, object_id), "blob": (b"100644", object_id)}.get(kind)
        return None if entry and entry[0] == _SUBMODULE else entry

    def listing(self, folder: str) -> dict[str, Entry]:
        if folder not in self._folders:
            entry, entries = self.entry(folder), {}
            data = self.content(entry[1], folder) if entry and entry[0] == _FOLDER else b""
            position, id_length = 0, len(self.commit) // 2
            while position < len(data):
                end = data.index(b"\0", position)
                mode, _, name = data[position:end].partition(b" ")
                position = end + 1 + id_length
                entries[os.fsdecode(name)] = (mode, data[end + 1 : position].hex())
            self._folders[folder] = entries
        return self._folders[folder]

    def content(self, object_id: str, path: str) -> bytes:
        _, kind, content = self._object(object_id, path)
        if kind not in ("tree", "blob"):
            raise BaseUnavailableError(
                f"`{path}` is missing from the objects of `{self.commit[:7]}`, as in a partial clone. "
                "Fetch that commit whole, or let the job reach its remote."
            )
        return content

    def _object(self, name: str, path: str) -> tuple[str, str, bytes]:
        requests, answers = self._process.stdin, self._process.stdout
        assert requests
        assert answers
        try:
            requests.write(os.fsencode(name) + b"\n")
            requests.flush()
            header = os.fsdecode(answers.readline()).split()
        except (OSError, ValueError):
            return "", "missing", b""
        if not header or not header[-1].isdecimal():
            return "", "missing", b""
        try:
            check_size(path, int(header[-1]))
        except SturdyError as error:
            self._process.kill()  # or a later read would take the unread content for its answer
            answers.close()
            raise BaseUnavailableError(str(error)) from None
        content = answers.read(int(header[-1]))
        answers.read(1)
        return header[0], header[1], content

    def close(self) -> None:
        with contextlib.suppress(OSError), self._process:  # leaving closes its pipes and waits
            self._process.kill()


class GitTree:
    def __init__(self, objects: GitObjects, folder: str = ".") -> None:
        self._objects = objects
        self._folder = folder

    def _full(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self._folder, path))

    def kind(self, path: str) -> Literal["file", "folder"] | None:
        entry = self._objects.entry(self._full(path))
        return None if entry is None else "folder" if entry[0] == _FOLDER else "file"

    def names(self, folder: str) -> list[str]:
        return sorted(self._objects.listing(self._full(folder)))

    def read(self, path: str) -> bytes:
        entry = self._objects.entry(self._full(path))
        if entry is None or entry[0] == _FOLDER:
            raise SturdyError(Problem("is not a file at the base commit.", path))
        content = self._objects.content(entry[1], path)
        if content.startswith(LFS_POINTER):
            raise BaseUnavailableError(
                f"`{path}` is stored in Git LFS, so the base commit holds only a pointer to it. "
                "Keep this file out of LFS, or compare with `baseline: artifact:NAME`."
            )
        return content
