"""The main job, through the action's entry point."""

import json

import pytest

from sturdy_action.action import main as action
from tests.support.project import ENVIRON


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


def test_outputs_reports_and_annotations_describe_the_run(runner, example):
    example.make_eager()
    step = runner.pull_request(depth=2).run(
        {"output-dir": "out/agent", "report": "extra.xml", "fail-on": " ", "cases": ""}
    )

    assert {name: step.outputs[name] for name in ("passed", "total", "regressions", "results", "junit")} == {
        "passed": "4",
        "total": "6",
        "regressions": "2",
        "results": "out/agent/results.json",
        "junit": "out/agent/junit.xml",
    }
    assert json.loads(step.outputs["directions"])["over_call"] == 2
    assert (runner.workspace / "out/agent/summary.md").read_text(encoding="utf-8") == step.summary
    assert (runner.workspace / "extra.xml").read_bytes() == (runner.workspace / step.outputs["junit"]).read_bytes()
    assert "::error file=cases/hold-back.yaml,line=12,title=event-without-time%3A regressed::" in step.log


@pytest.mark.parametrize("inputs", [{"report": "sturdy.yml/extra.md"}, {"output-dir": "sturdy.yml"}])
def test_a_report_that_cannot_be_written_leaves_nothing_green(runner, github, inputs):
    step = runner.pull_request(depth=2).run(inputs)

    assert (step.code, step.outputs["blocked"]) == (2, "true")
    assert step.results is None or step.results["gate"]["blocked"]
    for text in (step.summary, *github.own_comments()):
        assert "cannot be written" in text
        assert "✅" not in text


def test_outside_a_workflow_the_entry_point_names_the_command_line(capsys):
    assert action.main(ENVIRON) == 2
    assert "use `sturdy run`" in capsys.readouterr().out
