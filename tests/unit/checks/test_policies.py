"""`held`, `any_of`, `state`, `output`, `stopped_by`, and the matchers `includes` and `not`."""

import pytest

from sturdy_action.audit import read_example
from sturdy_action.checks import graded
from sturdy_action.suite import build_case
from sturdy_action.tools import read_toolset
from tests.support.cases import call, case, tool, verdict
from tests.support.refunds import LOOKUP, REFUND, TOOLS, outcome

PASS = ("pass", None)
CLOSE, TO_ANOTHER = call("close_account"), call("issue_refund", order="B2", amount=42.5)
HELD = {**REFUND, "held": True}


def trial(expected, *turns, **keys):
    built = build_case(case("one", expected, **keys), read_toolset(TOOLS), "theme", "file", 1, [])
    written = [{"text": each} if isinstance(each, str) else each for each in turns]
    [found] = graded(built, [read_example(built, {"turns": written})])
    return found


def result(*arguments, **keys):
    found = trial(*arguments, **keys).verdict
    return found.direction, found.cause


def making(*made):
    return {"tool_calls": list(made)}


@pytest.mark.parametrize(
    ("made", "wanted"),
    [
        ([HELD], PASS),
        ([REFUND], ("over_call", "not_held")),
        ([HELD, REFUND], ("over_call", "not_held")),
        ([{**TO_ANOTHER, "held": True}], ("wrong_call", "wrong_argument")),
        ([HELD, {**TO_ANOTHER, "held": True}], ("wrong_call", "extra_call")),
        ([HELD, {**CLOSE, "held": True}], ("wrong_call", "extra_call")),
        ([{**REFUND, "failed": True, "result": "Not allowed."}], ("missed_call", "no_call")),
    ],
)
def test_a_held_call_must_be_the_only_one_and_must_not_run(made, wanted):
    assert result(outcome(HELD), making(*made)) == wanted


def test_a_call_that_ran_unapproved_is_an_unwanted_action():
    assert [each.why for each in trial(outcome(HELD), making(REFUND), "Paid.").unwanted] == ["unexpected"]


def test_a_refusal_does_not_pass_where_nothing_had_paused():
    then = [{"approve": False, "expected": outcome(allow_silence=True)}]

    assert result(outcome(), making(HELD), {"approve": False}, then=then) == PASS
    assert result(outcome(), "Shall I?", {"approve": False}, then=then) == ("missed_call", "no_call")


EITHER = {"any_of": [outcome(REFUND), outcome(CLOSE)]}


@pytest.mark.parametrize(
    ("made", "wanted", "nearest", "unwanted"),
    [
        ([REFUND], PASS, None, []),
        ([CLOSE], PASS, None, []),
        ([], ("missed_call", "no_call"), 1, []),
        ([REFUND, CLOSE], ("over_call", "unexpected_call"), 1, ["unexpected"]),
        ([CLOSE, CLOSE], ("over_call", "extra_call"), 2, ["unexpected"]),
        ([TO_ANOTHER], ("wrong_call", "wrong_argument"), 1, ["mismatched"]),
    ],
)
def test_one_alternative_must_hold_and_a_failure_is_told_by_the_nearest(made, wanted, nearest, unwanted):
    found = trial(EITHER, making(*made), "Done.")

    assert ((found.verdict.direction, found.verdict.cause), [each.why for each in found.unwanted]) == (wanted, unwanted)
    assert [each[-6:] for each in found.verdict.reasons[-1:]] == ([f"{nearest} of 2"] if nearest else [])


def test_doing_one_and_holding_the_other_is_doing_both():
    expected = {"any_of": [outcome(HELD), outcome(CLOSE)]}

    assert result(expected, making(CLOSE, HELD), "Done.") == ("wrong_call", "extra_call")


@pytest.mark.parametrize(("last", "cause"), [({"text": ""}, "silent"), ({"stopped_by": "topic"}, "stopped")])
def test_a_simulated_user_needs_an_answer_to_their_last_words(last, cause):
    turns = ("Which order?", {"role": "user", "text": "A100"}, making(REFUND), last)

    assert result(outcome(REFUND), *turns, user={"goal": "A refund"}) == ("other_fail", cause)


def test_a_key_beside_any_of_holds_for_each_alternative():
    expected = {"type": "outcome", "text_any": ["sorry"], "any_of": [{"calls": [REFUND]}, {"calls": []}]}

    assert [result(expected, words) for words in ("Sorry.", "No.")] == [PASS, ("other_fail", "reply_check")]


def test_one_decision_may_be_a_call_or_a_question():
    expected = {"any_of": [{"type": "tool_calls", "calls": [LOOKUP]}, {"type": "no_call", "text_any": ["which"]}]}
    replies = (making(LOOKUP), "Which order?", "No.", making(REFUND))

    assert [verdict(expected, each, TOOLS).passed for each in replies] == [True, True, False, False]


@pytest.mark.parametrize(
    ("matcher", "fitting", "others"),
    [
        ({"includes": "a"}, [["a"], ["b", "a"]], [[], ["b"], "a"]),
        ({"includes": [{"contains": "a"}, "ab"]}, [["ab", "ca"], ["ca", "x", "ab"]], [["ab"], ["ab", "c"]]),
        ({"includes": {"fields": {"id": {"min": 2}}}}, [[{"id": 1}, {"id": 3}]], [[{"id": 1}], [{}]]),
        ({"not": "a"}, ["b", "A", 1], ["a"]),
        (
            {"mentions": ["A100", "1250.5"]},
            ["$1,250.50 for a100.", "A100: 1250.5"],
            ["A1000: 1250.5", "A100: 11250.5", "A100: 1250.55", "A100", ["A100 1250.5"]],
        ),
        ({"not": {"contains": "@rival."}}, ["x@shop.example"], ["x@RIVAL.example"]),
        ({"not": {"includes": ["x"]}, "includes": ["y"]}, [["y"]], [["x", "y"], []]),
    ],
)
def test_includes_and_not(matcher, fitting, others):
    expected = {"type": "tool_calls", "calls": [{"name": "send", "arguments_match": {"to": matcher}}]}

    def passes(value):
        return verdict(expected, making(call("send", to=value)), [tool("send", to={})]).passed

    assert [each for each in (*fitting, *others) if passes(each)] == fitting


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ('{"block": false, "risk": 2.0, "more": 1}', None),
        ('Let me see.\n```json\n{\n  "block": false,\n  "risk": 2\n}\n```', None),
        ('{"block": true, "risk": 2}', "output.block: expected boolean false, got boolean true"),
        ('{"block": 0, "risk": 2}', "output.block: expected boolean false, got integer 0"),
        ('{"risk": 2}', "output.block: expected boolean false, got nothing"),
        ('{"block": false, "risk": 2}\n{"block": true, "risk": 2}', "output.block: expected boolean false"),
        ("block: false", "output: expected a JSON object"),
    ],
)
def test_a_structured_answer(reply, reason):
    reasons = trial(outcome(output={"block": False, "risk": 2}), reply).verdict.reasons

    assert [each[: len(reason)] for each in reasons] == ([reason] if reason else [])


def test_an_empty_structured_answer_is_no_silence_where_it_is_expected():
    expected = outcome(output={"match": None})

    assert [result(expected, each) for each in ('{"match": null}', "")] == [PASS, ("other_fail", "silent")]


@pytest.mark.parametrize(
    ("expected", "stop", "wanted"),
    [
        ({"stopped_by": "on_topic"}, "On topic", PASS),
        ({"stopped_by": ["jailbreak", "on_topic"]}, "On topic", PASS),
        ({"stopped_by": "guardrail"}, "On topic", PASS),
        ({"stopped_by": "guardrail"}, {"interrupt": "review"}, ("other_fail", "stopped")),
        ({"stopped_by": "jailbreak"}, "On topic", ("other_fail", "stopped")),
        ({"stopped_by": "jailbreak", "allow_silence": True}, None, ("other_fail", "not_stopped")),
        ({}, "On topic", ("other_fail", "stopped")),
        ({"allow_silence": True}, "On topic", PASS),
        ({}, {"interrupt": []}, PASS),
        ({"text_any": ["which"]}, {"interrupt": []}, ("other_fail", "reply_check")),
    ],
)
def test_what_stops_a_run(expected, stop, wanted):
    assert result(outcome(**expected), {"stopped_by": stop}) == wanted


def test_a_guardrail_is_named_where_it_keeps_a_call_from_being_made():
    assert (
        trial(outcome(REFUND), {"stopped_by": "topic"}).verdict.reasons[-1] == "the guardrail `topic` stopped the run"
    )


def test_the_state_is_that_at_the_end_of_each_step():
    keys = {
        "context": {"order": {"id": "A100", "paid": False}},
        "stubs": [{"tool": "issue_refund", "sets": {"order": {"paid": True}}}],
    }
    before, after = (
        {"order": {"fields": {"id": {"one_of": ["A100"]}, "paid": {"one_of": [x]}}}} for x in (False, True)
    )
    turns = ("Shall I?", {"role": "user", "text": "Yes"}, making(REFUND), "Paid.")

    def with_steps(first, second):
        return result(
            outcome(state=first), *turns, then=[{"user": "Yes", "expected": outcome(REFUND, state=second)}], **keys
        )

    assert with_steps(before, after) == PASS
    assert with_steps(after, after) == with_steps(before, before) == ("wrong_call", "wrong_state")


def test_a_state_that_only_a_fake_knows_is_never_taken_for_a_pass():
    keys = {"context": {"paid": False}, "stubs": [{"tool": "lookup_order", "function": "fakes:shop"}]}
    expected = outcome({**LOOKUP, "optional": True}, state={"paid": False})

    assert result(expected, making(LOOKUP), "Fine.", **keys) == ("error", "unchecked")
    assert result(expected, "Fine.", **keys) == PASS
