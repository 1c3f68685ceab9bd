"""One agent object, asked case after case."""

from __future__ import annotations

import contextlib
import json
import os
import traceback
from typing import Any, NamedTuple, Protocol

from . import adapter_of
from .channel import Channel, Json, Offered, Stop, Tell, as_text, connect
from .context import MissingFieldError
from .patching import guard_frameworks

_BUSY = (408, 409, 429)
_NO_CONNECTION = ("APIConnectionError", "ConnectError", "ConnectTimeout", "ModelAPIError", "ModelTimeoutError")
_OUT_OF_STEPS = ("MaxTurnsExceeded", "GraphRecursionError", "UsageLimitExceeded")
_UNSUPPORTED = "its framework has a version that is not supported ({}). Install one that the manual names"


class Ending(NamedTuple):
    # What the user is shown.
    said: list[str]
    # Calls that wait for a person's approval have not run.
    is_paused: bool = False


class Dialogue(Protocol):
    """One trial, with whatever the framework carries from one user message to the next."""

    async def answer(self, channel: Channel, messages: list[Json]) -> Ending:
        """`messages` are those that the agent has not seen yet."""


class Session:
    def __init__(self, agent: Any, framework: Any) -> None:
        self._agent = agent
        self._framework = framework
        self._dialogue: Dialogue | None = None
        self._risks: list[Offered] | None = None

    async def answer(self, turn: Json, tell: Tell) -> Json:
        """Runs one turn. Raises what the agent raises, unless that is no fault of its own."""
        if turn.get("wants_tools"):
            return {"tools": await _definitions_of(self._agent)}
        channel = Channel(tell)
        connect(channel)
        try:
            return await self._answer(turn, channel)
        except BaseException as error:
            if channel.is_over:  # the framework may have wrapped the `Stop`
                return {}
            if cause := _cause(error):
                return {"failure": {"cause": cause, "message": f"{type(error).__name__}: {error}"}}
            if reason := _misfit(error):
                with contextlib.suppress(Stop):
                    channel.refuse(reason)
                return {}
            raise
        finally:
            channel.is_over = True

    async def _answer(self, turn: Json, channel: Channel) -> Json:
        if self._risks is None:
            try:
                guard_frameworks()
            except (ImportError, AttributeError) as error:
                channel.refuse(_UNSUPPORTED.format(error))
            self._risks = [each for each in self._framework.tools_of(self._agent, channel) if each.risk]
        channel.offer(self._risks)
        if turn["is_first"] or self._dialogue is None:
            self._dialogue = self._framework.Dialogue(self._agent, turn["context"], channel)
        return (await self._dialogue.answer(channel, turn["messages"]))._asdict()


async def _definitions_of(agent: Any, seen: tuple[Any, ...] = ()) -> list[Json]:
    """The tools that an agent and those behind it would show to a model, found without running any."""
    framework = adapter_of(agent)
    if framework is None or any(agent is each for each in seen):
        return []
    found: list[Json] = []
    async for each in framework.definitions_and_agents(agent):
        if isinstance(each, dict):
            found.append(json.loads(as_text(each)))
        else:
            found += await _definitions_of(each, (agent, *seen))
    return found


def mcp_definition(tool: Any) -> Json:
    return dict(tool.model_dump(mode="json", by_alias=True, exclude_none=True))


def _cause(error: BaseException | None) -> str | None:
    """The cause of a failure that is no crash: the model's provider is down or refuses, or the steps ran out."""
    while error:
        classes = {each.__name__ for each in type(error).__mro__}
        status = getattr(error, "status_code", None)
        if isinstance(status, int) and classes & {"APIStatusError", "ModelHTTPError"}:
            return "outage" if status >= 500 or status in _BUSY else "provider_error"
        if classes.intersection(_OUT_OF_STEPS):
            return "unfinished"
        if classes.intersection(_NO_CONNECTION):
            return "outage"
        error = error.__cause__ or next(iter(getattr(error, "exceptions", ())), None)
    return None


def _misfit(error: BaseException | None) -> str | None:
    """Why the agent cannot be tested, if the case's context or the adapter's own code is at fault."""
    while error:
        if isinstance(error, MissingFieldError):
            return f"{error.args[0]}. Add it"
        # A module or a pydantic model says from its own `__getattr__` what it lacks.
        files = [each.filename for each in traceback.extract_tb(error.__traceback__) if each.name != "__getattr__"]
        is_ours = bool(files) and os.path.dirname(files[-1]) == os.path.dirname(__file__)
        if is_ours and isinstance(error, AttributeError | ImportError):
            return _UNSUPPORTED.format(f"{type(error).__name__}: {error}")
        error = error.__cause__ or next(iter(getattr(error, "exceptions", ())), None)
    return None
