"""One conversation, as each provider and framework logs it."""

import json

SYSTEM, ASKED, WAIT, DONE = "Be brief.", "How is the wind?", "One moment.", "It is calm."
CALM, NO_LAKE = {"wind": "calm"}, {"error": "no such lake"}
# Each call's id, arguments and result, and whether it failed.
CALLS = [("a", {"lake": "Mirren"}, CALM, False), ("b", {"lake": "Nowhere"}, NO_LAKE, True)]
TOKENS = {"input_tokens": 9, "output_tokens": 4}


def each(spell):
    return [spell(*call) for call in CALLS]


def said(role, content, **more):
    return {"role": role, "content": content, **more}


def text(words):
    return {"type": "text", "text": words}


def chat(**more):
    def call(id, arguments, *_):
        return {"id": id, "type": "function", "function": {"name": "wind", "arguments": json.dumps(arguments)}}

    results = each(lambda id, _, result, __: said("tool", json.dumps(result), tool_call_id=id))
    asks = said("assistant", WAIT, tool_calls=each(call), **more)
    return [said("system", SYSTEM), said("user", ASKED), asks, *results, said("assistant", DONE, **more)]


def chat_responses():
    def whole(message):
        return {"object": "chat.completion", "choices": [{"message": message}]}

    return [whole(message) if message["role"] == "assistant" else message for message in chat()]


def ollama():
    calls = each(lambda _, arguments, *__: {"function": {"name": "wind", "arguments": arguments}})
    results = each(lambda _, __, result, ___: said("tool", json.dumps(result), tool_name="wind"))
    return [*chat()[:2], said("assistant", WAIT, thinking="Hm", tool_calls=calls), *results, said("assistant", DONE)]


def responses():
    def message(words, phase):
        return said("assistant", [{"type": "output_text", "text": words}], type="message", phase=phase)

    return [
        said("developer", SYSTEM),
        said("user", [{"type": "input_text", "text": ASKED}]),
        {"type": "reasoning", "id": "r", "summary": []},
        message(WAIT, "commentary"),
        *each(lambda id, a, *_: {"type": "function_call", "call_id": id, "name": "wind", "arguments": json.dumps(a)}),
        *each(lambda id, _, result, __: {"type": "function_call_output", "call_id": id, "output": json.dumps(result)}),
        message(DONE, "final_answer"),
    ]


def run_items():
    return [*chat()[:2], *({"type": "run_item", "raw_item": item} for item in responses()[2:])]


def anthropic():
    def result(id, _, result, failed):
        return {"type": "tool_result", "tool_use_id": id, "content": [text(json.dumps(result))], "is_error": failed}

    calls = each(lambda id, arguments, *_: {"type": "tool_use", "id": id, "name": "wind", "input": arguments})
    return [
        *chat()[:2],
        said("assistant", [{"type": "thinking", "thinking": "Hm"}, text(WAIT), *calls], id="m1", usage=TOKENS),
        said("user", each(result)),
        said("assistant", [text(DONE)], id="m2", usage=TOKENS),
    ]


def claude_code():
    """A line for each block, which repeats the message's id and usage."""
    lines = [
        {"type": message["role"], "message": {**message, "content": [block]}, "toolUseResult": {"action": "none"}}
        for message in anthropic()[2:]
        for block in message["content"]
    ]
    return [*chat()[:2], *lines]


def gemini(call="functionCall", response="functionResponse"):
    calls = each(lambda _, arguments, *__: {call: {"name": "wind", "args": arguments}})
    return [
        {"role": "system", "parts": [{"text": SYSTEM}]},
        {"role": "user", "parts": [{"text": ASKED, "inline_data": None}]},
        {"role": "model", "parts": [{"text": "Hm", "thought": True}, {"text": WAIT}, *calls]},
        {"role": "user", "parts": each(lambda _, __, result, ___: {response: {"name": "wind", "response": result}})},
        {"role": "model", "parts": [{"text": DONE}]},
    ]


def adk():
    def event(content, **more):
        usage = {"prompt_token_count": 9, "candidates_token_count": 4}
        actions = {"state_delta": {"last": {"name": "wind", "input": "Mirren"}}}
        return {
            "author": "a",
            "invocation_id": "i",
            "content": content,
            "actions": actions,
            "usage_metadata": usage,
            **more,
        }

    *earlier, last = map(event, gemini("function_call", "function_response"))
    return [*earlier, event(None), event({"role": "model", "parts": [{"text": "It is"}]}, partial=True), last]


def bedrock():
    def result(id, _, result, failed):
        return {"toolResult": {"toolUseId": id, "content": [{"json": result}], "status": "error" if failed else None}}

    calls = each(lambda id, arguments, *_: {"toolUse": {"toolUseId": id, "name": "wind", "input": arguments}})
    return [
        said("system", [{"text": SYSTEM}, {"cachePoint": {"type": "default"}}]),
        said("user", [{"guardContent": {"text": {"text": ASKED}}}]),
        said("assistant", [{"text": WAIT}, *calls]),
        said("user", each(result)),
        said("assistant", [{"text": DONE}]),
    ]


def langchain():
    def result(id, _, result, failed):
        status = "error" if failed else "success"
        return {"type": "tool", "content": json.dumps(result), "tool_call_id": id, "id": "m", "status": status}

    calls = each(lambda id, arguments, *_: {"type": "tool_call", "id": id, "name": "wind", "args": arguments})
    return [
        {"type": "system", "content": SYSTEM},
        {"type": "human", "content": ASKED},
        {"type": "ai", "content": WAIT, "tool_calls": calls, "usage_metadata": TOKENS},
        *each(result),
        {"type": "ai", "content": DONE, "usage_metadata": TOKENS},
    ]


def langchain_constructors():
    classes = {"system": "SystemMessage", "human": "HumanMessage", "ai": "AIMessage", "tool": "ToolMessage"}
    return [{"lc": 1, "type": "constructor", "id": ["langchain", classes[m["type"]]], "kwargs": m} for m in langchain()]


def part(kind, content=None, **more):
    return {"part_kind": kind, "content": content, **more}


def request(*parts, **more):
    return {"kind": "request", "parts": list(parts), **more}


def response(*parts, **more):
    return {"kind": "response", "parts": list(parts), "usage": TOKENS, **more}


def pydantic_ai():
    def result(id, _, result, failed):
        return part("tool-return", result, tool_name="wind", tool_call_id=id, outcome="failed" if failed else "success")

    calls = each(lambda id, arguments, *_: part("tool-call", tool_name="wind", tool_call_id=id, args=arguments))
    return [
        request(part("user-prompt", ASKED), instructions=SYSTEM),
        response(part("thinking", "Hm"), part("text", WAIT), *calls),
        request(*each(result), instructions=SYSTEM),
        response(part("text", DONE)),
    ]


def vercel():
    def result(id, _, result, failed):
        output = {"type": "error-json" if failed else "json", "value": result}
        return {"type": "tool-result", "toolCallId": id, "toolName": "wind", "output": output}

    calls = each(lambda id, a, *_: {"type": "tool-call", "toolCallId": id, "toolName": "wind", "input": a})
    approval = said("tool", [{"type": "tool-approval-response", "approvalId": "p", "approved": True}])
    return [*chat()[:2], said("assistant", [text(WAIT), *calls]), approval, said("tool", each(result)), chat()[-1]]


def vercel_ui():
    def call(id, arguments, result, failed):
        end = {"state": "output-error", "errorText": json.dumps(result)} if failed else {"output": result}
        return {"type": "tool-wind", "toolCallId": id, "input": arguments, "state": "output-available", **end}

    step = {"type": "step-start"}
    return [
        {"id": "1", "role": "system", "parts": [text(SYSTEM)]},
        {"id": "2", "role": "user", "parts": [text(ASKED)]},
        {"id": "3", "role": "assistant", "parts": [step, text(WAIT), *each(call), step, text(DONE)]},
    ]


def opentelemetry():
    def message(role, words, *parts):
        return {"role": role, "parts": [{"type": "text", "content": words}, *parts]}

    calls = each(lambda id, arguments, *_: {"type": "tool_call", "id": id, "name": "wind", "arguments": arguments})
    results = each(lambda id, _, result, __: {"type": "tool_call_response", "id": id, "result": result})
    return [
        *(message("system", SYSTEM), message("user", ASKED), message("assistant", WAIT, *calls)),
        *({"role": "tool", "parts": results}, {**message("assistant", DONE), "finish_reason": "stop"}),
    ]


# These have no mark for a call that failed.
UNMARKED = {
    "chat": chat(),
    "chat, with vendors' keys": chat(reasoning_content="Hm", provider_specific_fields={"refusal": None}),
    "ollama": ollama(),
    "responses": responses(),
    "agents sdk run items": run_items(),
    "opentelemetry": opentelemetry(),
}
WITH_TOKENS = {
    "anthropic": anthropic(),
    "claude code": claude_code(),
    "adk": adk(),
    "langchain": langchain(),
    "langchain data": [{"type": message["type"], "data": message} for message in langchain()],
    "langchain constructors": langchain_constructors(),
    "pydantic-ai": pydantic_ai(),
}
LOGS = {
    **UNMARKED,
    **WITH_TOKENS,
    "gemini": gemini(),
    "bedrock": bedrock(),
    "vercel": vercel(),
    "vercel ui": vercel_ui(),
}
