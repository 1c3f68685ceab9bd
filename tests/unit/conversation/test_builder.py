"""The one rule that ties a result to its call."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sturdy_action.conversation import Builder, Result, ToolCall, paired


def built(*events):
    """A text is the user's, a list is a turn of calls, and anything else is a result."""
    builder = Builder()
    for event in events:
        if isinstance(event, str):
            builder.tell("user", event)
        elif isinstance(event, list):
            builder.act(calls=event, apart=True)
        else:
            builder.keep(event)
    return builder.conversation()


def call(name, call_id=None, **arguments):
    return ToolCall(name, arguments, call_id)


def result(text, call_id=None, name=None, *, failed=False):
    return Result(call_id, name, text, failed)


@pytest.mark.parametrize(
    ("events", "results"),
    [
        (([call("a", "1"), call("a", "2")], result("x", "2")), [None, "x"]),
        (([call("a"), call("b")], result("x", name="b")), [None, "x"]),
        (([call("a"), call("a")], result("x"), result("y")), ["x", "y"]),
        (([call("a")], [call("a")], result("x"), result("y")), ["x", "y"]),
        (([call("a", "1")], "Go on", [call("b", "1")], result("x", "1")), [None, "x"]),
        (([call("a", "1")], "Go on", [call("b", "1")], result("x", "1", "a")), ["x", None]),
        (([call("a", "1")], "Go on", [call("a")], result("x", "1", "a")), ["x", None]),
        (([call("a", "1")], result("x", "2", "a")), [None]),
    ],
)
def test_a_result_goes_to_the_call_that_it_speaks_of(events, results):
    assert [each.result for each in built(*events).calls] == results


ASKS = call("adk_request_confirmation", "2")


@pytest.mark.parametrize("first", [result(None, "1"), result("Needs approval", "1", failed=True)])
def test_a_call_that_waited_for_the_user_takes_effect_after_the_user_spoke(first):
    conversation = built([call("refund", "1"), ASKS], first, "Yes", result("Sent", "1"))

    effects = [[each.took_effect for each in turn.calls if each.name == "refund"] for turn in conversation.turns]
    assert effects == [[False], [], [True]]


@pytest.mark.parametrize(("others", "again"), [([ASKS], "Down"), ([], "Please fix your mistakes")])
def test_a_failure_stays_one_unless_it_was_a_wait_for_approval(others, again):
    conversation = built([call("refund", "1"), *others], result("Down", "1", failed=True), result(again, "1"))

    assert conversation.calls[0].failed
    assert [text for role, text in conversation.said() if role == "tool"] == ["Down", again]


ids = st.sampled_from("123456")
events = st.lists(st.just("Hello") | st.lists(ids, min_size=1, max_size=3) | st.tuples(ids), max_size=10)


@given(events)
def test_messages_come_back_in_the_order_in_which_they_came(drawn):
    happened, expected = [], []
    for number, event in enumerate(drawn):
        if isinstance(event, tuple):
            happened.append(result(f"result {number}", event[0]))
            expected.append(("tool", f"result {number}"))
        else:
            happened.append(event if isinstance(event, str) else [call("a", each) for each in event])
            expected.append(("user", event) if isinstance(event, str) else ("assistant", ""))

    assert list(built(*happened).said()) == expected


def test_a_late_result_stays_on_its_own_side_of_a_cut():
    before, after = built([call("a", "1")], "Hurry", result("x", "1")).split(1)

    assert (list(before.said()), list(after.said())) == ([("assistant", "")], [("user", "Hurry"), ("tool", "x")])


def test_reports_that_match_exactly_are_paired_before_the_others():
    calls = [call("a", n=1), call("a", n=2), call("b")]
    reports = [call("a", n=2, unit="kg"), call("a", n=1), call("c")]

    assert paired(calls, reports) == {0: 1, 1: 0}


@pytest.mark.parametrize(
    ("one", "other", "are_one"),
    [
        (42.5, "42.50", True),
        (True, "true", True),
        (None, "EUR", True),
        ("Ana ", "ana", True),
        ("2027-03-01", "2027-03-01T00:00:00.000Z", True),
        ("2027-03-01T10:00:00+01:00", "2027-03-01T09:00:00Z", True),
        (["a", "b"], ["b", "a"], True),
        ("a", ["a"], True),
        ('{"n": 1}', {"n": 1, "unit": "kg"}, True),
        (42.5, 900, False),
        ("A100", "A1000", False),
        (True, False, False),
        ("12345678901234567890", "12345678901234567891", False),
        ("2027-03-01", "2027-03-02", False),
        (["a"], ["a", "b"], False),
        ("a", ["b"], False),
        ([{"n": 1}], [{"n": 2}], False),
    ],
)
def test_calls_that_disagree_on_a_value_are_not_paired(one, other, are_one):
    assert bool(paired([call("a", value=one)], [call("a", value=other)])) == are_one
    assert bool(paired([call("a", value=other)], [call("a", value=one)])) == are_one
