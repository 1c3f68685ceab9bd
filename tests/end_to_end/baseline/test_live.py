"""The base's own agent is rerun from a copy of its commit."""

import subprocess
import sys

import pytest

from tests.support.cases import case, must_answer, suite
from tests.support.model_server import SPEAKERS, chat, in_turn
from tests.support.server import Response, Server

REGRESSED = {("a", "regressed", True)}


def says(words):
    return f"def answer(case):\n    return {words!r}\n"


@pytest.fixture
def one_case(project):
    return project.write("cases/a.json", suite(must_answer("a"))).write(".gitignore", "__pycache__\n.venv\n")


def with_command(project, settings="", script="cat reply.json"):
    return project.write("sturdy.yml", f"command: {script}\n{settings}").write("reply.json", {"text": "A seabird"})


def test_an_edited_function_is_blocked_and_latency_stands_beside_the_bases(one_case):
    one_case.write("sturdy.yml", "function: agent:answer").write("agent.py", says("A seabird"))
    one_case.write(".gitattributes", "agent.py export-ignore").branch_off()

    outcome = one_case.write("agent.py", says("A fish")).against_main()

    assert outcome.changes == REGRESSED
    assert "passed 4 of 4 on `main`, 0 of 4 here" in outcome.out
    assert " ms on `main`)" in outcome.out


def test_an_absolute_path_in_a_command_means_the_bases_copy(one_case):
    with_command(one_case).branch_off().write("reply.json", {"text": "A fish"})

    assert one_case.against_main("--command", f"cat {one_case.folder}/reply.json").changes == REGRESSED


FINDER = """
import importlib.util, sys
class Finder:
    def find_spec(name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, {file!r}) if name == "brain" else None
sys.meta_path.append(Finder)
"""


@pytest.mark.parametrize("install", ["path entry", "import hook", "copy"])
def test_an_install_of_the_checkout_cannot_give_the_base_the_changes_code(one_case, install):
    one_case.write("sturdy.yml", "function: agent:answer\npython: .venv/bin/python\nconfirm: 0")
    one_case.write("agent.py", "from brain import answer").write("libs/mind/brain.py", says("A seabird")).branch_off()
    one_case.write("libs/mind/brain.py", says("A fish"))
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", one_case.folder / ".venv"], check=True)
    site, source = next(one_case.folder.glob(".venv/lib/*/site-packages")), one_case.folder / "libs/mind"
    files = {
        "path entry": {"mind.pth": str(source)},
        "import hook": {"mind.pth": "import finder", "finder.py": FINDER.format(file=str(source / "brain.py"))},
        "copy": {
            "brain.py": says("A fish"),
            "mind-1.dist-info/METADATA": "Name: mind\nVersion: 1",
            "mind-1.dist-info/direct_url.json": {"url": source.as_uri(), "dir_info": {}},
        },
    }
    for name, content in files[install].items():
        one_case.write(site / name, content)

    assert one_case.against_main().changes == REGRESSED


def test_a_function_from_outside_the_base_is_exit_2(one_case, tmp_path):
    one_case.write("sturdy.yml", "function: elsewhere:answer").branch_off().write(
        tmp_path / "lib/elsewhere.py", says("A fish")
    )

    outcome = one_case.against_main(PYTHONPATH=str(tmp_path / "lib"))

    assert outcome.code == 2
    assert "is not the base's own code" in outcome.err


def test_a_python_command_finds_the_bases_src_first(one_case):
    one_case.write("sturdy.yml", f"command: {sys.executable} -m bot\nconfirm: 0")
    one_case.write("src/bot.py", """print('{"text": "A seabird"}')""").branch_off().edit(
        "src/bot.py", "seabird", "fish"
    )

    assert one_case.against_main(PYTHONPATH=str(one_case.folder / "src")).changes == REGRESSED


@pytest.mark.parametrize("broken", ["import gone", "def answer(case):\n    raise RuntimeError"])
def test_a_base_that_crashed_never_makes_a_case_fixed(one_case, broken):
    one_case.write("sturdy.yml", "function: agent:answer").write("agent.py", broken).branch_off()

    good = one_case.write("agent.py", says("A seabird")).against_main()
    bad = one_case.write("agent.py", says("Something else")).against_main()

    assert (good.code, good.changes) == (0, {("a", "uncompared", False)})
    assert (bad.code, bad.changes) == (1, {("a", "uncompared", True)})
    assert "No case could be compared" in good.out


def test_setup_runs_in_the_bases_copy_only(one_case):
    with_command(one_case, "setup: cp reply.json built.json", "cat built.json").branch_off()

    assert one_case.write("built.json", {"text": "A fish"}).against_main().changes == REGRESSED
    assert "A fish" in one_case.read("built.json")


def test_a_failing_setup_is_exit_2_until_the_change_repairs_it(one_case):
    with_command(one_case, "setup: echo no compiler >&2; exit 1").branch_off()

    outcome = one_case.against_main()

    assert outcome.code == 2
    assert "exited with 1: `no compiler`" in outcome.err
    assert with_command(one_case, "setup: exit 0").against_main().code == 0


def test_the_base_uses_its_own_model_and_prompt(one_case):
    def model(request):
        return chat(
            "A seabird"
            if (request.json["model"], request.json["messages"][0]["content"]) == ("old", "Old")
            else "A fish"
        )

    with Server(model) as server:
        one_case.write("sturdy.yml", f"endpoint: {server.url}\nmodel: old\nsystem-prompt: p.txt").write(
            "p.txt", "Old"
        ).branch_off()
        same = one_case.against_main()
        outcome = one_case.edit("sturdy.yml", "model: old", "model: new").write("p.txt", "New").against_main()

    assert outcome.changes == REGRESSED
    assert "same requests" in same.out
    assert "same requests" not in outcome.out


def test_a_retired_model_can_be_replaced(one_case):
    with Server(lambda request: chat("A seabird") if request.json["model"] == "new" else Response(404)) as server:
        one_case.write("sturdy.yml", f"endpoint: {server.url}\nmodel: old").branch_off()

        assert one_case.edit("sturdy.yml", "model: old", "model: new").against_main().changes == {
            ("a", "uncompared", False)
        }


def test_a_service_that_exists_only_at_the_head_needs_a_baseline(one_case):
    with Server(in_turn(SPEAKERS["http"]("A fish"))) as server:
        one_case.write("sturdy.yml", f"endpoint: {server.url}\napi: http").write(
            "known.json", {"known_fails": {}}
        ).branch_off()
        without = one_case.against_main()
        stored = one_case.append("sturdy.yml", "\nbaseline: known.json").against_main()

    assert without.code == 2
    assert "Set `baseline`" in without.err
    assert stored.changes == REGRESSED


def test_the_cache_spares_the_first_trials_but_never_a_confirming_one(one_case, tmp_path):
    log = tmp_path / "asked"
    with_command(one_case, "cache-dir: .cache\nconfirm: 5", f"pwd >> {log}; cat reply.json").branch_off()

    def base_calls(*arguments):
        log.write_text("")
        outcome = one_case.against_main(*arguments)
        return outcome.code, sum(line != str(one_case.folder) for line in log.read_text().split())

    assert [base_calls(), base_calls(), base_calls("--timeout", "9")] == [(0, 3), (0, 0), (0, 3)]
    one_case.write("reply.json", {"text": "A fish"})
    assert base_calls() == (1, 1)

    for cached in (one_case.folder / ".cache").iterdir():
        one_case.edit(cached, "A seabird", "A fish")
    one_case.commit("A cache that says that the base failed too")
    assert base_calls() == (1, 4)


def test_one_hiccup_on_the_base_does_not_make_a_known_failure_block(one_case, tmp_path):
    script = f"test -e here || test -e {tmp_path}/again || {{ touch {tmp_path}/again; exit 1; }}; cat reply.json"
    one_case.write("cases/b.json", suite(case("b", {"type": "no_call", "text_any": ["fish"]})))
    with_command(one_case, "concurrency: 1", script).write("reply.json", {"text": "A fish"}).branch_off()

    outcome = one_case.write("here", "").against_main()

    assert (outcome.code, outcome.changes, (tmp_path / "again").exists()) == (0, set(), True)


def test_a_base_that_cannot_run_does_not_let_an_edit_mask_a_loss(one_case):
    with_command(one_case, script="cat built.json").branch_off().write("built.json", {"text": "A fish"})

    outcome = one_case.edit("cases/a.json", "seabird", "fish").against_main()

    assert outcome.changes == {("a", "uncompared", True)}
    assert "passes only thanks to the new `expected`" in outcome.out


def test_a_base_whose_agent_cannot_start_is_set_up_only_once(one_case, tmp_path):
    with Server(lambda _: chat("A fish")) as server:
        settings = f"endpoint: {server.url}\nmodel: m\nsetup: echo ran >> {tmp_path}/log\napi-key-env: GONE"
        one_case.write("sturdy.yml", settings).branch_off()

        outcome = one_case.edit("sturdy.yml", "api-key-env: GONE", "").against_main()

    assert (outcome.changes, (tmp_path / "log").read_text()) == ({("a", "uncompared", True)}, "ran\n")
