"""However a run ends, no report of an earlier one is left to speak for it."""

import json
import signal
import subprocess
import sys
import threading

import pytest
from junitparser import JUnitXml

from tests.support.cases import ANSWER, LOOK_UP, must_answer, must_call, recorded
from tests.support.model_server import chat
from tests.support.project import ENVIRON
from tests.support.server import Server

REPORTS = ("out.json", "out.md", "out.xml")
FLAGS = ("--report", "out.json", "--report=out.md", "--report", "out.xml")


@pytest.fixture
def green(project):
    recorded(project, [must_call("a"), must_answer("b")], a=LOOK_UP, b=ANSWER)
    assert project.sturdy("run", *FLAGS).code == 0
    return project


def assert_all_say(project, words, names=REPORTS):
    results, markdown, junit = (project.read(name) for name in names)
    assert json.loads(results)["gate"]["exit_code"] == 2
    assert "could not be checked" in markdown
    assert JUnitXml.fromstring(junit.encode()).errors == 1
    assert [words in text for text in (results, markdown, junit)] == [True] * 3


@pytest.mark.parametrize(
    ("settings", "arguments", "words"),
    [
        ("fail_on: never", ["run"], "is not a setting"),
        ("repeats: many", ["run"], "must be a whole number"),
        ("cases: [", ["run"], "is not valid YAML"),
        ("command: a\nfunction: a:b", ["run"], "each name an agent"),
        ("", ["run", "--repeats", "0"], "must be a whole number"),
        ("", ["run", "--base", ""], "is empty"),
        ("", ["run", "--report", ""], "--report must"),
        ("", ["run", "--no-such-flag"], "unrecognized arguments"),
        ("", ["run", "--base"], "expected one argument"),
        ("", ["rnu"], "invalid choice"),
        ("", ["run", "--report", "out.txt"], "names no report format"),
        ("", ["run", "--report", "responses.json"], "holds your cases or responses"),
        ("", ["run", "--report", "responses.json/out.md"], "cannot be written"),
        ("", ["merge", "absent"], "names no results file"),
        ("fail_on: never", ["audit"], "is not a setting"),
        ("cases: absent", ["audit"], "no cases found"),
    ],
)
def test_every_report_says_what_went_wrong(green, settings, arguments, words):
    recording = green.read("responses.json")

    outcome = green.append("sturdy.yml", settings).sturdy(*arguments, *FLAGS)

    assert (outcome.code, words in outcome.err) == (2, True)
    assert_all_say(green, words)
    assert green.read("responses.json") == recording


@pytest.mark.parametrize(
    "listed",
    [
        "[out.json, out.md, out.xml]",
        "\n- out.json\n- out.md\n- out.xml",
        "\n# kept by CI\n  - out.json\n\n  - out.md\n  - out.xml",
        "[out.json,\n  out.md, out.xml]",
    ],
)
@pytest.mark.parametrize(
    ("slip", "flags", "words"),
    [
        ("fail_on: never", [], "is not a setting"),
        ("cases: a: b", [], "is not valid YAML"),
        (" timeout: 5", [], "is not valid YAML"),
        ("# caf\xe9", [], "is not valid UTF-8"),
        ("responses: twice", [], "appears twice"),
        ("", ["--no-such-flag"], "unrecognized arguments"),
    ],
)
def test_so_do_those_that_a_broken_settings_file_asks_for(green, listed, slip, flags, words):
    green.write("sturdy.yml", f"{green.read('sturdy.yml')}report: {listed}\n{slip}\n".encode("cp1252"))

    assert green.sturdy("run", *flags).code == 2
    assert_all_say(green, words)


def test_a_blank_item_hides_no_other_report(green):
    assert green.append("sturdy.yml", "report:\n- out.json\n-\n- out.md\n- out.xml").sturdy("run").code == 2
    assert_all_say(green, "must be")


@pytest.mark.parametrize(
    ("settings", "arguments"),
    [
        ("timeot: 3", ["run", "--baseline", "out.json"]),
        ("baseline: out.json\ncases: [", ["run"]),
        ("", ["run", "--baseline=./out.json", "--tpyo"]),
        ("", ["merge", "out.json", "--verbos"]),
        ("", ["merge", "out.json", "absent"]),
        ("", ["init"]),
        ("", ["validate"]),
    ],
)
def test_a_failure_destroys_no_input_and_no_file_of_a_command_without_reports(green, settings, arguments):
    before = green.read("out.json")

    assert green.append("sturdy.yml", settings).sturdy(*arguments, "--report", "out.json").code == 2
    assert green.read("out.json") == before


def test_the_action_replaces_its_own_reports_and_the_extra_ones(runner):
    assert runner.pull_request().run({"report": "extra.md"}).code == 0
    runner.workspace.joinpath("sturdy.yml").write_text("fail_on: never")

    step = runner.run({"report": "extra.md"})

    assert (step.code, step.results["gate"]["exit_code"]) == (2, 2)
    for path in ("extra.md", "sturdy-report/summary.md", "sturdy-report/junit.xml"):
        assert "is not a setting" in runner.workspace.joinpath(path).read_text(encoding="utf-8")


def stopped_while_waiting(stop, command, folder, environ):
    """Signals the process while its endpoint keeps it waiting. The endpoint answers only after the process is gone."""
    asked, is_over = threading.Event(), threading.Event()
    with Server(lambda _: asked.set() or (is_over.wait() and chat("Late."))) as server:
        process = subprocess.Popen(
            [sys.executable, "-m", *command(server.url)],
            cwd=folder,
            env={**ENVIRON, **environ(server.url)},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        try:
            assert asked.wait(60)
            process.send_signal(stop)
            return process.wait(50)
        finally:
            is_over.set()
            process.kill()


def stop_the_command(project, stop, *more):
    def command(url):
        return ["sturdy_action", "run", "--endpoint", url, "--model", "m", *FLAGS, *more]

    return stopped_while_waiting(stop, command, project.folder, lambda url: {})


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_is_reported_without_waiting_for_the_endpoint(green, stop):
    assert stop_the_command(green, stop) == 2
    assert_all_say(green, "Interrupted.")


def test_a_killed_run_leaves_no_report_but_keeps_its_baseline(green):
    baseline = green.read("out.json")

    assert stop_the_command(green, signal.SIGKILL, "--baseline", "out.json") == -signal.SIGKILL
    assert [name for name in REPORTS if (green.folder / name).exists()] == ["out.json"]
    assert green.read("out.json") == baseline


def test_a_cancelled_action_says_so_everywhere(runner, github):
    assert runner.pull_request().run().code == 0

    code = stopped_while_waiting(
        signal.SIGTERM,
        lambda url: ["sturdy_action.action"],
        runner.workspace,
        lambda url: runner.environment({"endpoint": url, "model": "m"}),
    )

    step = runner.collect(code, "")
    assert (step.code, step.outputs["blocked"], step.results["problems"][0]["message"]) == (2, "true", "Interrupted.")
    assert ["Interrupted." in text for text in (step.summary, *github.own_comments())] == [True, True]


ON_ANOTHER_THREAD = """\
import signal, sys, threading
from sturdy_action.cli.main import main

def interrupt():
    sys.stdin.readline()
    signal.pthread_kill(threading.get_ident(), signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=interrupt).start()
sys.exit(main(sys.argv[1:]))
"""


@pytest.mark.parametrize("concurrency", ["1", "4"])
def test_a_signal_that_lands_on_another_thread_ends_the_run_too(green, concurrency):
    asked, is_over = threading.Event(), threading.Event()
    with Server(lambda _: asked.set() or (is_over.wait() and chat("Late."))) as server:
        flags = ["--endpoint", server.url, "--model", "m", "--concurrency", concurrency, "--timeout", "600", *FLAGS]
        command = [sys.executable, "-c", ON_ANOTHER_THREAD, "run", *flags]
        with subprocess.Popen(command, cwd=green.folder, env=ENVIRON, stdin=subprocess.PIPE) as process:
            try:
                assert asked.wait(60)
                process.communicate(b"\n", 50)
            finally:
                is_over.set()
                process.kill()

    assert_all_say(green, "Interrupted.")
