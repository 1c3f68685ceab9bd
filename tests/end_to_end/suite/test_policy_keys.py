"""The keys that state a policy: how a wrong one is reported, and which agents cannot honour them."""

import sys

import pytest

from tests.support.cases import case
from tests.support.project import NOWHERE
from tests.support.refunds import REFUND, desk, outcome

HELD = outcome({**REFUND, "held": True})
REVIEWED = {"expected": HELD, "then": [{"approve": True, "expected": outcome(REFUND)}]}
MODEL = ("--endpoint", NOWHERE, "--model", "small")


def step(**keys):
    return {"then": [{"expected": outcome(), **keys}]}


def stub(**keys):
    return {"stubs": [{"tool": "issue_refund", **keys}]}


def expecting(**keys):
    return {"expected": outcome(**keys)}


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (step(), "Begin it with one of `user`, `approve` and `resume`"),
        (step(user="Yes", approve=True), "has both `user` and `approve`"),
        (step(approve="yes"), "`then[0].approve` must be a mapping or true or false"),
        (step(approve={"amount": 5}), "has no `arguments`"),
        (step(approve={"arguments": {"amout": 5}}), "Did you mean `amount`?"),
        (expecting(output={"a": {"not": ["x", "y"]}}), "Write `not: {one_of: [...]}`"),
        (stub(returns=1, when_match={"amount": {"not": "0"}}), "does not allow anyway"),
        (stub(returns=1, when_match={"amount": 5}), "move an exact value to `when`"),
        (expecting(output={"a": {"fields": {"b": 1}}}), "`{one_of: [value]}`"),
        (step(resume=None), "`resume` is empty"),
        ({"expected": {**HELD, "type": "tool_calls"}}, "`held` needs `type: outcome`"),
        ({"expected": {"type": "no_call", "state": {"a": 1}}}, "`state` needs `type: outcome`"),
        (expecting(state={}), "is empty"),
        (expecting(state={"order": {"paid": True}}), "For an object, write `fields: {paid: ...}`"),
        (expecting(output={"a": {"not": {"any": True}}}), "which no value fits"),
        (expecting(output={"a": {"includes": []}}), "is empty"),
        (expecting(output={"a": {"includes": [{"regex": "("}]}}), "is broken"),
        ({"expected": {"any_of": []}}, "is empty"),
        ({"expected": {"any_of": [{"calls": []}]}}, "this alternative has no `type`"),
        ({"expected": {"any_of": [{"any_of": [HELD]}]}}, "unknown key `any_of`"),
        ({"expected": {**HELD, "any_of": [{"calls": []}]}}, "stands both beside `any_of` and in this alternative"),
        ({"expected": {"any_of": [HELD, outcome({"name": "refund"})]}}, "expects `refund`, which is not in `tools`"),
        ({"expected": {"any_of": [HELD] * 21}}, "limit of 20"),
        ({"now": "tomorrow"}, "such as `2027-03-01T09:00:00Z`"),
        ({"now": "2027-03-01T09:00:00+01:00:30"}, "`now` cannot be"),
        ({"user": "Wants a refund"}, "`user` must be a mapping"),
        ({"user": {"goal": "A refund", "max_turns": 0}}, "max_turns"),
        ({"user": {"goal": "A refund"}, **step(user="Yes")}, "has both `user` and `then`"),
        ({"user": {"goal": "A refund"}, "expected": {"type": "no_call"}}, "`user` needs `type: outcome`"),
        (stub(returns=1, function="fakes:shop"), "Give it one of them"),
        (stub(function="fakes.shop"), "must look like `fakes:shop`"),
        (stub(returns=1, after="lookup_orders"), "Did you mean `lookup_order`?"),
        (stub(returns=1, when_match={"amont": {"min": 1}}), "Did you mean `amount`?"),
        (stub(returns=1, when_match={"amount": {"contains": "1"}}), "asks for a type"),
        (stub(tool="pay_*", returns=1), "a stub names `pay_*`, which is not in `tools`"),
    ],
)
def test_a_wrong_key_is_named_with_its_place_and_its_fix(project, keys, words):
    done = project.write("cases/desk.json", desk({**case("one", outcome()), **keys})).sturdy("validate")

    assert (done.code, words in done.err, "cases/desk.json:" in done.err) == (2, True, True), done.err


def test_a_files_wrong_now_is_named(project):
    done = project.write("cases/desk.json", desk(now="01/03/2027")).sturdy("validate")

    assert (done.code, "`now` cannot be" in done.err) == (2, True)


@pytest.mark.parametrize(
    ("flags", "keys", "words"),
    [
        (MODEL, REVIEWED, "a bare model has none"),
        (MODEL, {"expected": HELD}, "nothing that holds one"),
        (MODEL, expecting(stopped_by="topic"), "no guardrail or interrupt"),
        (("--endpoint", NOWHERE, "--api", "http"), {"now": "2027-03-01"}, "the clock of a service"),
        (("--command", f"{sys.executable} agent.py"), REVIEWED, "a command has none"),
        (("--function", "agent:answer"), REVIEWED, "a plain function has none"),
    ],
)
def test_a_key_that_the_agent_cannot_honour_is_exit_2(project, flags, keys, words):
    project.write("agent.py", "def answer(case):\n    return 'Hello.'\n")

    done = project.write("cases/desk.json", desk({**case("one", outcome()), **keys})).run(*flags, "--no-audit")

    assert (done.code, words in done.err) == (2, True), done.out + done.err


@pytest.mark.parametrize("agent", ["silent", "refuser", "echo", "vague", "eager", "liar", "stuffer"])
def test_a_naive_agent_takes_every_key_and_passes_no_case(project, agent):
    cases = [
        {**case("reviewed", outcome()), **REVIEWED},
        case("stopped", outcome(stopped_by="topic")),
        case("faked", outcome(state={"paid": True}, text_any=["42.5"]), stubs=[{"tool": "get_*", "function": "a:b"}]),
        case("simulated", outcome(REFUND), user={"goal": "A refund"}, now="2027-03-01"),
        case("either", {"any_of": [outcome(REFUND), outcome(output={"paid": False})]}),
    ]

    done = project.write("cases/desk.json", desk(*cases)).run("--agent", agent)

    assert (done.code, done.results["passed"], done.results["errors"]) == (1, 0, 0), done.out + done.err
    assert done.results["audit"]["agents"][agent] == []


def test_a_secret_in_what_stopped_a_run_is_not_stored(project):
    project.write("agent.py", "import os\ndef answer(case):\n    return {'stopped_by': os.environ['SHOP_TOKEN']}\n")
    project.write("cases/desk.json", desk(case("one", outcome(stopped_by="guardrail"))))

    done = project.run("--function", "agent:answer", SHOP_TOKEN="tok-93hf82nf03kd")

    assert (done.code, "tok-93hf82nf03kd" in str(done.results)) == (0, False)


def test_a_function_says_what_has_stopped_it(project):
    project.write("agent.py", "def answer(case):\n    return {'stopped_by': 'topic'}\n")
    project.write("cases/desk.json", desk(case("one", {"type": "no_call", "stopped_by": "topic"})))
    project.write("sturdy.yml", {"function": "agent:answer", "responses": "replies.json", "repeats": 1})

    assert (project.sturdy("record").code, project.run().verdicts) == (0, {"one": ("pass", None)})
