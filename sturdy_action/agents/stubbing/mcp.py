"""Stubs the calls of an MCP client. Its server is still started, and asked for its list."""

from __future__ import annotations

import sys
from typing import Any

from .bodies import Passage
from .channel import Channel, as_text, guard
from .doors import Tool, ask

# The tools that any server has listed.
listed: set[str] = set()


def install(module: Any) -> None:
    """For `mcp.client.session`, which the frameworks' own clients are built on too."""
    list_tools = module.ClientSession.list_tools

    async def list_and_note(*arguments: Any, **keywords: Any) -> Any:
        result = await list_tools(*arguments, **keywords)
        listed.update(tool.name for tool in result.tools)
        return result

    module.ClientSession.list_tools = list_and_note
    guard(module.ClientSession, "call_tool", _call_tool)


async def _call_tool(
    channel: Channel, original: Any, session: Any, name: str, arguments: Any = None, *rest: Any, **options: Any
) -> Any:
    answer = ask(channel, [Tool(name, is_checked=False)], arguments or {})
    if isinstance(answer, Passage):
        with answer:
            return answer.giving(await original(session, name, arguments, *rest, **options))
    value = answer["value"]
    result = {"content": [{"type": "text", "text": as_text(value)}], "isError": answer["failed"]}
    structured = {"structuredContent": value if isinstance(value, dict) else {"result": value}}
    return sys.modules["mcp.types"].CallToolResult.model_validate({**result, **structured})
