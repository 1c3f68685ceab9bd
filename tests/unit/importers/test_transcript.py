"""Logs that are about one decision."""

import io
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sturdy_action.checks import grade
from sturdy_action.conversation import ToolCall
from sturdy_action.core import Log, add_secret
from sturdy_action.files import DiskTree, load_document
from sturdy_action.importers import import_transcript
from sturdy_action.model import one_turn
from tests.support.cases import written
from tests.support.logs import ASK, REFUND, SCHEMA, audit_errors, calling, load, problems, run, saying


def test_a_request_body_becomes_a_case_that_expects_the_logged_call(tmp_path):
    messages = [{"role": "developer", "content": "Be brief."}, ASK, calling("refund", {"order": "007"})]
    imported = run(tmp_path, {"model": "m", "messages": messages, "tools": [{"type": "function", "function": REFUND}]})
    case = load(tmp_path, imported.text)
    assert (imported.file_name, imported.cases, case.id, case.theme) == ("log.yaml", 1, "log", "incidents")
    assert written(case)["messages"] == [{"role": "system", "content": "Be brief."}, ASK]
    assert case.tools.definitions == [REFUND]
    assert written(case)["expected"] == {
        "type": "tool_calls",
        "calls": [{"name": "refund", "arguments": {"order": "007"}}],
    }
    assert '# LOGGED: the agent called refund(order="007")' in imported.text
    assert "# DECIDE: was that right?" in imported.text
    assert imported.notes == [
        "Review `expected`: it repeats the logged calls. If they were the mistake, the draft demands it."
    ]


def test_a_draft_without_a_call_fails_the_audit_until_it_checks_the_reply(tmp_path):
    text = run(tmp_path, {"messages": [ASK, saying("No idea.")], "tools": [REFUND]}).text
    assert '# LOGGED: the agent said "No idea."' in text
    assert audit_errors(load(tmp_path, text)) == ["no-reply-check"]
    settled = text.replace("\n      type: no_call\n", "\n      type: no_call\n      text_any: [shipped]\n")
    assert audit_errors(load(tmp_path, settled)) == []


def test_the_commented_lines_work_when_uncommented(tmp_path):
    text = run(tmp_path, [ASK, calling("refund", {"order": "007"})]).text
    with_example = text.replace("# examples:", "examples:")
    head, example = with_example.split("examples:")
    with_example = f"{head}examples:{example.replace('# ', '')}"
    assert audit_errors(load(tmp_path, with_example)) == ["wrong-example"]
    before, rest = with_example.split("    # expected:\n")
    instead, rest = rest.split("    expected:\n")
    case = load(tmp_path, f"{before}    expected:\n{instead.replace('# ', '')}{rest[rest.index('    # If') :]}")
    assert audit_errors(case) == []
    assert grade(case, one_turn("", ToolCall("refund", {"order": "007"}))).cause == "forbidden_tool"


def test_anthropic_blocks_become_messages(tmp_path):
    uses = [{"type": "tool_use", "id": f"t{n}", "name": "refund", "input": {"cents": n}} for n in (1, 2, 3)]
    results = [
        {"type": "tool_result", "tool_use_id": "t2", "content": [{"type": "text", "text": "two"}]},
        {"type": "tool_result", "tool_use_id": "t1", "content": "one"},
    ]
    body = {
        "system": [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}],
        "tools": [{"name": "refund", "input_schema": SCHEMA}, {"type": "web_search_20250305", "name": "web_search"}],
        "messages": [
            ASK,
            saying([{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "On it."}, *uses[:2]]),
            {"role": "user", "content": [*results, {"type": "image", "source": {}}, {"type": "text", "text": "More."}]},
            saying(uses[2:]),
        ],
    }
    imported = run(tmp_path, body)
    case = load(tmp_path, imported.text)
    calls = [{"id": f"t{n}", "name": "refund", "arguments": {"cents": n}} for n in (1, 2)]
    assert written(case)["messages"] == [
        {"role": "system", "content": "Be brief."},
        ASK,
        {"role": "assistant", "content": "On it.", "tool_calls": calls},
        {"role": "tool", "content": "two", "tool_name": "refund", "tool_call_id": "t2"},
        {"role": "tool", "content": "one", "tool_name": "refund", "tool_call_id": "t1"},
        {"role": "user", "content": "More."},
    ]
    assert written(case)["expected"]["calls"] == [{"name": "refund", "arguments": {"cents": 3}}]
    assert imported.notes[:2] == [
        "Left out the `image` block in message 4.",
        'Left out the provider\'s own tool "web_search", which has no schema.',
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_lines_are_cut_at_the_last_turn_if_that_is_asked_for(tmp_path, encoding):
    result = {"role": "tool", "tool_call_id": "c1", "content": {"ok": True}}
    log = [ASK, calling("refund", {"order": "007"}), result, saying("Refunded."), {"role": "user", "content": "What?!"}]
    (tmp_path / "may 3.jsonl").write_bytes("\r\n".join(map(json.dumps, log)).encode(encoding))
    imported = import_transcript(DiskTree(tmp_path), "may 3.jsonl", None, None, form="last-turn")
    case = load(tmp_path, imported.text)
    assert (case.id, written(case)["expected"]) == ("may-3", {"type": "no_call"})
    assert written(case)["messages"][2:] == [{**result, "content": '{"ok": true}', "tool_name": "refund"}]
    assert '# Before that it called refund(order="007").' in imported.text
    assert "Left out 1 message after the agent's last turn." in imported.notes


def test_a_turn_logged_in_pieces_or_as_a_response_is_one_turn(tmp_path):
    response = {"choices": [{"message": calling("refund", {"cents": 5}), "finish_reason": "tool_calls"}]}
    case = load(tmp_path, run(tmp_path, {"messages": [ASK, saying("One moment.")], "response": response}).text)
    assert written(case)["messages"] == [ASK]
    assert written(case)["expected"]["calls"] == [{"name": "refund", "arguments": {"cents": 5}}]


def test_a_log_without_a_reply_says_so(tmp_path):
    imported = run(tmp_path, [ASK])
    assert "# LOGGED: no reply." in imported.text
    assert "`tools` are empty" in imported.notes[0]
    assert audit_errors(load(tmp_path, imported.text)) == ["no-reply-check"]


def test_a_blank_reply_is_the_last_turn(tmp_path):
    imported = run(tmp_path, [ASK, saying("Which one?"), ASK, saying("")])
    assert "# LOGGED: the agent made no call and said nothing." in imported.text
    assert written(load(tmp_path, imported.text))["messages"] == [ASK, saying("Which one?"), ASK]


def test_unreadable_arguments_in_the_history_are_left_out_with_a_word(tmp_path):
    imported = run(tmp_path, [ASK, calling("refund", '{"order": '), ASK, calling("refund", {})])
    assert load(tmp_path, imported.text).opening.conversation.calls[0].arguments == {}
    assert imported.notes[0] == "Left out the unreadable arguments of an earlier call to `refund`."


def test_tools_are_inferred_from_every_call(tmp_path):
    log = [ASK, calling("find", {"ids": [1], "q": "a"}), ASK, calling("find", {"q": 2, "near": None, "limit": 5})]
    imported = run(tmp_path, log)
    assert load(tmp_path, imported.text).tools.definitions[0]["parameters"]["properties"] == {
        "ids": {"type": "array", "items": {"type": "number"}},
        "q": {},
        "near": {},
        "limit": {"type": "number"},
    }
    assert "inferred from the calls" in imported.notes[0]
    assert "inferred from the calls" in imported.text


def test_a_tools_file_and_an_id_replace_the_logs(tmp_path):
    (tmp_path / "tools.yaml").write_text("- name: track\n")
    imported = run(tmp_path, {"messages": [ASK], "tools": [REFUND]}, "tools.yaml", "../007: a")
    case = load(tmp_path, imported.text)
    assert (list(case.tools.by_name), case.id, imported.file_name) == (["track"], "../007: a", "007-a.yaml")


@pytest.mark.parametrize(
    ("turn", "calls", "note"),
    [
        (
            calling("refund", {"order": 7, "cents": 5}),
            [{"name": "refund", "arguments": {"cents": 5}}],
            "`refund.order`",
        ),
        (calling("refund", '{"order": '), [{"name": "refund"}], "the arguments of `refund`"),
        (calling("made_up", {}), [{"name": "refund", "optional": True}], "made_up(), which is to none of the tools"),
    ],
)
def test_a_broken_logged_call_still_gives_a_valid_draft(tmp_path, turn, calls, note):
    imported = run(tmp_path, {"messages": [ASK, turn], "tools": [REFUND]})
    assert written(load(tmp_path, imported.text))["expected"].get("calls") == calls
    assert note in imported.notes[0]


def assert_stays_text(folder, text):
    arguments = {text: [text, {"<<": text}, [], 1e22, None]}
    last = {**calling("refund", arguments), "content": text}
    draft = run(folder, [{"role": "user", "content": text}, last]).text
    printed = io.StringIO()
    Log(printed, io.StringIO()).say(draft)
    assert printed.getvalue() == draft + "\n"
    (case,) = load_document(draft, "draft.yaml").data["cases"]
    assert list(case) == ["id", "messages", "expected", "tools"]
    assert case["messages"] == [{"role": "user", "content": text}]
    assert case["expected"] == {"type": "tool_calls", "calls": [{"name": "refund", "arguments": arguments}]}


@pytest.mark.parametrize(
    "text",
    [
        *("NO", "007", "1e3", "null", "~", "", " a ", "12:30", "a: b # c", "*x", "---", "日本語 🙂", "k" * 2000),
        *(f"a{end}    critical: true" for end in ("\n", "\r", "\x85", "\u2028", "\u2029")),
        *("a\n", "a\n\n", "\na", " a\nb", "a\n# b\n---\n", "a\n::error::b", "##[error]", "\x1b[31m\x00\ufeff"),
    ],
    ids=lambda text: ascii(text[:24]),
)
def test_logged_text_stays_text(tmp_path, text):
    assert_stays_text(tmp_path, text)


@settings(max_examples=60, deadline=None, database=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text() | st.text("a \n\t#:-|'\"\\[?,"))
def test_any_text_stays_text(tmp_path, text):
    assert_stays_text(tmp_path, text)


def test_secrets_are_masked_and_the_draft_still_loads(tmp_path):
    for secret in ('log-"s3cret"-é', "4815162342108"):
        add_secret(secret)
    log = [
        {"role": "user", "content": 'Use log-"s3cret"-é'},
        calling("pay", {"key": 'log-"s3cret"-é', "n": 4815162342108}),
    ]
    text = run(tmp_path, log).text
    assert "s3cret" not in text
    assert written(load(tmp_path, text))["expected"]["calls"][0]["arguments"] == {"key": "***", "n": "***"}


def test_every_problem_is_reported_at_once_with_its_line(tmp_path):
    (tmp_path / "tools.json").write_text('[\n{"description": "nameless"}]')
    log = [ASK, {"role": "usr", "content": "a"}, {"role": "user"}, 5, saying([{"type": "mystery"}])]
    found = problems(tmp_path, "\n".join([*map(json.dumps, log), "{broken"]), tools="tools.json")
    assert [each.split(": ")[0] for each in found] == [*(f"log.json:{n}" for n in range(2, 7)), "tools.json:2"]
    assert found[0].endswith('the role "usr" is unknown. Did you mean `user`?')


@pytest.mark.parametrize(
    ("log", "message"),
    [
        ("", "log.json:1: is not valid JSON: it is empty"),
        ([], "log.json:1: holds no messages"),
        ({"model": "m"}, "log.json:1: holds no messages"),
        ({"prompt": "Hi"}, "log.json:1: is a data set with the keys `prompt`, which do not say what to call"),
        ([saying("Hi")], "log.json:2: has nothing before the agent's turn"),
        ("[" * 150 + "]" * 150, "log.json:1: nests deeper"),
        ({"messages": []}, "log.json:1: holds no messages"),
        ({"tools": "refund", "messages": [ASK]}, "log.json:2: holds no list of tools"),
        ({"messages": [ASK], "tools": [{"name": "a"}, {"name": "a"}]}, "log.json:12: the tool `a` is defined twice"),
    ],
)
def test_an_unusable_log_is_refused(tmp_path, log, message):
    assert [each[: len(message)] for each in problems(tmp_path, log)] == [message]


def test_a_blank_id_is_refused(tmp_path):
    assert problems(tmp_path, [ASK], case_id=" ") == ["`--id` is blank. Give the case a name, or leave the flag out."]
