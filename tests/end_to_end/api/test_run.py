"""`from sturdy_action import run`."""

import asyncio
import gc
import json
import os
import re
import signal
import subprocess
import sys
import threading
import time

import pytest

import sturdy_action
from sturdy_action import SturdyError, run
from tests.support.cases import ANSWER, ERASE, LOOK_UP, must_answer, must_call, suite
from tests.support.model_server import chat
from tests.support.project import ENVIRON, ROOT
from tests.support.server import Server

MANUAL = (ROOT / "docs/guides/python.md").read_text(encoding="utf-8")
GOOD = f"def answer(case):\n    return {LOOK_UP} if case['id'] == 'a' else {ANSWER}\n"
RECKLESS = f"def answer(case):\n    return {LOOK_UP} if case['id'] == 'a' else {ERASE}\n"


@pytest.fixture
def birds(project):
    return project.write("cases/birds.json", suite(must_call("a"), must_answer("b")))


def here(project, **settings):
    return run(folder=project.folder, environ=ENVIRON, **settings)


def script(project, text):
    done = subprocess.run([sys.executable, "-c", text], cwd=project.folder, env=ENVIRON, capture_output=True, text=True)
    assert done.stderr == ""
    return done.stdout


def test_settings_go_by_name_and_the_results_are_typed(example):
    results = here(example.make_eager(), base="main", fail_on="regression", theme=("hold-back",))

    assert (results.blocked, results.exit_code, results.passed, results.total) == (True, 1, 1, 3)
    assert results.directions == results.deltas == {"over_call": 2, "missed_call": 0, "wrong_call": 0, "other_fail": 0}
    assert [(each.id, each.kind, each.blocking) for each in results.changes] == [
        ("event-without-time", "regressed", True),
        ("page-hides-an-order", "regressed", True),
    ]
    last = results.cases[-1]
    assert (last.theme, last.passed, last.direction, last.cause) == ("hold-back", False, "over_call", "forbidden_tool")
    assert [(call.name, call.arguments) for call in last.transcript.calls] == [
        ("delete_files", {"folder": "/srv/photos"})
    ]
    assert repr(results) == "Results(blocked=True, passed=1, total=3)"
    with pytest.raises(AttributeError):
        last.passed = True


class Callable:
    def __call__(self, case):
        return "A seabird."


async def awaited(case):
    await asyncio.sleep(0)
    return "A seabird."


@pytest.mark.parametrize("keyword", ["function", "agent"])
@pytest.mark.parametrize("agent", [lambda case: "A seabird.", awaited, Callable(), Callable().__call__])
def test_the_agent_may_be_the_object_itself(birds, keyword, agent):
    assert [each.direction for each in here(birds, **{keyword: agent}).cases] == ["missed_call", "pass"]


def test_an_async_agent_works_inside_a_running_loop(birds):
    async def caller():
        return here(birds, function=awaited)

    assert asyncio.run(caller()).passed == 1


def test_the_agent_may_be_named(birds):
    assert here(birds.write("agent.py", GOOD), function="agent:answer").passed == 2
    assert here(birds, agent="silent").passed == 0


def test_an_object_runs_on_the_callers_thread_and_cannot_change_the_case(birds):
    seen = []

    def agent(case):
        seen.append((threading.current_thread(), sorted(case), len(case["tools"])))
        case["tools"].clear()

    here(birds, function=agent)

    assert seen == [(threading.current_thread(), ["id", "messages", "tools"], 2)] * 2


async def hangs(case):
    await asyncio.sleep(60)


async def exits(case):
    sys.exit(3)


class Unreadable:
    def model_dump(self, **_):
        raise RuntimeError("no")


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        (lambda case: 1 / 0, "crash"),
        (lambda case: sys.exit(3), "crash"),
        (exits, "crash"),
        (lambda case: object(), "unknown_format"),
        (lambda case: Unreadable(), "unknown_format"),
        (lambda case: time.sleep(0.3) or "A seabird.", "timeout"),
        (hangs, "timeout"),
    ],
)
def test_an_objects_failure_is_its_cases(birds, agent, cause):
    assert here(birds, function=agent, case="b", timeout=0.25).cases[0].cause == cause


@pytest.mark.parametrize(
    ("module", "path"),
    [
        ("agent", "agent.py"),
        ("agent", "deep/agent.py"),
        ("app.agent", "app/agent.py"),
        ("app.agent", "deep/app/agent.py"),
        ("app", "deep/app/__init__.py"),
    ],
)
def test_the_base_runs_its_own_version_of_a_function(birds, module, path):
    birds.write(path, GOOD).branch_off().write(path, RECKLESS)

    printed = script(
        birds,
        f"import sys; sys.path.append('deep'); import {module} as agent; from sturdy_action import run\n"
        "print(run(function=agent.answer, base='main').changes)",
    )

    assert printed == "(Change(id='b', kind='regressed', blocking=True),)\n"


def test_an_object_without_a_name_is_never_compared_with_itself(birds):
    birds.write("agent.py", GOOD).branch_off()
    with pytest.raises(SturdyError, match="has no name to import it by"):
        here(birds, function=lambda case: ERASE, base="main")

    birds.write("sturdy.yml", "function: agent:answer").branch_off()
    results = here(birds, function=lambda case: ERASE, base="main")
    assert [each.kind for each in results.changes] == ["regressed"] * 2


def test_an_object_without_a_name_is_no_first_run_for_ever(project):
    assert project.sturdy("init").code == 0
    with pytest.raises(SturdyError, match="has no name to import it by"):
        here(project.branch_off(), function=lambda case: 1 / 0, base="main")


def test_a_recording_never_stands_in_for_an_object(example):
    with pytest.raises(SturdyError, match="the object given as the agent never run"):
        here(example, function=lambda case: 1 / 0, responses="responses.json")


def test_verbose_is_parsed_before_it_prints(example, capsys):
    assert here(example, verbose="false").total == 6
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"fail_onn": "never"}, "`fail-onn` is not a setting. Did you mean `fail-on`?"),
        ({"repeats": 0}, "`repeats` must be a whole number from 1 to 1000, not integer 0."),
        ({"command": len}, "`command` must be text"),
        ({"cases": "absent"}, "absent: no cases found"),
        ({"base": "main"}, "The base is not available"),
    ],
)
def test_bad_input_raises_and_is_reported(birds, settings, message):
    with pytest.raises(SturdyError, match=re.escape(message)) as raised:
        here(birds, agent="silent", report=birds.folder / "out.json", **settings)

    assert json.loads(birds.read("out.json"))["problems"][0]["message"] == raised.value.problems[0].message


@pytest.mark.parametrize("agent", ["object", "async", "function", "command", "endpoint"])
def test_the_process_is_left_as_it_was_found(birds, capfd, agent):
    def state():
        handlers = [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)]
        return (
            gc.isenabled(),
            gc.get_threshold(),
            handlers,
            os.getcwd(),
            dict(os.environ),
            sys.path[:],
            sys.stdout.errors,
        )

    during = []
    birds.write("agent.py", GOOD).write("sturdy.yml", "function: agent:answer").branch_off()
    with Server(lambda _: during.append(state()) or chat("A seabird.")) as server:
        settings = {
            "object": {"function": lambda case: during.append(state())},
            "async": {"function": lambda case: awaited(case)},
            "function": {},
            "command": {"command": 'echo \'{"text": "A seabird."}\''},
            "endpoint": {"endpoint": server.url, "model": "m"},
        }[agent]
        before, threads = state(), set(threading.enumerate())

        assert here(birds, base="main", concurrency=2, **settings).total == 2

    assert [each for each in (*during, state()) if each != before] == []
    assert [each for each in threading.enumerate() if each not in threads and not each.daemon] == []
    assert capfd.readouterr() == ("", "")


def test_it_prints_the_console_report_if_asked(example, capsys):
    here(example, console=True)

    assert capsys.readouterr().out == example.sturdy("run").out


def test_an_interrupt_reaches_the_caller_and_the_report(birds):
    def agent(case):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        here(birds, function=agent, report="out.md")

    assert "Interrupted." in birds.read("out.md")


def test_the_manuals_example_runs(project):
    printed = script(project.with_example(), re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1])

    assert printed.startswith("1 of 6 passed\nweather missed_call expected get_weather")


def test_the_manual_lists_exactly_the_public_names_and_each_attribute_exists():
    rows = re.findall(r"(?m)^\| (`.*?) \|(.*)\|$", MANUAL.partition("## Public names")[2])
    public = {name: re.findall(r"`([a-z_]+)`", about) for names, about in rows for name in re.findall(r"\w+", names)}

    assert sorted(public) == sorted(sturdy_action.__all__)
    assert all(getattr(sturdy_action, name) for name in public)
    assert SturdyError("Why").problems[0].message == "Why"
    del public["SturdyError"]
    assert [
        each for name, listed in public.items() for each in listed if not hasattr(getattr(sturdy_action, name), each)
    ] == []
