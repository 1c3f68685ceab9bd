"""An agent that is a shell command: a case on stdin, one JSON reply on stdout, and its calls to `tool_url`."""

import contextlib
import json
import re
import secrets
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from sturdy_action.core import JsonError, SturdyError, last_part, limits, parse_json, parse_within_limits, show
from sturdy_action.files import decode
from sturdy_action.formats import read_call, read_reply
from sturdy_action.model import Case, Failure, Request, Transcript, failed, kept_output
from sturdy_action.process.environment import Workplace
from sturdy_action.process.running import TAIL_CHARS, Finished, Process, end_tree, run_shell
from sturdy_action.relay.loopback import Incoming, Loopback
from sturdy_action.relay.server import Relay
from sturdy_action.settings import Settings
from sturdy_action.trial import Agent, Ledger, OutOfStepsError, Recorder, Rules

from .abilities import beyond_a_process

_CANNOT_START = (126, 127, 9009)  # what a shell returns for a command that it cannot find or run
_NO_RUNTIME = r"ModuleNotFoundError|No module named|not found|Cannot find module"
_MOST_STARTS = 50
_STOPPED = Failure("unfinished", "the command was stopped")


class CommandAgent(Agent):
    def __init__(self, settings: Settings, workplace: Workplace, relay: Relay) -> None:
        self._relay = relay
        self._command = settings.command or ""
        self._rules = Rules(self._command, settings.real_tools, is_a_command=True)
        if settings.tool_code:
            raise self._rules.error(
                "`tool-code` reaches only into a `function`. Send the calls to `tool_url`, and remove it."
            )
        self._workplace = workplace
        self._timeout = settings.timeout
        self._running: set[Process] = set()
        self._server = ToolServer()

    def cannot_honour(self, case: Case) -> str | None:
        return beyond_a_process(case, "a command")

    def run(self, request: Request, recorder: Recorder) -> Transcript:
        self._rules.check()
        workplace = self._workplace.having(self._relay.variables(recorder.tape))
        ledger = Ledger(self._rules, request, recorder, self._timeout)
        with self._server.address_of(ledger) as url:
            stdin = json.dumps({**request.written(), "tool_url": url}).encode() + b"\n"
            finished = run_shell(
                self._command,
                workplace,
                stdin,
                self._timeout,
                running=self._running,
                reason_to_stop=lambda: _STOPPED if ledger.is_stopped else None,
                stderr_chars=limits.KEPT_OUTPUT_CHARS,
            )
        stdout = finished.stdout.decode("utf-8-sig", errors="replace")
        failure = finished.overrun or self._failure_of(finished)
        transcript, logged = (Transcript(failure=failure), stdout) if failure else _read_output(stdout, request)
        return replace(
            ledger.closed(transcript), output=workplace.without_folder(kept_output(logged.rstrip(), finished.stderr))
        )

    def _failure_of(self, finished: Finished) -> Failure | None:
        code = finished.code
        stderr = "(see above)" if self._workplace.has_terminal else last_part(finished.stderr, TAIL_CHARS)
        if code in _CANNOT_START:
            advice = self._workplace.host_advice or " Check `command`, and that its program is installed."
            raise SturdyError(f"The command `{self._command}` cannot be started: {stderr}.{advice}")
        if code:
            advice = self._workplace.host_advice if re.search(_NO_RUNTIME, stderr) else ""
            return Failure("crash", f"the command exited with {code}: {stderr or '(nothing on stderr)'}{advice}")
        return None

    def close(self) -> None:
        for process in list(self._running):
            end_tree(process)
        self._server.close()


def _read_output(stdout: str, request: Request) -> tuple[Transcript, str]:
    """The reply, which is the JSON that ends the output; and the log lines before it."""
    if not stdout.strip():
        return failed("no_response", "no response: the command printed nothing on stdout"), ""
    starts = [match.start() for match in re.finditer(r"(?m)^[ \t]*[{\[]", stdout)]
    unindented = [start for start in starts if stdout[start] in "{["]
    for start in dict.fromkeys([0, *reversed(unindented[-_MOST_STARTS:]), *starts[-1:]]):
        try:
            answer = parse_json(stdout[start:])
        except JsonError:
            continue
        if any(_is_a_reply_with_calls(line) for line in stdout[:start].split("\n")):
            return failed("malformed", "the command printed calls, and then more JSON; print one reply, last"), stdout
        return read_reply(answer, request.conversation), stdout[:start]
    return failed("malformed", f"expected the output to end in one JSON reply, got {show(stdout.strip(), 300)}"), stdout


def _is_a_reply_with_calls(line: str) -> bool:
    """Calls in our own format are not a log line: skipping them would hide them."""
    try:
        value = parse_json(line) if '"tool_calls"' in line else None
    except JsonError:
        return False
    ours = {"id", "case_id", "tool_calls", "text", "raw"}
    return isinstance(value, dict) and value.keys() <= ours and bool(value.get("tool_calls"))


class ToolServer:
    """Lets a command reach its trial's stubs. Each request has a secret address, which ends with it."""

    def __init__(self) -> None:
        self._ledgers: dict[str, Ledger] = {}
        self._server = Loopback(self._respond)

    @contextlib.contextmanager
    def address_of(self, ledger: Ledger) -> Iterator[str]:
        path = f"/{secrets.token_urlsafe(24)}"
        self._ledgers[path] = ledger
        try:
            yield self._server.url + path
        finally:
            del self._ledgers[path]

    def _respond(self, incoming: Incoming) -> None:
        if (body := incoming.read_body(limits.REPLY_BYTES)) is not None:
            incoming.send_json(*self._answer(incoming.path, body), [("Connection", "close")])

    def _answer(self, path: str, body: bytes) -> tuple[int, Any]:
        if (ledger := self._ledgers.get(path)) is None:
            return 404, {"error": "No trial has this address. Use the `tool_url` of the current request."}
        try:
            written = parse_within_limits(decode(body, "the body"), unique_keys=False)
        except (JsonError, SturdyError):
            written = None
        if not isinstance(written, dict):
            return 400, {"error": 'Send JSON, as in {"name": "lookup_order", "arguments": {"order": "A100"}}.'}
        try:
            return 200, ledger.sent(read_call(written))
        except OutOfStepsError:
            return 410, {"error": "The trial is over: the agent did not finish."}

    def close(self) -> None:
        self._server.close()
