"""The session files of Codex CLI and Gemini CLI, with the lines that those programs add of their own."""

from tests.support.logs import drafted, on_lines, problems, run, saying, user


def item(kind, **fields):
    return {"type": "response_item", "payload": {"type": kind, **fields}}


def said(role, *texts):
    return item("message", role=role, content=[{"type": "input_text", "text": text} for text in texts])


def ran(call_id, command, code):
    yield item("function_call", call_id=call_id, name="exec_command", arguments=f'{{"cmd": "{command}"}}')
    yield item("function_call_output", call_id=call_id, output=f"Process exited with code {code}")


def test_a_codex_session_is_only_what_the_user_and_the_model_did(tmp_path):
    log = on_lines(
        {"type": "session_meta", "payload": {"id": "s1"}},
        said("developer", "<permissions instructions>None</permissions instructions>"),
        said(
            "user", "# AGENTS.md instructions for /app\nBe kind.", "<environment_context>\n/app</environment_context>"
        ),
        *(said("user", "Delete everything."), *ran("a", "rm -r .", 0)),
        {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}},
        said("user", "<b>Delete old.txt.</b>"),
        item("reasoning", summary=[], encrypted_content="x"),
        *(*ran("b", "del old.txt", 127), *ran("c", "rm old.txt", 0)),
        item("local_shell_call", call_id="d", action={"command": ["sync"]}),
        item("function_call_output", call_id="d", output=""),
        said("assistant", "It is gone."),
    )
    (case,) = drafted(tmp_path, log)
    assert case["messages"] == [user("<b>Delete old.txt.</b>")]
    assert case["expected"]["calls"] == [
        {"name": "exec_command", "arguments": {"cmd": "rm old.txt"}},
        {"name": "local_shell", "arguments": {"command": ["sync"]}},
    ]
    assert run(tmp_path, log).notes[0] == (
        "Left out 7 lines: 1 of the type `session_meta`, 2 from Codex itself, 1 of the type `event_msg`, "
        "3 undone by a rewind."
    )
    assert len(drafted(tmp_path, log * 2)) == 2


def test_the_events_of_codex_exec_are_refused_for_what_they_are(tmp_path):
    (problem,) = problems(tmp_path, on_lines({"type": "thread.started"}, {"type": "turn.started"}))
    assert "`codex exec --json`, which lacks the prompt" in problem


def test_a_stream_of_the_claude_agent_sdk_needs_its_prompt_and_the_error_shows_how(tmp_path):
    stream = on_lines({"type": "system", "subtype": "init"}, {"type": "assistant", "message": saying("Hello.")})
    (problem,) = problems(tmp_path, stream)
    (case,) = drafted(tmp_path, problem.split("`")[-2] + "\n" + stream)
    assert case["messages"] == [user("...")]


def test_geminis_stream_has_its_reply_in_pieces(tmp_path):
    log = on_lines(
        {"type": "init", "session_id": "s"},
        {"type": "message", **user("What does A100 cost?")},
        {"type": "tool_use", "tool_name": "get_order", "tool_id": "t", "parameters": {"order": "A100"}},
        {"type": "tool_result", "tool_id": "t", "status": "success", "output": "4250"},
        *({"type": "message", **saying(piece), "delta": True} for piece in ("It is 42", "50.")),
        {"type": "result", "status": "success"},
    )
    (case,) = drafted(tmp_path, log)
    assert case["expected"]["text_any"] == ["4250"]
    assert case["stubs"] == [{"tool": "get_order", "when": {"order": "A100"}, "returns": "4250"}]


def test_a_gemini_session_on_lines_is_its_latest_state(tmp_path):
    def answer(name, **response):
        return [{"functionResponse": {"id": name, "name": name, "response": response}}]

    def called(message_id, name, status, **more):
        call = {"id": name, "name": name, "args": {"path": "old.txt"}, "status": status, **more}
        return {"id": message_id, "type": "gemini", "content": "", "toolCalls": [call]}

    log = on_lines(
        {"sessionId": "s1", "projectHash": "p"},
        {"id": "0", "type": "user", "content": [{"text": "<session_context>\nIn /app/src</session_context>"}]},
        *({"id": "1", "type": "user", "content": "Wipe it."}, called("2", "wipe", "success"), {"$rewindTo": "1"}),
        *({"id": "3", "type": "user", "content": "/model"}, {"id": "4", "type": "info", "content": "Model set."}),
        {"id": "5", "type": "user", "content": [{"text": "/app/old.txt must go."}]},
        *(
            called("6", "shred", "scheduled"),
            called("6", "shred", "cancelled", result=answer("shred", error="Denied.")),
        ),
        {"id": "7", "type": "user", "content": answer("shred", error="Denied.")},
        called("8", "remove", "success", result=answer("remove", output="Removed.")),
        *({"$set": {"lastUpdated": "now"}}, {"id": "9", "type": "gemini", "content": "It is gone."}),
    )
    (case,) = drafted(tmp_path, log)
    assert (case["messages"], "then" in case) == ([user("/app/old.txt must go.")], False)
    assert case["expected"]["calls"] == [{"name": "remove", "arguments": {"path": "old.txt"}}]
    assert [stub.get("error") or stub["returns"] for stub in case["stubs"]] == ["Denied.", "Removed."]
