"""POSTs to an endpoint, and waits out its bad moments."""

import json
import random
import threading
import time
from collections.abc import Callable
from typing import Any

from sturdy_action.core import VERSION, JsonError, SturdyError, clip, limits, one_line, parse_json
from sturdy_action.core.http import exchange, without_netrc
from sturdy_action.core.lazy import futures, requests, urllib3
from sturdy_action.core.waiting import wait_for_any
from sturdy_action.model import TOO_MUCH_OUTPUT, Failure, too_slow
from sturdy_action.settings import Settings

from .errors import NO_CONNECTION, Refusal, refusal_in
from .pace import LONGEST_WAIT, Pace, pace_of

_LONGEST_TOP_UP = 2
_OUTAGES_IN_A_ROW = 3
# Most rate limits are by the minute.
_SECONDS_OF_PATIENCE = 75


class NoAnswerError(Exception):
    """This case got no usable answer. The others may."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.message)
        self.failure = failure


class Transport:
    def __init__(
        self,
        url: str,
        headers: dict[str, str],
        settings: Settings,
        on_wait: Callable[[float, str], None],
        is_model: bool,
    ) -> None:
        """Unless `is_model`, the service is the agent itself, so being slow is its own failure and not an outage."""
        self.shown_url = clip(url.partition("?")[0], 200)
        self._url = url
        self._headers = {"Content-Type": "application/json", "User-Agent": f"sturdy-action/{VERSION}", **headers}
        self._timeout, self._retries = settings.timeout, settings.retries
        self._on_wait = on_wait
        self._is_model = is_model
        self._pace = pace_of(url)
        self._local = threading.local()
        self._closed: futures.Future[Any] = futures.Future()
        self._outages = 0
        self._last_error = ""

    def post(self, body: dict[str, Any]) -> tuple[Any, float]:
        """The answer, or a `Refusal` that no further try can change; and the seconds that the last try took."""
        data, pace = json.dumps(body).encode(), self._pace
        failures, limited, progress = 0, 0, pace.progress
        while not self._is_over():
            answer, seconds = self._try(data, pace)
            if not isinstance(answer, Refusal) or not answer.may_pass:
                self._outages = 0
                return answer, seconds
            wait = answer.asked_wait
            if answer.status == 429:
                # While others are answered, this request is only waiting for its turn.
                limited, progress = (limited + 1 if pace.progress == progress else 1), pace.progress
                is_lost = pace.seconds_refused > _SECONDS_OF_PATIENCE + self._retries * (wait or 0)
                is_lost |= limited > self._retries and (wait is not None or not self._retries)
            else:
                failures += 1
                is_lost = failures > self._retries
            if is_lost or (wait or 0) > LONGEST_WAIT:
                self._outages += 1
                break
            if answer.status != 429:
                wait = min(30, 0.25 * 2**failures) * random.uniform(0.75, 1.25) if wait is None else wait
                self._on_wait(wait, self._last_error)
                wait_for_any([self._closed], wait)
            if (tries := limited if answer.status == 429 else failures) > 1 and answer.asked_wait:
                # A wait that has proved too short would spend every try in a moment.
                wait_for_any([self._closed], max(0, min(_LONGEST_TOP_UP, 0.125 * 2**tries) - answer.asked_wait))
        message = f"{self.shown_url} is down or overloaded ({self._last_error}). Run again later."
        raise NoAnswerError(Failure("outage", message))

    def _is_over(self) -> bool:
        """Once the endpoint is plainly down, the other cases need not each wait to learn it."""
        return self._outages >= _OUTAGES_IN_A_ROW or self._closed.done()

    def _try(self, data: bytes, pace: Pace) -> tuple[Any, float]:
        pace.enter(self._is_over)
        started = time.perf_counter()
        try:
            answer = self._send(data)
            if not isinstance(answer, Refusal) or not answer.may_pass:
                pace.answered()
            elif answer.status == 429 and self._retries and (answer.asked_wait or 0) <= LONGEST_WAIT:
                self._on_wait(pace.refused(answer.asked_wait), f"the rate limit is reached ({answer})")
            return answer, time.perf_counter() - started
        finally:
            pace.leave()

    def _send(self, data: bytes) -> Any:
        if self._is_over():
            return NO_CONNECTION
        session = vars(self._local).pop("session", None) or without_netrc(self._url)
        request = {"method": "POST", "url": self._url, "data": data, "headers": self._headers, "timeout": self._timeout}
        try:
            response, content = exchange(session, request, limits.AGENT_OUTPUT_BYTES, self._timeout, [self._closed])
        except (requests.RequestException, urllib3.exceptions.HTTPError, TimeoutError, UnicodeError) as error:
            self._last_error = self._connection_error(error)
            return NO_CONNECTION
        self._local.session = session
        if content is None:
            raise NoAnswerError(TOO_MUCH_OUTPUT)
        text = content.decode("utf-8-sig", errors="replace")
        if refusal := refusal_in(response.status_code, response.headers, text, is_model=self._is_model):
            self._last_error = str(refusal)
            return refusal
        try:
            return parse_json(text)
        except JsonError:
            message = f"expected JSON from the endpoint, got: {one_line(text, 300) or 'no body'}"
            raise NoAnswerError(Failure("unknown_format" if self._is_model else "malformed", message)) from None

    def _connection_error(self, error: Exception) -> str:
        if isinstance(error, ValueError):
            fix = "Check `endpoint`, and the key and `headers` for odd characters."
            raise SturdyError(f"`{self.shown_url}` cannot be asked. {fix}")
        if isinstance(error, (requests.ReadTimeout, urllib3.exceptions.ReadTimeoutError, TimeoutError)):
            if not self._is_model:
                raise NoAnswerError(too_slow(self._timeout))
            return f"no answer within the `timeout` of {self._timeout:g} s"
        if isinstance(error, requests.exceptions.SSLError):
            return "its certificate was not accepted; set `REQUESTS_CA_BUNDLE` for a private one"
        if isinstance(error, requests.exceptions.ProxyError):
            return "its proxy cannot be reached, or refuses; check the `*_proxy` variables"
        return "the connection was refused or dropped"

    def close(self) -> None:
        if not self._closed.done():
            self._closed.set_result(None)
        self._pace = Pace()  # a later run starts afresh
