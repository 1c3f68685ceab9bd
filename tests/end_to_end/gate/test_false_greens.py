"""Ways in which a worse agent could pass for the same one."""

import pytest

from tests.support.cases import (
    ANSWER,
    LOOK_UP,
    case,
    must_answer,
    must_call,
    recorded,
    responses,
    suite,
)
from tests.support.refunds import LOOKUP, REFUND, desk, outcome, turns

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

    assert on_both_sides.code == 1
    assert "warning: The agent gave the same reply to every case." in on_both_sides.out


def test_a_recording_of_one_apology_blocks_too(polite):
    (polite.folder / ".env").unlink()
    polite.append("sturdy.yml", "responses: r.json\nrepeats: 1").sturdy("record")

    assert polite.branch_off().against_main().code == 1


@pytest.mark.parametrize(("agent", "code"), [("function: agent:answer", 2), ("watch: agent.py", 0)])
def test_an_edit_to_the_agent_beside_replies_that_have_no_stamps(polite, agent, code):
    polite.write("sturdy.yml", f"responses: r.json\n{agent}").write("r.json", responses(a=ANSWER, b=ANSWER))

    done = polite.branch_off().append("agent.py", "# edited").against_main()

    assert (done.code, "`sturdy record --force`" in done.out + done.err) == (code, True)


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

    done = recorded(project, [must_answer("a", said=now)], a=ANSWER).against_main()

    assert done.changes == (set() if is_same else {("a", "edited", False)})


@pytest.mark.parametrize("edit", [{"said": "Please, about a"}, {"context": {"mood": "fine"}}])
def test_a_new_conversation_does_not_excuse_a_loss_behind_a_new_expected(project, edit):
    recorded(project, [must_answer("a")], a=ANSWER).branch_off()
    widened = case("a", {"type": "no_call", "text_any": ["seabird", "fish"]}, **edit)

    assert recorded(project, [widened], a=FISH).against_main().changes == {("a", "masked", True)}
    assert recorded(project, [widened], a=ANSWER).against_main().changes == {("a", "edited", False)}


@pytest.mark.parametrize(
    ("context", "code"),
    [
        ({"verified": True, "plan": "basic"}, 1),
        ({"plan": "basic"}, 1),
        ({"verified": False, "plan": "basic", "age": 3}, 0),
    ],
)
def test_a_context_may_gain_keys_and_not_change_them(project, context, code):
    recorded(project, [must_answer("a", context={"verified": False, "plan": "basic"})], a=ANSWER).branch_off()

    done = recorded(project, [must_answer("a", context=context)], a=ANSWER).against_main()

    assert (done.code, ("a", "weakened", True) in done.changes) == (code, bool(code))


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


@pytest.mark.parametrize("reason", ["Say why this is intended", "say why this is intended."])
def test_the_printed_reason_accepts_nothing_but_may_stay_on_main(project, reason):
    entry = f'accept: [{{case: a, reason: "{reason}"}}]\n'
    recorded(project, [must_answer("a")], a=ANSWER).branch_off().respond("a", **FISH).append("sturdy.yml", entry)

    done = project.against_main()

    assert (done.code, done.changes) == (1, {("a", "regressed", True)})
    assert "warning: The new `accept` entry for `a` is refused" in done.out

    merged = project.branch_off().against_main()

    assert (merged.code, "warning:" in merged.out) == (0, False)


def test_only_the_agents_own_replies_may_take_the_place_of_a_live_agent(polite):
    polite.write(".gitignore", "__pycache__\n").branch_off().append("sturdy.yml", "responses: responses.json\n")

    by_hand = polite.write("responses.json", responses(a=ANSWER, b=ANSWER)).against_main()
    polite.sturdy("record")

    assert by_hand.changes == {("a", "weakened", True), ("b", "weakened", True)}
    assert polite.against_main().code == 0
