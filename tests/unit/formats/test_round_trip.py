"""What is written in a format is read back the same."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from sturdy_action.conversation import Conversation, ToolCall, Turn
from sturdy_action.formats import APIS, read_history, read_messages, read_reply, reply_entry
from sturdy_action.model import Request, Transcript

quickly = settings(max_examples=60, deadline=None, derandomize=True)
# Anthropic refuses a blank block, and a reader trims the user's words.
words = st.text(min_size=1, max_size=20).map(str.strip).filter(bool)
# Keys and texts that the readers know must be data like any other.
keys = st.sampled_from(["type", "text", "content", "name", "error", "role", "parts", "tool_calls"]) | st.text(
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


@quickly
@given(transcripts())
def test_a_recorded_transcript_is_read_back(transcript):
    assert read_reply(sent(reply_entry(transcript, with_turns=True))) == with_calls(transcript, id=None)
