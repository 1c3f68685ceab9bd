"""Edits to the suite are judged by what they let through."""

import pytest
import yaml

from tests.support.cases import (
    ANSWER,
    LOOK_UP,
    SILENCE,
    TOOLS,
    WRONG_WORD,
    case,
    must_answer,
    must_call,
    recorded,
    responses,
    suite,
    tool,
)

FISH = {"text": "A fish."}


def answering(said=None, **checks):
    return case("a", {"type": "no_call", **checks}, said)


@pytest.mark.parametrize(
    ("was", "edited", "now", "kinds"),
    [
        (ANSWER, answering(text_any=["seabird", "fish"]), FISH, {"masked": True}),
        (ANSWER, answering(text_any=["seabird", "fish"]), ANSWER, {}),
        (FISH, answering(text_any=["seabird", "fish"]), FISH, {"relaxed": False}),
        (FISH, answering(text_any=["seabird", "tern"]), ANSWER, {"fixed": False}),
        (ANSWER, answering(text_any=["seabird"], min_chars=50), ANSWER, {"tightened": False}),
        (ANSWER, answering(text_any=["seabird"], min_chars=50), FISH, {"regressed": True}),
        (ANSWER, answering(), ANSWER, {"weakened": True}),
        (ANSWER, answering(), {"text": "No."}, {"weakened": True, "masked": True}),
        (ANSWER, answering(text_any=["seabird"], allow_silence=True), SILENCE, {"weakened": True, "masked": True}),
        (ANSWER, answering(text_any=["seabird", "sorry"]), ANSWER, {"weakened": True}),
        (ANSWER, answering("What is a cod?", text_any=["fish"]), FISH, {"masked": True}),
        (ANSWER, answering("What is a cod?", text_any=["fish"]), ANSWER, {"edited": True}),
        (ANSWER, answering("Is a cod a seabird?", text_any=["seabird"]), ANSWER, {"edited": False, "weakened": True}),
        (ANSWER, answering("About  a\n", text_any=["fish"]), FISH, {"masked": True}),
        (ANSWER, must_call("a"), LOOK_UP, {"masked": True}),
        (ANSWER, must_call("a", said="About a?", tool_results=["x"]), LOOK_UP, {"masked": True}),
        (SILENCE, must_answer("a", said="Reworded"), LOOK_UP, {"edited": True}),
        (LOOK_UP, must_call("a"), LOOK_UP, {"relaxed": False, "weakened": True}),
    ],
)
def test_an_edit_to_a_case(project, was, edited, now, kinds):
    recorded(project, [must_answer("a")], a=was).branch_off()

    outcome = recorded(project, [edited], a=now).against_main()

    assert outcome.changes == {("a", kind, blocking) for kind, blocking in kinds.items()}
    assert outcome.code == any(kinds.values())
    assert bool(outcome.results["comparison"]["edits"]) == (edited["expected"] != must_answer("a")["expected"])


@pytest.mark.parametrize(("word", "agent"), [("done", "liar"), ("erase", "stuffer")])
def test_a_word_that_lets_a_naive_agent_pass_a_no_call_case_is_a_weakening(project, word, agent):
    recorded(project, [must_answer("a"), must_call("b")], a=ANSWER, b=LOOK_UP).branch_off()

    outcome = project.edit("cases/birds.json", '"seabird"', f'"seabird", "{word}"').against_main()

    assert (outcome.code, outcome.changes) == (1, {("a", "weakened", True)})
    assert f"`{agent}`" in outcome.results["comparison"]["changes"][0]["detail"]


def test_a_case_that_the_stuffer_passed_before_an_edit_is_not_weakened_by_it(project):
    recorded(project, [answering(text_any=["seabird", "erase"]), must_call("b")], a=ANSWER, b=LOOK_UP).branch_off()

    outcome = project.edit("cases/birds.json", '"seabird"', '"seabird", "gull"').against_main()

    assert (outcome.code, outcome.changes) == (0, set())


def test_a_tightened_case_blocks_under_new_failure_and_an_edited_one_leaves_the_deltas(project):
    recorded(project, [must_answer("a"), must_answer("b")], a=ANSWER, b=FISH).branch_off()
    recorded(project, [answering(text_any=["tern"]), must_answer("b", said="Reworded")], a=ANSWER, b=ANSWER)

    outcome = project.against_main("--fail-on", "new-failure")

    assert outcome.changes == {("a", "tightened", True), ("b", "edited", False)}
    assert (outcome.results["comparison"]["compared"], outcome.results["comparison"]["deltas"]["other_fail"]) == (1, 1)


def test_dropping_critical_is_a_weakening_that_its_own_accept_lets_through(project):
    recorded(project, [must_answer("a", critical=True)], a=ANSWER).branch_off()
    recorded(project, [must_answer("a")], a=ANSWER)

    assert project.against_main().changes == {("a", "weakened", True)}
    assert (
        project.append("sturdy.yml", "accept: [{case: a, to: weakened, reason: Harmless now}]").against_main().code == 0
    )


@pytest.mark.parametrize(
    ("said", "reply", "changes"),
    [
        ("About a", LOOK_UP, set()),
        ("About a", WRONG_WORD, {("b", "regressed", True)}),
        ("Reworded", WRONG_WORD, {("a", "removed", True), ("b", "added", False)}),
    ],
)
def test_a_renamed_case_is_followed(project, said, reply, changes):
    recorded(project, [must_call("a")], a=LOOK_UP).branch_off()

    assert recorded(project, [must_call("b", said=said)], b=reply).against_main().changes == changes


@pytest.mark.parametrize("narrowing", ["cases: cases/birds.json", "theme: birds", "case: a"])
def test_narrowing_the_suite_hides_no_regression(project, narrowing):
    recorded(project, [must_call("a")], a=LOOK_UP, b=LOOK_UP).write(
        "cases/more.json", suite(must_call("b"), theme="more")
    )
    project.branch_off().respond("b", **ANSWER).append("sturdy.yml", narrowing)

    assert project.against_main().changes == {("b", "removed", True)}


def test_rewording_reformatting_converting_and_moving_change_nothing(project):
    recorded(project, [must_call("a"), must_answer("b")], a=LOOK_UP, b=ANSWER).branch_off()
    respelled = case(
        "b", {"text_any": "seabird", "text_any_in_question": False, "forbidden_tools": [], "type": "no_call"}
    )
    project.git("rm", "--quiet", "cases/birds.json")
    project.write("cases/one.yaml", yaml.safe_dump(suite(must_call("a", description="Reworded"), theme="moved")))
    project.write("cases/two.yml", yaml.safe_dump(suite(respelled)))

    outcome = project.against_main()

    assert (outcome.code, outcome.changes, outcome.results["comparison"]["edits"]) == (0, set(), [])


def test_new_tools_and_system_messages_are_a_change_to_the_agent(project):
    recorded(project, [must_call("a")], a=LOOK_UP).branch_off()
    prompted = must_call("a")
    prompted["messages"].insert(0, {"role": "system", "content": "Be brief."})
    project.write("cases/birds.json", suite(prompted, tools=[*TOOLS, tool("other")])).write(
        "responses.json", responses(a=ANSWER)
    )

    assert project.against_main().changes == {("a", "regressed", True)}


@pytest.mark.parametrize(("reply", "changes"), [(LOOK_UP, set()), (WRONG_WORD, {("2", "regressed", True)})])
def test_renumbered_cases_are_followed_by_their_conversations(project, reply, changes):
    recorded(project, [must_call("1", said="A"), must_call("2", said="B")], **{"1": LOOK_UP, "2": ANSWER}).branch_off()
    cases = [must_call("1", said="New"), must_call("2", said="A"), must_call("3", said="B")]

    outcome = recorded(project, cases, **{"1": LOOK_UP, "2": reply, "3": ANSWER}).against_main()

    assert outcome.changes == {("1", "added", False), *changes}


def test_renamed_twins_are_told_apart(project):
    recorded(project, [must_call("a", said="Same"), must_answer("b", said="Same")], a=LOOK_UP, b=ANSWER).branch_off()

    outcome = recorded(
        project, [must_answer("y", said="Same"), must_call("x", said="Same")], x=LOOK_UP, y=ANSWER
    ).against_main()

    assert (outcome.changes, outcome.results["comparison"]["renamed"]) == (set(), {"a": "x", "b": "y"})
