"""What can be asked of the git checkout around a folder, before any base is sought."""

import fnmatch
import os
import posixpath
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from sturdy_action.files import NEVER_WALKED, DiskTree

from .command import BaseUnavailableError, Git

# What editors and tools leave on one machine. These count only once they are committed.
_LEFTOVERS = (
    *NEVER_WALKED,
    *(".git", ".DS_Store", ".env", ".env.local", ".venv", ".idea", ".vscode", ".coverage", ".ipynb_checkpoints"),
    *(".*_cache", ".cache", ".tox", ".*.sw?", ".*.tmp", ".#*", "._*"),
)


def repository_root(folder: Path) -> Path | None:
    # Not asked of git, which will not say before it is told that the answer is safe.
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


def ignored_by_git(folder: Path, paths: Sequence[str]) -> set[str]:
    """Empty outside a repository, or without git. Git stops at the first path behind a link or in a submodule."""
    root = repository_root(folder)
    inside = [path for path in paths if root and (folder / path).resolve().is_relative_to(root.resolve())]
    if not root or not inside:
        return set()
    try:
        with Git(folder, os.environ, [("safe.directory", str(root))]).start("check-ignore", "--stdin", "-z") as process:
            return set(os.fsdecode(process.communicate(os.fsencode("\0".join(inside)))[0]).split("\0"))
    except OSError:
        return set()


class CheckoutTree(DiskTree):
    """The files on the disk that are in git, or that `git add` would take."""

    def __init__(self, root: Path) -> None:
        super().__init__(root.resolve())
        self._names: dict[str, dict[str, None]] = {}
        # For each repository and real folder that git was asked about: what each folder below it holds.
        self._listings: dict[tuple[Path, Path], dict[str, set[str]] | None] = {}

    def kind(self, path: str) -> Literal["file", "folder"] | None:
        kind, (folder, name) = super().kind(path), posixpath.split(path)
        return None if kind == "file" and name not in self._kept(folder or ".") else kind

    def names(self, folder: str) -> list[str]:
        return list(self._kept(folder))

    def _kept(self, folder: str) -> dict[str, None]:
        if folder not in self._names:
            names, in_git = super().names(folder), self._in_git(folder)
            if in_git is None:
                in_git = set(names).difference(*(fnmatch.filter(names, pattern) for pattern in _LEFTOVERS))
            self._names[folder] = dict.fromkeys(name for name in names if name in in_git)
        return self._names[folder]

    def _in_git(self, folder: str) -> set[str] | None:
        """None where git cannot say."""
        real = Path(self.identity(folder))
        root = repository_root(real)
        if root is None:
            return None
        start = next((each for each in (real, *real.parents) if (root, each) in self._listings), real)
        if (root, start) not in self._listings:
            self._listings[root, start] = _listing(root, start)
        listing = self._listings[root, start]
        return None if listing is None else listing.get(real.relative_to(start).as_posix(), set())


def _listing(root: Path, folder: Path) -> dict[str, set[str]] | None:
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
