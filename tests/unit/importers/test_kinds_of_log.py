"""Finding the conversations, prompts and tools in each kind of log."""

import csv
import io
import json
from pathlib import Path

import pytest

from sturdy_action.checks import grade
from sturdy_action.conversation import ToolCall
from sturdy_action.core import limits
from sturdy_action.files import load_document
from sturdy_action.model import one_turn
from tests.support.logs import (
    ASK,
    REFUND,
    SCHEMA,
    audit_errors,
    calling,
    drafted,
    load_all,
    on_lines,
    problems,
    run,
    saying,
    user,
    using,
)

LOGS = Path(__file__).with_name("logs")
KAYAK = (
    "A kayak on Mirren for three hours, please.",
    {"name": "rent_kayak", "arguments": {"lake": "Mirren", "hours": 3}},
)
FLOUR = "We need eight sacks of spelt.", {"name": "order_flour", "arguments": {"grain": "spelt", "sacks": 8}}
SYSTEM = {"role": "system", "content": "Be brief."}
ORDER = {"order": "007"}
REFUNDS = {"type": "tool_calls", "calls": [{"name": "refund", "arguments": ORDER}]}


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        *((name, [KAYAK]) for name in ("responses-api.json", "langchain.json", "gemini.json", "claude-code.jsonl")),
        *((name, [KAYAK]) for name in ("vercel-parts.json", "vercel-invocations.json")),
        ("adk-eval-set.json", [FLOUR]),
        ("datasets.jsonl", [FLOUR, KAYAK]),
    ],
)
def test_each_sample_expects_its_last_call(tmp_path, name, wanted):
    cases = drafted(tmp_path, (LOGS / name).read_text())
    assert [(case["messages"][-1], case["expected"]) for case in cases] == [
        (user(words), {"type": "tool_calls", "calls": [call]}) for words, call in wanted
    ]


DATA_SETS = ("deepeval-goldens.json", "webmcp-evals.json", "lightspeed.yaml")
TRACES = ("deepeval-trace.json", "any-agent.json", "langfuse.json", "message-events.json", "claude-agent-sdk.json")


@pytest.mark.parametrize("name", [*DATA_SETS, *TRACES, "ignored-handoff.json", "codex.jsonl", "gemini-cli.json"])
def test_each_sample_of_a_whole_run_expects_its_booking(tmp_path, name):
    (case,) = drafted(tmp_path, (LOGS / name).read_text(), name=name)
    assert case["messages"][-1]["content"].startswith(KAYAK[0])
    assert case["expected"] == {"type": "outcome", "calls": [KAYAK[1]]}
    assert case.get("stubs") == (None if name in DATA_SETS else [{"tool": "rent_kayak", "returns": "Booked as R-8."}])


def observations():
    return json.loads((LOGS / "langfuse.json").read_text())["observations"]


def as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_objects(rows):
    return [{**row, "input": json.loads(row["input"]), "output": json.loads(row["output"])} for row in rows]


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("api.json", lambda rows: {"id": "t", "observations": as_objects(rows)}),
        ("page.json", lambda rows: {"data": rows[::-1], "meta": {"page": 1}}),
        ("export.jsonl", lambda rows: on_lines(*rows)),
        ("export.csv", as_csv),
        ("no-model.json", lambda rows: {"trace": rows[0], "observations": [rows[0], rows[2]]}),
    ],
)
def test_langfuse_is_read_however_it_was_saved(tmp_path, name, saved):
    (case,) = drafted(tmp_path, saved(observations()), name=name)
    assert (case["messages"][-1], case["expected"]["calls"]) == (user(KAYAK[0]), [KAYAK[1]])


def test_langchains_callback_for_langfuse_lists_tools_and_results_as_messages(tmp_path):
    tool = {"role": "tool", "content": {"type": "function", "function": REFUND}}
    call = calling("refund", ORDER)
    exchanges = ([ASK, tool], call), ([ASK, call, {"role": "refund", "content": "Sent."}, tool], saying("Done."))
    rows = [
        {"id": n, "traceId": "t", "type": "GENERATION", "input": i, "output": o}
        for n, (i, o) in enumerate(exchanges, 1)
    ]
    (case,) = drafted(tmp_path, {"observations": rows})
    assert (case["messages"], case["tools"], case["stubs"]) == (
        [ASK],
        [REFUND],
        [{"tool": "refund", "returns": "Sent."}],
    )


@pytest.mark.parametrize(
    ("log", "named"),
    [
        ({"messages": [ASK]}, "The log ends before"),
        ({"messages": [ASK, saying("")]}, "said nothing"),
        ({"messages": [ASK, calling("made_up", {})]}, "none of the tools"),
        ({"messages": [ASK, saying(json.dumps(calling("refund", ORDER)["tool_calls"]))]}, "the agent said"),
        ({"messages": [ASK, {"type": "web_search_call", "id": "w"}, saying("In Leeds.")]}, "own call of `web_search`"),
        ({"input": ASK["content"], "output": "Done.", "steps": [{"tool": "refund", "args": ORDER}]}, "`steps`"),
        ({"messages": [ASK, {**saying("One moment."), "finish_reason": "tool_calls"}]}, "`finish_reason`"),
        ({"messages": [ASK, {**saying("Done."), "steps": [{"action": "refund"}]}]}, "`action`"),
        ({"messages": [ASK, saying('<tool_call>{"name": "refund"}</tool_call>')]}, "the agent said"),
        ({"messages": [ASK, saying("Done.")], "ideal": "refund(007)"}, "`ideal`"),
    ],
)
def test_a_draft_forbids_no_call_unless_the_agent_was_seen_to_answer_without_one(tmp_path, log, named):
    text = run(tmp_path, {**log, "tools": [REFUND]}).text
    (case,) = load_all(tmp_path, text)
    assert ("no_call" in text, named in text) == (False, True)
    assert grade(case, one_turn("Done.", ToolCall("refund", ORDER))).passed
    assert audit_errors(case) == ["no-reply-check"]


@pytest.mark.parametrize(
    "own",
    [
        {"user": "u-17", "reference": "T-9"},
        {"query": "Hi", "ground_truth": "Sent"},
        {"expected_tools": None},
        {"examples": [{"input": "Hi", "expected_output": "Hello"}]},
        {"turns": [{"role": "user", "ms": 3}]},
        {"id": "a", "trace_id": "t", "type": "chat", "input": None},
        {"projectHash": "x", "type": "gemini"},
    ],
)
def test_a_log_with_keys_like_those_of_another_kind_stays_a_log(tmp_path, own):
    (case,) = drafted(tmp_path, {**own, "messages": [ASK, *using("refund", ORDER, "Sent."), saying("Done.")]})
    assert (case["messages"], case["expected"]["calls"]) == ([ASK], REFUNDS["calls"])


@pytest.mark.parametrize(
    "trace",
    [
        {"observations": [{"id": "1", "traceId": "t", "type": "SPAN", "name": "refund", "input": ORDER}]},
        {"uuid": "t", "toolSpans": [], "llmSpans": [{"name": "refund", "output": calling("refund", ORDER)}]},
    ],
)
def test_a_span_that_may_be_a_call_is_named(tmp_path, trace):
    imported = run(tmp_path, {**trace, "input": ASK["content"], "output": "Refunded."})
    assert ("no_call" in imported.text, imported.notes[0]) == (
        False,
        "Did not read the span `refund`, which may hold calls.",
    )


def test_a_result_that_stands_on_its_call_is_kept(tmp_path):
    (case,) = drafted(tmp_path, (LOGS / "vercel-invocations.json").read_text())
    assert case["messages"][1]["tool_calls"][0]["name"] == "check_wind"
    assert (case["messages"][2]["role"], json.loads(case["messages"][2]["content"])) == ("tool", {"knots": 4471})


GEMINI_CALL = {"role": "model", "parts": [{"functionCall": {"name": "refund", "args": ORDER}}]}
GEMINI = {"contents": [{"parts": [{"text": ASK["content"]}]}]}, {"candidates": [{"content": GEMINI_CALL}]}
DECLARED = [{"functionDeclarations": [REFUND]}]
BEDROCK_TOOL = {"name": "refund", "description": REFUND["description"], "inputSchema": {"json": SCHEMA}}
BEDROCK_CALL = {"toolUse": {"toolUseId": "t", "name": "refund", "input": ORDER}}
EXCHANGES = {
    "chat": (
        {"messages": [SYSTEM, ASK], "tools": [{"type": "function", "function": REFUND}]},
        {"choices": [{"message": calling("refund", ORDER)}]},
    ),
    "responses": (
        {"instructions": "Be brief.", "input": ASK["content"], "tools": [{"type": "function", **REFUND}]},
        {"output": [{"type": "function_call", "call_id": "c", "name": "refund", "arguments": json.dumps(ORDER)}]},
    ),
    "anthropic": (
        {"system": "Be brief.", "messages": [ASK], "tools": json.dumps([REFUND])},
        {"type": "message", **saying([{"type": "tool_use", "id": "t", "name": "refund", "input": ORDER}])},
    ),
    "gemini": ({**GEMINI[0], "systemInstruction": {"parts": [{"text": "Be brief."}]}, "tools": DECLARED}, GEMINI[1]),
    "gemini-sdk": (
        {"contents": ASK["content"], "config": {"system_instruction": "Be brief.", "tools": DECLARED}},
        GEMINI[1],
    ),
    "bedrock": (
        {
            "system": [{"text": "Be brief."}],
            "messages": [user([{"text": ASK["content"]}])],
            "toolConfig": {"tools": [{"toolSpec": BEDROCK_TOOL}]},
        },
        {"output": {"message": saying([BEDROCK_CALL])}, "stopReason": "tool_use"},
    ),
}
PAIRINGS = {
    "inside": lambda request, response: {**request, "response": response},
    "apart": lambda request, response: {"request": request, "response": response},
    "as-text": lambda request, response: {
        "request": {"body": json.dumps(request)},
        "response": {"body": json.dumps(response)},
    },
    "batch": lambda request, response: {
        "custom_id": "a",
        "body": request,
        "response": {"status_code": 200, "body": response},
    },
    "two-lines": on_lines,
    "two-objects": lambda *both: "\n".join(json.dumps(each, indent=2) for each in both),
    "a-list": lambda *both: list(both),
}


@pytest.mark.parametrize("pairing", PAIRINGS)
@pytest.mark.parametrize("api", EXCHANGES)
def test_a_request_and_its_response_give_one_draft_however_they_are_logged(tmp_path, api, pairing):
    cases = drafted(tmp_path, PAIRINGS[pairing](*EXCHANGES[api]))
    assert cases == [{"id": "log", "messages": [SYSTEM, ASK], "expected": REFUNDS, "tools": [REFUND]}]


def test_a_loggers_own_keys_are_not_taken_for_messages(tmp_path):
    own = {"type": "run", "name": "desk", "output": {"score": 1}, "instructions": {"version": 2}, "data": [1]}
    assert drafted(tmp_path, {**own, "messages": [ASK]})[0]["messages"] == [ASK]
    assert '\\"admin\\"' in run(tmp_path, {**own, "messages": [ASK], "response": '{"role": "admin"}'}).text


def test_a_proxys_requests_are_joined_into_their_conversations(tmp_path):
    call, result = using("refund", ORDER, "Sent.")
    log = on_lines(
        {"messages": [ASK], "response": {**call, "content": "One moment."}},
        {"messages": [ASK], "response": saying("On its way.")},
        {"messages": [ASK, call, result], "response": saying("Refunded.")},
    )
    refund, other = drafted(tmp_path, log)
    assert (refund["expected"], refund["stubs"]) == (
        {**REFUNDS, "type": "outcome"},
        [{"tool": "refund", "returns": "Sent."}],
    )
    assert (other["messages"], other["expected"]) == ([ASK], {"type": "no_call"})


@pytest.mark.parametrize(
    "together",
    [
        lambda logs: on_lines(*logs),
        lambda logs: logs,
        lambda logs: on_lines(*({"messages": each} for each in logs)),
        lambda logs: {"conversations": [{"history": each} for each in logs]},
        lambda logs: [{"messages": json.dumps(each)} for each in logs],
    ],
)
def test_many_conversations_give_a_case_each(tmp_path, together):
    logs = [[user(f"Refund {n}."), calling("refund", {"cents": n})] for n in (1, 2, 3)]
    cases = drafted(tmp_path, together(logs), case_id="may")
    assert [(case["id"], case["expected"]["calls"][0]["arguments"]["cents"]) for case in cases] == [
        ("may-1", 1),
        ("may-2", 2),
        ("may-3", 3),
    ]


def test_ids_come_from_the_log_and_are_unique(tmp_path):
    log = [{"id": name, "messages": [ASK]} for name in ("a/b", "a b", 3, None, "4", "a-b-2")]
    ids = [case["id"] for case in drafted(tmp_path, log)]
    assert ids == ["log-a-b", "log-a-b-2", "log-3", "log-4", "log-4-5", "log-a-b-2-6"]


def test_what_cases_share_is_written_once(tmp_path):
    prompt = {"role": "system", "content": "Be kind: always.\n" * 20}
    lists = [[REFUND]] * 3 + [[{**REFUND, "name": "undo"}]] * 2 + [[{**REFUND, "name": "redo"}]]
    text = run(tmp_path, [{"messages": [prompt, ASK], "tools": tools} for tools in lists]).text
    assert (text.count("Be kind"), text.count("Refunds an order.")) == (20, 3)
    cases = load_all(tmp_path, text)
    assert [case.tools.definitions for case in cases] == lists
    assert {case.opening.conversation.turns[0].text for case in cases} == {prompt["content"]}


def test_one_unusable_conversation_is_skipped_with_its_line(tmp_path):
    broken = {"name": "refund", "parameters": {"type": "text!"}}
    log = on_lines(
        {"messages": [ASK]},
        {"messages": [{"role": "usr", "content": "Hi"}]},
        {"messages": [ASK, calling("refund", {})], "tools": [broken]},
        {"messages": [ASK]},
    )
    imported = run(tmp_path, log)
    assert [case.id for case in load_all(tmp_path, imported.text)] == ["log-1", "log-4"]
    assert imported.notes[0].startswith('Skipped log.json:2: the role "usr" is unknown.')
    assert imported.notes[1].startswith("Skipped log.json:3: makes no valid case")
    assert "# Skipped log.json:2:" in imported.text


def test_too_many_conversations_are_refused(tmp_path):
    log = on_lines(*[[ASK]] * (limits.CONVERSATIONS + 1))
    assert problems(tmp_path, log) == ["log.json: holds 10,001 conversations, over the limit of 10,000. Split it."]


def gemini(role, **part):
    return {"role": role, "parts": [part]}


def test_an_adk_session_with_a_handoff_and_an_approval(tmp_path):
    def called(name, call_id, **args):
        return gemini("model", functionCall={"id": call_id, "name": name, "args": args})

    def answered(name, call_id, **response):
        return gemini("user", functionResponse={"id": call_id, "name": name, "response": response})

    contents = [
        gemini("user", text="Refund 007."),
        *(called("transfer_to_agent", "h", agent_name="billing"), answered("transfer_to_agent", "h", result=None)),
        *(called("refund", "r", **ORDER), called("adk_request_confirmation", "a")),
        *(answered("refund", "r", error="Needs approval."), gemini("model", text="May I?")),
        *(answered("adk_request_confirmation", "a", confirmed=True), answered("refund", "r", sent=True)),
        gemini("model", text="Refunded."),
    ]
    events = [{"author": "desk" if n else "user", "content": each} for n, each in enumerate(contents)]
    (case,) = drafted(tmp_path, {"id": "s", "appName": "shop", "state": {}, "events": events})
    assert case["expected"] == {**REFUNDS, "type": "outcome"}
    assert case["stubs"] == [{"tool": "refund", "returns": {"sent": True}}]


USE, RESPONSE = {"name": "get_order", "args": ORDER}, {"name": "get_order", "response": {"total": 4250}}
SAID = {"user_content": gemini("user", text="Hi"), "final_response": gemini("model", text="It is 4250.")}
EVENTS = [
    {"author": "a", "content": each}
    for each in (gemini("model", function_call=USE), gemini("user", function_response=RESPONSE))
]
OLDER_USE = {"tool_name": "get_order", "tool_input": ORDER, "mock_tool_output": {"total": 4250}}


@pytest.mark.parametrize(
    "turn",
    [
        {**SAID, "intermediate_data": {"tool_uses": [USE], "tool_responses": [RESPONSE]}},
        {**SAID, "intermediate_data": {"invocation_events": [*EVENTS, {"author": "a", "content": None}]}},
        {
            "userContent": SAID["user_content"],
            "finalResponse": SAID["final_response"],
            "intermediateData": {"invocationEvents": EVENTS},
        },
        {"query": "Hi", "expected_tool_use": [OLDER_USE], "reference": "It is 4250."},
    ],
)
def test_an_adk_eval_set_keeps_every_turn_and_expects_its_reads(tmp_path, turn):
    greeting = {"user_content": gemini("user", text="Hello"), "final_response": gemini("model", text="Which order?")}
    first = {"eval_id": "total", "conversation": [greeting, turn], "session_input": {"state": {"customer": "c-17"}}}
    simulated = {"eval_id": "free", "conversation_scenario": {"starting_prompt": "Hi"}}
    imported = run(tmp_path, {"eval_set_id": "shop", "eval_cases": [first, simulated]})
    (case,) = load_document(imported.text, "draft.yaml").data["cases"]
    assert (case["id"], case["context"], case["messages"]) == ("log-total", {"customer": "c-17"}, [user("Hello")])
    calls = [{"name": "get_order", "arguments": ORDER}]
    assert case["then"] == [{"user": "Hi", "expected": {"type": "outcome", "calls": calls}}]
    assert case["stubs"] == [{"tool": "get_order", "when": ORDER, "returns": {"total": 4250}}]
    assert "A simulated user cannot be imported" in imported.notes[0]


def test_the_earlier_events_of_an_adk_eval_are_its_history(tmp_path):
    earlier = [{"author": "user", "content": gemini("user", text="Refund 007.")}, *EVENTS]
    earlier.append({"author": "a", "content": gemini("model", text="Shall I?")})
    turn = {
        **SAID,
        "user_content": gemini("user", text="Yes."),
        "intermediate_data": {"tool_uses": [{"name": "refund"}]},
    }
    log = {
        "eval_cases": [{"conversation": [turn], "session_input": {"events": earlier}, "final_session_state": {"a": 1}}]
    }
    (case,) = drafted(tmp_path, log)
    assert [each["role"] for each in case["messages"]] == ["user", "assistant", "tool", "assistant", "user"]
    assert (case["expected"]["calls"], "then" in case) == ([{"name": "refund"}], False)
    assert run(tmp_path, log).notes[0].startswith("Left out `final_session_state`.")


def line(uuid, parent, role, content, reply_id=None, **marks):
    message = {"role": role, "content": content, **({"id": reply_id} if reply_id else {})}
    return {"type": role, "sessionId": "s1", "uuid": uuid, "parentUuid": parent, "message": message, **marks}


def tool_use(call_id, name, **arguments):
    return [{"type": "tool_use", "id": call_id, "name": name, "input": arguments}]


def tool_result(call_id, content, **marks):
    return [{"type": "tool_result", "tool_use_id": call_id, "content": content, **marks}]


def test_a_claude_code_session_is_only_its_main_conversation(tmp_path):
    log = on_lines(
        {"type": "summary", "summary": "Tidying", "leafUuid": "z"},
        line("a", None, "user", "Caveat: local commands follow.", isMeta=True),
        line("b", "a", "user", "<command-name>/model</command-name>"),
        line("c", "b", "user", "<local-command-stdout>Set model</local-command-stdout>"),
        line("d", "c", "user", "Delete everything."),
        line("e", "d", "assistant", tool_use("t0", "Bash", command="rm -r ."), "m0"),
        line("f", "c", "user", "Delete old.txt."),
        line("g", "f", "assistant", [{"type": "thinking", "thinking": "Hm.", "signature": "x"}], "m1"),
        line("h", "g", "assistant", tool_use("t1", "Read", file_path="old.txt"), "m1"),
        line("i", "h", "user", tool_result("t1", "No such file", is_error=True)),
        line("j", "h", "assistant", tool_use("t2", "Bash", command="rm -f old.txt"), "m1"),
        line("k", None, "user", "Look around.", isSidechain=True),
        line("l", "k", "assistant", tool_use("t3", "Write", file_path="notes"), "m2", isSidechain=True),
        *[line("m", "j", "user", tool_result("t2", ""))] * 2,
        {"type": "system", "subtype": "compact_boundary", "uuid": "n", "parentUuid": None, "logicalParentUuid": "m"},
        line("o", "n", "user", "This session is being continued.", isCompactSummary=True),
        line("p", "o", "assistant", [{"type": "text", "text": "It is gone."}], "m3", sessionId="resumed"),
    )
    imported = run(tmp_path, log)
    (case,) = drafted(tmp_path, log)
    assert (case["messages"], case["read_only"], "then" in case) == ([user("Delete old.txt.")], ["Read"], False)
    assert case["expected"] == {
        "type": "outcome",
        "calls": [{"name": "Bash", "arguments": {"command": "rm -f old.txt"}}],
    }
    assert case["stubs"] == [
        {"tool": "Read", "when": {"file_path": "old.txt"}, "error": "No such file"},
        {"tool": "Bash", "returns": ""},
    ]
    assert (
        "Left out 11 lines: 1 of the type `summary`, 4 from Claude Code itself, 2 undone by a rewind, "
        "2 of subagents, 1 written twice, 1 of the type `system`."
    ) in imported.notes


def test_a_subagents_own_file_and_a_second_session_are_conversations(tmp_path):
    log = on_lines(
        line("a", None, "user", "Look around.", isSidechain=True),
        line("b", "a", "assistant", tool_use("t", "Glob", pattern="*"), isSidechain=True),
        line("c", None, "user", "<command-name>/init</command-name>", sessionId="s2"),
        line("d", "c", "assistant", "Done.", sessionId="s2"),
    )
    assert [(case["id"], case["expected"]["type"]) for case in drafted(tmp_path, log)] == [
        ("log-s1", "tool_calls"),
        ("log-s2", "no_call"),
    ]
