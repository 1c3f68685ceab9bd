"""Our end of one running worker: a JSON line in, a JSON line out, and a log of what the agent prints."""

import contextlib
import json
import queue
import re
import subprocess
import threading
import time
from collections.abc import Sequence
from typing import Any

from sturdy_action.core import JsonError, limits, parse_json, printable
from sturdy_action.core.lazy import tempfile
from sturdy_action.model import TOO_MUCH_OUTPUT, Failure, too_slow
from sturdy_action.settings.secrets import learn_file, learn_variables

from .environment import Workplace
from .running import end_tree, size_of, tail


class WorkerProcess:
    def __init__(self, command: list[str], workplace: Workplace, terminal: Sequence[int]) -> None:
        self._processes = workplace.processes
        self._log = tempfile.TemporaryFile(buffering=0)
        self._folder = workplace.folder
        self._given = workplace.environment()
        self.process = subprocess.Popen(
            command,
            cwd=workplace.folder,
            env=self._given,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            start_new_session=True,
            pass_fds=terminal,
        )
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._asides: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._writing = threading.Lock()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        assert self.process.stdout
        with self.process.stdout as pipe:
            while line := pipe.readline(limits.AGENT_OUTPUT_BYTES):
                if re.match(rb'{"sturdy": ?1, ?"aside"', line):
                    self._asides.put(line)
                elif re.match(rb'{"sturdy": ?1, ?"holds"', line):
                    self._learn(line)
                elif line.startswith(b'{"sturdy":'):  # a start-up hook may print before the worker takes over
                    self._lines.put(line)
        self._lines.put(b"")
        self._asides.put(b"")

    def _learn(self, line: bytes) -> None:
        """What the agent holds is known before any later line, or the worker's end, is."""
        with contextlib.suppress(JsonError):
            holding = parse_json(line.decode())["holds"]
            learn_variables(dict(holding.get("variables", {}).items() - self._given.items()), self._folder)
            if "file" in holding:
                learn_file(self._folder / holding["file"], self._folder)

    def send(self, request: dict[str, Any]) -> None:
        self._log.truncate(0)
        self._log.seek(0)  # the worker shares the position
        self.write(request)

    def write(self, value: Any) -> None:
        assert self.process.stdin
        with self._writing, contextlib.suppress(OSError, ValueError):  # a dead worker is reported by `receive`
            self.process.stdin.write(json.dumps(value).encode() + b"\n")
            self.process.stdin.flush()

    def aside(self, question: Any, timeout: float) -> Any:
        """Asks while the agent is running, from any one thread. None if the worker does not answer."""
        self.write({"aside": question})
        with contextlib.suppress(queue.Empty, JsonError):
            return parse_json(self._asides.get(timeout=timeout).decode())["aside"]
        end_tree(self.process)
        self._asides.put(b"")
        return None

    def receive(self, timeout: float, deadline: float | None = None) -> dict[str, Any]:
        deadline, line = deadline or time.monotonic() + timeout, None
        while line is None and time.monotonic() < deadline and size_of(self._log) <= limits.AGENT_OUTPUT_BYTES:
            with contextlib.suppress(queue.Empty):
                line = self._lines.get(timeout=0.02)
        if line and line.endswith(b"\n"):
            try:
                return dict(parse_json(line.decode()))
            except JsonError as error:
                end_tree(self.process)  # if the line was a call, it would take the next case for its result
                return {"overrun": Failure("malformed", printable(f"the function's value is not usable JSON: {error}"))}
        if line == b"":
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(1)
        end_tree(self.process)
        if line == b"":
            return {"crash": f"the interpreter exited with {self.process.returncode}: {tail(self._log)}"}
        return {"overrun": TOO_MUCH_OUTPUT if line or time.monotonic() < deadline else too_slow(timeout)}

    def printed(self) -> str:
        """Since the last `send`."""
        return tail(self._log, limits.KEPT_OUTPUT_CHARS) if size_of(self._log) else ""

    def hang_up(self) -> None:
        """The end of its input lets the agent's exit handlers run, such as one that flushes traces."""
        assert self.process.stdin
        with contextlib.suppress(OSError):
            self.process.stdin.close()

    def close(self, deadline: float) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(deadline - time.monotonic())
        end_tree(self.process)
        self._processes.adopt(self.process.pid)
        self._log.close()
