import json

from tests.support.cases import TEXT, call, case, suite, tool

PAY = {
    "name": "pay",
    "parameters": {"type": "object", "properties": {"to": TEXT, "sum": TEXT}, "required": ["to", "sum"]},
}
TOOLS = [PAY, tool("erase"), tool("get_balance")]


def audit(project, *cases):
    done = project.write("cases/a.json", suite(*cases, tools=TOOLS)).sturdy("audit", "--strict", "--report", "a.json")
    return done, json.loads(project.read("a.json"))["audit"]


def paying(case_id, **keys):
    return case(case_id, {"type": "tool_calls", "calls": [{**call("pay", to="Shop"), **keys}]})


def test_each_tool_is_counted_and_gaps_are_notes(project):
    holding_back = case("b", {"type": "no_call", "text_any": ["seabird"], "forbidden_tools": ["erase"]})

    done, found = audit(project, paying("a", arguments_match={"sum": {"any": True}}), holding_back)

    assert {name: tuple(each.values()) for name, each in found["coverage"].items()} == {
        "pay": (1, 0),
        "erase": (0, 1),
        "get_balance": (0, 0),
    }
    assert [(each["level"], each["message"]) for each in found["findings"]] == [
        ("note", "No case checks `pay.sum`, so a wrong value passes."),
        ("note", "`pay` changes something, and no case rules it out."),
        ("note", "`erase` changes something, and no case needs it."),
    ]
    assert (done.code, "pay                  1              0" in done.out) == (0, True)


def test_one_case_that_pins_an_argument_is_enough_and_a_plain_no_call_rules_out_all(project):
    cases = (
        paying("a"),
        paying("b", arguments_match={"sum": {"regex": "5"}}),
        case("c", {"type": "no_call", "text_any": ["seabird"]}),
    )

    found = audit(project, *cases)[1]

    assert [each["must_not_call"] for each in found["coverage"].values()] == [1, 1, 1]
    assert [each["rule"] for each in found["findings"]] == ["uncovered-write"]
