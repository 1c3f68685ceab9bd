"""Drafts with the meaning model, and tools from a server on the protocol before this one."""

import json
import shutil
import socket
import subprocess

import pytest

from tests.end_to_end.starter.test_draft import check_suite, drafts
from tests.support.project import ENVIRON

from .installing import python_with

pytestmark = pytest.mark.real

OLDER_SERVER = """\
import sys, uvicorn
from mcp.server.fastmcp import FastMCP
server = FastMCP("older")
@server.tool()
def cancel_order(order_id: str) -> str:
    "Cancel an order."
uvicorn.run(server.streamable_http_app(), fd=int(sys.argv[1]), log_level="error") if sys.argv[1:] else server.run()
"""


@pytest.mark.parametrize(("path", "tools"), [("tau-bench/airline-tools.json", 14), ("github-mcp/tools.json", 117)])
def test_real_tool_lists_give_a_sound_suite_with_meaning_checks(project, reference, path, tools):
    shutil.copy(reference / path, project.folder / "tools.json")

    assert project.sturdy("draft", "--tools", "tools.json", "--out", "cases").code == 0

    check_suite(project, tools)
    assert sum("asks_for" in case["expected"] for case in drafts(project).values()) > tools / 2


def test_a_server_that_still_needs_the_handshake(project):
    python = python_with("older-mcp")
    project.write("server.py", OLDER_SERVER).sturdy("tools", "pull", "--mcp", f"{python} server.py", "--out", "a.json")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command, port = [python, "server.py", str(listener.fileno())], listener.getsockname()[1]
        with subprocess.Popen(command, pass_fds=[listener.fileno()], env=ENVIRON, cwd=project.folder) as server:
            project.sturdy("tools", "pull", "--mcp-url", f"http://127.0.0.1:{port}/mcp", "--out", "b.json")
            server.kill()

    assert [each["name"] for each in json.loads(project.read("a.json"))] == ["cancel_order"]
    assert project.read("a.json") == project.read("b.json")
