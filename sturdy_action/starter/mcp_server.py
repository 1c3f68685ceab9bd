"""Reaches an MCP server with the official client, in each way that it may speak, and asks for its tools."""

import asyncio
import contextlib
import functools
import logging
import ssl
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from typing import Any, Literal

import anyio
import httpx2
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from sturdy_action.core import Json, SturdyError, clip, limits, one_line
from sturdy_action.core.http import certificate_advice, trusted_certificates
from sturdy_action.process import Workplace, tail

from .mcp_config import Address, Program
from .mcp_listing import Listing

_MAY_SPEAK_SSE = (400, 404, 405)
_WANTS_A_KEY = (401, 403)


class _Try:
    """One connection, and how far it came. `auto` opens with `server/discover`, and `legacy` with `initialize`."""

    def __init__(self, mode: Literal["auto", "legacy"], timeout: float) -> None:
        self.listing = Listing()
        self.error: BaseException | None = None
        self.is_connected = False
        # The server's last answer over HTTP, if that was an error.
        self.status = 0
        self.body = ""
        self._mode = mode
        self._timeout = timeout
        self._page: Json = {}

    def run(self, transport: Any) -> "_Try":
        logging.getLogger("mcp").setLevel(logging.CRITICAL)  # its tracebacks would bury our one line
        try:
            asyncio.run(self._list(transport))
        except Exception as error:
            while inner := getattr(error, "exceptions", None):
                error = inner[0]
            # A server that stumbles as the connection closes has still given its list.
            self.error = None if self.listing.is_whole else error
        return self

    @property
    def failure(self) -> str:
        if isinstance(self.error, TimeoutError):
            return f"did not list its tools within the `timeout` of {self._timeout:g} s."
        return f"failed ({one_line(str(self.error), 300) or type(self.error).__name__})."

    async def note_answer(self, response: httpx2.Response, methods: tuple[str, ...]) -> None:
        if response.request.method in methods:
            self.status = response.status_code if response.is_error else 0
            self.body = (await response.aread()).decode(errors="replace") if response.is_error else ""

    async def _list(self, transport: Any) -> None:
        with anyio.fail_after(self._timeout):
            async with Client(transport, mode=self._mode, middleware=[self._take_page]) as client:
                self.is_connected = True
                while not self.listing.is_whole:
                    self.listing.add(await self._next_page(client))

    async def _next_page(self, client: Client) -> Json:
        cursor = self.listing.cursor
        try:
            await client.list_tools(cursor=cursor)
        except MCPError as error:
            if self.status or error.code == types.CONNECTION_CLOSED:
                raise
            if cursor == "":
                self.listing.warnings.append("refuses its own empty cursor, which was taken for the end of its list.")
                return {}
            if cursor is None and error.code == types.METHOD_NOT_FOUND:  # it may have only prompts or resources
                return {}
            raise
        return self._page

    async def _take_page(self, message: Any, call_next: Any) -> Any:
        """Keeps the tools from the client, which would refuse a whole page for one odd tool."""
        result = await call_next(message)
        if message.method != "tools/list":
            return result
        self._page = result
        return {**result, "tools": [], "nextCursor": None}


def subject(server: Program | Address) -> str:
    return f"The MCP server `{clip(server.name, 200)}`"


def _negotiated(attempt: Callable[[_Try], _Try], timeout: float) -> _Try:
    """The older handshake goes first. The probe kills some older servers, and one at an address then stays down."""
    first = attempt(_Try("legacy", timeout))
    # An error may be about what only the newer protocol can carry, such as an `outputSchema` that is a list.
    if first.is_connected and not isinstance(first.error, MCPError):
        return first
    second = attempt(_Try("auto", timeout))
    return second if second.is_connected else first


def list_program(server: Program, workplace: Workplace, timeout: float) -> Listing:
    output: dict[_Try, str] = {}

    def attempt(each: _Try) -> _Try:
        environ = {**workplace._replace(folder=server.folder).environment(), **server.env}
        parameters = StdioServerParameters(command=server.command, args=server.args, env=environ, cwd=server.folder)
        with tempfile.TemporaryFile("a+b") as log:
            try:
                return each.run(stdio_client(parameters, errlog=log))  # type: ignore[arg-type]
            finally:
                workplace.processes.end()
                output[each] = tail(log)

    done = _negotiated(attempt, timeout)
    last_words = f" Its last output: {output[done] or '(none)'}"
    if isinstance(done.error, FileNotFoundError):
        last_words = " Install it, or correct `command`. Its arguments go in `args`."
    if done.error:
        raise SturdyError(f"{subject(server)} {done.failure}{last_words}")
    done.listing.last_words = last_words
    return done.listing


def list_address(server: Address, environ: Mapping[str, str], timeout: float) -> Listing:
    trust = trusted_certificates(environ)

    def client(each: _Try, *methods: str) -> httpx2.AsyncClient:
        hooks: Any = {"response": [functools.partial(each.note_answer, methods=methods)]}
        return httpx2.AsyncClient(headers=server.headers, timeout=None, verify=trust, event_hooks=hooks)

    @contextlib.asynccontextmanager
    async def streamable(each: _Try) -> AsyncIterator[Any]:
        async with (
            client(each, "POST") as http,
            streamable_http_client(server.url, http_client=http, max_sse_event_size=limits.REPLY_BYTES) as streams,
        ):
            yield streams

    def by_sse() -> _Try:
        each = _Try("legacy", timeout)

        def http(*_: Any, **__: Any) -> httpx2.AsyncClient:
            return client(each, "GET", "POST")

        return each.run(sse_client(server.url, httpx_client_factory=http, max_sse_event_size=limits.REPLY_BYTES))

    done = by_sse() if server.is_sse else _negotiated(lambda each: each.run(streamable(each)), timeout)
    if not (server.is_sse or done.is_connected) and done.status in _MAY_SPEAK_SSE:
        older = by_sse()
        if older.is_connected or older.status in _WANTS_A_KEY:
            done = older
    if done.error:
        raise SturdyError(f"{subject(server)} {_http_failure(done, environ)}")
    return done.listing


def _http_failure(done: _Try, environ: Mapping[str, str]) -> str:
    for cause in _causes(done.error):
        if isinstance(cause, ssl.SSLCertVerificationError):
            why = one_line(cause.verify_message).rstrip(".")
            return f"has a certificate that was not accepted ({why}). {certificate_advice(environ)}"
    if not done.status:
        return done.failure
    answer = f"HTTP {done.status}: {one_line(done.body, 200)}".rstrip(": .")
    if done.status in _WANTS_A_KEY:
        return f"answered {answer}. A key goes in `headers`."
    advice = " Check the address, which often ends in `/mcp` or `/sse`." if done.status in (404, 405) else ""
    return f"answered {answer}.{advice}"


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__
