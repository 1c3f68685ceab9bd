"""A trial's exchanges, into a recording and back."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sturdy_action.core import compact_json
from sturdy_action.formats import events_in
from sturdy_action.model import EVENT_STREAM, Exchange, ReplayNeeds
from sturdy_action.store import exchanges_in, replay_fields

KEYS = st.sampled_from("messages input tools system content role a $shared $earlier $text $object".split())
TEXTS = st.sampled_from(
    ["", "system", "user", "é\u2028\r\n", "A line of some length, which repeats.\n" * 30, "x" * 1200]
)
VALUES = st.recursive(
    st.none() | st.sampled_from([0, 1, 1.0, True, False]) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=12,
)
OBJECTS = st.dictionaries(KEYS, VALUES, max_size=3)


def stored(exchanges):
    shared = {}
    entry = replay_fields(exchanges, ReplayNeeds(), shared, "")
    return json.loads(json.dumps([entry, shared]))


def asking(body, answer=None):
    return Exchange("POST responses", compact_json(body), answer=compact_json(answer))


@given(st.lists(st.tuples(VALUES, VALUES), max_size=4))
def test_any_json_comes_back_as_it_was(pairs):
    exchanges = [asking(*pair) for pair in pairs]

    assert exchanges_in(*stored(exchanges)) == exchanges
    with_sorted_keys = exchanges_in(*json.loads(json.dumps(stored(exchanges), sort_keys=True)))
    assert [[each.body, json.loads(each.answer)] for each in with_sorted_keys] == list(map(list, pairs))


@given(st.lists(OBJECTS, min_size=1, max_size=4), st.data())
def test_so_do_conversations_that_repeat_drop_and_reorder_messages(messages, data):
    picks = data.draw(st.lists(st.lists(st.sampled_from(messages), max_size=6), max_size=5))
    exchanges = [asking({"messages": each}) for each in picks]

    assert exchanges_in(*stored(exchanges)) == exchanges


@given(st.lists(st.tuples(st.sampled_from(["message", "delta"]), OBJECTS | st.just("[DONE]")), max_size=5))
def test_so_does_each_event_of_a_stream(events):
    lines = (f"event: {name}\ndata: {data if data == '[DONE]' else json.dumps(data)}\n\n" for name, data in events)
    stream = Exchange("POST messages", b"{}", media_type=EVENT_STREAM, answer="".join(lines).encode())

    [back] = exchanges_in(*stored([stream]))

    assert json.dumps(events_in(back.answer), sort_keys=True) == json.dumps(events, sort_keys=True)


def history(turns):
    return [{"role": "user", "content": f"This is what was said in turn {turn} of the talk."} for turn in range(turns)]


@pytest.mark.long
@pytest.mark.parametrize(
    "request_at",
    [
        lambda turn: {"messages": history(turn)},
        lambda turn: {"input": history(turn)[-20:]},
        lambda turn: {"messages": history(turn) if turn % 2 else [{"role": "user", "content": f"Aside {turn}"}]},
        lambda turn: {"messages": [{"role": "user", "content": "\n".join(map(str, history(turn))) + "\nGo on."}]},
        lambda turn: {"prompt": json.dumps(history(turn))},
        lambda turn: {"messages": [item for each in history(turn) for item in (each, {"content": "Please do go on."})]},
        lambda turn: {"instructions": "\n".join(map(str, history(turn)))},
    ],
    ids=[
        "messages",
        "a window",
        "a second agent",
        "one text",
        "one line",
        "a message that repeats",
        "a prompt that grows",
    ],
)
def test_a_recording_grows_in_step_with_the_conversation(request_at):
    short, long = (len(json.dumps(stored([asking(request_at(n)) for n in range(turns)]))) for turns in (100, 400))

    assert long < 5 * short
