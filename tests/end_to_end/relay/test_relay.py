"""The relay passes requests and answers on as they are, to the true upstream."""

import contextlib
import gzip
import json
import socket
import sys
import threading

import pytest

from tests.support.cases import must_answer, suite
from tests.support.model_server import chat, in_turn
from tests.support.project import NOWHERE
from tests.support.server import Response, Server
from tests.support.shop import KEY, Shop, stale

# Asks at one address, and replies with what came back.
ASKER = """\
import json, os, sys, urllib.request

def ask(url, body=b'{"model": "m", "messages": []}', **headers):
    try:
        return urllib.request.urlopen(urllib.request.Request(url, body, headers))
    except urllib.error.HTTPError as error:
        return error

def answer(case):
%s

if __name__ == "__main__":
    print(json.dumps(answer(json.load(sys.stdin))))
"""
CHAT = 'ask(os.environ["OPENAI_BASE_URL"] + "/chat/completions").read()'
AGENTS = {"function": "agent:answer", "command": f"{sys.executable} -S agent.py"}
both_kinds = pytest.mark.parametrize("kind", AGENTS)


def with_agent(project, kind, code, cases=("a",), **settings):
    project.write("agent.py", ASKER % "\n".join(f"    {line}" for line in code.splitlines()))
    project.write("cases/a.json", suite(*map(must_answer, cases)))
    return project.write("sturdy.yml", {kind: AGENTS[kind], "repeats": 1, "no-audit": True, **settings})


def said(done):
    return done.results["cases"][0]["trials"][0]["reply"]["text"]


def exchanges(project, name="a"):
    return json.loads(project.read(f"recordings/{name}.json"))["responses"][0].get("_exchanges")


@both_kinds
def test_a_request_and_its_answer_pass_unchanged(project, kind):
    body = b'{ "model":"m",  "metadata": {"user_id": "u-1"} }'
    code = f'got = ask(os.environ["OPENAI_BASE_URL"] + "/chat/completions?beta=a%20b", {body!r}, Team="blue")\n'
    code += "return f\"seabird {got.status} {got.headers['X-Left']} {got.read().decode()}\""

    with Server(lambda _: Response(418, gzip.compress(b"{ }"), {"X-Left": "9", "Content-Encoding": "gzip"})) as server:
        done = with_agent(project, kind, code).run(OPENAI_BASE_URL=f"{server.url}/api/v2")

    [got] = server.requests
    assert (got.path, got.query, got.body, got.headers["Team"]) == (
        "/api/v2/chat/completions",
        {"beta": "a b"},
        body,
        "blue",
    )
    assert (got.headers["Host"], said(done)) == (server.url.removeprefix("http://"), "seabird 418 9 { }")


@contextlib.contextmanager
def by_hand(talk):
    """A server that `talk` speaks for, byte by byte, on its first connection."""
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def serve():
            with contextlib.suppress(OSError), listener.accept()[0] as connection:
                talk(connection, connection.recv(65536))

        threading.Thread(target=serve, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


@both_kinds
def test_a_stream_arrives_as_it_is_sent_and_is_kept_whole(project, kind):
    heard = threading.Event()

    def talk(connection, _):
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: seabird\n\n")
        if heard.wait(30):
            connection.sendall(b'event: end\ndata: {"n": 1}\n\n')
        connection.shutdown(socket.SHUT_WR)
        connection.recv(65536)

    with by_hand(talk) as url, Server(lambda _: heard.set() or Response(200, {})) as signal:
        code = f'first = {CHAT.removesuffix(".read()")}.readline()\nask("{signal.url}", None)\nreturn first.decode()'
        done = with_agent(project, kind, code, responses="recordings/").sturdy("record", OPENAI_BASE_URL=url)

    assert (done.code, "warning" in done.err, project.run().code) == (0, False, 0)
    assert exchanges(project)[0]["events"] == [["seabird"], [{"n": 1}, "end"]]


def test_a_websocket_is_joined_to_its_upstream(project):
    def talk(connection, opening):
        connection.sendall(b"HTTP/1.1 101 Switching Protocols\r\n\r\n")
        connection.sendall(opening.split()[1] + b" " + connection.recv(100) + b"\n")

    code = """\
import http.client, urllib.parse
url = urllib.parse.urlsplit(os.environ["OPENAI_BASE_URL"])
client = http.client.HTTPConnection(url.netloc)
client.request("GET", url.path + "/responses", headers={"Upgrade": "websocket", "Connection": "Upgrade"})
lines = client.sock.makefile()
lines.readline(), lines.readline()
client.sock.sendall(b"seabird")
return lines.readline().strip()"""
    with by_hand(talk) as url:
        assert said(with_agent(project, "command", code).run(OPENAI_BASE_URL=f"{url}/v1")) == "/v1/responses seabird"


@both_kinds
def test_other_routes_of_the_upstream_are_kept_and_replayed(project, kind):
    code = """\
import uuid
base, boundary = os.environ["OPENAI_BASE_URL"], uuid.uuid4().hex
upload = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
ask(base + "/traces/ingest", boundary.encode())
got = [ask(base + "/models", None), ask(base + "/audio", b"\\xff" + boundary.encode(), **upload)]
return "seabird " + ascii([each.read() for each in got])"""

    def answer(request):
        return Response(200, b"\xff\x00" if request.body else b"a list", {"Content-Type": "application/octet-stream"})

    with Server(answer) as server:
        with_agent(project, kind, code, responses="recordings/").sturdy("record", OPENAI_BASE_URL=server.url)
        replayed = project.append("agent.py", "# a comment").run()

    assert ([each["route"] for each in exchanges(project)], len(server.requests)) == (["GET models", "POST audio"], 3)
    assert (replayed.results["replayed"], said(replayed)) == (1, r"seabird [b'a list', b'\xff\x00']")


def test_an_address_in_the_code_is_found_and_other_services_are_left_alone(project):
    with Server(lambda _: chat("A seabird")) as model, Server(lambda _: Response(200, {})) as chat_room:
        code = f'ask("{chat_room.url}/messages", b"{{}}")\nask("{model.url}/ai/chat/completions")\n'
        code += f'ask("{model.url}/ai/models", None)\nreturn "A seabird"'
        with_agent(project, "function", code, responses="recordings/").sturdy("record")

    assert [each["route"] for each in exchanges(project)] == ["POST ai/chat/completions", "GET ai/models"]
    assert (len(model.requests), len(chat_room.requests)) == (2, 2)


LOAD_ENV = "[os.environ.setdefault(*line.strip().split('=')) for line in open(%r)]\n"


@both_kinds
@pytest.mark.parametrize("file", [".env", ".env.local", "../.env"])
def test_an_upstream_that_only_a_dot_env_names_is_found(project, kind, file):
    project.commit()
    inner = type(project)(project.folder / "bot")
    with Server(lambda _: chat("A seabird")) as server:
        with_agent(inner, kind, LOAD_ENV % file + CHAT + "\nreturn 'A seabird'", responses="recordings/")
        inner.write(file, f"OPENAI_BASE_URL={server.url}/v1\n").sturdy("record")

    assert ([each.path for each in server.requests], len(exchanges(inner))) == (["/v1/chat/completions"], 1)


# The name is in two pieces, since a command whose code names the variable may have its own default for it.
SHOW = 'return "seabird " + os.environ.get("OPENAI_" + "BASE_URL", "")'


def test_a_command_with_only_a_key_is_pointed_at_the_vendor_by_way_of_the_relay(project):
    address = said(with_agent(project, "command", SHOW).run(OPENAI_API_KEY=KEY)).split()[1]

    assert (address.startswith("http://127.0.0.1:"), address.endswith("/https/api.openai.com/v1")) == (True, True)


@pytest.mark.parametrize(
    ("files", "environ"),
    [
        ({"config.py": f'URL = os.environ.get("OPENAI_BASE_URL", "{NOWHERE}")'}, {"OPENAI_API_KEY": KEY}),
        ({"deploy/live.env": f"OPENAI_BASE_URL={NOWHERE}", ".gitignore": "*.env"}, {"OPENAI_API_KEY": KEY}),
        ({".env": f"OPENAI_BASE_URL={NOWHERE}/a", ".env.test": f"OPENAI_BASE_URL={NOWHERE}/b"}, {}),
        ({}, {"OPENAI_API_KEY": KEY, "AZURE_OPENAI_ENDPOINT": NOWHERE}),
        ({}, {}),
        ({".env": f"OPENAI_BASE_URL={NOWHERE}"}, {"OPENAI_API_KEY": KEY}),  # which nothing loads
        ({"start.js": 'dotenv.config({path: "../outside"})'}, {"OPENAI_API_KEY": KEY}),
        ({"../lib/llm.py": "OPENAI_BASE_URL"}, {"OPENAI_API_KEY": KEY}),
        ({"../.env.development": f"OPENAI_BASE_URL={NOWHERE}"}, {"OPENAI_API_KEY": KEY}),
    ],
)
def test_a_variable_whose_true_value_is_in_doubt_is_left_alone(project, files, environ):
    project.commit()
    inner = type(project)(project.folder / "bot")
    for path, text in files.items():
        inner.write(path, text)

    assert said(with_agent(inner, "command", SHOW).run(**environ)).strip() == "seabird"


def test_a_function_sees_its_variables_as_they_are_and_its_children_reach_the_relay(project):
    child = f"from agent import *; {CHAT}"
    code = f'import subprocess\nsubprocess.run([sys.executable, "-c", {child!r}], env=dict(os.environ))\n{SHOW}'

    with Server(lambda _: chat("A seabird")) as server:
        with_agent(project, "function", code, responses="recordings/").sturdy("record", OPENAI_BASE_URL=server.url)

    assert (said(project.run()), len(exchanges(project)), len(server.requests)) == (f"seabird {server.url}", 1, 1)


def test_a_proxy_in_a_functions_code_is_not_gone_past(project):
    with Server(lambda _: chat("A seabird")) as proxy, Server(lambda _: chat("Direct")) as model:
        code = f'handler = urllib.request.ProxyHandler({{"http": "{proxy.url}"}})\n'
        code += "urllib.request.install_opener(urllib.request.build_opener(handler))\n"
        done = with_agent(project, "function", f"{code}return {CHAT}.decode()").run(OPENAI_BASE_URL=model.url)

    assert (done.code, len(proxy.requests), model.requests) == (0, 1, [])


@both_kinds
def test_an_upstream_that_only_the_agent_can_reach_works_as_before(project, kind):
    with Server(lambda _: chat("A seabird")) as model:
        code = "import socket\nconnect = vars(socket).setdefault('plain', socket.create_connection)\n"
        code += (
            f"moved = lambda to, *rest: connect((to[0], {model.url.rpartition(':')[2]}) if to[1] == 9 else to, *rest)\n"
        )
        code += f"socket.create_connection = moved\nreturn {CHAT}.decode()"
        done = with_agent(project, kind, code, "ab").run(OPENAI_BASE_URL=NOWHERE)

    assert (done.code, len(model.requests)) == (0, 2)


def test_a_command_that_cannot_reach_the_relay_works_as_before(project):
    with Server(lambda _: chat("A seabird")) as model:
        in_a_container = f'assert os.environ["OPENAI_BASE_URL"] == "{model.url}"\nreturn {CHAT}.decode()'
        done = with_agent(project, "command", in_a_container, "abc").run(OPENAI_BASE_URL=model.url)

    assert (done.code, len(model.requests)) == (0, 3)


def test_an_agent_may_poll_while_it_loads_and_a_helper_that_it_starts_is_never_given_a_stored_answer(project):
    helper = f"import sys; from agent import ask, os\nfor _ in sys.stdin: print({CHAT}.decode(), flush=True)"
    loading = f"""
import subprocess
while b"ready" not in ask(os.environ["OPENAI_BASE_URL"] + "/vector_stores/a", None).read():
    pass
helper = subprocess.Popen([sys.executable, "-c", {helper!r}], stdin=-1, stdout=-1, text=True, bufsize=1)
def through_it(case):
    helper.stdin.write("ask\\n")
    return helper.stdout.readline()
"""
    with Server(in_turn(Response(200, b"busy"), Response(200, b"ready"), chat("A seabird"))) as server:
        with_agent(project, "function", "pass", function="loader:through_it", repeats=3, concurrency=1, responses="r/")
        done = project.write("loader.py", f"from agent import *{loading}").sturdy("record", OPENAI_BASE_URL=server.url)

    assert (done.code, len(server.requests), "could not be tied to its trial" in done.err) == (0, 5, True)


@both_kinds
def test_a_request_that_the_agents_own_client_gave_up_on_is_not_kept(project, kind):
    retried = threading.Event()

    def stalling(_):
        if len(server.requests) > 1:
            retried.set()
        else:
            retried.wait(30)
        return chat("A seabird")

    code = f"""\
import socket
for seconds in (0.5, 30):
    socket.setdefaulttimeout(seconds)
    try:
        return {CHAT}.decode()
    except OSError:
        pass"""
    with Server(stalling) as server:
        done = with_agent(project, kind, code, responses="recordings/").sturdy("record", OPENAI_BASE_URL=server.url)

    assert (len(server.requests), len(exchanges(project)), "warning" in done.err) == (2, 1, False)


def test_no_key_in_a_body_or_in_any_dot_env_is_stored(project):
    tool = {"type": "mcp", "authorization": "0a1b2c3d4e5f", "headers": {"X-Token": "Bearer 9z8y7x6w5v4u"}}
    body = json.dumps({"model": "m", "instructions": "Use 5t4r3e2w1q0p", "tools": [tool]}).encode()
    code = f'ask(os.environ["OPENAI_BASE_URL"] + "/responses", {body!r})\nreturn "A seabird"'

    with Server(lambda request: Response(200, request.json)) as server:
        with_agent(project, "function", code, responses="r.json").write(".env.local", "CRM_TOKEN=5t4r3e2w1q0p")
        project.sturdy("record", "--real-tools", "mcp", OPENAI_BASE_URL=server.url)

    assert [each for each in ("0a1b2c", "9z8y7x", "5t4r3e") if each in project.read("r.json")] == []
    assert '"authorization": "***"' in project.read("r.json")


@both_kinds
def test_trials_that_run_at_once_never_mix(project, kind):
    code = """\
body = json.dumps({"model": "m", "input": case["id"]}).encode()
return "seabird " + "".join(ask(os.environ["OPENAI_BASE_URL"] + "/embeddings", body).read().decode() for _ in "ab")"""
    together = threading.Barrier(4)

    with Server(lambda request: Response(200, {"n": together.wait(30), **request.json})) as server:
        with_agent(project, kind, code, "abcd", responses="recordings/", concurrency=4)
        project.sturdy("record", OPENAI_BASE_URL=server.url)

    assert [[each["answer"]["input"] for each in exchanges(project, name)] for name in "abcd"] == [
        [n, n] for n in "abcd"
    ]


def test_a_task_that_outlives_its_trial_is_not_taken_for_the_next(project):
    code = f"""\
import asyncio
async def later():
    while "second" not in os.environ:
        await asyncio.sleep(0)
    ask(os.environ["OPENAI_BASE_URL"] + "/late", None)
async def now():
    if case["id"] == "a":
        answer.task = asyncio.ensure_future(later())
    else:
        os.environ["second"] = "1"
        await answer.task
    return {CHAT}.decode()
return now()"""
    with Server(lambda _: chat("A seabird")) as server:
        with_agent(project, "function", code, "ab", responses="recordings/", concurrency=1)
        done = project.sturdy("record", OPENAI_BASE_URL=server.url)

    assert (len(exchanges(project, "a")), exchanges(project, "b"), len(server.requests)) == (1, None, 3)
    assert "not available for `b`, and perhaps others: a request could not be tied to its trial" in done.err


RETRYING = f'while (got := {CHAT.removesuffix(".read()")}).status != 200:\n    pass\nreturn "A seabird"'


@both_kinds
def test_a_rate_limit_pauses_the_agent_and_is_not_recorded(project, kind):
    limited = Response(429, {"error": {"message": "Slow down"}}, {"retry-after-ms": "200"})

    with Server(in_turn(limited, chat("A seabird"))) as server:
        done = with_agent(project, kind, RETRYING, responses="recordings/").sturdy("record", OPENAI_BASE_URL=server.url)

    assert "waiting 1 s: the rate limit is reached (HTTP 429: Slow down)" in done.err
    assert (len(server.requests), len(exchanges(project)), "warning" in done.err) == (2, 1, False)


@both_kinds
def test_an_outage_that_the_agent_hides_is_not_graded(project, kind):
    with Server(lambda _: Response(503, {"error": {"message": "Overloaded"}})) as server:
        done = with_agent(project, kind, f"{CHAT}\nreturn 'A seabird'").run(OPENAI_BASE_URL=server.url)

    assert (done.code, done.verdicts) == (2, {"a": ("error", "outage")})


PIECES = [json.dumps({"delta": piece}) for piece in (KEY[:6], KEY[6:12], KEY[12:])]


@pytest.mark.parametrize(
    ("media_type", "stream"),
    [
        ("text/event-stream", "".join(f"data: {piece}\n\n" for piece in PIECES)),
        ("application/x-ndjson", "\n".join(PIECES)),
        ("application/json", f"[{','.join(PIECES)}]"),
    ],
)
def test_a_secret_that_is_spread_over_a_stream_is_not_stored(project, media_type, stream):
    with Server(lambda _: Response(200, stream.encode(), {"Content-Type": media_type})) as server:
        with_agent(project, "function", f"{CHAT}\nreturn 'A seabird'", responses="recordings/")
        done = project.sturdy("record", OPENAI_BASE_URL=server.url, OPENAI_API_KEY=KEY)

    assert ("a streamed answer holds a secret" in done.err, exchanges(project), project.run().code) == (True, None, 0)


def test_a_request_over_the_limit_is_refused(project):
    code = (
        'return "seabird " + ask(os.environ["OPENAI_BASE_URL"], b"", **{"Content-Length": "99999999"}).read().decode()'
    )

    assert "Send at most 64 MB" in said(with_agent(project, "command", code).run(OPENAI_BASE_URL=NOWHERE))


def test_an_interrupted_recording_keeps_what_a_replay_needs(tmp_path, desk_model):
    shop = Shop(tmp_path / "shop", desk_model, case="hello", concurrency=1)
    with Server(in_turn(chat("Hello"), Response(503))) as failing:
        assert shop.sturdy("record", **{**shop.environ, "OPENAI_BASE_URL": failing.url}).code == 2

    assert "recorded 1 reply, kept 1" in shop.record().out
    assert not stale(shop.append("llm.py", "# a comment").run())
    assert not (shop.folder / "recordings.partial").exists()


def test_an_outage_of_a_call_on_the_side_is_no_outage(project):
    code = f'{CHAT}\nask(os.environ["OPENAI_BASE_URL"] + "/moderations")\nreturn "A seabird"'

    with Server(in_turn(chat("A seabird"), Response(503))) as server:
        assert with_agent(project, "function", code).run(OPENAI_BASE_URL=server.url).code == 0
