"""The tools that an agent and those behind it would show to a model, found without running any."""

from __future__ import annotations

import json
from collections.abc import AsyncIterator, Iterator
from typing import Any

from . import adapter, adapter_of
from .channel import Json, as_text
from .delegation import delegation_in


async def definitions_of(agent: Any, seen: tuple[Any, ...] = ()) -> list[Json]:
    framework = adapter_of(agent)
    if framework is None or any(agent is each for each in seen):
        return []
    find = {"openai_agents": _of_the_agents_sdk, "pydantic_ai": _of_pydantic_ai, "langgraph": _of_langgraph}
    found: list[Json] = []
    async for each in find[framework.__name__.rpartition(".")[2]](agent):
        found += [json.loads(as_text(each))] if isinstance(each, dict) else await definitions_of(each, (agent, *seen))
    return found


def _of_mcp(tools: Any) -> list[Json]:
    return [tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in tools]


async def _of_the_agents_sdk(agent: Any) -> AsyncIterator[Any]:
    """Like the two below, it gives definitions, and agents to go on with."""
    sdk = adapter("openai_agents")
    for each, tools in sdk.own_tools(agent):
        for tool in tools:
            yield {"name": tool.name, "description": tool.description, "parameters": tool.params_json_schema}
        for server in each.mcp_servers:
            async with server:
                listed = await server.list_tools(sdk.agents.RunContextWrapper(None), each)
            for definition in _of_mcp(listed):
                yield definition


async def _of_pydantic_ai(agent: Any) -> AsyncIterator[Any]:
    for toolset in agent.toolsets:
        for tool in getattr(toolset, "tools", {}).values():
            own, delegation = tool.tool_def, delegation_in(tool.function)
            written = {"name": own.name, "description": own.description, "parameters": own.parameters_json_schema}
            for each in delegation.agents if delegation else [written]:
                yield each
        if hasattr(toolset, "list_tools"):
            async with toolset:
                listed = await toolset.list_tools()
            for definition in _of_mcp(listed):
                yield definition
        elif not hasattr(toolset, "tools"):
            raise TypeError(f"its `{type(toolset).__name__}` makes its tools during a run")


async def _of_langgraph(graph: Any) -> AsyncIterator[Any]:
    for node in graph.nodes.values():
        for each in (*node.subgraphs, *_in_a_node(node)):
            yield each


def _in_a_node(node: Any) -> Iterator[Any]:
    from langchain_core.utils.function_calling import convert_to_openai_tool

    graphs = adapter("langgraph")
    tool_node = graphs.tool_node_of(node)
    for tool in tool_node.tools_by_name.values() if tool_node else ():
        for delegation in filter(None, map(delegation_in, graphs.functions_of(tool))):
            yield from delegation.agents
        if graphs.offered(tool).kind == "tool":
            yield convert_to_openai_tool(tool)["function"]
    for value in graphs.used_by(node.bound).values():  # a model with its tools bound, in a graph made by hand
        if graphs.RunnableBinding in type(value).__mro__ and "ls_structured_output_format" not in value.kwargs:
            yield from (each["function"] for each in value.kwargs.get("tools") or () if "function" in each)
