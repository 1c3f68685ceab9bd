"""Bad inputs, and changes that edit the step's own inputs."""

import shutil

import pytest
import yaml

from tests.support.cases import must_answer, suite
from tests.support.project import ROOT, git
from tests.support.runner import ACTION

WORKFLOW = ".github/workflows/sturdy.yml"
EAGER = {"responses": "responses.eager.json"}
UNKNOWN = "cannot be read from it"


def workflow(inputs, job="sturdy", **more):
    return {"jobs": {job: {"steps": [{"uses": "sturdybench/action@v1", "with": inputs}]}}, **more}


def edit_workflow(runner, then, now, path=WORKFLOW):
    runner.project.write(path, then).branch_off().write(path, now)
    return runner.pull_request(depth=2)


def test_bad_input_reaches_the_summary_and_replaces_the_verdict(runner, github):
    assert runner.pull_request(depth=2).run().code == 0

    for inputs, expected in [
        ({"fail-on": "regresion"}, "Did you mean `regression`?"),
        ({"fail_on": "any-failure"}, "Did you mean `fail-on`?"),
        ({"accept": "weather"}, "Put it in `sturdy.yml`"),
        ({"comment": "maybe"}, "must be `true` or `false`"),
        ({"working-directory": "absent", "name": ""}, "is not a folder"),
        ({"report": "cases/act.yaml"}, "names no report format"),
    ]:
        step = runner.run(inputs)
        assert (step.code, step.outputs["blocked"]) == (2, "true")
        assert expected in step.summary
        assert github.own_comments()[-1].endswith(step.summary)

    assert "✅" not in github.own_comments()[0]
    assert git(runner.workspace, "diff", "--name-only") == ""


def test_the_example_workflows_give_only_inputs_that_exist():
    workflows = [yaml.safe_load(path.read_bytes()) for path in ROOT.glob("examples/workflows/*.yml")]
    steps = [step for each in workflows for job in each["jobs"].values() for step in job["steps"]]
    given = {name for step in steps if "sturdybench/" in step.get("uses", "") for name in step.get("with", ())}

    assert {"shard", "results"} <= given <= set(ACTION["inputs"])


def test_a_base_input_that_names_the_change_itself_gives_no_verdict(runner, example):
    start = example.git("rev-parse", "main")
    example.make_eager()
    runner.pull_request()

    assert runner.run({"base": "main"}).code == 1
    for step in (runner.run({"base": "change"}), runner.push("main", start).run({"base": "main"})):
        assert step.code == 2
        assert "compared with itself" in step.summary


@pytest.mark.parametrize(
    ("then", "now"),
    [
        (workflow({"responses": "responses.json"}), workflow(EAGER)),
        (workflow({}, job="old-name"), workflow({**EAGER, "fail-on": "never"})),
    ],
)
def test_the_base_keeps_its_own_inputs(runner, then, now):
    step = edit_workflow(runner, then, now).run(now["jobs"]["sturdy"]["steps"][0]["with"])

    assert (step.code, step.outputs["regressions"]) == (1, "2")
    assert UNKNOWN not in step.summary


def test_the_workflow_need_not_be_checked_out(runner, example):
    example.make_eager().write("earlier.json", example.git("show", "main:responses.json"))
    edit_workflow(runner, workflow({"responses": "earlier.json"}), workflow({}))
    shutil.rmtree(runner.workspace / ".github")

    assert runner.run().code == 1


def test_a_new_checkout_path_is_not_a_first_run(runner, example):
    example.write(WORKFLOW, workflow({})).branch_off().write(WORKFLOW, workflow({"working-directory": "src"}))
    example.make_eager()

    assert runner.pull_request().checkout(runner.sha, "src").run({"working-directory": "src"}).code == 1


def test_a_project_that_moves_is_compared_with_its_old_folder(runner, example):
    example.write(WORKFLOW, workflow({})).branch_off().write(WORKFLOW, workflow({"working-directory": "agent"}))
    example.with_example("agent").make_eager("agent")

    assert runner.pull_request(depth=2).run({"working-directory": "agent"}).code == 1


def test_an_edit_elsewhere_in_the_workflow_raises_no_doubt(runner):
    inputs = {"responses": "${{ vars.RESPONSES }}"}
    step = edit_workflow(runner, workflow(inputs), workflow(inputs, name="Agent")).run({"responses": "responses.json"})

    assert step.code == 0
    assert "[!WARNING]" not in step.summary


def test_a_live_base_that_gets_the_changes_env_excuses_no_failure(runner, example):
    example.write("agent.py", "def answer(case):\n    return 'A seabird' if case['id'] == 'a' else 'A fish'")
    example.write("birds.json", suite(must_answer("a"), must_answer("b")))
    example.write("sturdy.yml", "function: agent:answer\ncases: birds.json\nconfirm: 0")
    then, now = (workflow({}, env={"MODEL": model}) for model in ("1", "2"))

    same, edited = edit_workflow(runner, then, then).run(MODEL="1"), edit_workflow(runner, then, now).run(MODEL="2")

    assert (same.code, edited.code, "new `env` too" in edited.summary) == (0, 1, True)


def from_env(value):
    return workflow({"responses": "${{ env.FILE }}"}, env={"FILE": value})


def from_step(value):
    document = workflow({"responses": "${{ steps.pick.outputs.file }}"})
    document["jobs"]["sturdy"]["steps"].insert(0, {"id": "pick", "run": f"echo file={value} >> $GITHUB_OUTPUT"})
    return document


@pytest.mark.parametrize("written", [from_env, from_step])
def test_an_expression_whose_value_may_have_changed_is_flagged(runner, written):
    step = edit_workflow(runner, written("responses.json"), written("responses.eager.json")).run(EAGER)

    assert f"`responses` {UNKNOWN}" in step.summary.partition("| Failure direction")[0]


@pytest.mark.parametrize(
    ("path", "written"),
    [
        (".github/workflows/reusable.yml", workflow),
        (".github/actions/gate/action.yml", lambda inputs: {"runs": workflow(inputs)["jobs"]["sturdy"]}),
    ],
)
def test_an_input_dropped_from_a_step_in_another_file_is_flagged(runner, path, written):
    step = edit_workflow(runner, written({"fail-on": "any-failure"}), written({}), path).run()

    assert f"`fail-on` {UNKNOWN}" in step.summary.partition("| Failure direction")[0]
