"""`reply-checks: warn` reports a failed reply check, and blocks on everything else."""

import pytest

from tests.support.cases import ANSWER, ERASE, SILENCE, case, must_answer, recorded, suite
from tests.support.refunds import outcome

FISH = {"text": "A fish."}


def warning(project, reply, cases=None):
    return recorded(project, cases or [must_answer("a")], a=reply).append("sturdy.yml", "reply-checks: warn")


@pytest.mark.parametrize(
    ("before", "after", "code"),
    [(ANSWER, FISH, 0), (ANSWER, SILENCE, 1), (ANSWER, ERASE, 1), (FISH, SILENCE, 1), (SILENCE, FISH, 0)],
)
def test_only_a_failed_reply_check_is_let_through(project, before, after, code):
    done = warning(warning(project, before).branch_off(), after).against_main()
    project.sturdy("run", "--base", "main", "--report", "out.json")

    assert (done.code, project.sturdy("merge", "out.json").code, done.results["passed"]) == (code, code, 0)


def test_it_is_still_reported_and_never_with_a_tick(project):
    done = warning(warning(project, ANSWER).branch_off(), FISH).against_main("--report", "a.md")

    assert done.changes == {("a", "regressed", False)}
    assert project.read("a.md").startswith(
        "### ⚠️ Agent tool calls: 1 regression against `main`, let through by `reply-"
    )


@pytest.mark.parametrize(("reply", "code"), [(FISH, 0), (SILENCE, 1)])
def test_with_no_base(project, reply, code):
    assert warning(project, reply).run().code == code


def test_the_bases_value_applies(project):
    recorded(project, [must_answer("a")], a=ANSWER).branch_off()

    assert warning(project, FISH).against_main().code == 1


def test_a_failed_check_in_one_step_hides_no_over_call_in_the_next(project):
    then = [{"user": "Thanks.", "expected": outcome(text_any=["seabird"])}]
    cases, thanks = [case("a", outcome(text_any=["seabird"]), then=then)], {"role": "user", "text": "Thanks."}
    warning(project, {"turns": [FISH, thanks, ANSWER]}, cases).branch_off()

    done = warning(project, {"turns": [FISH, thanks, ERASE, ANSWER]}, cases).against_main()

    assert (done.code, done.results["comparison"]["changes"][0]["to"]) == (1, "over_call")


def test_a_live_agent_that_falls_silent_is_confirmed_and_blocks(project):
    project.write("cases/a.json", suite(must_answer("a"), must_answer("b"))).write("a.json", FISH).write(
        "b.json", ANSWER
    )
    project.write("sturdy.yml", {"command": "grep -q 'About a' && cat a.json || cat b.json", "reply-checks": "warn"})

    assert project.branch_off().write("a.json", SILENCE).against_main().changes == {("a", "regressed", True)}
