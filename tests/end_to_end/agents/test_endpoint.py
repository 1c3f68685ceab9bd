import json
import subprocess
import sys
import threading
import time

import pytest

from sturdy_action.core.http import retry_after
from sturdy_action.formats import APIS
from tests.support.cases import TEXT, call, case, must_answer, suite, tool
from tests.support.model_server import SPEAKERS, chat, in_turn
from tests.support.project import ENVIRON, NOWHERE
from tests.support.server import DROP, Response, Server

KEY = "sk-test-0123456789abcdef"
SCHEMA = tool("", word=TEXT)["parameters"]
BUSY = Response(429, {"error": {"message": "Slow down"}}, {"retry-after-ms": "1"})
DOWN = Response(503, b"<html>Down</html>", {"retry-after-ms": "1"})

HISTORY = {
    **case("a", {"type": "tool_calls", "calls": [call("birds.find", word="tern")]}),
    "messages": [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "Find it."}]},
        {
            "role": "assistant",
            "content": None,
            "tool_calls": [
                {"id": "c1", "type": "function", "function": {"name": "birds.find", "arguments": '{"word": "x"}'}}
            ],
        },
        {"role": "tool", "tool_call_id": "c1", "content": "Try tern"},
    ],
}
EARLIER_CALL = {"name": "birds_find", "arguments": '{"word": "x"}'}
DEFINITION = {"name": "birds_find", "description": ""}
OPENING = [
    {"role": "system", "content": "You know birds."},
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Find it."},
]
REQUESTS = {
    "openai": {
        "messages": [
            *OPENING,
            {
                "role": "assistant",
                "content": None,
                "tool_calls": [{"id": "call00001", "type": "function", "function": EARLIER_CALL}],
            },
            {"role": "tool", "tool_call_id": "call00001", "content": "Try tern"},
        ],
        "tools": [{"type": "function", "function": {**DEFINITION, "parameters": SCHEMA}}],
    },
    "openai-responses": {
        "input": [
            *({"type": "message", **message} for message in OPENING),
            {"type": "function_call", "call_id": "call00001", **EARLIER_CALL},
            {"type": "function_call_output", "call_id": "call00001", "output": "Try tern"},
        ],
        "tools": [{"type": "function", "strict": False, **DEFINITION, "parameters": SCHEMA}],
    },
    "anthropic": {
        "max_tokens": 4096,
        "system": "You know birds.\n\nBe brief.",
        "messages": [
            {"role": "user", "content": [{"type": "text", "text": "Find it."}]},
            {
                "role": "assistant",
                "content": [{"type": "tool_use", "id": "call00001", "name": "birds_find", "input": {"word": "x"}}],
            },
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "call00001", "content": "Try tern"}]},
        ],
        "tools": [{**DEFINITION, "input_schema": SCHEMA}],
    },
}


def ask(project, handle, *arguments, **environ):
    with Server(handle) as server:
        return project.run("--endpoint", server.url, "--model", "m", *arguments, **environ), server.requests


@pytest.fixture
def one_case(project):
    return project.write("cases/a.json", suite(must_answer("a")))


@pytest.mark.parametrize(
    ("api", "path", "header", "value"),
    [
        ("openai", "/v1/chat/completions", "Authorization", f"Bearer {KEY}"),
        ("openai-responses", "/v1/responses", "Authorization", f"Bearer {KEY}"),
        ("anthropic", "/v1/messages", "x-api-key", KEY),
    ],
)
def test_tools_and_earlier_calls_are_converted_and_names_mapped_there_and_back(project, api, path, header, value):
    project.write("cases/a.json", suite(HISTORY, tools=[tool("birds.find", word=TEXT)])).write(
        "prompt.txt", "You know birds.\n"
    )
    arguments = (
        "--api",
        api,
        "--system-prompt",
        "prompt.txt",
        "--params",
        '{"temperature": 0}',
        "--api-key-env",
        "MINE",
    )

    outcome, [request] = ask(
        project, in_turn(SPEAKERS[api](None, call("birds_find", word="tern"))), *arguments, MINE=KEY
    )

    assert (request.path, request.headers[header]) == (path, value)
    assert request.json == {"model": "m", "temperature": 0, **REQUESTS[api]}
    assert outcome.verdicts == {"a": ("pass", None)}
    assert "Tokens a reply: 10 in, 2 out" in outcome.out


def test_names_that_would_collide_stay_apart(project):
    expected = {"type": "tool_calls", "calls": [call("a.b"), call("a_b")]}
    project.write("cases/a.json", suite(case("a", expected), tools=[tool("a.b"), tool("a_b")]))

    outcome, _ = ask(
        project, lambda request: chat(None, *(call(each["function"]["name"]) for each in request.json["tools"]))
    )

    assert outcome.code == 0


def test_http_posts_the_command_protocol(one_case):
    with Server(in_turn(SPEAKERS["http"]("A seabird"))) as server:
        outcome = one_case.run("--endpoint", f"{server.url}/agent", "--api", "http", OPENAI_API_KEY=KEY)

    [request] = server.requests
    assert (outcome.code, request.path, list(request.json)) == (0, "/agent", ["id", "messages", "tools"])
    assert "Authorization" not in request.headers


@pytest.mark.parametrize(
    ("api", "given", "used"),
    [
        ("openai", "http://127.0.0.1/v1/", "http://127.0.0.1/v1/chat/completions"),
        (
            "openai",
            "http://127.0.0.1/x/chat/completions?api-version=1",
            "http://127.0.0.1/x/chat/completions?api-version=1",
        ),
        ("openai", "http://127.0.0.1/v1beta/openai", "http://127.0.0.1/v1beta/openai/chat/completions"),
        ("anthropic", "http://127.0.0.1/gateway", "http://127.0.0.1/gateway/v1/messages"),
        ("anthropic", "http://127.0.0.1/v1", "http://127.0.0.1/v1/messages"),
    ],
)
def test_a_base_url_or_a_full_one(api, given, used):
    assert APIS[api].url(given) == used


@pytest.mark.parametrize("api", SPEAKERS)
def test_an_ordered_case_is_fed_its_tool_results_until_it_has_made_its_calls(project, api):
    wanted = [call("look_up", word="one"), call("erase"), call("look_up", word="two")]
    ordered = case("a", {"type": "tool_calls", "ordered": True, "calls": wanted}, tool_results={"look_up": "FOUND"})
    project.write("cases/a.json", suite(ordered))

    outcome, requests = ask(project, in_turn(*(SPEAKERS[api](None, each) for each in wanted)), "--api", api)

    last = requests[-1].body.decode()
    assert (outcome.verdicts, len(requests)) == ({"a": ("pass", None)}, 3)
    assert last.index("FOUND") < last.index(json.dumps('{"ok": true}'))
    assert last.count('"r1"') == (2 if api in ("anthropic", "openai-responses") else 0)  # reasoning goes back
    assert "Tokens a reply: 30 in, 6 out" in outcome.out


@pytest.mark.parametrize(("ordered", "asked"), [(True, 2), (False, 1)])
def test_feeding_ends_when_the_model_stops_and_is_only_for_ordered_cases(project, ordered, asked):
    project.write(
        "cases/a.json", suite(case("a", {"type": "tool_calls", "ordered": ordered, "calls": [call("erase")] * 3}))
    )

    outcome, requests = ask(project, in_turn(chat(None, call("erase")), chat("Done.")))

    assert (outcome.verdicts["a"], len(requests)) == (("wrong_call", "missing_call"), asked)


def test_rate_limits_server_errors_and_dropped_connections_are_retried(one_case):
    outcome, requests = ask(one_case, in_turn(DROP, BUSY, DOWN, chat("A seabird")))

    assert (outcome.code, len(requests)) == (0, 4)


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("7", 7), ("0.5", 0.5), ("Wed, 21 Oct 2015 07:28:00 GMT", None), ("soon", None), ("0", None)],
)
def test_retry_after_is_seconds_or_a_date(header, seconds):
    assert retry_after({"Retry-After": header}) == seconds


def test_a_date_without_a_zone_is_in_gmt():
    program = (
        "import time; from sturdy_action.core.http import retry_after\n"
        "print(retry_after({'Retry-After': time.asctime(time.gmtime(time.time() + 1800))}))"
    )

    done = subprocess.run([sys.executable, "-c", program], env={**ENVIRON, "TZ": "PST8"}, capture_output=True)

    assert 0 < float(done.stdout) <= 1800


@pytest.mark.parametrize("wait", ["0", "0.01"])
@pytest.mark.parametrize("status", [429, 503])
def test_a_wait_of_next_to_nothing_does_not_spend_every_try(one_case, status, wait):
    """The limit lifts half a second after the first request, however slow this machine is."""
    times = []

    def answer(_):
        times.append(time.monotonic())
        return chat("A seabird") if times[-1] - times[0] > 0.5 else Response(status, {}, {"Retry-After": wait})

    assert ask(one_case, answer)[0].code == 0


@pytest.mark.parametrize(
    ("proxy", "said"),
    [
        ("socks5://127.0.0.1:9", "The proxy in `all_proxy` cannot be used. Run `pip install PySocks`"),
        ("ftp://127.0.0.1:9", "The proxy in `all_proxy` cannot be used. Write it as `http://host:port`"),
        ("http://", "The proxy in `all_proxy` cannot be used."),
        ("http://127.0.0.1:9", "its proxy cannot be reached"),
    ],
)
def test_a_proxy_that_cannot_be_used_is_named(one_case, proxy, said):
    line = [sys.executable, "-m", "sturdy_action", "run", "--endpoint", NOWHERE, "--model", "m", "--retries", "0"]

    done = subprocess.run(
        line, cwd=one_case.folder, env={**ENVIRON, "all_proxy": proxy}, capture_output=True, text=True
    )

    assert (done.returncode, said in done.stdout + done.stderr) == (2, True)


def test_an_outage_is_an_error_and_the_other_cases_do_not_each_wait_it_out(project):
    project.write("cases/a.json", suite(*(must_answer(f"c{n}") for n in range(20))))

    outcome, requests = ask(project, in_turn(DOWN), "--concurrency", "1", "--retries", "2")

    assert (outcome.code, set(outcome.verdicts.values()), len(requests)) == (2, {("error", "outage")}, 9)
    assert sum(outcome.results["directions"].values()) == 0


def test_a_wait_of_hours_is_not_sat_out(one_case):
    outcome, requests = ask(one_case, in_turn(Response(429, {}, {"Retry-After": "86400"})))

    assert (outcome.verdicts["a"], len(requests)) == (("error", "outage"), 1)


@pytest.mark.parametrize(
    ("status", "environ", "message"),
    [
        (401, {"OPENAI_API_KEY": KEY}, "refused the key in `OPENAI_API_KEY` (HTTP 401: Bad key ***)"),
        (401, {}, "`OPENAI_API_KEY` is empty"),
        (404, {}, "Check `endpoint`, `api`, `model`"),
        (307, {}, "answered HTTP 307"),
    ],
)
def test_a_refusal_that_no_retry_can_cure_stops_at_once(project, status, environ, message):
    project.write("cases/a.json", suite(must_answer("a"), must_answer("b")))
    refusal = Response(status, {"error": {"message": f"Bad key {KEY}"}}, {"Location": "/elsewhere"})

    outcome, requests = ask(project, in_turn(refusal), "--concurrency", "1", **environ)

    assert (outcome.code, len(requests)) == (2, 1)
    assert message in outcome.err


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (Response(400, {"error": {"message": "Too long"}}), "provider_error"),
        (Response(200, b"<html>"), "unknown_format"),
    ],
)
def test_a_bad_answer_is_an_error_of_its_case(one_case, response, cause):
    assert ask(one_case, in_turn(response))[0].verdicts == {"a": ("error", cause)}


@pytest.mark.parametrize(("api", "verdict"), [("openai", ("error", "outage")), ("http", ("other_fail", "timeout"))])
def test_a_slow_provider_is_an_outage_and_a_slow_agent_service_is_a_failure(one_case, api, verdict):
    released = threading.Event()

    outcome, _ = ask(one_case, lambda _: released.wait(30) and DROP, "--api", api, "--timeout", "0.1", "--retries", "0")

    released.set()
    assert outcome.verdicts == {"a": verdict}


def test_eight_requests_run_at_once_by_default(project):
    together = threading.Barrier(8, timeout=20)
    project.write("cases/a.json", suite(*(must_answer(f"c{n}") for n in range(8))))

    assert ask(project, lambda _: [together.wait(), chat("A seabird")][1], "--retries", "0")[0].code == 0


def test_a_key_given_in_place_of_its_variables_name_is_not_echoed(one_case):
    outcome, requests = ask(one_case, in_turn(DOWN), "--api-key-env", KEY)

    assert (outcome.code, requests) == (2, [])
    assert KEY not in outcome.err
