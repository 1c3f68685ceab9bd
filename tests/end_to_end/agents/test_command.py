import json
import time
from pathlib import Path

import pytest

from tests.support.cases import must_answer, suite


@pytest.fixture
def one_case(project):
    private = {"description": "x", "scoring_note": "x", "theme": "x", "examples": {"pass": ["A seabird"]}, "_note": "x"}
    return project.write("cases/a.json", suite(must_answer("a", **private)))


def test_the_agent_sees_only_the_id_the_messages_the_tools_and_their_address(one_case):
    one_case.run("--command", "cat > seen.json")

    seen = json.loads(one_case.read("seen.json"))
    assert list(seen) == ["id", "messages", "tools", "tool_url"]
    assert seen["messages"] == [{"role": "user", "content": "About a"}]
    assert "seabird" not in one_case.read("seen.json")


@pytest.mark.parametrize(
    ("stdout", "verdict"),
    [
        ('{"text": "A seabird"}', ("pass", None)),
        (
            'loading\n[info] {"level": 1}\n{"level": "info"}\n{\n  "text": "A seabird",\n  "x": [\n{}]\n}\n',
            ("pass", None),
        ),
        ('{"choices": [{"message": {"content": "A seabird"}}]}', ("pass", None)),
        ('{"tool_calls": [{"name": "erase"}]}\n{"text": "A seabird"}', ("other_fail", "malformed")),
        ("A seabird", ("other_fail", "malformed")),
        ("", ("other_fail", "no_response")),
        ('{"answer": "A seabird"}', ("error", "unknown_format")),
    ],
)
def test_the_reply_is_the_json_that_ends_the_output(one_case, stdout, verdict):
    assert one_case.write("out.txt", stdout).run("--command", "cat out.txt").verdicts == {"a": verdict}


def test_a_crash_shows_the_end_of_stderr(one_case):
    outcome = one_case.run("--command", "seq 5000 >&2; echo the real cause >&2; exit 3")

    [reason] = outcome.results["cases"][0]["reasons"]
    assert (outcome.code, outcome.verdicts) == (1, {"a": ("other_fail", "crash")})
    assert reason.startswith("the command exited with 3: …")
    assert reason.endswith("5000\nthe real cause")


def test_a_command_that_does_not_exist_is_exit_2_and_the_container_points_to_the_host_action(one_case):
    plain = one_case.run("--command", "no-such-program", "--fail-on", "never")
    contained = one_case.run("--command", "no-such-program", STURDY_CONTAINER="1")

    assert (plain.code, contained.code) == (2, 2)
    assert "cannot be started" in plain.err
    assert "sturdybench/action/host@v1" in contained.err


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_text().rpartition(")")[2].split()[0] != "Z"


@pytest.mark.skipif(not Path("/proc/self").exists(), reason="needs /proc")
def test_a_timeout_ends_the_whole_process_tree(one_case):
    command = "sleep 60 & echo $! >> pids; setsid sleep 60 & echo $! >> pids; wait"

    outcome = one_case.run("--command", command, "--timeout", "0.7")

    pids = one_case.read("pids").split()
    for _ in range(200):  # a killed process takes a moment to go
        if any(map(is_running, pids)):
            time.sleep(0.05)
    assert outcome.verdicts == {"a": ("other_fail", "timeout")}
    assert [is_running(pid) for pid in pids] == [False, False]


def test_results_keep_the_suites_order_when_replies_do_not(project):
    # The first case cannot answer until the second has started, which also shows that they run at once.
    command = (
        """if grep -q '"first"'; then until [ -e started ]; do sleep 0.02; done; else touch started; fi; echo '{}'"""
    )
    project.write("cases/a.json", suite(must_answer("first"), must_answer("second")))

    outcome = project.run("--command", command, "--concurrency", "2", "--timeout", "20")

    assert list(outcome.verdicts.items()) == [("first", ("other_fail", "silent")), ("second", ("other_fail", "silent"))]
    assert outcome.err == "Agent: asking for 2 replies\n"
