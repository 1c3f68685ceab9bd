"""The agent's files that its settings name, and the fingerprint of any file."""

import posixpath
import re
from collections.abc import Container, Iterable, Iterator
from functools import cached_property

from sturdy_action.core import Problem, SturdyError, fingerprint
from sturdy_action.files import DiskTree, Tree, find_files
from sturdy_action.git import CheckoutTree
from sturdy_action.settings import FILE_NAMES, Settings

Digests = dict[str, str]

_SCRIPT = r"(?<![\w./$-])([\w./-]+\.(?:py|[cm]?[jt]s|sh|rb|go|pl|php)|(?<![^;&|(])\./[\w./-]+)(?![\w./-])"
_MODULE = r"python[\d.]* +(?:-\w +)*-m +([\w.]+)"


class Watch:
    """The agent's files on one side, by that side's settings."""

    def __init__(self, tree: Tree, settings: Settings) -> None:
        self.tree = tree
        self.settings = settings
        # Those of its files that are in git, or that `git add` would take.
        self.kept = CheckoutTree(tree.root) if isinstance(tree, DiskTree) else tree
        self._digests: Digests = {}
        self._twin: Watch | None = None
        self._unchanged: Container[str] = ()

    @cached_property
    def listed(self) -> Digests:
        """What `watch` names."""
        return self._digested(path for paths in self._found.values() for path in paths)

    @cached_property
    def own(self) -> Digests:
        """The agent's own module or script, where `watch` leaves it out. One that is built is not on every machine."""
        paths = map(posixpath.normpath, self._own_paths())
        inside = (path for path in paths if not path.startswith(("/", "../")) and path not in self.listed)
        return self._digested(path for path in inside if self.kept.kind(path) == "file")

    @cached_property
    def files(self) -> Digests:
        return {**self.listed, **self.own}

    @property
    def is_sparse(self) -> bool:
        return isinstance(self.kept, CheckoutTree) and bool(self.kept.left_out)

    def share(self, other: "Watch", unchanged: Container[str]) -> None:
        """Takes over the other side's digests of unchanged files, since reading many out of git is slow."""
        self._twin, self._unchanged = other, unchanged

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
        kept = find_files(self.kept, pattern, recursive=True, hidden=hidden)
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

    def is_ours(self, path: str) -> bool:
        """A recording cannot depend on itself, nor on what grading it writes."""
        return f"{path}/".startswith(self._ours) or path.endswith((".pyc", ".partial"))

    @cached_property
    def _ours(self) -> tuple[str, ...]:
        settings = self.settings
        # An `accept` entry must not make a recording stale; the agent's own settings are stamped apart.
        of_settings = (name for name in FILE_NAMES if name not in settings.watch)
        paths = (settings.responses, settings.cache_dir, *settings.report, *of_settings)
        return tuple(f"{posixpath.normpath(path)}/" for path in paths if path)

    def digest(self, path: str) -> str:
        if path not in self._digests:
            twin = self._twin if path in self._unchanged else None
            if twin and (path in twin._digests or twin.tree.kind(path) == "file"):
                return twin.digest(path)
            # Git may check a file out with other line ends.
            self._digests[path] = fingerprint(self.tree.read(path).replace(b"\r\n", b"\n").decode("latin-1"))
        return self._digests[path]

    def _digested(self, paths: Iterable[str]) -> Digests:
        return {path: self.digest(path) for path in sorted(set(paths)) if not self.is_ours(path)}
