"""What the clients for GitHub, endpoints and MCP servers share."""

from __future__ import annotations

import contextlib
import email.utils
import os
import threading
import time
from collections.abc import Mapping, Sequence
from datetime import timezone
from typing import Any

from .errors import SturdyError
from .lazy import futures, requests, ssl, urllib3
from .waiting import wait_for_any

_CERTIFICATES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


def without_netrc(url: str) -> requests.Session:
    """A session with the environment's proxies and certificates, in which no `.netrc` can replace our key."""
    session = requests.Session()
    found = session.merge_environment_settings(url, {}, None, None, None)
    session.proxies = dict(found["proxies"])
    session.verify = found["verify"]
    session.trust_env = False
    if isinstance(session.verify, str) and url.startswith("https:") and not os.path.exists(session.verify):
        variable = "REQUESTS_CA_BUNDLE" if os.environ.get("REQUESTS_CA_BUNDLE") else "CURL_CA_BUNDLE"
        raise SturdyError(
            f"`{variable}` names `{session.verify}`, which is not there. Correct or unset it. The action's container "
            "sees only the workspace: copy the file into it, or use `sturdybench/action/host@v1`."
        )
    if proxy := requests.utils.select_proxy(url, session.proxies):
        _check_proxy(session, proxy)
    return session


def trusted_certificates(environ: Mapping[str, str]) -> ssl.SSLContext:
    """Whatever certificates the user's own client may trust."""
    context = ssl.create_default_context()
    for path in (requests.utils.DEFAULT_CA_BUNDLE_PATH, *(environ.get(name, "") for name in _CERTIFICATES)):
        _load_certificates(context, path)
    return context


def certificate_advice(environ: Mapping[str, str]) -> str:
    """What to do about a certificate that `trusted_certificates` did not accept."""
    for name in _CERTIFICATES:
        if environ.get(name) and not _load_certificates(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), environ[name]):
            return f"`{name}` names `{environ[name]}`, which is no PEM file of certificates. Correct it."
    return "For a private one, set `REQUESTS_CA_BUNDLE` to the PEM file of its authority."


def _load_certificates(context: ssl.SSLContext, path: str) -> bool:
    with contextlib.suppress(OSError):
        if os.path.isdir(path):
            context.load_verify_locations(capath=path)
            return True
        if os.path.isfile(path):
            context.load_verify_locations(path)
            return True
    return False


def _check_proxy(session: requests.Session, proxy: str) -> None:
    """Its errors would otherwise pass for those of the address or the key."""
    adapter: Any = session.get_adapter("http://")
    try:
        address = proxy if "://" in proxy else f"http://{proxy}"
        session.prepare_request(requests.Request("GET", address))  # which needs a host
        adapter.proxy_manager_for(address)
    except (ValueError, urllib3.exceptions.HTTPError):
        names = (name for name, value in os.environ.items() if name.lower().endswith("_proxy") and value == proxy)
        fix = "Run `pip install PySocks`" if proxy.lower().startswith("socks") else "Write it as `http://host:port`"
        raise SturdyError(
            f"The proxy in `{next(names, 'all_proxy')}` cannot be used. {fix}, or name the host in `no_proxy`."
        ) from None


def exchange(
    session: requests.Session,
    request: Mapping[str, Any],
    most: int,
    seconds: float,
    cancelled: Sequence[futures.Future[Any]] = (),
) -> tuple[requests.Response, bytes | None]:
    """The response and its body, which is None if it is over `most` bytes. Redirects are not followed.

    `requests` limits each read and cannot be interrupted, so it runs on a thread that nobody has to wait for. After a
    `TimeoutError` the session may still be in use.
    """
    answer: futures.Future[tuple[requests.Response, bytes | None]] = futures.Future()
    deadline = time.monotonic() + seconds

    def send() -> None:
        try:
            with session.request(**request, stream=True, allow_redirects=False) as response:
                body = _read_body(response, most, deadline)
            answer.set_result((response, body))
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=send, daemon=True).start()
    wait_for_any([answer, *cancelled], seconds)
    if not answer.done():
        raise TimeoutError
    return answer.result()


def _read_body(response: requests.Response, most: int, deadline: float) -> bytes | None:
    body = bytearray()
    while chunk := response.raw.read1(65536, decode_content=True):
        body += chunk
        if len(body) > most:
            return None
        if time.monotonic() > deadline:
            raise TimeoutError
    response.raw.release_conn()
    return bytes(body)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a server asks us to wait. No wait at all is no advice, since every try would go at once."""
    waits = (_seconds(headers.get("retry-after-ms", "")) / 1000, _seconds(headers.get("Retry-After", "")))
    return next((wait for wait in waits if wait > 0), None)


def _seconds(value: str) -> float:
    """From a number, or until a date."""
    if value.strip().replace(".", "", 1).isdecimal():
        return float(value)
    with contextlib.suppress(ValueError, OverflowError):
        date = email.utils.parsedate_to_datetime(value)
        return date.replace(tzinfo=date.tzinfo or timezone.utc).timestamp() - time.time()  # HTTP means GMT
    return 0
