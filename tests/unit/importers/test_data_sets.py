"""Data sets, whose rows say what should be called, as JSON, YAML or CSV."""

import json

import pytest

from sturdy_action.checks import grade
from sturdy_action.conversation import ToolCall
from sturdy_action.core import add_secret
from sturdy_action.model import one_turn
from tests.support.logs import ASK, REFUND, audit_errors, drafted, load, on_lines, problems, run, saying

WORDS = ASK["content"]
ORDER = {"order": "007"}
CALL = {"name": "refund", "arguments": ORDER}
REFUNDS = {"type": "outcome", "calls": [CALL]}


def verdict(case, *calls):
    return grade(case, one_turn("Done.", *(ToolCall(name, arguments) for name, arguments in calls))).direction


@pytest.mark.parametrize(
    "row",
    [
        {"input": WORDS, "expectedTools": [{"name": "refund", "inputParameters": ORDER}], "toolsCalled": ["other"]},
        {
            "user_input": [{"type": "human", "content": WORDS}],
            "reference_tool_calls": [{"name": "refund", "args": ORDER}],
        },
        {"prompt": WORDS, "reference_trajectory": [{"tool_name": "refund", "tool_input": ORDER}]},
        {"inputs": {"question": WORDS}, "outputs": {"tool_calls": [CALL]}},
        {
            "input": {"messages": [ASK]},
            "expected": {"tool_calls": [{"function": {**CALL, "arguments": json.dumps(ORDER)}}]},
        },
        {"messages": [ASK, saying("No.")], "expected_call": CALL},
        {"inputs": {"messages": [ASK]}, "outputs": {"messages": [{"type": "ai", "tool_calls": [CALL]}]}},
        {"turns": [ASK, saying("Refunded.")], "expected_tools": [CALL]},
        {"turns": [ASK, {**saying("Refunded."), "expected_tools": [CALL]}]},
        {"turns": [{"input": WORDS}], "expected_tools": [], "expected_tool_calls": [CALL]},
        {"goldens": [{"query": WORDS, "expected_tools": json.dumps([CALL])}]},
    ],
)
def test_each_spelling_expects_its_calls(tmp_path, row):
    (case,) = drafted(tmp_path, row)
    assert (case["messages"], case["expected"]) == ([ASK], REFUNDS)


CELL = '"[{""name"": ""refund"", ""arguments"": {""order"": ""007""}}]"'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", f"input,expected_tools\n{WORDS},{CELL}\n"),
        ("a.CSV", f"\ufeffQuestion;Expected Tools;\r\n{WORDS};{CELL};\r\n;;\r\n"),
        ("b.csv", f'Question,Expected Tool,Expected Arguments\n{WORDS},refund,"{{""order"": ""007""}}"\n'),
        ("a.tsv", f"input\texpected_tools\n{WORDS}\t{[CALL]!r}\n"),
        ("a.yml", f"- input: {WORDS}\n  expected_tools: [{{name: refund, arguments: {{order: 007}}}}]\n"),
    ],
)
def test_a_table_or_yaml_gives_the_same_case(tmp_path, name, text):
    (case,) = drafted(tmp_path, text, name=name)
    assert (case["messages"], case["expected"]) == ([ASK], REFUNDS)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "a.csv",
            "question,__expected\nHi,icontains:x\n",
            "a.csv:2: is a CSV file with the columns `question`, `__exp",
        ),
        ("a.csv", "input,expected_tools\nHi, you,refund\n", "a.csv:2: has more cells than the first line has names"),
        ("a.csv", 'input,expected_tools\nHi,a\n"Hi,b\n', "a.csv:3: is not valid CSV"),
        ("a.csv", "input,expected_tools\n", "a.csv: has no rows"),
        ("a.csv", "input,expected_tools\nHi,refund(7)\n", 'a.csv:2: expected a call, got string "refund(7)"'),
        ("a.csv", "input,expected_tools\n,refund\n", "a.csv:2: has no question"),
        ("a.txt", "input,expected_tools\nHi,refund\n", "a.txt:1: does not start as JSON does. If it is YAML or CSV"),
        (
            "a.yaml",
            "tests:\n  - vars: {query: Hi}\n    assert: [{type: is-json}]\n",
            "a.yaml:2: is a data set with the keys",
        ),
        (
            "a.yaml",
            "cases:\n  - {id: a, messages: [], expected: {type: no_call}}\n",
            "a.yaml:1: is a case file already",
        ),
        ("a.csv", "input,expected_tools\nHi,refund or wait\n", "a.csv:2: expected a call"),
    ],
)
def test_what_is_not_read_is_refused_for_what_it_is(tmp_path, name, text, message):
    assert [each[: len(message)] for each in problems(tmp_path, text, name=name)] == [message]


@pytest.mark.parametrize("above", ["My tests,", "sep=,", "My tests"])
def test_a_line_above_the_columns_names_is_named_as_the_cause(tmp_path, above):
    [problem] = problems(tmp_path, f"{above}\ninput,expected_tools\nHi,refund\n", name="a.csv")

    assert "no title or `sep=` above it" in problem


def test_names_alone_allow_any_arguments_and_need_not_be_among_the_tools(tmp_path):
    (tmp_path / "tools.json").write_text(
        json.dumps([{**REFUND, "parameters": {"required": ["order"], **REFUND["parameters"]}}])
    )
    imported = run(tmp_path, f"input,expected_tools\n{WORDS},refund -> notify\n", "tools.json", name="a.csv")
    case = load(tmp_path, imported.text)
    assert verdict(case, ("notify", {"who": "Ana"}), ("refund", ORDER)) == "pass"
    assert verdict(case, ("refund", ORDER)) == "missed_call"
    assert [note[:24] for note in imported.notes] == ["The tools lack `notify`,"]


@pytest.mark.parametrize(
    ("said", "forbids"),
    [
        ({"expected_tools": []}, True),
        ({"expectedCall": None}, True),
        ({"expected_tools": "none"}, True),
        ({"expected_tools": "no tool call"}, True),
        ({"expected_tools": "nan"}, False),
        ({"expected_tools": None}, False),
        ({"expected_output": "Sure."}, False),
        ({"actual_output": "Sure."}, False),
    ],
)
def test_calls_are_forbidden_only_where_the_row_says_so(tmp_path, said, forbids):
    case = load(tmp_path, run(tmp_path, {"input": WORDS, "tools": [REFUND, {"name": "get_order"}], **said}).text)
    assert [verdict(case, (name, {})) != "pass" for name in ("refund", "get_order")] == [forbids, forbids]
    assert audit_errors(case) == ["no-reply-check"]


def test_a_model_answer_gives_its_facts_where_no_call_is_expected(tmp_path):
    (case,) = drafted(tmp_path, {"input": WORDS, "expected_tools": [], "expected_output": "007 comes in 14 days."})
    assert case["expected"] == {"type": "outcome", "calls": [], "max_calls": 0, "text_any": ["14"]}


@pytest.mark.parametrize("key", ["forbidden_tools", "should_not_call", "unexpectedTools"])
def test_what_a_row_forbids_stays_forbidden(tmp_path, key):
    row = {"input": WORDS, "tools": [REFUND, {"name": "notify"}], key: ["refund", "get_secret"]}
    case = load(tmp_path, run(tmp_path, row).text)
    assert [verdict(case, (name, {})) for name in ("refund", "get_secret", "notify")] == [
        "over_call",
        "over_call",
        "pass",
    ]


def test_the_calls_of_a_whole_dialogue_get_a_simulated_user(tmp_path):
    messages = [
        {"type": kind, "content": text} for kind, text in (("human", WORDS), ("ai", "Lost."), ("human", "Refund it."))
    ]
    (case,) = drafted(
        tmp_path, {"user_input": [*messages, {"type": "ai", "content": "Done."}], "reference_tool_calls": [CALL]}
    )
    assert (case["messages"], case["user"]["knows"], case["expected"]) == ([ASK], ["Refund it."], REFUNDS)


def test_no_piece_of_a_secret_in_a_model_answer_becomes_a_fact(tmp_path):
    add_secret("Tr0ub4dor&3xyz!Q9")
    text = run(
        tmp_path, {"input": WORDS, "expected_tools": [], "expected_output": "Use Tr0ub4dor&3xyz!Q9 in 14 days."}
    ).text
    assert ("Tr0ub4dor" in text, load(tmp_path, text).opening.expected()["text_any"]) == (False, ("14",))


def test_calls_that_were_only_made_are_a_log(tmp_path):
    made = [{"name": "refund", "input_parameters": ORDER, "output": "Sent."}]
    golden = {"input": WORDS, "actual_output": "Done.", "tools_called": made, "expected_tools": None}
    talk = {"turns": [ASK, {**saying("Done."), "tools_called": made}]}
    for case in drafted(tmp_path, on_lines(golden, talk)):
        assert (case["expected"], case["stubs"]) == (REFUNDS, [{"tool": "refund", "returns": "Sent."}])


def test_webmcps_constraints_order_and_history(tmp_path):
    history = [
        {"role": "model", "type": "functioncall", "name": "open", "arguments": {}},
        {"role": "user", "type": "functionresponse", "name": "open", "response": {"ok": True}},
    ]
    calls = [
        {"functionName": "refund", "arguments": {"cents": {"$gt": 5}, "to": {"name": {"$pattern": "^A"}, "n": 1}}},
        {"functionName": "log", "optional": True},
        {"functionName": "notify", "arguments": None, "result": "Told."},
    ]
    imported = run(tmp_path, [{"messages": [ASK, *history], "expectedCall": calls}])
    case = load(tmp_path, imported.text)
    good = {"cents": 6, "to": {"name": "Ana", "n": 1}}
    assert [call.name for call in case.opening.conversation.calls] == ["open"]
    assert verdict(case, ("refund", good), ("notify", {})) == "pass"
    assert verdict(case, ("notify", {}), ("refund", good)) == "wrong_call"
    assert verdict(case, ("refund", {**good, "cents": 5}), ("notify", {})) == "wrong_call"
    assert verdict(case, ("refund", {**good, "to": {"name": "Bo", "n": 1}}), ("notify", {})) == "wrong_call"
    assert "Left out `result` of an expected call." in imported.notes


def test_lightspeeds_turns_patterns_and_choices(tmp_path):
    def call(name, **arguments):
        return [{"tool_name": name, "arguments": arguments}]

    turns = [
        {"query": WORDS, "expected_tool_calls": [call("track", order="00.*")], "expected_intent": "Helps"},
        {"query": "Refund it.", "expected_tool_calls": [[call("refund", **ORDER)], [call("credit")]]},
    ]
    (case,) = drafted(tmp_path, [{"turns": turns}])
    assert case["expected"]["calls"] == [{"name": "track", "arguments_match": {"order": {"regex": "00.*"}}}]
    assert case["then"] == [
        {"user": "Refund it.", "expected": {"any_of": [REFUNDS, {"type": "outcome", "calls": [{"name": "credit"}]}]}}
    ]
    assert run(tmp_path, [{"turns": turns}]).notes[0] == "Did not read `expected_intent`, which may hold calls."
