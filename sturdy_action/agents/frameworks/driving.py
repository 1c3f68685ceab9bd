"""Drives one agent object, case after case."""

from __future__ import annotations

import inspect
import json
import os
import traceback
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from ..stubbing.bodies import body_of
from ..stubbing.channel import DENIED, Channel, Json, as_text
from ..stubbing.state import values_in
from ..stubbing.tool_objects import functions_in, kind_in, parts_of
from . import adapter_of, framework_of, unsupported
from .delegation import delegation_in

_BUSY = (408, 409, 425, 429)
_NO_ANSWER = (
    *("APIConnectionError", "ConnectError", "ConnectTimeout", "ModelAPIError", "ModelTimeoutError"),
    *("EndpointConnectionError", "ConnectTimeoutError", "ModelNetworkException", "ModelThrottledException"),
)
_OUT_OF_STEPS = ("MaxTurnsExceeded", "GraphRecursionError", "UsageLimitExceeded", "LlmCallsLimitExceededError")


class MissingFieldError(AttributeError, KeyError):
    """The context lacks a field. It is both errors, so that `getattr` with a default and `except KeyError` work."""


class UndrivableError(Exception):
    """The agent cannot be tested as it is named. The message says why, and what to do."""


class Ending(NamedTuple):
    # What the user is shown.
    said: list[str]
    # Calls that wait for a person's approval have not run.
    is_paused: bool = False
    # The names of the interrupts that it waits at, or else of the guardrail that has ended it.
    stopped_by: Sequence[str] = ()
    # Where the agent keeps its state and its context, in that order.
    holders: Sequence[Any] = ()
    # What else an interrupt shows. It counts as said if no call is held, and so nothing else says what it is about.
    asked: Sequence[str] = ()


class Review(NamedTuple):
    """A person's answer to a paused run."""

    key: str
    value: Any

    @property
    def is_a_yes(self) -> bool:
        return self.value is not False

    def edited(self, arguments: Json, *, is_alone: bool) -> Json | None:
        """A held call's arguments, if the approval edits them. Of several calls, it edits those with such a one."""
        edit = self.value["arguments"] if self.key == "approve" and isinstance(self.value, dict) else {}
        return {**arguments, **edit} if edit and (is_alone or edit.keys() & arguments.keys()) else None

    def as_yes_or_no(self, framework: str) -> bool:
        """For a framework whose approvals take nothing else."""
        if self.key == "resume":
            raise UndrivableError(f"the case has a `resume` step, but {framework} takes only yes or no. Use `approve`")
        if not isinstance(self.value, bool):
            raise UndrivableError(f"the case approves with an edit, which {framework} cannot do. Use `approve: true`")
        return self.value


class Dialogue(Protocol):
    """One trial, with whatever the framework carries from one user message to the next."""

    async def answer(self, channel: Channel, messages: list[Json]) -> Ending:
        """`messages` are those that the agent has not seen yet."""

    async def go_on(self, channel: Channel, review: Review) -> Ending:
        """Answers the pause that the last step has ended at, in the framework's own way."""


async def agent_of(target: Any) -> Any:
    """The agent itself, or the one that a function without parameters returns."""
    agent = target() if callable(target) and not is_a_frameworks(target) else target
    if inspect.isawaitable(agent):
        agent = await agent
    if adapter_of(agent):
        return agent
    subject = "it is" if agent is target else "it has no parameter for a case, and returned"
    raise UndrivableError(
        f"{subject} a `{type(agent).__name__}`. Name a compiled LangGraph graph, or an `Agent` of the OpenAI Agents "
        "SDK, pydantic-ai, Google ADK or Strands. For any other agent, name a function that takes a case, gives "
        'the agent `case["messages"]` and returns its answer.'
    )


def is_a_frameworks(value: Any) -> bool:
    """Such an object may be callable, but takes no case."""
    return bool(framework_of(type(value), "any") or parts_of(value))


async def answer(agent: Any, turn: Json, state_keys: Sequence[str], channel: Channel) -> Json:
    """Runs one turn. Raises what the agent raises, unless that is no fault of its own."""
    framework: Any = adapter_of(agent)
    try:
        if Dialogue not in channel.trial.kept:
            channel.trial.kept[Dialogue] = framework.Dialogue(agent, turn, channel)
        dialogue: Dialogue = channel.trial.kept[Dialogue]
        if "review" in turn:
            ending = await dialogue.go_on(channel, Review(**turn["review"]))
        else:
            ending = await dialogue.answer(channel, turn["messages"])
        return {**ending._replace(holders=())._asdict(), "state": values_in(ending.holders, state_keys)}
    except BaseException as error:
        if channel.is_over:  # the framework may have wrapped the `Stop`, which must not reach an event loop
            return {}
        if cause := _cause(error):
            return {"failure": {"cause": cause, "message": f"{type(error).__name__}: {error}"}}
        if reason := _misfit(error):
            return {"refusal": reason}
        raise


async def definitions_of(agent: Any, seen: tuple[Any, ...] = ()) -> list[Json]:
    """The tools that an agent and those behind it would show to a model, found without running any."""
    framework = adapter_of(agent)
    if framework is None or any(agent is each for each in seen):
        return []
    found: list[Json] = []
    async for each in framework.definitions_and_agents(agent):
        if isinstance(each, dict):
            found.append(json.loads(as_text(each)))
        else:
            found += await definitions_of(each, (agent, *seen))
    return found


def why_no_conversation(agent: Any) -> str | None:
    """Why a case's messages could not be given to it, if that is so."""
    try:
        getattr(adapter_of(agent), "check_for_a_conversation", bool)(agent)
    except UndrivableError as error:
        return str(error)
    return None


def is_plain(tool: Any) -> bool:
    """Whether a stub answers this tool object, which is then neither a handoff nor another agent."""
    parts = parts_of(tool)
    return parts is not None and bool(parts.code) and kind_in(parts) == "tool"


def asked_by(tool: Any) -> list[Any]:
    """The agents that the tool's own code asks, if it does nothing else."""
    parts = parts_of(tool)
    delegations = (delegation_in(body_of(function)) for function in (functions_in(parts) if parts else ()))
    return [agent for each in delegations if each for agent in each.agents]


def as_the_application(channel: Channel, review: Review, name: str, arguments: Json) -> Any:
    """The result of a call that the framework leaves to the application, which runs it once it is approved."""
    if not review.is_a_yes:
        return DENIED
    return channel.call([name], arguments, "tool", is_checked=False).get("value")


def json_of(model: Any) -> Json:
    return dict(model.model_dump(mode="json", by_alias=True, exclude_none=True))


def refuse_remote(channel: Channel, original: Any, agent: Any, *arguments: Any, **options: Any) -> Any:
    """A guard for the methods of an agent that runs elsewhere."""
    channel.say(
        "risk", name=agent.name or type(agent).__name__, why="it is an agent on a server, whose tools run there"
    )
    return original(agent, *arguments, **options)


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or next(iter(getattr(error, "exceptions", ())), None)


def _cause(raised: BaseException) -> str | None:
    """The cause of a failure that is no crash: the model's provider is down or refuses, or the steps ran out."""
    for error in _chain(raised):
        classes = {each.__name__ for each in type(error).__mro__}
        if isinstance(status := _providers_status(error, classes), int):
            return "outage" if status >= 500 or status in _BUSY else "provider_error"
        if classes.intersection(_OUT_OF_STEPS):
            return "unfinished"
        if classes.intersection(_NO_ANSWER):
            return "outage"
    return None


def _providers_status(error: Any, classes: set[str]) -> Any:
    if classes & {"APIStatusError", "ModelHTTPError", "APIError"}:
        return getattr(error, "status_code", None) or getattr(error, "code", None)
    is_bedrocks = str(getattr(error, "operation_name", "")).startswith(("Converse", "InvokeModel"))
    return error.response.get("ResponseMetadata", {}).get("HTTPStatusCode") if is_bedrocks else None


def _misfit(raised: BaseException) -> str | None:
    """Why the agent cannot be tested, if the way it is named, the case's context or the adapter's code is at fault."""
    for error in _chain(raised):
        if isinstance(error, UndrivableError):
            return str(error).rstrip(".")
        if isinstance(error, MissingFieldError):
            return f"{error.args[0]}. Add it"
        # A module or a pydantic model says from its own `__getattr__` what it lacks.
        files = [each.filename for each in traceback.extract_tb(error.__traceback__) if each.name != "__getattr__"]
        is_ours = bool(files) and os.path.dirname(files[-1]) == os.path.dirname(__file__)
        if is_ours and isinstance(error, (AttributeError, ImportError)):
            return unsupported(error)
    return None
