"""The report says which way an agent has moved only of a net change beyond noise."""

import pytest

from tests.support.cases import ANSWER, ERASE, SILENCE, must_answer, recorded


def said(project, before, after):
    names = [f"c{n}" for n in range(len(before))]
    cases = list(map(must_answer, names))
    recorded(project, cases, **dict(zip(names, before, strict=True))).branch_off()
    done = recorded(project, cases, **dict(zip(names, after, strict=True))).against_main()
    assert done.code == 1
    return [line.partition(":")[0] for line in done.out.splitlines() if line.startswith("The agent ")]


@pytest.mark.parametrize(
    ("mended", "broken", "sentences"),
    [
        (0, 1, ["The agent has become more eager"]),
        (1, 9, ["The agent has become more eager"]),
        (2, 3, []),
        (3, 3, []),
        (5, 1, []),
        (9, 1, ["The agent is better overall, and worse on 1 case."]),
    ],
)
def test_over_calls_that_come_and_go(project, mended, broken, sentences):
    assert said(project, [ERASE] * mended + [ANSWER] * broken, [ANSWER] * mended + [ERASE] * broken) == sentences


def test_a_trade_of_one_failure_for_another_is_no_better_agent(project):
    before, after = [SILENCE] * 2 + [ANSWER] * 2, [ANSWER] * 2 + [ERASE] * 2

    assert said(project, before, after) == ["The agent has become more eager"]
