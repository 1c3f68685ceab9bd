"""An HTTP server on loopback, for the fakes to build on."""

import contextlib
import json
import ssl
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit


class Request(NamedTuple):
    method: str
    path: str
    query: dict
    headers: Any
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Response(NamedTuple):
    status: int
    # Bytes as they are, an iterator of bytes as a stream, anything else as JSON.
    body: Any = b""
    headers: dict | None = None


# In place of a response: close the connection without a word.
DROP = Response(0)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class Server:
    """`handle` takes a `Request` and returns a `Response`."""

    def __init__(self, handle=None):
        self.requests = []
        respond = handle or self.handle
        seen = self.requests

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def serve(self):
                url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
                request = Request(self.command, url.path, dict(parse_qsl(url.query)), self.headers, body)
                seen.append(request)
                status, body, headers = respond(request)
                if not status:
                    self.close_connection = True
                    return
                with contextlib.suppress(ConnectionError):
                    self.send_response(status)
                    for name, value in {"Content-Type": "application/json", **(headers or {})}.items():
                        self.send_header(name, value)
                    self.send_body(body)

            def send_body(self, body):
                if isinstance(body, Iterator):
                    self.send_header("Connection", "close")
                else:
                    body = [body if isinstance(body, bytes) else json.dumps(body).encode()]
                    self.send_header("Content-Length", str(len(body[0])))
                self.end_headers()
                self.wfile.writelines(body)

            do_GET = do_POST = do_PATCH = serve  # noqa: N815

            def log_message(self, *_):
                pass

        self._server = _Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def handle(self, request):
        raise NotImplementedError

    def secured(self, certificate, key):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = self.url.replace("http:", "https:")
        return self

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
