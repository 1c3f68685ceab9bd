"""Writes files whole or not at all."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from sturdy_action.core import Problem, SturdyError
from sturdy_action.core.lazy import filelock


def write_file(path: Path, text: str | Iterable[str]) -> None:
    """Replace `path` atomically, creating its folders."""
    scratch = path.parent / f".{path.name}.{os.getpid()}.tmp"
    try:
        make_folder(path.parent)
        with scratch.open("x", encoding="utf-8", errors="replace", newline="\n") as file:
            file.writelines([text] if isinstance(text, str) else text)
        _give_to_folder_owner(scratch)
        if path.is_file() and not path.is_symlink():
            scratch.chmod(path.stat().st_mode)
        scratch.replace(path)
    except OSError as error:
        raise _unwritable(path, error) from error
    finally:
        with contextlib.suppress(OSError):
            scratch.unlink()


def remove_file(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise SturdyError(Problem(f"cannot be removed: {error.strerror}. Check its rights.", str(path))) from error


@contextlib.contextmanager
def locked(path: Path, on_wait: Callable[[], None]) -> Iterator[None]:
    """One process at a time. The lock stands beside the path, since processes may share nothing else."""
    path = path.resolve()
    is_a_mount = path.is_dir() and not os.access(path.parent, os.W_OK)
    file = (path if is_a_mount else path.parent) / f".{path.name}.lock.tmp"
    lock = filelock.FileLock(file)
    try:
        make_folder(file.parent)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            on_wait()
            lock.acquire()
    except OSError as error:
        raise _unwritable(path, error) from error
    try:
        yield
    finally:
        # While it is still held. The library notices if the file that it locks is gone, and makes another.
        with contextlib.suppress(OSError):
            file.unlink()
        lock.release()


def _unwritable(path: Path, error: OSError) -> SturdyError:
    return SturdyError(Problem(f"cannot be written: {error.strerror}. Choose a path that you may write to.", str(path)))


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
