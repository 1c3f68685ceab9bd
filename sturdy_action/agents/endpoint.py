"""An agent behind a URL: a model's API, or a service that speaks the command protocol."""

import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from msgspec.structs import replace

from sturdy_action.conversation import Conversation, ToolCall, Turn
from sturdy_action.core import Log, Problem, SturdyError, count
from sturdy_action.core.log import Progress
from sturdy_action.files import Tree
from sturdy_action.formats import APIS
from sturdy_action.model import Case, Request, Transcript
from sturdy_action.providers import Client
from sturdy_action.providers.quirks import Anthropic, Oddity, OpenAi, Provider, provider_of
from sturdy_action.settings import Settings, system_prompt
from sturdy_action.tools import Toolset
from sturdy_action.trial import Agent, Recorder

from .abilities import beyond_a_model, beyond_a_process

_MOST_WARNINGS = 10
_OWNERS: dict[str, Provider] = {"anthropic": Anthropic(), "openai-responses": OpenAi()}


class EndpointAgent(Agent):
    stops_at_each_call = True

    def __init__(self, settings: Settings, tree: Tree, environ: Mapping[str, str], progress: Progress) -> None:
        self._system = system_prompt(tree, settings)
        self.is_a_model = APIS[settings.api].is_model
        self._client = Client(settings, tree, environ, progress)

    def cannot_honour(self, case: Case) -> str | None:
        return beyond_a_model(case) if self.is_a_model else beyond_a_process(case, "a service")

    def run(self, request: Request, recorder: Recorder) -> Transcript:
        told = [self._system] if self._system else []
        if request.context is not None and self.is_a_model:  # a model has no other place for it
            told.append(f"Context: {json.dumps(request.context, ensure_ascii=False)}")
        if request.now:
            told.append(f"Now: {datetime.fromisoformat(request.now):%A}, {request.now}")
        if told:
            turns = (Turn("system", "\n\n".join(told)), *request.conversation.turns)
            request = replace(request, conversation=Conversation(turns))
        return self._client.ask(request, recorder.tape)

    def close(self) -> None:
        self._client.close()


def check_for_endpoint(cases: Sequence[Case], settings: Settings, log: Log) -> None:
    """Finds the cases that a model's API would refuse, before any request is paid for.

    What the provider is known to refuse is an error. A server of the user's own may take it, and gets a warning.
    """
    if not settings.endpoint or not APIS[settings.api].is_model:
        return
    provider = provider_of(settings.endpoint, settings.model or "") or _OWNERS.get(settings.api)
    refused = provider.refuses(settings.model or "") if provider else ()
    errors, warnings, seen = [], [], set[Toolset]()
    for case in cases:
        found = [*_in_history(case.opening.conversation), *(() if case.tools in seen else _in_tools(case.tools))]
        seen.add(case.tools)
        for oddity, what, fix in found:
            if provider and oddity in refused:
                errors.append(Problem(f"{what}, which {provider.name} refuses. {fix}", case.file, case.line, case.id))
            elif oddity != "late_system":
                warnings.append(Problem(f"{what}, which some APIs refuse. {fix}", case.file, case.line, case.id))
    if errors:
        raise SturdyError(*errors)
    for warning in warnings[:_MOST_WARNINGS]:
        log.status(f"warning: {warning}")
    if more := len(warnings[_MOST_WARNINGS:]):
        log.status(f"warning: and {count(more, 'more such warning')}.")


def _in_history(conversation: Conversation) -> Iterator[tuple[Oddity, str, str]]:
    messages = conversation.in_order()
    previous_role, due = None, list[ToolCall]()
    for number, message in enumerate([*messages, Turn("user")], 1):
        if isinstance(message, ToolCall):
            previous_role = "tool"
            if message in due:
                due.remove(message)
            else:
                yield "unpaired", f"message {number} is a result that follows no call", "Put its call right before it."
            continue
        for call in due:
            yield "unpaired", f"a call to `{call.name}` has no result", "Add a `tool` message right after it."
        if message.role == "system" and previous_role in ("assistant", "tool"):
            yield "late_system", f"message {number} is a system message after the assistant's turn", "Move it up."
        previous_role, due = message.role, list(message.calls)
    if isinstance(last := messages[-1], Turn) and last.role == "assistant" and not last.calls:
        yield "ends_with_assistant", "the last message is the assistant's", "End with the user's, or a tool's result."


def _in_tools(tools: Toolset) -> Iterator[tuple[Oddity, str, str]]:
    for tool in tools.definitions:
        schema = tool["parameters"]
        if key := next((key for key in ("anyOf", "oneOf", "allOf") if key in schema), None):
            yield "schema", f"the schema of `{tool['name']}` has `{key}` at its top", "Move that into a property."
        elif schema.get("type", "object") != "object":
            yield "schema", f"the schema of `{tool['name']}` is not of `type: object`", "Wrap it in a property."
