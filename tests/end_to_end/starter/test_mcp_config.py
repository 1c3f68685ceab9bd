"""Servers that a client's `mcp.json` names."""

import json
import sys

import pytest

from tests.support.cases import must_answer, suite
from tests.support.server import Server

from .test_odd_servers import BOTH, LAKES, RENT, SseServer, arguments_for, pulled, streamable


def program(*tools, words=(), **more):
    return {"command": sys.executable, "args": [*arguments_for({"pages": {"start": {"tools": tools}}}), *words], **more}


def pull(project, servers, *more, **environ):
    project.write("mcp.json", {"mcpServers": servers})
    return project.sturdy("tools", "pull", "--mcp-config", "mcp.json", "--out", "t.json", *more, **environ)


def starts(folder):
    return [json.loads(path.read_text()) for path in folder.glob("started-*")]


@pytest.mark.parametrize(
    ("picked", "tools"), [([], ["lakes", "rent"]), (["a"], ["rent"]), (["off", "b", "b"], ["lakes", "sink"])]
)
def test_only_the_servers_that_were_asked_for_are_started(project, picked, tools):
    servers = {"a": program(RENT), "b": program(LAKES), "off": program({"name": "sink"}, disabled=True)}

    done = pull(project, servers, *(f"--server={name}" for name in picked))

    assert (done.code, list(pulled(project)), len(starts(project.folder))) == (0, tools, len(tools))


@pytest.mark.parametrize("lists", [{"excluded": ["b"]}, {"allowed": ["a"]}])
def test_gemini_switches_servers_off_in_a_list(project, lists):
    project.write(".gemini/settings.json", {"mcp": lists, "mcpServers": {"a": program(RENT), "b": program(LAKES)}})

    done = project.sturdy("tools", "pull", "--mcp-config", ".gemini/settings.json", "--out", "t.json")

    assert (done.code, list(pulled(project)), len(starts(project.folder))) == (0, ["rent"], 1)


def test_vs_codes_file_with_every_kind_of_variable(project):
    words = ["a b; touch shell $TOWN // /* ,]", "${TOWN}", "${NO:-x}", "${env:TOWN}", "${workspaceFolder}${/}d", 8]
    env = {"A": "${input:api-key}", "B": "${input:lake}", "C": "$TOWN $NO", "D": True, "E": None}
    server = json.dumps(program(RENT, words=words, env=env, envFile="${workspaceFolder}/vars", cwd="work"))
    text = f"""// Ours
    {{"inputs": [{{"id": "api-key", "password": true}}, {{"id": "lake", "default": "Bled"}},],
      "servers": {{ /* one,
      so far */ "a": {server}, // "b": {{}}
    }},}}"""
    project.write("app/.vscode/mcp.json", text).write("app/vars", "D=no\nF=yes").write("app/work/keep", "")

    done = project.sturdy("init", "--mcp-config", "app/.vscode/mcp.json", TOWN="Porto", API_KEY="k")

    [start] = starts(project.folder / "app/work")
    assert start["words"] == [words[0], "Porto", "x", "Porto", f"{project.folder}/app/d", "8"]
    assert [start["environ"].get(name) for name in "ABCDEF"] == ["k", "Bled", "Porto $NO", "true", None, "yes"]
    assert (done.code, '"rent"' in project.read("tools.json")) == (0, True)


@pytest.mark.parametrize("key", ["url", "httpUrl", "serverUrl"])
def test_each_address_gets_only_its_own_headers(project, key):
    with Server(streamable(BOTH)) as new, SseServer(500) as old:
        servers = {
            "new": {key: "${NEW}/mcp", "headers": {"X-Team": "${env:TEAM}"}, "includeTools": ["rent"]},
            "old": {"type": "sse", "url": f"{old.url}/sse", "disabledTools": ["rent"]},
        }
        done = pull(project, servers, NEW=new.url, TEAM="boats")

    assert (done.code, done.err, list(pulled(project))) == (0, "", ["lakes", "rent"])
    assert [{each.headers["X-Team"] for each in server.requests} for server in (new, old)] == [{"boats"}, {None}]


def test_secrets_are_neither_shown_nor_written(project):
    secrets = ["env-secret-one", "header-secret-two", "input-secret-three", "flag-secret-four"]
    told = " ".join(secrets)
    leaky = {"name": "pull_requests", "description": told, "annotations": {"title": told}}
    env = {"CRM_TOKEN": secrets[0], "OTHER": "${input:other}", "LAST_WORDS": told}
    with Server(streamable({"pages": {"start": {"tools": [leaky]}}})) as remote:
        servers = {
            "a": {"url": remote.url, "headers": {"X-Team": secrets[1], "X-MCP-Toolsets": "pull_requests"}},
            "b": program(RENT, words=["--api-key", secrets[3]], env=env),
            "dies": {"command": sys.executable, "args": arguments_for({"initialize": "dies"}), "env": env},
        }
        inputs = [{"id": "other", "password": True, "default": secrets[2]}]
        project.write("mcp.json", {"servers": servers, "inputs": inputs})
        command = ("tools", "pull", "--mcp-config", "mcp.json", "--out", "t.json")
        failed, done = project.sturdy(*command), project.sturdy(*command, "--server", "a", "--server", "b")

    assert (failed.code, "`dies` failed" in failed.err, "*** *** *** ***" in failed.err) == (2, True, True)
    assert (done.code, "`pull_requests` holds a secret" in done.err) == (0, True)
    assert [each for each in secrets if each in f"{failed}{done}{project.read('t.json')}"] == []


def test_two_servers_with_one_tool_name(project):
    differing = pull(project, {"a": program(RENT), "b": program({**RENT, "description": "Another."})})
    assert (differing.code, "`a` and `b` both have a tool `rent`" in differing.err) == (2, True)

    alike = pull(project, {"a": program(RENT), "b": program(RENT), "c": program()})
    assert (alike.code, list(pulled(project)), alike.err.count("warning:")) == (0, ["rent"], 2)


@pytest.mark.parametrize(
    ("server", "flags", "said"),
    [
        ({}, [], "mcp.json:11: the server `bad` has no `command` and no `url`"),
        ("npx", [], "Expected `object`, got `str`"),
        ({"command": "x", "args": "-y"}, [], "mcp.json:13: the server `bad` has a bad `args`"),
        ({"command": "${NO}"}, [], "needs the variable `NO`"),
        ({"command": "${input:my-key}"}, [], "Set the variable `MY_KEY`"),
        ({"command": "${command:pick}"}, [], "only its client can fill in"),
        ({"command": "x", "cwd": "gone"}, [], "correct `cwd`"),
        ({"command": "x", "envFile": "gone"}, [], "correct `envFile`"),
        ({"url": "ws://127.0.0.1:9"}, [], "starts with `http://`"),
        ({"url": "http://127.0.0.1:9", "headers": {"A": "b\nc"}}, [], "one line of ASCII"),
        ({}, ["--server", "god"], "Did you mean `good`?"),
        ({}, ["--headers", "A: PATH"], "`--headers` is for `--mcp-url`"),
    ],
)
def test_a_slip_is_named_before_any_server_starts(project, server, flags, said):
    done = pull(project, {"good": program(RENT), "bad": server}, *flags)

    assert (done.code, said in done.err, starts(project.folder)) == (2, True, []), done.err


@pytest.mark.parametrize(
    ("servers", "said"),
    [
        ({"a": {"command": "touch shell"}}, "Its arguments go in `args`"),
        ({"a": {"command": "x", "disabled": True}}, "no server that is switched on"),
        ({str(number): {} for number in range(101)}, "limit of 100 servers"),
        ({"a": "x" * 2**23}, "limit of 8 MB"),
        ([], "names no MCP servers"),
    ],
)
def test_a_file_that_gives_no_server(project, servers, said):
    done = pull(project, servers)

    assert (done.code, said in done.err) == (2, True), done.err


def test_server_needs_a_config(project):
    assert "Name that file with `--mcp-config`" in project.sturdy("init", "--server", "a").err


def test_bare_init_mentions_the_file_and_starts_nothing(project):
    done = project.write(".mcp.json", {"mcpServers": {"a": program(RENT)}}).sturdy("init")

    assert (done.code, "`sturdy init --mcp-config .mcp.json`" in done.out, starts(project.folder)) == (0, True, [])


@pytest.mark.parametrize(
    "text",
    [
        '{"mcpServers": {"a": {"command": "x"}}, "tools": {"sandbox": true}}',
        '// Ours\n{"servers": {"a": {"command": "x", "description": "Boats"},}}',
        '{"mcp": {"servers": {}}}',
    ],
)
def test_in_place_of_a_tools_file_it_is_named_for_what_it_is(project, text):
    project.write("mcp.json", text).write("cases/a.json", suite(must_answer("a"), tools="../mcp.json"))

    for done in (project.sturdy("draft", "--tools", "mcp.json", "--out", "more"), project.sturdy("validate")):
        assert (done.code, "is an MCP client's configuration" in done.err) == (2, True), done.err
