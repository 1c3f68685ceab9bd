"""The OpenAI Agents SDK."""

from __future__ import annotations

import contextlib
import copy
import typing
from collections.abc import AsyncIterator, Iterator
from typing import Any

import agents
from agents.run import AgentRunner

from ..stubbing.catalogue import described
from ..stubbing.channel import HELD, Channel, Json, as_text, guard
from ..stubbing.tool_objects import function_of_the_agents_sdk
from .context import follow_the_stubs, typed_context
from .driving import Ending, Review, asked_by, is_plain, json_of

_OWN_CALLS = ("function_call", "custom_tool_call")
_TRIPPED = (
    *(agents.InputGuardrailTripwireTriggered, agents.OutputGuardrailTripwireTriggered),
    *(agents.ToolInputGuardrailTripwireTriggered, agents.ToolOutputGuardrailTripwireTriggered),
)


def install() -> None:
    guard(agents.AgentBase, "get_all_tools", _offered)
    for method in ("run", "run_streamed"):
        guard(AgentRunner, method, _run_with_hooks)


def _family(agent: Any, found: list[Any] | None = None) -> list[Any]:
    """The agent, and those that it can hand over to or ask."""
    found = [] if found is None else found
    if isinstance(agent, agents.Agent) and not any(agent is each for each in found):
        found.append(agent)
        for handoff in agent.handoffs:
            target = getattr(handoff, "_agent_ref", None)
            _family(target() if target else handoff, found)
        for tool in agent.tools:
            for asked in (getattr(tool, "_agent_instance", None), *asked_by(tool)):
                _family(asked, found)
    return found


async def _offered(channel: Channel, original: Any, agent: Any, *rest: Any, **options: Any) -> list[Any]:
    """The SDK asks for the tools before each request to a model."""
    tools: list[Any] = await original(agent, *rest, **options)
    handoffs = [getattr(each, "tool_name", None) or agents.Handoff.default_tool_name(each) for each in agent.handoffs]
    described.update({name: {"kind": "handoff"} for name in handoffs})
    channel.offer([*map(_definition, tools), *({"name": name} for name in handoffs)])
    return tools


def _definition(tool: Any) -> Json:
    if isinstance(tool, agents.FunctionTool):
        return {"name": tool.name, "description": tool.description, "parameters": tool.params_json_schema}
    return {"name": tool.name} if isinstance(tool, agents.CustomTool) else {"type": tool.name}


def _run_with_hooks(channel: Channel, original: Any, *arguments: Any, **options: Any) -> Any:
    context = options.get("context")
    follow_the_stubs(context.context if isinstance(context, agents.RunContextWrapper) else context, channel)
    hooks = copy.copy(options.get("hooks") or agents.RunHooks())
    users_end = hooks.on_llm_end

    async def on_llm_end(context: Any, agent: Any, response: Any) -> None:
        items = response.to_input_items()
        calls = [_call(item) for item in items if item["type"].endswith("_call")]
        tokens = response.usage.input_tokens, response.usage.output_tokens
        channel.decided(_text(items), calls, tokens, getattr(agent.model, "model", agent.model))
        await users_end(context, agent, response)

    hooks.on_llm_end = on_llm_end
    return original(*arguments, **{**options, "hooks": hooks})


def _call(item: Json) -> Json:
    name = item.get("name") or item["type"].removesuffix("_call")
    arguments = item.get("arguments") or ({"input": item["input"]} if "input" in item else item.get("action"))
    is_hosted = item["type"] not in _OWN_CALLS
    return {"id": item.get("call_id") or item.get("id"), "name": name, "arguments": arguments, "hosted": is_hosted}


def _text(items: list[Json]) -> str:
    parts = (part for item in items if item.get("type") == "message" for part in item["content"])
    return "".join(part.get("text") or part.get("refusal") or "" for part in parts)


class Dialogue:
    def __init__(self, agent: Any, turn: Json, channel: Channel) -> None:
        self._first = self._agent = agent
        self._context = typed_context(next(_context_types(agent), None), turn["context"], channel)
        self._items: list[Json] = []
        self._result: Any = None
        # A result that goes on from a pause has the items before the pause too.
        self._items_seen = 0

    async def answer(self, channel: Channel, messages: list[Json]) -> Ending:
        self._items += [item for message in messages for item in _items(message)]
        self._items_seen = 0
        # The case's `max-steps` bounds the run, in place of the SDK's ten turns.
        return await self._run(channel, self._items, context=self._context, max_turns=None)

    async def go_on(self, channel: Channel, review: Review) -> Ending:
        is_a_yes = review.as_yes_or_no("the OpenAI Agents SDK")
        state = self._result.to_state()
        for each in self._result.interruptions:
            (state.approve if is_a_yes else state.reject)(each)
        return await self._run(channel, state)

    async def _run(self, channel: Channel, given: Any, **options: Any) -> Ending:
        try:
            async with _connected(self._first):
                result = self._result = await agents.Runner.run(self._agent, given, **options)
        except _TRIPPED as error:  # the application says what it likes then, and the agent nothing
            guardrail = getattr(error, "guardrail_result", error).guardrail
            names = [guardrail.get_name(), getattr(guardrail.guardrail_function, "__name__", "")]
            return Ending([], False, list(filter(None, names)), [self._context])
        except agents.ModelRefusalError as error:
            return Ending([error.refusal], holders=[self._context])
        # As an application goes on: with the agent that had the last word.
        self._agent = result.last_agent
        self._items = result.to_input_list()
        self._items += _held_outputs(self._items)
        items = [item for item in result.new_items if item.type != "tool_approval_item"]
        new, self._items_seen = items[self._items_seen :], len(items)
        for item in new:
            if item.type == "tool_call_output_item":
                channel.result(item.call_id, None, item.output)
        waiting = [each.name or "" for each in result.interruptions]
        return Ending(_said(new, result), bool(waiting), waiting, [result.context_wrapper.context])


@contextlib.asynccontextmanager
async def _connected(agent: Any) -> Any:
    """An application connects its MCP servers around a run. They are only asked for their lists."""
    async with contextlib.AsyncExitStack() as stack:
        for server in (server for each in _family(agent) for server in each.mcp_servers):
            if getattr(server, "session", True) is None:
                await stack.enter_async_context(server)
        yield


def _context_types(agent: Any) -> Iterator[Any]:
    """From `Agent[Context]`, or from a function that takes `RunContextWrapper[Context]`."""
    for each in _family(agent):
        yield from typing.get_args(getattr(each, "__orig_class__", None))
        for function in (each.instructions, *map(function_of_the_agents_sdk, each.tools)):
            with contextlib.suppress(NameError, TypeError):
                for hint in typing.get_type_hints(function).values():
                    origin = typing.get_origin(hint)
                    if isinstance(origin, type) and issubclass(origin, agents.RunContextWrapper):
                        yield from (kind for kind in typing.get_args(hint) if kind is not Any)


def _items(message: Json) -> list[Json]:
    if message["role"] == "tool":
        return [{"type": "function_call_output", "call_id": message["tool_call_id"], "output": message["content"]}]
    calls = [
        {"type": "function_call", "call_id": call["id"], "name": call["name"], "arguments": as_text(call["arguments"])}
        for call in message.get("tool_calls", [])
    ]
    said = {"role": message["role"], "content": message["content"]}
    return [said, *calls] if message["content"] or not calls else calls


def _held_outputs(items: list[Json]) -> list[Json]:
    answered = {item.get("call_id") for item in items if item.get("type", "").endswith("_output")}
    return [
        {"type": f"{item['type']}_output", "call_id": item["call_id"], "output": HELD}
        for item in items
        if item.get("type") in _OWN_CALLS and item["call_id"] not in answered
    ]


def _said(items: list[Any], result: Any) -> list[str]:
    messages = [item.to_input_item() for item in items if item.type == "message_output_item"]
    return [*(_text([message]) for message in messages), *_output_of_a_tool(result)]


def _output_of_a_tool(result: Any) -> list[str]:
    """With `tool_use_behavior`, a tool's result is what the user gets."""
    ends_in_a_tool = result.new_items and result.new_items[-1].type == "tool_call_output_item"
    return [as_text(result.final_output)] if ends_in_a_tool and result.final_output is not None else []


def read_result(result: Any) -> Json:
    if not getattr(result, "is_complete", True):
        raise TypeError("its stream has not been read to the end")
    items = [item.to_input_item() for item in result.new_items if item.type != "tool_approval_item"]
    items += [{"role": "assistant", "content": text} for text in _output_of_a_tool(result)]
    return {
        "reply": items,
        "tokens": (result.context_wrapper.usage.input_tokens, result.context_wrapper.usage.output_tokens),
        "handoffs": [item.raw_item.name for item in result.new_items if item.type == "handoff_call_item"],
        "is_paused": bool(result.interruptions),
    }


async def definitions_and_agents(agent: Any) -> AsyncIterator[Json]:
    """The definitions of the tools that a stub answers. They cover the whole family, so no agent is left to follow."""
    for each in _family(agent):
        for tool in each.tools:
            if isinstance(tool, agents.FunctionTool) and is_plain(tool):
                yield _definition(tool)
        context = agents.RunContextWrapper(None)
        async with _connected(each):
            listed = [tool for server in each.mcp_servers for tool in await server.list_tools(context, each)]
            # The model may be shown other names than the servers' own.
            for tool, shown in zip(listed, await each.get_mcp_tools(context), strict=True):
                yield {**json_of(tool), "name": shown.name}


def prompts_and_context(agent: Any) -> tuple[list[Any], Any]:
    return [each.instructions for each in _family(agent)], next(_context_types(agent), None)
