"""What is written in a format is read back the same."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from sturdy_action.conversation import Conversation, ToolCall, Turn
from sturdy_action.formats import (
    APIS,
    MODEL_APIS,
    read_answer,
    read_history,
    read_messages,
    read_reply,
    read_request,
    reply_entry,
)
from sturdy_action.model import Failure, Request, Transcript, Usage

quickly = settings(max_examples=60, deadline=None, derandomize=True)
# Anthropic refuses a blank block, and a reader trims the user's words.
words = st.text(min_size=1, max_size=20).map(str.strip).filter(bool)
# Keys and texts that the readers know must be data like any other.
keys = st.sampled_from(["type", "text", "content", "name", "error", "role", "parts", "tool_calls", "output"]) | st.text(
    max_size=5
)
values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**53), 2**53) | st.floats(-1e9, 1e9) | keys,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=2),
    max_leaves=4,
)
calls = st.builds(
    ToolCall,
    name=st.sampled_from(["wind", "rent_kayak", "get_result"]),
    arguments=st.dictionaries(keys, values, max_size=3),
    result=st.text(max_size=20) | values.map(json.dumps),
    failed=st.booleans(),
)


@st.composite
def transcripts(draw):
    """Rounds of calls and an answer, with the user's words between two answers."""
    turns = []
    for step in range(draw(st.integers(1, 3))):
        turns += [Turn("user", draw(words))] if step else []
        for made in draw(st.lists(st.lists(calls, min_size=1, max_size=3), max_size=2)):
            numbered = tuple(replace(call, id=f"c{len(turns)}_{number}") for number, call in enumerate(made))
            turns.append(Turn("assistant", draw(st.just("") | words), numbered))
        turns.append(Turn("assistant", draw(words)))
    return Transcript(tuple(turns))


def with_calls(transcript, **changes):
    turns = (replace(turn, calls=tuple(replace(call, **changes) for call in turn.calls)) for turn in transcript.turns)
    return Transcript(tuple(turns))


def sent(value):
    return json.loads(json.dumps(value))


@pytest.mark.parametrize("api", APIS)
@quickly
@given(transcript=transcripts(), system=words, asked=words)
def test_a_transcript_written_for_an_api_is_read_back(api, transcript, system, asked):
    if api != "anthropic":  # the others cannot say that a call failed
        transcript = with_calls(transcript, failed=False)
    opening = Conversation((Turn("system", system), Turn("user", asked)))
    messages = Conversation(opening.turns + transcript.turns)
    body = sent(APIS[api].write_request(Request("case", messages, [])))
    items = [{"role": "system", "content": body["system"]}] if "system" in body else []
    items += body.get("messages") or body["input"]

    assert read_reply(items, opening) == transcript
    history, mismatches = read_history(items), []
    assert history.conversation == read_messages(items, mismatches) == messages
    assert (history.left_out, history.mismatches, mismatches) == ((), (), [])


every_api = pytest.mark.parametrize("api", MODEL_APIS, ids=lambda api: type(api).__name__)
SCHEMA = {"type": "object", "properties": {"lake": {"type": "string"}}, "required": ["lake"]}
tools = st.lists(
    st.fixed_dictionaries(
        {"name": st.sampled_from(["wind", "tide"]), "description": words, "parameters": st.just(SCHEMA)}
    ),
    unique_by=lambda tool: tool["name"],
    max_size=2,
)
CUT_OFF = Failure("truncated", "the token limit cut the reply off before any content")


@st.composite
def replies(draw):
    """One turn of a model, or none because the token limit came first."""
    made = tuple(
        ToolCall(call.name, call.arguments, f"c{n}") for n, call in enumerate(draw(st.lists(calls, max_size=3)))
    )
    text = draw(st.just("") | words)
    usage = draw(st.none() | st.builds(Usage, st.integers(1, 9999), st.integers(0, 9999)))
    measured = Transcript(usage=usage, model=draw(st.sampled_from(["", "heron-1"])))
    if text or made:
        return replace(measured, turns=(Turn("assistant", text, made),))
    return replace(measured, failure=draw(st.sampled_from([None, CUT_OFF])))


def without_native(conversation):
    return replace(conversation, turns=tuple(replace(turn, native=()) for turn in conversation.turns))


@every_api
@quickly
@given(transcript=transcripts(), system=words, asked=words, tools=tools)
def test_a_request_is_read_back_and_written_again(api, transcript, system, asked, tools):
    if api.name in ("openai", "openai-responses"):  # they cannot say that a call failed
        transcript = with_calls(transcript, failed=False)
    conversation = Conversation((Turn("system", system), Turn("user", asked), *transcript.turns))
    body = sent(api.write_request(Request("", conversation, tools)))

    request = read_request(api, body)

    assert (without_native(request.conversation), request.tools) == (conversation, tools)
    assert [bool(turn.native) for turn in request.conversation.turns] == [
        turn.role == "assistant" for turn in conversation.turns
    ]
    assert api.write_request(request) == body


@every_api
@quickly
@given(reply=replies())
def test_a_response_is_read_back_and_written_again(api, reply):
    response = sent(api.write(reply))

    read = read_answer(api, response)

    assert without_native(read) == reply
    assert read_answer(api, sent(api.write(read))) == read


@every_api
@quickly
@given(reply=replies())
def test_a_response_is_split_and_joined_again(api, reply):
    response = sent(api.write(reply))

    stream = sent(api.split(response))

    assert api.join(stream) == response
    assert read_reply(stream) == reply


@quickly
@given(transcripts())
def test_a_recorded_transcript_is_read_back(transcript):
    assert read_reply(sent(reply_entry(transcript, with_turns=True))) == with_calls(transcript, id=None)
