"""Runs a process with limits on its time and output, and ends it with all its children."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from sturdy_action.core import last_part, limits
from sturdy_action.core.lazy import psutil, tempfile
from sturdy_action.model import TOO_MUCH_OUTPUT, Failure, too_slow
from sturdy_action.settings.secrets import learn_command, learn_variables

from .environment import Workplace

TAIL_CHARS = 600
_READ_BYTES = 128 * 1024

Process = subprocess.Popen[bytes]

# Each command that has run to its end, with its folder.
_finished: set[tuple[str, Path]] = set()


class Finished(NamedTuple):
    code: int
    stdout: bytes
    # Its end, masked.
    stderr: str
    overrun: Failure | None


def run_shell(
    command: str,
    workplace: Workplace,
    stdin: bytes,
    timeout: float,
    running: set[Process] | None = None,
    reason_to_stop: Callable[[], Failure | None] = lambda: None,
    stderr_chars: int = TAIL_CHARS,
) -> Finished:
    """`running` holds the process meanwhile, so that another thread can end it."""
    running = set() if running is None else running
    environ = workplace.environment()
    learn_command(command, workplace.folder)
    is_new = (command, workplace.folder) not in _finished

    def look() -> Failure | None:
        for variables in _environments(process.pid):
            learn_variables(dict(variables.items() - environ.items()), workplace.folder)
        return reason_to_stop()

    # Files, not pipes: a child left in the background cannot hold them open against us.
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        given.write(stdin)
        given.seek(0)
        process = subprocess.Popen(
            workplace.with_base_paths(command),
            shell=True,
            cwd=workplace.folder,
            env=environ,
            stdin=given,
            stdout=out,
            stderr=None if workplace.has_terminal else err,
            start_new_session=True,
        )
        running.add(process)
        try:
            overrun = _wait(process, timeout, look, (out, err), is_new=is_new)
        finally:
            running.discard(process)
            _finished.add((command, workplace.folder))
            end_tree(process)
            workplace.processes.adopt(process.pid)
        out.seek(max(0, size_of(out) - _READ_BYTES) if overrun else 0)
        return Finished(process.returncode, out.read(), tail(err, stderr_chars), overrun)


def _wait(
    process: Process, timeout: float, look: Callable[[], Failure | None], outputs: Sequence[IO[bytes]], *, is_new: bool
) -> Failure | None:
    """`look` may give a reason to stop. A new command is looked at more often at first, as it may fail at once."""
    started = time.monotonic()
    deadline = started + timeout
    while True:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(0.002 if is_new and time.monotonic() < started + 1 else 0.02)
        if any(size_of(output) > limits.AGENT_OUTPUT_BYTES for output in outputs):
            return TOO_MUCH_OUTPUT
        if process.returncode is not None:
            return None
        if time.monotonic() > deadline:
            return too_slow(timeout)
        if reason := look():
            return reason


def _environments(pid: int) -> Iterator[dict[str, str]]:
    """Those of a process and all below it, since a wrapper may fetch keys for the program that it starts."""
    # psutil would go through every process of the machine, each time that this is asked.
    with contextlib.suppress(OSError):
        pairs = os.fsdecode(Path(f"/proc/{pid}/environ").read_bytes()).split("\0")
        yield {name: value for name, _, value in (pair.partition("=") for pair in pairs)}
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in listing.read_text().split():
                yield from _environments(int(child))


def size_of(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def tail(file: IO[bytes], length: int = TAIL_CHARS) -> str:
    # Far more is read than shown, so that a secret at the cut is still whole when it is masked.
    file.seek(max(0, size_of(file) - _READ_BYTES))
    return last_part(file.read(_READ_BYTES).decode(errors="replace"), length)


def end_tree(process: Process) -> None:
    """End a process that is still running, with its group and with children that left the group."""
    if process.poll() is not None:
        return
    processes = []
    with contextlib.suppress(psutil.Error):
        root = psutil.Process(process.pid)
        processes = [root, *root.children(recursive=True)]
    if hasattr(os, "killpg"):  # the group also has children whose own parent has ended
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    for member in processes:
        with contextlib.suppress(psutil.Error):
            member.kill()
    process.wait()
