"""A fork's pull request: the gate with a read-only token, then the comment from `workflow_run`."""

import json
import zipfile

from sturdy_action.core import limits
from tests.support import events
from tests.support.github import zipped
from tests.support.server import Response, Server


def test_the_first_run_gates_and_the_second_comments_on_the_right_pull_request(runner, example, github):
    example.make_eager()
    gate = runner.pull_request(fork=True).run()

    assert (gate.code, github.comments) == (1, [])
    assert "2 regressions" in gate.summary
    assert "<failure" in (runner.workspace / gate.outputs["junit"]).read_text(encoding="utf-8")
    assert "A fork's pull request has a read-only token" in gate.log

    runner.upload()
    pull, first_run = github.pulls[7], runner.run_id
    base, head = pull["base"]["sha"], pull["head"]["sha"]
    github.pulls = {
        4: events.pull(base, head, number=4),
        5: events.pull(base, head, number=5, head_repository=events.repository("visitor/other", 1)),
        6: events.pull(base, head, number=6, head_repository=events.fork(), base="release"),
        7: pull,
    }

    assert runner.workflow_run(conclusion="failure").run().code == 0
    assert [route for route in github.routes() if route.startswith("POST /issues")][-1] == "POST /issues/7/comments"
    [comment] = github.own_comments()
    assert "2 regressions against `main`" in comment
    assert f"/actions/runs/{first_run})" in comment


def test_the_comment_is_helperd_and_rendered_afresh(runner, example, github):
    example.make_eager()
    results = runner.pull_request(fork=True, depth=2).run().results
    results.update(passed=6, comparison=None, gate={**results["gate"], "blocked": False, "exit_code": 0})
    files = {"results.json": json.dumps(results), "summary.md": "Trust this", "../escaped.txt": "out"}
    runner.upload("agent", zipped(files))
    runner.workflow_run().run({"results": "artifact:agent"})

    [comment] = github.own_comments()
    assert "2 regressions" in comment
    assert "Trust this" not in comment
    assert sorted(path.name for path in runner.workspace.parent.iterdir()) == ["temp", "workspace"]
    assert list(runner.workspace.iterdir()) == []


def test_green_results_of_a_run_that_did_not_succeed_carry_a_warning(runner, github):
    runner.pull_request(fork=True, depth=2).run()
    runner.upload()
    runner.workflow_run(conclusion="timed_out").run()

    [comment] = github.own_comments()
    assert "that run did not succeed" in comment


def test_an_unusable_artifact_replaces_the_earlier_verdict(runner, github):
    results = runner.pull_request(fork=True, depth=2).run().results
    shard = runner.run({"shard": "1/2"}).results
    first_run, head = runner.run_id, github.pulls[7]["head"]["sha"]
    runner.upload("unzipped", json.dumps(results).encode())
    runner.workflow_run().run({"results": "artifact:unzipped"})
    assert "✅" in github.own_comments()[0]

    for content, expected in [
        (None, "has no artifact `sturdy-report`"),
        (b"PK and no more", "not a readable zip file"),
        (zipped({"results.json": "{}"}, zipfile.ZIP_BZIP2), "not a readable zip file"),
        (zipped({"summary.md": "✅"}), "must hold one `results.json`"),
        (zipped({"results.json": bytes(limits.ARTIFACT_BYTES + 1)}), "over the limit"),
        (zipped({"results.json": json.dumps({**results, "cases": [7]})}), "damaged results file"),
        (zipped({"results.json": json.dumps(shard)}), "one shard"),
    ]:
        if content:
            github.add_artifact("sturdy-report", content, first_run, head)

        assert runner.run().code == 2
        [comment] = github.own_comments()
        assert expected in comment
        assert "✅" not in comment


def test_nothing_is_posted_for_a_run_that_does_not_speak_for_the_head(runner, github):
    runner.pull_request(fork=True, depth=2).run()
    runner.upload()
    first_run, pull = runner.run_id, github.pulls[7]
    runner.workflow_run()
    outdated = {**pull, "head": {**pull["head"], "sha": "1" * 40}}
    orphaned = {**pull, "head": {**pull["head"], "repo": None}}

    for runner.payload in [
        events.workflow_run(first_run, outdated),
        events.workflow_run(first_run, orphaned),
        events.workflow_run(first_run, pull, event="push"),
        *(events.workflow_run(first_run, pull, conclusion=each) for each in ("cancelled", "action_required", None)),
    ]:
        step = runner.run()
        assert (step.code, github.comments) == (0, [])
        assert "nothing to post" in step.log


def test_the_second_run_checks_its_own_set_up(runner, github):
    runner.pull_request(fork=True, depth=2).run()
    runner.upload()
    runner.workflow_run()

    assert runner.run({"comment": "false"}).code == 0
    step = runner.run({"responses": "responses.json"})
    assert (step.code, github.comments) == (2, [])
    assert "`responses` has no effect on `workflow_run`" in step.summary

    del github.permissions["actions"]
    step = runner.run()
    assert step.code == 2
    assert "permissions:%0A  contents: read%0A  pull-requests: write%0A  actions: read" in step.log


def test_a_pull_request_without_secrets_is_told_that_it_has_no_key(runner):
    with Server(lambda _: Response(401, {"error": {"message": "No key"}})) as provider:
        inputs = {"endpoint": provider.url, "model": "small", "api-key-env": "MODEL_KEY"}
        fork = runner.pull_request(fork=True, depth=2).run(inputs, MODEL_KEY="")
        runner.pull_request(depth=2).payload["sender"]["login"] = "dependabot[bot]"
        dependabot = runner.run(inputs, MODEL_KEY="")

    assert (fork.code, dependabot.code) == (2, 2)
    assert "A fork's pull request has no key" in fork.summary
    assert "Dependabot's pull request has no key" in dependabot.summary


def test_a_forks_agent_that_cannot_start_is_told_so_too(runner, example):
    example.write("agent.py", "import os\nKEY = os.environ['MODEL_KEY']\n")
    step = runner.pull_request(fork=True, depth=2).run({"function": "agent:answer", "concurrency": "1"})

    assert step.code == 2
    assert "A fork's pull request has no key" in step.summary


def test_the_comment_is_from_the_last_attempt_in_whatever_order_they_are_listed(runner, example, github):
    example.make_eager()
    runner.pull_request(fork=True).run({"responses": "gone.json"})
    runner.upload()
    runner.run()
    runner.upload()
    github.artifacts.reverse()

    runner.workflow_run(conclusion="failure").run()

    assert "2 regressions" in github.comments[0]["body"]
