"""One comment for each pull request and name, kept up to date in place."""

from __future__ import annotations

import contextlib
import re
from typing import Any
from urllib.parse import quote, urlencode

from .client import TRIES, ApiError, Client

_DEFAULT_AUTHOR = "github-actions[bot]"


def put_comment(client: Client, number: str, name: str, report: str, *, commit: str, run_id: str) -> str:
    """Post or edit the comment, and say which it was."""
    marker = f"<!-- sturdy-action:{quote(name, safe='', errors='replace').replace('--', '-%2D')[:600]} -->"
    body = {"body": f"{marker}\n<!-- commit {commit or 'unknown'} run {run_id or 0} -->\n{report}"}
    comments, author = f"{client.repository_path}/issues/{number}/comments", ""
    attempt = 0
    while True:
        attempt += 1
        # Anyone can paste the marker, so the author must match too.
        marked = [each for each in client.items(comments) if str(each.get("body")).startswith(marker)]
        author = author or (_own_login(client) if marked else "")
        own = next((each for each in marked if _login(each.get("user")) == author), None)
        try:
            if own is None:
                client.request("POST", comments, body, repeatable=False)
                return "Posted the comment."
            if _is_newer(own, client, number, commit, run_id):
                return "Left the comment alone: it is from a newer run."
            client.request("PATCH", f"{client.repository_path}/issues/comments/{own.get('id')}", body)
        except ApiError as error:
            # Look again: a POST whose answer was lost may have worked, and a comment may have been deleted.
            if attempt == TRIES or not (error.status == 404 if own else error.may_have_worked):
                raise
            client.pause(attempt, 0 if own else None)
        else:
            return "Updated the comment."


def _login(user: Any) -> str:
    return str(user.get("login") or "") if isinstance(user, dict) else ""


def _own_login(client: Client) -> str:
    try:
        return _login(client.request("GET", "/user").json()) or _DEFAULT_AUTHOR
    except ApiError as error:
        if error.may_have_worked or error.rate_limited:
            raise  # a guess could post a second comment
    # The default token and an App's are refused there, and only GraphQL tells them apart.
    graphql = re.sub(r"/v3$", "", client.event.api_url) + "/graphql"
    try:
        answer = client.request("POST", graphql, {"query": "{ viewer { login } }"}).json()
    except ApiError as error:
        if error.may_have_worked or error.rate_limited:
            raise
        return _DEFAULT_AUTHOR
    with contextlib.suppress(LookupError, TypeError):
        return f"{str(answer['data']['viewer']['login']).removesuffix('[bot]')}[bot]"
    return _DEFAULT_AUTHOR


def _is_newer(comment: dict[str, Any], client: Client, number: str, commit: str, run_id: str) -> bool:
    origin = re.search(r"^<!-- commit (\w+) run ([0-9]{1,30}) -->", comment["body"], re.MULTILINE)
    if not origin or origin[1] == commit:
        return False
    with contextlib.suppress(ApiError, LookupError, TypeError):
        current = client.request("GET", f"{client.repository_path}/pulls/{number}").json()["head"]["sha"]
        if current in (origin[1], commit):
            return bool(current == origin[1])
    return run_id.isdecimal() and int(origin[2]) > int(run_id)


def find_pull_request(client: Client) -> str | None:
    """The open pull request that a `workflow_run` event's first run tested, if its head has not moved since."""
    event = client.event
    owner, branch = event.text("workflow_run.head_repository.owner.login"), event.text("workflow_run.head_branch")
    wanted = (event.text("workflow_run.head_sha"), branch, event.text("workflow_run.head_repository.id"))
    for pull in client.items(
        f"{client.repository_path}/pulls?{urlencode({'state': 'open', 'head': f'{owner}:{branch}'})}"
    ):
        head = pull.get("head") or {}
        if (head.get("sha"), head.get("ref"), str((head.get("repo") or {}).get("id"))) == wanted:
            return str(pull["number"])
    return None
