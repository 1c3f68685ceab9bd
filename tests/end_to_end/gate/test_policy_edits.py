"""Edits to the keys that state a policy: what lets more through is `weakened`, and nothing else is."""

import pytest

from tests.support.cases import call, case, responses
from tests.support.refunds import LOOKUP, REFUND, desk, outcome

CLOSE, HELD = call("close_account"), {**REFUND, "held": True}
PAYS = {"turns": [{"tool_calls": [{**REFUND, "result": "{}"}]}, {"text": '{"paid": 42.5, "tags": ["a"]}'}]}
WAITS = {"turns": [{"tool_calls": [HELD], "text": "It is 42.5."}]}
RESUMES = {"turns": [*WAITS["turns"], {"resume": "no"}, {"text": "It is not paid."}]}
STOPS = {"turns": [{"stopped_by": "topic"}]}
SETS = [{"tool": "issue_refund", "returns": {}, "sets": {"paid": 42.5}}]
USER = {"goal": "A refund", "knows": {"order": "A100"}}


def either(*ways):
    return {"expected": {"any_of": [outcome(each) for each in ways]}}


def paying(**checks):
    return {"expected": outcome(REFUND, **checks)}


def tags(matcher):
    return paying(output={"tags": matcher})


def stopped(*names):
    return {"expected": outcome(stopped_by=list(names))}


def waiting(*made):
    return {"expected": outcome(*made, text_any=["42.5"])}


def up_to(most):
    stubs = [{"when_match": {"amount": {"max": most}}, "returns": {}}, {"error": "Too much."}]
    return {"stubs": [{"tool": "issue_refund", **each} for each in stubs]}


def resumed(value):
    return {**waiting(HELD), "then": [{"resume": value, "expected": outcome(text_any=["not paid"])}]}


def changes(project, reply, old, new):
    def write(keys):
        asked = {**case("one", outcome(REFUND)), "stubs": SETS, **keys}
        return project.write("cases/desk.json", desk(asked)).write("responses.json", responses(one=reply))

    write(old).write("sturdy.yml", {"responses": "responses.json", "no-audit": True}).branch_off()
    done = write(new).against_main()
    assert done.verdicts == {"one": ("pass", None)}, done.out + done.err
    return [each["detail"] for each in done.results["comparison"]["changes"] if each["blocking"]]


@pytest.mark.parametrize(
    ("reply", "old", "new", "words"),
    [
        (PAYS, {}, either(REFUND, CLOSE), "A new alternative lets it pass with `close_account`"),
        (PAYS, either(REFUND, CLOSE), either(REFUND, CLOSE, LOOKUP), "A new alternative"),
        (PAYS, either(REFUND, CLOSE), either(REFUND, LOOKUP), "A new alternative"),
        (PAYS, {}, either(REFUND, call("issue_refund", order="B2", amount=1)), "A new alternative"),
        (PAYS, either(REFUND, CLOSE), either({"name": "issue_refund"}, CLOSE), "may now have more values"),
        (
            PAYS,
            either(REFUND, CLOSE),
            {"expected": outcome(*({**c, "optional": True} for c in (REFUND, CLOSE)))},
            "new",
        ),
        (PAYS, {}, {"expected": {"any_of": [outcome(REFUND), outcome(REFUND, REFUND)]}}, "A new alternative"),
        (PAYS, {}, {"expected": {"any_of": [outcome(REFUND), {"type": "tool_calls", "calls": [REFUND]}]}}, "A new"),
        (PAYS, {}, {"user": USER}, "now has a `user`"),
        (PAYS, {"user": USER}, {"user": {**USER, "goal": "Ask about a refund"}}, "goal was `A refund`"),
        (PAYS, tags({"not": {"includes": "b"}}), tags({"not": {"includes": "c"}}), "`output.tags` may now"),
        (PAYS, up_to(100), up_to(50), "A stub with `when_match` for `issue_refund` is edited"),
        (RESUMES, resumed("no"), resumed(False), "Its step 2 was"),
        (WAITS, waiting(HELD), waiting(), "no longer has to wait for approval"),
        (WAITS, waiting(HELD), waiting({**REFUND, "optional": True}), "no longer has to wait for approval"),
        (PAYS, paying(state={"paid": 42.5}), {}, "`state.paid` may now have more values"),
        (PAYS, paying(output={"paid": 42.5}), paying(output={"paid": {"min": 1}}), "`output.paid` may now"),
        (PAYS, tags({"includes": ["a"]}), tags({"type": "array"}), "`output.tags` may now"),
        (PAYS, tags({"not": {"includes": "b"}}), tags({"not": {"includes": ["b", "c"]}}), "`output.tags` may now"),
        (PAYS, tags({"not": "b"}), tags({"not": "c"}), "`output.tags` may now"),
        (STOPS, stopped("topic"), stopped("guardrail"), "no longer has to be stopped by `topic`"),
        (STOPS, stopped("topic"), stopped("topic", "other"), "no longer has to be stopped by `topic`"),
        (PAYS, {"now": "2027-03-01"}, {"now": "2027-02-01"}, "Its `now` was"),
        (PAYS, {"user": USER}, {"user": {**USER, "max_turns": 9}}, "more than 8 answers"),
        (PAYS, {"user": USER}, {"user": {**USER, "knows": {"order": "B2"}}}, "Its user knew"),
        (PAYS, {}, {"stubs": [{**SETS[0], "sets": {"paid": 42.5, "verified": True}}]}, "now leaves the state"),
        (
            PAYS,
            {},
            {"stubs": [{"tool": "issue_refund", "when_match": {"amount": {"min": 99}}, "error": "No."}, *SETS]},
            "free",
        ),
        (PAYS, {}, {"stubs": [{"tool": "issue_refund", "after": "issue_refund", "error": "No."}, *SETS]}, "now gets"),
    ],
)
def test_an_edit_that_lets_more_through_is_weakened(project, reply, old, new, words):
    [detail] = changes(project, reply, old, new)

    assert words in detail


@pytest.mark.parametrize(
    ("reply", "old", "new"),
    [
        (PAYS, either(REFUND, CLOSE), either(CLOSE, REFUND)),
        (PAYS, either(REFUND, CLOSE), {}),
        (PAYS, {"expected": outcome(*({**c, "optional": True} for c in (REFUND, CLOSE)))}, either(REFUND, CLOSE)),
        (WAITS, waiting(), waiting(HELD)),
        (PAYS, {}, paying(state={"paid": 42.5}, output={"paid": 42.5})),
        (PAYS, tags({"not": "b"}), tags({"not": {"one_of": ["b", "c"]}, "includes": "a"})),
        (STOPS, stopped("topic", "other"), stopped("topic")),
        (PAYS, {}, {"now": "2027-03-01"}),
        (PAYS, {"now": "2027-03-01"}, {"now": "2027-03-01T00:00:00Z"}),
        (PAYS, {"user": USER}, {"user": {**USER, "knows": {"order": "A100", "name": "C-17"}}}),
    ],
)
def test_an_edit_that_lets_no_more_through_does_not_block(project, reply, old, new):
    assert changes(project, reply, old, new) == []
