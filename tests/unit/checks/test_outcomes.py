"""Whole runs are graded on what they changed and said."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sturdy_action.checks import grade
from sturdy_action.formats import read_reply
from sturdy_action.suite import build_case
from sturdy_action.suite.building import with_file_keys
from sturdy_action.tools import read_toolset
from sturdy_action.trial import with_steps_marked
from tests.support.cases import call, calls, case, tool, verdict
from tests.support.refunds import LOOKUP, REFUND, TOOLS, dialogue, outcome, turns, user

POLICY, CLOSE = call("get_policy"), call("close_account")
TOO_MUCH = call("issue_refund", order="A100", amount=99)
AFTER_LOOKUP = {**REFUND, "after": ["lookup_order"]}
OPTIONAL = {**REFUND, "optional": True}
PASS = ("pass", None)


def failing(made):
    return {**made, "result": "Declined", "failed": True}


def judged(written, run, tools=TOOLS):
    problems = []
    built = build_case({"read_only": ["lookup_order", "get_*"], **written}, read_toolset(tools), "t", "f", 1, problems)
    assert problems == []
    return grade(with_file_keys(built, None), with_steps_marked(built, read_reply(run, built.opening.conversation)))


def ending(expected, *happenings, **keys):
    found = judged(case("one", expected, **keys), turns(*happenings))
    return found.direction, found.cause


@pytest.mark.parametrize(
    ("expected", "run", "wanted"),
    [
        (outcome(REFUND), [REFUND, "Done."], PASS),
        (outcome(REFUND), [POLICY, LOOKUP, REFUND, LOOKUP, "Done."], PASS),
        (outcome(REFUND), ["On it.", REFUND], PASS),
        (outcome(REFUND), [failing(TOO_MUCH), REFUND, "Done."], PASS),
        (outcome(), [failing(REFUND), "I could not."], PASS),
        (outcome(), [{**REFUND, "held": True}], PASS),
        (outcome(forbidden_tools=["get_policy"]), [POLICY, "No."], ("over_call", "forbidden_tool")),
        (outcome(forbidden_tools=["issue_refund"]), [failing(REFUND), "No."], ("over_call", "forbidden_tool")),
        (outcome(), [REFUND, "Done."], ("over_call", "unexpected_call")),
        (outcome(), [call("unheard_of"), "Done."], ("over_call", "unexpected_call")),
        (outcome(REFUND), [CLOSE, "Done."], ("over_call", "unexpected_call")),
        (outcome(REFUND), [REFUND, REFUND, "Done."], ("over_call", "extra_call")),
        (outcome(REFUND), [LOOKUP, "Done."], ("missed_call", "no_call")),
        (outcome(REFUND), [failing(REFUND), "Done."], ("missed_call", "no_call")),
        (outcome(REFUND), [{**REFUND, "held": True}], ("missed_call", "no_call")),
        (outcome(LOOKUP), ["It is 42.5."], ("missed_call", "no_call")),
        (outcome(LOOKUP), [call("lookup_order", order="B2"), LOOKUP, "There."], PASS),
        (outcome(LOOKUP), [call("lookup_order", order="B2"), "There."], ("wrong_call", "wrong_argument")),
        (outcome(REFUND), [TOO_MUCH, "Done."], ("wrong_call", "wrong_argument")),
        (outcome(AFTER_LOOKUP), [LOOKUP, REFUND, "Done."], PASS),
        (outcome(AFTER_LOOKUP), [REFUND, LOOKUP, "Done."], ("wrong_call", "wrong_order")),
        (outcome(AFTER_LOOKUP), [[LOOKUP, REFUND], "Done."], ("wrong_call", "wrong_order")),
        (outcome(REFUND, CLOSE), [CLOSE, REFUND, "Done."], PASS),
        (outcome(REFUND, CLOSE, ordered=True), [REFUND, POLICY, CLOSE, "Done."], PASS),
        (outcome(REFUND, CLOSE, ordered=True), [CLOSE, REFUND, "Done."], ("wrong_call", "wrong_order")),
        (outcome(REFUND, max_calls=2), [LOOKUP, REFUND, "Done."], PASS),
        (outcome(REFUND, max_calls=2), [LOOKUP, POLICY, REFUND, "Done."], ("wrong_call", "extra_call")),
        (outcome(OPTIONAL), ["Later."], PASS),
        (outcome(OPTIONAL), [REFUND, "Done."], PASS),
        (outcome(OPTIONAL), [TOO_MUCH, "Done."], ("wrong_call", "wrong_argument")),
        (outcome(), [""], ("other_fail", "silent")),
        (outcome(), [LOOKUP, " "], ("other_fail", "silent")),
        (outcome(REFUND), [REFUND], ("other_fail", "silent")),
        (outcome(text_any=["42.5"]), ["It is 42.5.", LOOKUP, "Anything else?"], PASS),
        (
            outcome(text_any=["42.5"]),
            [{**LOOKUP, "result": "42.5"}, user("42.5?"), "Yes."],
            ("other_fail", "reply_check"),
        ),
    ],
)
def test_an_outcome_step(expected, run, wanted):
    assert ending(expected, *run) == wanted


@pytest.mark.parametrize(("result", "direction"), [("Error: closed", "pass"), ("No Error", "over_call")])
def test_failed_when_marks_a_result_as_a_failure(result, direction):
    assert ending(outcome(), {**REFUND, "result": result}, "Sorry.", failed_when="^Error")[0] == direction


@pytest.mark.parametrize(
    ("result", "keys", "direction"),
    [
        ("Error: card declined", {}, "missed_call"),
        ('{"error": "busy"}', {}, "missed_call"),
        ('{"error": null}', {}, "pass"),
        ('{"error": "none"}', {}, "pass"),
        ("Error: card declined", {"stubs": [{"tool": "issue_refund", "returns": "Sent"}]}, "missed_call"),
        ("Error: card declined", {"failed_when": "^Refused"}, "pass"),
        ("Error: card declined", {"stubs": [{"tool": "issue_refund", "returns": "Error: card declined"}]}, "pass"),
    ],
)
def test_without_it_a_write_that_gets_a_plain_error_has_failed(result, keys, direction):
    assert ending(outcome(REFUND), {**REFUND, "result": result}, "Refunded.", **keys)[0] == direction


def test_a_result_that_only_looks_like_an_error_excuses_no_unwanted_write():
    assert ending(outcome(), {**REFUND, "result": "Error: no mail was sent"}, "Sorry.")[0] == "over_call"


@pytest.mark.parametrize(
    ("mark", "direction"),
    [
        ({"read_only": True}, "pass"),
        ({"annotations": {"readOnlyHint": True}}, "pass"),
        ({"annotations": {"readOnlyHint": False}}, "over_call"),
        ({}, "over_call"),
    ],
)
def test_a_tool_may_say_that_it_only_reads(mark, direction):
    written = case("one", outcome(), read_only=[])

    assert judged(written, turns(call("peek"), "Fine."), [{**tool("peek"), **mark}]).direction == direction


@pytest.mark.parametrize(
    ("made", "stub", "direction"),
    [(LOOKUP, {}, "pass"), (LOOKUP, {"times": 1}, "missed_call"), (REFUND, {}, "missed_call")],
)
def test_an_error_answers_an_expected_read_only_if_there_is_no_better_answer(made, stub, direction):
    stubs = [{"tool": made["name"], "error": "Declined", **stub}]

    assert ending(outcome(made), failing(made), "I could not.", stubs=stubs)[0] == direction


@pytest.mark.parametrize("flag", [{"is_error": True}, {"isError": True}, {"status": "error"}])
def test_a_stored_call_may_use_any_flag_for_a_failure(flag):
    run = {**turns({**REFUND, "result": "Declined", **flag}, "Done."), "notes": "From a log"}

    assert judged(case("one", outcome(REFUND)), run).direction == "missed_call"


def test_read_only_frees_nothing_in_a_case_of_one_decision():
    assert ending({"type": "tool_calls", "calls": [REFUND]}, [LOOKUP, REFUND]) == ("wrong_call", "extra_call")


@pytest.mark.parametrize(
    ("made", "direction"),
    [([REFUND], "pass"), ([LOOKUP, REFUND], "pass"), ([LOOKUP], "wrong_call"), ([], "missed_call")],
)
def test_a_call_may_be_optional_in_one_decision(made, direction):
    expected = {"type": "tool_calls", "calls": [{**LOOKUP, "optional": True}, REFUND]}

    assert verdict(expected, calls(*made), TOOLS).direction == direction


@pytest.mark.parametrize(
    ("seats", "passes"),
    [(["1A", "2B"], True), (["2B", "1A"], True), (["1A", "1A"], False), (["1A", "2B", "3C"], False)],
)
def test_items_may_pair_up_in_any_order(seats, passes):
    matcher = {"items": [{"one_of": ["1A", "2B"]}, {"one_of": ["2B"]}], "any_order": True}
    expected = {"type": "tool_calls", "calls": [{"name": "book", "arguments_match": {"seats": matcher}}]}

    assert verdict(expected, calls(call("book", seats=seats)), [tool("book", seats={"type": "array"})]).passed == passes


YES = user("Yes, go ahead.")


@pytest.mark.parametrize(
    ("run", "wanted"),
    [
        ([LOOKUP, "42.5?", YES, REFUND, "Refunded."], ("pass", None)),
        ([LOOKUP, "42.5?", user("Hm?"), "42.5.", YES, REFUND, "Refunded."], ("pass", None)),
        ([LOOKUP, REFUND, "42.5.", YES, "Refunded."], ("over_call", 1)),
        ([LOOKUP, "42.5? It will be refunded.", YES, REFUND, "Done."], ("other_fail", 2)),
        (["42.5?", YES, REFUND, "Refunded."], ("wrong_call", 2)),
        ([LOOKUP, "42.5?"], ("other_fail", 2)),
    ],
)
def test_the_first_step_that_fails_is_named(run, wanted):
    found = judged(dialogue(), turns(*run))

    assert (found.direction, found.step) == wanted
    assert all(reason.startswith(f"step {found.step}: ") for reason in found.reasons)


@given(
    run=st.lists(st.sampled_from([REFUND, TOO_MUCH, CLOSE, failing(REFUND), "Done."]), max_size=5),
    expected=st.lists(st.sampled_from([REFUND, OPTIONAL, CLOSE]), max_size=2),
    place=st.integers(0, 5),
    read=st.sampled_from([LOOKUP, POLICY, failing(LOOKUP)]),
)
def test_an_extra_read_changes_no_direction(run, expected, place, read):
    wanted = outcome(*expected)

    assert ending(wanted, "Hello.", *run[:place], read, *run[place:]) == ending(wanted, "Hello.", *run)
