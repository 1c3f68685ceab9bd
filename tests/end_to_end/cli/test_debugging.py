"""What an agent prints, `--case ID --verbose`, and `breakpoint()`."""

import json
import os
import pty
import subprocess
import sys
import termios

import pytest

from sturdy_action.core import limits
from tests.support.cases import ANSWER, case, must_answer, recorded, suite
from tests.support.model_server import chat
from tests.support.project import ENVIRON
from tests.support.refunds import agents, with_desk
from tests.support.server import Server

SECRET = "hunter2-Xy9-pL0-qq71"
STURDY = [sys.executable, "-m", "sturdy_action"]


def with_function(project, body, ids="ab"):
    source = "import logging, os, subprocess, sys, time\n\ndef answer(case):\n"
    source += "".join(f"    {line}\n" for line in (*body.split("\n"), "return 'A seabird.'"))
    project.write("sturdy.yml", "function: agent:answer\n").write("agent.py", source)
    return project.write("cases/birds.json", suite(*map(must_answer, ids)))


def printed(outcome):
    return {each["id"]: each["trials"][0]["reply"].get("printed", "") for each in outcome.results["cases"]}


@pytest.mark.parametrize("concurrency", [1, 3])
def test_each_case_keeps_its_own_output_from_every_stream(project, concurrency):
    body = "print('out', case['id'])\nlogging.warning('log')\nsubprocess.run(['echo', 'child'])\nprint('é', end='')"

    outcome = with_function(project, body, "abcdef").run("--concurrency", concurrency)

    assert printed(outcome) == {name: f"out {name}\nWARNING:root:log\nchild\né" for name in "abcdef"}
    assert "child" not in outcome.out + outcome.err


def test_the_limit_on_output_is_for_one_reply_and_not_for_a_workers_life(project):
    outcome = with_function(project, "print('x' * 6_000_000)", "abcd").run("--concurrency", 1)

    assert outcome.code == 0


def test_output_is_masked_before_it_is_capped_and_its_end_is_kept(project):
    body = f"print('x' * 99_000, os.environ['SHOP_TOKEN'], 'y' * {limits.KEPT_OUTPUT_CHARS - 20}, '\\x1b[31mend')"

    outcome = with_function(project, body).run("--report", "r.html", SHOP_TOKEN=SECRET)

    kept = printed(outcome)["a"]
    assert (len(kept), kept[0], kept[-5:], "x *** y" in kept) == (limits.KEPT_OUTPUT_CHARS, "…", "y end", True)
    assert "x *** y" in project.read("r.html")
    assert SECRET[-8:] not in project.read("r.html") + json.dumps(outcome.results)


@pytest.mark.parametrize("with_base", [False, True])
def test_a_crash_shows_the_output_and_the_traceback_in_every_report(project, with_base):
    with_function(project, "pass").branch_off()
    with_function(project, "print('::error::about to divide ```')\n1 / (case['id'] == 'b')")

    outcome = project.run("--report=r.md", "--report=r.xml", "--report=r.html", *["--base=main"] * with_base)

    for text in (outcome.out, *map(project.read, ("r.md", "r.xml"))):
        assert "printed: ::error::about to divide ```" in text
        assert 'File "agent.py", line 5, in answer' in text
        assert "worker" not in text
    assert "about to divide" in project.read("r.html")


@pytest.mark.parametrize("agent", ["--function=agent:answer", "--command=echo waiting; sleep 60"])
def test_what_an_agent_printed_before_it_hung_is_shown(project, agent):
    outcome = with_function(project, "print('waiting')\ntime.sleep(60)", "a").run(agent, "--timeout=1")

    assert (outcome.verdicts["a"][1], "printed: waiting" in outcome.out) == ("timeout", True)


def test_a_commands_log_lines_and_stderr_are_kept_and_its_reply_is_not(project):
    outcome = with_function(project, "").run("--command", f"echo first; echo second >&2; echo '{json.dumps(ANSWER)}'")

    assert (outcome.code, printed(outcome)["a"]) == (0, "first\nsecond")


def test_a_commands_last_words_are_not_shown_twice(project):
    assert with_function(project, "", "a").run("--command", "echo alas >&2; exit 3").out.count("alas\n") == 1


def test_a_dialogue_keeps_the_output_of_all_its_steps(project):
    with_desk(project).edit("agent.py", "call_tool):\n", "call_tool):\n    print(len(case['messages']), 'messages')\n")

    assert printed(project.run()) == {"refund": "1 messages\n5 messages"}


def test_a_recording_keeps_only_the_output_of_a_crash(project):
    with_function(project, "print('asked about', case['id'])\nassert case['id'] == 'a'")
    recording = project.append("sturdy.yml", "responses: r.json").sturdy("record", "--repeats=1")

    assert "It printed:\nasked about b\nTraceback" in recording.err
    assert ("asked about a" in project.read("r.json"), "printed: asked about b" in project.run().out) == (False, True)


@pytest.mark.parametrize("line", [f"SHOP_API_KEY={SECRET}", f'\ufeffexport SHOP_API_KEY="{SECRET}" # ours\r\n'])
def test_a_key_from_the_agents_own_env_file_is_masked(project, line):
    with_function(project, "print(open('.env', encoding='utf-8').read())").write(".env", line)

    # In a process of its own, since a secret that one run has seen stays masked.
    command = [*STURDY, "run", "--case=a", "--verbose"]
    out = subprocess.run(command, cwd=project.folder, env=ENVIRON, capture_output=True, text=True).stdout

    assert (SECRET in out, "***" in out) == (False, True)


def test_one_case_in_full(project):
    with_desk(project).write("agent.py", agents("wrong"))
    project.edit("agent.py", "call_tool):\n", "call_tool):\n    print('thinking')\n")

    lines = project.sturdy("run", "--case", "refund", "--verbose").out.split("\n\n")[0].splitlines()

    assert [line.partition(" (")[0] for line in lines] == [
        "FAIL refund made a wrong call in step 2",
        "  Request",
        "    user:    Please refund A100.",
        "    tool:    lookup_order(order)",
        "    tool:    get_policy()",
        "    tool:    issue_refund(order, amount)",
        "    tool:    close_account()",
        "  Trial 1 of 1 made a wrong call in step 2",
        '    call:    lookup_order(order="A100")',
        '    result:  {"total": 42.5}',
        "    reply:   That is 42.5. Shall I?",
        "    user:    Yes, go ahead.",
        '  > call:    issue_refund(order="A100", amount=99)',
        '    result:  {"ok": true}',
        "    reply:   Refunded.",
        "    printed: thinking",
        "             thinking",
        "    check passed: step 1: it answers, and makes no other change",
        '    check passed: step 1: the reply says "42.5"',
        "    check passed: step 2: it answers, and makes no other change",
        lines[-5],
        lines[-4],
        '    check not reached: step 2: the reply says "refunded"',
        "    check FAILED: it takes no unwanted action",
        '        step 2: no expected call matches issue_refund(order="A100", amount=99)',
    ]
    assert lines[-5] == '    check FAILED: step 2: it calls issue_refund(order="A100", amount=42.5), after lookup_order'
    assert ("42.5" in lines[-4], "99" in lines[-4]) == (True, True)


def test_each_reply_check_has_its_own_result(project):
    expected = {"type": "no_call", "text_any": ["seabird"], "text_none": ["gull"], "max_chars": 5}
    recorded(project, [case("a", expected)], a={"text": "A seabird, like a gull."})

    checks = [line.strip() for line in project.run("--case=a", "--verbose").out.splitlines() if "  check " in line]

    assert checks == [
        "check passed: it answers, and makes no call",
        'check passed: the reply says "seabird"',
        'check FAILED: the reply does not say "gull"',
        "check FAILED: the reply has at most 5 characters",
    ]


def test_an_endpoints_request_shows_its_prompt_and_its_trial_the_model(project):
    with_function(project, "").write("prompt.txt", "Be brief.\nBe kind.")
    with Server(lambda _: chat("A seabird.")) as server:
        agent = ("--endpoint", server.url, "--model=small", "--system-prompt=prompt.txt")
        out = project.run(*agent, "--case=a", "--verbose", "--repeats=2").out

    assert "    system:  Be brief.\n             Be kind.\n    user:    About a\n" in out
    assert "Trial 1 of 2 passes (small; 10 tokens in, 2 out; " in out
    assert "    The same as trial 1.\n" in out


def test_a_breakpoint_is_skipped_with_one_hint(project):
    outcome = with_function(project, "breakpoint()").run("--concurrency=1")

    assert outcome.code == 0
    assert outcome.err.count("skipped the `breakpoint()` at agent.py:4; `sturdy run --debug` stops there") == 1


def test_a_debugger_that_is_called_directly_names_the_flag_too(project):
    assert "a debugger needs `sturdy run --debug`" in with_function(project, "import pdb; pdb.set_trace()").run().out


@pytest.mark.parametrize("on_a_terminal", [False, True])
@pytest.mark.parametrize("kind", ["def", "async def"])
def test_debug_stops_at_a_breakpoint_whatever_the_recording_the_base_and_the_timeout(project, on_a_terminal, kind):
    with_function(project, "bird = case['id'] * 3\nbreakpoint()").edit("agent.py", "def answer", f"{kind} answer")
    project.append("sturdy.yml", "responses: none-yet.json\nbase: no-such-branch\ntimeout: 0.01\nrepeats: 5\n")
    typed, (keyboard, stdin) = b"p bird.upper()\ncontinue\n", pty.openpty() if on_a_terminal else os.pipe()[::-1]
    os.write(keyboard, typed)

    done = subprocess.run(
        [*STURDY, "run", "--case=b", "--debug"],
        cwd=project.folder,
        env=ENVIRON,
        stdin=stdin,
        capture_output=True,
        text=True,
        timeout=60,
    )

    os.close(keyboard), os.close(stdin)
    assert (done.returncode, done.stdout.count("(Pdb) 'BBB'"), done.stdout.splitlines()[-2]) == (0, 1, "1/1 passed")


def test_debug_lets_a_command_write_to_the_terminal(project):
    command = f"echo 'Debugger listening' >&2; echo '{json.dumps(ANSWER)}'"
    with_function(project, "", "a")

    done = subprocess.run(
        [*STURDY, "run", "--debug", "--command", command],
        cwd=project.folder,
        env=ENVIRON,
        capture_output=True,
        text=True,
    )

    assert (done.returncode, "Debugger listening\n" in done.stderr) == (0, True)


def test_debug_needs_code_to_run(project):
    outcome = recorded(project, [must_answer("a")], a=ANSWER).run("--debug")

    assert (outcome.code, "`--debug` needs your own code to run" in outcome.err) == (2, True)


def test_quitting_the_debugger_ends_the_run_without_a_verdict(project):
    with_function(project, "breakpoint()")

    command = [*STURDY, "run", "--debug"]
    done = subprocess.run(command, cwd=project.folder, env=ENVIRON, input="q\ny\n", capture_output=True, text=True)

    assert (done.returncode, done.stdout.count("answer()"), "Traceback" in done.stderr) == (2, 1, False)
    assert "error: The debugger was quit" in done.stderr


def test_ctrl_c_leaves_the_terminal_as_it_was(project):
    with_function(project, "import tty\ntty.setraw(0)\nprint('raw')\ntime.sleep(60)")
    keyboard, terminal = pty.openpty()
    before = termios.tcgetattr(terminal)

    options = {"cwd": project.folder, "env": ENVIRON, "stdin": terminal, "stdout": subprocess.PIPE}
    with subprocess.Popen([*STURDY, "run", "--debug"], **options) as process:
        assert process.stdout.readline() == b"raw\n"
        process.terminate()

    assert (process.returncode, termios.tcgetattr(terminal)) == (2, before)
    os.close(keyboard), os.close(terminal)
