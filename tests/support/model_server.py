"""Replies in each API's shape, for an endpoint on loopback."""

import json

from .server import Response


def chat(text=None, *calls):
    listed = [
        {"id": f"id{n}", "type": "function", "function": {"name": c["name"], "arguments": json.dumps(c["arguments"])}}
        for n, c in enumerate(calls)
    ]
    message = {"role": "assistant", "content": text, "tool_calls": listed or None}
    return Response(200, {"choices": [{"message": message}], "usage": {"prompt_tokens": 10, "completion_tokens": 2}})


def responses_api(text=None, *calls):
    output = [{"type": "reasoning", "id": "r1", "summary": []}]
    output += (
        [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}] if text else []
    )
    output += [
        {"type": "function_call", "call_id": f"id{n}", "name": c["name"], "arguments": json.dumps(c["arguments"])}
        for n, c in enumerate(calls)
    ]
    return Response(
        200,
        {
            "object": "response",
            "status": "completed",
            "output": output,
            "usage": {"input_tokens": 10, "output_tokens": 2},
        },
    )


def anthropic(text=None, *calls):
    content = [
        {"type": "thinking", "thinking": "Hm", "signature": "r1"},
        *([{"type": "text", "text": text}] if text else []),
    ]
    content += [
        {"type": "tool_use", "id": f"id{n}", "name": c["name"], "input": c["arguments"]} for n, c in enumerate(calls)
    ]
    return Response(
        200,
        {"type": "message", "role": "assistant", "content": content, "usage": {"input_tokens": 10, "output_tokens": 2}},
    )


def http(text=None, *calls):
    return Response(200, {"text": text, "tool_calls": list(calls), "usage": {"input_tokens": 10, "output_tokens": 2}})


SPEAKERS = {"openai": chat, "openai-responses": responses_api, "anthropic": anthropic, "http": http}


def in_turn(*responses):
    """Gives these responses one after another, and then the last again."""
    waiting = list(responses)
    return lambda _: waiting.pop(0) if waiting[1:] else waiting[0]
