"""A read-only view of files, so that one loader serves both the disk and a git commit."""

import fnmatch
import functools
import io
import os
import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from sturdy_action.core import Problem, SturdyError, limits

NEVER_WALKED = ("__pycache__", "node_modules")


class Tree(Protocol):
    """Paths use `/` and start from the project's folder."""

    def kind(self, path: str) -> Literal["file", "folder"] | None: ...

    def names(self, folder: str) -> list[str]: ...

    def identity(self, folder: str) -> str:
        """The same for a folder and a link to it."""

    def read(self, path: str) -> bytes: ...


class DiskTree:
    def __init__(self, root: Path) -> None:
        self.root = root

    def kind(self, path: str) -> Literal["file", "folder"] | None:
        full = os.path.join(self.root, path)
        if os.path.isdir(full):
            return "folder"
        # A broken link counts as a file, so that reading it is an error and not a silent gap.
        return "file" if os.path.lexists(full) else None

    def names(self, folder: str) -> list[str]:
        try:
            return sorted(os.listdir(self.root / folder))
        except OSError as error:
            raise SturdyError(Problem(f"cannot be listed: {error.strerror}. Check its rights.", folder)) from error

    def identity(self, folder: str) -> str:
        return os.path.realpath(self.root / folder)

    def read(self, path: str) -> bytes:
        try:
            with open(os.path.join(self.root, path), "rb", buffering=0) as file:
                size = os.fstat(file.fileno()).st_size
                check_size(path, size)
                # A pipe or a device reports no size, and may never end.
                data = file.read() if size else io.BufferedReader(file).read(limits.FILE_BYTES + 1)
        except (OSError, ValueError) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            raise SturdyError(Problem(f"cannot be read: {reason}. Check the path.", path)) from error
        check_size(path, len(data))
        return data


def check_size(path: str, size: int) -> None:
    if size > limits.FILE_BYTES:
        message = f"is over the limit of {limits.FILE_BYTES // limits.MEGABYTE} MB a file. Split it."
        raise SturdyError(Problem(message, path))


def find_files(tree: Tree, pattern: str, *, recursive: bool = False, hidden: bool = False) -> list[str]:
    """The files that a path, folder or glob names, in order. Without `hidden`, hidden files count only when named."""
    pattern = posixpath.normpath(pattern)
    walk = _Walk(tree, hidden).files
    kind = tree.kind(pattern)
    if kind == "file":
        return [pattern]
    if kind == "folder":
        return list(walk(pattern, ["**" if recursive else "*"]))
    start = "/" if pattern.startswith("/") else "."
    if not tree.kind(start):
        return []
    parts = pattern.strip("/").split("/")
    if recursive and parts[-1] != "**":
        return sorted({*walk(start, parts), *walk(start, [*parts, "**"])})
    return list(dict.fromkeys(walk(start, parts)))


class _Child(NamedTuple):
    name: str
    path: str
    kind: str | None


class _Walk:
    def __init__(self, tree: Tree, hidden: bool) -> None:
        self._tree = tree
        self._hidden = hidden
        self._children = functools.cache(self._list)

    def files(self, folder: str, parts: list[str], above: tuple[str, ...] = ()) -> Iterator[str]:
        """The files that a glob's parts match. `above` has the folders that `**` came through, to end link loops."""
        part, *rest = parts
        if part == "**":
            if (identity := self._tree.identity(folder)) in above:
                return
            yield from self.files(folder, rest or ["*"])
            found = [each for each in self._children(folder) if self._hidden or each.name not in NEVER_WALKED]
            rest = parts
            above = (*above, identity)
        elif any(char in part for char in "*?["):
            found = [each for each in self._children(folder) if fnmatch.fnmatchcase(each.name, part)]
        else:
            path = posixpath.normpath(posixpath.join(folder, part))
            found = [_Child(part, path, self._tree.kind(path))]
        for _, path, kind in found:
            if kind == "file" and not rest:
                yield path
            elif kind == "folder" and rest:
                yield from self.files(path, rest, above)

    def _list(self, folder: str) -> list[_Child]:
        prefix = "" if folder == "." else posixpath.join(folder, "")
        names = (name for name in self._tree.names(folder) if self._hidden or not name.startswith("."))
        return [_Child(name, prefix + name, self._tree.kind(prefix + name)) for name in names]
