"""Nothing of the user's is lost, nothing hangs, and no process is left."""

import contextlib
import json
import signal
import socketserver
import subprocess
import sys
import threading
import time

import psutil
import pytest

from sturdy_action.github import ApiError, Client, read_event
from tests.support.cases import ANSWER, TEXT, TOOLS, call, calls, must_answer, recorded, suite, tool, verdict
from tests.support.model_server import chat
from tests.support.project import ENVIRON, ROOT
from tests.support.server import Response, Server


def start(project, *arguments, **options):
    def with_default_signals():
        for number in (signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)

    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": ENVIRON, **options}
    command = [sys.executable, "-I", "-m", "sturdy_action", *map(str, arguments)]
    return subprocess.Popen(command, cwd=project.folder, text=True, preexec_fn=with_default_signals, **options)


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def test_two_recordings_at_once_are_both_kept(project, tmp_path):
    released = threading.Event()
    for theme in "ab":
        project.write(f"cases/{theme}.json", suite(must_answer(theme), theme=theme))

    with Server(lambda _: released.wait(30) and chat("A seabird")) as server:
        project.write("sturdy.yml", {"endpoint": server.url, "model": "m", "responses": "r.json", "repeats": 1})
        first = start(project, "record", "--theme", "a")
        assert eventually(lambda: server.requests)
        second = start(project, "record", "--theme", "b", env={**ENVIRON, "TMPDIR": str(tmp_path)})
        said = second.stderr.readline()
        released.set()
        codes = [(each.communicate(), each.returncode)[1] for each in (first, second)]

    assert (codes, said.startswith("Waiting for another `sturdy record`")) == ([0, 0], True)
    assert project.run().results["passed"] == 2
    assert sorted(path.name for path in project.folder.iterdir()) == ["cases", "r.json", "sturdy.yml"]


def test_drafts_at_once_give_one_suite(project):
    project.write("tools.json", [tool(f"erase_{letter}", word=TEXT) for letter in "abcdefghijklmnopqrstuvwxy"])

    drafting = [start(project, "draft", "--tools", "tools.json", "--out", "cases") for _ in range(3)]
    codes = [(each.communicate(), each.returncode)[1] for each in drafting]

    assert (codes, len(list(project.folder.glob("cases/*"))), project.sturdy("validate").code) == ([0, 0, 0], 25, 0)


@pytest.mark.parametrize("exists", [True, False])
def test_record_writes_through_a_link_and_keeps_the_files_rights(project, exists):
    project.write("cases/a.json", suite(must_answer("a"))).write("reply.json", ANSWER).write("kept/other.txt", "")
    target = project.folder / "kept/r.json"
    if exists:
        project.write("kept/r.json", [])
        target.chmod(0o600)
    (project.folder / "r.json").symlink_to("kept/r.json")

    assert project.sturdy("record", "--command", "cat reply.json", "--out", "r.json").code == 0

    assert ((project.folder / "r.json").is_symlink(), len(json.loads(target.read_text())["responses"])) == (True, 5)
    assert not exists or target.stat().st_mode & 0o777 == 0o600


INPUTS = {
    "tools.json": json.dumps(TOOLS),
    "broken-tools.json": '[{"name": "erase",]',
    "cases/broken.json": '{"cases": [{"messages": ]}',
    "prompt.md": "Be brief.",
    "prompts/tone.xml": "<tone/>",
    "known.json": '{"known_fails": {}}',
}


@pytest.mark.parametrize("spelling", ["{}", "./cases/../{}"])
@pytest.mark.parametrize("path", INPUTS)
def test_a_report_never_replaces_an_input(project, path, spelling):
    recorded(project, [must_answer("a")], a=ANSWER).write("cases/b.json", suite(tools="../broken-tools.json"))
    project.append("sturdy.yml", "system-prompt: prompt.md\nwatch: prompts\nbaseline: known.json")
    for name, text in INPUTS.items():
        project.write(name, text)

    done = project.sturdy("run", "--report", spelling.format(path))

    assert (done.code, project.read(path)) == (2, INPUTS[path])
    assert "Write the report to another file" in done.err


def test_a_report_replaces_an_earlier_one_in_a_watched_folder(project):
    recorded(project, [must_answer("a")], a=ANSWER).append("sturdy.yml", "watch: .\nreport: [a.md, a.xml, a.json]")

    assert [project.sturdy("run").code for _ in range(2)] == [0, 0]


CHILDREN = """\
import os, subprocess, time
def answer(case=None):
    ways = ({}, {"start_new_session": True}, {"env": {"PATH": os.environ["PATH"]}})
    ids = [subprocess.Popen(["sleep", "120"], **way).pid for way in ways]
    orphan = subprocess.check_output("sleep 120 >/dev/null & echo $!", shell=True, start_new_session=True)
    with open("ids.tmp", "w") as file:
        print(*ids, int(orphan), file=file)
    os.rename("ids.tmp", "ids")
    time.sleep(float(os.environ["STALL"]))
    return "A seabird"
if __name__ == "__main__":
    print('"%s"' % answer())
"""


def is_running(number):
    with contextlib.suppress(psutil.Error):
        return psutil.Process(int(number)).status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.long
@pytest.mark.parametrize("agent", [("--function", "agent:answer"), ("--command", "python3 agent.py")])
@pytest.mark.parametrize("signals", [[], [signal.SIGHUP], [signal.SIGTERM], [signal.SIGINT] * 3], ids=str)
def test_no_child_outlives_the_run(project, agent, signals):
    project.write("cases/a.json", suite(must_answer("a"))).write("agent.py", CHILDREN)
    process = start(project, "run", *agent, env={**ENVIRON, "STALL": "100" if signals else "0"})
    assert eventually((project.folder / "ids").exists)

    for number in signals:
        process.send_signal(number)
        time.sleep(0.005)
    stderr = process.communicate()[1]

    assert (process.returncode, "Traceback" in stderr) == (2 if signals else 0, False)
    assert eventually(lambda: not any(map(is_running, project.read("ids").split())))


def test_a_server_that_setup_starts_ends_with_the_run(project, tmp_path):
    project.write("cases/a.json", suite(must_answer("a"))).write("reply.json", ANSWER)
    project.write("sturdy.yml", {"command": "cat reply.json", "setup": f"sleep 120 & echo $! > {tmp_path}/id"})

    assert project.branch_off().against_main().code == 0
    assert eventually(lambda: not is_running((tmp_path / "id").read_text()))


@pytest.fixture
def dripping():
    """A server whose headers never end."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with contextlib.suppress(OSError):
                self.request.sendall(b"HTTP/1.1 200 OK\r\nX-Slow: ")
                while not stopped.wait(0.01):
                    self.request.sendall(b"x")

    stopped = threading.Event()
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}"
        stopped.set()
        server.shutdown()


def test_dripping_headers_do_not_outlast_the_timeout(project, dripping):
    project.write("cases/a.json", suite(must_answer("a")))

    done = project.run("--endpoint", dripping, "--model", "m", "--timeout", "0.2", "--retries", "0")

    assert (done.code, done.verdicts) == (2, {"a": ("error", "outage")})


def test_dripping_headers_from_github_end_too(dripping, tmp_path):
    (event := tmp_path / "event.json").write_text("{}")
    environ = {**ENVIRON, "GITHUB_API_URL": dripping, "GITHUB_EVENT_NAME": "push", "GITHUB_EVENT_PATH": str(event)}
    client = Client(read_event(environ), "", sleep=lambda _: None, timeout=0.05)

    with pytest.raises(ApiError, match="no answer came in time"):
        client.request("POST", "/comments", {}, repeatable=False)


@pytest.mark.parametrize("api", ["openai", "openai-responses", "anthropic"])
@pytest.mark.parametrize(
    "body", [{}, [], None, "", {"id": "x", "usage": {}}, {"choices": []}, {"choices": [{}]}], ids=str
)
def test_a_model_endpoint_that_answers_with_no_message_is_an_error(project, api, body):
    project.write("cases/a.json", suite(must_answer("a")))

    with Server(lambda _: Response(200, body)) as server:
        done = project.run("--endpoint", server.url, "--model", "m", "--api", api, "--retries", "0")

    assert (done.code, done.verdicts["a"][0]) == (2, "error")


@pytest.mark.parametrize("streams", [["stdout"], ["stderr"], ["stdout", "stderr"]])
def test_a_full_disk_under_the_log_leaves_the_verdict(project, streams):
    project.write("cases/a.json", suite(must_answer("a"))).write("reply.json", ANSWER)

    with open("/dev/full", "w") as full:
        process = start(project, "run", "--command", "cat reply.json", **dict.fromkeys(streams, full))
        said = process.communicate()

    assert (process.returncode, "bug" in str(said)) == (0, False)


def test_a_full_disk_under_printed_cases_is_exit_2(project):
    with open("/dev/full", "w") as full:
        process = start(project, "import", "transcript", ROOT / "tests/unit/importers/logs/gemini.json", stdout=full)
        stderr = process.communicate()[1]

    assert (process.returncode, "cannot be printed: No space left" in stderr) == (2, True)


def test_printed_cases_keep_their_letters_in_any_locale(project):
    project.write("set.csv", "input,expected_tools\nRefund José.,refund\n")
    command = [sys.executable, "-m", "sturdy_action", "import", "transcript", "set.csv"]

    done = subprocess.run(
        command, cwd=project.folder, env={**ENVIRON, "PYTHONIOENCODING": "ascii"}, capture_output=True
    )

    assert "content: Refund José.".encode() in done.stdout


def test_a_full_disk_under_the_job_summary_is_named(runner):
    step = runner.pull_request().run(GITHUB_STEP_SUMMARY="/dev/full")

    assert (step.code, "No space left on device. Free some space" in step.log, "bug" in step.log) == (2, True, False)


@pytest.mark.parametrize("name", ["json", "threading", "inspect", "typing", "traceback", "dataclasses"])
def test_a_module_named_like_pythons_own_does_not_break_the_worker(project, name):
    project.write(f"{name}.py", "raise RuntimeError('not the standard one')")
    project.write("agent.py", "def answer(case):\n    return 'A seabird'").write(
        "cases/a.json", suite(must_answer("a"))
    )

    done = project.branch_off().against_main("--function", "agent:answer")

    assert (done.code, done.results["passed"], done.results["base"]["passed"]) == (0, 1, 1)


@pytest.mark.parametrize(
    ("forbidden", "given", "passes"),
    [(True, 1, True), (0, False, True), ([True], [1], True), (True, True, False), (1, 1.0, False)],
)
def test_a_forbidden_true_is_not_1(forbidden, given, passes):
    expected = {"type": "tool_calls", "calls": [{"name": "set", "forbidden_arguments": {"x": forbidden}}]}

    assert verdict(expected, calls(call("set", x=given)), [tool("set", x={})]).passed == passes
