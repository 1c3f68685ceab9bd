"""An HTTP server on loopback, for an agent's process to reach."""

import contextlib
import http.server
import json
import selectors
import socket
import socketserver
import sys
import threading
from collections.abc import Callable, Iterable
from typing import Any

from sturdy_action.core import limits

_SECONDS_IDLE = 600


class Incoming(http.server.BaseHTTPRequestHandler):
    """One connection, and the request that it is at."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = _SECONDS_IDLE
    server: "Loopback"

    def serve(self) -> None:
        self._before_the_answer: Callable[[], None] = lambda: None
        self.server.respond(self)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_HEAD = do_OPTIONS = serve  # noqa: N815

    def read_body(self, most: int) -> bytes | None:
        """The body. One of over `most` bytes is refused, and gives None."""
        body = self._chunks(most) if "chunked" in self.headers.get("Transfer-Encoding", "").lower() else self._all(most)
        if body is None:
            self.close_connection = True
            self.send_json(413, {"error": f"Send at most {most // limits.MEGABYTE} MB."})
        return body

    def _all(self, most: int) -> bytes | None:
        length = int(self.headers.get("Content-Length") or 0)
        return self.rfile.read(length) if 0 <= length <= most else None

    def _chunks(self, most: int) -> bytes | None:
        """Node's `http` and others send chunks unless they are given a length."""
        body = b""
        while length := int(self.rfile.readline(100).partition(b";")[0], 16):
            if not 0 < length <= most - len(body):
                return None
            body += self.rfile.read(length + 2)[:length]
        self.rfile.readline(100)
        return body

    def watch_for_giving_up(self) -> Callable[[], bool]:
        """Gives a test of whether the agent has hung up on this request before its answer began."""
        hung_up: list[bool] = []
        self._before_the_answer = lambda: hung_up.append(self._has_hung_up())
        return lambda: hung_up[0] if hung_up else self._has_hung_up()

    def _has_hung_up(self) -> bool:
        try:
            with selectors.DefaultSelector() as selector:
                selector.register(self.connection, selectors.EVENT_READ)
                return bool(selector.select(0)) and not self.connection.recv(1, socket.MSG_PEEK)
        except (OSError, ValueError):
            return True

    def send_json(self, status: int, value: Any, headers: Iterable[tuple[str, str]] = ()) -> None:
        content = json.dumps(value, ensure_ascii=False).encode()
        self.send_whole(status, [("Content-Type", "application/json; charset=utf-8"), *headers], content)

    def send_whole(self, status: int, headers: Iterable[tuple[str, str]], content: bytes) -> None:
        self.begin(status, [*headers, ("Content-Length", str(len(content)))])
        if self.command != "HEAD":
            self.write(content)

    def begin(self, status: int, headers: Iterable[tuple[str, str]]) -> None:
        self._before_the_answer()
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        with contextlib.suppress(OSError):
            self.end_headers()

    def write(self, content: bytes) -> None:
        with contextlib.suppress(OSError):  # the agent may have hung up, or been ended
            self.wfile.write(content)

    def log_message(self, *_: Any) -> None:
        pass


class Loopback(socketserver.ThreadingTCPServer):
    """Serves from when it is made until it is closed, with a thread for each connection."""

    daemon_threads = True
    request_queue_size = 512

    def __init__(self, respond: Callable[[Incoming], None]) -> None:
        super().__init__(("127.0.0.1", 0), Incoming)
        self.respond = respond
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A dropped connection or a garbled length is the agent's affair, and no reason for a traceback."""
        if not isinstance(sys.exc_info()[1], OSError | ValueError):
            super().handle_error(request, client_address)

    def close(self) -> None:
        self.shutdown()
        self.server_close()
