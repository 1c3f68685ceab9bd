"""The base's files, with the working copy's in place of those that are generated and so at no commit."""

from typing import Literal

from sturdy_action.files import Tree


class BorrowingTree:
    """Only a file that is asked for by name is borrowed. No folder lists one."""

    def __init__(self, base: Tree, disk: Tree) -> None:
        self.borrowed: dict[str, None] = {}
        self._base = base
        self._disk = disk

    def kind(self, path: str) -> Literal["file", "folder"] | None:
        return self._base.kind(path) or ("file" if self._disk.kind(path) == "file" else None)

    def names(self, folder: str) -> list[str]:
        return self._base.names(folder)

    def identity(self, folder: str) -> str:
        return self._base.identity(folder)

    def read(self, path: str) -> bytes:
        if self._base.kind(path) or not self.kind(path):
            return self._base.read(path)
        self.borrowed[path] = None
        return self._disk.read(path)
