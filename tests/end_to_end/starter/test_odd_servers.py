"""`sturdy tools pull`, from servers that are older or newer than the client, or break the protocol's rules."""

import itertools
import json
import queue
import shlex
import sys

import psutil
import pytest

from tests.support.server import DROP, Response, Server

from . import plain_server

LAKE = {"type": "object", "properties": {"lake": {"type": "string"}}}
RENT, LAKES = ({"name": name, "description": "A tool.", "inputSchema": LAKE} for name in ("rent", "lakes"))
BOTH = {"pages": {"start": {"tools": [RENT, LAKES]}}}


def arguments_for(script):
    return ["-IS", plain_server.__file__, json.dumps(script)]


def pull(project, script, *more):
    command = shlex.join([sys.executable, *arguments_for(script)])
    return project.sturdy("tools", "pull", "--mcp", command, "--out", "t.json", *more)


def pull_from(project, url, *more, **environ):
    return project.sturdy("tools", "pull", "--mcp-url", url, "--out", "t.json", *more, **environ)


def pulled(project):
    return {each.pop("name"): each for each in json.loads(project.read("t.json"))}


def still_running(project):
    ids = [int(path.stem.removeprefix("started-")) for path in project.folder.glob("started-*")]
    assert ids
    return [each for each in ids if psutil.pid_exists(each) and psutil.Process(each).status() != "zombie"]


def streamable(script):
    def handle(request):
        if request.method != "POST":
            return Response(405)
        return Response(200, plain_server.answer(script, request.json)) if "id" in request.json else Response(202)

    return handle


class SseServer(Server):
    def __init__(self, refusal):
        super().__init__()
        self._refusal = refusal
        self._answers = queue.Queue()

    def handle(self, request):
        if request.method == "GET":
            return Response(200, self._events(), {"Content-Type": "text/event-stream"})
        if request.path != "/messages":
            return Response(self._refusal)
        if "id" in request.json:
            self._answers.put(plain_server.answer(BOTH, request.json))
        return Response(202)

    def _events(self):
        yield b"event: endpoint\ndata: /messages\n\n"
        for _ in ("initialize", "tools/list"):
            yield f"event: message\ndata: {json.dumps(self._answers.get())}\n\n".encode()


@pytest.mark.parametrize(
    "manners",
    [
        {"server/discover": "dies"},
        {"server/discover": "hangs"},
        {"server/discover": -32022},
        {"modern": True, "initialize": "dies"},
        {"modern": True, "initialize": -32601},
    ],
    ids=str,
)
def test_a_server_needs_only_one_of_the_two_handshakes(project, manners):
    done = pull(project, BOTH | manners)

    assert (done.code, done.err, list(pulled(project)), still_running(project)) == (0, "", ["lakes", "rent"], [])


def test_a_broken_server_gives_one_error_with_its_own_last_words(project):
    done = pull(project, {"initialize": "dies", "server/discover": "dies"})

    assert (done.code, done.err.count("error:"), still_running(project)) == (2, 1, [])
    assert "Its last output: No initialize here." in done.err


def test_odd_tools_are_kept_as_far_as_they_can_be_used(project):
    deep = json.loads('{"not":' * 100 + "{}" + "}" * 100)
    odd = [
        {**LAKES, "outputSchema": {"type": "array"}, "icons": 3},
        {"name": "untyped", "description": None, "inputSchema": {"properties": LAKE["properties"]}},
        {"name": "bare", "inputSchema": None, "annotations": ["safe"], "description": 7},
        {"name": "hinted", "inputSchema": json.dumps(LAKE), "annotations": {"readOnlyHint": True, "title": []}},
        {"name": "misspelt", "inputSchema": {"type": "object", "properties": {"a": {"type": "text"}}}},
        {"name": "wordy", "inputSchema": "a lake"},
        {"name": "deep", "inputSchema": deep},
        {**RENT, "description": "Another."},
        {"description": "Nameless"},
        None,
    ]

    done = pull(project, {"pages": {"start": {"tools": [RENT, RENT, *odd]}}})

    tools = pulled(project)
    assert (done.code, list(tools)) == (0, ["bare", "hinted", "lakes", "misspelt", "rent", "untyped"])
    assert tools["rent"] == tools["lakes"] == {"description": "A tool.", "parameters": LAKE}
    assert tools["untyped"] == {"description": "", "parameters": LAKE}
    assert tools["hinted"] == {**tools["untyped"], "annotations": {"readOnlyHint": True}}
    assert tools["bare"] == {"description": "", "parameters": {"type": "object", "properties": {}}}
    named = (
        "`bare` a",
        "`bare` `ann",
        "`hinted`",
        "`wordy`",
        "`deep`",
        "as `rent`",
        "Nameless",
        ": null",
        "`misspelt`",
    )
    warnings = done.err.splitlines()
    assert [name in warning for name, warning in zip(named, warnings, strict=True)] == [True] * len(named), warnings


@pytest.mark.parametrize(
    ("pages", "warnings"),
    [
        ({"start": ([RENT, LAKES], ""), "": ([RENT, LAKES], "")}, 0),
        ({"start": ([RENT, LAKES], "")}, 1),
        ({"start": ([RENT], ""), "": ([], 2), "2": ([LAKES], None)}, 0),
        ({"start": ([RENT], "a"), "a": ([LAKES], "b"), "b": ([], "a")}, 1),
        ({"start": ([RENT], "a"), "a": ([RENT, LAKES], "b"), "b": ([LAKES], "c")}, 1),
    ],
)
def test_a_list_ends_where_it_stops_moving(project, pages, warnings):
    pages = {cursor: {"tools": tools, "nextCursor": following} for cursor, (tools, following) in pages.items()}

    done = pull(project, {"pages": pages})

    assert (done.code, list(pulled(project)), done.err.count("warning:")) == (0, ["lakes", "rent"], warnings)


def test_a_page_that_fails_is_not_taken_for_the_end(project):
    done = pull(project, {"pages": {"start": {"tools": [RENT], "nextCursor": "lost"}}})

    assert (done.code, (project.folder / "t.json").exists()) == (2, False)


def test_an_endless_list_meets_its_limit(project):
    cursors = ["start", *map(str, range(1001))]
    pages = {cursor: {"nextCursor": following} for cursor, following in itertools.pairwise(cursors)}

    assert "within the limit of 1,000 pages" in pull(project, {"pages": pages}).err


def test_an_older_server_at_an_address_is_never_probed(project):
    with Server(streamable(BOTH)) as server:
        assert pull_from(project, server.url).code == 0

    assert [each for each in server.requests if b"server/discover" in each.body] == []


@pytest.mark.parametrize("refusal", [DROP, Response(400), Response(500)])
def test_a_newer_server_at_an_address_may_refuse_the_older_handshake(project, refusal):
    modern = streamable({**BOTH, "modern": True})

    with Server(lambda request: refusal if b'"initialize"' in request.body else modern(request)) as server:
        assert (pull_from(project, server.url).code, list(pulled(project))) == (0, ["lakes", "rent"])


@pytest.mark.parametrize("refusal", [400, 404, 405])
def test_a_server_that_speaks_only_sse(project, refusal):
    with SseServer(refusal) as server:
        done = pull_from(project, f"{server.url}/sse", "--headers", "X-Key: KEY", KEY="let-me-in-please")

    assert (done.code, list(pulled(project))) == (0, ["lakes", "rent"])
    assert {each.headers["X-Key"] for each in server.requests} == {"let-me-in-please"}


@pytest.mark.parametrize(
    ("post", "get", "said", "is_about_a_key"),
    [
        (403, 200, 403, True),
        (405, 401, 401, True),
        (404, 404, 404, False),
        (400, 405, 400, False),
        (500, 401, 500, False),
    ],
)
def test_a_key_is_advised_only_where_one_is_wanted(project, post, get, said, is_about_a_key):
    with Server(lambda request: Response(post if request.method == "POST" else get, b"Sorry")) as server:
        done = pull_from(project, server.url)

    assert (done.code, f"HTTP {said}: Sorry." in done.err, "A key" in done.err) == (2, True, is_about_a_key)


@pytest.mark.parametrize("way", ["redirect", "sse redirect", "sse endpoint"])
def test_headers_are_not_sent_on_to_another_server(project, way):
    def handle(request):
        if way != "redirect" and request.method == "POST":
            return Response(405)
        if way == "sse endpoint":
            event = f"event: endpoint\ndata: {other.url}/messages\n\n".encode()
            return Response(200, event, {"Content-Type": "text/event-stream"})
        return Response(307, headers={"Location": other.url})

    with Server(streamable(BOTH)) as other, Server(handle) as server:
        done = pull_from(project, server.url, "--headers", "X-Key: KEY", "--timeout", 1, KEY="let-me-in-please")

    assert (done.code, other.requests) == (2, [])
