"""The files that a recording depends on, each with its fingerprint."""

import posixpath
import re
from collections.abc import Container, Iterable, Iterator
from functools import cached_property

from sturdy_action.core import Problem, SturdyError, count, fingerprint
from sturdy_action.files import DiskTree, Tree, find_files
from sturdy_action.git import CheckoutTree
from sturdy_action.settings import FILE_NAMES, Settings

Digests = dict[str, str]

# A remark, which every release reads past.
LISTING_KEY = "_watched"
_SCRIPT = r"(?<![\w./$-])([\w./-]+\.(?:py|[cm]?[jt]s|sh|rb|go|pl|php)|(?<![^;&|(])\./[\w./-]+)(?![\w./-])"
_MODULE = r"python[\d.]* +(?:-\w +)*-m +([\w.]+)"
_MOST_LISTED = 500
_MOST_NAMED = 3


class Watch:
    """The agent's files on one side, by that side's settings."""

    def __init__(self, tree: Tree, settings: Settings) -> None:
        self.tree = tree
        self.settings = settings
        self._kept = CheckoutTree(tree.root) if isinstance(tree, DiskTree) else tree
        self._digests: Digests = {}

    @cached_property
    def listed(self) -> Digests:
        """What `watch` names."""
        cache = f"{posixpath.normpath(self.settings.cache_dir)}/" if self.settings.cache_dir else "\0"
        return self._digested(path for paths in self._found.values() for path in paths if not path.startswith(cache))

    @cached_property
    def own(self) -> Digests:
        """The agent's own module or script, where `watch` leaves it out. One that is built is not on every machine."""
        paths = map(posixpath.normpath, self._own_paths())
        inside = (path for path in paths if not path.startswith(("/", "../")) and path not in self.listed)
        return self._digested(path for path in inside if self._kept.kind(path) == "file")

    @cached_property
    def files(self) -> Digests:
        return {**self.listed, **self.own}

    def share(self, other: "Watch", unchanged: Container[str]) -> None:
        """Takes over the other side's digests of unchanged files, since reading many out of git is slow."""
        self._digests.update({path: digest for path, digest in other.listed.items() if path in unchanged})

    def check(self) -> None:
        for pattern, paths in self._found.items():
            if not paths:
                raise SturdyError(Problem("is in `watch`, but names no file. Correct it, or remove it.", pattern))

    def without_hidden_files(self) -> Digests:
        return self._digested(path for each in self.settings.watch for path in self._find(each, hidden=False))

    @cached_property
    def _found(self) -> dict[str, list[str]]:
        return {pattern: self._find(pattern, hidden=True) for pattern in self.settings.watch}

    def _find(self, pattern: str, *, hidden: bool) -> list[str]:
        """Logs and build leftovers differ from machine to machine. If all are ignored, they are what is meant."""
        kept = find_files(self._kept, pattern, recursive=True, hidden=hidden)
        # A folder of built files is often kept in git by such a file alone.
        if any(posixpath.basename(path) not in (".gitignore", ".gitkeep", ".keep") for path in kept):
            return kept
        return find_files(self.tree, pattern, recursive=True) or kept

    def _own_paths(self) -> Iterator[str]:
        command = self.settings.command or ""
        module = (self.settings.function or "").partition(":")[0]
        yield from re.findall(_SCRIPT, command)
        if module.endswith(".py"):
            yield module
        for name, entry in [(module, "__init__"), *((each, "__main__") for each in re.findall(_MODULE, command))]:
            stem = name.replace(".", "/")
            places = [f"{root}{stem}{ending}.py" for root in ("", "src/") for ending in (f"/{entry}", "")]
            yield from [path for path in places if name and self.tree.kind(path) == "file"][:1]

    def _digested(self, paths: Iterable[str]) -> Digests:
        settings = self.settings
        # A recording cannot depend on itself, nor on the reports that grading it writes.
        ours = {posixpath.normpath(path) for path in (settings.responses, *settings.report) if path}
        # An `accept` entry must not make a recording stale; the agent's own settings are stamped apart.
        ours.update(name for name in FILE_NAMES if name not in settings.watch)
        wanted = sorted(path for path in set(paths) - ours if not path.endswith((".pyc", ".partial")))
        for path in wanted:
            if path not in self._digests:  # git may check a file out with other line ends
                self._digests[path] = fingerprint(self.tree.read(path).replace(b"\r\n", b"\n").decode("latin-1"))
        return {path: self._digests[path] for path in wanted}


def listing_of(files: Digests) -> Digests:
    """The files as a recording lists them. Where there are too many, a folder stands for all that it holds."""
    depth = max((path.count("/") + 1 for path in files), default=0)
    while len({_cut(path, depth) for path in files}) > _MOST_LISTED:
        depth -= 1
    return _by_folder(files, depth)


def differences(listing: Digests, files: Digests) -> str:
    """How the files differ from their listing, in words. Empty if they do not."""
    folders = [name for name in listing if name.endswith("/")]
    now = _by_folder(files, folders[0].count("/") - (folders[0] == "./")) if folders else files
    names = sorted(name for name in {*listing, *now} if listing.get(name) != now.get(name))
    said = [f"`{name}` {_change_to(name, listing, now)}" for name in names[:_MOST_NAMED]]
    if more := len(names[_MOST_NAMED:]):
        said.append(f"and {count(more, 'more file')} too")
    return ", ".join(said)


def _change_to(path: str, before: Digests, after: Digests) -> str:
    """What has happened to a file that differs."""
    if path not in before:
        return "is new"
    return "has changed" if path in after else "is gone"


def _cut(path: str, depth: int) -> str:
    parts = path.split("/")
    return path if len(parts) <= depth else f"{'/'.join(parts[:depth]) or '.'}/"


def _by_folder(files: Digests, depth: int) -> Digests:
    groups: dict[str, Digests] = {}
    for path, digest in files.items():
        groups.setdefault(_cut(path, depth), {})[path] = digest
    return {name: held.get(name) or fingerprint(held) for name, held in groups.items()}
