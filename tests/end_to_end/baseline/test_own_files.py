"""The base gets its own version of every file: by a variable's path, generated, or in a submodule."""

import shutil

import pytest

from tests.support.cases import ANSWER, LOOK_UP, TEXT, TOOLS, must_answer, must_call, responses, suite, tool
from tests.support.model_server import chat
from tests.support.project import Project
from tests.support.server import Server

READS_A_VARIABLE = """\
import os, pathlib, re
def answer(case):
    assert os.environ.get("KEY_FILE") is None or pathlib.Path(os.environ["KEY_FILE"]).exists()
    path = re.sub(r"^--prompt=|^file://", "", os.environ["PROMPT"])
    return pathlib.Path(path).read_text() if case["id"] == "a" else "A seabird."
"""


@pytest.mark.parametrize("spelling", ["{}/prompts/s.txt", "file://{}/prompts/s.txt", "--prompt={}/prompts/s.txt"])
@pytest.mark.parametrize("through_a_link", [False, True])
def test_a_path_in_a_variable_leads_to_the_bases_copy(project, tmp_path, spelling, through_a_link):
    project.write("agent.py", READS_A_VARIABLE).write("prompts/s.txt", "A seabird.")
    project.write("cases/a.json", suite(must_answer("a"), must_answer("b")))
    project.write("sturdy.yml", "function: agent:answer").branch_off().write("prompts/s.txt", "A fish.").commit()
    project.write("credentials.json", "left by an earlier step")
    (tmp_path / "link").symlink_to(project.folder)
    workspace = tmp_path / "link" if through_a_link else project.folder

    done = project.against_main(
        CI="true",
        GITHUB_WORKSPACE=str(workspace),
        PROMPT=spelling.format(workspace),
        KEY_FILE=f"{workspace}/credentials.json",
    )

    assert (done.code, done.changes) == (1, {("a", "regressed", True)})


@pytest.fixture
def generated(project):
    project.write(".gitignore", "tools.json").write("tools.json", TOOLS).write("sturdy.yml", "responses: r.json")
    project.write("cases/a.json", suite(must_call("a"), must_answer("b"), must_answer("c"), tools="../tools.json"))
    return project.write("r.json", responses(a=LOOK_UP, b=ANSWER, c=LOOK_UP)).branch_off()


def test_a_generated_tools_file_serves_both_sides(generated):
    done = generated.write("README.md", "Birds").against_main()

    assert (done.code, done.changes) == (0, set())
    assert "the working copy stands for both sides: `tools.json`" in done.out


@pytest.mark.parametrize(("cases", "kind"), [([], "removed"), ([must_call("b")], "masked")])
def test_a_generated_tools_file_hides_no_edit_to_the_cases(generated, cases, kind):
    generated.write("cases/a.json", suite(must_call("a"), *cases, must_answer("c"), tools="../tools.json"))

    done = generated.respond("b", "r.json", **LOOK_UP).against_main()

    assert (done.code, ("b", kind, True) in done.changes) == (1, True)


def test_an_edit_to_the_tools_file_alone_does_not_reach_the_base(project):
    project.write("tools.json", TOOLS).write("sturdy.yml", "responses: r.json")
    project.write("cases/a.json", suite(must_call("a"), must_answer("b"), tools="../tools.json"))
    project.write("r.json", responses(a=LOOK_UP, b=ANSWER)).branch_off()
    needs_a_language = tool("look_up", word=TEXT, language=TEXT)
    needs_a_language["parameters"]["required"] = ["language"]

    done = project.write("tools.json", [needs_a_language, *TOOLS[1:]]).against_main()

    assert (done.code, done.changes) == (1, {("a", "regressed", True)})


def test_a_live_base_borrows_a_generated_prompt(project):
    with Server(lambda request: chat(request.json["messages"][0]["content"])) as server:
        project.write(".gitignore", "built").write("built/prompt.txt", "A seabird.")
        project.write("sturdy.yml", {"endpoint": server.url, "model": "m", "system-prompt": "built/prompt.txt"})
        done = project.write("cases/a.json", suite(must_answer("a"))).branch_off().against_main()

    assert (done.code, done.results["base"]["passed"]) == (0, 1)
    assert "Not in git at the base" in done.out


@pytest.fixture
def shared(project, tmp_path):
    """A repository of cases and prompts, which the project has as the submodule `shared`."""
    upstream = Project(tmp_path / "upstream").write("cases/a.json", suite(must_answer("a"), must_answer("b")))
    upstream.write("a.json", ANSWER).write("b.json", ANSWER).commit()
    upstream.git("config", "uploadpack.allowAnySHA1InWant", "true")
    project.write("sturdy.yml", "cases: shared/cases\nresponses: r.json").write("r.json", responses(a=ANSWER, b=ANSWER))
    project.commit()
    project.git(
        "-c", "protocol.file.allow=always", "submodule", "add", "--quiet", f"file://{upstream.folder}", "shared"
    )
    project.branch_off()
    return upstream


def bump(project, shared):
    shared.commit()
    project.git("-C", "shared", "pull", "--quiet")
    project.commit()


def shallow_clone(project, tmp_path):
    options = ("--quiet", "--recurse-submodules", "--shallow-submodules")
    project.git("-c", "protocol.file.allow=always", "clone", *options, f"file://{project.folder}", tmp_path / "clone")
    return Project(tmp_path / "clone")


@pytest.mark.parametrize("cases", ["shared/cases", "linked"])
@pytest.mark.parametrize("is_shallow", [False, True])
def test_a_bump_that_drops_a_case_blocks(project, shared, tmp_path, is_shallow, cases):
    (project.folder / "linked").symlink_to("shared/cases")
    project.edit("sturdy.yml", "shared/cases", cases).branch_off()
    bump(project, shared.write("cases/a.json", suite(must_answer("a"))))

    done = (shallow_clone(project, tmp_path) if is_shallow else project).against_main()

    assert (done.code, done.changes) == (1, {("b", "removed", True)})


def test_a_bump_that_breaks_a_live_agent_blocks(project, shared):
    command = "grep -q 'About a' && cat shared/a.json || cat shared/b.json"
    project.write("sturdy.yml", {"cases": "shared/cases", "command": command}).branch_off()
    bump(project, shared.write("a.json", {"text": "A fish."}))

    assert project.against_main().changes == {("a", "regressed", True)}


def test_a_base_commit_of_a_submodule_that_is_nowhere_is_exit_2(project, shared, tmp_path):
    bump(project, shared.write("cases/a.json", suite(must_answer("a"))))
    clone = shallow_clone(project, tmp_path)
    shutil.rmtree(shared.folder)

    done = clone.against_main()

    assert (done.code, "The base's commit of the submodule `shared` cannot be read" in done.err) == (2, True)


def test_cases_may_move_out_of_a_submodule(project, shared):
    project.git("rm", "--quiet", "shared")
    project.write("cases/a.json", suite(must_answer("a"))).edit("sturdy.yml", "shared/cases", "cases").commit()

    assert project.against_main().changes == {("b", "removed", True)}


def test_a_submodule_that_is_not_checked_out_is_on_neither_side(project, shared):
    project.write("cases/a.json", suite(must_answer("a"))).write("reply.json", ANSWER)
    project.write("sturdy.yml", "command: cat reply.json").branch_off().git("submodule", "deinit", "--quiet", "shared")
    shutil.rmtree(shared.folder)

    done = project.against_main()

    assert (done.code, done.results["base"]["passed"]) == (0, 1)
