"""Lets a command in any language reach its trial's recorder, by HTTP on loopback."""

import contextlib
import http.server
import json
import secrets
import threading
from collections.abc import Iterator
from typing import Any

from sturdy_action.core import JsonError, SturdyError, limits, parse_within_limits
from sturdy_action.files import decode
from sturdy_action.formats import read_call
from sturdy_action.trial import OutOfStepsError, Recorder

_SECONDS_FOR_A_REQUEST = 30


class ToolServer:
    """One server for all trials. Each gets a secret address of its own, which ends with it."""

    def __init__(self) -> None:
        self._recorders: dict[str, Recorder] = {}
        self._lock = threading.Lock()
        self._server: Any = None

    @contextlib.contextmanager
    def address_of(self, recorder: Recorder) -> Iterator[str]:
        with self._lock:
            self._server = self._server or self._start()
        path = f"/{secrets.token_urlsafe(24)}"
        self._recorders[path] = recorder
        try:
            yield f"http://127.0.0.1:{self._server.server_port}{path}"
        finally:
            del self._recorders[path]

    def _respond(self, path: str, body: bytes) -> tuple[int, Any]:
        if (recorder := self._recorders.get(path)) is None:
            return 404, {"error": "No trial has this address. Use the `tool_url` of the current request."}
        try:
            written = parse_within_limits(decode(body, "the body"), unique_keys=False)
        except (JsonError, SturdyError):
            written = None
        if not isinstance(written, dict):
            return 400, {"error": 'Send JSON, as in {"name": "lookup_order", "arguments": {"order": "A100"}}.'}
        try:
            return 200, recorder.call(read_call(written))
        except OutOfStepsError:
            return 410, {"error": "The trial is over: the agent did not finish."}

    def _start(self) -> Any:
        respond = self._respond

        class Handler(http.server.BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True
            timeout = _SECONDS_FOR_A_REQUEST

            def do_POST(self) -> None:
                with contextlib.suppress(OSError):  # the agent may have been ended
                    body = _read_body(self.headers, self.rfile)
                    too_large = 413, {"error": f"Send at most {limits.REPLY_BYTES // limits.MEGABYTE} MB."}
                    status, value = too_large if body is None else respond(self.path, body)
                    content = json.dumps(value, ensure_ascii=False).encode()
                    self.send_response(status)
                    self.send_header("Content-Type", "application/json; charset=utf-8")
                    self.send_header("Content-Length", str(len(content)))
                    self.send_header("Connection", "close")
                    self.end_headers()
                    self.wfile.write(content)

            def log_message(self, *_: Any) -> None:
                pass

        class Server(http.server.ThreadingHTTPServer):
            request_queue_size = 512

            def handle_error(self, *_: Any) -> None:
                """A dropped connection is the agent's affair, and no reason for a traceback."""

        server = Server(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        return server

    def close(self) -> None:
        if self._server:
            self._server.shutdown()
            self._server.server_close()


def _read_body(headers: Any, stream: Any) -> bytes | None:
    """None if it is over the limit. Node's `http` and others send chunks unless they are given a length."""
    if "chunked" not in headers.get("Transfer-Encoding", "").lower():
        length = int(headers.get("Content-Length") or 0)
        return bytes(stream.read(length)) if 0 <= length <= limits.REPLY_BYTES else None
    body = b""
    while length := int(stream.readline(100).partition(b";")[0], 16):
        if not 0 < length <= limits.REPLY_BYTES - len(body):
            return None
        body += stream.read(length + 2)[:length]
    stream.readline(100)
    return body
