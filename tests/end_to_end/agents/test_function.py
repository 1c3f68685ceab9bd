import os
import pty
import subprocess
import sys

import pytest

from tests.support.cases import must_answer, suite
from tests.support.project import ENVIRON

AGENT = """
import asyncio, dataclasses, os, time

with open("imports", "a") as log:
    log.write("x")
print("noise at import")

@dataclasses.dataclass
class Answer:
    text: str

class SdkResponse:
    def model_dump(self):
        return {"choices": [{"message": {"content": "A seabird"}}]}

def answer(case):
    print('{"sturdy": 1, "reply": "noise"}', flush=True)
    assert list(case) == ["id", "messages", "tools"]
    return {
        "raises": lambda: 1 / 0,
        "dies": lambda: os._exit(7),
        "hangs": lambda: time.sleep(60),
        "object": object,
        "none": lambda: None,
        "dataclass": lambda: Answer("A seabird"),
        "sdk": SdkResponse,
    }.get(case["id"], lambda: "A seabird")()

loops = set()

async def later(case):
    await asyncio.sleep(0)
    loops.add(asyncio.get_running_loop())
    return {"text": "A seabird" if len(loops) == 1 else "A new loop"}
"""


def with_cases(project, *ids):
    return project.write("agent.py", AGENT).write("cases/a.json", suite(*map(must_answer, ids)))


@pytest.mark.parametrize("function", ["agent:answer", "agent:later", "agent.py:answer"])
def test_a_sync_or_async_function_is_imported_once_a_worker(project, function):
    outcome = with_cases(project, "a", "b", "c", "dataclass", "sdk").run("--function", function, "--concurrency", "1")

    assert (outcome.results["passed"], project.read("imports")) == (5, "x")


def test_each_misfortune_fails_only_its_own_case(project):
    with_cases(project, "raises", "dies", "hangs", "object", "none", "fine")

    outcome = project.run("--function", "agent:answer", "--concurrency", "1", "--timeout", "1.5")

    assert [cause for _, cause in outcome.verdicts.values()] == [
        "crash",
        "crash",
        "timeout",
        "unknown_format",
        "silent",
        None,
    ]
    assert "ZeroDivisionError: division by zero (at agent.py:" in outcome.out
    assert "the interpreter exited with 7" in outcome.out


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        ("gone:answer", "No module named 'gone'"),
        ("agent:gone", "no attribute 'gone'"),
        ("agent:loops", "it is a `set`"),
        ("agent:SdkResponse", "it has no parameter for a case, and returned a `SdkResponse`"),
    ],
)
def test_a_function_that_cannot_be_loaded_is_exit_2(project, function, cause):
    outcome = with_cases(project, "a").run("--function", function)

    assert outcome.code == 2
    assert cause in outcome.err


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        ("datetime.timedelta(1)", "timedelta"),
        ("(word for word in 'ab')", "generator"),
        ("{'text': 'A seabird', 'lock': threading.Lock()}", "dict"),
        ("dataclasses.make_dataclass('Outcome', ['verdict'])('A seabird')", "Outcome"),
        ("3.5", "float"),
    ],
)
def test_a_value_that_cannot_be_read_is_never_the_agents_failure(project, value, kind):
    with_cases(project, "a").write(
        "agent.py", f"import dataclasses, datetime, threading\nanswer = lambda case: {value}"
    )

    outcome = project.branch_off().against_main("--function", "agent:answer")

    assert (outcome.code, outcome.verdicts) == (2, {"a": ("error", "unknown_format")})
    assert f"the function returned a `{kind}`" in outcome.out + outcome.err


def test_a_package_named_agents_is_not_taken_for_the_sdk(project):
    with_cases(project, "a").write("agents/__init__.py", "answer = lambda case: 'A seabird'")

    assert project.run("--function", "agents:answer").code == 0


def test_python_names_the_interpreter(project):
    project.write("own/python", f'#!/bin/sh\nWHOSE=seabird exec "{sys.executable}" "$@"').write(
        "cases/a.json", suite(must_answer("a"))
    )
    (project.folder / "own/python").chmod(0o755)
    project.write("agent.py", "import os\nanswer = lambda case: os.environ['WHOSE']")

    assert project.run("--function", "agent:answer", "--python", "own/python").code == 0


def test_a_terminal_gets_a_progress_bar(project):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "sturdy_action", "run", "--agent", "silent"]
    environ = {**ENVIRON, "TQDM_NCOLS": "80", "TQDM_NROWS": "24"}

    subprocess.run(
        command, cwd=with_cases(project, "a", "b").folder, env=environ, stdout=subprocess.DEVNULL, stderr=theirs
    )

    shown = os.read(ours, 4096).decode()
    os.close(ours)
    os.close(theirs)
    assert "Agent:   0%|" in shown
    assert "0/2" in shown


@pytest.mark.parametrize(("version", "words"), [(None, "no `node` on the `PATH`"), ("v20.19.0", "node` is v20.19.0")])
def test_a_missing_or_old_node_is_exit_2(project, version, words):
    programs = project.write("bin/unused", "").write("agent.ts", "").with_example().folder / "bin"
    if version:
        project.write("bin/node", f"#!/bin/sh\necho {version}\n")
        (programs / "node").chmod(0o755)

    done = project.run("--function", "agent.ts:agent", PATH=str(programs))

    assert (done.code, words in done.err, "Install Node 22.19 or later" in done.err) == (2, True, True), done.err
