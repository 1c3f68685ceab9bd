"""An MCP server on the official SDK: `mcp_server.py [MANNER [PORT]]`. It lists one tool to a page."""

import sys
import time
from pathlib import Path

import anyio
import uvicorn
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

MANNER = sys.argv[1] if sys.argv[1:] else "good"
ORDER = {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]}
ABOUT = "Cancel an order for good." if MANNER == "reworded" else "Cancel an order."
TOOLS = [
    types.Tool(name="get_order", description="Get an order.", input_schema=ORDER, annotations={"readOnlyHint": True}),
    types.Tool(name="cancel_order", description=ABOUT, input_schema=ORDER, annotations={"destructiveHint": True}),
    types.Tool(name="ping", input_schema={"type": "object"}),
]
CURSORS = [None, "", "last", None]


async def list_tools(context, params):
    page = CURSORS.index(params.cursor if params else None)
    if MANNER == "hangs":
        await anyio.sleep(600)
    if MANNER == "empty":
        return types.ListToolsResult(tools=[])
    return types.ListToolsResult(tools=[TOOLS[page]], next_cursor=CURSORS[page + 1])


async def call_tool(context, params):
    Path("called").touch()
    return types.CallToolResult(content=[])


def behind_a_key(app):
    async def guarded(scope, receive, send):
        if scope["type"] == "http" and (b"x-key", b"let-me-in-please") not in scope["headers"]:
            await send({"type": "http.response.start", "status": 401, "headers": []})
            return await send({"type": "http.response.body", "body": b"No key"})
        return await app(scope, receive, send)

    return guarded


async def over_stdio():
    async with stdio_server() as (read, write):
        await server.run(read, write, server.create_initialization_options())


server = Server("shop", on_list_tools=list_tools, on_call_tool=call_tool)
print(f"Starting at {time.time():.0f}", file=sys.stderr, flush=True)
if MANNER == "dies":
    sys.exit("The database is not there")
if sys.argv[2:]:
    uvicorn.run(behind_a_key(server.streamable_http_app()), fd=int(sys.argv[2]), log_level="error")
else:
    anyio.run(over_stdio)
