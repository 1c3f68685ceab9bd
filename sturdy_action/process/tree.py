"""All the processes that an agent starts, wherever they go, so that none outlives the run."""

import contextlib
import os
import threading

from sturdy_action.core.lazy import psutil

_MOST_SWEEPS = 10

_open: set["ProcessTree"] = set()


class ProcessTree:
    """A process is known by a variable that it inherits; or, if it drops its environment, by its session."""

    def __init__(self) -> None:
        self.variable = f"STURDY_RUN_{os.urandom(6).hex().upper()}"
        self._left_behind: list[psutil.Process] = []
        self._lock = threading.RLock()

    def mark(self) -> dict[str, str]:
        _open.add(self)
        return {self.variable: "1"}

    def adopt(self, leader: int) -> None:
        """Takes in what a process that has just ended left running. It may be a server that later requests need."""
        with contextlib.suppress(OSError, AttributeError):
            os.killpg(leader, 0)
            for process in psutil.process_iter():
                with contextlib.suppress(OSError), self._lock:
                    if os.getsid(process.pid) == leader:
                        self._left_behind.append(process)

    def end(self) -> None:
        # A member may start another between one look and the next.
        for _ in range(_MOST_SWEEPS if self in _open else 0):
            with self._lock:
                members = [*self._left_behind, *filter(self._is_marked, psutil.process_iter())]
                self._left_behind = []
            for process in members[:]:
                with contextlib.suppress(psutil.Error):
                    members += process.children(recursive=True)
            for process in members:
                with contextlib.suppress(psutil.Error):
                    process.kill()
            if not members:
                break
        _open.discard(self)

    def _is_marked(self, process: "psutil.Process") -> bool:
        try:
            return self.variable in process.environ()
        except (psutil.Error, OSError):
            return False


def end_all_process_trees() -> None:
    for processes in list(_open):
        processes.end()
