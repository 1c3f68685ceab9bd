"""POSTs to an endpoint, and waits out its bad moments."""

import contextlib
import json
import random
import threading
import time
from typing import Any

from sturdy_action.core import VERSION, JsonError, SturdyError, clip, limits, one_line, parse_json
from sturdy_action.core.http import exchange, retry_after, without_netrc
from sturdy_action.core.lazy import futures, requests, urllib3
from sturdy_action.core.waiting import wait_for_any
from sturdy_action.model import Failure

from .contract import TOO_MUCH_OUTPUT, too_slow

_BUSY = (408, 409, 425, 429)
_LONGEST_WAIT = 120
_OUTAGES_IN_A_ROW = 3


class NoAnswerError(Exception):
    """This case got no usable answer. The others may."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.message)
        self.failure = failure


class UnauthorizedError(Exception):
    pass


class Transport:
    def __init__(self, url: str, headers: dict[str, str], timeout: float, retries: int, *, is_agent: bool) -> None:
        """`is_agent`: the service is the agent itself, so being slow is its own failure and not an outage."""
        self.shown_url = clip(url.partition("?")[0], 200)
        self._url = url
        self._headers = {"Content-Type": "application/json", "User-Agent": f"sturdy-action/{VERSION}", **headers}
        self._timeout = timeout
        self._retries = retries
        self._is_agent = is_agent
        self._local = threading.local()
        self._closed: futures.Future[Any] = futures.Future()
        self._outages = 0
        self._last_error = ""

    def post(self, body: dict[str, Any]) -> tuple[Any, float]:
        """The answer, and the seconds that its last try took."""
        data = json.dumps(body).encode()
        for attempt in range(self._retries + 1):
            # Once the endpoint is plainly down, the other cases need not each wait to learn it.
            if self._outages >= _OUTAGES_IN_A_ROW or self._closed.done():
                break
            started, asked_wait = time.perf_counter(), None
            try:
                response, content = self._send(data)
            except (requests.RequestException, urllib3.exceptions.HTTPError, TimeoutError) as error:
                self._last_error = self._connection_error(error)
            else:
                if response.status_code < 500 and response.status_code not in _BUSY:
                    self._outages = 0
                    return self._read(response.status_code, content), time.perf_counter() - started
                self._last_error = f"HTTP {response.status_code}: {_said(content)}"
                asked_wait = retry_after(response.headers)
            if attempt == self._retries or (asked_wait or 0) > _LONGEST_WAIT:
                self._outages += 1
                break
            backoff = min(30, 0.5 * 2**attempt) * random.uniform(0.75, 1.25)
            wait_for_any([self._closed], backoff if asked_wait is None else asked_wait)
        message = f"{self.shown_url} is down or overloaded ({self._last_error}). Run again later."
        raise NoAnswerError(Failure("outage", message))

    def _send(self, data: bytes) -> tuple["requests.Response", bytes]:
        session = vars(self._local).pop("session", None) or without_netrc(self._url)
        request = {"method": "POST", "url": self._url, "data": data, "headers": self._headers, "timeout": self._timeout}
        response, content = exchange(session, request, limits.AGENT_OUTPUT_BYTES, self._timeout, [self._closed])
        self._local.session = session
        if content is None:
            raise NoAnswerError(TOO_MUCH_OUTPUT)
        return response, content

    def _connection_error(self, error: Exception) -> str:
        if isinstance(error, ValueError):
            raise SturdyError(f"`{self.shown_url}` cannot be asked. Check `endpoint`, and the key for odd characters.")
        if isinstance(error, (requests.ReadTimeout, urllib3.exceptions.ReadTimeoutError, TimeoutError)):
            if self._is_agent:
                raise NoAnswerError(too_slow(self._timeout))
            return f"no answer within the `timeout` of {self._timeout:g} s"
        if isinstance(error, requests.exceptions.SSLError):
            return "its certificate was not accepted; set `REQUESTS_CA_BUNDLE` for a private one"
        return "the connection was refused or dropped"

    def _read(self, status: int, content: bytes) -> Any:
        if status == 401:
            raise UnauthorizedError(_said(content))
        if status in (403, 404, 405) or 300 <= status < 400:
            fix = "Check `endpoint`, `api`, `model` and what the key may use."
            raise SturdyError(f"`{self.shown_url}` answered HTTP {status}: {_said(content)}. {fix}")
        if status >= 400:
            raise NoAnswerError(Failure("provider_error", f"the endpoint answered HTTP {status}: {_said(content)}"))
        try:
            return parse_json(content.decode("utf-8-sig", errors="replace"))
        except JsonError:
            message = f"expected JSON from the endpoint, got: {_said(content)}"
            raise NoAnswerError(Failure("malformed" if self._is_agent else "unknown_format", message)) from None

    def close(self) -> None:
        if not self._closed.done():
            self._closed.set_result(None)


def _said(content: bytes) -> str:
    text = content.decode(errors="replace")
    with contextlib.suppress(JsonError, LookupError, TypeError):
        text = str(parse_json(text)["error"]["message"])
    return one_line(text, 300).rstrip(".") or "no body"
