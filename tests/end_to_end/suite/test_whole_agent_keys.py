"""Slips in stubs, `read_only` and `then`, and what the audit makes of whole-agent cases."""

import re

import pytest

from sturdy_action.core import limits
from tests.support.cases import case
from tests.support.refunds import REFUND, TOOLS, desk, dialogue, outcome, with_desk

CASES = """\
tools: ../tools.json
read_only:
  - get_*
  - lookup_order
stubs:
  - tool: lookup_order
    when: {order: A100}
    returns: {total: 42.5}
failed_when: ^Error
cases:
  - id: refund
    messages: [{role: user, content: Please refund A100.}]
    expected: {type: outcome, calls: [], text_any: ["42.5"]}
    stubs:
      - {tool: issue_refund, times: 1, error: Busy}
    then:
      - user: Yes, go ahead.
        expected:
          type: outcome
          calls:
            - name: issue_refund
              after: [lookup_order]
"""


@pytest.fixture
def written(project):
    assert project.write("tools.json", TOOLS).write("cases/desk.yaml", CASES).sturdy("validate").code == 0
    return project


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("  - lookup_order", "  - lookup_ordr", 4, "Did you mean `lookup_order`?"),
        ("get_*", "fetch_*", 3, "`read_only` names `fetch_*`"),
        ("tool: lookup_order", "tool: look_up_order", 6, "Did you mean `lookup_order`?"),
        ("tool: issue_refund", "tool: issue_refunds", 15, "Did you mean `issue_refund`?"),
        ("{order: A100}", "{ordr: A100}", 7, "Did you mean `order`?"),
        ("{order: A100}", "{order: 100}", 7, "the stub can never answer"),
        ("returns:", "return:", 8, "Did you mean `returns`?"),
        (", error: Busy", "", 15, "either `returns` or `error`"),
        ("error: Busy", "error: Busy, returns: 1", 15, "either `returns` or `error`"),
        ("times: 1", "times: 0", 15, "times"),
        ("^Error", "(Error", 9, "pattern"),
        ("[lookup_order]", "[lookup_orders]", 22, "Did you mean `lookup_order`?"),
        ("name: issue_refund", "name: refund", 21, "not in `tools`"),
        ("- user:", "- usr:", 17, "Did you mean `user`?"),
    ],
)
def test_a_slip_is_named_with_its_line(written, old, new, line, words):
    result = written.edit("cases/desk.yaml", old, new).sturdy("validate")

    assert result.code == 2
    assert any(f"cases/desk.yaml:{line}:" in each and words in each for each in result.err.split("\n")), result.err


def test_a_pattern_that_gives_no_answer_for_a_files_stub_is_named_with_its_file(project):
    tag = {"name": "tag", "parameters": {"type": "object", "patternProperties": {"^(a|aa)+$": {}}}}
    stubs = [{"tool": "tag", "when": {"a" * 60 + "!": 1}, "returns": "ok"}]

    result = with_desk(project, suite=desk(tools=[*TOOLS, tag], stubs=stubs)).sturdy("validate")

    assert result.code == 2
    assert re.search(r"cases/desk\.json:\d+: the pattern .* gave no answer", result.err), result.err


@pytest.mark.parametrize(("key", "limit"), [("then", limits.STEPS), ("stubs", limits.STUBS)])
def test_steps_and_stubs_have_a_limit(project, key, limit):
    item = dialogue()["then"][0] if key == "then" else desk()["stubs"][0]

    result = with_desk(project, suite=desk({**dialogue(), key: [item] * (limit + 1)})).sturdy("validate")

    assert (result.code, key in result.err, len(result.err) < 1000) == (2, True, True)


def test_no_naive_agent_passes_the_dialogue_and_silence_passes_nothing(project):
    bare = [case("nothing", outcome()), case("maybe", outcome({**REFUND, "optional": True}))]
    with_desk(project, "", suite=desk(dialogue(), *bare))

    assert project.run("--agent", "silent").results["passed"] == 0
    for agent in ("refuser", "echo", "vague", "eager"):
        assert project.run("--agent", agent).verdicts["refund"][0] != "pass"
    found = [line for line in project.sturdy("audit").out.split("\n") if "no-reply-check" in line]
    assert [sum(name in line for line in found) for name in ("nothing", "maybe", "refund")] == [1, 1, 0]


@pytest.mark.parametrize(
    ("tool", "warns"),
    [
        ({"name": "delete_order", "read_only": True}, True),
        ({"name": "tidy", "read_only": True, "annotations": {"destructiveHint": True}}, True),
        ({"name": "get_deleted_orders"}, False),
        ({"name": "delete_order"}, False),
    ],
)
def test_the_audit_doubts_a_write_that_is_marked_read_only(project, tool, warns):
    with_desk(project, suite=desk(tools=[*TOOLS, {**tool, "parameters": {"type": "object"}}]))

    result = project.sturdy("audit")

    assert (result.code, "read-only-write" in result.out) == (0, warns)


@pytest.mark.parametrize(
    ("stub", "is_impossible"), [({}, True), ({"times": 2}, False), ({"when": {"order": "B2"}}, False)]
)
def test_the_audit_finds_a_write_that_can_never_take_effect(project, stub, is_impossible):
    stubs = [{"tool": "issue_refund", "error": "Declined", **stub}]

    result = with_desk(project, suite=desk({**dialogue(), "stubs": stubs})).sturdy("audit")

    assert (result.code, "impossible-call" in result.out) == (int(is_impossible), is_impossible)
