"""The list of checks that people are shown must never disagree with the grader."""

from hypothesis import given, settings
from hypothesis import strategies as st

from sturdy_action.checks import checklist, graded
from sturdy_action.formats import read_reply
from sturdy_action.reports.conversation import happenings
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
def test_the_failed_checks_give_the_verdicts_reasons_and_one_line_is_marked(steps, happened, failure, critical):
    then = [{"user": "Yes", "expected": each} for each in steps[1:]]
    written = case("a", steps[0], read_only=["lookup_order"], critical=critical, **({"then": then} if then else {}))
    built = build_case(written, read_toolset(TOOLS), "theme", "file", 1, [])
    [trial] = graded(built, [with_steps_marked(built, read_reply({**turns(*happened), "failure": failure}))])

    rows = checklist(built, trial, {})

    failed = [reason for row in rows if row.state == "failed" for reason in row.reasons]
    assert failed == [reason.removeprefix(f"step {trial.verdict.step}: ") for reason in trial.verdict.reasons]
    assert all(row.state == "passed" for row in rows) == trial.verdict.passed
    assert len(rows) == sum(1 + len(step.checks) for step in built.steps)
    assert sum(is_wrong for _, _, is_wrong in happenings(built, trial)) == (not trial.verdict.passed)
