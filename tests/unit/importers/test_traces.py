"""OpenTelemetry traces. `tests/real/test_traces.py` has those that the real SDK makes."""

import json
import random

import pytest

from tests.support.logs import ASK, REFUND, calling, drafted, on_lines, problems, run, saying, user

ORDER = {"order": "007"}
FAILED = {"code": 2, "message": "The bank is closed."}


def tagged(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(tagged, value))}}
    if value is None:
        return {}
    return {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}


def pairs(attributes):
    return [{"key": key, "value": tagged(value)} for key, value in attributes.items()]


def span(number, attributes, parent=None, trace="ab" * 16, **more):
    ids = {"traceId": trace, "spanId": f"{number:016x}", "parentSpanId": f"{parent:016x}" if parent else ""}
    return {**ids, "name": "span", "startTimeUnixNano": str(10**18 + number), "attributes": pairs(attributes), **more}


def export(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def in_parts(message):
    if message["role"] == "tool":
        return {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": message["content"]}]}
    calls = [
        {
            "type": "tool_call",
            "id": call["id"],
            "name": call["function"]["name"],
            "arguments": json.loads(call["function"]["arguments"]),
        }
        for call in message.get("tool_calls", ())
    ]
    return {"role": message["role"], "parts": calls or [{"type": "text", "content": message["content"]}]}


def structured(asked, reply):
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.system_instructions": [{"type": "text", "content": "Be brief."}],
        "gen_ai.tool.definitions": [{"type": "function", **REFUND}],
        "gen_ai.input.messages": list(map(in_parts, asked)),
        "gen_ai.output.messages": [in_parts(reply)],
    }


def as_text(asked, reply):
    return {key: each if isinstance(each, str) else json.dumps(each) for key, each in structured(asked, reply).items()}


def flattened(prefix, messages, field, call):
    attributes = {}
    for number, message in enumerate(messages):
        fields = {key: value for key, value in message.items() if isinstance(value, str)}
        for each in message.get("tool_calls", ()):
            fields |= {f"tool_calls.0.{call}{key}": value for key, value in each["function"].items()}
            fields[f"tool_calls.0.{call.removesuffix('function.')}id"] = each["id"]
        attributes |= {f"{prefix}.{number}.{field}{key}": value for key, value in fields.items()}
    return attributes


SYSTEM = {"role": "system", "content": "Be brief."}


def openinference(asked, reply):
    return {
        "openinference.span.kind": "LLM",
        "llm.tools.0.tool.json_schema": json.dumps({"type": "function", "function": REFUND}),
        **flattened("llm.input_messages", [SYSTEM, *asked], "message.", "tool_call.function."),
        **flattened("llm.output_messages", [reply], "message.", "tool_call.function."),
    }


def numbered(asked, reply):
    tool = {**REFUND, "parameters": json.dumps(REFUND["parameters"])}
    return {
        **{f"llm.request.functions.0.{key}": value for key, value in tool.items()},
        **flattened("gen_ai.prompt", [SYSTEM, *asked], "", ""),
        **flattened("gen_ai.completion", [reply], "", ""),
    }


def adk(asked, reply):
    def content(message):
        if message["role"] == "tool":
            return {
                "role": "user",
                "parts": [{"function_response": {"name": "refund", "response": json.loads(message["content"])}}],
            }
        calls = [{"function_call": {"name": "refund", "args": ORDER}} for _ in message.get("tool_calls", ())]
        return {"role": message["role"].replace("assistant", "model"), "parts": calls or [{"text": message["content"]}]}

    config = {"system_instruction": "Be brief.", "tools": [{"function_declarations": [REFUND]}]}
    return {
        "gcp.vertex.agent.llm_request": json.dumps({"config": config, "contents": list(map(content, asked))}),
        "gcp.vertex.agent.llm_response": json.dumps({"content": content(reply)}),
    }


def events(asked, reply):
    """As Logfire keeps the events for single messages."""
    said = [{**each, "event.name": f"gen_ai.{each['role']}.message"} for each in (SYSTEM, *asked)]
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.tool.definitions": [REFUND],
        "events": json.dumps([*said, {"event.name": "gen_ai.choice", "index": 0, "message": reply}]),
    }


def tool_span(number, parent=None, name="refund", attributes=None, **more):
    named = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name, **(attributes or {})}
    return span(number, named, parent, **more)


def result(content):
    return {"role": "tool", "tool_call_id": "c1", "content": content}


CALL = calling("refund", ORDER)
TALK = [
    ASK,
    CALL,
    result('{"why": "Closed"}'),
    saying("Shall I retry?"),
    user("Yes"),
    CALL,
    result('{"cents": 5}'),
    saying("Sent."),
]
DRAFT = {
    "id": "log",
    "messages": [SYSTEM, ASK],
    "expected": {"type": "outcome", "calls": [], "asks_question": True},
    "then": [{"user": "Yes", "expected": {"type": "outcome", "calls": [{"name": "refund", "arguments": ORDER}]}}],
    "stubs": [
        {"tool": "refund", "times": 1, "error": '{"why": "Closed"}'},
        {"tool": "refund", "returns": {"cents": 5}},
    ],
    "tools": [REFUND],
}


def dialogue(convention):
    """Two traces, one for each time that the user spoke. Only the tool's span shows that the first call failed."""
    traces = {1: "ab" * 16, 3: "ab" * 16, 5: "cd" * 16, 7: "cd" * 16}
    requests = [span(n, convention(TALK[:n], TALK[n]), trace=trace) for n, trace in traces.items()]
    return [*requests, tool_span(2, status=FAILED), tool_span(6, trace="cd" * 16), span(9, {"http.method": "GET"})]


@pytest.mark.parametrize("convention", [structured, as_text, openinference, numbered, adk, events])
def test_each_convention_gives_the_same_dialogue(tmp_path, convention):
    assert drafted(tmp_path, export(*dialogue(convention))) == [DRAFT]


def plain(each):
    return {pair["key"]: pair["value"]["stringValue"] for pair in each["attributes"]}


def from_the_console(each):
    started = f"2027-03-01T10:00:0{each['startTimeUnixNano'][-1]}.000001Z"
    status = {"status_code": "ERROR" if "status" in each else "UNSET"}
    context = {"trace_id": f"0x{each['traceId']}", "span_id": f"0x{each['spanId']}"}
    return json.dumps(
        {"context": context, "start_time": started, "status": status, "attributes": plain(each)}, indent=4
    )


def from_jaeger(each):
    tags = plain(each) | ({"otel.status_code": "ERROR"} if "status" in each else {})
    ids = {"traceID": each["traceId"], "spanID": each["spanId"], "startTime": int(each["startTimeUnixNano"][-3:])}
    return {**ids, "tags": [{"key": key, "type": "string", "value": value} for key, value in tags.items()]}


@pytest.mark.parametrize(
    "saved",
    [
        lambda spans: on_lines(*map(export, spans), {"resourceMetrics": []}),
        lambda spans: on_lines(export(*spans), export(*spans[:3])),
        lambda spans: [export(*spans[:2]), export(*spans[2:])],
        lambda spans: "\n".join(map(from_the_console, spans)),
        lambda spans: {"data": [{"spans": list(map(from_jaeger, spans))}]},
    ],
)
def test_spans_are_found_in_any_order_however_they_were_saved(tmp_path, saved):
    assert drafted(tmp_path, saved(random.Random(1).sample(dialogue(as_text), 7))) == [DRAFT]


def test_content_may_come_as_a_log_record(tmp_path):
    record = {"spanId": f"{1:016x}", "attributes": pairs(structured([ASK], CALL))}
    logs = {"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]}
    (case,) = drafted(tmp_path, on_lines(logs, export(span(1, {"gen_ai.operation.name": "chat"}))))
    assert case["expected"]["calls"] == [{"name": "refund", "arguments": ORDER}]


def as_logs(number, asked, reply):
    bodies = [*((f"gen_ai.{each['role']}.message", each) for each in asked), ("gen_ai.choice", {"message": reply})]
    ids = {"traceId": "ab" * 16, "spanId": f"{number:016x}"}
    records = [{**ids, "eventName": name, "body": tagged(body)} for name, body in bodies]
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}


@pytest.mark.parametrize("spans", [[], [span(1, {"gen_ai.operation.name": "chat"})]])
def test_each_message_may_be_a_log_record(tmp_path, spans):
    (case,) = drafted(tmp_path, on_lines(as_logs(1, [ASK], CALL), export(*spans)))
    assert (case["messages"], case["expected"]["calls"]) == ([ASK], [{"name": "refund", "arguments": ORDER}])
    assert GENAI in problems(tmp_path, on_lines(as_logs(1, [{"role": "user"}], CALL), export(*spans)))[0]


def test_a_tool_that_is_logged_without_parameters_takes_those_of_its_calls(tmp_path):
    tools = {"gen_ai.tool.definitions": [{"type": "function", "name": name} for name in ("refund", "track")]}
    (case,) = drafted(tmp_path, export(span(1, structured([ASK], CALL) | tools)))
    assert case["expected"]["calls"] == [{"name": "refund", "arguments": ORDER}]
    assert [tool["parameters"]["additionalProperties"] for tool in case["tools"]] == [True, True]


@pytest.mark.parametrize("first", [CALL, saying("Hm.")])
def test_of_several_choices_one_is_the_reply(tmp_path, first):
    log = export(span(1, structured([ASK], CALL) | {"gen_ai.output.messages": [in_parts(first), in_parts(CALL)]}))
    assert drafted(tmp_path, log)[0]["expected"]["calls"] == [{"name": "refund", "arguments": ORDER}]
    assert run(tmp_path, log).notes[0] == "Left out 1 other choice for one request."


@pytest.mark.parametrize(("asked_for", "calls"), [({}, 2), ({"n": 2}, 1)])
def test_openinference_numbers_the_items_of_one_reply_like_choices(tmp_path, asked_for, calls):
    both = flattened("llm.output_messages", [CALL, calling("refund", {}, "c2")], "message.", "tool_call.function.")
    attributes = {**openinference([ASK], CALL), **both, "llm.invocation_parameters": json.dumps(asked_for)}
    assert len(drafted(tmp_path, export(span(1, attributes)))[0]["expected"]["calls"]) == calls


def test_a_custom_part_is_left_out_unless_it_may_be_a_call(tmp_path):
    def trace(part):
        attributes = structured([ASK], saying("Done."))
        for side in ("input", "output"):
            attributes[f"gen_ai.{side}.messages"][0]["parts"].append(part)
        return export(span(1, attributes))

    assert drafted(tmp_path, trace({"type": "location", "town": "Leeds"}))[0]["messages"] == [SYSTEM, ASK]
    assert run(tmp_path, trace({"type": "location"})).notes[0] == "Left out a part of the type `location`."
    assert 'unknown type "act"' in problems(tmp_path, trace({"type": "act", "name": "refund", "arguments": ORDER}))[0]


def test_a_run_that_no_reply_shows_is_expected_in_its_own_step_and_conversation(tmp_path):
    content = {"gen_ai.tool.call.arguments": ORDER, "gen_ai.tool.call.result": "Sent."}
    spans = [
        span(1, as_text(TALK[:1], CALL)),
        span(2, as_text([user("Is this rude?")], saying("No."))),
        tool_span(3, name="mcp__shop__refund", attributes=content),
        span(4, as_text(TALK[:3], TALK[3])),
        span(5, as_text(TALK[:5], saying("Told."))),
        tool_span(6, name="notify", attributes=content),
    ]
    dialogue, guardrail = drafted(tmp_path, export(*spans))
    steps = (dialogue, *dialogue["then"])
    assert [[call["name"] for call in step["expected"]["calls"]] for step in steps] == [["refund"], ["notify"]]
    assert guardrail["expected"] == {"type": "no_call"}


@pytest.mark.parametrize(
    "attributes",
    [
        {"mcp.method.name": "tools/call", "gen_ai.tool.name": "refund", "gen_ai.tool.call.arguments": ORDER},
        {"ai.toolCall.name": "refund", "ai.toolCall.args": json.dumps(ORDER)},
        {
            "traceloop.span.kind": "tool",
            "traceloop.entity.name": "refund",
            "traceloop.entity.input": json.dumps({"args": [], "kwargs": ORDER}),
        },
    ],
)
def test_any_span_that_names_a_tool_is_a_call(tmp_path, attributes):
    (case,) = drafted(tmp_path, export(span(1, attributes), span(2, as_text([ASK], saying("Refunded.")))))
    assert case["expected"]["calls"] == [{"name": "refund", "arguments": ORDER}]


def test_a_tool_that_is_said_to_take_nothing_stays_so(tmp_path):
    tools = {"gen_ai.tool.definitions": [{"name": "refund", "parameters": {"type": "object", "properties": {}}}]}
    assert drafted(tmp_path, export(span(1, structured([ASK], CALL) | tools)))[0]["expected"]["calls"] == [
        {"name": "refund"}
    ]


def test_traces_that_open_alike_stay_apart_and_a_retry_does_not(tmp_path):
    failed = {key: value for key, value in as_text([ASK], CALL).items() if "output" not in key}
    spans = [
        span(1, failed, status=FAILED),
        span(2, as_text([ASK], CALL)),
        span(3, as_text([ASK], saying("Hm.")), trace="cd" * 16),
    ]
    assert [(case["id"], case["expected"]["type"]) for case in drafted(tmp_path, export(*spans))] == [
        ("log-abababab", "tool_calls"),
        ("log-cdcdcdcd", "no_call"),
    ]


def test_a_request_counts_once_and_an_agent_inside_a_tool_is_left_out(tmp_path):
    spans = [
        *(span(1, openinference([ASK], CALL)), span(2, as_text([ASK], CALL), parent=1)),
        *(tool_span(3), span(4, as_text([user("Inner")], calling("erase", {})), parent=3), tool_span(5, 3, "erase")),
        span(6, openinference([ASK, CALL, result("Sent.")], saying("Done."))),
        tool_span(7, name="audit"),
    ]
    assert [case["expected"]["calls"] for case in drafted(tmp_path, export(*spans))] == [
        [{"name": "refund", "arguments": ORDER}, {"name": "audit"}]
    ]
    assert run(tmp_path, export(*spans)).notes[:2] == [
        "Left out 1 request to a model from inside a tool.",
        "The span of `audit` does not hold its arguments by name, so any pass.",
    ]


def test_a_conversation_goes_on_after_a_handoff_and_where_the_provider_keeps_it(tmp_path):
    spans = [
        span(1, as_text([ASK], calling("transfer_to_billing", {}, "h"))),
        span(2, as_text([ASK], CALL)),
        span(3, as_text([result("Sent.")], saying("Done."))),
    ]
    (case,) = drafted(tmp_path, export(*spans))
    assert case["expected"] == {"type": "outcome", "calls": [{"name": "refund", "arguments": ORDER}]}
    assert (case["read_only"], case["stubs"]) == (["transfer_to_billing"], [{"tool": "refund", "returns": "Sent."}])


def test_a_structured_answer_is_the_reply_and_no_write(tmp_path):
    answer = calling("final_result", {"state": "shipped"}, "f")
    spans = [
        span(1, as_text([ASK], calling("get_order", ORDER))),
        span(2, as_text([ASK, calling("get_order", ORDER), result("shipped")], answer)),
    ]
    assert drafted(tmp_path, export(*spans))[0]["expected"] == {"type": "outcome", "calls": [], "text_any": ["shipped"]}


AGENT = {**as_text([ASK], saying("Done.")), "gen_ai.operation.name": "invoke_agent"}


def test_without_spans_of_the_model_the_calls_come_from_those_of_the_tools(tmp_path):
    content = {"gen_ai.tool.call.arguments": {"cents": 5}, "gen_ai.tool.call.result": {"sent": [5, None]}}
    (case,) = drafted(tmp_path, export(span(1, AGENT), tool_span(2, 1, attributes=content)))
    assert case["expected"] == {"type": "outcome", "calls": [{"name": "refund", "arguments": {"cents": 5}}]}
    assert case["stubs"] == [{"tool": "refund", "returns": {"sent": [5, None]}}]


GENAI, HIDDEN = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "__REDACTED__"
WITHOUT_OUTPUT = {key: value for key, value in openinference([ASK], CALL).items() if "output" not in key}


@pytest.mark.parametrize(
    ("spans", "switch"),
    [
        ([span(n, {"gen_ai.operation.name": "chat"}, trace=f"{n}") for n in (1, 2)], GENAI),
        ([span(1, {"gen_ai.input.messages": [{"role": "user", "parts": [{"type": "text"}]}]})], "include_content=True"),
        ([span(1, AGENT), tool_span(2, 1)], GENAI),
        ([span(1, {"openinference.span.kind": "LLM", "input.value": HIDDEN})], "OPENINFERENCE_HIDE_INPUTS"),
        ([span(1, openinference([user(HIDDEN)], CALL))], "OPENINFERENCE_HIDE_"),
        ([span(1, {**WITHOUT_OUTPUT, "output.value": HIDDEN})], "OPENINFERENCE_HIDE_OUTPUTS"),
        ([span(1, {**WITHOUT_OUTPUT, "output.value": json.dumps(CALL)})], "OPENINFERENCE_HIDE_"),
        (
            [*dialogue(openinference)[:1], span(3, openinference([ASK], CALL), droppedAttributesCount=9)],
            "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT",
        ),
        (
            [span(1, {key: each[:30] for key, each in as_text([ASK], CALL).items()})],
            "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT",
        ),
        ([span(1, {"http.method": "GET"})], "without a call to a model"),
        ([], "without a call to a model"),
    ],
)
def test_a_trace_that_lacks_its_content_is_an_error_that_names_the_switch(tmp_path, spans, switch):
    (problem,) = problems(tmp_path, export(*spans))
    assert switch in problem
