"""A small client for GitHub's REST API, with timeouts and bounded retries, and what its errors mean to a user."""

import contextlib
import json
import re
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import urljoin, urlsplit

from sturdy_action.core import VERSION, JsonError, SturdyError, limits, one_line, parse_json
from sturdy_action.core.http import exchange, retry_after, without_netrc
from sturdy_action.core.lazy import requests, urllib3

from .runner import Event

TRIES = 4
_LONGEST_WAIT = 90
_MOST_PAGES = 200
_MOST_REDIRECTS = 3


class ApiError(Exception):
    """A request that failed. `status` is 0 if no answer came."""

    def __init__(self, status: int, message: str, *, rate_limited: bool = False) -> None:
        super().__init__(f"HTTP {status}: {message}" if status else message)
        self.status = status
        self.rate_limited = rate_limited
        self.may_have_worked = status == 0 or status >= 500


class _NotSentError(ApiError):
    """Our own set-up is at fault, and the message says how."""

    def __init__(self, message: str) -> None:
        super().__init__(0, message)
        self.may_have_worked = False


class Answer(NamedTuple):
    status: int
    headers: Mapping[str, str]
    content: bytes
    next_page: str | None

    def json(self) -> Any:
        try:
            return parse_json(self.content.decode(errors="replace"), unique_keys=False)
        except JsonError:
            return None


class Client:
    def __init__(
        self, event: Event, token: str, *, sleep: Callable[[float], None] = time.sleep, timeout: float = 30
    ) -> None:
        self.event = event
        self.repository_path = f"/repos/{event.repository}"
        self.token = token
        self._sleep = sleep
        self._timeout = timeout
        self._sessions: dict[str, requests.Session] = {}

    def request(self, method: str, path: str, body: Any = None, *, repeatable: bool = True) -> Answer:
        """Sends a request, with retries. Unless `repeatable`, one that may have taken effect is not sent again."""
        if not self.event.api_url:
            raise ApiError(400, "`GITHUB_API_URL` is not set")
        url = self.event.api_url + path if path.startswith("/") else path
        attempt = 0
        while True:
            attempt += 1
            try:
                answer = self._follow(method, url, body)
            except ApiError as failure:
                error, asked_wait = failure, None
            else:
                if answer.status < 300:
                    return answer
                error, asked_wait = _error_in(answer)
            worth_retrying = error.rate_limited or (error.may_have_worked and repeatable)
            if not worth_retrying or attempt == TRIES or (asked_wait or 0) > _LONGEST_WAIT:
                raise error
            self.pause(attempt, asked_wait)

    def pause(self, attempt: int, seconds: float | None = None) -> None:
        self._sleep(0.5 * 2**attempt if seconds is None else seconds)

    def items(self, path: str, key: str | None = None) -> Iterator[dict[str, Any]]:
        """Every item of a list, page by page. Only `Link` says whether there is more."""
        url = f"{path}{'&' if '?' in path else '?'}per_page=100"
        for _ in range(_MOST_PAGES):
            answer = self.request("GET", url)
            page = answer.json()
            if key and isinstance(page, dict):
                page = page.get(key)
            if not isinstance(page, list):
                raise ApiError(answer.status, "the answer is not the list that was asked for")
            yield from (item for item in page if isinstance(item, dict))
            if answer.next_page is None:
                return
            url = answer.next_page
        raise ApiError(answer.status, f"the list does not end within {_MOST_PAGES} pages")

    def _follow(self, method: str, url: str, body: Any) -> Answer:
        for _ in range(_MOST_REDIRECTS):
            answer = self._send(method, url, body)
            if answer.status not in (301, 302, 307, 308) or "Location" not in answer.headers:
                break
            url = urljoin(url, answer.headers["Location"])
        return answer

    def _send(self, method: str, url: str, body: Any) -> Answer:
        scheme, host = urlsplit(url)[:2]
        headers = {
            "Accept": "application/vnd.github+json",
            "Content-Type": "application/json",
            "User-Agent": f"sturdy-action/{VERSION}",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        if self.token and (scheme, host) == urlsplit(self.event.api_url)[:2]:  # downloads are on other hosts
            headers["Authorization"] = f"Bearer {self.token}"
        if host not in self._sessions:
            try:
                self._sessions[host] = without_netrc(url)
            except SturdyError as error:
                raise _NotSentError(str(error)) from None
        data = None if body is None else json.dumps(body)
        request = {"method": method, "url": url, "data": data, "headers": headers, "timeout": self._timeout}
        try:
            response, content = exchange(self._sessions[host], request, limits.ARTIFACT_BYTES, 10 * self._timeout)
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            del self._sessions[host]
            timed_out = isinstance(error, (requests.Timeout, TimeoutError, urllib3.exceptions.ReadTimeoutError))
            raise ApiError(0, "no answer came in time" if timed_out else "the connection failed") from None
        if content is None:
            raise ApiError(413, f"the answer is over the limit of {limits.ARTIFACT_BYTES // limits.MEGABYTE} MB")
        return Answer(response.status_code, response.headers, content, response.links.get("next", {}).get("url"))


def _error_in(answer: Answer) -> tuple[ApiError, float | None]:
    """The error in an answer, and the seconds to wait if it says."""
    body = answer.json()
    message = str(body.get("message", "")) if isinstance(body, dict) else ""
    with contextlib.suppress(LookupError, TypeError):
        message += f" ({body['errors'][0]['message']})"
    wait = retry_after(answer.headers)
    is_spent = answer.headers.get("x-ratelimit-remaining") == "0"
    is_limit = answer.status == 429 or (
        answer.status == 403 and ("Retry-After" in answer.headers or is_spent or "rate limit" in message.lower())
    )
    if is_limit and wait is None:
        reset = answer.headers.get("x-ratelimit-reset", "")
        wait = max(0.0, int(reset) - time.time()) + 1 if is_spent and reset.isdecimal() else 60
    return ApiError(answer.status, one_line(message, 200).rstrip(".") or "no message", rate_limited=is_limit), wait


def explain(error: ApiError, client: Client, permission: str) -> str:
    """Says which kind of refusal an error is, and its cure. `permission` is what the request needs."""
    if isinstance(error, _NotSentError):
        return str(error)
    if error.rate_limited:
        return f"GitHub's rate limit is used up ({error}). Run again later."
    if error.may_have_worked:
        return f"GitHub did not answer ({error}). Run again later."
    if error.status not in (401, 403, 404):
        return f"GitHub refused the request ({error})."
    if not client.token:
        return f"`github-token` is empty ({error}), as a secret is for a fork or Dependabot. Leave the input out."
    if error.status == 401:
        return f"GitHub does not accept the token ({error}). Check the `github-token` input."
    for words, cause, cure in (
        (r"\blocked", "The conversation is locked", "Unlock it, or read the job summary."),
        ("archived", "The repository is archived", "Read the job summary."),
        ("SAML", "The token is not authorised for single sign-on", "Authorise it for the organisation."),
        ("personal access token", "The token lacks a permission", f"Grant it `{permission}` on this repository."),
    ):
        if re.search(words, str(error)):
            return f"{cause} ({error}). {cure}"
    if client.event.from_fork and permission.endswith("write"):
        return (
            f"A fork's pull request has a read-only token ({error}). The job summary has the report; "
            "to comment too, add the `workflow_run` workflow from docs/guides/forks.md."
        )
    if error.status == 403 and "not accessible" not in str(error):
        return f"GitHub, or a proxy in front of it, forbids the request ({error})."
    block = "\n".join(f"  {line}" for line in dict.fromkeys(("contents: read", "pull-requests: write", permission)))
    return (
        f"The token lacks a permission ({error}). Grant it to the App if the token is an App's, or else add to the "
        f"job:\npermissions:\n{block}"
    )
