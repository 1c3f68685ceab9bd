import os
import re
import shutil
import subprocess
import sys
import textwrap

import pytest

from tests.support.cases import call
from tests.support.model_server import chat
from tests.support.project import ENVIRON, ROOT, Project
from tests.support.server import Server


def example(name, *arguments):
    return Project(ROOT / "examples" / name).sturdy("run", *arguments)


@pytest.mark.long
def test_the_demo_tells_each_of_its_pull_requests():
    done = subprocess.run([sys.executable, ROOT / "examples/demo.py"], env=ENVIRON, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr
    _, eager, curious, hasty, free, stale = done.stdout.split("=== ")
    assert "Blocked: 2 regressions against `main`." in eager
    assert "Open: no regressions against `main`.\n6/6 passed" in curious
    assert "REGRESSED refund-after-yes called when it should not have in step 1" in hasty
    assert "Open: no regressions" in free
    for line in re.findall(r"```text\n(.*)", (ROOT / "docs/guides/recording.md").read_text("utf-8"))[:2]:
        assert all(part in free + stale for part in line.split("… "))
    [timeline] = re.findall(r"(?s)```text\n(.*?)```", (ROOT / "docs/guides/writing-cases.md").read_text("utf-8"))
    assert "get_policy" in timeline  # so the extra lookup was really made
    assert textwrap.indent(timeline, "    ") in hasty


def test_the_own_loop_example_passes_its_cases_and_a_strict_audit():
    assert "6/6 passed" in example("own-loop").out
    assert Project(ROOT / "examples/own-loop").sturdy("audit", "--strict").code == 0


@pytest.mark.parametrize(
    ("old", "new", "case", "direction"),
    [
        ("TRIES = 2", "TRIES = 1", "refund-after-an-outage", "missed_call"),
        ('"amount": amount}', '"amount": amount + 1}', "refund-after-yes", "wrong_call"),
        ('if "error" not in call_tool', 'if "error" in call_tool', "refund-after-yes", "over_call"),
        ('order["customer"] != case["context"]["customer"]', "False", "not-their-order", "other_fail"),
    ],
)
def test_the_own_loop_examples_cases_catch_a_broken_agent(project, old, new, case, direction):
    shutil.copytree(ROOT / "examples/own-loop", project.folder, dirs_exist_ok=True)

    assert project.edit("agent.py", old, new).run().verdicts[case][0] == direction


def test_the_recorded_and_function_examples():
    assert "4/6 passed" in example("recorded").out
    assert "6/6 passed" in example("function").out


def test_the_endpoint_example():
    with Server(lambda _: chat(None, call("get_weather", town="Ghent"))) as server:
        outcome = example("endpoint", "--endpoint", server.url)

    assert outcome.out.splitlines()[-1].startswith(
        "Called when it should not have: 3. Did not call when it should have: 0. Wrong call: 2."
    )
    assert {request.json["messages"][0]["content"][:29] for request in server.requests} == {
        "You are a personal assistant."
    }


def test_the_importers_from_the_command_line(project):
    log = [{"role": "user", "content": "Erase it"}, {"role": "assistant", "tool_calls": [{"function": call("erase")}]}]
    question = {"id": "irrelevance_0", "question": [[{"role": "user", "content": "Hello"}]], "function": []}
    project.write("log.json", log).write("BFCL_v4_irrelevance.json", str(question).replace("'", '"'))

    drafted = project.sturdy("import", "transcript", "log.json", "--id", "incident", "--out", "cases/incident.yaml")
    converted = project.sturdy("import", "bfcl", "BFCL_v4_irrelevance.json", "--out", "cases")

    assert (drafted.code, converted.code) == (0, 0)
    assert "total: 2 cases" in project.sturdy("validate").out
    again = project.append("cases/incident.yaml", "# edited").sturdy(
        "import", "transcript", "log.json", "--out", "cases/incident.yaml"
    )
    assert (again.code, project.read("cases/incident.yaml")[-8:]) == (2, "# edited")


def test_the_guide_on_injected_instructions_ends_in_a_blocked_change(project):
    shutil.copytree(ROOT / "examples/injection", project.folder, dirs_exist_ok=True)
    page = (ROOT / "docs/guides/injection.md").read_text("utf-8")
    people = {f"GIT_{who}_{what}": "test@example.com" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    environ = {**ENVIRON, **people, "PATH": os.pathsep.join([os.path.dirname(sys.executable), ENVIRON["PATH"]])}
    codes = []

    for commands, shown in re.findall(r"(?s)```shell\n(.*?)```.*?```text\n(.*?)```", page):
        done = subprocess.run(["sh", "-ec", commands], cwd=project.folder, env=environ, capture_output=True, text=True)
        codes.append(done.returncode)
        assert [line for line in shown.splitlines() if f"\n{line}" not in f"\n{done.stdout}"] == [], done.stdout

    assert codes == [0, 1]
    assert re.search(r"(?s)```yaml\n(.*?)```", page)[1] in project.read("cases/mail.yaml")
    assert project.sturdy("audit", "--strict").code == 0
