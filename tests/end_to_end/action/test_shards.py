"""Shards in a job matrix, and the job that merges them."""

import pytest


@pytest.fixture
def shards(runner, example):
    """Runs the shards of a pull request with regressions."""
    example.make_eager()
    runner.pull_request(depth=2)
    return lambda of: [runner.run({"shard": f"{n}/{of}", "output-dir": f"../shards/{n}"}) for n in range(1, of + 1)]


def test_the_merge_gives_the_verdict_and_the_comment_of_one_machine(runner, github, shards):
    steps = shards(7)
    assert {(step.code, step.outputs["blocked"]) for step in steps} == {(0, "false")}
    assert "0" in [step.outputs["total"] for step in steps]
    assert github.requests == []

    whole = runner.run({"comment": "false"})
    merged = runner.empty_workspace().run({"results": "../shards", "report": "extra.md"})

    assert (merged.code, merged.outputs, merged.summary) == (1, whole.outputs, whole.summary)
    assert (runner.workspace / "extra.md").read_text(encoding="utf-8") == whole.summary
    [comment] = github.own_comments()
    assert comment.endswith(whole.summary)


def test_an_incomplete_or_misread_merge_gives_no_verdict(runner, github, shards):
    shards(2)
    broken = runner.run({"shard": "2/2", "cases": "absent", "output-dir": "../broken"})
    assert (broken.code, github.comments) == (2, [])
    runner.run({"shard": "2/2", "output-dir": "../again"})

    for inputs, expected in [
        ({"results": "../shards/1"}, "Shard 2/2 is missing"),
        ({"results": "../shards\n../again"}, "Shard 2/2 is repeated"),
        ({"results": "../shards/1\n../broken"}, "absent"),
        ({"results": "nothing"}, "names no results file"),
        ({"results": "../shards", "fail-on": "any-failure"}, "`fail-on` has no effect beside `results`"),
    ]:
        assert runner.run(inputs).code == 2
        [comment] = github.own_comments()
        assert expected in comment


def test_results_of_another_commit_are_not_this_ones_verdict(runner, example):
    assert runner.pull_request(depth=2).run({"shard": "1/1", "output-dir": "../shards"}).code == 0
    example.make_eager()
    step = runner.pull_request(depth=2).run({"results": "../shards"})

    assert step.code == 2
    assert "which is not this run's commit" in step.summary
