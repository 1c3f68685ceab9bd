"""Tools from the official TypeScript servers, from other releases of the Python SDK, and over TLS."""

import contextlib
import json
import socket
import subprocess
import sys

import pytest

from tests.end_to_end.starter.test_draft import check_suite
from tests.end_to_end.starter.test_odd_servers import BOTH, SseServer, pull_from, pulled, streamable
from tests.support.project import ENVIRON
from tests.support.server import Server

from .installing import node_folder, node_modules_with, python_with
from .programs import free_port, self_signed, serving

pytestmark = pytest.mark.real

OLDER_SERVER = """\
import sys, uvicorn
from mcp.server.fastmcp import FastMCP
server = FastMCP("older", stateless_http="stateless" in sys.argv)
@server.tool()
def cancel_order(order_id: str) -> str:
    "Cancel an order."
app = server.sse_app() if "sse" in sys.argv else server.streamable_http_app()
uvicorn.run(app, fd=int(sys.argv[1]), log_level="error") if sys.argv[1:] else server.run()
"""
# The SDK can list such a tool only in the newer protocol.
NEWER_SERVER = """\
import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server
async def list_tools(context, params):
    tool = types.Tool(name="lakes", input_schema={"type": "object"}, output_schema={"type": "array"})
    return types.ListToolsResult(tools=[tool])
async def serve(server):
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())
anyio.run(serve, Server("newer", on_list_tools=list_tools))
"""
# The server has no setting for its address, and no page that says it is up.
ON_LOOPBACK = """\
const { Server } = require("node:http");
const listen = Server.prototype.listen;
Server.prototype.listen = function (port, ready) {
  return listen.call(this, port, "127.0.0.1", () => {
    ready();
    listen.call(new Server((_, response) => response.end()), process.env.HEALTH_PORT, "127.0.0.1");
  });
};
"""


@pytest.fixture(scope="module")
def official():
    """Node, and each server's script by its name."""
    programs = node_folder("24.16.0")
    packages = node_modules_with("mcp-servers", programs) / "@modelcontextprotocol"
    scripts = {name: str(packages / f"server-{name}/dist/index.js") for name in ("everything", "filesystem", "memory")}
    return str(programs / "node"), scripts


def test_the_official_servers_give_a_sound_suite(project, official):
    node, scripts = official
    servers = {name: {"command": node, "args": [script]} for name, script in scripts.items()}
    servers["filesystem"]["args"].append("${workspaceFolder}")
    servers["memory"]["env"] = {"MEMORY_FILE_PATH": "${workspaceFolder}/memory.jsonl"}

    done = project.write(".mcp.json", {"mcpServers": servers}).sturdy("init", "--mcp-config", ".mcp.json")

    tools = {each["name"]: each for each in json.loads(project.read("tools.json"))}
    warnings = [line for line in (done.out + done.err).splitlines() if "warning" in line and "blanks.txt" not in line]
    assert (done.code, warnings) == (0, [])
    assert tools.keys() > {"echo", "write_file", "create_entities"}
    assert tools["read_text_file"]["annotations"]["readOnlyHint"] is True
    check_suite(project, 21)


@pytest.mark.parametrize(("transport", "path"), [("streamableHttp", "mcp"), ("sse", "sse")])
def test_each_transport_gives_the_same_tools(project, official, transport, path):
    node, scripts = official
    assert project.sturdy("tools", "pull", "--mcp", f"{node} {scripts['everything']}", "--out", "t.json").code == 0
    port, health = free_port(), free_port()
    command = [
        node,
        "--require",
        project.write("on.cjs", ON_LOOPBACK).folder / "on.cjs",
        scripts["everything"],
        transport,
    ]
    environ = {**ENVIRON, "PORT": str(port), "HEALTH_PORT": str(health)}

    with serving(command, f"http://127.0.0.1:{health}", project.folder / "log", patience=60, env=environ):
        done = pull_from(project, f"http://127.0.0.1:{port}/{path}", "--check")

    assert (done.code, "is up to date" in done.out) == (0, True), done


@contextlib.contextmanager
def listening(project, python, manner):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [python, "server.py", str(listener.fileno()), manner]
        with subprocess.Popen(command, pass_fds=[listener.fileno()], env=ENVIRON, cwd=project.folder) as server:
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}"
            finally:
                server.kill()


@pytest.mark.parametrize("release", ["older-mcp", "fragile-mcp"])
def test_a_server_that_still_needs_the_handshake(project, release):
    python = python_with(release)
    project.write("server.py", OLDER_SERVER).sturdy("tools", "pull", "--mcp", f"{python} server.py", "--out", "t.json")
    assert list(pulled(project)) == ["cancel_order"]

    for manner, path in (("stateful", "mcp"), ("stateless", "mcp"), ("sse", "sse")):
        with listening(project, python, manner) as url:
            done = pull_from(project, f"{url}/{path}", "--check")
        assert done.code == 0, (manner, done)


def test_a_list_that_only_the_newer_protocol_can_carry(project):
    project.write("server.py", NEWER_SERVER)

    done = project.sturdy("tools", "pull", "--mcp", f"{sys.executable} server.py", "--out", "t.json")

    assert (done.code, list(pulled(project))) == (0, ["lakes"])


@pytest.mark.parametrize("variable", ["REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"])
@pytest.mark.parametrize("is_sse", [False, True])
def test_a_private_certificate(project, tmp_path, variable, is_sse):
    certificate, key = self_signed(tmp_path)
    server = SseServer(405) if is_sse else Server(streamable(BOTH))

    with server.secured(certificate, key):
        untrusted = pull_from(project, server.url)
        missing = pull_from(project, server.url, **{variable: "gone.pem"})
        misnamed = pull_from(project, server.url.replace("127.0.0.1", "localhost"), **{variable: str(certificate)})
        assert server.requests == []
        trusted = pull_from(project, server.url, **{variable: str(certificate)})

    assert (untrusted.code, "set `REQUESTS_CA_BUNDLE`" in untrusted.err) == (2, True), untrusted.err
    assert (missing.code, f"`{variable}` names `gone.pem`" in missing.err) == (2, True), missing.err
    assert (misnamed.code, "Hostname mismatch" in misnamed.err) == (2, True), misnamed.err
    assert (trusted.code, list(pulled(project))) == (0, ["lakes", "rent"])
