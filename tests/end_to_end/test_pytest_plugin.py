"""`pytest --sturdy`, as a real pytest process in a project's folder."""

import json
import re
import signal
import subprocess
import sys
import time
from typing import NamedTuple
from xml.etree import ElementTree

import psutil
import pytest

from tests.support.cases import ANSWER, ERASE, LOOK_UP, case, must_answer, must_call, recorded, suite
from tests.support.project import ENVIRON, NOWHERE
from tests.support.refunds import with_desk

pytestmark = pytest.mark.long

# Other installed plugins would only slow each process down. `-p sturdy` still goes through the entry point.
PYTEST = [sys.executable, "-m", "pytest", "-p", "sturdy", "-rA"]
ALONE = {**ENVIRON, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "COLUMNS": "200"}
XDIST = ["-p", "xdist.plugin", "-n", "2"]

# It notes each start and each question, and does what the case's id says.
AGENT = """\
import os, subprocess, sys, time

def note(file, text):
    with open(file, "a") as log:
        log.write(f"{text}\\n")

note("started.txt", os.getpid())

def answer(case):
    note("asked.txt", case["id"])
    print("thinking about", case["id"], os.environ.get("SHOP_TOKEN", ""))
    if "server" in case["id"]:
        sleeper = [sys.executable, "-c", "import time; time.sleep(120)"]
        note("started.txt", subprocess.Popen(sleeper, start_new_session=True).pid)
    if "hang" in case["id"]:
        note("hanging.txt", "")
        time.sleep(120)
    return f"No idea. {os.environ.get('SHOP_TOKEN', '')}" if "bad" in case["id"] else "A seabird."
"""


class Session(NamedTuple):
    code: int
    out: str

    @property
    def outcomes(self):
        """By node id, as spelled from the folder that pytest ran in."""
        return {name: state for state, name in re.findall(r"(?m)^(PASSED|FAILED|ERROR|XFAIL) (\S+)", self.out)}

    @property
    def names(self):
        return sorted(name.rpartition("::")[2] for name in self.outcomes)


def run_pytest(project, *arguments, folder=".", **environ):
    done = subprocess.run(
        [*PYTEST, *arguments],
        cwd=project.folder / folder,
        env={**ALONE, **environ},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert not re.search(r"INTERNALERROR|Traceback|sturdy_action/", done.stdout), done.stdout
    return Session(done.returncode, done.stdout)


def sturdy(project, *arguments, **more):
    return run_pytest(project, "--sturdy", *arguments, **more)


def live(project, *ids, settings="concurrency: 1\n"):
    project.write("sturdy.yml", f"function: agent:answer\n{settings}").write("agent.py", AGENT)
    return project.write("cases/birds.json", suite(*map(must_answer, ids)))


def noted(project, file="asked.txt"):
    return project.read(file).split() if (project.folder / file).exists() else []


def still_running(project):
    def is_alive(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [pid for pid in map(int, noted(project, "started.txt")) if is_alive(pid)]


@pytest.fixture
def mixed(project):
    """Two case files and a Python test. Only `erases` fails."""
    recorded(project, [must_call("looks"), must_call("erases")], looks=LOOK_UP, erases=ERASE, says=ANSWER)
    project.write("cases/talk.json", suite(must_answer("says"), theme="chatter"))
    return project.write("tests/test_own.py", "def test_own(): pass\n")


def test_without_the_flag_nothing_is_imported_or_collected(mixed):
    mixed.write("sturdy.yml", "not: [valid")
    ours = "sturdy_action", "msgspec", "yaml", "jiter", "jsonschema_rs", "psutil", "regex", "requests"
    mixed.write(
        "tests/test_own.py",
        f"import sys\ndef test_own():\n    loaded = sorted(m for m in sys.modules if m.startswith({ours}))\n"
        "    assert loaded == ['sturdy_action', 'sturdy_action.pytest_plugin']\n",
    )

    session = run_pytest(mixed)

    assert (session.code, session.outcomes) == (0, {"tests/test_own.py::test_own": "PASSED"})


def test_each_case_is_a_test_beside_the_python_tests_whatever_testpaths_says(mixed):
    mixed.write("pytest.ini", "[pytest]\ntestpaths = tests\nfilterwarnings = error\naddopts = --strict-markers\n")

    session = sturdy(mixed, "--junitxml=junit.xml")

    assert session.code == 1
    assert session.outcomes == {
        "tests/test_own.py::test_own": "PASSED",
        "cases/birds.json::looks": "PASSED",
        "cases/birds.json::erases": "FAILED",
        "cases/talk.json::says": "PASSED",
    }
    tests = {each.get("name"): each for each in ElementTree.fromstring(mixed.read("junit.xml")).iter("testcase")}
    assert len(tests) == 4
    assert tests["erases"].find("failure").get("message").startswith("called when it should not have\n")
    assert {each.get("name"): each.get("value") for each in tests["erases"].iter("property")} == {
        "theme": "birds",
        "direction": "over_call",
    }


@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        (["cases/birds.json::looks"], ["looks"]),
        (["cases/talk.json", "tests"], ["says", "test_own"]),
        (["cases", "--deselect", "cases/birds.json::erases"], ["looks", "says"]),
        ([".", "--ignore=cases/birds.json"], ["says", "test_own"]),
        (["-k", "chatter or looks"], ["looks", "says"]),
    ],
)
def test_arguments_select_cases(mixed, arguments, names):
    session = sturdy(mixed, *arguments)

    assert (session.code, session.names, f"{len(names)} passed" in session.out) == (0, names, True)


def test_a_run_without_any_case_says_so(mixed):
    session = sturdy(mixed, "-m", "not sturdy")

    assert (session.code, session.names) == (0, ["test_own"])
    assert "No case is selected" in session.out


def test_last_failed_from_a_subfolder_that_is_the_rootdir(project):
    live(project, "good", "bad[1]").write("tests/test_own.py", "def test_own(): assert 0\ndef test_fine(): pass\n")

    first, again = sturdy(project, folder="tests"), sturdy(project, "--lf", folder="tests")

    assert first.names == ["bad[1]", "good", "test_fine", "test_own"]
    assert again.outcomes == {"test_own.py::test_own": "FAILED", "../cases/birds.json::bad[1]": "FAILED"}
    assert noted(project) == ["good", "bad[1]", "bad[1]"]


def test_the_project_is_named_or_found_from_a_path(project):
    project.with_example("bot").with_example("other").write("pytest.ini", "[pytest]\n")

    lost, by_path, two = (
        sturdy(project),
        sturdy(project, "bot/cases/hold-back.yaml::thanks"),
        sturdy(project, "bot", "other"),
    )
    by_flag = run_pytest(project, "--sturdy-dir=other", "-k", "thanks")
    by_ini = sturdy(project.append("pytest.ini", "sturdy_dir = bot\n"), "-k", "thanks", folder="other")

    assert (lost.code, "--sturdy-dir=FOLDER" in lost.out) == (2, True)
    assert (two.code, "two projects" in two.out) == (2, True)
    assert by_path.outcomes == {"bot/cases/hold-back.yaml::thanks": "PASSED"}
    assert by_flag.outcomes == {"other/cases/hold-back.yaml::thanks": "PASSED"}
    assert by_ini.outcomes == {"../bot/cases/hold-back.yaml::thanks": "PASSED"}


def test_a_failure_has_the_consoles_reasons_and_timeline(project):
    heading, *details = with_desk(project, manner="hasty").sturdy("run").out.partition("\n\n")[0].splitlines()

    session = sturdy(project)

    assert any(line.lstrip().startswith("> call:") for line in details)
    assert [line for line in details if line not in session.out] == []
    assert re.search(r"\((cases/desk.json:\d+)\)", heading)[1] + ": case `refund`" in session.out


def test_only_selected_cases_are_asked_of_an_agent_that_starts_once(project):
    live(project, "one", "server", "left-out", settings="concurrency: 1\nrepeats: 2\n")

    assert sturdy(project, "-k", "one or server").code == 0
    assert noted(project) == ["one", "one", "server", "server"]
    assert len(noted(project, "started.txt")) == 3  # the agent, and its two servers
    assert still_running(project) == []


def test_listing_the_cases_asks_nobody_and_needs_no_key(project):
    assert sturdy(live(project, "one"), "--setup-plan").code == 0
    project.write("sturdy.yml", f"endpoint: {NOWHERE}\nmodel: m\napi-key-env: ABSENT_KEY\n")

    session = sturdy(project, "--collect-only", "-q")

    assert (session.code, session.out.splitlines()[0]) == (0, "cases/birds.json::one")
    assert noted(project, "started.txt") == []


@pytest.mark.parametrize(("failing", "asked"), [(0, 1), (3, 6)])
def test_x_stops_asking(project, failing, asked):
    live(project, *(f"{'bad' if n == failing else 'good'}-{n}" for n in range(20)), settings="concurrency: 3\n")

    session = sturdy(project, "-x")

    assert (session.code, len(session.outcomes), len(noted(project))) == (1, failing + 1, asked)


def test_cases_are_asked_together_but_not_skipped_ones(project):
    # Each waits for the other, so one at a time would run into the timeout.
    script = (
        'touch "here-$$"; until [ "$(ls here-* | wc -l)" -ge 2 ]; do sleep 0.02; done; echo \'{"text": "A seabird."}\''
    )
    live(project, "a", "skipped", "b").write("sturdy.yml", {"command": script, "concurrency": 3, "timeout": 20})
    project.write("conftest.py", "def pytest_collection_modifyitems(items):\n    items[1].add_marker('skip')\n")

    session = sturdy(project)

    assert (session.code, session.names, len(list(project.folder.glob("here-*")))) == (0, ["a", "b"], 2)


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_the_agents_processes(project, number):
    live(project, "server-hang", "later", settings="concurrency: 2\n")
    with subprocess.Popen(
        [*PYTEST, "--sturdy"],
        cwd=project.folder,
        env=ALONE,
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # a background job inherits it as ignored
    ) as process:
        while process.poll() is None and not (project.folder / "hanging.txt").exists():
            time.sleep(0.02)
        process.send_signal(number)

    assert (process.returncode, still_running(project)) == (2, [])


def test_a_stale_recording_is_an_error_that_xfail_does_not_excuse(project):
    live(project, "stale", "bad", settings="responses: responses.json\nrepeats: 3\n").sturdy("record")
    project.edit("cases/birds.json", "About stale", "About terns")
    project.write("conftest.py", "def pytest_itemcollected(item):\n    item.add_marker('xfail')\n")

    session = sturdy(project)

    assert (session.code, session.outcomes) == (
        1,
        {"cases/birds.json::stale": "ERROR", "cases/birds.json::bad": "XFAIL"},
    )
    assert "the recording is stale" in session.out
    assert len(noted(project)) == 6


def test_an_agent_that_cannot_start_is_tried_once_and_is_an_error_for_each_case(project):
    live(project, "a", "b").append("agent.py", "import no_such_module\n")

    session = sturdy(project)

    assert (session.code, list(session.outcomes.values())) == (1, ["ERROR", "ERROR"])
    assert "`agent:answer` cannot be loaded" in session.out
    assert len(noted(project, "started.txt")) == 1


def test_a_judge_grades_replies_and_examples(project):
    expected = {"type": "no_call", "judge": "Names the bird"}
    cases = [case("good", expected), case("bad", expected), case("loose", expected, examples={"fail": ["A seabird?"]})]
    judge = "def check(question):\n    return {'pass': 'seabird' in question['reply'], 'reason': 'As I see it.'}\n"
    live(project, settings="concurrency: 1\njudge: {function: 'judge:check'}\n")

    session = sturdy(project.write("cases/birds.json", suite(*cases)).write("judge.py", judge))

    assert session.outcomes == {
        "cases/birds.json::good": "PASSED",
        "cases/birds.json::bad": "FAILED",
        "cases/birds.json::loose": "FAILED",
    }
    assert "As I see it." in session.out
    assert "audit error[wrong-example]" in session.out


def test_an_audit_error_fails_its_case_unless_the_audit_is_off(project):
    recorded(project, [case("lax", {"type": "no_call"}), must_call("fine")], lax=ANSWER, fine=LOOK_UP)

    session = sturdy(project)

    assert session.outcomes == {"cases/birds.json::lax": "FAILED", "cases/birds.json::fine": "PASSED"}
    assert "audit error[no-reply-check]" in session.out
    assert sturdy(project.append("sturdy.yml", "no-audit: true\n")).code == 0


def test_the_gates_settings_excuse_nothing_and_warnings_show(project):
    recorded(project, [must_call("mostly-wrong")], **{"mostly-wrong": [LOOK_UP, ERASE, ERASE], "stray": ANSWER})
    project.append("sturdy.yml", "base: main\nfail-on: never\nreport: out.json\n")

    session = sturdy(project, "-W", "error")

    assert (session.code, (project.folder / "out.json").exists()) == (1, False)
    assert "passed 1 of 3" in session.out
    assert "warning: `responses.json` answers 1 unknown case id" in session.out
    assert "Only `sturdy run` uses `base`, `fail-on`, `report`." in session.out


@pytest.mark.parametrize(
    ("path", "content", "arguments", "message"),
    [
        (
            "sturdy.yml",
            "responses: responses.json\nrepeets: 2\n",
            ["tests"],
            "sturdy.yml:2: `repeets` is not a setting",
        ),
        ("sturdy.yml", "cases: none.json\nagent: echo\n", [], "none.json: no cases found"),
        ("cases/talk.json", suite(case("says", {"type": "no_cal"})), ["cases/talk.json::says"], "cases/talk.json:"),
    ],
)
def test_bad_input_is_a_collection_error(mixed, path, content, arguments, message):
    session = sturdy(mixed.write(path, content), "--junitxml=junit.xml", *arguments)

    assert session.code in (2, 4)
    assert "PASSED" not in session.out
    assert f"error: {message}" in session.out
    assert message in mixed.read("junit.xml")


def test_what_the_agent_says_and_prints_is_masked_and_defused(project):
    secret = "sk-live-0123456789abcdef"
    live(project, "bad").edit("agent.py", "No idea.", "No \\x1b[31m##[error]idea.")
    project.edit("agent.py", '"thinking about"', '"\\n::error::thinking about"')

    session = sturdy(project, "--showlocals", "--junitxml=junit.xml", "-o", "junit_logging=all", SHOP_TOKEN=secret)

    assert re.search(r"Captured stdout call -+\n+: :error::thinking about bad", session.out)
    assert not re.search(rf"(?m){secret}|\x1b|##\[|^::", session.out + project.read("junit.xml"))


def test_xdist_asks_each_case_once(project):
    ids = ["bad", "server", *(f"good-{n}" for n in range(6))]
    live(project, *ids, settings="concurrency: 4\nbase: main\n")

    session = sturdy(project, *XDIST)

    assert (session.code, session.names, sorted(noted(project))) == (1, sorted(ids), sorted(ids))
    assert session.out.count("Only `sturdy run` uses `base`") == 1
    assert json.loads(project.read(".pytest_cache/v/cache/lastfailed")) == {"cases/birds.json::bad": True}
    assert still_running(project) == []


@pytest.mark.parametrize(("critical", "state"), [(True, "FAILED"), (False, "PASSED")])
def test_one_unwanted_action_fails_a_critical_case(project, critical, state):
    recorded(project, [must_answer("a", critical=critical)], a=[ANSWER] * 3 + [ERASE] * 2)

    assert list(sturdy(project).outcomes.values()) == [state]


def test_a_fake_and_a_simulated_user_take_part(project):
    fakes = "def shop(name, arguments, state):\n    state['seen'] = name\n"
    fakes += "def user(question):\n    return {'say': 'Go on.', 'done': True}\n"
    project.write("fakes.py", fakes).write(
        "sturdy.yml", {"function": "agent:answer", "simulator": {"function": "fakes:user"}}
    )
    project.write(
        "agent.py",
        "def answer(case, call):\n    return 'Hm.' if len(case['messages']) < 2 else str(call('erase', {}))\n",
    )
    asked = case(
        "one", {"type": "outcome", "calls": [{"name": "erase"}], "state": {"seen": "erase"}}, user={"goal": "Erase"}
    )
    project.write("cases/birds.json", {**suite(asked), "stubs": [{"tool": "*", "function": "fakes:shop"}]})

    session = sturdy(project)

    assert session.code == 0, session
