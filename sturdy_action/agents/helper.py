"""A model, a function or a command that answers questions for a run, as the judge and the simulator do."""

import contextlib
import json
from collections.abc import Sequence
from typing import Any

from sturdy_action.conversation import Conversation, Turn
from sturdy_action.core import Json, SturdyError
from sturdy_action.core.log import Progress
from sturdy_action.files import DiskTree
from sturdy_action.model import Failure, Request
from sturdy_action.process import Workplace, run_shell
from sturdy_action.providers import Client
from sturdy_action.settings import Settings

from .workers import Workers, failure_in


class Helper:
    def __init__(self, settings: Settings, workplace: Workplace, progress: Progress) -> None:
        """`settings` name it as they would an agent. Raises `SturdyError` if it cannot be used at all."""
        self._settings = settings
        self._workplace = workplace
        self._running: set[Any] = set()
        self._client = self._workers = None
        if settings.endpoint:
            self._client = Client(settings, DiskTree(workplace.folder), workplace.environ, progress)
        elif settings.function:
            self._workers = Workers(settings, workplace)

    def ask(self, question: Json, for_a_model: Sequence[Turn]) -> Any:
        """Its answer, as text or as JSON, or a `Failure`."""
        if self._client:
            transcript = self._client.ask(Request("helper", Conversation(tuple(for_a_model)), []))
            return transcript.failure or transcript.text
        return self._of_function(self._workers, question) if self._workers else self._of_command(question)

    def _of_function(self, workers: Workers, question: Json) -> Any:
        if workers.own().holds_a_framework:
            raise SturdyError(f"`{self._settings.function}` must be a function with one parameter.")
        message = workers.exchange({"request": question, "is_first": True, "new_tools": []}, _without_stubs)
        return failure_in(message) or message["returned"].get("reply")

    def _of_command(self, question: Json) -> Any:
        command = self._settings.command or ""
        given = json.dumps(question).encode() + b"\n"
        code, out, said, overrun = run_shell(command, self._workplace, given, self._settings.timeout, self._running)
        if code in (126, 127):
            raise SturdyError(f"The command `{command}` cannot be started: {said}. Correct it.")
        if overrun or code:
            return overrun or Failure("crash", f"the command exited with {code}: {said}")
        return out.decode("utf-8-sig", errors="replace")

    def close(self) -> None:
        for process in list(self._running):
            with contextlib.suppress(OSError):
                process.kill()
        if started := self._client or self._workers:
            started.close()


def _without_stubs(event: Json) -> Json:
    """A helper's own tools really run."""
    return {"value": {"error": "There are no tools here."}} if event["event"] == "own" else {"number": -1}
