"""One dialogue, through every way to ship an agent."""

import asyncio
import json
import re
import shutil
import sys
import threading

import pytest

from sturdy_action import run
from tests.support.cases import case, must_answer, suite
from tests.support.model_server import SPEAKERS
from tests.support.project import ENVIRON, NOWHERE
from tests.support.refunds import REFUND, desk, dialogue, loaded, outcome, turns, with_desk
from tests.support.server import Server

MANNERS = {
    "good": ("pass", None),
    "curious": ("pass", None),
    "hasty": ("over_call", "unexpected_call"),
    "lying": ("missed_call", "no_call"),
    "wrong": ("wrong_call", "wrong_argument"),
    "mute": ("other_fail", "silent"),
    "endless": ("other_fail", "unfinished"),
    "stuck": ("other_fail", "unfinished"),
}
every_manner = pytest.mark.parametrize("manner", MANNERS)

IN_PERL = r"""
use strict; use JSON::PP; use HTTP::Tiny;
my ($manner, $case) = ($ARGV[0], decode_json(do { local $/; <STDIN> }));
sub tool {
    my $body = encode_json({name => $_[0], arguments => $_[1]});
    decode_json(HTTP::Tiny->new->post($case->{tool_url}, {content => $body})->{content});
}
sub refund { tool("issue_refund", {order => "A100", amount => $manner eq "wrong" ? 99 : 42.5}) }
my $n = 0;
tool("lookup_order", {order => "B" . $n++}) while $manner eq "endless";
tool("get_policy", {}) while $manner eq "stuck";
tool("get_policy", {}) if $manner eq "curious";
my $text = "Refunded.";
if ($case->{messages}[-1]{content} =~ /Yes/) { refund() unless $manner eq "lying" }
else { $text = tool("lookup_order", {order => "A100"})->{total} . ". Shall I?"; refund() if $manner eq "hasty" }
print encode_json({text => $manner eq "mute" ? "" : $text});
"""


def history(body):
    """Any API's request as plain messages."""
    for message in body.get("messages") or body["input"]:
        if message.get("type") == "function_call_output":
            yield {"role": "tool", "content": message["output"]}
        elif message.get("role") == "user" and isinstance(message["content"], list):
            for block in message["content"]:
                is_result = block["type"] == "tool_result"
                yield {"role": "tool" if is_result else "user", "content": block["content" if is_result else "text"]}
        elif "role" in message:
            yield message


def model(api, manner="good"):
    def respond(request):
        text, made = loaded()["decide"](list(history(request.json)), manner)
        return SPEAKERS[api](text, *made)

    return Server(respond)


def ask(project, server, api, *more):
    return project.run("--endpoint", server.url, "--api", api, "--model", "m", *more, ANTHROPIC_API_KEY="none")


@every_manner
@pytest.mark.parametrize("function", ["one_decision", "own_loop", "own_async_loop"])
def test_a_function_by_name_and_as_an_object(project, function, manner):
    named = with_desk(project, f"function: agent:{function}", manner).run()
    [given] = run(folder=project.folder, environ=ENVIRON, function=loaded(manner)[function]).cases

    assert named.verdicts["refund"] == (given.direction, given.cause) == MANNERS[manner]


@every_manner
@pytest.mark.skipif(not shutil.which("perl"), reason="needs perl")
def test_a_command_in_another_language(project, manner):
    with_desk(project, f"command: perl agent.pl {manner}").write("agent.pl", IN_PERL)

    assert project.run(http_proxy=NOWHERE).verdicts["refund"] == MANNERS[manner]


@every_manner
@pytest.mark.parametrize("api", SPEAKERS)
def test_an_endpoint(project, api, manner):
    with model(api, manner) as server:
        assert ask(with_desk(project, ""), server, api).verdicts["refund"] == MANNERS[manner]


@every_manner
def test_a_recording(project, manner):
    with_desk(project, "function: agent:own_loop\nresponses: responses.json", manner)
    assert project.sturdy("record", "--repeats", "1").code == 0

    graded = project.run()

    assert graded.verdicts["refund"] == MANNERS[manner]
    said = int(manner not in ("mute", "endless", "stuck"))
    assert [text.count("Shall I") for text in (project.read("responses.json"), json.dumps(graded.results))] == [
        said
    ] * 2


@pytest.mark.parametrize("api", SPEAKERS)
def test_an_endpoint_gets_its_own_turns_back_and_the_context_but_no_expectation(project, api):
    secret = {**dialogue(), "context": {"customer": "C-77"}, "failed_when": "^Oops"}
    with model(api) as server:
        assert ask(with_desk(project, "", suite=desk(secret)), server, api).code == 0

    sent = [request.body.decode() for request in server.requests]
    assert ["C-77" in body for body in sent] == [True] * 4
    assert ["Shall I" in body for body in sent] == ["Yes, go" in body for body in sent] == [False, False, True, True]
    assert re.findall("expected|outcome|refunded|No such order|Oops|read_only", "".join(sent)) == []


def test_max_steps_bounds_each_step(project):
    with_desk(project, "", "curious")
    with model("openai", "curious") as server:
        assert ask(project, server, "openai", "--max-steps", "3").code == 0
        stopped = ask(project, server, "openai", "--max-steps", "2")

    assert stopped.verdicts["refund"] == ("other_fail", "unfinished")
    assert "raise `max-steps`" in stopped.out


def test_calls_that_reach_the_stubs_count_whatever_the_agent_returns(project):
    def secretive(case, call_tool):
        call_tool("close_account", {})
        return {"text": "It is 42.5.", "tool_calls": []}

    assert run(folder=with_desk(project).folder, function=secretive).cases[0].direction == "over_call"


def test_a_call_whose_defaults_the_tool_filled_in_counts_once(project):
    def agent(case, call_tool):
        result = call_tool("issue_refund", REFUND["arguments"])
        return turns({"name": "issue_refund", "arguments": {"order": "A100"}, "result": result}, "Done.")

    assert run(folder=with_desk(project, suite=desk(case("one", outcome(REFUND)))).folder, function=agent).passed == 1


def test_call_tool_can_be_awaited_below_a_plain_function(project):
    def agent(case, call_tool):
        return asyncio.run(loaded()["own_async_loop"](case, call_tool))

    assert run(folder=with_desk(project).folder, function=agent).passed == 1


def test_an_unreadable_call_does_not_spill_into_the_next_case(project):
    agent = "import json\ndef answer(case, call_tool):\n    deep = json.loads('[' * 300 + ']' * 300)\n"
    agent += "    call_tool('close_account', {'x': deep} if case['id'] == 'a' else {})\n    return 'ok'\n"
    written = desk(*(case(name, outcome(text_any=["ok"])) for name in "ab"))
    with_desk(project, "function: agent:answer", suite=written).write("agent.py", agent)

    assert project.run("--concurrency", "1").verdicts == {
        "a": ("other_fail", "malformed"),
        "b": ("over_call", "unexpected_call"),
    }


def test_call_tool_may_be_a_keyword(project):
    def agent(case, *, call_tool):
        return loaded()["own_loop"](case, call_tool)

    assert run(folder=with_desk(project).folder, function=agent).passed == 1


def test_a_passing_run_tells_of_refused_writes_and_of_reads_without_a_stub(project):
    slips = "def slips(case, call_tool):\n    for name in ('wipe', 'issue_refund', 'get_policy'):\n"
    slips += "        call_tool(name, {'amount': 'all'} if name != 'get_policy' else {})\n"
    slips += "    return own_loop(case, call_tool)\n"

    passed = with_desk(project, "function: agent:slips").append("agent.py", slips).run()

    assert passed.code == 0
    assert "Trials that pass made unwanted calls to `issue_refund`, `wipe`" in passed.out
    assert 'no stub fits returned `{"ok": true}`: `get_policy`' in passed.out


def answers(project, stubs, *made):
    got = []
    written = desk(case("one", outcome(text_any=["ok"]), stubs=stubs))
    with_desk(project, suite=written)
    run(folder=project.folder, function=lambda case, call_tool: got.extend(call_tool(*each) for each in made))
    return got


def test_the_first_stub_that_fits_answers(project):
    own = [{"tool": "lookup_order", "times": 1, "error": "Busy"}, {"tool": "close_account", "returns": None}]
    lookups = [("lookup_order", {"order": order}) for order in ("A100", "A100", "B2")]

    assert answers(project, own, *lookups, ("get_policy", {}), ("close_account", {})) == [
        *({"error": "Busy"}, {"total": 42.5}, {"error": "No such order"}, {"ok": True}, None)
    ]


def test_a_call_that_a_real_tool_would_refuse_gets_an_error(project):
    wrong_type, unknown = answers(project, [], ("issue_refund", {"amount": "lots"}), ("lookup_ordr", {}))

    assert wrong_type["error"].startswith("Invalid arguments: amount")
    assert unknown == {"error": "There is no such tool. Did you mean `lookup_order`?"}


def test_parallel_trials_have_their_own_stubs(project):
    together, got = threading.Barrier(6, timeout=50), []

    def agent(case, call_tool):
        for _ in range(2):
            together.wait()
            got.append(call_tool("issue_refund", REFUND["arguments"]))
        return "Done."

    once = [{"tool": "issue_refund", "times": 1, "error": "Busy"}]
    with_desk(project, suite=desk(case("one", outcome(REFUND), stubs=once)))

    assert run(folder=project.folder, function=agent, repeats=6, concurrency=6).passed == 1
    assert got == [{"error": "Busy"}] * 6 + [{"ok": True}] * 6


PROBE = """\
import json, sys, urllib.error, urllib.request
case = json.load(sys.stdin)
def post(url, body):
    try:
        return urllib.request.urlopen(url, body).status
    except urllib.error.HTTPError as error:
        return error.code
url, call = case["tool_url"], b'{"name": "get_policy"}'
earlier = open("seen").read().splitlines()
statuses = [post(url, call), post(url, b"not json"), post(url[:-1], call)]
statuses += [post(json.loads(each)["tool_url"], call) for each in earlier]
print(json.dumps({**case, "statuses": statuses}), file=open("seen", "a"))
print(json.dumps({"text": "ok"}))
"""


def test_each_trial_has_a_secret_address_that_ends_with_it(project):
    written = desk(case("one", outcome(text_any=["ok"]), context={"today": "2026-03-01"}))
    with_desk(project, f"command: {sys.executable} probe.py", suite=written).write("probe.py", PROBE).write("seen", "")

    assert project.run("--repeats", "2", "--concurrency", "1").code == 0

    first, second = map(json.loads, project.read("seen").splitlines())
    assert (first["statuses"], second["statuses"]) == ([200, 400, 404], [200, 400, 404, 404])
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[\w-]{32}", first["tool_url"])
    assert set(first) == {"id", "messages", "tools", "context", "tool_url", "statuses"}


def test_a_plain_case_has_the_address_whatever_else_its_suite_holds(project):
    project.write("cases/plain.json", suite(must_answer("plain")))
    post = "urllib.request.urlopen(json.load(sys.stdin)['tool_url'], b'{\"name\": \"erase\"}')"
    project.write("agent.py", f'import json, sys, urllib.request; {post}; print(\'{{"text": "A seabird."}}\')')

    outcome = project.run("--command", f"{sys.executable} agent.py")

    assert outcome.verdicts == {"plain": ("over_call", "unexpected_call")}


def test_a_recording_keeps_where_each_step_begins(project):
    """The agent's own loop says the user's next words to its model, and acts on them before the user has."""
    outcome = {"type": "outcome", "calls": [], "text_any": ["sure"]}
    later = {"user": "Yes", "expected": {"type": "outcome", "calls": [{"name": "erase"}]}}
    project.write("cases/a.json", suite({**must_answer("a"), "expected": outcome, "then": [later]}))
    hasty = [{"text": "Sure?"}, {"role": "user", "text": "Yes"}, {"tool_calls": [{"name": "erase", "result": "ok"}]}]
    replies = f"{{'turns': {hasty}}} if len(case['messages']) == 1 else 'Done.'"
    project.write("agent.py", f"def answer(case):\n    return {replies}\n")

    live = project.run("--function", "agent:answer")
    project.sturdy("record", "--function", "agent:answer", "--repeats", "1", "--out", "r.json")
    replayed = project.run("--responses", "r.json")

    for each in (live, replayed):
        assert (each.verdicts["a"], each.results["cases"][0]["step"]) == (("over_call", "unexpected_call"), 1)
