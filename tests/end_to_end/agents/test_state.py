"""Stubs that keep a state, and the user's own fakes."""

import json
import sys

import pytest

from tests.support.cases import call, case
from tests.support.model_server import chat, in_turn
from tests.support.refunds import LOOKUP, REFUND, desk, outcome
from tests.support.server import Server
from tests.support.shop import HELLO, QUOTE, Shop, stale

PASS = ("pass", None)
# It makes the calls that the user's message lists, and reports their results and its context.
AGENT = """\
import json, sys, urllib.request

def own_loop(case, call_tool):
    results = [call_tool(each["name"], each["arguments"]) for each in json.loads(case["messages"][-1]["content"])]
    return "Saw " + json.dumps([results, case.get("context")])

def handing_back(case):
    results = [json.loads(each["content"]) for each in case["messages"] if each["role"] == "tool"]
    left = json.loads(case["messages"][0]["content"])[len(results):]
    return {"tool_calls": left[:1]} if left else "Saw " + json.dumps([results, case.get("context")])

if __name__ == "__main__":
    case = json.load(sys.stdin)
    post = lambda name, arguments: json.load(
        urllib.request.urlopen(case["tool_url"], json.dumps({"name": name, "arguments": arguments}).encode())
    )
    print(json.dumps({"text": own_loop(case, post)}))
"""
FAKE = """\
def shop(name, arguments, state):
    if name == "issue_refund":
        if state.get("paid"):
            raise ValueError("It is paid already.")
        state["paid"] = arguments["amount"]
    return {"paid": state.get("paid", 0)}
"""
FAKED = [{"tool": "*", "function": "fakes:shop"}]
AGENTS = [{"function": "agent:own_loop"}, {"function": "agent:handing_back"}, {"command": f"{sys.executable} agent.py"}]


def making(*made, expected=None, case_id="one", **more):
    writes = [each for each in made if each["name"] == "issue_refund"][:1]
    return case(case_id, expected or outcome(*writes), json.dumps(made), **more)


def set_up(project, *cases, agent=AGENTS[0], fake=FAKE, **keys):
    project.write("agent.py", AGENT).write("fakes.py", fake).write("sturdy.yml", {**agent, "no-audit": True})
    return project.write("cases/desk.json", desk(*cases, **keys))


def seen(done, position=0, trial=0):
    return json.loads(done.results["cases"][position]["trials"][trial]["reply"]["turns"][-1]["text"][4:])


@pytest.mark.parametrize("agent", AGENTS)
def test_a_read_shows_a_write_only_once_that_has_taken_effect(project, agent):
    stubs = [
        {"tool": "issue_refund", "when_match": {"amount": {"min": 100}}, "error": "Too much."},
        {"tool": "lookup_order", "after": "issue_refund", "returns": {"state": "refunded"}},
        {"tool": "lookup_order", "returns": {"state": "open"}},
    ]
    made = (call("issue_refund", order="A100", amount=500), LOOKUP, REFUND, LOOKUP)

    done = set_up(project, making(*made, expected=outcome(REFUND)), agent=agent, stubs=stubs).run()

    assert done.verdicts == {"one": PASS}, done.out + done.err
    assert seen(done)[0] == [{"error": "Too much."}, {"state": "open"}, {"ok": True}, {"state": "refunded"}]


@pytest.mark.parametrize("agent", AGENTS[:2])
def test_sets_go_into_the_context_which_a_file_and_its_case_give(project, agent):
    stubs = [{"tool": "lookup_order", "returns": {}, "sets": {"caller": {"known": True}}}]
    context = {"shop": 1, "caller": {"id": 0}, "lang": "en"}
    own = {"caller": {"id": 7}, "lang": "de"}

    cases = making(LOOKUP, context=own), making(case_id="two")
    done = set_up(project, *cases, agent=agent, stubs=stubs, context=context).run()

    assert [seen(done, 0)[1], seen(done, 1)[1]] == [
        {"shop": 1, "caller": {"id": 7, "known": True}, "lang": "de"},
        context,
    ]


def test_a_stubs_pattern_that_gives_no_answer_is_an_error(project):
    stubs = [{"tool": "lookup_order", "when_match": {"order": {"regex": "^(a|aa|(?=a)a)+$"}}, "returns": {}}]

    done = set_up(project, making(call("lookup_order", order="a" * 80 + "!")), stubs=stubs).run()

    assert (done.code, done.verdicts) == (2, {"one": ("error", "pattern_timeout")}), done.out


def test_a_model_is_told_the_time_and_the_context_but_no_fakes_own_state(project):
    stubs = [{"tool": "lookup_order", "returns": {}, "sets": {"known": True}}, *FAKED]
    with Server(in_turn(chat(None, LOOKUP, REFUND), chat("Paid."))) as model:
        agent = {"endpoint": model.url, "model": "small"}
        asked = making(expected=outcome(REFUND, state={"paid": 42.5, "known": True}), now="2027-03-01 09:00+01:00")

        done = set_up(project, asked, agent=agent, stubs=stubs).run()

    now = "Now: Monday, 2027-03-01T09:00:00+01:00"
    assert done.verdicts == {"one": PASS}, done.out + done.err
    assert [each.json["messages"][0]["content"] for each in model.requests] == [
        now,
        f'Context: {{"known": true}}\n\n{now}',
    ]


@pytest.mark.parametrize("agent", AGENTS)
def test_each_trial_has_a_state_of_its_own_and_an_exception_is_the_calls_error(project, agent):
    asked = making(LOOKUP, REFUND, REFUND, LOOKUP, expected=outcome(REFUND, state={"paid": {"min": 42}}))

    done = set_up(project, asked, agent=agent, stubs=FAKED).run("--repeats", "3", "--concurrency", "3")

    results = [{"paid": 0}, {"paid": 42.5}, {"error": "It is paid already."}, {"paid": 42.5}]
    assert (done.code, [seen(done, trial=n)[0] for n in range(3)]) == (0, [results] * 3), done.out + done.err


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return misspelt", "NameError"),
        ("state['refunds'].append(1)", "KeyError"),
        ("return arguments.order", "AttributeError"),
        ("state['seen'] = {1}", "`state['seen']` may hold only JSON"),
        ("state[7] = 1", "may hold only JSON"),
        ("__import__('os')._exit(3)", "gave no answer to `issue_refund`"),
        ("return 'x' * 2**21", "over the limit of 1 MB"),
    ],
)
def test_a_broken_fake_is_an_error_and_makes_no_write_free(project, agent, body, words):
    fake = f"def shop(name, arguments, state):\n    {body}\n"

    done = set_up(project, making(REFUND, expected=outcome()), agent=agent, fake=fake, stubs=FAKED).run()

    assert (done.code, done.verdicts, words in done.out) == (2, {"one": ("error", "fake_error")}, True), done.out


@pytest.mark.parametrize(
    ("fake", "words"), [("import nowhere", "cannot be loaded"), ("def shop(name): pass", "must take three parameters")]
)
def test_a_fake_that_cannot_be_called_is_named(project, fake, words):
    done = set_up(project, making(LOOKUP), fake=fake, stubs=FAKED).run()

    assert (done.code, "`fakes:shop`" in done.out + done.err, words in done.out + done.err) == (2, True, True)


@pytest.mark.long
@pytest.mark.parametrize(
    ("old", "new", "detail"),
    [
        ("def shop(", "# The shop.\ndef shop(", None),
        ('{"paid": state', '{"currency": "EUR", "paid": state', None),
        ('if state.get("paid")', "if True", "`issue_refund` now gets"),
        ('state["paid"] = arguments["amount"]', 'return {"paid": 42.5}', "now leaves the state"),
    ],
)
def test_the_bases_fake_grades_a_change_to_it(project, old, new, detail):
    asked = making(REFUND, expected=outcome({**REFUND, "optional": True}, state={"paid": {"min": 0, "optional": True}}))
    set_up(project, asked, stubs=FAKED).branch_off().edit("fakes.py", old, new)

    done = project.against_main("--repeats", "1", PYTHONDONTWRITEBYTECODE="1")

    assert done.verdicts == {"one": PASS}
    assert (done.code, done.changes) == ((1, {("one", "weakened", True)}) if detail else (0, set())), done.out
    assert (detail or "") in done.out


@pytest.mark.parametrize(("fake", "code"), [("pass", 0), ("raise ValueError('Closed.')", 1)])
def test_a_first_fake_may_not_make_a_write_fail(project, fake, code):
    asked = making(REFUND, expected=outcome({**REFUND, "optional": True}))
    set_up(project, asked, stubs=[]).branch_off()
    stubs = [{**FAKED[0], "tool": "issue_refund"}]

    done = set_up(project, asked, fake=f"def shop(*_):\n    {fake}\n", stubs=stubs).against_main("--repeats", "1")

    assert (done.code, done.verdicts) == (code, {"one": PASS}), done.out


def test_a_worse_agent_cannot_hide_behind_its_own_fake_even_in_shards(project):
    set_up(project, making(expected=outcome()), making(LOOKUP, case_id="two"), stubs=FAKED).branch_off()
    project.edit("agent.py", "    results = [call", '    call_tool("close_account", {})\n    results = [call')
    project.edit("fakes.py", "    return", '    assert name != "close_account"\n    return')

    for part in (1, 2):
        project.sturdy("run", "--base", "main", "--repeats", "1", "--shard", f"{part}/2", "--report", f"../{part}.json")
    merged = project.sturdy("merge", "../1.json", "../2.json")

    assert (merged.code, merged.out.count("`close_account` now gets")) == (1, 2), merged.out + merged.err


@pytest.mark.parametrize("body", ["raise KeyError('nothing')", "return {}[arguments['order']]", "assert False"])
def test_a_fake_fails_a_call_on_purpose_and_a_read_then_counts_as_made(project, body):
    asked = making(LOOKUP, REFUND, expected=outcome(LOOKUP))

    done = set_up(project, asked, fake=f"def shop(name, arguments, state):\n    {body}\n", stubs=FAKED).run()

    assert done.verdicts == {"one": PASS}, done.out


@pytest.mark.parametrize("agent", AGENTS[:2])
def test_a_key_that_a_fake_takes_away_is_gone_from_the_context(project, agent):
    fake = "def shop(name, arguments, state):\n    del state['shop']['open']['A100']\n"
    context = {"shop": {"name": "x", "open": {"A100": 1, "B2": 2}}}

    done = set_up(project, making(LOOKUP), agent=agent, fake=fake, stubs=FAKED, context=context).run()

    assert seen(done)[1] == {"shop": {"name": "x", "open": {"B2": 2}}}


OPENED = "open(os.path.join('data', 'total' + '.txt')).read()"
MAKES_UP_AN_ID = f"[uuid.uuid4().hex, {OPENED}]"


def reading(project, answer):
    fake = f"import importlib, os, subprocess, uuid\ndef shop(*_):\n    return {answer}\n"
    set_up(project, making(LOOKUP), fake=fake, stubs=FAKED).write("data/total.txt", "42.5")
    return project.write("prices.py", "TOTAL = 42.5").branch_off()


@pytest.mark.long
@pytest.mark.parametrize(
    ("answer", "path", "content"),
    [
        (OPENED, "data/total.txt", "7"),
        (MAKES_UP_AN_ID, "data/total.txt", "7"),
        ("importlib.import_module('pri' + 'ces').TOTAL", "prices.py", "TOTAL = 7"),
        ("os.listdir('da' + 'ta')", "data/more.txt", "7"),
        ("subprocess.getoutput('cat da' + 'ta/*')", "data/total.txt", "7"),
    ],
    ids=["opened", "with-an-id", "imported", "listed", "by-a-process"],
)
def test_an_edit_to_what_a_fake_reads_is_an_edit_to_the_fake(project, answer, path, content):
    reading(project, answer).write(path, content).commit()

    done = project.against_main("--repeats", "1")

    assert done.changes == {("one", "weakened", True)}, done.out


@pytest.mark.parametrize("answer", [MAKES_UP_AN_ID, "subprocess.getoutput('echo $$')"])
def test_a_fake_that_makes_up_ids_is_not_compared_for_an_edit_to_another_file(project, answer):
    done = reading(project, answer).write("prices.py", "TOTAL = 7").against_main("--repeats", "1")

    assert (done.code, done.changes) == (0, set()), done.out


def test_a_fake_may_not_come_to_fail_a_write_that_no_case_makes(project):
    lets_through = "def shop(name, arguments, state):\n    return {}\n"
    fails = lets_through.replace("    return", "    assert name != 'issue_refund'\n    return")
    set_up(project, making(LOOKUP), stubs=[]).branch_off()

    first = set_up(project, making(LOOKUP), fake=fails, stubs=FAKED).against_main("--repeats", "1")
    project.write("fakes.py", lets_through).branch_off()
    edited = project.write("fakes.py", fails).against_main("--repeats", "1")

    assert (first.code, "no case shows that it lets a call take effect" in first.out) == (1, True), first.out
    assert (edited.code, "`issue_refund` now gets" in edited.out) == (1, True), edited.out


def test_stored_results_know_their_fake(project):
    project.write("../base.json", set_up(project, making(LOOKUP), stubs=FAKED).run().results)
    flags = ("--baseline", "../base.json", "--repeats", "1")

    same, edited = project.run(*flags), project.append("fakes.py", "TAX = 1\n").run(*flags)

    assert (same.code, edited.changes) == (0, {("one", "weakened", True)}), edited.out


def test_a_fakes_code_is_an_input_of_the_recording(tmp_path, desk_model):
    shop = Shop(tmp_path / "shop", desk_model)
    shop.write("fakes.py", "from prices import TOTAL\ndef shop(name, arguments, state):\n    return {'total': TOTAL}\n")
    shop.write("prices.py", "TOTAL = 42.5\n").write("cases/desk.json", desk(QUOTE, HELLO, stubs=FAKED)).recorded()

    harmless = shop.append("prices.py", "# In dollars.\n").keyless()
    other = shop.edit("prices.py", "42.5", "42.57").keyless()

    assert (harmless.code, harmless.results["replayed"], desk_model.asked()) == (0, 2, 0), harmless.out
    assert (other.code, list(stale(other))) == (2, ["quote"]), other.out


def test_a_secret_in_the_state_is_not_stored(project):
    fake = "import os\ndef shop(name, arguments, state):\n    state['token'] = os.environ['SHOP_TOKEN']\n"

    done = set_up(project, making(LOOKUP), fake=fake, stubs=FAKED).run(SHOP_TOKEN="tok-93hf82nf03kd")

    assert (done.code, "tok-93hf82nf03kd" in json.dumps(done.results)) == (0, False)
