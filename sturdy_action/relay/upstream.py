"""Passes a request on to the true upstream, and its answer back as it comes."""

import contextlib
import socket
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

import requests
import urllib3

from sturdy_action.core import limits
from sturdy_action.core.http import trusted_certificates
from sturdy_action.providers.errors import refusal_in
from sturdy_action.providers.pace import LONGEST_WAIT, Pace, pace_of

from .loopback import Incoming

# They speak of one connection, or of an encoding that the relay undoes.
_NOT_PASSED_ON = frozenset(
    "host connection keep-alive proxy-connection proxy-authorization te trailer transfer-encoding upgrade expect "
    "content-length accept-encoding".split()
)
_NOT_SENT = (
    urllib3.exceptions.ProxySchemeUnknown,
    urllib3.exceptions.ConnectTimeoutError,
    urllib3.exceptions.SSLError,
    urllib3.exceptions.ProxyError,
)
# The agent's own client does the retrying.
_REDIRECTS_ONLY = urllib3.Retry(None, connect=0, read=0, other=0, redirect=5, respect_retry_after_header=False)
_TIMEOUT = urllib3.Timeout(connect=10, read=None)
_CONNECTIONS_KEPT = 512
# Tells our worker to send the request itself. Its client may have a certificate or a proxy that the relay lacks.
UNSENT_HEADER = "X-Sturdy-Unsent"


class Answer(NamedTuple):
    status: int
    media_type: str
    content: bytes
    headers: tuple[tuple[str, str], ...]


class NoAnswer(NamedTuple):
    """Nothing to keep."""

    # Empty if the agent did get an answer.
    outage: str
    # Whether the request never left, so that the agent had better send it itself.
    is_unsent: bool = False


class Upstreams:
    """The connections of one relay."""

    def __init__(self, environ: Mapping[str, str], on_wait: Callable[[float, str], None]) -> None:
        self._environ = environ
        self._on_wait = on_wait
        self._lock = threading.Lock()
        self._by_origin: dict[str, tuple[urllib3.PoolManager, Pace]] = {}
        self._is_closed = False

    def pass_on(self, incoming: Incoming, url: str, body: bytes, *, holds: bool = False) -> Answer | NoAnswer:
        """If it `holds` the answer, the caller must send an `Answer` itself."""
        try:
            pool, pace = self._connections(url)
        except urllib3.exceptions.ProxySchemeUnknown as error:  # such as SOCKS, which the agent's own client may speak
            return _unreachable(incoming, url, error)
        headers = urllib3.HTTPHeaderDict(_passed_on(incoming.headers.items()))
        pace.enter(lambda: self._is_closed)
        try:
            options = {"retries": _REDIRECTS_ONLY, "timeout": _TIMEOUT, "preload_content": False}
            response = pool.urlopen(incoming.command, url, body=body or None, headers=headers, **options)  # type: ignore[arg-type]
            answer = _whole(response) if holds else _hand_back(response, incoming)
            heard = self._heard(answer, response.headers, pace)
            if holds and isinstance(answer, Answer) and heard is not answer:
                incoming.send_whole(answer.status, answer.headers, answer.content)
            return heard
        except urllib3.exceptions.HTTPError as error:
            return _unreachable(incoming, url, getattr(error, "reason", error))
        finally:
            pace.leave()

    def _heard(self, answer: Answer | NoAnswer, headers: Mapping[str, str], pace: Pace) -> Answer | NoAnswer:
        """Tells the pace how the request fared. An answer that says to try again is not one to keep."""
        refusal = None
        if isinstance(answer, Answer) and answer.status >= 400:
            refusal = refusal_in(answer.status, headers, answer.content.decode(errors="replace"), is_model=True)
        if not refusal or not refusal.is_outage or refusal.is_a_result:
            pace.answered()
            return answer
        if refusal.status == 429 and refusal.may_pass and (refusal.asked_wait or 0) <= LONGEST_WAIT:
            self._on_wait(pace.refused(refusal.asked_wait), f"the rate limit is reached ({refusal})")
        return NoAnswer(str(refusal))

    def tunnel(self, incoming: Incoming, url: str) -> None:
        """Joins a WebSocket to its upstream, unseen."""
        incoming.close_connection = True
        parts = urlsplit(url)
        is_secure = parts.scheme == "https"
        with contextlib.ExitStack() as cleanup:
            far = cleanup.enter_context(
                socket.create_connection((parts.hostname, parts.port or (443 if is_secure else 80)))
            )
            if is_secure:
                trust = trusted_certificates(self._environ)
                far = cleanup.enter_context(trust.wrap_socket(far, server_hostname=parts.hostname))
            target = f"{parts.path}?{parts.query}".removesuffix("?")
            headers = [f"{name}: {value}" for name, value in incoming.headers.items() if name.lower() != "host"]
            far.sendall("\r\n".join([f"GET {target} HTTP/1.1", f"Host: {parts.netloc}", *headers, "\r\n"]).encode())
            threading.Thread(target=_pour, args=(incoming.connection, far), daemon=True).start()
            _pour(far, incoming.connection)

    def _connections(self, url: str) -> tuple[urllib3.PoolManager, Pace]:
        origin = "/".join(url.split("/")[:3])
        with self._lock:
            if origin not in self._by_origin:
                self._by_origin[origin] = self._pool_for(origin), pace_of(origin)
            return self._by_origin[origin]

    def _pool_for(self, origin: str) -> urllib3.PoolManager:
        trust = trusted_certificates(self._environ) if origin.startswith("https:") else None
        proxy = requests.utils.select_proxy(origin, requests.utils.get_environ_proxies(origin))
        if not proxy:
            return urllib3.PoolManager(maxsize=_CONNECTIONS_KEPT, ssl_context=trust)
        proxy = proxy if "://" in proxy else f"http://{proxy}"
        login = requests.adapters.HTTPAdapter().proxy_headers(proxy)
        return urllib3.ProxyManager(proxy, proxy_headers=login, maxsize=_CONNECTIONS_KEPT, ssl_context=trust)

    def close(self) -> None:
        self._is_closed = True
        with self._lock:
            for pool, _ in self._by_origin.values():
                pool.clear()
            self._by_origin.clear()


def _passed_on(headers: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    return [(name, value) for name, value in headers if name.lower() not in _NOT_PASSED_ON]


def _answer_of(response: urllib3.BaseHTTPResponse, content: bytes) -> Answer:
    headers = [pair for pair in _passed_on(response.headers.items()) if pair[0].lower() != "content-encoding"]
    media_type = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    return Answer(response.status, media_type, content, tuple(headers))


def _whole(response: urllib3.BaseHTTPResponse) -> Answer:
    content = response.read(limits.EXCHANGE_BYTES + 1, decode_content=True)
    if len(content) > limits.EXCHANGE_BYTES:
        raise urllib3.exceptions.HTTPError("the answer is too long")
    response.drain_conn()
    return _answer_of(response, content)


def _hand_back(response: urllib3.BaseHTTPResponse, incoming: Incoming) -> Answer | NoAnswer:
    """Reads to the end even if the agent has hung up, so that a replay has the whole answer."""
    headers = _answer_of(response, b"").headers
    if response.length_remaining == 0:
        response.drain_conn()
        incoming.send_whole(response.status, headers, b"")
        return _answer_of(response, b"")
    incoming.begin(response.status, [*headers, ("Transfer-Encoding", "chunked")])
    content = bytearray()
    try:
        while chunk := response.read1(65536, decode_content=True):
            incoming.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
            if len(content) <= limits.EXCHANGE_BYTES:
                content += chunk
    except urllib3.exceptions.HTTPError:
        incoming.close_connection = True
        return NoAnswer("its answer broke off")
    incoming.write(b"0\r\n\r\n")
    response.release_conn()
    if len(content) > limits.EXCHANGE_BYTES:
        return NoAnswer("")
    return _answer_of(response, bytes(content))


def _unreachable(incoming: Incoming, url: str, reason: object) -> NoAnswer:
    is_unsent = isinstance(reason, _NOT_SENT)
    what = "its certificate was not accepted" if isinstance(reason, urllib3.exceptions.SSLError) else "no connection"
    message = f"the relay of sturdy-action cannot reach {urlsplit(url).netloc}: {what}"
    incoming.send_json(502, {"error": {"message": message}}, [(UNSENT_HEADER, "1")] if is_unsent else [])
    return NoAnswer(message, is_unsent)


def _pour(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_RDWR)
