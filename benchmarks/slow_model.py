"""A Chat Completions endpoint on loopback that takes its time."""

from __future__ import annotations

import contextlib
import json
import threading
import time
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]


@contextlib.contextmanager
def slow_model(
    reply: Callable[[list[Json]], Json], delay: float, refusal: Callable[[], dict[str, str] | None] = lambda: None
) -> Iterator[str]:
    """Gives its address. `reply` turns a request's messages into the model's. `refusal` gives a 429's headers."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
            headers = refusal()
            body = json.dumps({"choices": [{"message": reply(messages)}]}).encode() if headers is None else b""
            time.sleep(delay if body else 0)
            self.send_response(200 if body else 429)
            for name, value in (headers or {}).items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
