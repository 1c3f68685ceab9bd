"""Strict stand-ins for hosted providers, each under its own name on one loopback port. Prints that port.

It runs in an interpreter that has the vendors' packages and nothing of ours. A request is checked against the vendor's
own types, and then against what the sources in `sturdy_action/providers/quirks.py` say. The model behind them calls
the first two tools whenever the user has spoken, and answers once it has their results.
"""

import functools
import json
import re
import secrets
from collections import Counter
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import anthropic.types.message_create_params
import groq.types.chat.completion_create_params
import mistralai.client.models
import openai.types.chat.completion_create_params
import openai.types.responses.response_create_params
import pydantic
from anthropic.lib.streaming._messages import accumulate_event
from mistral_common.protocol.instruct.request import ChatCompletionRequest
from mistral_common.protocol.instruct.validator import ValidationMode, get_validator
from mistral_common.tokens.tokenizers.base import TokenizerVersion
from openai.lib.streaming.chat import ChatCompletionStreamState
from openai.lib.streaming.responses._responses import ResponseStreamState

KEY = "stand-in-key"
CHAT = openai.types.chat.completion_create_params.CompletionCreateParamsNonStreaming
SKIP = "skip_thought_signature_validator"

# By call id, what the model thought before it made the call.
thoughts = {}
counts = Counter()


class RefusedError(Exception):
    status = 400


class UnauthorizedError(RefusedError):
    status = 401


def need(condition, message, error=RefusedError):
    if not condition:
        raise error(message)


@functools.cache
def adapter(kind):
    return pydantic.TypeAdapter(list[kind], config={"extra": "forbid"})


def fits(kind, body, *ignored):
    """The SDKs declare lists as `Iterable`, which pydantic checks only as it is read."""

    def without(value):
        if isinstance(value, dict):
            return {key: without(item) for key, item in value.items() if key not in ignored}
        return list(map(without, value)) if isinstance(value, list) else value

    def read(value):
        for item in value.values() if isinstance(value, dict) else value if isinstance(value, list | Iterator) else ():
            read(item)

    read(adapter(kind).validate_python([without(body)]))


def check_tools(tools, key):
    for tool in tools:
        need(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", tool["name"]), "Invalid tool name")
        need(tool[key].get("type") == "object", "The schema must be of type object")
        need(not tool[key].keys() & {"anyOf", "oneOf", "allOf"}, "anyOf, oneOf and allOf are not allowed at the top")


def check_pairs(events):
    """Each event is the ids of a turn's calls, one result's id, or None for any other message."""
    waiting, seen = [], set()
    for event in [*events, None]:
        if isinstance(event, str):
            need(event in waiting, f"The result {event} answers no call")
            waiting.remove(event)
        else:
            need(not waiting, f"The calls {waiting} have no result")
            waiting = list(event or ())
            need(seen.isdisjoint(waiting), "Call ids must be unique")
            need(all(re.fullmatch(r"[\w-]{1,40}", each) for each in waiting), "Invalid call id")
            seen.update(waiting)


def check_thought(provider, call_id, sent, stand_in_is_allowed):
    if call_id in thoughts:
        need(sent == thoughts[call_id], "The model's own thought must come back unchanged")
        counts[f"{provider} thoughts"] += 1
    else:
        need(stand_in_is_allowed, "A written turn has a thought that is not allowed")


def decide(tools, has_results):
    """The ids and names of the calls to make, with the thought behind them."""
    calls = [] if has_results else [(secrets.token_hex(5)[:9], tool["name"]) for tool in tools[:2]]
    thought = secrets.token_hex(8)
    thoughts.update({call_id: thought for call_id, _ in calls})
    return calls, thought


def check_gemini(body):
    fits(CHAT, body, "extra_content")
    for call in (each["tool_calls"][0] for each in body["messages"] if each.get("tool_calls")):
        signature = call.get("extra_content", {}).get("google", {}).get("thought_signature")
        need(signature, "Function call is missing a thought_signature in functionCall parts.")
        check_thought("gemini", call["id"], signature, signature == SKIP)


def check_deepseek(body):
    fits(CHAT, body, "reasoning_content")
    for message in (each for each in body["messages"] if each["role"] == "assistant"):
        said = "The `reasoning_content` in the thinking mode must be passed back to the API."
        need(message.get("reasoning_content"), said)
        for call in message.get("tool_calls", ()):
            check_thought("deepseek", call["id"], message["reasoning_content"], True)


def check_mistral(body):
    fits(CHAT, body)
    mistralai.client.models.ChatCompletionRequest.model_validate(body)
    for version in (TokenizerVersion.v7, TokenizerVersion.v11, TokenizerVersion.v13):
        get_validator(version, ValidationMode.serving).validate_request(ChatCompletionRequest.from_openai(**body))


def check_openai(body):
    fits(CHAT, body)
    said = "Function tools with reasoning_effort are not supported. To use function tools, use /v1/responses."
    need(not (body["model"].startswith("gpt-5.6") and body.get("tools")), said)


def check_self_hosted(body):
    fits(CHAT, body)
    for call in (call for each in body["messages"] for call in each.get("tool_calls", ())):
        need(isinstance(json.loads(call["function"]["arguments"]), dict), "invalid tool call arguments")


CHAT_CHECKS = {
    "openai": check_openai,
    "azure": functools.partial(fits, CHAT),
    "gemini": check_gemini,
    "deepseek": check_deepseek,
    "mistral": check_mistral,
    "groq": functools.partial(fits, groq.types.chat.completion_create_params.CompletionCreateParams),
    "openrouter": functools.partial(fits, CHAT),
    "ollama": check_self_hosted,
    "vllm": check_self_hosted,
}


def chat(provider, body):
    CHAT_CHECKS[provider](body)
    tools, messages = [each["function"] for each in body.get("tools", ())], body["messages"]
    check_tools(tools, "parameters")
    check_pairs(each.get("tool_call_id") or [call["id"] for call in each.get("tool_calls", ())] for each in messages)
    calls, thought = decide(tools, messages[-1]["role"] == "tool")
    listed = [{"id": each, "type": "function", "function": {"name": name, "arguments": "{}"}} for each, name in calls]
    message = {"role": "assistant", "content": None if calls else "Done.", "tool_calls": listed or None}
    if provider == "gemini" and calls:
        listed[0]["extra_content"] = {"google": {"thought_signature": thought}}
    if provider == "deepseek":
        message["reasoning_content"] = thought
    choice = {"index": 0, "finish_reason": "tool_calls" if calls else "stop", "message": message}
    usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12}
    answer = {"id": "a", "object": "chat.completion", "created": 0, "model": "m", "choices": [choice], "usage": usage}
    return openai.types.chat.ChatCompletion.model_validate(answer).to_dict()


def responses(provider, body):
    fits(openai.types.responses.response_create_params.ResponseCreateParamsNonStreaming, body)
    tools, events, thought = body.get("tools", []), [], None
    check_tools(tools, "parameters")
    for item in body["input"]:
        if item["type"] == "function_call":
            check_thought(provider, item["call_id"], thought, True)
            events += [] if events and isinstance(events[-1], list) else [[]]
            events[-1].append(item["call_id"])
        else:
            thought = item.get("encrypted_content")
            events.append(item.get("call_id"))
    check_pairs(events)
    calls, thought = decide(tools, body["input"][-1]["type"] == "function_call_output")
    text = {"type": "output_text", "text": "Done.", "annotations": []}
    said = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [text]}
    made = [{"type": "function_call", "call_id": each, "name": name, "arguments": "{}"} for each, name in calls]
    output = [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": thought}, *(made or [said])]
    about = {"id": "a", "object": "response", "created_at": 0, "model": "m", "status": "completed", "output": output}
    options = {"parallel_tool_calls": True, "tool_choice": "auto", "tools": tools}
    return openai.types.responses.Response.model_validate({**about, **options}).to_dict()


def messages_api(provider, body):
    need("temperature" not in body, "`temperature` is deprecated for this model.")
    fits(anthropic.types.message_create_params.MessageCreateParamsNonStreaming, body)
    check_tools(body.get("tools", []), "input_schema")
    need(body["messages"][-1]["role"] == "user", "This model does not support assistant message prefill.")
    events = []
    for blocks in (each["content"] for each in body["messages"]):
        need(all(block["text"].strip() for block in blocks if block["type"] == "text"), "Text blocks must be non-empty")
        ids = [block["id"] for block in blocks if block["type"] == "tool_use"]
        events += [ids] if ids else [block.get("tool_use_id") for block in blocks]
        for call_id in ids:
            check_thought(provider, call_id, blocks[0].get("signature"), True)
    check_pairs(events)
    calls, thought = decide(body.get("tools", []), isinstance(events[-1], str))
    made = [{"type": "tool_use", "id": each, "name": name, "input": {}} for each, name in calls]
    content = [
        {"type": "thinking", "thinking": "", "signature": thought},
        *(made or [{"type": "text", "text": "Done."}]),
    ]
    about = {"id": "a", "type": "message", "role": "assistant", "model": "m", "content": content}
    usage = {"input_tokens": 10, "output_tokens": 2}
    return anthropic.types.Message.model_validate({**about, "usage": usage}).to_dict()


def parsed(kind, values):
    return pydantic.TypeAdapter(list[kind]).validate_python(values)


def joined_chat(events):
    state = ChatCompletionStreamState()
    for chunk in parsed(openai.types.chat.ChatCompletionChunk, events):
        state.handle_chunk(chunk)
    return state.current_completion_snapshot


def joined_responses(events):
    state = ResponseStreamState(input_tools=[], text_format=openai.omit)
    for event in parsed(openai.types.responses.ResponseStreamEvent, events):
        handled = state.handle_event(event)
    return handled[-1].response


def joined_anthropic(events):
    message, buffers = None, {}
    for event in parsed(anthropic.types.RawMessageStreamEvent, [each for each in events if each["type"] != "ping"]):
        message = accumulate_event(event=event, current_snapshot=message, json_bufs=buffers)
    return message


# For a stream, the response that the vendor's own types and accumulator make of it.
JOINS = {"/join/openai": joined_chat, "/join/openai-responses": joined_responses, "/join/anthropic": joined_anthropic}
ROUTES = {
    r"/(openai)/v1/responses": responses,
    r"/(anthropic)/v1/messages": messages_api,
    r"/(azure)/openai/deployments/[\w.-]+/chat/completions\?api-version=[\w-]+": chat,
    r"/(gemini)/v1beta/openai/chat/completions": chat,
    r"/(groq)/openai/v1/chat/completions": chat,
    r"/(openrouter)/api/v1/chat/completions": chat,
    r"/(openai|mistral|deepseek|ollama|vllm)/v1/chat/completions": chat,
}


def answer(path, headers, body):
    if path in JOINS:
        return JOINS[path](body).to_dict(mode="json", warnings=False)
    found, serve = next((found, each) for route, each in ROUTES.items() if (found := re.fullmatch(route, path)))
    name = {"azure": "api-key", "anthropic": "x-api-key"}.get(found[1], "Authorization")
    has_key = headers.get(name) == (f"Bearer {KEY}" if name == "Authorization" else KEY)
    need(has_key or found[1] in ("ollama", "vllm"), "Incorrect API key provided", UnauthorizedError)
    return serve(found[1], body)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            self.reply(200, answer(self.path, self.headers, body))
        except Exception as error:
            counts["refused"] += 1
            self.reply(getattr(error, "status", 400), {"error": {"message": str(error) or repr(error)}})

    def do_GET(self):
        self.reply(200, dict(counts))
        counts.clear()

    def reply(self, status, body):
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        print(server.server_port, flush=True)
        server.serve_forever()
