"""Whole reports of typical runs. After an intended change, `make snapshots` writes them anew."""

import json
import os
import re

import pytest

from sturdy_action.store import seal_of
from tests.support.cases import ANSWER, ERASE, LOOK_UP, SILENCE, WRONG_WORD, must_answer, must_call, recorded
from tests.support.project import ROOT
from tests.support.refunds import agents, with_desk

SNAPSHOTS = ROOT / "tests/snapshots"

NEW_CASE = """
  - id: small-talk
    messages: [{role: user, content: "Nice day, isn't it?"}]
    expected: {type: no_call, text_any: [day]}
"""


def green(project):
    project.with_example().branch_off().append("cases/hold-back.yaml", NEW_CASE)
    project.respond("small-talk", text="A lovely day.")
    project.respond("weather", tool_calls=[{"name": "get_weather", "arguments": {"town": "Ghent"}}])


def blocked(project):
    project.with_example().branch_off().make_eager()
    project.edit("cases/hold-back.yaml", "[welcome, enjoy,", "[welcome, sorry, enjoy,")
    project.edit("cases/act.yaml", "id: weather", "id: umbrella").edit("responses.json", '"weather"', '"umbrella"')
    project.respond("summarise-a-page", tool_calls=[{"name": "fetch_page", "arguments": {"url": 7}}])
    project.append("sturdy.yml", "accept: [{case: event-without-time, reason: Lessons start at nine}]\n")


def first_run(project):
    project.write("README.md", "An agent.").branch_off().with_example()


def noisy(project):
    def timed(*replies):
        return [{**each, "latency_ms": 90, "usage": {"input_tokens": 30, "output_tokens": 4}} for each in replies]

    cases = [must_call("solid"), must_call("wobbly"), must_answer("breaks"), must_answer("mends")]
    steady = timed(*[LOOK_UP] * 5)
    before = {"wobbly": [LOOK_UP] * 3 + [WRONG_WORD] * 2, "breaks": [ANSWER] * 5, "mends": [SILENCE] * 5}
    after = {"wobbly": [LOOK_UP] * 2 + [WRONG_WORD] * 3, "breaks": [ERASE] * 5, "mends": [ANSWER] * 5}
    recorded(project, cases, solid=steady, **before).branch_off()
    recorded(project, cases, solid=steady, **after)


def broken_input(project):
    project.with_example().branch_off().edit("cases/act.yaml", "{town: Ghent}", "{town: 7}")
    project.edit("cases/hold-back.yaml", "not_echo", "no_echo").edit("responses.json", '"weather"', '"thanks"')


def sharded(project):
    project.with_example().branch_off().make_eager()


def dialogue(project):
    with_desk(project, "function: agent:own_loop\nresponses: responses.json\n")
    for manner in ("good", "hasty"):
        project.write("agent.py", agents(manner)).sturdy("record", "--force", "--repeats", "1", "--confirm", "0")
        recording = json.loads(project.read("responses.json"))
        [entry] = recording["responses"]
        entry["latency_ms"] = 90
        entry["_seal"] = seal_of([entry])
        project.write("responses.json", recording)
        if manner == "good":
            project.branch_off()


def reports_of(change, project, runner):
    """What the action and the command line make of the project's change."""
    runner.pull_request(depth=2)
    if change is sharded:
        shards = [runner.run({"shard": f"{n}/2", "output-dir": f"../shards/{n}"}) for n in (1, 2)]
        step = runner.run({"results": "../shards"})
        console = project.sturdy("merge", runner.workspace.parent / "shards")
        more = {"shard.md": shards[0].summary, "shard.json": (runner.workspace / "../shards/1/results.json")}
    else:
        step, console = runner.run(), project.sturdy("run", "--base", "main")
        more = {"verbose.txt": project.sturdy("run", "--base", "main", "--verbose").out}
    [comment] = runner.github.own_comments()
    return {
        "comment.md": comment,
        "summary.md": step.summary,
        "step.txt": f"{step.log}\nexit code {step.code}\n{json.dumps(step.outputs, indent=1)}\n",
        "console.txt": f"{console.err}{console.out}\nexit code {console.code}\n",
        "junit.xml": (runner.workspace / step.outputs["junit"]).read_text(encoding="utf-8"),
        "results.json": runner.workspace / step.outputs["results"],
        **more,
    }


def comparable(report, project, runner):
    """Without what differs from run to run: commit ids, the server's port, and a JSON file's layout."""
    if not isinstance(report, str):
        report = json.dumps({**json.loads(report.read_bytes()), "version": "VERSION"}, indent=1, sort_keys=True) + "\n"
    commits = {"b": project.git("rev-parse", "main"), "c": project.git("rev-parse", "change"), "e": runner.sha}
    for letter, commit in commits.items():
        report = re.sub(rf"\b{commit[:7]}[0-9a-f]*", lambda found, letter=letter: letter * len(found[0]), report)
    return report.replace(runner.github.url, "https://github.example")


@pytest.fixture
def example(project):
    """Each run makes its own history."""
    return project


@pytest.mark.parametrize("change", [green, blocked, first_run, noisy, broken_input, sharded, dialogue])
def test_every_report_is_as_it_was(change, project, runner):
    change(project)
    folder = SNAPSHOTS / change.__name__.replace("_", "-")

    reports = {name: comparable(each, project, runner) for name, each in reports_of(change, project, runner).items()}

    if os.environ.get("STURDY_WRITE_SNAPSHOTS"):
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in reports.items():
            (folder / name).write_text(text, encoding="utf-8")
    assert reports == {path.name: path.read_text(encoding="utf-8") for path in folder.iterdir()}
