"""`baseline: artifact:NAME`, for responses that an earlier step generates."""

import json
import shutil

import pytest

from tests.support import events
from tests.support.github import zipped
from tests.support.project import EXAMPLE
from tests.support.server import Response


def generate(runner, name="responses.json"):
    shutil.copy(EXAMPLE / name, runner.workspace / "generated.json")
    return runner


@pytest.fixture
def on_main(runner, example):
    """The first run on `main` with such a baseline. It has none itself, and still writes results."""
    example.write("sturdy.yml", "responses: generated.json\nbaseline: artifact:sturdy-report\n")
    before = example.commit()
    step = generate(runner.push("main", before)).run()
    example.git("branch", "--force", "main")
    assert step.code == 2
    return step


def test_the_base_commits_own_results_are_found_among_others(runner, github, on_main):
    base = runner.upload()["workflow_run"]["head_sha"]
    eager = generate(runner, "responses.eager.json").run().results
    decoy = zipped({"results.json": json.dumps(eager)})
    github.add_artifact("sturdy-report", decoy, 1, base, head_repository_id=events.FORK_ID)
    github.add_artifact("another-name", decoy, 2, base)
    # A pull request from `main` has the same `head_sha`, but graded a merge.
    github.add_artifact("sturdy-report", zipped({"results.json": json.dumps({**eager, "commit": "2" * 40})}), 3, base)
    part = json.dumps({**eager, "commit": base, "whole_suite": False})
    github.add_artifact("sturdy-report", zipped({"results.json": part}), 4, base)
    for run_id in range(100):
        github.add_artifact("sturdy-report", decoy, 200 + run_id, "1" * 40)

    step = generate(runner.pull_request(), "responses.eager.json").run()
    assert (step.code, step.outputs["regressions"]) == (1, "2")
    assert generate(runner).run().code == 0


def test_a_baseline_that_cannot_be_had_names_the_cure(runner, github, on_main):
    artifact = runner.upload()
    generate(runner.pull_request(depth=2))

    def refusal():
        step = runner.run()
        assert step.code == 2
        return step.log

    github.artifacts.clear()
    assert "has uploaded results as `sturdy-report`" in refusal()
    github.artifacts.append(artifact)
    github.fail(r"GET /actions/artifacts/\d+/zip", Response(410, {"message": "Artifact has expired"}))
    assert "has expired" in refusal()
    artifact["expired"] = True
    assert "has expired" in refusal()
    del github.permissions["actions"]
    assert "%0A  actions: read" in refusal()


def test_generated_responses_are_never_compared_with_themselves(runner, example):
    example.write("sturdy.yml", "responses: generated.json\n").branch_off()
    step = generate(runner.pull_request(depth=2), "responses.eager.json").run()

    assert step.code == 2
    assert "`baseline: artifact:sturdy-report`" in step.summary


@pytest.mark.parametrize("others_between", [0, 150])
def test_a_reruns_artifact_wins_in_whatever_order_they_are_listed(runner, github, on_main, others_between):
    eager = generate(runner, "responses.eager.json").run()
    runner.upload()
    for run_id in range(others_between):
        github.add_artifact("sturdy-report", b"{}", 200 + run_id, "1" * 40)
    assert generate(runner).run().results["cases"] != eager.results["cases"]
    runner.upload()
    github.artifacts.reverse()

    assert generate(runner.pull_request(), "responses.eager.json").run().outputs["regressions"] == "2"
