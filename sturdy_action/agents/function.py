"""An agent that is a function or a framework's object, kept loaded in workers of the user's Python or Node."""

import contextlib
import functools
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from sturdy_action.core import Json, SturdyError
from sturdy_action.model import Request, Transcript
from sturdy_action.process import Workplace
from sturdy_action.relay.server import Relay
from sturdy_action.settings import Settings
from sturdy_action.tools import Toolset
from sturdy_action.trial import Agent, OutOfStepsError, Recorder, Rules

from .steps import ExpectedTools, Step
from .workers import UntestableError, Workers, failure_in


class FunctionAgent(Agent):
    def __init__(
        self,
        settings: Settings,
        workplace: Workplace,
        remark: Callable[[str], None] = lambda _: None,
        relay: Relay | None = None,
    ) -> None:
        self._target = settings.function or ""
        self._timeout = settings.timeout
        self._rules = Rules(self._target, settings.real_tools)
        self._expected = ExpectedTools()
        self._workplace = workplace
        self._remark = functools.cache(remark)  # once, though each worker says it
        self._workers = Workers(settings, workplace, remark, relay.start_up if relay else contextlib.nullcontext)
        self.files_read = self._workers.files_read

    def expect(self, toolsets: Iterable[Toolset]) -> None:
        self._expected.add(toolsets)

    def run(self, request: Request, recorder: Recorder) -> Transcript:
        self._rules.check()
        worker = self._workers.own(request.now)
        about = functools.partial(worker.aside, timeout=self._timeout)
        step = Step(
            self._rules, request, recorder, self._timeout, about, self._remark, is_driven=worker.holds_a_framework
        )
        new_tools = self._expected.tools[worker.tools_told :]
        worker.tools_told += len(new_tools)
        try:
            message = self._workers.exchange(step.turn(new_tools), step.hear)
        except OutOfStepsError:
            message = {}
        transcript = step.transcript(message.get("returned", {}), failure_in(message))
        latency = round(step.seconds * 1000)
        return replace(transcript, latency_ms=latency, output=self._workplace.without_folder(worker.printed()))

    def definitions(self) -> list[Json]:
        """The tools of a framework's agent. No model is asked."""
        if not self._workers.own().holds_a_framework:
            cure = "Name a framework's agent, or write the tools in a file for `sturdy init --tools`."
            raise SturdyError(f"`{self._target}` is a plain function, which has no list of tools. {cure}")
        message = self._workers.exchange({"wants_tools": True}, lambda _: {"stop": True})
        failure = failure_in(message)
        if not failure and (refusal := message["returned"].get("refusal")):
            raise UntestableError(f"`{self._target}` cannot be tested: {refusal}")
        if failure or not message["returned"]["tools"]:
            why = failure.message if failure else "it shows none before it runs"
            raise SturdyError(f"The tools of `{self._target}` cannot be listed: {why}. Write them in a tools file.")
        return list({tool["name"]: tool for tool in message["returned"]["tools"]}.values())

    def briefing(self) -> Json:
        """The `prompts` of a framework's agent, and the schema of its `context`. A plain function shows neither."""
        if not self._workers.own().holds_a_framework:
            return {}
        message = self._workers.exchange({"wants_briefing": True}, lambda _: {"stop": True})
        if failure := failure_in(message):
            raise SturdyError(f"The prompt of `{self._target}` cannot be read: {failure.message}. Correct the agent.")
        return dict(message["returned"])

    def close(self) -> None:
        self._workers.close()
