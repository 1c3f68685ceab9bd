"""A broken schema is a warning, until a case needs a call to its tool."""

import pytest

from tests.support.cases import ANSWER, LOOK_UP, TOOLS, call, calls, case, must_answer, must_call, recorded, suite, tool

BROKEN = [*TOOLS, tool("wipe", days={"type": "int"})]
WIPE = calls(call("wipe", days="all"))
WIPES = "def answer(case, call_tool):\n    call_tool('wipe', {'days': 'all'})\n    return 'A seabird.'\n"


def with_broken_tool(project, *cases, **replies):
    recorded(project, cases, **replies).write("cases/tools.json", BROKEN)
    return project.write("cases/birds.json", suite(*cases, tools="tools.json"))


def test_it_is_one_warning_with_its_file_and_line(project):
    outcome = with_broken_tool(project, must_call("a"), must_answer("b"), a=LOOK_UP, b=ANSWER).run()

    assert outcome.code == 0
    assert (outcome.out + outcome.err).count("cases/tools.json:20: the schema of the tool `wipe` is not valid") == 1


@pytest.mark.parametrize(
    "expected", [call("wipe"), {**call("wipe"), "optional": True}, {**call("erase"), "after": ["wipe"]}]
)
def test_a_case_that_expects_a_call_to_it_is_an_error(project, expected):
    outcome = with_broken_tool(project, case("a", {"type": "outcome", "calls": [expected]})).sturdy("validate")

    assert outcome.code == 2
    assert "case `a`: the schema of the tool `wipe` is not valid JSON Schema at `properties.days.type`" in outcome.err


def test_a_call_to_it_fails_as_any_unwanted_call_does(project):
    outcome = with_broken_tool(project, must_call("a"), must_answer("b"), a=WIPE, b=WIPE).run()

    assert outcome.verdicts == {"a": ("wrong_call", "wrong_tool"), "b": ("over_call", "unexpected_call")}


def test_in_an_outcome_it_is_not_excused_as_a_write_that_failed(project):
    with_broken_tool(project, case("a", {"type": "outcome", "calls": [], "text_any": ["seabird"]}))

    outcome = project.write("agent.py", WIPES).write("sturdy.yml", "function: agent:answer\n").run()

    assert outcome.verdicts == {"a": ("over_call", "unexpected_call")}
