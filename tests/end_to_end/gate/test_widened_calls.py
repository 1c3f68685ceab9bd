"""An expected call that now allows more is `weakened`, though the agent is as good as before."""

import pytest

from tests.support.cases import TEXT, case, responses, tool
from tests.support.refunds import LOOKUP, TOOLS, desk, outcome, turns

NUMBER = {"type": "number"}
PAY = tool(
    "pay", order=TEXT, amount=NUMBER, note=TEXT, cash={"type": "boolean"}, to={"type": "object"}, ids={"type": "array"}
)
PAID = {
    "name": "pay",
    "arguments": {"order": "A100", "amount": 42.5, "to": {"name": "Ana", "bank": "B"}, "ids": [1, 2]},
}


def pay(**keys):
    return outcome({"name": "pay", "arguments": {"order": "A100"}, **keys}, text_any=["42.5"])


def matching(**matchers):
    return pay(arguments_match=matchers)


def edited(project, before, after, tool_after=PAY):
    project.write("sturdy.yml", "responses: r.json\n").write("r.json", responses(a=turns(LOOKUP, PAID, "42.5")))
    project.write("cases/a.json", desk(case("a", before), tools=[*TOOLS, PAY])).branch_off()
    return project.write("cases/a.json", desk(case("a", after), tools=[*TOOLS, tool_after])).against_main()


EXACT = pay(arguments={"order": "A100", "amount": 42.5})
BOTH = outcome(LOOKUP, EXACT["calls"][0], text_any=["42.5"])
ONE, TWO = {"one_of": [1]}, {"one_of": [2]}
NAME = {"name": {"contains": "Ana"}}

STRICT_AND_LOOSE = [
    (EXACT, pay()),
    (EXACT, matching(amount={"one_of": [42.5, 425]})),
    (EXACT, matching(amount={"min": 1})),
    (matching(amount={"min": 40, "max": 50}), matching(amount={"min": 40, "max": 5000})),
    (matching(amount={"min": 40, "max": 50}), matching(amount={"max": 50})),
    (matching(amount={"any": True}), pay()),
    (matching(amount={"max": 50}), matching(amount={"max": 50, "optional": True})),
    (matching(to={"fields": {**NAME, "bank": {"any": True}}}), matching(to={"fields": NAME})),
    (matching(to={"fields": NAME}), matching(to={"fields": {"name": {"contains": "A"}}})),
    tuple(matching(to={"fields": {"name": {"mentions": words}}}) for words in (["Ana", "an"], ["AN"])),
    (matching(to={"fields": {"name": {"regex": "^Ana$"}}}), matching(to={"fields": {"name": {"regex": "Ana"}}})),
    (matching(to={"fields": {"name": {"regex": "^Ana$"}}}), matching(to={"fields": NAME})),
    (matching(ids={"items": [ONE, TWO]}), matching(ids={"items": [ONE, TWO], "any_order": True})),
    (matching(ids={"each": {"max": 2}}), matching(ids={"each": {"max": 9}})),
    (matching(amount={"max": 50}), matching(amount={"any_of": [{"max": 50}, {"min": 400}]})),
    (pay(after=["lookup_order"]), pay()),
    (pay(forbidden_arguments=["cash"]), pay()),
    (pay(forbidden_arguments=["cash"]), pay(forbidden_arguments={"cash": True})),
    (BOTH, EXACT),
    ({**BOTH, "ordered": True}, BOTH),
    ({**EXACT, "max_calls": 3}, {**EXACT, "max_calls": 30}),
    ({**EXACT, "forbidden_tools": ["get_policy"]}, EXACT),
]


@pytest.mark.parametrize(("strict", "loose"), STRICT_AND_LOOSE)
def test_allowing_more_needs_an_accept(project, strict, loose):
    assert edited(project, strict, loose).changes == {("a", "weakened", True)}


@pytest.mark.parametrize(("strict", "loose"), STRICT_AND_LOOSE)
def test_allowing_less_does_not(project, strict, loose):
    assert edited(project, loose, strict).changes == set()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (EXACT, matching(amount={"one_of": [42.5]})),
        (EXACT, {**EXACT, "text_any": ["42.5", "42,50"]}),
        (BOTH, {**BOTH, "calls": BOTH["calls"][::-1]}),
        (pay(arguments={"order": "A100", "amount": 425}), EXACT),
        ({**EXACT, "forbidden_tools": ["close_account"]}, EXACT),
    ],
)
def test_nor_does_another_spelling_or_a_corrected_value(project, before, after):
    assert edited(project, before, after).code == 0


def test_a_check_may_go_with_its_parameter(project):
    properties = {name: each for name, each in PAY["parameters"]["properties"].items() if name != "cash"}

    assert edited(project, pay(forbidden_arguments=["cash"]), pay(), tool("pay", **properties)).code == 0


def forbidding(**keys):
    return {**EXACT, **keys}


def reading(**matcher):
    return forbidding(forbidden_calls=[{"name": "lookup_order", "arguments_match": {"order": matcher}}])


B2 = {"name": "lookup_order", "arguments": {"order": "B2"}}
FORBIDS_MORE_AND_LESS = [
    (forbidding(forbidden_values=["evil.example"]), EXACT),
    (forbidding(forbidden_values=["evil.example"]), forbidding(forbidden_values=["eve@EVIL.example"])),
    (forbidding(forbidden_calls=[B2]), EXACT),
    (forbidding(forbidden_calls=[{"name": "close_account"}]), EXACT),
    (forbidding(forbidden_calls=[{"name": "pay", "arguments": {"cash": True}}]), EXACT),
    (forbidding(forbidden_calls=[B2]), forbidding(forbidden_calls=[{**B2, "after": ["pay"]}])),
    (reading(contains="B"), forbidding(forbidden_calls=[B2])),
    (reading(contains="B"), reading(contains="B2")),
    (reading(one_of=["B2", "B3"]), reading(one_of=["B2"])),
]


@pytest.mark.parametrize(("more", "less"), FORBIDS_MORE_AND_LESS)
def test_forbidding_less_is_weakened(project, more, less):
    assert edited(project, more, less).changes == {("a", "weakened", True)}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        *((less, more) for more, less in FORBIDS_MORE_AND_LESS),
        (forbidding(forbidden_tools=["get_policy"]), forbidding(forbidden_calls=[{"name": "get_policy"}])),
        (forbidding(forbidden_calls=[{"name": "get_policy"}]), forbidding(forbidden_tools=["get_policy"])),
        (forbidding(forbidden_tools=["close_account"]), EXACT),
    ],
)
def test_forbidding_as_much_or_more_is_no_change(project, before, after):
    assert edited(project, before, after).changes == set()


def test_a_forbidden_call_may_go_with_its_parameter(project):
    without_cash = tool(
        "pay", **{name: each for name, each in PAY["parameters"]["properties"].items() if name != "cash"}
    )
    before = forbidding(forbidden_calls=[{"name": "pay", "arguments": {"cash": True}}])

    assert edited(project, before, EXACT, without_cash).changes == set()


def test_a_write_that_only_fails_must_stay_forbidden(project):
    stubs = [{"tool": "close_account", "error": "Not now."}]
    project.write("sturdy.yml", "responses: r.json\n").write("r.json", responses(a=turns(LOOKUP, "42.5")))
    answers = outcome(text_any=["42.5"])
    project.write("cases/a.json", desk(case("a", {**answers, "forbidden_tools": ["close_account"]}, stubs=stubs)))

    done = project.branch_off().write("cases/a.json", desk(case("a", answers, stubs=stubs))).against_main()

    assert done.changes == {("a", "weakened", True)}
