import pytest

from tests.support.cases import ANSWER, LOOK_UP, must_call, recorded, responses

CASES = [must_call("a"), must_call("b")]
FLIPPED = {("a", "regressed", True), ("b", "fixed", False)}


@pytest.mark.parametrize(
    "baseline",
    [
        responses(a=LOOK_UP, b=ANSWER),
        {"known_fails": {"b": "missed_call"}},
        {"directions": {}, "cases": [{"id": "a", "direction": "pass"}, {"id": "b", "direction": "missed_call"}]},
    ],
)
def test_responses_known_fails_and_sturdybenchs_report(project, baseline):
    outcome = recorded(project, CASES, a=ANSWER, b=LOOK_UP).write("base.json", baseline).run("--baseline", "base.json")

    assert (outcome.code, outcome.changes) == (1, FLIPPED)


def test_a_results_file_brings_its_own_cases_but_not_its_gate(project):
    recorded(project, [*CASES, must_call("c")], a=LOOK_UP, b=ANSWER, c=LOOK_UP)
    project.sturdy("run", "--fail-on", "never", "--report", "base.json")
    recorded(project, CASES, a=ANSWER, b=LOOK_UP)

    assert project.run("--baseline", "base.json").changes == {*FLIPPED, ("c", "removed", True)}
    assert project.run("--baseline", "base.json", "--case", "b").changes == {("b", "fixed", False)}


def test_a_tracked_baseline_is_read_from_the_base_commit(project):
    recorded(project, CASES, a=LOOK_UP, b=LOOK_UP).append("sturdy.yml", "baseline: known.json")
    project.write("known.json", {"known_fails": {}}).branch_off()
    project.respond("a", **ANSWER).write("known.json", {"known_fails": {"a": "missed_call"}})

    assert project.against_main().changes == {("a", "regressed", True)}


def test_a_baseline_that_the_change_brings_cannot_excuse_it(project):
    recorded(project, CASES[:1], a=LOOK_UP).branch_off()
    project.respond("a", **ANSWER).write("known.json", {"known_fails": {"a": "missed_call"}}).commit()

    assert project.against_main("--baseline", "known.json").changes == {("a", "uncompared", True)}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"known_fails": {"a": "oops"}}, "one of the directions"),
        (responses(other=ANSWER), "answers none of the cases"),
        ({"format": 99, "cases": []}, "Upgrade sturdy-action"),
        ({"format": 1, "cases": []}, "damaged results file"),
        ({"something": "else"}, "is not a responses file"),
    ],
)
def test_a_useless_baseline_is_exit_2(project, content, message):
    outcome = recorded(project, CASES, a=LOOK_UP, b=LOOK_UP).write("base.json", content).run("--baseline", "base.json")

    assert outcome.code == 2
    assert message in outcome.err


def test_the_responses_cannot_be_their_own_baseline(project):
    outcome = recorded(project, CASES, a=ANSWER, b=ANSWER).run("--baseline", "./responses.json")

    assert outcome.code == 2
    assert "compared with itself" in outcome.err


def test_a_case_that_the_stored_results_lack_is_not_new(project):
    recorded(project, CASES, a=LOOK_UP, b=LOOK_UP).sturdy("run", "--case", "a", "--report", "part.json")
    project.append("sturdy.yml", "baseline: part.json").branch_off()

    assert project.respond("b", **ANSWER).against_main().changes == {("b", "uncompared", True)}
