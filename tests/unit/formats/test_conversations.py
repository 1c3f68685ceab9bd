"""Whatever is read as a reply is also read as a log, and as a case's `messages`."""

import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sturdy_action.conversation import Conversation, ToolCall, Turn
from sturdy_action.files import DiskTree
from sturdy_action.formats import read_history, read_reply
from sturdy_action.model import Usage
from sturdy_action.suite import load_files
from tests.support.cases import must_answer, suite

from . import logs
from .logs import ASKED, CALLS, DONE, LOGS, SYSTEM, UNMARKED, WAIT, WITH_TOKENS, part, request, response, said, text

USER = said("user", ASKED)
OPENING = Conversation((Turn("user", ASKED),))
every_log = pytest.mark.parametrize("name", LOGS)


def outline(conversation):
    """Without ids, which some formats lack. A result is shown with the arguments of the call that it is tied to."""
    return [
        (each.name, each.arguments, each.result, each.failed)
        if isinstance(each, ToolCall)
        else (each.role, each.text, [(call.name, call.arguments) for call in each.calls])
        for each in conversation.in_order()
    ]


def expected(*, is_marked):
    return [
        ("system", SYSTEM, []),
        ("user", ASKED, []),
        ("assistant", WAIT, [("wind", arguments) for _, arguments, _, _ in CALLS]),
        *(("wind", arguments, json.dumps(result), failed and is_marked) for _, arguments, result, failed in CALLS),
        ("assistant", DONE, []),
    ]


def loaded(folder, messages):
    (folder / "cases.json").write_text(json.dumps(suite({**must_answer("a"), "messages": messages}), indent=1))
    return load_files(DiskTree(folder), ["cases.json"])


@every_log
def test_a_log_gives_the_same_messages_in_every_format(name):
    before = copy.deepcopy(LOGS[name])

    history = read_history(LOGS[name])

    assert outline(history.conversation) == expected(is_marked=name not in UNMARKED)
    assert history.left_out == history.mismatches == ()
    assert LOGS[name] == before


@pytest.mark.parametrize(
    "items",
    [
        logs.chat_responses(),
        [{"messages": logs.chat()}],
        [*logs.chat()[:2], {"object": "response", "status": "completed", "output": logs.responses()[2:]}],
    ],
)
def test_a_log_may_hold_whole_responses(items):
    assert outline(read_history(items).conversation) == expected(is_marked=False)


@every_log
def test_a_log_may_be_pasted_into_a_case(name, tmp_path):
    pasted = loaded(tmp_path, LOGS[name])

    assert pasted.problems == ()
    messages = pasted.cases[0].opening.conversation
    assert outline(messages) == expected(is_marked=name not in UNMARKED)
    # A results file holds the case in our own spelling.
    written = messages.written()
    assert loaded(tmp_path, written).cases[0].opening.conversation.written() == written


@every_log
def test_a_log_is_a_reply(name):
    reply = read_reply(LOGS[name], OPENING).as_a_whole_run()

    assert (reply.failure, reply.text) == (None, f"{WAIT}\n{DONE}")
    assert [(call.arguments, call.result, call.failed) for call in reply.calls] == [
        (arguments, json.dumps(result), failed and name not in UNMARKED) for _, arguments, result, failed in CALLS
    ]


@pytest.mark.parametrize("name", WITH_TOKENS)
def test_tokens_are_summed_over_the_turns_that_the_agent_added(name):
    turns = read_history(LOGS[name]).conversation.turns

    assert read_reply(LOGS[name], Conversation(turns[:2])).usage == Usage(18, 8)
    assert read_reply({"messages": LOGS[name]}, Conversation(turns[:-1])).usage == Usage(9, 4)


def test_an_adk_session_is_read_as_its_events():
    session = {"id": "s", "state": {"last": {"name": "wind", "input": "Mirren"}}, "events": logs.adk()}

    assert read_reply(session) == read_reply(logs.adk())
    assert read_history([session]).conversation == read_history(logs.adk()).conversation


def test_an_adk_stream_that_stops_early_is_an_error():
    assert read_reply(logs.adk()[:-1]).failure.cause == "unknown_format"
    assert "`partial`" in read_history(logs.adk()[:-1]).mismatches[0].text


def test_pydantic_ais_retries_and_structured_answer():
    def calls(name, **arguments):
        return response(part("tool-call", tool_name=name, tool_call_id="c", args=json.dumps(arguments)))

    def back(kind, name):
        return request(part(kind, "No", tool_name=name, tool_call_id="c"))

    reply = read_reply(
        [
            *(calls("wind", lake=5), back("retry-prompt", "wind")),
            *(response(part("text", "Calm")), back("retry-prompt", None)),
            *(calls("final_result", wind=5), back("retry-prompt", "final_result")),
            *(calls("final_result", wind="calm"), back("tool-return", "final_result")),
        ]
    )

    assert [(call.name, call.result, call.failed) for call in reply.calls] == [("wind", "No", True)]
    assert reply.as_a_whole_run().text == '{"wind": "calm"}'


IMAGE = {"type": "image", "source": {"type": "base64", "data": "AA=="}}
PICTURE = {"kind": "image-url", "url": "https://example.com/a.png", "media_type": "image/png"}
SEARCH = {"tool_name": "web_search", "tool_call_id": "s"}


@pytest.mark.parametrize(
    ("item", "phrase"),
    [
        (said("user", [text("See"), IMAGE]), "the `image` block"),
        (said("user", [{"type": "image_url", "image_url": {"url": "a.png"}}]), "the `image_url` block"),
        (said("user", [{"type": "input_file", "file_id": "f"}]), "the `input_file` block"),
        (said("user", "See", images=["AA=="]), "the `images`"),
        ({"role": "user", "parts": [{"inlineData": {"data": "AA=="}}]}, "the `inlineData` block"),
        ({"role": "user", "parts": [{"type": "blob", "content": "AA=="}]}, "the `blob` block"),
        (said("user", [{"document": {"format": "pdf"}}]), "the `document` block"),
        (request(part("user-prompt", ["See", PICTURE])), "the `image-url` block"),
        (request(part("tool-return", ["See", PICTURE], tool_name="wind")), "the `image-url` block"),
        (said("user", [{"type": "tool_result", "content": [text("See"), IMAGE]}]), "the `image` block"),
        (said("assistant", [{"type": "file", "mediaType": "image/png"}]), "the `file` block"),
        ({"type": "compaction", "encrypted_content": "x"}, "the `compaction` block"),
        ({"type": "web_search_call", "id": "s"}, "the provider's own call of `web_search`"),
        (
            response(part("builtin-tool-call", **SEARCH), part("builtin-tool-return", "A lake", **SEARCH)),
            "the provider's own call of `web_search`",
        ),
    ],
)
def test_nothing_is_dropped_without_a_word(item, phrase, tmp_path):
    history = read_history([USER, item])

    assert [(each.index, each.text) for each in history.left_out] == [(1, phrase)]
    assert history.mismatches == ()
    (problem,) = loaded(tmp_path, [USER, item]).problems
    assert problem.message.startswith(f"message 2: {phrase} cannot be handed to an agent.")


@pytest.mark.parametrize(
    "data",
    [
        [{"id": 1, "text": "A note"}],
        [{"type": "file", "name": "a.txt", "url": "https://example.com/a.txt"}],
        {"type": "price", "value": 5},
        [{"type": "search_result", "title": "Mirren"}, {"type": "exam_result", "grade": "A"}],
    ],
)
def test_a_tools_own_data_stays_whole(data):
    for result in (said("tool", data, tool_call_id="a"), request(part("tool-return", data, tool_name="wind"))):
        history = read_history([result])

        assert json.loads(history.conversation.turns[0].calls[0].result) == data
        assert history.left_out == ()


def test_a_repeated_id_is_tied_to_the_latest_call():
    def asks(name):
        return said("assistant", None, tool_calls=[{"id": "same", "name": name}])

    messages = read_history([asks("lost"), USER, asks("wind"), said("tool", "calm", tool_call_id="same")]).conversation

    assert [(call.name, call.result) for call in messages.calls] == [("lost", None), ("wind", "calm")]


def test_the_old_function_role_is_a_tools_result(tmp_path):
    asks = said("assistant", None, function_call={"name": "wind", "arguments": "{}"})

    (case,) = loaded(tmp_path, [USER, asks, said("function", "calm", name="wind")]).cases

    assert outline(case.opening.conversation)[1:] == [("assistant", "", [("wind", {})]), ("wind", {}, "calm", False)]


def tool_use(**keys):
    return said("assistant", [{"type": "tool_use", "id": "a", **keys}])


@pytest.mark.parametrize(
    ("message", "error"),
    [
        ({"role": "user", "contnet": "Hi"}, "Did you mean `content`?"),
        ({"rol": "user", "content": "Hi"}, "Did you mean `role`?"),
        (said("usr", "Hi"), "Did you mean `user`?"),
        (said("assistant", "Hi", tool_call=[{"name": "wind"}]), "Did you mean `tool_calls`?"),
        (said("assistant", "Hi", tool_calls=[{"name": "wind", "argumnets": {}}]), "unknown key `argumnets`"),
        (said("assistant", "Hi", id="m", tool_calls=[{"name": "wind", "argumnets": {}}]), "Did you mean `arguments`?"),
        (said("user", "Hi", there=None), "a comma ends the text"),
        (said("user", "Hi", expected={}), "unknown key `expected`"),
        (said("user", {"Note": "Hi"}), "Quote text that holds"),
        ({"type": "human", "contnet": "Hi"}, "Did you mean `content`?"),
        ({"type": "human", "content": "Hi", "how are you?": None}, "a comma ends the text"),
        ({"type": "ai", "content": "", "tool_cals": [{"name": "wind"}]}, "Did you mean `tool_calls`?"),
        ({"type": "humna", "content": "Hi"}, 'the type "humna" is unknown'),
        ({"role": "modle", "parts": [{"text": "Hi"}]}, 'the role "modle" is unknown'),
        ({"role": "user", "parts": [{"txet": "Hi"}]}, "unknown block"),
        (said("user", [{"type": "text", "txet": "Hi"}]), "has no `text`"),
        (tool_use(name="wind", inptu={"lake": "Mirren"}), "Did you mean `input`?"),
        (tool_use(name="wind", input='{"lake":'), "is broken"),
        (tool_use(input={}), "it has no name"),
        ({**tool_use(name="wind"), "role": "user"}, "only an `assistant` message"),
    ],
)
def test_a_slip_in_a_cases_message_is_an_error_with_its_line(message, error, tmp_path):
    result = loaded(tmp_path, [USER, message])

    lines = (tmp_path / "cases.json").read_text().splitlines()
    after_the_first = next(number for number, line in enumerate(lines, 1) if ASKED in line)
    assert result.cases == ()
    assert [problem.line > after_the_first for problem in result.problems if error in problem.message] == [True]


def test_our_own_spelling_is_kept_as_it_is_written(tmp_path):
    messages = [said("user", 5), said("assistant", "<think>Hm</think>"), said("assistant", [text("One"), text("two")])]

    (case,) = loaded(tmp_path, [*messages, said("tool", [IMAGE], _note="Mine")]).cases

    assert [text for _, text in case.opening.conversation.said()] == [
        "5",
        "<think>Hm</think>",
        "One\ntwo",
        json.dumps([IMAGE]),
    ]


def places_in(value):
    for key, child in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield value, key
        yield from places_in(child)


ODD_VALUES = [None, True, 5, "", "tool", [], [None], [[]], [{}], {}, {"type": {}}, {"parts": 5}, [{"type": []}], USER]


@settings(max_examples=400, deadline=None, derandomize=True)
@given(st.sampled_from(list(LOGS)), st.data())
def test_a_damaged_log_never_raises(name, data):
    items = json.loads(json.dumps(LOGS[name]))
    for _ in range(data.draw(st.integers(1, 3))):
        holder, key = data.draw(st.sampled_from(list(places_in(items))))
        holder[key] = copy.deepcopy(data.draw(st.sampled_from(ODD_VALUES)))

    history = read_history(items)

    assert len(history.origins) == len(history.conversation.turns)
    assert all(isinstance(text, str) for _, text in history.conversation.said())
    assert isinstance(read_reply(items, OPENING).text, str)


def test_a_result_keeps_its_place_when_the_providers_own_call_before_it_is_left_out():
    items = [
        {"role": "user", "content": "Where is it?"},
        {"role": "assistant", "tool_calls": [{"id": "1", "name": "lookup", "arguments": {}}]},
        {"role": "user", "content": "Hurry."},
        {"type": "web_search_call", "id": "w"},
        {"role": "tool", "tool_call_id": "1", "content": "Sent"},
        {"role": "assistant", "content": "It is on its way."},
    ]

    said = list(read_history(items).conversation.said())

    assert said[-2:] == [("tool", "Sent"), ("assistant", "It is on its way.")]
