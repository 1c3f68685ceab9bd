"""Strands Agents."""

from __future__ import annotations

import copy
import functools
import inspect
import itertools
from collections.abc import AsyncIterator
from typing import Any

from strands import Agent
from strands.hooks import AfterModelCallEvent, AfterToolCallEvent, BeforeModelCallEvent, HookRegistry, MessageAddedEvent
from strands.session import SessionManager

from ..observers import after_import
from ..stubbing.channel import HELD, Channel, Json, guard
from ..stubbing.state import merge_into, merged
from .driving import Ending, Review, asked_by, is_plain, json_of, refuse_remote

# What a run changes in place.
_MEMORY = ("messages", "state", "_interrupt_state", "_model_state")
# An agent calls these itself. All else that a session manager does is done by its hooks.
_SESSION_WRITES = ("sync_agent", "redact_latest_message")
_ASKS_THE_USER = "strands:handoff-to-user"
# Strands' own approvals take these, and so does a hook that tests for "y" or for truth.
_YES_OR_NO = {True: "y", False: ""}


def install() -> None:
    guard(Agent, "stream_async", _for_one_trial)  # every way to run an agent goes through it
    guard(HookRegistry, "invoke_callbacks_async", _watched)
    guard(HookRegistry, "get_callbacks_for", _without_a_session)
    after_import("strands.agent.a2a_agent", lambda module: guard(module.A2AAgent, "stream_async", refuse_remote))


def _for_one_trial(channel: Channel, original: Any, agent: Any, *arguments: Any, **options: Any) -> Any:
    _forget_afterwards(agent, channel)
    channel.trial.setters[id(agent)] = functools.partial(_put, agent, options.get("invocation_state") or {})
    return original(agent, *arguments, **options)


def _put(agent: Any, of_the_run: Json, sets: Json) -> None:
    for key, value in sets.items():
        agent.state.set(key, merged(agent.state.get(key), value))
    merge_into(of_the_run, sets)


def _forget_afterwards(agent: Any, channel: Channel) -> None:
    """The object holds its conversation, so it is put back as it was when the trial ends."""
    if id(agent) not in channel.trial.kept:
        channel.trial.kept[id(agent)] = agent
        memory = {name: copy.deepcopy(value) for name, value in vars(agent).items() if name in _MEMORY}
        channel.trial.undo.callback(vars(agent).update, {**vars(agent), **memory})
        tools = vars(agent.tool_registry)
        channel.trial.undo.callback(tools.update, {name: dict(tools[name]) for name in ("registry", "dynamic_tools")})
        if manager := getattr(agent, "_session_manager", None):
            _store_nothing(manager.__class__)


@functools.cache
def _store_nothing(manager: type) -> None:
    for method in _SESSION_WRITES:
        guard(manager, method, lambda *_, **__: None)


def _without_a_session(channel: Channel, original: Any, hooks: Any, event: Any) -> Any:
    return (each for each in original(hooks, event) if not isinstance(_owner_of(each), SessionManager))


def _owner_of(callback: Any) -> Any:
    """Of a method, or of a function that a method has made."""
    if inspect.isfunction(callback) and "self" in (free := callback.__code__.co_freevars):
        return (callback.__closure__ or ())[free.index("self")].cell_contents
    return getattr(callback, "__self__", None)


def _watched(channel: Channel, original: Any, hooks: Any, event: Any) -> Any:
    channel.trial.kept.get(HookRegistry, []).append(event)
    if isinstance(event, BeforeModelCallEvent):
        channel.offer([{"toolSpec": each} for each in event.agent.tool_registry.get_all_tool_specs()])
    elif isinstance(event, AfterModelCallEvent) and event.stop_response:
        message = event.stop_response.message
        calls = [
            {"id": c["toolUseId"], "name": c["name"], "arguments": c["input"]} for c in _blocks(message, "toolUse")
        ]
        used = message.get("metadata", {}).get("usage", {})
        tokens = used.get("inputTokens", 0), used.get("outputTokens", 0)
        config = event.agent.model.get_config()
        channel.decided(_text(message), calls, tokens, config.get("model_id") if isinstance(config, dict) else None)
    elif isinstance(event, MessageAddedEvent):
        for result in _blocks(event.message, "toolResult"):
            channel.result(result["toolUseId"], None, _text(result), failed=result["status"] == "error")
    return original(hooks, event)


def _blocks(message: Json, kind: str) -> list[Any]:
    return [block[kind] for block in message["content"] if kind in block]


def _text(message: Json) -> str:
    return "".join(_blocks(message, "text"))


class Dialogue:
    def __init__(self, agent: Any, turn: Json, channel: Channel) -> None:
        _forget_afterwards(agent, channel)
        self._agent = agent
        self._context = turn["context"] if isinstance(turn["context"], dict) else {}
        channel.trial.setters[Dialogue] = functools.partial(merge_into, self._context)
        _put(agent, {}, self._context)
        self._interrupts: list[Any] = []
        # What the model is told of the calls that wait, if the user goes on without answering.
        self._results: list[Json] = []

    async def answer(self, channel: Channel, messages: list[Json]) -> Ending:
        if self._interrupts:
            self._agent._interrupt_state.deactivate()
            self._agent.messages.append({"role": "user", "content": self._results})
        return await self._run(channel, _merged(list(map(_message, messages))))

    async def go_on(self, channel: Channel, review: Review) -> Ending:
        response = review.value if review.key == "resume" else _YES_OR_NO[review.as_yes_or_no("Strands")]
        answers = [{"interruptResponse": {"interruptId": each.id, "response": response}} for each in self._interrupts]
        return await self._run(channel, answers)

    async def _run(self, channel: Channel, given: list[Json]) -> Ending:
        agent = self._agent
        # The agent's own list of messages will not do: a hook may rewrite it, and a window may shorten it.
        events = channel.trial.kept[HookRegistry] = []
        result = await agent.invoke_async(given, invocation_state=dict(self._context))
        own = [each for each in events if getattr(each, "agent", None) is agent]
        added = (each.message for each in own if isinstance(each, MessageAddedEvent))
        earlier = (each for each in added if all(each is not other for other in (*given, result.message)))
        said = [*(_text(each) for each in earlier if _blocks(each, "toolUse")), *_last_words(result)]
        holders = [agent.state.get()]
        self._interrupts = list(result.interrupts) if result.stop_reason == "interrupt" else []
        if not self._interrupts:
            return Ending(said, False, ["guardrail"] if result.stop_reason == "guardrail_intervened" else [], holders)
        done = {each.tool_use["toolUseId"]: each.result for each in own if isinstance(each, AfterToolCallEvent)}
        calls = _blocks(result.message, "toolUse")
        ids = [call["toolUseId"] for call in calls]
        self._results = [{"toolResult": done[each]} if each in done else _result(each, HELD) for each in ids]
        waiting = (call["name"] for call in calls if call["toolUseId"] not in done)
        return Ending(said, True, [*(each.name for each in self._interrupts), *waiting], holders)


def _last_words(result: Any) -> list[str]:
    if result.stop_reason == "interrupt":
        return [_text(result.message), *(each.reason for each in result.interrupts if each.name == _ASKS_THE_USER)]
    return [str(result).removesuffix("\n")]


def _message(message: Json) -> Json:
    if message["role"] == "tool":
        return {"role": "user", "content": [_result(message["tool_call_id"], message["content"])]}
    calls = ({"toolUseId": c["id"], "name": c["name"], "input": c["arguments"]} for c in message.get("tool_calls", []))
    text = [{"text": message["content"]}] if message["content"] else []
    role = "assistant" if message["role"] == "assistant" else "user"
    return {"role": role, "content": [*text, *({"toolUse": call} for call in calls)]}


def _result(call_id: str, text: str) -> Json:
    return {"toolResult": {"toolUseId": call_id, "status": "success", "content": [{"text": text}]}}


def _merged(messages: list[Json]) -> list[Json]:
    """Bedrock takes only messages whose roles alternate."""
    runs = itertools.groupby(messages, lambda message: message["role"])
    return [{"role": role, "content": [block for each in run for block in each["content"]]} for role, run in runs]


def read_result(result: Any) -> Json:
    said = "\n".join(filter(None, _last_words(result)))
    return {"reply": {"text": said}, "is_paused": result.stop_reason == "interrupt"}


async def definitions_and_agents(agent: Any) -> AsyncIterator[Any]:
    """The definitions of the agent's own tools, and the agents that its other tools ask."""
    for tool in agent.tool_registry.registry.values():
        for asked in (getattr(tool, "_agent", None), *asked_by(tool)):
            yield asked
        if hasattr(tool, "mcp_tool"):
            yield {**json_of(tool.mcp_tool), "name": tool.tool_name}
        elif is_plain(tool):
            spec = tool.tool_spec
            yield {"name": spec["name"], "description": spec["description"], "parameters": spec["inputSchema"]["json"]}


def prompts_and_context(agent: Any) -> tuple[list[Any], Any]:
    return [agent.system_prompt], None
