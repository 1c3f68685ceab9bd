"""In a log of a whole run, each call finds its own result."""

import json

import pytest

from sturdy_action.formats import read_reply


def chat(call_id, order, result, **flags):
    function = {"name": "refund", "arguments": json.dumps({"order": order})}
    return [
        {
            "role": "assistant",
            "content": None,
            "tool_calls": [{"id": call_id, "type": "function", "function": function}],
        },
        {"role": "tool", "tool_call_id": call_id, "content": result, **flags},
    ]


def anthropic(call_id, order, result, **flags):
    block = {"type": "tool_result", "tool_use_id": call_id, "content": [{"type": "text", "text": result}], **flags}
    return [
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": call_id, "name": "refund", "input": {"order": order}}],
        },
        {"role": "user", "content": [block]},
    ]


def responses(call_id, order, result, **flags):
    return [
        {"type": "function_call", "call_id": call_id, "name": "refund", "arguments": json.dumps({"order": order})},
        {"type": "function_call_output", "call_id": call_id, "output": result, **flags},
    ]


def langchain(call_id, order, result, **flags):
    return [
        {"type": "ai", "content": "", "tool_calls": [{"id": call_id, "name": "refund", "args": {"order": order}}]},
        {"type": "tool", "tool_call_id": call_id, "content": result, **flags},
    ]


every_log = pytest.mark.parametrize("log", [chat, anthropic, responses, langchain])


def paired(messages):
    transcript = read_reply({"messages": [*messages, {"role": "assistant", "content": "Done."}]})
    assert transcript.text == "Done."
    return [(call.arguments["order"], call.result, call.failed) for call in transcript.calls]


@every_log
@pytest.mark.parametrize("flag", [{"is_error": True}, {"isError": True}, {"status": "error"}])
def test_a_repeated_id_gets_the_result_that_follows_it(log, flag):
    messages = [*log("same", "A", "no", **flag), *log("same", "B", "yes")]

    assert paired(messages) == [("A", "no", True), ("B", "yes", False)]


@every_log
def test_results_may_come_in_another_order(log):
    (first, its_result), (second, other_result) = log("1", "A", "a"), log("2", "B", "b")

    assert paired([first, second, other_result, its_result]) == [("A", "a", False), ("B", "b", False)]


@every_log
def test_a_call_without_a_result_does_not_take_a_later_ones(log):
    messages = [
        log("same", "A", "lost")[0],
        {"role": "user", "content": "Again"},
        *log("same", "B", "no", is_error=True),
    ]

    assert paired(messages) == [("A", None, False), ("B", "no", True)]


VERCEL_CALL = {"type": "tool-call", "toolCallId": "1", "toolName": "refund", "input": {"order": "A"}}


def vercel_result(output):
    return {"role": "tool", "content": [{"type": "tool-result", "toolCallId": "1", "output": output}]}


@pytest.mark.parametrize(
    "messages",
    [
        [{"role": "assistant", "content": [VERCEL_CALL]}, vercel_result({"type": "execution-denied"})],
        [
            {"role": "model", "parts": [{"functionCall": {"name": "refund", "args": {"order": "A"}}}]},
            {"role": "user", "parts": [{"functionResponse": {"name": "refund", "response": {"error": "Closed"}}}]},
        ],
    ],
)
def test_a_denial_and_geminis_error_are_failures(messages):
    assert [failed for _, _, failed in paired(messages)] == [True]


def test_a_held_call_takes_effect_after_the_users_yes():
    asks = {"role": "assistant", "content": [VERCEL_CALL, {"type": "tool-approval-request", "toolCallId": "1"}]}
    messages = [asks, {"role": "user", "content": "Yes"}, vercel_result({"type": "text", "value": "Refunded"})]

    turns = read_reply({"messages": [*messages, {"role": "assistant", "content": "Done."}]}).turns

    assert [[call.took_effect for call in turn.calls] for turn in turns] == [[False], [], [True], []]


def test_a_ui_message_has_a_turn_for_each_step():
    def step(name):
        made = {"type": f"tool-{name}", "toolCallId": name, "state": "output-available", "input": {}, "output": "ok"}
        return [{"type": "step-start"}, made]

    message = {"role": "assistant", "parts": [*step("lookup"), *step("refund")]}

    turns = read_reply({"messages": [message]}).turns

    assert [[(call.name, call.result) for call in turn.calls] for turn in turns] == [
        [("lookup", "ok")],
        [("refund", "ok")],
    ]


def test_a_vercel_result_without_steps_keeps_the_results_in_its_content():
    call = {"type": "tool-call", "toolCallId": "1", "toolName": "lookup", "input": {}}
    result = {"type": "tool-result", "toolCallId": "1", "toolName": "lookup", "output": "Sent"}

    reply = read_reply({"toolCalls": [call], "content": [call, result]})

    assert [(each.name, each.result) for each in reply.calls] == [("lookup", "Sent")]
