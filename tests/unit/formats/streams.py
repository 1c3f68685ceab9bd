"""Streams as each API sends them, each with the response that the same reply gives unstreamed."""

SAID, ARGUMENTS, PIECES = "It opens at 3.30.", {"lake": "Mirren"}, ('{"lake": "Mir', 'ren"}')


def block(index, start, *deltas, **stop):
    return [
        {"type": "content_block_start", "index": index, "content_block": start},
        *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": index, **stop},
    ]


def json_delta(piece):
    return {"type": "input_json_delta", "partial_json": piece}


def anthropic_stream(*events, reason="tool_use", tokens=40):
    usage = {"input_tokens": 20, "cache_read_input_tokens": 5, "output_tokens": 1}
    closing = {"stop_reason": reason, "stop_sequence": None}
    return [
        {"type": "message_start", "message": {**MESSAGE, "content": [], "stop_reason": None, "usage": usage}},
        {"type": "ping"},
        *events,
        {"type": "message_delta", "delta": closing, "usage": {"input_tokens": None, "output_tokens": tokens}},
        {"type": "message_stop"},
    ]


MESSAGE = {"id": "msg_1", "type": "message", "role": "assistant", "model": "heron-1", "stop_sequence": None}
REDACTED = {"type": "redacted_thinking", "data": "b3BhcXVl"}
SEARCH = {"type": "server_tool_use", "id": "srv_1", "name": "web_search", "input": {}}
FOUND = {"type": "web_search_tool_result", "tool_use_id": "srv_1", "content": []}
CITATION = {"type": "web_search_result_location", "url": "u", "title": "t", "cited_text": "3", "encrypted_index": "e"}
TOOL_USE = {"type": "tool_use", "id": "c1", "name": "wind", "input": {}}
ANTHROPIC_STREAM = anthropic_stream(
    *block(
        0,
        {"type": "thinking", "thinking": "", "signature": ""},
        {"type": "thinking_delta", "thinking": "Hours "},
        {"type": "thinking_delta", "thinking": "first."},
        {"type": "signature_delta", "signature": "c2ln"},
    ),
    *block(1, REDACTED),
    *block(2, SEARCH, json_delta(""), json_delta('{"query": "hours"}')),
    *block(3, FOUND),
    *block(
        4,
        {"type": "text", "text": ""},
        {"type": "citations_delta", "citation": CITATION},
        {"type": "text_delta", "text": "It opens at 3."},
        {"type": "text_delta", "text": "30."},
    ),
    *block(5, TOOL_USE, *map(json_delta, PIECES)),
)
ANTHROPIC = {
    **MESSAGE,
    "content": [
        {"type": "thinking", "thinking": "Hours first.", "signature": "c2ln"},
        REDACTED,
        {**SEARCH, "input": {"query": "hours"}},
        FOUND,
        {"type": "text", "text": SAID, "citations": [CITATION]},
        {**TOOL_USE, "input": ARGUMENTS},
    ],
    "stop_reason": "tool_use",
    "usage": {"input_tokens": 20, "cache_read_input_tokens": 5, "output_tokens": 40},
}

COMPLETION = {"id": "chat_1", "created": 7, "model": "heron-1", "system_fingerprint": "fp"}
CHAT_USAGE = {"prompt_tokens": 25, "completion_tokens": 40, "total_tokens": 65}
SIGNED = {"id": "c1", "type": "function", "extra_content": {"google": {"thought_signature": "c2ln"}}}
DETAIL = {"type": "reasoning.text", "index": 0}
LINK = {"type": "url_citation", "url_citation": {"url": "u", "title": "t", "start_index": 0, "end_index": 2}}


def chunk(finish=None, logprobs=None, **delta):
    choice = {"index": 0, "delta": delta, "finish_reason": finish, "logprobs": logprobs}
    return {**COMPLETION, "object": "chat.completion.chunk", "choices": [choice], "usage": None}


def chances(*tokens):
    listed = [{"token": token, "logprob": -0.5, "bytes": None, "top_logprobs": []} for token in tokens]
    return {"content": listed, "refusal": None}


CHAT_STREAM = [
    chunk(role="assistant", content="", refusal=None),
    chunk(reasoning="Hours ", reasoning_details=[{**DETAIL, "text": "Hours "}]),
    chunk(reasoning="first.", reasoning_details=[{**DETAIL, "text": "first.", "signature": "c2ln"}]),
    chunk(content="It opens at 3.", logprobs=chances("It opens at 3.")),
    chunk(content="30.", logprobs=chances("30."), annotations=[LINK]),
    chunk(tool_calls=[{"index": 0, **SIGNED, "function": {"name": "wind", "arguments": ""}}]),
    *(chunk(tool_calls=[{"index": 0, "function": {"arguments": piece}}]) for piece in PIECES),
    chunk("tool_calls"),
    {**chunk(), "choices": [], "usage": CHAT_USAGE},
]
CHAT_MESSAGE = {
    "role": "assistant",
    "content": SAID,
    "refusal": None,
    "reasoning": "Hours first.",
    "reasoning_details": [{**DETAIL, "text": "Hours first.", "signature": "c2ln"}],
    "annotations": [LINK],
    "tool_calls": [{**SIGNED, "function": {"name": "wind", "arguments": "".join(PIECES)}}],
}
CHOICE = {"index": 0, "finish_reason": "tool_calls", "logprobs": chances("It opens at 3.", "30.")}
CHAT = {
    **COMPLETION,
    "object": "chat.completion",
    "choices": [{**CHOICE, "message": CHAT_MESSAGE}],
    "usage": CHAT_USAGE,
}

WORDS = {"type": "output_text", "text": SAID, "annotations": []}
OUTPUT = [
    {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2ln"},
    {"type": "message", "id": "m_1", "role": "assistant", "status": "completed", "content": [WORDS]},
    {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "wind", "arguments": "".join(PIECES)},
]
STARTED = {"id": "resp_1", "object": "response", "model": "heron-1", "status": "in_progress", "output": []}
RESPONSES = {**STARTED, "status": "completed", "output": OUTPUT, "usage": {"input_tokens": 25, "output_tokens": 40}}
RESPONSES_STREAM = [
    {"type": "response.created", "response": STARTED},
    *({"type": "response.output_item.done", "output_index": index, "item": item} for index, item in enumerate(OUTPUT)),
    {"type": "response.completed", "response": {**RESPONSES, "output": []}},
]


def candidate(*parts, usage=None, **fields):
    return {
        "candidates": [{"index": 0, "content": {"role": "model", "parts": list(parts)}, **fields}],
        "usageMetadata": {"promptTokenCount": 25, **(usage or {})},
        "modelVersion": "heron-1",
        "responseId": "r1",
    }


def partial(piece):
    return {"functionCall": {"partialArgs": [{"jsonPath": "$.lake", "stringValue": piece}], "willContinue": True}}


GEMINI_USAGE = {"candidatesTokenCount": 30, "thoughtsTokenCount": 10}
GEMINI_STREAM = [
    candidate({"text": "Hours ", "thought": True}),
    candidate({"text": "first.", "thought": True}, {"text": "It opens at 3."}),
    candidate({"text": "30."}, {"text": "", "thoughtSignature": "dGV4dA=="}),
    candidate({"functionCall": {"id": "c1", "name": "wind", "willContinue": True}, "thoughtSignature": "c2ln"}),
    candidate(partial("Mir"), partial("ren"), {"functionCall": {}}),
    candidate({"text": ""}, usage=GEMINI_USAGE, finishReason="STOP"),
]
GEMINI = candidate(
    {"text": "Hours first.", "thought": True},
    {"text": SAID, "thoughtSignature": "dGV4dA=="},
    {"functionCall": {"id": "c1", "name": "wind", "args": ARGUMENTS}, "thoughtSignature": "c2ln"},
    usage=GEMINI_USAGE,
    finishReason="STOP",
)

# By the name of the API's class.
STREAMS = {
    "OpenAiChat": (CHAT_STREAM, CHAT),
    "OpenAiResponses": (RESPONSES_STREAM, RESPONSES),
    "Anthropic": (ANTHROPIC_STREAM, ANTHROPIC),
    "Gemini": (GEMINI_STREAM, GEMINI),
}
