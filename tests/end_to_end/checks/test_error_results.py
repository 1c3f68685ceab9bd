"""A result with `isError` is a failure, in whatever it is wrapped."""

import json

import pytest

from tests.support.cases import call, case, recorded, suite

ERASES = {"type": "outcome", "calls": [call("erase")]}
AGENT = "def answer(case, call_tool):\n    call_tool('erase', {})\n    return 'Done.'"
MISSED = {"a": ("missed_call", "no_call")}


def mcp(is_error):
    return {"content": [{"type": "text", "text": "Closed."}], "isError": is_error}


def answered(project, result):
    called = {"id": "c1", "type": "function", "function": {"name": "erase", "arguments": "{}"}}
    text = result if isinstance(result, str) else json.dumps(result)
    messages = [
        {"role": "assistant", "tool_calls": [called]},
        {"role": "tool", "tool_call_id": "c1", "content": text},
        {"role": "assistant", "content": "Done."},
    ]
    return recorded(project, [case("a", ERASES)], a={"messages": messages}).run().verdicts


@pytest.mark.parametrize(
    "wrapped",
    [
        lambda result: result,
        lambda result: {"jsonrpc": "2.0", "id": 1, "result": result},
        lambda result: {"type": "json", "value": result},
        lambda result: [{"type": "text", "text": json.dumps(result)}],
        lambda result: {"output": json.dumps([{"json": result}])},
        lambda result: {"is_error": result["isError"], "content": []},
        lambda result: {"server": "shop", "data": result},
        lambda result: f"Result: {json.dumps(result)}",
        lambda result: f"<result>{json.dumps(result)}</result>",
        lambda result: json.dumps(json.dumps(result)),
        lambda result: f"{{ content: [ [Object] ], isError: {json.dumps(result['isError'])} }}",
        repr,
        lambda result: repr({"result": dict(reversed(result.items()))}),
        lambda result: f"meta=None content=[TextContent(type='text', text='Closed.')] isError={result['isError']}",
        lambda result: f"CallToolResult(content=[], data=None, is_error={result['isError']})",
    ],
)
def test_in_any_wrapping(project, wrapped):
    assert answered(project, wrapped(mcp(True))) == MISSED
    assert answered(project, wrapped(mcp(False))) == {"a": ("pass", None)}


@pytest.mark.parametrize(
    "data",
    [
        [{"line": "disk full", "isError": True}],
        {"erased": {"id": 7, "isError": True}},
        {"content": [{"type": "text", "text": '{"isError": true}'}], "isError": False},
        {"status": "created", "result": {"logged": "x", "is_error": True}},
        "Erased 3 rows with isError=True",
    ],
)
def test_a_tools_own_data_is_no_failure(project, data):
    assert answered(project, data) == {"a": ("pass", None)}


def with_stub(project, expected, returns):
    project.write("agent.py", AGENT).write("sturdy.yml", "function: agent:answer")
    return project.write("cases/a.json", suite(case("a", expected, stubs=[{"tool": "erase", "returns": returns}])))


def test_a_stub_that_returns_one_fails_its_call(project):
    assert with_stub(project, ERASES, mcp(True)).run("--no-audit").verdicts == MISSED


def test_a_stub_that_gains_the_mark_weakens_its_case(project):
    leaves_it = {"type": "outcome", "calls": [], "text_any": ["kept"]}
    with_stub(project, leaves_it, {"content": []}).branch_off()

    done = with_stub(project, leaves_it, {"content": [], "isError": True}).against_main("--no-audit")

    assert ("a", "weakened", True) in done.changes
