"""What the clients for GitHub and for endpoints share."""

import contextlib
import email.utils
import os
import time
from collections.abc import Mapping

from .errors import SturdyError
from .lazy import requests


def without_netrc(url: str) -> "requests.Session":
    """A session with the environment's proxies and certificates, in which no `.netrc` can replace our key."""
    session = requests.Session()
    found = session.merge_environment_settings(url, {}, None, None, None)
    session.proxies, session.verify = dict(found["proxies"]), found["verify"]
    session.trust_env = False
    if isinstance(session.verify, str) and url.startswith("https:") and not os.path.exists(session.verify):
        variable = "REQUESTS_CA_BUNDLE" if os.environ.get("REQUESTS_CA_BUNDLE") else "CURL_CA_BUNDLE"
        raise SturdyError(
            f"`{variable}` names `{session.verify}`, which is not there. Correct or unset it. The action's container "
            "sees only the workspace: copy the file into it, or use `sturdybench/action/host@v1`."
        )
    return session


def read_body(response: "requests.Response", most: int, deadline: float) -> bytes | None:
    """The body of a streamed response, or None if it is over `most` bytes. A slow drip cannot outlast `deadline`."""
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
    """The seconds that a server asks us to wait, given as a number or as a date."""
    value = headers.get("Retry-After", "").strip()
    if value.replace(".", "", 1).isdecimal():
        return float(value)
    with contextlib.suppress(ValueError, OverflowError):
        return max(0.0, email.utils.parsedate_to_datetime(value).timestamp() - time.time())
    return None
