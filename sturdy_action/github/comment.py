"""One comment for each pull request and name, kept up to date in place."""

import contextlib
import re
from typing import Any
from urllib.parse import quote, urlencode

from .client import TRIES, ApiError, Client

_DEFAULT_AUTHOR = "github-actions[bot]"
_SUPERSEDED = "Two runs commented at once. The earlier comment has the current report."


def put_comment(client: Client, number: str, name: str, report: str, *, commit: str, run_id: str) -> str:
    """Post or edit the comment, and say which it was."""
    marker = f"<!-- sturdy-action:{quote(name, safe='', errors='replace').replace('--', '-%2D')[:600]} -->"
    body = {"body": f"{marker}\n<!-- commit {commit or 'unknown'} run {run_id or 0} -->\n{report}"}
    comments = f"{client.repository_path}/issues/{number}/comments"
    author = ""
    attempt = 0
    before_posting: list[Any] | None = None
    while True:
        attempt += 1
        # Anyone can paste the marker, so the author must match too.
        marked = [each for each in client.items(comments) if str(each.get("body")).startswith(marker)]
        if before_posting is not None and any(
            each["body"].strip() == body["body"].strip() and each not in before_posting for each in marked
        ):
            return "Posted the comment."
        if marked and not author:
            author = _own_login(client)
        own = [each for each in marked if _login(each.get("user")) == author]
        try:
            if not own:
                before_posting = marked
                client.request("POST", comments, body, repeatable=False)
                return "Posted the comment."
            if any(_is_newer(each, client, number, commit, run_id) for each in own):
                return "Left the comment alone: it is from a newer run."
            _edit(client, own[0], body)
        except ApiError as error:
            # Look again: a POST whose answer was lost may have worked, and a comment may have been deleted.
            is_worth_a_look = error.status == 404 if own else error.may_have_worked
            if attempt == TRIES or not is_worth_a_look:
                raise
            client.pause(attempt, 0 if own else None)
        else:
            for twin in own[1:]:  # it would show its old verdict for ever
                with contextlib.suppress(ApiError):
                    _edit(client, twin, {"body": _SUPERSEDED})
            return "Updated the comment."


def _edit(client: Client, comment: dict[str, Any], body: dict[str, str]) -> None:
    client.request("PATCH", f"{client.repository_path}/issues/comments/{comment.get('id')}", body)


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
        if answer["errors"][0]["type"] == "RATE_LIMITED":  # GraphQL says so with status 200
            raise ApiError(200, "GraphQL's rate limit", rate_limited=True)
    with contextlib.suppress(LookupError, TypeError):
        return f"{str(answer['data']['viewer']['login']).removesuffix('[bot]')}[bot]"
    return _DEFAULT_AUTHOR


def _is_newer(comment: dict[str, Any], client: Client, number: str, commit: str, run_id: str) -> bool:
    origin = re.search(r"^<!-- commit (\w+) run ([0-9]{1,30}) -->", comment["body"], re.MULTILINE)
    if not origin:
        return False
    if origin[1] != commit:
        with contextlib.suppress(ApiError, LookupError, TypeError):
            current = client.request("GET", f"{client.repository_path}/pulls/{number}").json()["head"]["sha"]
            if current in (origin[1], commit):
                return bool(current == origin[1])
    return run_id.isdecimal() and int(origin[2]) > int(run_id)


def find_pull_requests(client: Client) -> dict[str, str]:
    """The open pull requests whose head a `workflow_run` event's first run tested: their numbers, by base branch."""
    event = client.event
    owner = event.text("workflow_run.head_repository.owner.login")
    branch = event.text("workflow_run.head_branch")
    wanted = (event.text("workflow_run.head_sha"), branch, event.text("workflow_run.head_repository.id"))
    query = urlencode({"state": "open", "head": f"{owner}:{branch}"})
    found = {}
    for pull in client.items(f"{client.repository_path}/pulls?{query}"):
        head = pull.get("head") or {}
        if (head.get("sha"), head.get("ref"), str((head.get("repo") or {}).get("id"))) == wanted:
            found[str((pull.get("base") or {}).get("ref"))] = str(pull["number"])
    return found
