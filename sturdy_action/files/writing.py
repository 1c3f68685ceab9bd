"""Writes files whole or not at all."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from sturdy_action.core import Problem, SturdyError


def write_file(path: Path, text: str | Iterable[str]) -> None:
    """Replace `path` atomically, creating its folders."""
    scratch = path.parent / f".{path.name}.{os.getpid()}.tmp"
    try:
        make_folder(path.parent)
        with scratch.open("x", encoding="utf-8", errors="replace", newline="\n") as file:
            file.writelines([text] if isinstance(text, str) else text)
        _give_to_folder_owner(scratch)
        scratch.replace(path)
    except OSError as error:
        message = f"cannot be written: {error.strerror}. Choose a path that you may write to."
        raise SturdyError(Problem(message, str(path))) from error
    finally:
        with contextlib.suppress(OSError):
            scratch.unlink()


def make_folder(folder: Path) -> None:
    if not folder.exists():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        _give_to_folder_owner(folder)


def _give_to_folder_owner(path: Path) -> None:
    """The container runs as root, and root's files would break the runner's next checkout."""
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        owner = path.parent.stat()
        with contextlib.suppress(OSError):  # some mounts have no owners
            os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)
