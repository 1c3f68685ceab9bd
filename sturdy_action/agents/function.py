"""An agent that is a Python function or a framework's object, kept loaded in workers of the user's interpreter."""

import json
import os
import shutil
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from sturdy_action.core import Json, SturdyError, printable
from sturdy_action.formats import read_call
from sturdy_action.model import Failure, Request, Transcript
from sturdy_action.process.environment import Workplace
from sturdy_action.process.running import end_tree
from sturdy_action.process.worker import WorkerProcess
from sturdy_action.settings import Settings
from sturdy_action.trial import OutOfStepsError, Toolbox

from .contract import Agent, ForeignCodeError
from .framework_run import FrameworkRun
from .returned import read_returned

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


class FunctionAgent(Agent):
    def __init__(self, settings: Settings, workplace: Workplace, remark: Callable[[str], None] | None = None) -> None:
        self._remark = remark
        self._target = settings.function or ""
        self._python = _interpreter(settings.python, workplace)
        self._workplace = workplace
        self._timeout, self._real_tools = settings.timeout, settings.real_tools
        self._workers: list[WorkerProcess] = []
        # A trial stays on one thread, so a dialogue's steps all reach the worker that holds its state.
        self._local = threading.local()

    def run(self, request: Request, toolbox: Toolbox) -> Transcript:
        worker = self._worker()
        started = time.perf_counter()  # without the import
        run = self._run_framework if self.finishes_by_itself else self._run_function
        transcript, latency = run(worker, request, toolbox), round((time.perf_counter() - started) * 1000)
        printed = worker.printed()
        return replace(transcript, latency_ms=latency, output=printed and self._workplace.without_folder(printed))

    def value_for(self, argument: Json) -> Any:
        """What a function that is no agent returns, as JSON; or a `Failure`."""
        worker = self._worker()
        if self.finishes_by_itself:
            raise SturdyError(f"`{self._target}` must be a function with one parameter.")
        message = self._exchange(worker, argument, "call", lambda _: {"error": "There are no tools here."})
        return _failure_in(message) or message["returned"].get("reply")

    def definitions(self) -> list[Json]:
        """The tools of a framework's agent. No model is asked."""
        worker = self._worker()
        if not self.finishes_by_itself:
            raise SturdyError(f"`{self._target}` is a plain function, which has no tools. Name a framework's agent.")
        message = self._exchange(worker, {"wants_tools": True}, "event", lambda _: {})
        failure = _failure_in(message)
        if failure or not message["returned"]["tools"]:
            why = failure.message if failure else "it shows none before it runs"
            raise SturdyError(f"The tools of `{self._target}` cannot be listed: {why}. Write them in a tools file.")
        return list({tool["name"]: tool for tool in message["returned"]["tools"]}.values())

    def _worker(self) -> WorkerProcess:
        worker: WorkerProcess | None = getattr(self._local, "worker", None)
        if worker is None or worker.process.poll() is not None:
            worker = self._local.worker = self._start()
        return worker

    def _run_function(self, worker: WorkerProcess, request: Request, toolbox: Toolbox) -> Transcript:
        try:
            message = self._exchange(worker, request.written(), "call", lambda call: toolbox.call(read_call(call)))
        except OutOfStepsError:
            end_tree(worker.process)  # its loop may swallow any error that it is given
            return Transcript(failure=toolbox.unfinished)
        failure = _failure_in(message)
        return Transcript(failure=failure) if failure else read_returned(message["returned"], request)

    def _run_framework(self, worker: WorkerProcess, request: Request, toolbox: Toolbox) -> Transcript:
        run = FrameworkRun(self._target, request, toolbox, self._real_tools)
        message = self._exchange(worker, run.opening(), "event", run.hear)
        return run.transcript(message.get("returned", {}), _failure_in(message))

    def _exchange(self, worker: WorkerProcess, opening: Json, kind: str, answer: Callable[[Json], Any]) -> Json:
        """Answers the worker's questions until it says something else."""
        worker.send(opening)
        deadline = time.monotonic() + self._timeout
        while kind in (message := worker.receive(self._timeout, deadline)):
            worker.write(answer(message[kind]))
        return self._checked(message)

    def _start(self) -> WorkerProcess:
        workplace = self._workplace
        terminal = [os.dup(stream) for stream in (0, 1, 2)] if workplace.has_terminal else []
        plan = {
            "terminal": terminal,
            "target": self._target,
            "adapters": str(Path(__file__).with_name("frameworks")),
            "roots": workplace.import_roots(),
            "base_paths": workplace.base_paths and [str(workplace.base_paths.checkout), str(workplace.base_paths.copy)],
        }
        script = Path(__file__).with_name("worker.py").read_text(encoding="utf-8")
        try:
            worker = WorkerProcess(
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
        self.finishes_by_itself = message["ready"] == "framework"
        return worker

    def _checked(self, message: dict[str, Any]) -> dict[str, Any]:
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

    def close(self) -> None:
        for worker in self._workers:
            worker.hang_up()
        deadline = time.monotonic() + _SECONDS_TO_EXIT
        for worker in self._workers:
            worker.close(deadline)
        self._workers.clear()


def _failure_in(message: Json) -> Failure | None:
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
