"""Finds the cases that a model's API would refuse, before any request is paid for."""

from collections.abc import Iterator, Sequence

from sturdy_action.core import Log, Problem, SturdyError, count
from sturdy_action.formats import APIS
from sturdy_action.formats.providers import Anthropic, Oddity, OpenAi, Provider, provider_of
from sturdy_action.model import Case, Message
from sturdy_action.settings import Settings
from sturdy_action.tools import Toolset

_MOST_WARNINGS = 10
_OWNERS: dict[str, Provider] = {"anthropic": Anthropic(), "openai-responses": OpenAi()}


def check_cases(cases: Sequence[Case], settings: Settings, log: Log) -> None:
    """What the provider is known to refuse is an error. A server of the user's own may take it, and gets a warning."""
    if not settings.endpoint or not APIS[settings.api].is_model:
        return
    provider = provider_of(settings.endpoint, settings.model or "") or _OWNERS.get(settings.api)
    refused = provider.refuses(settings.model or "") if provider else ()
    errors, warnings, seen = [], [], set[Toolset]()
    for case in cases:
        found = [*_in_history(case.opening.messages), *(() if case.tools in seen else _in_tools(case.tools))]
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


def _in_history(messages: Sequence[Message]) -> Iterator[tuple[Oddity, str, str]]:
    waiting: list[tuple[str | None, str | None]] = []
    for number, message in enumerate([*messages, Message("user", "")], 1):
        if message.role == "tool":
            if answered := next((each for each in waiting if each[0] == message.tool_call_id), None):
                waiting.remove(answered)
            else:
                yield "unpaired", f"message {number} is a result that follows no call", "Put its call right before it."
            continue
        for _, name in waiting:
            yield "unpaired", f"a call to `{name}` has no result", "Add a `tool` message right after it."
        waiting = [(call.id, call.name) for call in message.tool_calls]
        if message.role == "system" and number > 1 and messages[number - 2].role in ("assistant", "tool"):
            yield "late_system", f"message {number} is a system message after the assistant's turn", "Move it up."
    if messages[-1].role == "assistant" and not messages[-1].tool_calls:
        yield "ends_with_assistant", "the last message is the assistant's", "End with the user's, or a tool's result."


def _in_tools(tools: Toolset) -> Iterator[tuple[Oddity, str, str]]:
    for tool in tools.definitions:
        schema = tool["parameters"]
        if key := next((key for key in ("anyOf", "oneOf", "allOf") if key in schema), None):
            yield "schema", f"the schema of `{tool['name']}` has `{key}` at its top", "Move that into a property."
        elif schema.get("type", "object") != "object":
            yield "schema", f"the schema of `{tool['name']}` is not of `type: object`", "Wrap it in a property."
