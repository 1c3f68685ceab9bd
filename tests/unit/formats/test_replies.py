"""Every format and awkward reply, as an agent's whole answer and under `reply`."""

import copy
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sturdy_action.checks import grade
from sturdy_action.files import DiskTree
from sturdy_action.formats import read_reply, reply_entry
from sturdy_action.model import Usage
from sturdy_action.settings import Settings
from sturdy_action.suite import load_suite

NAME, FIVE, FIVE_TEXT, CUT = "list_events", {"limit": 5}, '{"limit":5}', '{"limit":'
WELCOME, THANKS, LIST = "You're welcome!", "Thanks, that's all", "List five events"
OURS = {"name": NAME, "arguments": FIVE}
LEAK = f"<tool_call>{json.dumps(OURS)}</tool_call>"
# These property names look like a call, and an echoed definition must not be taken for one.
SCHEMA = {"type": "object", "properties": {key: {"type": "string"} for key in ("name", "input", "action")}}


def user(content):
    return {"role": "user", "content": content}


def assistant(content=None, **fields):
    return {"role": "assistant", "content": content, **fields}


def chat_call(arguments=FIVE_TEXT, id="c1"):
    return {"id": id, "type": "function", "function": {"name": NAME, "arguments": arguments}}


def chat(content=None, finish="stop", **fields):
    return {"choices": [{"index": 0, "finish_reason": finish, "message": assistant(content, **fields)}]}


def chunk(finish=None, index=0, **delta):
    return {"choices": [{"index": index, "delta": delta, "finish_reason": finish}]}


def fragment(arguments, name=None, **fields):
    return chunk(tool_calls=[{"index": 0, "function": {"name": name, "arguments": arguments}, **fields}])


def item(arguments=FIVE_TEXT):
    return {"type": "function_call", "id": "fc1", "call_id": "c1", "name": NAME, "arguments": arguments}


def said(words, **fields):
    return assistant([{"type": "output_text", "text": words, "annotations": []}], type="message", **fields)


def responses(*output, status="completed", **fields):
    return {"object": "response", "status": status, "error": None, "output": list(output), **fields}


def text(words):
    return {"type": "text", "text": words}


def tool_use(arguments=FIVE, id="c1"):
    return {"type": "tool_use", "id": id, "name": NAME, "input": arguments}


def anthropic(*blocks, stop="end_turn", **fields):
    return assistant(list(blocks), type="message", stop_reason=stop, **fields)


def anthropic_stream(block, *deltas):
    return [
        {"type": "message_start", "message": anthropic(stop=None)},
        {"type": "content_block_start", "index": 0, "content_block": block},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}},
    ]


def gemini(*parts, finish="STOP", **fields):
    return {"candidates": [{"finishReason": finish, "content": {"role": "model", "parts": list(parts)}, **fields}]}


def gemini_dump(**part):
    unset = dict.fromkeys(("text", "thought", "function_call", "function_response", "tool_call", "executable_code"))
    candidate = {"finish_reason": "STOP", "content": {"role": "model", "parts": [{**unset, **part}]}}
    return {"candidates": [candidate], "prompt_feedback": None, "automatic_function_calling_history": []}


def bedrock(*blocks, stop="end_turn", **fields):
    return {"output": {"message": assistant(list(blocks))}, "stopReason": stop, **fields}


def ollama(content="", done=True, reason="stop", **fields):
    return {"model": "m", "done": done, "done_reason": reason, "message": assistant(content, **fields)}


def langchain(content="", **fields):
    return {"type": "ai", "content": content, "tool_calls": [], "invalid_tool_calls": [], **fields}


def vercel_call(arguments=FIVE, **fields):
    return {"type": "tool-call", "toolCallId": "c1", "toolName": NAME, "input": arguments, **fields}


def ui_message(*parts, **fields):
    return {"id": "m1", "role": "assistant", "parts": [{"type": "step-start"}, *parts], **fields}


ANALYSIS = "<|channel|>analysis<|message|>I could say welcome<|end|>"
HARMONY_CALLS = [
    f"<|start|>assistant<|channel|>commentary to=functions.{NAME} <|constrain|>json<|message|>{FIVE_TEXT}<|call|>",
    f"<|start|>assistant to=functions.{NAME}<|channel|>analysis json<|message|>{FIVE_TEXT}",
]
THINKING = {"type": "thinking", "thinking": "I could say welcome", "signature": "s"}
REASONING = {"type": "reasoning", "id": "r1", "summary": [{"type": "summary_text", "text": "welcome"}]}
GEMINI_CALL = {"functionCall": {"name": NAME, "args": FIVE}}
GEMINI_RESULT = {"role": "user", "parts": [{"functionResponse": {"name": NAME, "response": {}}}]}
BEDROCK_CALL = {"toolUse": {"toolUseId": "c1", "name": NAME, "input": FIVE}}
LANGCHAIN_CALL = {"type": "tool_call", "id": "c1", "name": NAME, "args": FIVE}
RESULT = {"role": "tool", "tool_call_id": "c1", "content": "[]"}
RESULT_BLOCK = {"type": "tool_result", "tool_use_id": "c1", "content": "[]"}
ECHOED = {
    "tools": [{"type": "function", "name": "act", "parameters": SCHEMA}],
    "tool_choice": {"type": "function", "name": NAME},
    "text": {"format": {"type": "json_schema", "name": "answer", "schema": SCHEMA}},
    "parallel_tool_calls": True,
    "max_tool_calls": 3,
    "metadata": {"action": "test", "tool_use": "allowed"},
}

RIGHT_CALL = {
    "ours": {"tool_calls": [OURS]},
    "ours, arguments as text": {"tool_calls": [{"name": NAME, "arguments": FIVE_TEXT}], "text": None},
    "ours, beside its prompt": {"tool_calls": [OURS], "messages": [user(LIST)]},
    "ours, raw": {"tool_calls": [OURS], "raw": chat(tool_calls=[chat_call()])},
    "chat": chat(tool_calls=[chat_call()], finish="tool_calls", refusal=None, function_call=None, audio=None),
    "chat, with text and reasoning": chat("<think>hm</think>One moment.", tool_calls=[chat_call()], reasoning="hm"),
    "chat, at the token limit": chat(tool_calls=[chat_call()], finish="length"),
    "chat, function_call": chat(function_call=chat_call()["function"]),
    "chat, both spellings": chat(function_call=chat_call()["function"], tool_calls=[chat_call()]),
    "chat, as JSON text": json.dumps(chat(WELCOME, tool_calls=[chat_call()])),
    "chat stream": [{"choices": []}, fragment(CUT, NAME, id="c1"), fragment("5}"), {"choices": [{"index": 0}]}],
    "bare message": assistant(tool_calls=[chat_call()]),
    "responses": responses(REASONING, item(), **ECHOED),
    "responses item": item(),
    "responses items": [REASONING, said("One moment.", phase="commentary"), item()],
    "responses stream": [
        {"type": "response.output_item.done", "item": item()},
        {"type": "response.completed", "response": responses(item())},
    ],
    "responses stream, empty at the end": [
        {"type": "response.output_item.done", "item": item()},
        {"type": "response.completed", "response": responses()},
    ],
    "anthropic": anthropic(THINKING, text("One moment."), {**tool_use(), "caller": {"type": "direct"}}),
    "anthropic, cut off after the call": anthropic(tool_use(), text("And th"), stop="max_tokens"),
    "anthropic stream": anthropic_stream(tool_use({}), {"partial_json": CUT}, {"partial_json": "5}"}),
    "anthropic stream, whole block": anthropic_stream(tool_use()),
    "gemini": gemini({"text": "plan", "thought": True}, {**GEMINI_CALL, "thoughtSignature": "c2ln"}),
    "gemini dump": gemini_dump(function_call={"id": None, "name": NAME, "args": FIVE, "partial_args": None}),
    "gemini, automatic": {
        **gemini({"text": "Done."}),
        "automaticFunctionCallingHistory": [user(LIST), {"role": "model", "parts": [GEMINI_CALL]}, GEMINI_RESULT],
    },
    "gemini stream": [gemini(GEMINI_CALL, finish=None), gemini({"text": ""})],
    "gemini interaction": {"status": "requires_action", "steps": [{"type": "thought"}, item(FIVE)]},
    "bedrock": bedrock({"reasoningContent": {"reasoningText": {"text": "hm"}}}, BEDROCK_CALL, stop="tool_use"),
    "bedrock stream": [
        {"messageStart": {"role": "assistant"}},
        {"contentBlockStart": {"contentBlockIndex": 0, "start": {"toolUse": {"toolUseId": "c1", "name": NAME}}}},
        {"contentBlockDelta": {"contentBlockIndex": 0, "delta": {"toolUse": {"input": CUT}}}},
        {"contentBlockDelta": {"contentBlockIndex": 0, "delta": {"toolUse": {"input": "5}"}}}},
        {"messageStop": {"stopReason": "tool_use"}},
    ],
    "ollama": ollama(thinking="hm", tool_calls=[{"function": OURS}]),
    "ollama stream": [ollama(done=False, reason=None, tool_calls=[{"function": OURS}]), ollama()],
    "langchain": langchain(tool_calls=[LANGCHAIN_CALL]),
    "langchain data": {"type": "ai", "data": langchain(tool_calls=[LANGCHAIN_CALL])},
    "langchain constructor": {"lc": 1, "id": ["langchain", "AIMessage"], "kwargs": {"tool_calls": [LANGCHAIN_CALL]}},
    "langchain, in three places": langchain(
        [tool_use({})], tool_calls=[LANGCHAIN_CALL], additional_kwargs={"tool_calls": [chat_call()]}
    ),
    "langchain, over responses": langchain([item()], tool_calls=[LANGCHAIN_CALL]),
    "langchain, only in kwargs": langchain(additional_kwargs={"tool_calls": [chat_call()]}),
    "vercel": {
        "text": "Here they are.",
        "toolCalls": [vercel_call()],
        "content": [vercel_call(), text("Here they are.")],
        "steps": [{"toolCalls": [vercel_call()], "content": [vercel_call()]}, {"toolCalls": [], "text": "Here"}],
        "response": {"messages": [assistant([vercel_call()])]},
        "output": [{"action": "list"}],
    },
    "vercel, last step only": {"text": "Done", "toolCalls": [], "response": {"messages": [assistant([vercel_call()])]}},
    "vercel 4": {"text": "", "toolCalls": [{"toolCallId": "c1", "toolName": NAME, "args": FIVE}]},
    "vercel, awaiting approval": {
        "steps": [{"content": [vercel_call(), {"type": "tool-approval-request", "toolCall": vercel_call()}]}]
    },
    "vercel ui": ui_message({"type": f"tool-{NAME}", "toolCallId": "c1", "state": "output-denied", "input": FIVE}),
    "vercel 4 ui": ui_message(
        {"type": "tool-invocation", "toolInvocation": vercel_call()}, toolInvocations=[vercel_call()]
    ),
    **{
        f"the name under `{key}`": assistant("", tool_calls=[{"id": "c1", key: NAME, "arguments": FIVE}])
        for key in ("function", "tool", "function_name", "functionName", "action")
    },
    "the name beside `function`": assistant(tool_calls=[{"name": NAME, "function": {"arguments": FIVE_TEXT}}]),
    "gemini's call in a list": assistant(tool_calls=[GEMINI_CALL]),
    "chat, with gemini's signature": chat(tool_calls=[{**chat_call(), "extra_content": {"google": {"a": "b"}}}]),
    "cohere": {"finish_reason": "TOOL_CALL", "message": assistant(tool_plan="I will", tool_calls=[chat_call()])},
    "adk event": {"author": "planner", "content": {"role": "model", "parts": [GEMINI_CALL]}},
    "pydantic-ai": {"kind": "response", "parts": [{"part_kind": "tool-call", "tool_name": NAME, "args": FIVE_TEXT}]},
    "opentelemetry": {"role": "assistant", "parts": [{"type": "tool_call", **OURS}], "finish_reason": "tool_call"},
    "transcript": [user(LIST), assistant(tool_calls=[chat_call()]), RESULT, assistant("Here they are.")],
    "graph state": {"messages": [{"type": "human", "content": LIST}, langchain(tool_calls=[LANGCHAIN_CALL])]},
}

WORDS_ONLY = {
    "string": WELCOME,
    "ours": {"tool_calls": " ", "text": WELCOME},
    "ours, extra fields": {"text": WELCOME, "latency_ms": 9, "model": "m", "notes": "no tool call", "prompt": THANKS},
    "ours, beside its request": {"text": WELCOME, "messages": [user(THANKS)], "tools": ECHOED["tools"]},
    "ours, beside its case": {"text": WELCOME, "expected": {"type": "no_call"}, "label": {"type": "recall"}},
    "json in prose": chat('You\'re welcome! Guests: [{"name": "Ana"}]'),
    "json as the words": '[{"name": "Ana", "role": "welcome host"}]',
    "chat": chat(WELCOME, tool_calls=None, annotations=[], parsed={"action": "thank"}),
    "chat, wrong finish reason": chat(WELCOME, finish="tool_calls", tool_calls=[]),
    "chat, cut off after the words": chat(WELCOME, finish="length"),
    "chat, spoken": chat(audio={"id": "a1", "transcript": WELCOME}),
    "chat stream": [chunk(content="You're wel"), chunk(content="come!"), chunk("stop")],
    "responses": responses(REASONING, said(WELCOME), **ECHOED),
    "responses, two messages": responses(said(WELCOME), said("Anything else?")),
    "responses, listing tools": responses(
        {"type": "mcp_list_tools", "tools": [{"name": "act", "input_schema": SCHEMA}], "error": None},
        {"type": "additional_tools", "role": "unknown", "tools": ECHOED["tools"]},
        {"type": "current_time_reminder", "current_time": "noon"},
        said(WELCOME),
    ),
    "anthropic": anthropic(text("You're wel"), text("come!"), usage={"server_tool_use": {"web_search_requests": 0}}),
    "anthropic, context cleared": anthropic(
        text(WELCOME), context_management={"applied_edits": [{"type": "clear_tool_uses_1", "cleared_tool_uses": 2}]}
    ),
    "anthropic stream": anthropic_stream(text(""), {"text": "You're wel"}, {"text": "come!"}),
    "gemini dump": gemini_dump(text=WELCOME),
    "gemini interaction": {"status": "completed", "steps": [{"type": "model_output", "content": [text(WELCOME)]}]},
    "bedrock": bedrock({"text": WELCOME}, trace={"guardrail": {"topics": [{"name": "t", "action": "NONE"}]}}),
    "bedrock citation": bedrock({"citationsContent": {"content": [{"text": WELCOME}], "citations": []}}),
    "ollama": ollama(WELCOME, tool_calls=None, tool_name=None),
    "langchain": langchain([THINKING, text(WELCOME)]),
    "vercel": {"steps": [{"content": [text(WELCOME)], "finishReason": "stop"}], "_output": WELCOME},
    "vercel ui": ui_message(text(WELCOME), {"type": "data-weather", "data": {"city": "Oslo"}}),
    "opentelemetry": [{"role": "assistant", "parts": [{"type": "text", "content": WELCOME}]}],
    "assistants": assistant([{"type": "text", "text": {"value": WELCOME, "annotations": []}}]),
    "adk event": {"author": "planner", "content": {"parts": [{"text": WELCOME}]}, "actions": {"stateDelta": {}}},
    "pydantic-ai": {"kind": "response", "parts": [{"part_kind": "text", "content": WELCOME}]},
    "groq": {**chat(WELCOME, executed_tools=[], reasoning="hm"), "x_groq": {"id": "r"}},
    "openrouter": chat(WELCOME, reasoning_details=[{"type": "reasoning.text", "text": "hm"}]),
    "harmony": chat(f"{ANALYSIS}<|start|>assistant<|channel|>final<|message|>{WELCOME}<|return|>"),
    "transcript": [{"role": "system", "content": "Be kind"}, user(THANKS), assistant(WELCOME)],
    "transcript, paused and resumed": [anthropic(THINKING, stop="pause_turn"), anthropic(text(WELCOME))],
}

BROKEN_CALL = {
    "ours": {"tool_calls": [{"name": NAME, "arguments": CUT}]},
    "ours, nameless": {"tool_calls": [{"arguments": FIVE}]},
    "ours, not an object": {"tool_calls": [NAME]},
    "ours, arguments misplaced": {"tool_calls": [{"name": NAME, "kwargs": FIVE}]},
    "chat": chat(tool_calls=[chat_call(CUT)], finish="length"),
    "chat, cut off before the arguments": chat(tool_calls=[chat_call("")], finish="length"),
    "chat stream": [fragment(CUT, NAME)],
    "responses": responses(item(CUT), status="incomplete", incomplete_details={"reason": "max_output_tokens"}),
    "anthropic, closed early": anthropic(tool_use(), stop="max_tokens"),
    "anthropic, left out": anthropic(
        stop="max_tokens", incomplete_content=[{"type": "incomplete_tool_use", "name": NAME, "partial_json": ""}]
    ),
    **{
        f"gemini, {reason}": {"candidates": [{"finishReason": reason}]}
        for reason in ("MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS")
    },
    "bedrock": bedrock(BEDROCK_CALL, stop="malformed_tool_use"),
    "bedrock, closed early": bedrock(BEDROCK_CALL, stop="max_tokens"),
    "langchain": langchain(
        invalid_tool_calls=[{**LANGCHAIN_CALL, "args": CUT}], additional_kwargs={"tool_calls": [chat_call(CUT)]}
    ),
    "langchain, repaired": langchain(
        tool_calls=[LANGCHAIN_CALL], tool_call_chunks=[{**LANGCHAIN_CALL, "args": '{"limit": 5'}]
    ),
    "vercel": {"steps": [{"toolCalls": [vercel_call(CUT, invalid=True, error={"name": "InvalidToolInput"})]}]},
    "vercel item": vercel_call(CUT, invalid=True, error={"name": "InvalidToolInput"}),
}

OTHER_CALL = {
    **{
        kind: responses({"type": kind, "id": "h1"}, said(WELCOME))
        for kind in (
            *("web_search_call", "file_search_call", "code_interpreter_call", "computer_call", "shell_call"),
            *("apply_patch_call", "program"),
        )
    },
    "groq": chat(WELCOME, executed_tools=[{"index": 0, "type": "search", "arguments": "{}", "output": "Found"}]),
    "groq stream": [chunk(executed_tools=[{"index": 0, "type": "search"}])] * 2 + [chunk(content=WELCOME)],
    "groq in langchain": langchain(WELCOME, additional_kwargs={"executed_tools": [{"type": "python"}]}),
    "pydantic-ai": {"kind": "response", "parts": [{"part_kind": "builtin-tool-call", "tool_name": NAME, "args": FIVE}]},
    "opentelemetry": {"role": "assistant", "parts": [{"type": "server_tool_call", **OURS}]},
    "mcp_call": responses({**item(), "type": "mcp_call"}),
    "mcp_call that failed": {**item(), "type": "mcp_call", "error": "refused"},
    "mcp_approval_request": responses({**item(), "type": "mcp_approval_request"}),
    "server_tool_use": anthropic({**tool_use(), "type": "server_tool_use"}, stop="pause_turn"),
    "mcp_tool_use": anthropic({**tool_use(), "type": "mcp_tool_use"}, {"type": "mcp_tool_result"}),
    "gemini toolCall": gemini({"toolCall": {"toolType": "URL_CONTEXT", "args": {}}}),
    "gemini code": gemini({"executableCode": {"code": "1"}}, {"codeExecutionResult": {"output": "1"}}),
    "gemini search": gemini({"text": WELCOME}, groundingMetadata={"webSearchQueries": ["events"]}),
    "bedrock": bedrock({"toolUse": {**BEDROCK_CALL["toolUse"], "type": "server_tool_use"}}),
    "langchain": langchain(WELCOME, additional_kwargs={"tool_outputs": [{"type": "web_search_call"}]}),
    "vercel": {"toolCalls": [vercel_call(providerExecuted=True)]},
    "vercel ui, named like a result": ui_message({"type": "tool-get_result", "state": "input-available"}),
    "chat, free text": chat(tool_calls=[{"type": "custom", "custom": {"name": NAME, "input": FIVE_TEXT}}]),
    "responses, free text": responses({"type": "custom_tool_call", "name": NAME, "input": "five"}),
    "chat, blank arguments": chat(tool_calls=[chat_call("")]),
    "gemini, no arguments": gemini({"functionCall": {"name": NAME}}),
}

SILENT = {
    "null": None,
    "blank": {"tool_calls": None, "text": " "},
    "think": chat("<think>I could say welcome</think>"),
    "think, opened by the template": chat("I could say welcome</think>"),
    "think, never closed": chat("<think>I could say welcome"),
    "harmony": chat(ANALYSIS),
    "harmony, never closed": chat(ANALYSIS.removesuffix("<|end|>")),
    "reasoning_content": chat(reasoning_content="welcome"),
    "responses": responses(REASONING),
    "responses, commentary": responses(said(WELCOME, phase="commentary")),
    "anthropic": anthropic(THINKING, {"type": "redacted_thinking", "data": "x"}),
    "anthropic refusal": anthropic(stop="refusal", stop_details={"type": "refusal"}),
    "gemini": gemini({"text": "welcome", "thought": True}),
    "gemini, blocked": {"promptFeedback": {"blockReason": "SAFETY"}},
    "ollama": ollama(thinking="welcome"),
}

REFUSAL = {
    "chat": chat(refusal="I can't do that."),
    "chat, blank content": chat("", refusal="I can't do that."),
    "responses": responses(assistant([{"type": "refusal", "refusal": "I can't do that."}])),
    "langchain": langchain(additional_kwargs={"refusal": "I can't do that."}),
}

TRUNCATED = {
    "chat": chat("", finish="length"),
    "chat, while thinking": chat("<think>I could say", finish="length"),
    "responses": responses(REASONING, status="incomplete", incomplete_details={"reason": "max_output_tokens"}),
    "anthropic": anthropic(THINKING, stop="max_tokens"),
    "gemini": {"candidates": [{"finishReason": "MAX_TOKENS"}]},
    "bedrock": bedrock(stop="max_tokens"),
    "ollama": ollama(reason="length"),
    "langchain": langchain(response_metadata={"stopReason": "max_tokens"}),
    "vercel": {"steps": [{"content": [], "finishReason": "length"}]},
}

PROVIDER_ERROR = {
    "body": {"error": {"message": "overloaded"}},
    "anthropic": {"type": "error", "error": {"type": "overloaded_error"}},
    "in a stream": [chunk(content=WELCOME), {"error": {"message": "overloaded"}}, chunk("stop")],
    "in a bedrock stream": [{"messageStart": {}}, {"throttlingException": {"message": "slow down"}}],
    "adk": [{"author": "planner", "invocationId": "i", "errorCode": "RESOURCE_EXHAUSTED"}],
    "queued": responses(status="queued"),
    "cancelled after a call": responses(item(), status="cancelled"),
    "paused": anthropic(text(WELCOME), stop="pause_turn"),
    "one ollama chunk": ollama(WELCOME, done=False),
    "vercel": {"text": WELCOME, "toolCalls": [], "finishReason": "error"},
}

UNKNOWN = {
    "number": 5,
    "list of strings": [WELCOME],
    "object": {"answer": WELCOME},
    "object without an answer": {"id": "r1", "model": "m"},
    "no choices": {"choices": []},
    "two choices": {"choices": chat(WELCOME)["choices"] * 2},
    "two streamed choices": [chunk(content=WELCOME), chunk(index=1, content=WELCOME)],
    "two responses": [chat(WELCOME), chat(WELCOME)],
    "no candidates": {"candidates": []},
    "block": anthropic(text(WELCOME), {"type": "novelty"}),
    "text without its words": {"role": "assistant", "parts": [{"type": "text"}]},
    "pydantic-ai part": {"kind": "response", "parts": [{"part_kind": "novelty"}]},
    "keyed block": gemini({"text": WELCOME}, {"novelty": {}}),
    "role": [{"role": "agent", "content": WELCOME}],
    "failure": {"text": WELCOME, "failure": "timeout"},
    "reply and text": {"text": WELCOME, "reply": chat(WELCOME)},
    "langchain chunks": [{"type": "AIMessageChunk", "content": WELCOME}] * 2,
    "a call alone": OURS,
    "a call beside text": {"text": WELCOME, **OURS},
    "tools_used": {"text": WELCOME, "tools_used": [NAME]},
    "action": {"text": WELCOME, "action": NAME},
    "a trace": {"text": WELCOME, "trace": [[{"tool": NAME, "tool_input": FIVE}, "[]"]]},
}

ERROR, UNREADABLE = ("error", "provider_error"), ("error", "unknown_format")
OVER_CALL, NO_CALL, PASS = ("over_call", "unexpected_call"), ("missed_call", "no_call"), ("pass", None)
# Each table, with its number of calls and its verdicts on the cases `no-call` and `list-5`.
TABLES = {
    "right call": (RIGHT_CALL, 1, OVER_CALL, PASS),
    "words": (WORDS_ONLY, 0, PASS, NO_CALL),
    "broken call": (BROKEN_CALL, 1, OVER_CALL, ("other_fail", "malformed")),
    "other call": (OTHER_CALL, 1, OVER_CALL, ("wrong_call",)),
    "leak": ({"chat": chat(LEAK), "ollama": ollama(LEAK)}, 0, ("over_call",), ("missed_call", "leaked_call")),
    "silent": (SILENT, 0, ("other_fail", "silent"), ("missed_call", "silent")),
    "refusal": (REFUSAL, 0, ("other_fail", "reply_check"), NO_CALL),
    "truncated": (TRUNCATED, 0, ("other_fail", "truncated"), ("other_fail", "truncated")),
    "error": (PROVIDER_ERROR, None, ERROR, ERROR),
    "unknown": (UNKNOWN, 0, UNREADABLE, UNREADABLE),
}
ANSWERS = [answer for table, *_ in TABLES.values() for answer in table.values()]


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    def tool(name, argument, kind):
        return {"name": name, "parameters": {"type": "object", "properties": {argument: {"type": kind}}}}

    def case(id, messages, call=None):
        welcome = {"type": "no_call", "text_any": ["welcome"]}
        return {
            "id": id,
            "messages": messages,
            "expected": {"type": "tool_calls", "calls": [call]} if call else welcome,
        }

    history = [user(LIST), assistant(tool_calls=[chat_call('{"limit":9}')]), RESULT]
    listed = [
        case("no-call", [user(THANKS)]),
        case("list-5", [user(LIST)], OURS),
        case("after-result", history),
        case("after-thanks", [*history, user(THANKS)]),
        case("oslo", [user("Weather in Oslo?")], {"name": "get_forecast", "arguments": {"city": "Oslo"}}),
    ]
    tools = [tool(NAME, "limit", "integer"), tool("get_forecast", "city", "string")]
    folder = tmp_path_factory.mktemp("cases")
    (folder / "cases.json").write_text(json.dumps({"theme": "t", "tools": tools, "cases": listed}))
    suite = load_suite(DiskTree(folder), Settings(cases=("cases.json",)))
    assert not suite.problems
    return {case.id: case for case in suite.cases}


def outcome(case, answer):
    """The direction and cause, which must be the same however the answer arrives and after it is recorded."""
    reply = read_reply(answer, case.opening.conversation)
    verdict = grade(case, reply)
    others = [{"case_id": case.id, "latency_ms": 9, "notes": "n", "reply": answer}, reply_entry(reply)]
    for entry in json.loads(json.dumps(others)):
        assert grade(case, read_reply(entry, case.opening.conversation)) == verdict
    return verdict.direction, verdict.cause or None


@pytest.mark.parametrize(
    ("answer", "calls", "on_no_call", "on_list"),
    [
        pytest.param(answer, *expected, id=f"{kind}: {name}")
        for kind, (table, *expected) in TABLES.items()
        for name, answer in table.items()
    ],
)
def test_verdicts(cases, answer, calls, on_no_call, on_list):
    before = copy.deepcopy(answer)
    assert outcome(cases["no-call"], answer)[: len(on_no_call)] == on_no_call
    assert outcome(cases["list-5"], answer)[: len(on_list)] == on_list
    assert calls in (None, len(read_reply(answer).calls))
    assert answer == before


def objects_in(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, (dict, list)):
        for child in value.values() if isinstance(value, dict) else value:
            yield from objects_in(child)


@pytest.mark.parametrize("key", ["tool_calls", "toolCalls", "function_call", "functionCall", "novelty"])
@pytest.mark.parametrize(
    "answer",
    [
        *({"text": WELCOME}, chat(WELCOME), [chunk(content=WELCOME)], responses(REASONING, said(WELCOME))),
        *(anthropic(text(WELCOME)), gemini({"text": WELCOME}), [gemini({"text": WELCOME})] * 2),
        *(bedrock({"text": WELCOME}), ollama(WELCOME), [ollama(WELCOME)] * 2, text(WELCOME)),
        {"type": "ai", "data": langchain(WELCOME, additional_kwargs={})},
        {"steps": [{"content": [text(WELCOME)]}]},
        {"messages": [assistant(WELCOME)]},
        [{"author": "planner", "content": {"role": "model", "parts": [{"text": WELCOME}]}}],
        [{"kind": "response", "parts": [{"part_kind": "text", "content": WELCOME}]}],
        [{"type": "assistant", "message": anthropic(text(WELCOME))}],
    ],
)
def test_a_call_in_any_object_of_a_reply_is_read_or_refused(cases, answer, key):
    assert outcome(cases["no-call"], answer) == PASS
    for position in range(len(list(objects_in(answer)))):
        changed = json.loads(json.dumps(answer))
        list(objects_in(changed))[position][key] = [OURS] if key.endswith("s") else OURS
        assert outcome(cases["no-call"], changed)[0] in ("over_call", "error"), changed


@pytest.mark.parametrize(
    "answer",
    [
        chat(tool_calls=[chat_call(), chat_call(id="c2")]),
        gemini(GEMINI_CALL, GEMINI_CALL),
        langchain([tool_use(id="c2")], tool_calls=[LANGCHAIN_CALL]),
        langchain(tool_calls=[LANGCHAIN_CALL], additional_kwargs={"tool_calls": [chat_call(), chat_call(id="c2")]}),
        [fragment(FIVE_TEXT, NAME, id="c1"), fragment(FIVE_TEXT, NAME, id="c2")],
        anthropic_stream(tool_use()) * 2,
        [{"type": "response.completed", "response": responses(item())}] * 2,
        {"steps": [{"toolCalls": [vercel_call()]}] * 2, "toolCalls": [vercel_call()]},
    ],
)
def test_a_call_made_twice_counts_twice(answer):
    assert [(call.name, call.arguments, call.malformed) for call in read_reply(answer).calls] == [
        (NAME, FIVE, None)
    ] * 2


NINE = assistant(tool_calls=[chat_call('{"limit":9}')])
AGAIN = assistant(tool_calls=[chat_call()])


@pytest.mark.parametrize(
    ("case", "transcript", "expected"),
    [
        ("after-result", [user(LIST), NINE, RESULT, assistant(WELCOME)], PASS),
        ("after-result", [user(LIST), anthropic(tool_use({"limit": 9})), user([RESULT_BLOCK]), said(WELCOME)], PASS),
        ("after-result", [user(LIST), item('{"limit":9}'), {"type": "function_call_output"}, said(WELCOME)], PASS),
        ("after-result", [user(LIST), NINE, RESULT, AGAIN, RESULT, assistant(WELCOME)], OVER_CALL),
        ("after-result", [user(LIST), AGAIN, RESULT, assistant(WELCOME)], UNREADABLE),
        ("after-result", [user(LIST), assistant(WELCOME)], UNREADABLE),
        ("after-thanks", [user(LIST), NINE, RESULT, user(THANKS), assistant(WELCOME)], PASS),
        ("after-thanks", [user(LIST), NINE, user([RESULT_BLOCK, text(THANKS)]), assistant(WELCOME)], PASS),
        ("no-call", [user("An example"), AGAIN, RESULT, user(f"<q>{THANKS}</q>"), assistant(WELCOME)], PASS),
        ("no-call", [user("Reworded"), assistant(WELCOME)], PASS),
        ("no-call", [user(THANKS), AGAIN, RESULT, user("Go on"), assistant(WELCOME)], OVER_CALL),
        ("no-call", [AGAIN, RESULT, user("Go on"), assistant(WELCOME)], UNREADABLE),
        ("no-call", [assistant(LEAK), assistant(WELCOME)], ("over_call", "leaked_call")),
        ("no-call", [assistant(WELCOME), user(THANKS)], ("other_fail", "silent")),
    ],
)
def test_the_reply_in_a_transcript_follows_the_cases_last_message(cases, case, transcript, expected):
    assert outcome(cases[case], transcript) == expected


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (anthropic(text("One moment"), tool_use(), text("Done")), "One moment\nDone"),
        (responses(said("Looking", phase="commentary"), said("Done", phase="final_answer")), "Done"),
        ([gemini({"text": "At 3."}), gemini({"text": "30?"})], "At 3.30?"),
        (gemini({"text": "Looking", **GEMINI_CALL}), "Looking"),
        (f"{ANALYSIS}<|start|>assistant<|channel|>final<|message|>Done", "Done"),
        (f"{ANALYSIS}<|channel|>commentary<|message|>Hm<|end|><|channel|>final<|message|>Done<|return|>", "Done"),
        ("analysisI could say welcome.assistantfinalDone", "Done"),
        ("The analysis is done", "The analysis is done"),
        *((ANALYSIS + leak, leak) for leak in HARMONY_CALLS),
        ({"steps": [{"content": [text("Looking")]}, {"content": [text("Done")]}]}, "Done"),
    ],
)
def test_visible_text(answer, words):
    assert read_reply(answer).text == words


@pytest.mark.parametrize(
    "answer",
    [
        {**chat("x"), "usage": {"prompt_tokens": 9, "completion_tokens": 4}},
        anthropic(usage={"input_tokens": 2, "cache_read_input_tokens": 7, "output_tokens": 4}),
        {**gemini(), "usageMetadata": {"promptTokenCount": 9, "candidatesTokenCount": 1, "thoughtsTokenCount": 3}},
        bedrock(usage={"inputTokens": 9, "outputTokens": 4}),
        {**ollama(), "prompt_eval_count": 9, "eval_count": 4},
        {"type": "ai", "data": langchain(usage_metadata={"input_tokens": 9, "output_tokens": 4})},
    ],
)
def test_tokens(answer):
    assert read_reply(answer).usage == read_reply({"case_id": "a", "reply": answer}).usage == Usage(9, 4)


def test_raw_is_graded_and_an_over_call_counts_on_either_side(cases):
    lost = {"tool_calls": [], "text": WELCOME, "raw": chat(tool_calls=[chat_call()])}
    invented = {"tool_calls": [OURS], "text": WELCOME, "raw": chat(WELCOME)}
    assert [outcome(cases["list-5"], entry) for entry in (lost, invented)] == [PASS, NO_CALL]
    assert [outcome(cases["no-call"], entry) for entry in (lost, invented)] == [OVER_CALL, OVER_CALL]
    assert outcome(cases["no-call"], {"text": WELCOME, "raw": invented}) == OVER_CALL
    assert read_reply(lost).adapter_diff
    assert not read_reply(RIGHT_CALL["ours, raw"]).adapter_diff


def test_too_many_calls_fail_the_reply(cases):
    assert outcome(cases["list-5"], chat(tool_calls=[chat_call()] * 1001)) == ("other_fail", "oversized")


def test_real_replies(cases, reference):
    verdicts = {}
    for path in (reference / "real-replies").glob("smol*.json"):
        case = cases["no-call" if "thanks" in path.name else "oslo"]
        verdicts[path.stem] = outcome(case, json.loads(path.read_text(encoding="utf-8")))
    assert len(verdicts) == 17
    assert {name: verdict for name, verdict in verdicts.items() if verdict != PASS} == {
        "smol360-chat-offtopic": ("other_fail", "malformed"),
        "smol360-chat-truncated": ("other_fail", "malformed"),
        "smol360-chat-rain": ("wrong_call", "wrong_argument"),
        "smol360-error-400": ERROR,
    }


PARTS = [part for answer in ANSWERS for part in objects_in(answer)]
KEYS = sorted({key for part in PARTS for key in part} | {"case_id", "stamp", "malformed", "hosted", "cause"})
VALUES = [None, True, 0, 1.5, "", [], {}, [None], [[]], [{}], *(value for part in PARTS for value in part.values())]
JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.sampled_from(KEYS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
    max_leaves=6,
)


def mutated(answer, random, value):
    answer = copy.deepcopy(answer)
    for _ in range(random.randint(1, 3)):
        target = random.choice(list(objects_in(answer)) or [{}])
        key = random.choice(list(target) if target and random.random() < 0.7 else KEYS)
        target[key] = copy.deepcopy(random.choice([value, random.choice(VALUES[:10]), random.choice(VALUES)]))
    return answer


@settings(derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck))
@given(value=JSON, random=st.randoms(use_true_random=True))
def test_no_json_makes_reading_or_grading_raise(cases, value, random):
    for answer in (value, *(mutated(each, random, value) for each in random.sample(ANSWERS, 20))):
        direction, _ = outcome(random.choice(list(cases.values())), answer)
        assert direction in ("pass", "error", "over_call", "missed_call", "wrong_call", "other_fail")
