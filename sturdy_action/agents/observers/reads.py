"""Notices each file that the agent imports, opens or looks for, by Python's audit events."""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import os
import pathlib
import sys
from typing import Any

# Stands for every file: nobody can see what another process reads.
EVERYTHING = "**"
# Libraries start these to learn about the machine.
_PROBES = ("uname", "lsb_release", "ldconfig", "file", "git")
_PROCESS_EVENTS = ("subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn")
# These start a process with no event, and are imported only for that.
_STARTERS = tuple(f"multiprocessing.popen_{way}" for way in ("fork", "forkserver", "spawn_posix", "spawn_win32"))
# No event tells of a look at whether something is there, or at where a link leads.
_LOOKS = (
    (os, ("readlink",)),
    (os.path, ("exists", "lexists", "isfile", "isdir")),
    (pathlib.Path, ("exists", "is_file", "is_dir")),
)
_OURS = os.path.dirname(os.path.dirname(__file__))
_INSTALLED = ("site-packages", "dist-packages")


class Reads:
    def __init__(self, root: str) -> None:
        """Only what lies below `root` counts."""
        self._root = os.path.join(os.path.realpath(root), "")
        # An interpreter that is kept in the project has its own library there.
        self._installed = (*_INSTALLED, os.path.realpath(os.path.dirname(os.__file__)))
        self._seen: set[str] = set()
        self._new: list[str] = []
        self._handlers = {
            "open": self._opened,
            "import": self._imported,
            "os.listdir": self._listed,
            "os.scandir": self._listed,
            "sqlite3.connect": self._note,
            **dict.fromkeys(_PROCESS_EVENTS, self._started),
        }

    def install(self) -> None:
        for module in list(sys.modules.values()):  # a start-up hook may have imported some of the project
            with contextlib.suppress(Exception):
                self._note(vars(module)["__file__"])
        sys.addaudithook(self._hear)
        sys.meta_path.append(self)
        for owner, names in _LOOKS:
            for name in names:
                setattr(owner, name, self._noting(getattr(owner, name)))

    def news(self) -> list[str]:
        """The paths since the last call. One that ends in `/*` is a folder whose names were listed."""
        if any(name in sys.modules for name in _STARTERS):
            self._started("python")
        return [self._new.pop() for _ in range(len(self._new))]

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        """The last finder, and so is asked for a module that is not there. The agent may do without it until it is."""
        if self._is_the_projects(_importer()):
            for folder in path or sys.path:
                for ending in (".py", "/__init__.py"):
                    self._note(os.path.join(folder, name.rpartition(".")[2] + ending))

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if handler := self._handlers.get(event):
            with contextlib.suppress(Exception):  # it would be raised in the agent
                handler(*arguments)  # type: ignore[operator]

    def _opened(self, path: Any, _: Any, flags: int) -> None:
        name = os.fsdecode(path)
        if flags & (os.O_TRUNC | os.O_EXCL):  # what the agent reads back from it is its own output
            self._seen.add(os.path.abspath(name))
        elif not flags & os.O_WRONLY:
            self._note(importlib.util.source_from_cache(name) if name.endswith(".pyc") else name)

    def _imported(self, _: str, native_file: str | None, *__: Any) -> None:
        if native_file:
            self._note(native_file)

    def _listed(self, folder: Any) -> None:
        if "importlib" not in sys._getframe(2).f_code.co_filename:
            self._note(os.path.join(os.fsdecode(folder or "."), "*"))

    def _started(self, program: Any, *_: Any) -> None:
        if os.path.basename(str(program)) not in _PROBES and EVERYTHING not in self._seen:
            self._seen.add(EVERYTHING)
            self._new.append(EVERYTHING)

    def _noting(self, look: Any) -> Any:
        @functools.wraps(look)
        def noting(*arguments: Any, **keywords: Any) -> Any:
            with contextlib.suppress(Exception):
                self._note(arguments[0])
            return look(*arguments, **keywords)

        return noting

    def _note(self, path: Any) -> None:
        name = os.path.abspath(os.fsdecode(path))
        if name in self._seen:
            return
        self._seen.add(name)
        if not any(part in name for part in self._installed):
            # Both ends of a link count: it may be pointed elsewhere.
            self._new += filter(self._is_the_projects, {name, os.path.realpath(name)})

    def _is_the_projects(self, path: str) -> bool:
        return path.startswith(self._root) and not any(part in path for part in self._installed)


def _importer() -> str:
    """The file of the code that asked for a module. The worker's own finders are not it."""
    frame: Any = sys._getframe(2)
    while frame.f_back and any(each in frame.f_code.co_filename for each in ("importlib", _OURS)):
        frame = frame.f_back
    return str(frame.f_code.co_filename)
