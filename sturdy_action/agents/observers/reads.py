"""Notices each file that the agent imports, opens or looks for, by Python's audit events."""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import os
import pathlib
import sys
from typing import Any

# Stands for every file: nobody can see what another program reads.
EVERYTHING = "**"
# Libraries start these to learn about the machine.
_PROBES = ("uname", "lsb_release", "ldconfig", "file", "git")
_PROCESS_EVENTS = ("subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn")
_INSTALLED = ("site-packages", "dist-packages")


class Reads:
    def __init__(self, root: str) -> None:
        """Only what lies below `root` counts."""
        self._root = os.path.join(os.path.realpath(root), "")
        # An interpreter that is kept in the project has its own library there.
        own_library = os.path.realpath(os.path.dirname(os.__file__))
        self._installed = (*_INSTALLED, own_library)
        self._paths: dict[str, bool] = {}
        self._written: set[str] = set()
        self._imports: list[str] = []
        self._handlers = {
            "open": self._opened,
            "import": self._imported,
            "os.listdir": self._listed,
            "os.scandir": self._listed,
            "sqlite3.connect": self._note,
            **dict.fromkeys(_PROCESS_EVENTS, self._started),
        }

    def install(self) -> None:
        sys.addaudithook(self._hear)
        # No event tells of a look at whether a file is there.
        for owner, name in (
            (os.path, "exists"),
            (os.path, "isfile"),
            (pathlib.Path, "exists"),
            (pathlib.Path, "is_file"),
        ):
            setattr(owner, name, self._noting(getattr(owner, name)))

    def news(self) -> list[str]:
        """The paths since the last call. One that ends in `/*` is a folder whose names were listed."""
        while self._imports:
            if (name := self._imports.pop()) not in sys.modules:
                for root in sys.path:
                    self._note(os.path.join(root, *name.split(".")) + ".py")
        new = [path for path, is_told in self._paths.copy().items() if not is_told]
        self._paths.update(dict.fromkeys(new, True))
        return new

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if handler := self._handlers.get(event):
            with contextlib.suppress(Exception):  # it would be raised in the agent
                handler(*arguments)  # type: ignore[operator]

    def _opened(self, path: Any, _: Any, flags: int) -> None:
        name = os.fsdecode(path)
        if flags & (os.O_TRUNC | os.O_EXCL):  # what the agent reads back from it is its own output
            self._written.add(os.path.realpath(name))
        elif not flags & os.O_WRONLY:
            self._note(importlib.util.source_from_cache(name) if "__pycache__" in name else name)

    def _imported(self, name: str, native_file: str | None, *_: Any) -> None:
        if native_file:
            self._note(native_file)
        elif self._is_the_projects(_caller()):  # it may be one that the agent can do without
            self._imports.append(name)

    def _listed(self, folder: Any) -> None:
        if "importlib" not in _caller():
            self._note(os.path.join(os.fsdecode(folder or "."), "*"))

    def _started(self, program: Any, *_: Any) -> None:
        if os.path.basename(str(program)) not in _PROBES:
            self._paths.setdefault(EVERYTHING, False)

    def _noting(self, look: Any) -> Any:
        @functools.wraps(look)
        def noting(path: Any, *arguments: Any, **keywords: Any) -> Any:
            is_there = look(path, *arguments, **keywords)
            with contextlib.suppress(Exception):
                if self._is_the_projects(sys._getframe(1).f_code.co_filename):
                    self._note(path)
            return is_there

        return noting

    def _note(self, path: Any) -> None:
        name = os.path.abspath(os.fsdecode(path))
        if name in self._paths or any(part in name for part in self._installed):
            return
        # Both ends of a link count: it may be pointed elsewhere.
        for each in (name, os.path.realpath(name)):
            if each.startswith(self._root) and each not in self._written:
                self._paths.setdefault(each, False)

    def _is_the_projects(self, code: str) -> bool:
        return code.startswith(self._root) and not any(part in code for part in self._installed)


def _caller() -> str:
    """The file of the code that raised the event."""
    return sys._getframe(3).f_code.co_filename
