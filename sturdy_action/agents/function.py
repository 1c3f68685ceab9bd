"""An agent that is a Python function or a framework's object, kept loaded in workers of the user's interpreter."""

import contextlib
import time
from collections.abc import Callable, Container
from typing import Any

from msgspec.structs import replace

from sturdy_action.conversation import Turn
from sturdy_action.core import Json, SturdyError, clip, printable
from sturdy_action.formats import read_call, read_reply
from sturdy_action.model import Request, Transcript, Usage, failed
from sturdy_action.process import Workplace
from sturdy_action.relay.server import Relay
from sturdy_action.settings import Settings
from sturdy_action.trial import Agent, OutOfStepsError, Recorder

from .framework_run import FrameworkRun
from .workers import Workers, failure_in

_FIX = "Return text, `{tool_calls, text}`, a provider's response or a framework's result"


class FunctionAgent(Agent):
    def __init__(
        self,
        settings: Settings,
        workplace: Workplace,
        remark: Callable[[str], None] | None = None,
        relay: Relay | None = None,
    ) -> None:
        self._target = settings.function or ""
        self._real_tools = settings.real_tools
        self._workplace = workplace
        self._workers = Workers(settings, workplace, remark, relay.start_up if relay else contextlib.nullcontext)
        self.files_read = self._workers.files_read

    def run(self, request: Request, recorder: Recorder) -> Transcript:
        worker = self._workers.own()
        started = time.perf_counter()  # without the import
        run = self._run_framework if worker.holds_a_framework else self._run_function
        transcript = run(request, recorder)
        latency = round((time.perf_counter() - started) * 1000)
        return replace(transcript, latency_ms=latency, output=self._workplace.without_folder(worker.printed()))

    def definitions(self) -> list[Json]:
        """The tools of a framework's agent. No model is asked."""
        if not self._workers.own().holds_a_framework:
            raise SturdyError(f"`{self._target}` is a plain function, which has no tools. Name a framework's agent.")
        message = self._workers.exchange({"wants_tools": True}, "event", lambda _: {})
        failure = failure_in(message)
        if failure or not message["returned"]["tools"]:
            why = failure.message if failure else "it shows none before it runs"
            raise SturdyError(f"The tools of `{self._target}` cannot be listed: {why}. Write them in a tools file.")
        return list({tool["name"]: tool for tool in message["returned"]["tools"]}.values())

    def _run_function(self, request: Request, recorder: Recorder) -> Transcript:
        def answer(call: Json) -> Any:
            return recorder.call(read_call(call))

        try:
            message = self._workers.exchange(request.written(), "call", answer, recorder.tape.address)
        except OutOfStepsError:
            return Transcript()
        failure = failure_in(message)
        return Transcript(failure=failure) if failure else read_returned(message["returned"], request)

    def _run_framework(self, request: Request, recorder: Recorder) -> Transcript:
        run = FrameworkRun(self._target, request, recorder, self._real_tools)
        message = self._workers.exchange(run.opening(), "event", run.hear, recorder.tape.address)
        return run.transcript(message.get("returned", {}), failure_in(message))

    def close(self) -> None:
        self._workers.close()


def read_returned(message: Json, request: Request) -> Transcript:
    """What a function gave back, as a transcript. What cannot be read is our gap, and never the agent's failure."""
    subject = f"the function returned a `{clip(message['type'], 100)}`"
    if "unreadable" in message:
        reason = clip(printable(message["unreadable"]), 600)
        return failed("unknown_format", f"{subject}, which cannot be read: {reason}. {_FIX}.")
    transcript = read_reply(message["reply"], request.conversation)
    if transcript.failure and transcript.failure.cause == "unknown_format":
        return failed("unknown_format", f"{subject}, and {transcript.failure.message}")
    if "tokens" not in message:
        return transcript
    listed = {tool["name"] for tool in request.tools}
    turns = (_marked(turn, message.get("handoffs", ()), listed, message["is_paused"]) for turn in transcript.turns)
    usage = Usage(*message["tokens"]) if any(message["tokens"]) else None
    return replace(transcript, turns=tuple(turn for turn in turns if turn.text or turn.calls), usage=usage)


def _marked(turn: Turn, handoffs: Container[str | None], listed: Container[str | None], is_paused: bool) -> Turn:
    calls = (
        replace(call, handoff=call.name in handoffs, held=call.held or (is_paused and call.is_open))
        for call in turn.calls
        if call.name not in handoffs or call.name in listed
    )
    return replace(turn, calls=tuple(calls))
