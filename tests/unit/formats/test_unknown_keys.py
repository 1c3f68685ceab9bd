"""A key that says nothing about the conversation never changes how it is read."""

import copy

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from sturdy_action.conversation import Conversation, Turn
from sturdy_action.formats import read_history, read_messages, read_reply
from tests.support.project import ROOT

from .logs import LOGS, said

PINNED = yaml.safe_load((ROOT / "tests/pinned/histories.yaml").read_bytes())
HISTORIES = {**LOGS, **{case["id"]: case["messages"] for case in PINNED["cases"]}}
KEYS = {"timestamp": "2027-03-01T09:00:00Z", "id": "m-1", "metadata": {"source": "web"}, "_note": "Mine", "shard": 7}


def as_a_case(items):
    mismatches = []
    return read_messages(items, mismatches), mismatches


@pytest.mark.parametrize("name", HISTORIES)
@pytest.mark.parametrize("key", KEYS)
def test_on_any_one_message_or_on_all(name, key):
    items = HISTORIES[name]
    # An item without a role may be a call or a result, whose `id` is its call's.
    places = [n for n, item in enumerate(items) if key not in item and (key != "id" or "role" in item)]
    for changed in [*([place] for place in places), places]:
        marked = copy.deepcopy(items)
        for place in changed:
            marked[place] = {**marked[place], key: KEYS[key]}

        assert as_a_case(marked) == (as_a_case(items)[0], [])
        assert read_history(marked) == read_history(items)
        assert read_reply(marked).turns == read_reply(items).turns


def test_a_case_a_log_and_a_reply_tie_a_repeated_id_alike():
    def asks(name):
        return said("assistant", None, tool_calls=[{"id": "1", "name": name}])

    asked = said("user", "Where is it?")
    items = [asked, asks("lookup"), said("user", "Refund it."), asks("refund"), said("tool", "Sent", tool_call_id="1")]

    reply = read_reply(items, Conversation((Turn("user", asked["content"]),)))
    for read in (as_a_case(items)[0], read_history(items).conversation, reply):
        assert [(call.name, call.result) for call in read.calls] == [("lookup", None), ("refund", "Sent")]


WORDS = st.text() | st.sampled_from(["", " ", "<think>Hm.</think> Yes.", '{"name": "refund", "arguments": {}}'])
ROLES = st.sampled_from(["user", "assistant", "system", "developer", "tool", "model"])


@given(st.lists(st.fixed_dictionaries({"role": ROLES, "content": WORDS | st.integers() | st.none()}), max_size=5))
def test_the_shortcut_for_plain_words_reads_them_as_the_reader_does(items):
    # A third key takes a message off the shortcut.
    assert as_a_case(items) == as_a_case([{**item, "_note": "Mine"} for item in items])


def test_a_pasted_state_that_holds_bare_text_is_a_mismatch():
    _, (mismatch,) = as_a_case([{"messages": ["Hello"]}])

    assert "expected a message" in mismatch.message


def test_a_refusal_is_the_text_only_of_a_message_that_has_none():
    messages = [said("user", "Hi"), said("assistant", "Well", refusal="No"), said("assistant", None, refusal="No")]

    assert [text for _, text in as_a_case(messages)[0].said()] == ["Hi", "Well", "No"]


@pytest.mark.parametrize("name", ["wind", " ", 5, None])
@pytest.mark.parametrize("arguments", [{"lake": "Mirren"}, {}, '{"lake": 1}', [], None])
def test_a_plain_entry_is_read_like_one_with_more_keys(name, arguments):
    call = {"name": name, "arguments": arguments}

    plain = read_reply({"case_id": "a", "text": "Hi", "tool_calls": [call]})

    assert plain == read_reply({"case_id": "a", "text": "Hi", "tool_calls": [{**call, "index": 0}], "_note": "Mine"})
