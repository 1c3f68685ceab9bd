"""The list of checks that people are shown must never disagree with the grader."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sturdy_action.checks import CHECKS as ALL_CHECKS
from sturdy_action.checks import checklist, graded, key_in_words
from sturdy_action.formats import read_reply
from sturdy_action.model import Check
from sturdy_action.reports.conversation import happenings, timeline
from sturdy_action.suite import build_case
from sturdy_action.tools import read_toolset
from sturdy_action.trial import with_steps_marked
from tests.support.cases import call, case
from tests.support.refunds import LOOKUP, REFUND, TOOLS, turns, user

CHECKS = {
    "forbidden_tools": st.just(["close_account"]),
    "text_any": st.just(["refunded"]),
    "text_none": st.just(["sorry"]),
    "max_chars": st.just(9),
    "allow_silence": st.just(True),
}
CALLS = st.lists(st.sampled_from([LOOKUP, REFUND]), min_size=1, max_size=2, unique_by=str)
EXPECTED = st.one_of(
    st.fixed_dictionaries({"type": st.just("no_call")}, optional=CHECKS),
    st.fixed_dictionaries({"type": st.just("tool_calls"), "calls": CALLS}, optional=CHECKS),
    st.fixed_dictionaries({"type": st.just("outcome"), "calls": CALLS}, optional={**CHECKS, "max_calls": st.just(2)}),
)
ODD_CALLS = [call("close_account"), call("issue_refund", amount=1), {"name": "lookup_order", "arguments": "{"}]
LEAK = '<tool_call>{"name": "issue_refund", "arguments": {}}</tool_call>'
HAPPENINGS = st.lists(
    st.sampled_from([LOOKUP, REFUND, *ODD_CALLS, "Refunded.", "I am sorry.", LEAK, user("Yes")]), max_size=5
)
FAILURES = st.sampled_from([None] * 6 + [{"cause": cause, "message": "Alas"} for cause in ("crash", "outage")])


@settings(max_examples=600)
@given(st.lists(EXPECTED, min_size=1, max_size=2), HAPPENINGS, FAILURES, st.booleans())
def test_the_failed_checks_give_the_verdicts_reasons_and_one_line_is_the_cause(steps, happened, failure, critical):
    then = [{"user": "Yes", "expected": each} for each in steps[1:]]
    written = case("a", steps[0], read_only=["lookup_order"], critical=critical, **({"then": then} if then else {}))
    built = build_case(written, read_toolset(TOOLS), "theme", "file", 1, [])
    [trial] = graded(built, [with_steps_marked(built, read_reply({**turns(*happened), "failure": failure}))])

    rows = checklist(built, trial, {})

    failed = [reason for row in rows if row.state == "failed" for reason in row.reasons]
    assert failed == [reason.removeprefix(f"step {trial.verdict.step}: ") for reason in trial.verdict.reasons]
    assert all(row.state == "passed" for row in rows) == trial.verdict.passed
    assert len(rows) == sum(1 + len(step.checks) for step in built.steps)
    lines = happenings(built, trial)
    assert sum(line.is_the_cause for line in lines) == (not trial.verdict.passed)
    assert {line.label for line in lines if line.is_wrong} <= {"call", "reply", "missing", "end"}
    assert all("".join(line.pieces) == line.text for line in lines if line.pieces)
    assert sum(line.is_the_cause for line in timeline(built, trial)) == (built.runs_whole and not trial.verdict.passed)


def test_every_check_has_words_of_its_own():
    assert [check.__name__ for check in ALL_CHECKS if check.in_words is Check.in_words] == []


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("text_any", ["a", "b", "c"], 'the reply says "a", "b" or "c"'),
        ("text_all", [["a"], ["b", "c"]], 'the reply says "a"; the reply says "b" or "c"'),
        ("forbidden_values", ["K-1"], 'no call carries "K-1"'),
        ("forbidden_calls", [{"name": "pay"}, call("mail", to="x")], 'it never calls pay; it never calls mail(to="x")'),
        (
            "state",
            {"verified": True, "tries": {"max": 2}},
            "in the state, verified is true; tries is a number of at most 2",
        ),
        (
            "calls",
            [{"name": "pay", "forbidden_arguments": ["force"], "after": ["ask"], "held": True, "optional": True}],
            "it calls pay(), without force, after ask, waiting for approval, if it likes",
        ),
        (
            "calls",
            [{"name": "tag", "arguments_match": {"tags": {"includes": [{"contains": "a"}], "not": {"includes": "b"}}}}],
            'it calls tag(tags=…), where tags is a list that includes a string that contains "a" '
            'and anything but a list that includes "b"',
        ),
        (
            "output",
            {"n": {"type": "integer", "min": 1}},
            "in the structured answer, n is a number of at least 1 and of type integer",
        ),
        ("max_chars", 9, "9"),
    ],
)
def test_a_key_in_words(key, value, words):
    assert key_in_words(key, value) == words
