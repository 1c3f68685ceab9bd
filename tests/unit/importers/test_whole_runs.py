"""Conversations that used tools and went on: their outcomes, their stubs, and which tools count as reads."""

import gzip
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sturdy_action.checks import grade
from sturdy_action.conversation import Conversation, ToolCall, Turn
from sturdy_action.core import add_secret, limits
from sturdy_action.formats import read_reply
from sturdy_action.model import Transcript
from sturdy_action.trial import Stubs, with_steps_marked
from tests.support.logs import (
    ASK,
    REFUND,
    audit_errors,
    calling,
    drafted,
    load,
    load_all,
    problems,
    run,
    saying,
    user,
    using,
)
from tests.support.project import ROOT

ORDER = {"order": "007"}
DONE = saying("Done.")


def outcome(*calls, **checks):
    return {"type": "outcome", "calls": list(calls), **checks}


def test_a_dialogue_starts_where_the_tools_do(tmp_path):
    log = [
        *(user("Hi"), saying("Hello."), ASK),
        *(*using("get_order", ORDER, {"order": "007", "total": 42.5, "state": "lost"}), saying("007 is lost: $42.50.")),
        *(user("Oh no."), saying("Shall I refund it?")),
        *(user("Yes."), user("Quickly."), *using("refund", ORDER, "Sent."), DONE, user("Thanks")),
    ]
    imported = run(tmp_path, log)
    (case,) = drafted(tmp_path, log)
    assert case["messages"] == log[:3]
    assert case["expected"] == outcome(text_any=["42.5", "lost"])
    assert case["then"] == [
        {"user": "Oh no.", "expected": outcome(asks_question=True)},
        {"user": "Yes.\n\nQuickly.", "expected": outcome({"name": "refund", "arguments": ORDER})},
    ]
    assert "Left out 1 message after the agent's last turn." in imported.notes
    assert audit_errors(load(tmp_path, imported.text)) == []


def test_a_step_that_only_reads_is_never_passed_by_doing_nothing(tmp_path):
    read = using("search", {"shop": "north", "words": "late parcels"}, "Nothing of note here at all.")
    log = [ASK, *read, *using("think", {"about": "it"}, ""), DONE, user("Bye"), saying("Bye.")]
    (case,) = drafted(tmp_path, log)
    assert case["expected"] == outcome({"name": "search", "arguments": {"shop": "north"}})
    text = run(tmp_path, log).text
    assert "# DECIDE: add `text_any`" in text
    assert audit_errors(load(tmp_path, text)) == ["no-reply-check"]


def test_a_blank_answer_fails_its_own_draft(tmp_path):
    case = load(tmp_path, run(tmp_path, [ASK, *using("refund", ORDER, "Sent."), saying("")]).text)
    assert (
        grade(case, Transcript((Turn("assistant", "", (ToolCall("refund", ORDER, result="Sent."),)),))).cause
        == "silent"
    )


@pytest.mark.parametrize(
    ("name", "is_a_read"),
    [
        *((name, True) for name in ("get_order", "listFiles", "mcp__github__search_code", "WebFetch", "check_wind")),
        *((name, False) for name in ("get_or_create", "find_and_replace", "check_in", "mark_read", "query", "getaway")),
    ],
)
def test_only_a_plain_name_is_guessed_to_be_a_read(tmp_path, name, is_a_read):
    log = [ASK, *using(name, {}, "Fine."), *using("refund", ORDER, "Sent."), DONE]
    (case,) = drafted(tmp_path, log)
    assert case.get("read_only") == ([name] if is_a_read else None)
    assert [call["name"] for call in case["expected"]["calls"]] == (["refund"] if is_a_read else [name, "refund"])
    assert ("DECIDE: do these tools really change nothing?" in run(tmp_path, log).text) == is_a_read


def test_the_tools_own_hints_come_before_a_guess(tmp_path):
    tools = [{"name": "weather", "annotations": {"readOnlyHint": True}}, {"name": "get_ticket"}]
    log = {"tools": tools, "messages": [ASK, *using("weather", {}, "Dry."), *using("get_ticket", {}, "T1"), DONE]}
    case = load(tmp_path, run(tmp_path, log).text)
    assert (case.read_only, case.opening.expected()["calls"]) == (("weather",), ({"name": "get_ticket"},))


@pytest.mark.parametrize(
    ("result", "marks", "error"),
    [
        ("The bank is closed.", {"is_error": True}, "The bank is closed."),
        ("", {"status": "error"}, "The tool failed."),
        ({"error": "The bank is closed."}, {}, "The bank is closed."),
        ("Error: the bank is closed.", {}, "Error: the bank is closed."),
        ({"status": "error", "why": 1}, {}, '{"status": "error", "why": 1}'),
    ],
)
def test_a_failed_write_is_an_error_and_is_not_expected(tmp_path, result, marks, error):
    (case,) = drafted(tmp_path, [ASK, *using("refund", ORDER, result, **marks), *using("refund", ORDER, "Sent."), DONE])
    assert case["stubs"] == [{"tool": "refund", "times": 1, "error": error}, {"tool": "refund", "returns": "Sent."}]
    assert (len(case["expected"]["calls"]), "failed_when" in case) == (1, not marks)


@pytest.mark.parametrize("result", ["Error rate is 2%.", {"error": None, "sent": True}, {"error": "", "sent": True}])
def test_a_result_that_only_mentions_errors_is_none(tmp_path, result):
    assert drafted(tmp_path, [ASK, *using("refund", ORDER, result), DONE])[0]["stubs"] == [
        {"tool": "refund", "returns": result}
    ]


def test_when_is_no_narrower_than_it_must_be(tmp_path):
    log = [
        ASK,
        *using("search", {"words": "late parcels", "limit": 5}, "A"),
        *using("search", {"words": "late parcels", "limit": 5, "page": 2}, "B"),
        *using("refund", {"why": "It came late.", "cents": 900}, "Error: too much"),
        *using("refund", {"why": "It was very late.", "cents": 90}, "Sent."),
        DONE,
    ]
    assert drafted(tmp_path, log)[0]["stubs"] == [
        {"tool": "search", "when": {"page": 2}, "returns": "B"},
        {"tool": "search", "returns": "A"},
        {"tool": "refund", "when": {"cents": 900}, "error": "Error: too much"},
        {"tool": "refund", "returns": "Sent."},
    ]


def test_a_read_of_another_order_does_not_get_the_logged_one(tmp_path):
    case = load(tmp_path, run(tmp_path, [ASK, *using("get_order", ORDER, {"total": 425}), saying("It is 425.")]).text)
    assert Stubs(case).answer(ToolCall("get_order", {"order": "008"}))[0].no_stub


def test_what_a_replay_cannot_hold_is_said(tmp_path):
    log = [
        *(ASK, *using("refund", {"order": 7}, "Sent."), {"role": "system", "content": "Hurry."}),
        *(calling("get_order", ORDER, "c2"), {"role": "tool", "tool_call_id": "c9", "name": "lost", "content": "?"}),
        *(*using("notify", {}, "Told.") * 20, DONE),
    ]
    assert run(tmp_path, {"messages": log, "tools": [REFUND]}).notes[:-2] == [
        "Left out a system message in the middle, since a dialogue's steps cannot hold one.",
        "Left out a result of `lost` that answers no call.",
        "The tools lack `get_order`, `notify`, so that was inferred from the calls. Add the real definition.",
        "`expected` leaves out `refund.order`, which broke the schema: expected string, got integer 7.",
        "The log lacks a result of `get_order`. Add it to `stubs`.",
        "`refund` took arguments that break its schema. A replay refuses those, so correct the schema.",
        "One step made 22 calls. Set `max-steps` above that.",
    ]


def test_the_start_of_a_very_long_dialogue_becomes_history(tmp_path):
    steps = [[user(f"Refund {n}."), *using("refund", {"cents": n}, "Sent."), DONE] for n in range(limits.STEPS + 2)]
    case = load(tmp_path, run(tmp_path, [message for step in steps for message in step]).text)
    assert (len(case.steps), len(case.opening.conversation.written())) == (limits.STEPS, 9)


def test_too_many_results_are_refused_with_a_way_out(tmp_path):
    polls = [message for n in range(limits.STUBS + 1) for message in using("get_time", {}, f"{n}")]
    (problem,) = problems(tmp_path, [ASK, *polls, DONE])
    assert problem.endswith("with `--last-turn`.")
    assert run(tmp_path, [ASK, *polls, DONE], form="last-turn").cases == 1


def test_secrets_in_results_and_later_steps_are_masked(tmp_path):
    for secret in ('run-"s3cret"-é', "2718281828459"):
        add_secret(secret)
    secrets = {"key": 'run-"s3cret"-é', "pin": 2718281828459}
    said = saying(f"Use {secrets['key']} and 2718281828459.")
    text = run(tmp_path, [ASK, *using("get_keys", secrets, secrets), said, user(said["content"]), DONE]).text
    assert "s3cret" not in text
    assert "2718281" not in text
    assert len(load(tmp_path, text).steps) == 2


WORDS = st.sampled_from(["Yes", "No", "007", "Is it 42.5?", "a: b # c", "Error: x", "[1,", "日本 🙂"]) | st.text(
    "ab ,:?-\n'\"{]", min_size=1
).filter(str.strip)
VALUES = st.recursive(
    st.none() | st.booleans() | st.sampled_from([1, 2, 2.5]) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=3,
)
ARGUMENTS = st.dictionaries(st.sampled_from("abc"), st.sampled_from([1, 1.0, True, None, "x", "x y", [1]]), max_size=3)
CALLS = st.lists(
    st.tuples(st.sampled_from(["get_order", "refund", "se*nd"]), ARGUMENTS, VALUES, st.booleans()), max_size=3
)
STEPS = st.lists(st.tuples(WORDS, st.lists(CALLS.filter(bool), max_size=3), WORDS), min_size=1, max_size=4)


def logged(steps):
    for said, turns, reply in steps:
        yield user(said)
        for calls in turns:
            made = [calling(name, arguments, f"c{n}")["tool_calls"][0] for n, (name, arguments, *_) in enumerate(calls)]
            yield {"role": "assistant", "content": None, "tool_calls": made}
            for n, (*_, value, is_error) in enumerate(calls):
                content = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
                yield {"role": "tool", "tool_call_id": f"c{n}", "content": content, "is_error": is_error}
        yield saying(reply)


def transcript_of(case, played):
    opening = Conversation((Turn("user", ASK["content"]),))
    return with_steps_marked(case, read_reply({"messages": [ASK, *played]}, opening))


def assert_replays(case, log):
    """The log passes its draft, also with the stubs' answers in place of its results, and those are the same."""
    transcript = transcript_of(case, log[len(case.opening.conversation.written()) :])
    assert grade(case, transcript).passed, grade(case, transcript)
    answers, turns = Stubs(case), []
    for turn in transcript.turns:
        calls = tuple(answers.answer(ToolCall(call.name, call.arguments))[0] for call in turn.calls)
        turns.append(Turn(turn.role, turn.text, calls, step=turn.step))
        for call, again in zip(turn.calls, calls, strict=True):
            assert (json.loads(again.result)["error"] if again.failed else again.result) == call.result
            assert again.failed == (call.failed or call.result.startswith("Error:"))
    assert grade(case, Transcript(tuple(turns))).passed


@settings(max_examples=100, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck))
@given(STEPS.filter(lambda steps: any(turns for _, turns, _ in steps)))
def test_any_conversation_passes_its_own_draft_and_replays(tmp_path, steps):
    log = list(logged(steps))
    assert_replays(load(tmp_path, run(tmp_path, log).text), log)


@pytest.mark.long
def test_the_real_runs_of_tau_bench_pass_their_drafts(tmp_path):
    folder = ROOT.parent / "shared/reference/tau-bench"
    if not folder.is_dir():
        pytest.skip("../shared/reference/tau-bench is absent")
    runs = json.loads(gzip.decompress((folder / "gpt-4o-airline.json.gz").read_bytes()))
    cases = load_all(tmp_path, run(tmp_path, json.dumps(runs), str(folder / "airline-tools.json")).text)
    whole = [(case, each["traj"]) for case, each in zip(cases, runs, strict=True) if case.stubs]
    assert (len(cases), len(whole)) == (200, 176)
    assert not [
        name for case in cases for name in case.read_only if name.startswith(("book", "cancel", "update", "send"))
    ]
    for case, log in whole:
        played = log[len(case.opening.conversation.written()) : len(log) - (log[-1]["role"] == "user")]
        assert grade(case, transcript_of(case, played)).passed
