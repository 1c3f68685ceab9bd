"""An agent that is a shell command: a case on stdin, one JSON reply on stdout."""

import json
import re

from msgspec.structs import replace

from sturdy_action.core import JsonError, SturdyError, last_part, limits, parse_json, show
from sturdy_action.formats import read_reply
from sturdy_action.model import Failure, Request, Transcript, failed, kept_output
from sturdy_action.process.environment import Workplace
from sturdy_action.process.running import TAIL_CHARS, Finished, Process, end_tree, run_shell
from sturdy_action.trial import Agent, Recorder

from .tool_server import ToolServer

_CANNOT_START = (126, 127, 9009)  # what a shell returns for a command that it cannot find or run
_NO_RUNTIME = r"ModuleNotFoundError|No module named|not found|Cannot find module"
_MOST_STARTS = 50


class CommandAgent(Agent):
    def __init__(self, command: str, workplace: Workplace, timeout: float) -> None:
        self._command = command
        self._workplace = workplace
        self._timeout = timeout
        self._running: set[Process] = set()
        self._server = ToolServer()

    def run(self, request: Request, recorder: Recorder) -> Transcript:
        workplace = self._workplace.past_proxies()
        with self._server.address_of(recorder) as url:
            stdin = json.dumps({**request.written(), "tool_url": url}).encode() + b"\n"
            finished = run_shell(
                self._command,
                workplace,
                stdin,
                self._timeout,
                running=self._running,
                reason_to_stop=lambda: recorder.unfinished,
                stderr_chars=limits.KEPT_OUTPUT_CHARS,
            )
        stdout = finished.stdout.decode("utf-8-sig", errors="replace")
        failure = finished.overrun or self._failure_of(finished)
        transcript, logged = (Transcript(failure=failure), stdout) if failure else _read_output(stdout, request)
        return replace(transcript, output=workplace.without_folder(kept_output(logged.rstrip(), finished.stderr)))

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
