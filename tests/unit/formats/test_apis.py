"""Realistic streams and requests of each model API lose nothing, and odd ones never pass by accident."""

import copy

import pytest
from msgspec.structs import replace

from sturdy_action.conversation import Conversation, ToolCall, Turn
from sturdy_action.formats import APIS, MODEL_APIS, UnknownShapeError, read_answer, read_reply, read_request
from sturdy_action.model import Request, Usage, failed, one_turn
from tests.unit.formats.streams import (
    ARGUMENTS,
    PIECES,
    SAID,
    STREAMS,
    TOOL_USE,
    anthropic_stream,
    block,
    candidate,
    chunk,
    json_delta,
    partial,
)

BY_NAME = {type(api).__name__: api for api in MODEL_APIS}
every_api = pytest.mark.parametrize("name", BY_NAME)


def test_an_endpoint_speaks_only_these():
    assert list(APIS) == ["openai", "openai-responses", "anthropic", "http"]


@every_api
def test_a_stream_joins_into_the_unstreamed_response(name):
    api = BY_NAME[name]
    stream, response = copy.deepcopy(STREAMS[name])

    assert api.join(stream) == api.join(api.split(response)) == response
    assert (stream, response) == STREAMS[name]
    reply = read_reply(stream)
    assert reply == read_reply(response)
    assert (reply.text, reply.calls[-1].arguments) == (SAID, ARGUMENTS)
    assert (reply.usage, reply.model) == (Usage(25, 40), "heron-1")


@every_api
def test_a_models_turn_goes_back_unchanged_with_its_reasoning(name):
    api = BY_NAME[name]
    reply = read_answer(api, STREAMS[name][1])
    (turn,) = reply.turns
    answered = replace(turn, calls=(replace(turn.calls[-1], result="Calm"),))
    request = Request("", Conversation((Turn("user", "Can we sail?"), answered)), [])

    body = api.write_request(request)

    assert "c2ln" in str(body)
    assert read_request(api, body) == request
    assert read_answer(api, api.write(reply)) == reply


@pytest.mark.parametrize(
    ("name", "body"),
    [
        (
            "OpenAiChat",
            {"messages": [{"role": "developer", "content": "Be brief."}, {"role": "user", "content": "Hi"}]},
        ),
        ("OpenAiResponses", {"instructions": "Be brief.", "input": "Hi", "tools": [{"type": "web_search"}]}),
        (
            "Anthropic",
            {"system": [{"type": "text", "text": "Be brief."}], "messages": [{"role": "user", "content": "Hi"}]},
        ),
        (
            "Gemini",
            {"system_instruction": {"parts": [{"text": "Be brief."}]}, "contents": [{"parts": [{"text": "Hi"}]}]},
        ),
    ],
)
def test_a_request_as_an_sdk_spells_it(name, body):
    expected = Conversation((Turn("system", "Be brief."), Turn("user", "Hi")))

    assert read_request(BY_NAME[name], body) == Request("", expected, [])


def test_a_turn_of_only_reasoning_is_kept():
    api, thought = BY_NAME["OpenAiResponses"], {"type": "reasoning", "id": "r", "encrypted_content": "c2ln"}
    asked = {"type": "message", "role": "user", "content": "Hi"}

    request = read_request(api, {"input": [asked, thought, asked]})

    assert api.write_request(request)["input"] == [asked, thought, asked]


@pytest.mark.parametrize(
    "body", [{"input": [{"type": "item_reference", "id": "m"}]}, {"input": 5}, {"input": "Hi", "tools": [5]}]
)
def test_a_request_that_cannot_be_read_whole_is_refused(body):
    with pytest.raises(UnknownShapeError):
        read_request(BY_NAME["OpenAiResponses"], body)


@every_api
@pytest.mark.parametrize(
    "reply",
    [
        failed("timeout", "Too slow"),
        one_turn("", ToolCall("wind", {}, malformed="the token limit cut it off")),
        one_turn("", ToolCall("web_search", {}, hosted=True)),
    ],
)
def test_a_broken_reply_is_never_written_as_a_sound_one(name, reply):
    with pytest.raises(ValueError, match="cannot be written"):
        BY_NAME[name].write(reply)


@pytest.mark.parametrize(
    "stream",
    [
        anthropic_stream(*block(0, TOOL_USE, json_delta(PIECES[0])))[:-3],
        anthropic_stream(*block(0, TOOL_USE, *map(json_delta, PIECES)), reason="max_tokens"),
        anthropic_stream(*block(0, TOOL_USE, incomplete=True), reason="refusal"),
        [chunk(tool_calls=[{"index": 0, "function": {"name": "wind", "arguments": PIECES[0]}}])],
        [chunk(tool_calls=[{"index": 0, "name": "wind", "arguments": piece}]) for piece in PIECES],
        [candidate({"functionCall": {"name": "wind", "willContinue": True}}), candidate(partial("Mir"))],
    ],
)
def test_a_call_that_was_not_streamed_whole_is_malformed(stream):
    assert [bool(call.malformed) for call in read_reply(stream).calls] == [True]


@pytest.mark.parametrize("name", ["OpenAiChat", "Anthropic", "Gemini"])
def test_a_stream_cut_anywhere_has_no_call_with_half_its_arguments(name):
    stream = STREAMS[name][0]
    for end in range(1, len(stream)):
        sound = [call for call in read_reply(stream[:end]).calls if not (call.malformed or call.hosted)]
        assert all(call.arguments in ({}, ARGUMENTS) for call in sound), end


def test_a_responses_stream_without_its_closing_event_is_an_error():
    stream = STREAMS["OpenAiResponses"][0]

    assert all(read_reply(stream[:end]).failure for end in range(1, len(stream)))


def words(text):
    return {"type": "text", "text": text}


def thought(text):
    return {"type": "thinking", "thinking": [words(text)]}


def test_parts_in_a_delta_are_joined_like_text():
    contents = ["", [thought("Hours ")], [thought("first."), words("It opens")], " at 3.", words("30.")]
    ollama = [{"done": False, "message": {"content": each}} for each in contents] + [{"done": True}]
    stream = [chunk(content=each) for each in contents]

    joined = BY_NAME["OpenAiChat"].join(stream)["choices"][0]["message"]["content"]

    assert joined == [thought("Hours first."), words(SAID)]
    assert read_reply(stream).text == read_reply(ollama).text == SAID


def test_a_part_in_a_delta_hides_no_call():
    call = {"name": "wind", "arguments": ARGUMENTS}

    assert len(read_reply([chunk(content=[{"type": "tool_call", **call}])] * 2).calls) == 2
    hidden = [chunk(content=[{**words("A"), "extra": call}]), chunk(content=[{**words("B"), "extra": "x"}])]
    assert read_reply(hidden).failure.cause == "unknown_format"


@pytest.mark.parametrize(
    "part",
    [
        {"type": "tool_call", "tool_call": {"id": "c1", "function": {"name": "wind", "arguments": ARGUMENTS}}},
        {"type": "tool_use", "tool_use": {"id": "c1", "name": "wind", "input": ARGUMENTS}},
        {"type": "tool_use", "id": "c1", "name": "wind", "tool_use": {"input": ARGUMENTS}},
        {"type": "tool-call", "toolCall": {"toolCallId": "c1", "toolName": "wind", "input": ARGUMENTS}},
        {"type": "function_call", "function_call": {"id": "c1", "function": {"name": "wind", "args": ARGUMENTS}}},
    ],
)
def test_a_call_and_its_result_under_a_key_named_like_their_type(part):
    result = {"type": "tool_result", "tool_result": {"tool_use_id": "c1", "content": "Closed", "is_error": True}}

    reply = read_reply([{"role": "assistant", "content": [part]}, {"role": "user", "content": [result]}])

    assert reply.calls == (ToolCall("wind", ARGUMENTS, "c1", "Closed", failed=True),)


def test_a_bedrock_stream_has_its_tokens():
    stream = [{"messageStart": {}}, {"metadata": {"usage": {"inputTokens": 9, "outputTokens": 4}}}]

    assert read_reply(stream).usage == Usage(9, 4)
