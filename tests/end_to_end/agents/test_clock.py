"""`now` sets the clock that the agent reads."""

import sys
import time
from datetime import date

import pytest

import sturdy_action
from tests.support.cases import case
from tests.support.clocks import check_clocks, with_clocks
from tests.support.project import ENVIRON
from tests.support.refunds import desk, outcome
from tests.support.shop import HELLO, Shop, stale


@pytest.mark.parametrize("concurrency", ["1", "3"])
def test_the_projects_code_reads_each_cases_time_and_a_library_the_real_one(project, concurrency):
    flags = ("--function", "agent:answer", "--no-audit", "--concurrency", concurrency)

    check_clocks(with_clocks(project).run(*flags, TZ="XXX+7"))


def test_the_timeout_keeps_real_time(project):
    project.write("agent.py", "import time\ndef answer(case):\n    time.sleep(30)\n")
    project.write("cases/desk.json", desk(case("one", outcome()), now="2001-01-01"))

    done = project.run("--function", "agent:answer", "--no-audit", "--timeout", "0.2")

    assert done.verdicts == {"one": ("other_fail", "timeout")}


def test_an_agent_in_the_callers_process_reads_it_and_the_caller_does_not(project, monkeypatch):
    for name, value in ENVIRON.items():
        monkeypatch.setenv(name, value)
    project.write("cases/desk.json", desk(case("one", outcome(text_any=["2041-03-01"])), now="2041-03-01"))
    monkeypatch.chdir(project.folder)

    results = sturdy_action.run(function=lambda _: f"It is {date.today()}.", no_audit=True)

    assert (results.exit_code, date.today().year < 2041, time.gmtime().tm_year < 2041) == (0, True, True)


@pytest.fixture
def dated(tmp_path, desk_model):
    shop = Shop(tmp_path / "shop", desk_model).write("cases/desk.json", desk(HELLO))
    return shop.edit(
        "prompts.py", 'ROLE = "', 'import datetime\nROLE = f"It is {datetime.datetime.now():%A %d %B %Y, %X.%f}. '
    )


def test_a_prompt_with_the_time_replays_once_it_has_now(dated):
    dated.write("cases/desk.json", desk(HELLO, now="2027-03-01T09:00:00Z")).recorded()

    done = dated.append("prompts.py", "# A comment.\n").keyless(TZ="XXX-11")

    assert (done.code, done.results["replayed"]) == (0, 1), done.out


def test_without_it_the_messages_name_now(dated):
    warned = dated.record().err
    dated.branch_off()

    later = stale(dated.append("prompts.py", "# A comment.\n").keyless())["hello"]
    reworded = stale(dated.edit("prompts.py", "Ask before", "Ask after").keyless())["hello"]

    assert ["set `now`" in each for each in (warned, later, reworded)] == [True, True, False]


def test_a_command_cannot_be_given_a_clock(project):
    project.write("cases/desk.json", desk(case("one", outcome()), now="2041-03-01"))

    done = project.run("--command", f"{sys.executable} -c \"open('ran', 'w')\"", "--no-audit")

    assert (done.code, (project.folder / "ran").exists()) == (2, False)
    assert "cases/desk.json" in done.err
    assert "has `now`, but the clock of a command is out of reach" in done.err
