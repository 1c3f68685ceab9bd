import subprocess
import sys

from tests.support.cases import call
from tests.support.model_server import chat
from tests.support.project import ENVIRON, ROOT, Project
from tests.support.server import Server


def example(name, *arguments):
    return Project(ROOT / "examples" / name).sturdy("run", *arguments)


def test_the_demo_shows_a_blocked_pull_request_and_exits_0():
    done = subprocess.run([sys.executable, ROOT / "examples/demo.py"], env=ENVIRON, capture_output=True, text=True)

    assert done.returncode == 0
    assert "Blocked: 2 regressions against `main`." in done.stdout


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
