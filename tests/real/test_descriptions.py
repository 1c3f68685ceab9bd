"""The fake GitHub's replies and the event fixtures, against GitHub's published descriptions.

Those leave out GraphQL, git over HTTP and the `schedule` event.
"""

import inspect

import pytest
import requests

from tests.support import events
from tests.support.github import BOT, COMMENT_LIMIT, PERSONAL_TOKEN, TOKEN

from .descriptions import Description

pytestmark = pytest.mark.real

BASE, HEAD = "a" * 40, "b" * 40
PULL = events.pull(BASE, HEAD)
FORKS_PULL = events.pull(BASE, HEAD, head_repository=events.fork())
REPO = f"/repos/{events.REPOSITORY}"

# By the name of the webhook.
PAYLOADS = [
    ("pull-request-synchronize", events.pull_request(PULL)),
    ("pull-request-synchronize", events.pull_request(FORKS_PULL, "dependabot[bot]")),
    ("push", events.push("refs/heads/main", BASE, HEAD)),
    ("push", events.push("refs/heads/change", BASE, events.NO_COMMIT, forced=True)),
    ("merge-group-checks-requested", events.merge_group(BASE, HEAD)),
    ("workflow-dispatch", events.workflow_dispatch("refs/heads/main")),
    ("workflow-run-completed", events.workflow_run(1, FORKS_PULL, conclusion="failure")),
    ("workflow-run-requested", events.workflow_run(1, PULL, conclusion=None)),
]


@pytest.fixture(scope="module")
def rest():
    return Description("@octokit/openapi", "24.0.0")


@pytest.fixture(scope="module")
def webhooks():
    return Description("@octokit/openapi-webhooks", "12.1.0")


@pytest.fixture
def ask(github):
    """Asks a fake that has one of everything."""
    github.pulls[7] = FORKS_PULL
    github.add_comment("reviewer", "From an account that is gone")["user"] = None
    ids = {
        "comment": github.add_comment(BOT, "A report")["id"],
        "artifact": github.add_artifact("report", b"zip", 5, HEAD)["id"],
        "expired": github.add_artifact("report", b"zip", 4, BASE)["id"],
    }
    github.artifacts[0]["expired"] = True

    def send(route, text=None, token=TOKEN):
        method, path = route.format(**ids).split()
        headers, body = {"Authorization": f"Bearer {token}"}, text and {"body": text}
        return requests.request(
            method, github.api_url + path, json=body, headers=headers, allow_redirects=False, timeout=30
        )

    return send


def departures_of_reply(rest, reply):
    operation = rest.operation(reply.request.method, reply.request.path_url.split("?")[0].removeprefix("/api/v3"))
    described = operation["responses"].get(str(reply.status_code))
    if described is None:
        return [f"the status {reply.status_code} is not listed"]
    return rest.departures(reply.json(), rest.body_schema(described)) if reply.content else []


def departures_of_payload(webhooks, name, payload):
    return webhooks.departures(
        payload, webhooks.body_schema(webhooks.document["webhooks"][name]["post"]["requestBody"])
    )


@pytest.mark.parametrize(
    ("route", "options", "status"),
    [
        ("GET /user", {"token": PERSONAL_TOKEN}, 200),
        ("GET /user", {}, 403),
        ("GET /user", {"token": "wrong"}, 401),
        (f"GET {REPO}/issues/7/comments", {}, 200),
        (f"POST {REPO}/issues/7/comments", {"text": "A report"}, 201),
        (f"POST {REPO}/issues/7/comments", {"text": "x" * (COMMENT_LIMIT + 1)}, 422),
        (f"PATCH {REPO}/issues/comments/{{comment}}", {"text": "A report"}, 200),
        (f"PATCH {REPO}/issues/comments/{{comment}}", {"text": "x" * (COMMENT_LIMIT + 1)}, 422),
        (f"GET {REPO}/pulls?state=open&head=visitor:change", {}, 200),
        (f"GET {REPO}/pulls/7", {}, 200),
        (f"GET {REPO}/pulls/8", {}, 404),
        (f"GET {REPO}/actions/artifacts?name=report", {}, 200),
        (f"GET {REPO}/actions/runs/5/artifacts", {}, 200),
        (f"GET {REPO}/actions/artifacts/{{artifact}}/zip", {}, 302),
        (f"GET {REPO}/actions/artifacts/{{expired}}/zip", {}, 410),
    ],
)
def test_a_reply_is_as_described(rest, ask, route, options, status):
    reply = ask(route, **options)

    assert reply.status_code == status
    assert b"[]" not in reply.content  # an empty list would fit any description
    assert departures_of_reply(rest, reply) == []


def test_a_read_only_token_is_refused_as_described(rest, ask, github):
    github.permissions["pull-requests"] = "read"
    reply = ask(f"POST {REPO}/issues/7/comments", "A report")

    assert reply.status_code == 403
    assert departures_of_reply(rest, reply) == []


@pytest.mark.parametrize(("name", "payload"), PAYLOADS)
def test_a_payload_is_as_described(webhooks, name, payload):
    assert departures_of_payload(webhooks, name, payload) == []


def test_no_kind_of_event_is_left_out():
    parts_of_events = {"_event", "fork", "pull", "repository"}
    made = {name.replace("_", "-") for name, _ in inspect.getmembers(events, inspect.isfunction)} - {"schedule"}
    unchecked = {kind for kind in made if not any(f"{name}-".startswith(f"{kind}-") for name, _ in PAYLOADS)}

    assert {kind.replace("-", "_") for kind in unchecked} <= parts_of_events


def test_a_misspelt_field_or_a_wrong_type_in_a_reply_is_found(rest, ask, github):
    github.comments[-1].update(id="1001", user={"logn": BOT})
    reply = ask(f"GET {REPO}/issues/7/comments")

    assert departures_of_reply(rest, reply) == ["$[].id is not integer", "$[].user.logn is unknown"]


def test_an_unlisted_status_is_found(rest, ask):
    # GitHub's description does not say what editing a deleted comment gives. The fake says 404.
    reply = ask(f"PATCH {REPO}/issues/comments/1", "A report")

    assert departures_of_reply(rest, reply) == ["the status 404 is not listed"]


def test_a_misspelt_field_or_value_in_a_payload_is_found(webhooks):
    payload = events.pull_request({**PULL, "state": "opened", "head": {"shaa": HEAD}})

    assert departures_of_payload(webhooks, "pull-request-synchronize", payload) == [
        "$.pull_request.state cannot be 'opened'",
        "$.pull_request.head.shaa is unknown",
    ]
