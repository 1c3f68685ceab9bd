"""The main job, through the action's entry point."""

import json


def test_a_regression_blocks_and_comments_and_a_fix_edits_that_comment(runner, example, github):
    good = example.read("responses.json")
    example.make_eager()
    step = runner.pull_request().run()

    assert step.code == 1
    assert step.outputs["blocked"] == "true"
    assert json.loads(step.outputs["deltas"]) == {"over_call": 2, "missed_call": -2, "wrong_call": 0, "other_fail": 0}
    [comment] = github.own_comments()
    assert "### ❌ Agent tool calls: 2 regressions against `main`" in comment
    assert "| Called when it should not have | 0 | 2 | 🔺 +2 |" in comment
    assert comment.endswith(step.summary)

    example.write("responses.json", good)
    step = runner.pull_request().run()

    assert step.code == 0
    [comment] = github.own_comments()
    assert "### ✅ Agent tool calls: no regressions against `main`" in comment
