"""`sturdy tools pull`, from servers that are built with the official SDK."""

import json
import re
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.cases import must_answer, suite
from tests.support.model_server import chat
from tests.support.project import ENVIRON, ROOT
from tests.support.server import Server

pytestmark = pytest.mark.long

SERVER = Path(__file__).with_name("mcp_server.py")
NAMES = ["cancel_order", "get_order", "ping"]


def pull(project, manner="good", *more, out="tools.json"):
    return project.sturdy(
        "tools", "pull", "--mcp", shlex.join([sys.executable, str(SERVER), manner]), "--out", out, *more
    )


@pytest.mark.parametrize("out", ["tools.json", "tools.yaml"])
def test_every_page_is_pulled_and_marks_survive_and_check_shows_the_difference(project, out):
    assert pull(project, out=out).code == 0
    assert re.findall(r"name\W+(\w+)", project.read(out)) == NAMES
    assert "readOnlyHint" in project.read(out)
    own = (
        ('"name": "ping",', '"name": "ping", "read_only": true,')
        if "json" in out
        else ("name: ping", "name: ping\n  read_only: true")
    )
    marked = project.edit(out, *own).read(out)

    checked = pull(project, "reworded", "--check", out=out)

    assert (checked.code, project.read(out)) == (1, marked)
    assert (
        "TOOL cancel_order has a new description\n    - Cancel an order.\n    + Cancel an order for good."
        in checked.out
    )
    assert (pull(project, "reworded", out=out).code, "read_only" in project.read(out)) == (0, True)
    assert (pull(project, "reworded", "--check", out=out).code, (project.folder / "called").exists()) == (0, False)


@pytest.mark.parametrize(
    ("manner", "timeout", "said"),
    [
        ("hangs", 1, "within the `timeout` of 1 s"),
        ("dies", 60, "The database is not there"),
        ("empty", 60, "lists no tools"),
    ],
)
def test_a_server_that_gives_no_tools_leaves_the_file_alone(project, manner, timeout, said):
    done = pull(project.write("tools.json", [{"name": "mine"}]), manner, "--timeout", timeout)

    assert (done.code, json.loads(project.read("tools.json"))) == (2, [{"name": "mine"}])
    assert (said in done.err, "Its last output: " in done.err) == (True, True), done.err


@pytest.mark.parametrize(
    ("out", "content", "said"),
    [
        ("tools.json", suite(must_answer("a")), "holds cases"),
        ("tools.json", {"responses": []}, "holds no list of tools"),
        ("tools.json", "{broken", "is not valid JSON"),
        ("tools.json", {"model": "m", "messages": [], "tools": [{"name": "a"}]}, "more than a list of tools"),
        ("tools.json", [{"name": "Ana", "age": 3}], "would lose the key `age`"),
        ("tools.json", [{"name": "ping"}, {"type": "web_search"}], "would lose the key `type`"),
        ("tools.yaml", "- name: ping  # ask before you change this\n", "would lose a comment"),
    ],
)
def test_a_file_that_holds_something_else_is_not_replaced(project, out, content, said):
    before = project.write(out, content).read(out)

    done = pull(project, out=out)

    assert (done.code, project.read(out), said in done.err) == (2, before, True)


@pytest.mark.parametrize("content", [[{"name": "mine", "description": "By hand."}], {"my": "settings"}, ""])
def test_init_keeps_a_tools_file_and_drafts_from_its_own(project, content):
    before = project.write("tools.json", content).read("tools.json")

    def init(manner):
        return project.sturdy("init", "--mcp", shlex.join([sys.executable, str(SERVER), manner]))

    first = init("good")
    own = project.read("sturdy-tools.json")
    again = init("reworded")

    assert (first.code, "kept    tools.json" in first.out, "sturdy-tools.json is out of date" in again.out) == (
        0,
        True,
        True,
    )
    assert (project.read("tools.json"), project.read("sturdy-tools.json")) == (before, own)
    assert ("../sturdy-tools.json" in project.read("cases/ping.yaml"), project.run().code) == (True, 0)


def test_init_uses_a_tools_file_that_is_up_to_date(project):
    pull(project)

    done = project.sturdy("init", "--mcp", shlex.join([sys.executable, str(SERVER), "good"]))

    assert (done.code, "../tools.json" in project.read("cases/ping.yaml")) == (0, True)


def test_over_http_with_a_header(project):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command, url = (
            [sys.executable, SERVER, "good", str(listener.fileno())],
            f"http://127.0.0.1:{listener.getsockname()[1]}/mcp",
        )
        with subprocess.Popen(command, pass_fds=[listener.fileno()], env=ENVIRON, cwd=project.folder) as server:
            refused = project.sturdy("tools", "pull", "--mcp-url", url, "--out", "t.json")
            flags = ("--mcp-url", url, "--headers", "X-Key: KEY", "--out", "t.json")
            done = project.sturdy("tools", "pull", *flags, KEY="let-me-in-please")
            server.kill()

    assert (refused.code, "HTTP 401: No key" in refused.err) == (2, True), refused.err
    assert (done.code, [each["name"] for each in json.loads(project.read("t.json"))]) == (0, NAMES)


@pytest.mark.parametrize("page", [{"nextCursor": "2"}, {"next_cursor": "2"}, {"nextCursor": ""}])
def test_a_saved_page_with_a_further_cursor_is_reported(project, page):
    project.write("t.json", {"tools": [{"name": "erase"}], **page}).write(
        "cases/a.json", suite(must_answer("a"), tools="../t.json")
    )

    assert "only one page of `tools/list`" in project.sturdy("validate").err


def test_the_manuals_three_commands_give_a_graded_run(project):
    commands = re.search(r"(?s)```shell\n(.*?)\n```", (ROOT / "docs/guides/drafting.md").read_text("utf-8"))[1]
    project.write("server.py", SERVER.read_bytes()).commit()
    environ = {"PATH": f"{Path(sys.executable).parent}:{ENVIRON['PATH']}", "HF_HUB_OFFLINE": "1"}

    with Server(lambda _: chat("Which order is it?")) as model:
        lines = commands.replace("http://127.0.0.1:11434", model.url).splitlines()
        run = {
            "shell": True,
            "cwd": project.folder,
            "env": {**ENVIRON, **environ},
            "capture_output": True,
            "text": True,
        }
        done = [subprocess.run(line, **run) for line in lines]

    assert [each.returncode for each in done] == [0, 0, 1], [each.stderr for each in done]
    assert "FAIL cancel-order-asked did not call when it should have" in done[2].stdout
    assert ("placeholder" in done[2].stdout, "FAIL get-order-no-order-id" in done[2].stdout) == (False, False)
