"""Keeps the user's function loaded, in a worker for each of our threads. It may be an agent or a judge."""

import json
import os
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from sturdy_action.core import Json, SturdyError, limits, one_line, printable
from sturdy_action.git import repository_root
from sturdy_action.model import Failure
from sturdy_action.process import Workplace
from sturdy_action.process.running import end_tree
from sturdy_action.process.worker import WorkerProcess
from sturdy_action.settings import Settings
from sturdy_action.settings.secrets import HOLDS_SECRETS

from .runtimes import runtime_of

_IMPORT_SECONDS = 300
_SECONDS_TO_EXIT = 1


class ForeignCodeError(SturdyError):
    """The base's agent ran code that is not the base's."""


class UntestableError(SturdyError):
    """The agent loads, and cannot be tested as it is named."""


class Worker(WorkerProcess):
    # What the target turned out to be, once it is loaded.
    holds_a_framework = False
    # How many of the agent's expected tools it has been told.
    tools_told = 0
    # The time that it has loaded the agent at. Empty for the real one.
    now = ""


class Workers:
    def __init__(
        self,
        settings: Settings,
        workplace: Workplace,
        remark: Callable[[str], None] = lambda _: None,
        start_up: Callable[[], AbstractContextManager[Json | None]] = nullcontext,
        *,
        notes_reads: bool = False,
    ) -> None:
        """`start_up` spans the loading of each worker. If it gives the plan of a relay, the function is watched."""
        # From the project's folder.
        self.files_read: set[str] = set()
        self._start_up = start_up
        self._notes_reads = notes_reads
        self._target = settings.function or ""
        self._runtime = runtime_of(settings, workplace)
        self._tool_code = settings.tool_code or {}
        # Those that `--verbose` has named. None without it.
        self._stubbed: set[str] | None = set() if settings.verbose else None
        self._has_named_a_breakpoint = False
        self._timeout = settings.timeout
        self._workplace = workplace
        self._remark = remark
        self._workers: list[Worker] = []
        # A trial stays on one thread, so a dialogue's steps all reach the worker that holds its state.
        self._local = threading.local()

    def own(self, now: str | None = None) -> Worker:
        """This thread's worker, which is started if none is running.

        Another `now` needs another worker, since an agent may put the date into its prompt as it loads.
        """
        worker: Worker | None = getattr(self._local, "worker", None)
        if worker and now not in (None, worker.now):
            self._workers.remove(worker)
            worker.hang_up()
            worker.close(time.monotonic() + _SECONDS_TO_EXIT)
            worker = self._local.worker = None
        if worker is None or worker.process.poll() is not None:
            with self._start_up() as relay:
                worker = self._local.worker = self._start(relay, now or "")
        return worker

    def exchange(self, turn: Json, hear: Callable[[Json], Json]) -> Json:
        """Sends a turn, and answers the worker's events until it says something else."""
        worker = self.own()
        worker.send(turn)
        deadline = time.monotonic() + self._timeout
        while "event" in (message := self._checked(worker.receive(self._timeout, deadline))):
            if message["event"]["event"] == "answered":  # what follows is not on the agent's time
                deadline = time.monotonic() + limits.LATE_CALL_SECONDS + self._timeout
            try:
                answer = hear(message["event"])
            except Exception:
                end_tree(worker.process)  # its loop may swallow any error that it is given
                raise
            worker.write({"answer": answer})
        return message

    def _start(self, relay: Json | None, now: str) -> Worker:
        workplace = self._workplace
        terminal = [os.dup(stream) for stream in (0, 1, 2)] if workplace.has_terminal else []
        plan = {
            "terminal": terminal,
            "target": self._target,
            "tool_code": self._tool_code,
            "relay": relay,
            "notes_reads": bool(relay) or self._notes_reads,
            "now": now,
            "secret_files": HOLDS_SECRETS,
            "repository": str(repository_root(workplace.folder) or workplace.folder),
            "roots": workplace.import_roots(),
            "base_paths": workplace.base_paths and [str(workplace.base_paths.checkout), str(workplace.base_paths.copy)],
        }
        try:
            worker = Worker(self._runtime.command(json.dumps(plan)), workplace, terminal)
        except OSError as error:
            program = self._runtime.program
            raise SturdyError(f"`{program}` cannot be started: {error.strerror}. Correct `python`.") from None
        finally:
            for descriptor in terminal:
                os.close(descriptor)
        worker.now = now
        self._workers.append(worker)
        message = self._checked(worker.receive(max(self._timeout, _IMPORT_SECONDS)))
        if "refused" in message:
            raise UntestableError(printable(f"`{self._target}` cannot be tested: {message['refused']}"))
        if "ready" not in message:
            reason = printable(message.get("crash", "the import did not finish"))[-800:].rstrip(".")
            advice = workplace.host_advice or self._runtime.advice
            raise SturdyError(f"`{self._target}` cannot be loaded by `{self._runtime.program}`: {reason}.{advice}")
        worker.holds_a_framework = message["ready"] == "framework"
        return worker

    def _checked(self, message: dict[str, Any]) -> dict[str, Any]:
        self.files_read.update(map(self._from_the_folder, message.get("read", ())))
        if "breakpoint" in message and not self._has_named_a_breakpoint:
            self._has_named_a_breakpoint = True
            self._remark(f"skipped the `breakpoint()` at {message['breakpoint']}; `sturdy run --debug` stops there")
        for name, place in message.get("stubbed", ()):
            if self._stubbed is not None and (line := f"the tool `{name}` is {place}") not in self._stubbed:
                self._stubbed.add(line)
                self._remark(one_line(f"stubbed: {line}"))
        if "quit" in message:
            raise SturdyError("The debugger was quit, or its input ended. So there is no verdict.")
        if "foreign" in message:
            raise ForeignCodeError(
                f"The base's agent loaded `{message['foreign']}`, which is not the base's own code, so the change "
                "would be compared with itself. Keep the function's module in the project's folder or its `src`, "
                "or install the base into an environment of its own with `setup` and `python`, or set `baseline`."
            )
        return message

    def _from_the_folder(self, path: str) -> str:
        return Path(os.path.relpath(path, self._workplace.folder)).as_posix() if os.path.isabs(path) else path

    def close(self) -> None:
        for worker in self._workers:
            worker.hang_up()
        deadline = time.monotonic() + _SECONDS_TO_EXIT
        for worker in self._workers:
            worker.close(deadline)
        self._workers.clear()


def failure_in(message: Json) -> Failure | None:
    if "crash" in message:
        return Failure("crash", printable(message["crash"])[-800:])
    return message.get("overrun")
