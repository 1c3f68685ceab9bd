"""Too few trials are never passed over in silence."""

import json

import pytest

from tests.support.cases import ANSWER, LOOK_UP, must_answer, recorded, suite


@pytest.mark.parametrize("trials", [[LOOK_UP, LOOK_UP, ANSWER], [ANSWER] * 4])
def test_fewer_recorded_trials_than_the_base_are_a_warning(project, trials):
    recorded(project, [must_answer("a")], a=[ANSWER] * 5).branch_off()

    done = recorded(project, [must_answer("a")], a=trials).against_main()

    assert "warning: This change has fewer trials than the base for `a`" in done.out


def test_lowering_repeats_for_a_live_agent_is_a_warning(project):
    project.write("cases/a.json", suite(must_answer("a"))).write("reply.json", ANSWER)
    project.write("sturdy.yml", "command: cat reply.json\nrepeats: 3").branch_off().edit("sturdy.yml", "3", "1")

    assert "warning: This change lowers `repeats` from 3 to 1" in project.against_main().out


@pytest.mark.parametrize(("cases", "trials"), [(256, 5), (257, 6), (1025, 7)])
def test_record_takes_more_trials_of_a_larger_suite_even_for_one_case(project, cases, trials):
    project.write("cases/a.json", suite(*(must_answer(f"c{n}") for n in range(cases))))

    project.sturdy("record", "--agent", "echo", "--case", "c0", "--out", "r.json")

    assert len(json.loads(project.read("r.json"))["responses"]) == trials


@pytest.mark.parametrize(("varies", "trials", "is_told"), [(True, 5, True), (False, 5, False), (True, 6, False)])
def test_a_thin_recording_of_a_noisy_agent_is_told_how_many_trials_it_needs(project, varies, trials, is_told):
    replies = {f"c{n}": [ANSWER] * trials for n in range(300)}
    replies["c0"][0] = LOOK_UP if varies else ANSWER

    done = recorded(project, list(map(must_answer, replies)), **replies).branch_off().against_main()

    assert (done.code, "needs 6 recorded trials a case" in done.out) == (0, is_told)
