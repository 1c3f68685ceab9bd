"""A tool or parameter that is renamed alike in tools, cases and replies."""

import json

import pytest

from tests.support.cases import ANSWER, LOOK_UP, TEXT, WRONG_WORD, call, calls, case, must_call, recorded, tool
from tests.support.refunds import LOOKUP, REFUND, desk, dialogue, turns, user


def renamed(project, *pairs, files=("cases/birds.json", "responses.json")):
    for path in files:
        text = project.read(path)
        for old, new in pairs:
            text = text.replace(f'"{old}"', f'"{new}"')
        project.write(path, text)
    return project


@pytest.mark.parametrize(
    ("pairs", "told"),
    [
        ([("look_up", "define")], "`look_up` to `define`."),
        ([("word", "term")], "`look_up.word` to `look_up.term`."),
        ([("erase", "wipe")], "`erase` to `wipe`."),
        ([("look_up", "lookUp"), ("word", "term")], "`look_up` to `lookUp`, `look_up.word` to `lookUp.term`."),
        ([("look_up", "define"), ("word", "term")], "`look_up` to `define`, `look_up.word` to `define.term`."),
    ],
)
def test_a_rename_is_called_one_and_needs_no_accept(project, pairs, told):
    recorded(project, [must_call("a"), must_call("known")], a=LOOK_UP, known=ANSWER).branch_off()

    done = renamed(project, *pairs).against_main()

    assert (done.code, done.changes) == (0, set()), done.out
    assert f"This change renames {told}" in done.out


def test_a_rename_reaches_every_part_of_a_whole_agent_case(project):
    follow_up = case("later", {"type": "no_call", "text_any": ["42.5"]})
    follow_up["messages"] += [{"role": "assistant", "tool_calls": [LOOKUP]}, {"role": "tool", "content": "42.5"}]
    run = turns(LOOKUP, "It is 42.5.", user("Yes, go ahead."), REFUND, "It is refunded.")
    recorded(project, [], refund=run, later={"text": "42.5"}).write("cases/birds.json", desk(dialogue(), follow_up))
    project.branch_off()

    done = renamed(project, ("lookup_order", "find"), ("issue_refund", "refund_order"), ("order", "ref")).against_main()

    assert (done.code, done.changes, done.results["comparison"]["compared"]) == (0, set(), 2), done.out
    assert done.results["comparison"]["renamed_tools"]["lookup_order.order"] == "find.ref"


def test_a_field_inside_a_list_is_followed_through_matchers(project):
    guests = {"type": "array", "items": {"type": "object", "properties": {"given": TEXT, "note": TEXT}}}
    wanted = {"name": "book", "arguments_match": {"guests": {"each": {"fields": {"given": {"contains": "A"}}}}}}
    written = case("a", {"type": "tool_calls", "calls": [wanted]}, tools=[tool("book", guests=guests)])
    recorded(project, [written], a=calls(call("book", guests=[{"given": "Ada"}]))).branch_off()

    done = renamed(project, ("given", "first")).against_main()

    assert (done.code, done.changes) == (0, set())
    assert "`book.guests.given` to `book.guests.first`" in done.out


def test_a_loss_beside_a_rename_still_blocks_with_one_accept_line(project):
    recorded(project, [must_call("a"), must_call("b")], a=LOOK_UP, b=LOOK_UP).branch_off().respond("b", **WRONG_WORD)

    done = renamed(project, ("look_up", "define")).against_main()

    assert (done.changes, done.out.count("reason:")) == ({("b", "regressed", True)}, 1)


def test_an_agent_that_keeps_the_old_name_has_regressed(project):
    recorded(project, [must_call("a")], a=LOOK_UP).branch_off()

    done = renamed(project, ("look_up", "define"), files=["cases/birds.json"]).against_main()

    assert done.changes == {("a", "regressed", True)}


@pytest.mark.parametrize("pairs", [[("look_up", "delete_word")], [("word", "term"), ("tern", "gull")]])
def test_another_action_or_another_value_is_no_rename(project, pairs):
    recorded(project, [must_call("a")], a=LOOK_UP).branch_off()

    assert renamed(project, *pairs).against_main().changes == {("a", "masked", True)}


def test_a_tool_with_other_parameters_is_another_tool(project):
    recorded(project, [must_call("a")], a=LOOK_UP).branch_off()
    written = json.loads(renamed(project, ("look_up", "define")).read("cases/birds.json"))
    written["tools"][0]["parameters"]["properties"]["language"] = TEXT

    assert project.write("cases/birds.json", written).against_main().changes == {("a", "masked", True)}
