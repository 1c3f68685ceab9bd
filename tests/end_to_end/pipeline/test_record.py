import json
import signal
import subprocess
import sys
import threading

import pytest

from tests.support.cases import ANSWER, TOOLS, must_answer, responses, suite, tool
from tests.support.model_server import chat
from tests.support.project import ENVIRON
from tests.support.server import Response, Server

CASES = [must_answer("a"), must_answer("b")]


@pytest.fixture
def model(project):
    with Server(lambda _: chat("A seabird")) as server:
        project.write("cases/a.json", suite(*CASES)).write("prompts/main.txt", "Be kind.\n").write("system.txt", "Hi")
        settings = {
            "responses": "r.json",
            "endpoint": server.url,
            "model": "m",
            "system-prompt": "system.txt",
            "watch": "prompts",
        }
        project.write("sturdy.yml", "".join(f"{name}: {value}\n" for name, value in settings.items()))
        yield server


def entries(project):
    return json.loads(project.read("r.json"))["responses"]


def test_five_trials_a_case_with_replies_on_lines_of_their_own(project, model):
    assert project.sturdy("record").code == 0

    assert [(each["case_id"], each["trial"]) for each in entries(project)] == [
        (name, n) for name in "ab" for n in range(1, 6)
    ]
    assert project.read("r.json").splitlines()[2] == '   "tool_calls": [], "text": "A seabird"},'
    assert (project.run().code, len(model.requests)) == (0, 10)


def test_stamps_are_part_of_the_stored_format(project, model):
    project.sturdy("record", "--repeats", "1")

    assert entries(project)[0]["stamp"] == "b9bb242b5d56-9cbab2ecdb11-1db9078070e5"


@pytest.mark.parametrize(
    ("path", "old", "new", "stale", "why"),
    [
        ("cases/a.json", "About a", "About it", ["a"], "the case's messages or tools have changed"),
        ("cases/a.json", '"erase"', '"wipe"', ["a", "b"], "the case's messages or tools have changed"),
        ("prompts/main.txt", "kind", "curt", ["a", "b"], "`prompts/main.txt` has changed"),
        (
            "system.txt",
            "Hi",
            "Ho",
            ["a", "b"],
            "the agent's settings, its system prompt or the number of ordered calls have changed",
        ),
        (
            "sturdy.yml",
            "model: m",
            "model: n",
            ["a", "b"],
            "the agent's settings, its system prompt or the number of ordered calls have changed",
        ),
        ("prompts/main.txt", "\n", "\r\n", [], ""),
        ("cases/a.json", '"seabird"', '"sea"', [], ""),
    ],
)
def test_a_stale_entry_is_an_error_and_only_that_is_redone(project, model, path, old, new, stale, why):
    project.sturdy("record", "--repeats", "1")
    model.requests.clear()

    outcome = project.edit(path, old, new).run()

    assert [name for name, verdict in outcome.verdicts.items() if verdict == ("error", "stale")] == stale
    assert outcome.code == (2 if stale else 0)
    assert not stale or f"{why}. Run `sturdy record` to refresh it." in outcome.out
    project.sturdy("record", "--repeats", "1")
    assert (len(model.requests), project.run().code) == (len(stale), 0)


def test_a_filter_or_a_smaller_suite_loses_no_other_entry_until_pruned(project, model):
    project.sturdy("record", "--repeats", "1")
    project.sturdy("record", "--repeats", "2", "--case", "b", "--force")
    project.write("cases/a.json", suite(CASES[1])).sturdy("record", "--repeats", "2")
    kept = [each["case_id"] for each in entries(project)]
    project.sturdy("record", "--repeats", "2", "--prune")

    assert (kept, [each["case_id"] for each in entries(project)], len(model.requests)) == (
        ["a", "b", "b"],
        ["b", "b"],
        4,
    )


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_resumes_with_nothing_lost(project, stop):
    stalled, released = threading.Event(), threading.Event()

    def stalling(_):
        if len(server.requests) == 4:
            stalled.set()
            released.wait(30)
        return chat("A seabird")

    with Server(stalling) as server:
        arguments = ["record", "--endpoint", server.url, "--model", "m", "--concurrency", "1", "--out", "r.json"]
        project.write("cases/a.json", suite(*CASES))
        process = subprocess.Popen(
            [sys.executable, "-m", "sturdy_action", *arguments],
            cwd=project.folder,
            env=ENVIRON,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        assert stalled.wait(30)
        while project.read("r.json.partial").count("seabird") < 3:
            assert not released.wait(0.01)
        process.send_signal(stop)
        stderr = process.communicate()[1]
        released.set()
        resumed = project.sturdy(*arguments)

    assert b"Traceback" not in stderr
    assert "recorded 7 replies, kept 3" in resumed.out
    assert len(entries(project)) == 10
    assert not (project.folder / "r.json.partial").exists()


def test_an_outage_is_not_recorded(project):
    with Server(lambda request: chat("A seabird") if b"About a" in request.body else Response(500)) as server:
        project.write("cases/a.json", suite(*CASES))
        outcome = project.sturdy(
            "record", "--endpoint", server.url, "--model", "m", "--retries", "0", "--repeats", "1", "--out", "r.json"
        )

    assert (outcome.code, [each["case_id"] for each in entries(project)]) == (2, ["a"])


def test_a_case_that_only_crashed_is_asked_again(project):
    project.write("cases/a.json", suite(*CASES)).write(
        "sturdy.yml", "responses: r.json\ncommand: cat reply.json\nrepeats: 1"
    )

    assert project.sturdy("record").code == 2
    assert "recorded 2 replies" in project.write("reply.json", ANSWER).sturdy("record").out


def test_a_recording_made_by_flags_is_graded_without_them(project):
    project.write("cases/a.json", suite(*CASES)).write("reply.json", ANSWER)
    project.sturdy("record", "--command", "cat reply.json", "--repeats", "1", "--out", "r.jsonl")

    assert project.run("--responses", "r.jsonl").code == 0
    project.write("cases/a.json", suite(*CASES, tools=[*TOOLS, tool("new")]))
    assert "`sturdy record --command YOUR_AGENT --out r.jsonl`" in project.run("--responses", "r.jsonl").out


def test_stale_stamps_at_the_base_are_only_a_note(project, model):
    project.sturdy("record", "--repeats", "1")
    project.write("prompts/main.txt", "Merged without recording").branch_off().sturdy("record", "--repeats", "1")

    outcome = project.against_main()

    assert (outcome.code, outcome.changes) == (0, set())
    assert "The base's recording is stale for 2 cases" in outcome.out


def test_dropping_the_stamps_is_a_weakening(project, model):
    project.sturdy("record", "--repeats", "1")
    project.branch_off().write("r.json", responses(a=ANSWER, b=ANSWER))

    assert project.against_main().changes == {("a", "weakened", True), ("b", "weakened", True)}


def test_a_change_cannot_edit_a_file_and_stop_watching_it_at_once(project, model):
    project.sturdy("record", "--repeats", "1")
    project.branch_off().edit("sturdy.yml", "watch: prompts", "").sturdy("record", "--repeats", "1")

    assert project.against_main().code == 0
    outcome = project.write("prompts/main.txt", "Edited unseen").against_main()
    assert (outcome.code, "`prompts/main.txt` has changed" in outcome.out) == (2, True)
    project.sturdy("record", "--repeats", "1")
    outcome = project.against_main()
    assert outcome.code == 2
    assert "prompts/main.txt: is edited by a change that also takes it out of `watch`" in outcome.err


def test_a_watch_that_names_nothing_is_an_error(project, model):
    assert "promts: is in `watch`, but names no file" in project.sturdy("record", "--watch", "promts").err


@pytest.mark.parametrize("arguments", [("--force",), ("--max-steps", "3", "--real-tools", "erase")])
def test_a_broken_set_up_replaces_no_good_entry(project, arguments):
    project.write("cases/a.json", suite(*CASES)).write(
        "sturdy.yml", "responses: r.json\ncommand: test $KEY && cat reply.json"
    )
    project.write("reply.json", ANSWER).sturdy("record", "--repeats", "2", KEY="set")
    before = project.read("r.json")

    assert project.sturdy("record", "--repeats", "2", *arguments).code == 2
    assert project.read("r.json") == before


def test_a_crash_on_one_case_alone_is_recorded(project):
    project.write("cases/a.json", suite(*CASES)).write("reply.json", ANSWER)

    project.sturdy("record", "--command", "grep -q 'About a' && cat reply.json", "--repeats", "1", "--out", "r.json")

    assert project.run("--responses", "r.json").verdicts == {"a": ("pass", None), "b": ("other_fail", "crash")}


def test_a_case_keeps_its_trials_until_all_new_ones_are_in_and_a_filter_keeps_the_journal(project):
    answers = [chat("A seabird")] * 10 + [chat("A new seabird"), Response(500)]
    with Server(lambda _: answers.pop(0) if answers[1:] else answers[0]) as server:
        project.write("cases/a.json", suite(*CASES))
        project.write("sturdy.yml", f"responses: r.json\nendpoint: {server.url}\nmodel: m\nretries: 0\nconcurrency: 1")
        project.sturdy("record")
        before = project.read("r.json")
        codes = [project.sturdy("record", "--force").code, project.sturdy("record", "--case", "b").code]

    assert (codes, project.read("r.json")) == ([2, 0], before)
    assert "A new seabird" in project.read("r.json.partial")


def test_other_cases_entries_are_kept_as_they_were(project, model):
    mine = {"case_id": "b", "notes": "From the incident", "reply": {"odd": ["shape"]}}

    project.write("r.json", {"_owner": "team", "responses": [mine]}).sturdy("record", "--case", "a", "--repeats", "1")

    assert (json.loads(project.read("r.json"))["_owner"], entries(project)[1]) == ("team", mine)


def test_files_that_git_ignores_are_not_watched(project, model):
    project.write(".gitignore", "*.log").branch_off().write("prompts/run.log", "Local").sturdy(
        "record", "--repeats", "1"
    )
    (project.folder / "prompts/run.log").unlink()

    assert project.run().code == 0


def test_more_ordered_calls_make_an_endpoints_recording_stale(project, model):
    def ordered(length):
        expected = {"type": "tool_calls", "ordered": True, "calls": [{"name": "erase"}] * length}
        return project.write("cases/a.json", suite({**CASES[0], "expected": expected}))

    ordered(2).sturdy("record", "--repeats", "1")

    assert ordered(3).run().verdicts == {"a": ("error", "stale")}


def test_a_case_that_was_never_recorded_says_how_to_record_it(project, model):
    assert "r.json: does not exist yet. Run `sturdy record`." in project.run().err
    project.sturdy("record", "--case", "a")
    assert "has no entry for this case. Add one, or run `sturdy record`." in project.run().out
