"""pydantic-ai."""

from __future__ import annotations

import contextvars
import dataclasses
import functools
import inspect
from collections.abc import AsyncIterator, Iterator
from typing import Any

from pydantic_ai import Agent, DeferredToolRequests, ToolOutput
from pydantic_ai import messages as native
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.toolsets import WrapperToolset
from pydantic_ai.usage import UsageLimits

from . import adapter_of
from .channel import HELD, HOSTED, RUN_IT, Channel, Json, Offered, as_text
from .context import typed_context
from .delegation import delegation_in
from .patching import guard
from .session import Ending, mcp_definition

_BEHIND_A_STAND_IN = "sturdy_kind"
_OWN_KINDS = ("tool-search", "capability-load")
# The call as the model wrote it. On its way to a toolset it loses its prefix, and its arguments become objects.
_executing: contextvars.ContextVar[Any] = contextvars.ContextVar("executing")


@functools.cache
def install() -> None:
    guard(Agent, "iter", _iter_with_stubs)


def _iter_with_stubs(channel: Channel, original: Any, agent: Any, *arguments: Any, **options: Any) -> Any:
    """Every way to run an agent goes through `iter`."""
    channel.offer(_output_functions(options.get("output_type") or agent.output_type))
    capabilities = [*(options.get("capabilities") or ()), _Stubs(channel)]
    return original(agent, *arguments, **{**options, "capabilities": capabilities})


def tools_of(agent: Any, channel: Channel, seen: tuple[Any, ...] = ()) -> Iterator[Offered]:
    yield from _output_functions(agent.output_type)
    yield from (_native(tool) for tool in agent.root_capability.get_native_tools() if not callable(tool))
    tools = (tool for toolset in agent.toolsets for tool in getattr(toolset, "tools", {}).values())
    for delegation in filter(None, (delegation_in(tool.function) for tool in tools)):
        for asked in delegation.agents:
            if adapter_of(asked) is adapter_of(agent) and not any(asked is each for each in (agent, *seen)):
                yield from tools_of(asked, channel, (agent, *seen))


async def definitions_and_agents(agent: Any) -> AsyncIterator[Any]:
    """The definitions of the agent's own tools, and the agents that its other tools ask."""
    for toolset in agent.toolsets:
        for tool in getattr(toolset, "tools", {}).values():
            if delegation := delegation_in(tool.function):
                for asked in delegation.agents:
                    yield asked
            else:
                own = tool.tool_def
                yield {"name": own.name, "description": own.description, "parameters": own.parameters_json_schema}
        if hasattr(toolset, "list_tools"):
            async with toolset:
                listed = await toolset.list_tools()
            for tool in listed:
                yield mcp_definition(tool)
        elif not hasattr(toolset, "tools"):
            raise TypeError(f"its `{type(toolset).__name__}` makes its tools during a run")


def _output_functions(output: Any) -> Iterator[Offered]:
    """The model calls one of these like a tool, and its value is the agent's answer."""
    if isinstance(output, list | tuple):
        for each in output:
            yield from _output_functions(each)
    elif isinstance(output, ToolOutput):
        yield from _output_functions(output.output)
    elif hasattr(output, "outputs"):
        yield from _output_functions(output.outputs)
    elif inspect.isroutine(output) or isinstance(output, functools.partial):
        risk = "" if delegation_in(output) else "it is an output function, whose value is the agent's answer"
        function: Any = getattr(output, "func", output)
        yield Offered(function.__name__, "internal", risk)


def _native(tool: Any) -> Offered:
    return Offered(tool.kind, "internal") if tool.kind == "tool_search" else Offered(tool.kind, "hosted", HOSTED)


def _offered(definition: Any) -> Offered:
    if definition.kind == "output" or definition.tool_kind in _OWN_KINDS:
        return Offered(definition.name, "internal")
    return Offered(definition.name, (definition.metadata or {}).get(_BEHIND_A_STAND_IN, "tool"))


async def _stubbed(channel: Channel, call: Any, tool: Offered, run: Any, *, is_checked: bool) -> Any:
    value = channel.call(call.tool_call_id, tool, call.args, is_checked=is_checked)
    if value is RUN_IT:
        value = await run()
        channel.result(call.tool_call_id, tool.name, value)
    return value


@dataclasses.dataclass
class _StandIn(WrapperToolset):
    """Stands right in front of a toolset, so that the agent's own hooks and approvals come first."""

    channel: Channel

    async def get_tools(self, context: Any) -> Json:
        tools = await super().get_tools(context)
        return {name: dataclasses.replace(tool, tool_def=_marked(tool)) for name, tool in tools.items()}

    async def call_tool(self, name: str, arguments: Json, context: Any, tool: Any) -> Any:
        call = _executing.get(None) or native.ToolCallPart(name, arguments)
        about = _offered(tool.tool_def)._replace(name=call.tool_name)
        run = functools.partial(super().call_tool, name, arguments, context, tool)
        # Only a Python function's arguments are checked here; an MCP server would check its own.
        return await _stubbed(self.channel, call, about, run, is_checked=hasattr(tool, "call_func"))


def _marked(tool: Any) -> Any:
    function = getattr(getattr(getattr(tool, "call_func", None), "__self__", None), "function", None)
    kind = "agent" if delegation_in(function) else "tool"
    return dataclasses.replace(tool.tool_def, metadata={**(tool.tool_def.metadata or {}), _BEHIND_A_STAND_IN: kind})


@dataclasses.dataclass
class _Stubs(AbstractCapability):
    channel: Channel

    def get_ordering(self) -> Any:
        return CapabilityOrdering(position="innermost")

    def get_wrapper_toolset(self, toolset: Any) -> Any:
        return toolset.visit_and_replace(lambda leaf: _StandIn(leaf, self.channel))

    async def wrap_tool_execute(self, _: Any, *, call: Any, tool_def: Any, args: Json, handler: Any) -> Any:
        _executing.set(call)
        if _BEHIND_A_STAND_IN in (tool_def.metadata or {}):
            return await handler(args)
        # A wrapper's own tool, which never reaches a toolset.
        return await _stubbed(
            self.channel, call, _offered(tool_def), functools.partial(handler, args), is_checked=False
        )

    async def wrap_model_request(self, _: Any, *, request_context: Any, handler: Any) -> Any:
        shown = request_context.model_request_parameters
        self.channel.offer(
            [*map(_offered, [*shown.function_tools, *shown.output_tools]), *map(_native, shown.native_tools)]
        )
        response = await handler(request_context)
        tokens = response.usage.input_tokens, response.usage.output_tokens
        self.channel.decided(response.text or "", list(_calls(response)), tokens, response.model_name)
        return response


def _calls(response: Any) -> Iterator[Json]:
    for part in response.parts:
        if part.part_kind == "tool-call":
            yield {"id": part.tool_call_id, "name": part.tool_name, "arguments": part.args}
        elif part.part_kind == "builtin-tool-call":
            yield {"id": part.tool_call_id, "name": part.tool_name, "arguments": part.args, "result": ""}


class Dialogue:
    def __init__(self, agent: Any, context: Any, channel: Channel) -> None:
        self._agent = agent
        self._deps = typed_context(agent.deps_type, context, channel)
        self._history: list[Any] = []

    async def answer(self, channel: Channel, messages: list[Json]) -> Ending:
        prompt = messages.pop()["content"] if messages[-1]["role"] == "user" else None
        added = list(map(_message, messages))
        # An agent adds its system prompt only to an empty history.
        if added and not self._history:
            own = await self._agent.system_prompt_parts(deps=self._deps, prompt=prompt)
            if own:
                added.insert(0, native.ModelRequest(own))
        result = await self._agent.run(
            prompt,
            message_history=self._history + added,
            deps=self._deps,
            usage_limits=UsageLimits(request_limit=None),  # the case's `max-steps` bounds the run
            infer_name=False,
        )
        for part in (part for message in result.new_messages() for part in message.parts):
            if part.part_kind in ("tool-return", "retry-prompt"):  # what is still open was turned away before its tool
                channel.result(part.tool_call_id, None, part.content, failed=True)
        self._history = result.all_messages()
        if waiting := _waiting(result):
            held = [native.ToolReturnPart(call.tool_name, HELD, call.tool_call_id) for call in waiting]
            self._history = [*self._history, native.ModelRequest(held)]
        with_calls = [each for each in result.new_messages() if each.kind == "response" and each.tool_calls]
        return Ending([*(each.text or "" for each in with_calls), *_output(result)], bool(waiting))


def _message(message: Json) -> Any:
    role, content = message["role"], message["content"]
    if role == "assistant":
        calls = [native.ToolCallPart(c["name"], c["arguments"], c["id"]) for c in message.get("tool_calls", [])]
        return native.ModelResponse([native.TextPart(content), *calls] if content or not calls else calls)
    if role == "tool":
        return native.ModelRequest([native.ToolReturnPart(message["tool_name"], content, message["tool_call_id"])])
    part = native.UserPromptPart if role == "user" else native.SystemPromptPart
    return native.ModelRequest([part(content)])


def _waiting(result: Any) -> list[Any]:
    output = result.output
    return [*output.approvals, *output.calls] if isinstance(output, DeferredToolRequests) else []


def _output(result: Any) -> list[str]:
    return [] if result.output is None or _waiting(result) else [as_text(result.output)]


def read_result(result: Any) -> Json:
    messages = native.ModelMessagesTypeAdapter.dump_python(result.new_messages(), mode="json")
    for message in messages:
        has_calls = any(part["part_kind"] == "tool-call" for part in message["parts"])
        message["parts"] = [part for part in message["parts"] if _is_kept(part, result, has_calls=has_calls)]
    said = [{"role": "assistant", "content": text} for text in _output(result)]
    return {
        "reply": [*(message for message in messages if message["parts"]), *said],
        "tokens": (result.usage.input_tokens, result.usage.output_tokens),
        "is_paused": bool(_waiting(result)),
    }


def _is_kept(part: Json, result: Any, *, has_calls: bool) -> bool:
    """Prompts are not the agent's, and the output stands for the last text and for the call that delivered it."""
    kind = part["part_kind"]
    if kind == "text":
        return has_calls
    if kind in ("tool-call", "tool-return", "retry-prompt"):
        return bool(part["tool_name"] != result._output_tool_name)
    return kind not in ("user-prompt", "system-prompt")
