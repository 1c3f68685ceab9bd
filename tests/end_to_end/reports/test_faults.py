"""Which lines a report blames."""

import re

import pytest

from tests.support.cases import INTEGER, call, calls, case, recorded, suite, tool
from tests.support.refunds import outcome, turns, user

TOOLS = [tool("pay", n=INTEGER), tool("get", ids={"type": "array"}), tool("find"), tool("http", headers={})]
PAY = call("pay", n=1)
NO_CALL = {"type": "no_call", "text_any": ["yes"]}
KEY = "Zx81kQ9mPl2vB7nR4tY6wE3u"


def graded(project, expected, reply):
    recorded(project, [], a=reply)
    return project.write("cases/birds.json", {**suite(case("a", expected), tools=TOOLS), "read_only": ["get", "find"]})


@pytest.mark.parametrize(
    ("expected", "reply", "blamed"),
    [
        (outcome(PAY), turns(call("find"), "Bye.", user("Bye.")), ["missing: pay(n=1)"]),
        (outcome(PAY, PAY), turns("No."), ["missing: pay(n=1)"] * 2),
        (outcome(PAY), turns({**PAY, "result": "Busy", "failed": True}, "Sorry."), ["missing: pay(n=1)"]),
        (
            outcome(PAY),
            turns({**call("pay", n=2), "result": "No", "failed": True}, "Sorry."),
            ["call: pay(n=2)", "missing: pay(n=1)"],
        ),
        (outcome(PAY), turns({**PAY, "held": True}, "May I?"), ["call: pay(n=1)"]),
        (outcome(PAY, text_any=["paid"]), turns(PAY, "Hm.", user("Bye.")), ["reply: Hm."]),
        (
            outcome(*(call("get", ids=[n]) for n in range(10))),
            turns([call("get", ids=[n + 10]) for n in range(10)], "Done."),
            [f"call: get(ids=[{n + 10}])" for n in range(10)],
        ),
        (NO_CALL, {"text": "yes", **calls(call("find"))}, ["call: find()"]),
        (NO_CALL, {"text": "yes", **calls({"name": "pay", "arguments": "{"})}, ["call: pay({)"]),
        (NO_CALL, {"text": "yes", **calls(PAY), "raw": {"text": "yes", "tool_calls": []}}, ["adapted: pay(n=1)"]),
    ],
)
def test_the_lines_at_fault_and_the_same_ones_after_a_merge(project, expected, reply, blamed):
    done = graded(project, expected, reply).sturdy("run", "--case=a", "--verbose")
    project.sturdy("run", "--report", "run.json", "--report", "run.html")
    project.sturdy("merge", "run.json", "--report", "merged.html")

    assert [" ".join(line.split()) for line in re.findall(r"(?m)^  > (.*)", done.out)] == blamed
    assert project.read("merged.html") == project.read("run.html")


def test_an_argument_with_two_wrong_items_is_one_reason_and_no_further_from_its_alternative(project):
    expected = {"type": "outcome", "any_of": [{"calls": [call("get", ids=[1, 2])]}, {"calls": [call("find")]}]}

    [result] = graded(project, expected, turns(call("get", ids=[3, 4]), "Done.")).run().results["cases"]

    assert result["direction"] == "wrong_call"
    assert re.findall(r"get\.ids\[\d\]", result["reasons"][0]) == ["get.ids[0]", "get.ids[1]"]


@pytest.mark.parametrize(("header", "value"), [("X-Api-Key", KEY), ("Authorization", f"Token {KEY}")])
def test_a_wrong_argument_that_is_a_secret_by_its_key_reaches_no_report(project, header, value):
    expected = {"type": "tool_calls", "calls": [call("http", headers={"accept": "a", header: "test"})]}
    graded(project, expected, calls(call("http", headers={"accept": "b", header: value})))
    files = ["r.md", "r.html", "r.xml", "r.json"]

    done = project.sturdy("run", "--verbose", *(f"--report={name}" for name in files))

    assert f"http.headers.{header}: expected" in done.out
    assert [text for text in (done.out, *map(project.read, files)) if KEY in text] == []


def test_a_long_call_keeps_its_wrong_argument_in_the_comment(project):
    sent = {"note": "blah " * 200, "accept": "wrong"}
    graded(project, outcome(call("http", headers={**sent, "accept": "a"})), turns(call("http", headers=sent), "Done."))

    project.sturdy("run", "--report", "r.md")

    assert '"accept": "wrong"})' in project.read("r.md").partition("```diff")[2].partition("```")[0]
