"""Lists an MCP server's tools, with the official client."""

import asyncio
import contextlib
import logging
import os
import tempfile
from collections.abc import AsyncIterator
from typing import Any

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from sturdy_action.core import Json, SturdyError, clip, limits, one_line
from sturdy_action.process import Workplace, tail


def tools_by_command(command: str, workplace: Workplace, timeout: float) -> list[Json]:
    shell = ["cmd", "/c"] if os.name == "nt" else ["/bin/sh", "-c"]
    server = StdioServerParameters(
        command=shell[0], args=[shell[1], command], env=workplace.environment(), cwd=workplace.folder
    )
    with tempfile.TemporaryFile("a+b") as log:
        try:
            return _tools(stdio_client(server, errlog=log), command, timeout)  # type: ignore[arg-type]
        except SturdyError as error:
            raise SturdyError(f"{error} Its last output: {tail(log) or '(none)'}") from None
        finally:
            workplace.processes.end()


def tools_by_url(url: str, headers: dict[str, str], timeout: float) -> list[Json]:
    refusals: list[str] = []

    async def note_refusal(response: httpx2.Response) -> None:
        if response.is_error:
            body = (await response.aread()).decode(errors="replace")
            refusals.append(f"HTTP {response.status_code}: {one_line(body, 200)}")

    @contextlib.asynccontextmanager
    async def transport() -> AsyncIterator[Any]:
        client = httpx2.AsyncClient(headers=headers, timeout=timeout, event_hooks={"response": [note_refusal]})
        async with (
            client,
            streamable_http_client(url, http_client=client, max_sse_event_size=limits.REPLY_BYTES) as streams,
        ):
            yield streams

    try:
        return _tools(transport(), url.partition("?")[0], timeout)
    except SturdyError as error:
        said = f" Its last answer was {refusals[-1]}. A key goes in `headers`." if refusals else ""
        raise SturdyError(f"{error}{said}") from None


def _tools(transport: Any, name: str, timeout: float) -> list[Json]:
    subject = f"The MCP server `{clip(name, 200)}`"
    logging.getLogger("mcp").setLevel(logging.CRITICAL)  # its tracebacks would bury our one line
    try:
        tools = asyncio.run(asyncio.wait_for(_every_page(transport), timeout))
    except asyncio.TimeoutError:
        raise SturdyError(f"{subject} did not list its tools within the `timeout` of {timeout:g} s.") from None
    except Exception as error:
        while inner := getattr(error, "exceptions", None):
            error = inner[0]
        raise SturdyError(f"{subject} failed ({one_line(str(error), 300) or type(error).__name__}).") from None
    if not tools:
        raise SturdyError(f"{subject} lists no tools.")
    return tools


async def _every_page(transport: Any) -> list[Json]:
    tools: list[Json] = []
    cursor = None
    async with Client(transport) as client:
        for _ in range(limits.TOOL_PAGES):
            page = await client.list_tools(cursor=cursor)
            tools += (tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in page.tools)
            if (cursor := page.next_cursor) is None:  # an empty string is a cursor too
                return tools
    raise ValueError(f"its list does not end within the limit of {limits.TOOL_PAGES:,} pages")
