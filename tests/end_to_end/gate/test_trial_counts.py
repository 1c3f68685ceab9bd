"""A change cannot give itself fewer trials, and too few are never taken for a pass."""

import pytest

from tests.support.cases import ANSWER, LOOK_UP, must_answer, recorded, suite


@pytest.mark.parametrize("trials", [[LOOK_UP, LOOK_UP, ANSWER], [ANSWER] * 4, ANSWER])
def test_fewer_recorded_trials_than_the_base_give_no_verdict(project, trials):
    recorded(project, [must_answer("a")], a=[ANSWER] * 5).branch_off()

    done = recorded(project, [must_answer("a")], a=trials).against_main()

    assert (done.code, done.changes) == (2, {("a", "undecided", True)})
    assert "To settle it, run `sturdy record --command YOUR_AGENT --base main" in done.out


def test_the_printed_command_settles_it_and_a_lower_repeats_applies_once_it_is_merged(project):
    project.write("cases/a.json", suite(must_answer("a"))).write("reply.json", ANSWER)
    project.write("sturdy.yml", "command: cat reply.json\nresponses: r.json\n").sturdy("record")
    project.branch_off().append("sturdy.yml", "repeats: 3\n").sturdy("record", "--force")

    short = project.against_main()
    project.sturdy(*short.out.partition("To settle it, run `sturdy ")[2].partition("`")[0].split())

    assert (short.code, project.against_main().code) == (2, 0)

    project.branch_off().sturdy("record", "--force")

    assert project.against_main().code == 0


@pytest.mark.parametrize("lowered", ["repeats: 1", ""])
def test_a_live_agent_gets_the_bases_repeats(project, lowered):
    project.write("cases/a.json", suite(must_answer("a"))).write("reply.json", ANSWER)
    project.write("sturdy.yml", "command: cat reply.json\nrepeats: 4").branch_off().edit(
        "sturdy.yml", "repeats: 4", lowered
    )

    assert len(project.against_main().results["cases"][0]["trials"]) == 4


def test_a_new_case_gets_three_trials_like_any_other(project):
    project.write("cases/a.json", suite(must_answer("a"))).write("reply.json", ANSWER)
    project.write("sturdy.yml", "command: cat reply.json").branch_off().write("cases/b.json", suite(must_answer("b")))

    assert [len(each["trials"]) for each in project.against_main().results["cases"]] == [3, 3]
