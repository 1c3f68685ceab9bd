"""Responses files, from their bytes to replies and back."""

import json

import pytest
from msgspec.structs import replace

from sturdy_action.conversation import ToolCall, Turn
from sturdy_action.core import SturdyError, limits
from sturdy_action.files import DiskTree
from sturdy_action.formats import read_reply, reply_entry
from sturdy_action.model import Transcript, Usage, failed, one_turn
from sturdy_action.store import (
    Recording,
    format_entries,
    looks_like_responses,
    numbered_entries,
    parse_responses,
    read_responses,
    write_recording,
)

A = {"case_id": "a", "tool_calls": [], "text": "Hej då\u2028"}
B = {"case_id": "b", "tool_calls": [{"name": "list_events", "arguments": {"limit": 5}}]}


def as_lines(*entries):
    return "".join(json.dumps(entry, ensure_ascii=False) + "\n" for entry in entries)


def as_list(*entries):
    return "[\n" + ",\n".join(map(json.dumps, entries)) + "\n]"


def as_object(*entries):
    return '{"responses":\n' + as_list(*entries) + "}"


def replies_in(text, path="r.json"):
    recording = parse_responses(text, path)
    return {case_id: [read_reply(entry) for entry in entries] for case_id, entries in recording.entries.items()}


def problems_in(text, path="r.json"):
    with pytest.raises(SturdyError) as raised:
        parse_responses(text, path)
    return raised.value.problems


@pytest.mark.parametrize("path", ["r.json", "r.jsonl"])
@pytest.mark.parametrize("layout", [as_object, as_list, as_lines])
def test_each_layout_is_read_whatever_the_ending(layout, path):
    assert parse_responses(layout(A, B), path).entries == {"a": [A], "b": [B]}
    assert parse_responses(layout(A), path).entries == {"a": [A]}


def test_yaml():
    assert replies_in("responses:\n  - case_id: 7\n    text: Hello\n", "r.yml")["7"][0].text == "Hello"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("layout", [as_object, as_lines])
def test_files_saved_on_windows(tmp_path, layout, encoding):
    (tmp_path / "r.json").write_bytes(layout(A, B).replace("\n", "\r\n").encode(encoding))
    assert read_responses(DiskTree(tmp_path), "r.json").entries == {"a": [A], "b": [B]}


def test_trials_are_put_in_order():
    text = as_lines(*({"case_id": "a", "trial": trial, "text": str(trial)} for trial in (10, 1, 2)))
    assert [reply.text for reply in replies_in(text)["a"]] == ["1", "2", "10"]


@pytest.mark.parametrize(("layout", "line"), [(as_lines, 3), (as_list, 4), (as_object, 5)])
@pytest.mark.parametrize(
    ("first", "second"), [({}, {}), ({"trial": 1}, {"trial": 1}), ({"trial": 1}, {}), ({}, {"trial": 2})]
)
def test_a_duplicate_is_refused_with_its_line(layout, line, first, second):
    [problem] = problems_in(layout(A | first, B, A | second))
    assert (problem.file, problem.line, problem.case) == ("r.json", line, "a")
    assert "duplicate response" in problem.message


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (as_list(A, {"text": "Hi"}), 3, "`case_id`"),
        (as_list(A, "b"), 3, "`case_id`"),
        (as_list(A | {"trial": "1"}), 2, "whole number"),
        (as_list(A | {"trial": True}), 2, "whole number"),
        (as_lines(A) + '\n{"case_id": "b",\n', 3, "not valid JSON"),
        (as_lines(A) + '{"case_id": "b", "text": "x", "text": "y"}', 2, "appears twice"),
        ('{"answers": []}', 1, "not a responses file"),
        ("", 1, "empty"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(text, line, words):
    [problem] = problems_in(text)
    assert problem.line == line
    assert words in problem.message


def test_trials_are_limited():
    [problem] = problems_in(as_lines(*(A | {"trial": trial} for trial in range(limits.TRIALS + 1))))
    assert (problem.line, "limit of 1,000 trials" in problem.message) == (1001, True)


@pytest.mark.parametrize("layout", [as_object, as_lines])
@pytest.mark.parametrize("fault", ["large", "deep"])
def test_an_entry_over_a_limit_fails_only_its_own_case(layout, fault):
    notes = "x" * limits.REPLY_BYTES if fault == "large" else json.loads("[" * 150 + "]" * 150)
    replies = replies_in(layout(A | {"notes": notes}, B))
    assert replies["a"][0].failure.cause == "oversized"
    assert (replies["b"][0].failure, replies["b"][0].calls) == (None, (ToolCall("list_events", {"limit": 5}),))


@pytest.mark.parametrize(
    "extra", [{}, {"latency_ms": 9}, {"model": "m", "notes": "n", "prompt": "Hi"}, {"reply": None}]
)
def test_an_entry_without_content_is_silence(extra):
    assert read_reply({"case_id": "a", **extra}).same_as(Transcript())


@pytest.mark.parametrize("lines", [False, True])
def test_a_written_file_gives_its_replies_back(tmp_path, lines):
    call = ToolCall("list_events", {"limit": 5.0, "note": 'a "b"\n\u2028å'})
    written = [
        ("a", 1, replace(one_turn("One moment.", call), latency_ms=12.5, usage=Usage(9, 4), stamp="abc")),
        (
            "a",
            2,
            one_turn(
                "", ToolCall("list_events", '{"limit":', malformed="cut off"), ToolCall("web_search", {}, hosted=True)
            ),
        ),
        ("b", 1, failed("timeout", "no reply in 5 s")),
        ("c", 1, Transcript((Turn("assistant", "", (call,), adapted=()),))),
    ]
    entries = [{"case_id": case_id, "trial": trial, **reply_entry(reply)} for case_id, trial, reply in written]
    path = tmp_path / ("r.jsonl" if lines else "r.json")
    write_recording(path, Recording({}), {"all": entries}, {})
    replies = replies_in(path.read_text("utf-8"))
    assert list(replies) == ["a", "b", "c"]
    for case_id, trial, reply in written:
        read = replies[case_id][trial - 1]
        assert read.same_as(reply)
        assert reply_entry(read) == reply_entry(reply)


def test_timings_stand_on_another_line_than_the_reply():
    assert "".join(format_entries(numbered_entries("a", [replace(one_turn("Hi"), latency_ms=7)]))).splitlines() == [
        '{"responses": [',
        '  {"case_id": "a", "trial": 1, "latency_ms": 7,',
        '   "tool_calls": [], "text": "Hi"}',
        "]}",
    ]


@pytest.mark.parametrize(("text", "expected"), [(as_object(A), True), ('{"cases": []}', False), ("{", False)])
def test_looks_like_responses(tmp_path, text, expected):
    (tmp_path / "r.json").write_text(text)
    assert looks_like_responses(DiskTree(tmp_path), "r.json") is expected
