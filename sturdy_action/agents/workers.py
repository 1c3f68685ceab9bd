"""Keeps the user's Python function loaded, in a worker for each of our threads. It may be an agent or a judge."""

import json
import os
import shutil
import sys
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from sturdy_action.core import Json, SturdyError, printable
from sturdy_action.git import repository_root
from sturdy_action.model import Failure
from sturdy_action.process import Workplace
from sturdy_action.process.running import end_tree
from sturdy_action.process.worker import WorkerProcess
from sturdy_action.settings import Settings

_IMPORT_SECONDS = 300
_SECONDS_TO_EXIT = 1
# The project's folders are off the path while the worker loads, or a `json.py` there would stand in for Python's.
_START = """\
import sys
script, plan, *roots = sys.argv[1:]
sys.path[:] = [path for path in sys.path if path and path not in roots]
import base64, dataclasses, inspect
sys.argv[1:] = [plan]
exec(compile(script, "<worker>", "exec"))
"""
# Left by pipx, uv and the host action in an environment that holds only this program.
_PRIVATE_MARKS = ("pipx_metadata.json", "uv-receipt.toml", "sturdy-private")


class ForeignCodeError(SturdyError):
    """The base's agent ran code that is not the base's."""


class Worker(WorkerProcess):
    # What the target turned out to be, once it is loaded.
    holds_a_framework = False


class Workers:
    def __init__(
        self,
        settings: Settings,
        workplace: Workplace,
        remark: Callable[[str], None] | None = None,
        start_up: Callable[[], AbstractContextManager[Json | None]] = nullcontext,
    ) -> None:
        """`start_up` spans the loading of each worker. If it gives the plan of a relay, the function is watched."""
        # From the project's folder.
        self.files_read: set[str] = set()
        self._start_up = start_up
        self._target = settings.function or ""
        self._python = _interpreter(settings.python, workplace)
        self._timeout = settings.timeout
        self._workplace = workplace
        self._remark = remark
        self._workers: list[Worker] = []
        # A trial stays on one thread, so a dialogue's steps all reach the worker that holds its state.
        self._local = threading.local()

    def own(self) -> Worker:
        """This thread's worker, which is started if none is running."""
        worker: Worker | None = getattr(self._local, "worker", None)
        if worker is None or worker.process.poll() is not None:
            with self._start_up() as relay:
                worker = self._local.worker = self._start(relay)
        return worker

    def exchange(self, opening: Json, kind: str, answer: Callable[[Json], Any], address: str = "") -> Json:
        """Sends a request, and answers the worker's questions of this kind until it says something else.

        `address` is the trial's, on the relay.
        """
        worker = self.own()
        worker.send({"request": opening, "address": address})
        deadline = time.monotonic() + self._timeout
        while kind in (message := self._checked(worker.receive(self._timeout, deadline))):
            try:
                value = answer(message[kind])
            except Exception:
                end_tree(worker.process)  # its loop may swallow any error that it is given
                raise
            worker.write(value)
        return message

    def _start(self, relay: Json | None) -> Worker:
        workplace = self._workplace
        terminal = [os.dup(stream) for stream in (0, 1, 2)] if workplace.has_terminal else []
        plan = {
            "terminal": terminal,
            "target": self._target,
            "packages": str(Path(__file__).parent),
            "relay": relay,
            "repository": str(repository_root(workplace.folder) or workplace.folder),
            "roots": workplace.import_roots(),
            "base_paths": workplace.base_paths and [str(workplace.base_paths.checkout), str(workplace.base_paths.copy)],
        }
        script = Path(__file__).with_name("worker.py").read_text(encoding="utf-8")
        try:
            worker = Worker(
                [self._python, "-c", _START, script, json.dumps(plan), *workplace.import_roots()], workplace, terminal
            )
        except OSError as error:
            raise SturdyError(f"`{self._python}` cannot be started: {error.strerror}. Correct `python`.") from None
        finally:
            for descriptor in terminal:
                os.close(descriptor)
        self._workers.append(worker)
        message = self._checked(worker.receive(max(self._timeout, _IMPORT_SECONDS)))
        if "ready" not in message:
            reason = printable(message.get("crash", "the import did not finish"))[-800:]
            advice = (
                workplace.host_advice or " Check `function`, and that `python` is the interpreter with its packages."
            )
            raise SturdyError(f"`{self._target}` cannot be loaded by `{self._python}`: {reason}.{advice}")
        worker.holds_a_framework = message["ready"] == "framework"
        return worker

    def _checked(self, message: dict[str, Any]) -> dict[str, Any]:
        self.files_read.update(map(self._from_the_folder, message.get("read", ())))
        if self._remark and "breakpoint" in message:
            self._remark(f"skipped the `breakpoint()` at {message['breakpoint']}; `sturdy run --debug` stops there")
            self._remark = None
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


def _interpreter(named: str | None, workplace: Workplace) -> str:
    environ = workplace.environ
    if named and "/" in named:
        path = workplace.folder / named
        if workplace.base_paths and not path.exists():
            path = workplace.base_paths.checkout / workplace.folder.relative_to(workplace.base_paths.copy) / named
        return str(path)
    is_private = any(os.path.exists(os.path.join(sys.prefix, mark)) for mark in _PRIVATE_MARKS)
    if not named and not is_private and sys.prefix != sys.base_prefix:
        return sys.executable  # installed beside the user's own packages
    search = environ.get("PATH")
    found = (shutil.which(name, path=search) for name in ([named] if named else ["python", "python3"]))
    return next(filter(None, found), named or sys.executable)
