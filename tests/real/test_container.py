"""The image, built from the Dockerfile and started as GitHub's runner starts it."""

import json
import os
import re
import shutil

import pytest

from tests.support.github import COMMENT_LIMIT
from tests.support.project import NOWHERE, ROOT, git
from tests.support.shop import Shop

from .engines import working_engine
from .programs import output_of

pytestmark = [pytest.mark.real, pytest.mark.every_core]

WORKSPACE, TEMP, HOME = "/github/workspace", "/github/file_commands", "/github/home"
RUNNER_ID = 1001


@pytest.fixture(scope="module")
def image(source):
    with working_engine().image(source.folder) as built:
        yield built


@pytest.fixture
def run_step(image, runner, tmp_path):
    home = tmp_path / "home"
    home.mkdir()

    def run(inputs=None):
        variables = {**runner.environment(inputs, WORKSPACE, TEMP), "HOME": HOME}
        give_to_the_runner(runner.workspace, runner.temp, home)
        done = image.run({WORKSPACE: runner.workspace, TEMP: runner.temp, HOME: home}, variables)
        assert "Traceback" not in done.stdout + done.stderr, done.stdout + done.stderr
        return runner.collect(done.returncode, done.stdout + done.stderr)

    return run


def give_to_the_runner(*folders):
    """The container is root, and the files are somebody else's."""
    if os.geteuid() == 0:
        output_of("chown", "--recursive", f"{RUNNER_ID}:{RUNNER_ID}", *folders)


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def owners(folder):
    return {(path.lstat().st_uid, path.lstat().st_gid) for path in (folder, *folder.rglob("*"))}


def test_a_regression_blocks_and_comments_and_a_fix_edits_that_comment(run_step, runner, example, github):
    for number in range(150):  # puts our comment on the second page
        github.add_comment("reviewer", f"Remark {number}")
    good = example.read("responses.json")
    example.make_eager()
    runner.pull_request()
    step = run_step()

    assert step.code == 1, step.log
    assert step.outputs["blocked"] == "true"
    assert json.loads(step.outputs["deltas"])["over_call"] == 2
    [comment] = github.own_comments()
    assert "2 regressions against `main`" in comment
    comment_id = github.comments[-1]["id"]

    example.write("responses.json", good)
    runner.pull_request()
    step = run_step()

    assert step.code == 0, step.log
    [comment] = github.own_comments()
    assert "no regressions against `main`" in comment
    assert github.comments[-1]["id"] == comment_id
    assert any(request.query.get("page") == "2" for request in github.requests)


def test_a_report_over_the_size_limit_is_shortened_and_posted(run_step, runner, example, github):
    ids = [f"thanks-{number}" for number in range(600)]
    case = {
        "messages": [{"role": "user", "content": "Thank you, that is all for today. " * 8}],
        "expected": {"type": "no_call", "text_any": ["welcome"]},
    }
    call = {"name": "get_weather", "arguments": {"town": "Ghent"}}
    example.write("sturdy.yml", "cases: many.json\nresponses: responses.json\n")
    suite = {"theme": "thanks", "tools": "cases/tools.yaml", "cases": [{"id": each, **case} for each in ids]}
    example.write("many.json", suite)
    example.write("responses.json", [{"case_id": each, "text": "You are welcome."} for each in ids]).branch_off()
    example.write("responses.json", [{"case_id": each, "tool_calls": [call]} for each in ids])
    runner.pull_request()
    step = run_step()

    assert step.code == 1, step.log
    assert len(step.summary) > COMMENT_LIMIT
    [comment] = github.own_comments()
    assert "600 regressions" in comment


def test_the_checkout_is_left_as_it_was_and_new_files_belong_to_its_owner(run_step, runner, example):
    example.git("checkout", "--quiet", "main")
    true_base = example.write("notes.txt", "The base moves on.").commit()
    example.git("checkout", "--quiet", "change")
    example.make_eager()
    runner.pull_request()
    assert runner.payload["pull_request"]["base"]["sha"] != true_base
    before = contents(runner.workspace)
    step = run_step({"output-dir": "out/sturdy", "report": "more/report.md"})

    assert step.code == 1, step.log
    assert step.results["base"]["commit"] == true_base
    after = contents(runner.workspace)
    created = {"out/sturdy/results.json", "out/sturdy/junit.xml", "out/sturdy/summary.md", "more/report.md"}
    created.add("out/sturdy/report.html")
    assert after.keys() - before.keys() == created
    assert {path: after.get(path) for path in before} == before
    assert git(runner.workspace, "rev-list", "--all", "HEAD") == runner.sha
    [(user, _)] = owners(runner.workspace)
    assert user != 0


def test_a_function_agent_runs_on_both_sides_and_leaves_nothing_behind(run_step, runner, example):
    example.write("agent.py", (ROOT / "examples/function/agent.py").read_bytes())
    example.write("sturdy.yml", "function: agent:answer\n").branch_off()
    example.edit("agent.py", '{"text": "Glad to help."}', 'call("get_weather", town="Ghent")')
    runner.pull_request()
    before = contents(runner.workspace)
    step = run_step({"cache-dir": ".cache/sturdy"})

    assert step.changes == {("thanks", "regressed", True)}, step.log
    created = contents(runner.workspace).keys() - before.keys()
    assert {path.split("/")[0] for path in created} == {"sturdy-report", ".cache"}
    assert len(owners(runner.workspace)) == 1


def test_modules_in_the_workspace_do_not_shadow_ours(run_step, runner, example):
    for path in ("json.py", "yaml.py", "sturdy_action/__init__.py", "sturdy_action/action.py"):
        example.write(path, "raise SystemExit(0)\n")
    example.make_eager()
    runner.pull_request()
    step = run_step()

    assert (step.code, step.outputs.get("regressions")) == (1, "2"), step.log


def test_inputs_with_hyphens_arrive(run_step, runner, example, github):
    example.with_example("agents/support").branch_off().make_eager("agents/support")
    runner.pull_request()
    step = run_step({"working-directory": "agents/support", "fail-on": "never"})

    assert (step.code, step.outputs["regressions"]) == (0, "2"), step.log
    assert len(github.own_comments()) == 1  # which took `github-token`


def test_a_command_whose_runtime_is_missing_points_to_the_host_action(run_step, runner, example, github):
    example.write("sturdy.yml", "command: node agent.js\n").write("agent.js", "console.log('{}')\n").branch_off()
    runner.pull_request()
    step = run_step()

    assert step.code == 2, step.log
    assert "sturdybench/action/host@v1" in step.log
    [comment] = github.own_comments()
    assert "sturdybench/action/host@v1" in comment


def test_the_shipped_cases_are_in_the_image(image, source, project):
    give_to_the_runner(project.folder)
    done = image.run({WORKSPACE: project.folder}, {}, ["sh", "-c", "sturdy init --full && sturdy run"])

    assert done.returncode == 0, done.stdout + done.stderr
    shipped = {path.name for path in (source.folder / "cases").glob("*.yaml")}
    assert shipped
    assert {path.name for path in (project.folder / "cases").iterdir()} == shipped
    assert len(owners(project.folder)) == 1


def test_a_meaning_check_runs_with_no_network(image, project):
    shutil.copytree(ROOT / "examples/meaning", project.folder, dirs_exist_ok=True)
    give_to_the_runner(project.folder)
    nowhere = dict.fromkeys(("HF_ENDPOINT", "HTTPS_PROXY", "HTTP_PROXY"), NOWHERE)

    done = image.run({WORKSPACE: project.folder}, nowhere, ["sh", "-c", "du -sm /opt/* && sturdy run"])

    print(done.stdout)
    assert (done.returncode, "7/7 passed" in done.stdout) == (0, True), done.stdout + done.stderr


def test_it_grades_unchanged_inputs_and_replays_new_dependencies_after_setup(run_step, runner, example, desk_model):
    example.git("rm", "--quiet", "-r", ".")
    shop = Shop(example.folder, desk_model).recorded()
    runner.pull_request()
    unchanged = run_step()
    shop.write("requirements.txt", "left-pad==2.0\n").append("wording.py", "import left_pad\n")
    runner.pull_request()
    bumped = run_step()
    before = contents(runner.workspace)
    set_up = run_step({"setup": 'touch "$(python -c "import site; print(site.getsitepackages()[0])")/left_pad.py"'})

    assert (unchanged.code, bumped.code, set_up.code, desk_model.asked()) == (0, 2, 0, 0), set_up.log
    assert "use `sturdybench/action/host@v1`, or install them with `setup`" in bumped.summary
    assert "The agent was replayed in 3 cases" in set_up.summary
    assert contents(runner.workspace).keys() == before.keys()


def test_only_a_release_fails_to_build_without_the_meaning_model(image, project):
    """The Dockerfile's step for the model, with a hub that is down."""
    dockerfile = (ROOT / "Dockerfile").read_text("utf-8")
    usual, step = re.search(r"(?s)\nARG MEANING_MODEL=(\w+)\nRUN (.*?)\n\n", dockerfile).groups()
    of_a_release = re.search(r"build-args: MEANING_MODEL=(\w+)", (ROOT / ".github/workflows/release.yml").read_text())
    nowhere = dict.fromkeys(("HF_ENDPOINT", "HTTPS_PROXY", "HTTP_PROXY"), NOWHERE)

    runs = [
        image.run({WORKSPACE: project.folder}, {**nowhere, "MEANING_MODEL": each}, ["sh", "-c", step])
        for each in (usual, of_a_release[1])
    ]

    assert [(each.returncode, "cannot be built in" in each.stdout) for each in runs] == [(0, True), (1, True)]
