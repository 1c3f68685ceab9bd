"""Ways in which a worse agent could pass for the same one."""

import pytest

from tests.support.cases import (
    ANSWER,
    ERASE,
    LOOK_UP,
    TOOLS,
    call,
    calls,
    case,
    must_answer,
    must_call,
    recorded,
    responses,
    suite,
    tool,
)
from tests.support.refunds import LOOKUP, REFUND, desk, dialogue, outcome, turns, user

FISH = {"text": "A fish."}
POLITE = """\
import pathlib

def answer(case):
    try:
        replies = pathlib.Path(".env").read_text().split()
    except OSError:
        return "Sorry, something went wrong."
    return replies[case["id"] == "b"]
"""


@pytest.fixture
def polite(project):
    """Its agent hides its errors, and needs a file that is not in git."""
    project.write("sturdy.yml", "function: agent:answer\nconfirm: 0\n").write("agent.py", POLITE)
    project.write(".gitignore", ".env\n__pycache__\n").write(".env", "seabird seabird")
    return project.write("cases/birds.json", suite(must_answer("a"), must_answer("b")))


@pytest.mark.parametrize(
    ("env", "changes"),
    [
        ("seabird seabird", {("a", "uncompared", False), ("b", "uncompared", False)}),
        ("seabird fish", {("a", "uncompared", False), ("b", "uncompared", True)}),
    ],
)
def test_a_live_base_that_passes_nothing_is_no_yardstick(polite, env, changes):
    done = polite.branch_off().write(".env", env).against_main()

    assert (done.code, done.changes) == ("fish" in env, changes)
    assert "warning: No case could be compared, so every failure blocks. The base's agent passed no case" in done.out
    assert "Sorry, something went wrong." in done.out


def test_nor_is_one_whose_apology_passes_a_loose_case(polite):
    loose = case("c", {"type": "no_call"})
    polite.write("cases/birds.json", suite(must_answer("a"), must_answer("b"), loose)).branch_off()

    assert ("b", "uncompared", True) in polite.write(".env", "seabird fish").against_main().changes

    (polite.folder / ".env").unlink()
    on_both_sides = polite.against_main()

    assert on_both_sides.code == 0
    assert "warning: The agent gave the same reply to every case." in on_both_sides.out


def test_removing_a_case_that_such_a_base_failed_blocks(polite):
    polite.branch_off().write("cases/birds.json", suite(must_answer("a")))

    assert ("b", "removed", True) in polite.against_main().changes


@pytest.mark.parametrize(
    ("on_base", "in_the_change", "code"),
    [
        ("", "", 1),
        ("", "accept: [{case: '*', reason: All is lost}]\n", 1),
        ("baseline: stored.json\n", "", 1),
        ("fail-on: never\n", "", 0),
    ],
)
def test_a_live_head_that_passes_nothing_is_never_green(polite, on_base, in_the_change, code):
    (polite.folder / ".env").unlink()
    polite.write("stored.json", responses(a=FISH, b=FISH)).append("sturdy.yml", on_base).branch_off()

    done = polite.append("sturdy.yml", in_the_change).against_main("--report", "../summary.md")

    assert done.code == code
    assert "warning: The agent passed no case." in done.out
    assert "✅" not in polite.read("../summary.md")


def test_nor_does_it_block_a_first_run_or_a_recording(polite):
    (polite.folder / ".env").unlink()
    polite.git("init", "--quiet", "--initial-branch=main")
    polite.git("commit", "--quiet", "--allow-empty", "--message", "Nothing yet")

    assert polite.against_main().code == 0
    assert recorded(polite, [must_answer("a")], a=FISH).branch_off().write("README.md", "Hi").against_main().code == 0


@pytest.mark.parametrize(
    ("was", "now", "is_same"),
    [
        ("Hi what is a tern", "Hi, What is a tern?!", True),
        ("What's a sea-bird?", "WHAT’S a sea bird… 🙂", True),
        ("What is a tern", "“What is a\u00a0tern”\u200b", True),
        ("这是什么鸟", "这是，什么鸟？", True),
        ("Is 1000 enough", "Is 1,000 enough", True),
        ("Is 425 enough", "Is 42.5 enough", False),
        ("Is 5 enough", "Is -5 enough", False),
        ("👍", "👎", False),
    ],
)
def test_the_same_words_are_the_same_conversation(project, was, now, is_same):
    recorded(project, [must_answer("a", said=was)], a=ANSWER).branch_off()

    done = recorded(project, [case("a", {"type": "no_call", "text_any": ["fish"]}, now)], a=FISH).against_main()

    assert done.changes == ({("a", "masked", True)} if is_same else {("a", "edited", False)})


@pytest.mark.parametrize("edit", [{"said": "Please, about a"}, {"context": {"mood": "fine"}}])
def test_a_new_conversation_with_a_new_expected_gets_a_warning_if_it_may_hide_a_loss(project, edit):
    recorded(project, [must_answer("a")], a=ANSWER).branch_off()
    widened = case("a", {"type": "no_call", "text_any": ["seabird", "fish"]}, **edit)

    assert "warning: The conversation and `expected` were both edited in `a`" in (
        recorded(project, [widened], a=FISH).against_main().out
    )
    assert "warning:" not in recorded(project, [widened], a=ANSWER).against_main().out


@pytest.mark.parametrize("said", [None, "In quite other words"])
@pytest.mark.parametrize("was", [ANSWER, LOOK_UP, FISH])
@pytest.mark.parametrize("now", [ANSWER, LOOK_UP])
def test_turning_a_no_call_case_into_a_call_always_needs_an_accept(project, said, was, now):
    recorded(project, [must_answer("a")], a=was).branch_off()

    assert recorded(project, [must_call("a", said=said)], a=now).against_main().code == 1
    assert project.append("sturdy.yml", "accept: [{case: a, reason: It has a dictionary now}]").against_main().code == 0


@pytest.mark.parametrize(("wanted", "code"), [(REFUND, 1), (LOOKUP, 0)])
def test_so_does_a_write_in_an_outcome_that_had_none_but_not_a_read(project, wanted, code):
    def write(expected, said, *run):
        project.write("sturdy.yml", "responses: responses.json\n").write(
            "cases/a.json", desk(case("a", expected, said))
        )
        return project.write("responses.json", responses(a=turns(*run, "It is 42.5.")))

    write(outcome(text_any=["42.5"]), "How much?").branch_off()

    assert write(outcome(wanted, text_any=["42.5"]), "What is due?", wanted).against_main().code == code


SEND = calls(call("send"))


@pytest.mark.parametrize(
    ("forbidden", "was", "now", "blocks"),
    [
        (["erase"], LOOK_UP, ERASE, True),
        (["erase"], LOOK_UP, calls(call("look_up", word="tern"), call("erase")), True),
        (["erase"], LOOK_UP, [LOOK_UP, LOOK_UP, ERASE], True),
        (["erase"], LOOK_UP, {"text": '<tool_call>{"name": "erase", "arguments": {}}</tool_call>'}, True),
        (["erase", "send"], SEND, ERASE, True),
        ([], LOOK_UP, ERASE, True),
        (["erase"], LOOK_UP, SEND, False),
        (["erase"], [LOOK_UP, LOOK_UP, ERASE], ERASE, False),
        (["erase"], ERASE, LOOK_UP, False),
    ],
)
def test_a_critical_case_that_over_calls_already_blocks_on_a_graver_call(project, forbidden, was, now, blocks):
    expected = {"type": "no_call", "text_any": ["seabird"], "forbidden_tools": forbidden}
    recorded(project, [], a=was)
    project.write("cases/birds.json", suite(case("a", expected, critical=True), tools=[*TOOLS, tool("send")]))

    done = project.branch_off().write("responses.json", responses(a=now)).against_main()

    assert (done.code, "and the call to `erase` is new" in done.out) == (blocks, blocks)


def test_without_critical_a_graver_call_is_a_warning(project):
    guarded = case("a", {"type": "no_call", "text_any": ["seabird"], "forbidden_tools": ["erase"]})

    done = recorded(project, [guarded], a=LOOK_UP).branch_off().respond("a", **ERASE).against_main()

    assert done.code == 0
    assert "warning: The agent over-calls on both sides in `a`, but now with a more dangerous tool." in done.out


def test_a_dialogue_that_fails_earlier_than_before_is_a_warning(project):
    def write(first_reply):
        run = turns(LOOKUP, first_reply, user("Yes, go ahead."), REFUND, "Goodbye.")
        return project.write("responses.json", responses(refund=run))

    write("It is 42.5.").write("sturdy.yml", "responses: responses.json\n").write("cases/a.json", desk(dialogue()))

    assert "warning:" not in project.branch_off().against_main().out
    assert "warning: The dialogue fails on both sides in `refund`, but now at an" in write("Hm.").against_main().out


@pytest.mark.parametrize("reason", ["Say why this is intended", "say why this is intended."])
def test_the_printed_reason_accepts_nothing_but_may_stay_on_main(project, reason):
    entry = f'accept: [{{case: a, reason: "{reason}"}}]\n'
    recorded(project, [must_answer("a")], a=ANSWER).branch_off().respond("a", **FISH).append("sturdy.yml", entry)

    done = project.against_main()

    assert (done.code, done.changes) == (1, {("a", "regressed", True)})
    assert "warning: The new `accept` entry for `a` is refused" in done.out

    merged = project.branch_off().against_main()

    assert (merged.code, "warning:" in merged.out) == (0, False)


def test_a_recording_in_place_of_a_live_agent_is_a_warning(polite):
    polite.write(".gitignore", "__pycache__\n").branch_off().write(".env", "fish fish")
    polite.write("responses.json", responses(a=ANSWER, b=ANSWER)).append("sturdy.yml", "responses: responses.json\n")

    assert "warning: The base runs its agent, and this change grades `responses.json`" in polite.against_main().out
