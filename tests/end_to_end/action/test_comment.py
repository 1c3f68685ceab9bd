"""The sticky comment, and what a faulty API can and cannot do to it."""

import threading

import pytest

from sturdy_action.github import ApiError, Client, Event, put_comment
from tests.support.github import APP_TOKEN, BOT, LOGINS, NOT_ACCESSIBLE, NOT_FOUND, PERSONAL_TOKEN, REPOSITORY, TOKEN
from tests.support.server import DROP, Response

MARKER = "<!-- sturdy-action: -->"
AT_ONCE = {"Retry-After": "0.001"}


@pytest.fixture
def pull(runner):
    """A pull request whose base is in the checkout, so that only the comment needs the server."""
    return runner.pull_request(depth=2)


def warning(step):
    [line] = [line for line in step.log.splitlines() if "The comment was not posted" in line]
    assert line.startswith("::warning ")
    return line.replace("%0A", "\n")


def test_each_kind_of_token_finds_its_own_comment_on_a_later_page(pull, github):
    for number in range(100):
        github.add_comment("visitor", f"Remark {number}")
    github.add_comment("ghost", MARKER)["user"] = None
    del github.add_comment(BOT, "")["body"]
    github.add_comment("visitor", f"{MARKER}\nAll is well")
    github.add_comment("other-app[bot]", f"{MARKER}\nAll is well")
    github.add_comment(BOT, f"Another action quotes\n{MARKER}")
    others = [dict(each) for each in github.comments]

    for said in ("Posted the comment", "Updated the comment"):
        for token in LOGINS:
            assert said in pull.run({"github-token": token}).log

    assert github.comments[: len(others)] == others
    assert [each["user"]["login"] for each in github.comments[len(others) :]] == list(LOGINS.values())


def test_an_api_at_the_root_of_its_host_is_reached_too(pull, github):
    github.api_url = github.url
    for _ in range(2):
        pull.run({"github-token": APP_TOKEN})

    assert len(github.comments) == 1


def test_names_keep_comments_apart(pull, github):
    for name in ("gpt --> mini", "gpt", "gpt --> mini"):
        pull.run({"name": name})

    assert len(github.comments) == 2


def test_a_lost_answer_and_a_deleted_comment_still_leave_one_comment(pull, github):
    github.fail("POST /issues", DROP, takes_effect=True)
    assert "not posted" not in pull.run().log
    [first] = github.comments

    github.fail("PATCH /issues", lambda: github.comments.clear() or NOT_FOUND)
    pull.run()
    [second] = github.comments
    assert second["id"] != first["id"]


def test_a_twin_from_two_runs_at_once_keeps_no_verdict(pull, github):
    pull.run()
    github.add_comment(BOT, github.comments[0]["body"])
    pull.run({"fail-on": "any-failure"})

    first, twin = github.own_comments()
    assert "❌" in first
    assert "Agent tool calls" not in twin


def test_an_old_run_that_finishes_last_leaves_the_newer_verdict(runner, example, github):
    old = (runner.pull_request(depth=2).payload, runner.sha, runner.run_id)
    example.make_eager()
    newer = (runner.pull_request(depth=2).payload, runner.sha, runner.run_id - 2)
    runner.run()
    [red] = github.own_comments()

    # The second is an older run of the newest commit, as before the pull request was given another base.
    for runner.payload, runner.sha, runner.run_id in (old, newer):
        assert "it is from a newer run" in runner.checkout(runner.sha, fetch=("--depth=2",)).run().log
        assert github.own_comments() == [red]


def test_each_refusal_is_a_warning_that_names_its_kind(pull, github):
    def forbidden(message, headers=None):
        return Response(403, {"message": message}, headers)

    for response, expected in [
        (NOT_ACCESSIBLE, "permissions:\n  contents: read\n  pull-requests: write"),
        (forbidden("Resource not accessible by personal access token"), "Grant it `pull-requests: write`"),
        (forbidden("Resource protected by organization SAML enforcement"), "single sign-on"),
        (forbidden("Unable to create comment because issue is locked."), "Unlock it"),
        (forbidden("Repository was archived so is read-only."), "The repository is archived"),
        (forbidden("The organization has an IP allow list enabled"), "forbids the request (HTTP 403: The org"),
        (forbidden("Repository access blocked"), "forbids the request"),
        (forbidden("Slow down", {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "9" * 11}), "rate limit"),
        (Response(401, {"message": "Bad credentials"}), "Check the `github-token` input"),
    ]:
        github.fail("POST /issues", response)
        step = pull.run()

        assert (step.code, step.outputs["blocked"], github.comments) == (0, "false", [])
        assert expected in warning(step)
        assert ("permissions:" in warning(step)) == (response is NOT_ACCESSIBLE)


def test_an_empty_token_is_named_as_the_cause(pull):
    assert "`github-token` is empty" in warning(pull.run({"github-token": ""}))


def test_passing_faults_are_ridden_out_and_an_outage_keeps_the_verdict(pull, github):
    github.fail("GET /issues", Response(502, b"<html>", AT_ONCE), times=2)
    github.fail("POST /issues", Response(403, {"message": "You have exceeded a secondary rate limit"}, AT_ONCE))
    pull.run()
    assert len(github.comments) == 1

    github.requests.clear()
    github.fail("GET /issues", Response(503, b"", AT_ONCE), times=99)
    step = pull.run({"fail-on": "any-failure"})
    assert (step.code, len(github.requests)) == (1, 4)
    assert "GitHub did not answer" in warning(step)


def comment_with(github, token=TOKEN, **options):
    """Comments through a client that lists its waits and does not sleep."""
    waits = []
    event = Event({"GITHUB_API_URL": github.api_url, "GITHUB_REPOSITORY": REPOSITORY}, {})
    put_comment(Client(event, token, sleep=waits.append, **options), "7", "", "A report", commit="abc", run_id="1")
    return waits


@pytest.mark.parametrize(
    ("response", "waits"),
    [
        (Response(500), [1, 2, 4]),
        (DROP, [1, 2, 4]),
        (Response(429, {}, {"Retry-After": "7"}), [7, 7, 7]),
        (Response(503, {}, {"Retry-After": "0"}), [1, 2, 4]),
        (Response(403, {"message": "You have exceeded a secondary rate limit"}), [60, 60, 60]),
        (Response(403, {}, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1"}), [1, 1, 1]),
    ],
)
def test_waits_follow_the_servers_word(github, response, waits):
    github.fail("POST /issues", response, times=3)

    assert comment_with(github) == waits
    assert len(github.comments) == 1


def test_a_request_that_is_never_answered_times_out(github):
    over = threading.Event()
    github.fail("GET /issues", lambda: over.wait() and DROP, times=4)

    with pytest.raises(ApiError, match="no answer came in time"):
        comment_with(github, timeout=0.02)
    over.set()


def test_a_lost_answer_makes_no_twin_even_if_the_author_cannot_be_learnt(github):
    github.fail("POST /api/graphql", NOT_ACCESSIBLE, times=9)
    github.fail("POST /issues", Response(502), takes_effect=True)
    comment_with(github, APP_TOKEN)

    assert len(github.comments) == 1


@pytest.mark.parametrize(
    ("token", "route", "response"),
    [
        (PERSONAL_TOKEN, "GET /user", Response(500)),
        (APP_TOKEN, "POST /api/graphql", Response(200, {"errors": [{"type": "RATE_LIMITED", "message": "Spent"}]})),
    ],
)
def test_the_author_is_not_guessed_during_a_fault(github, token, route, response):
    comment_with(github, token)
    github.fail(route, response, times=4)

    with pytest.raises(ApiError):
        comment_with(github, token)
    assert len(github.comments) == 1
