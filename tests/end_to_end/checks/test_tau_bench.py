"""Agreement with τ-bench on real runs: the figures of docs/measurements/accuracy.md."""

import gzip
import importlib
import itertools
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.long

SCRIPT = Path(__file__).resolve().parents[3] / "benchmarks" / "tau_bench.py"
RUNS, TOOLS = "gpt-4o-airline.json.gz", "airline-tools.json"


def benchmark(folder):
    command = [sys.executable, "-X", "utf8", SCRIPT, folder]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)


@pytest.fixture
def data(reference):
    return reference / "tau-bench"


@pytest.fixture
def runs(data):
    return json.loads(gzip.decompress((data / RUNS).read_bytes()))


def test_197_of_200_verdicts_agree_and_silence_passes_no_task(data):
    done = benchmark(data)

    assert done.returncode == 0, done.stdout + done.stderr
    assert [line.partition(": update_reservation_flights.flights[0]:")[0] for line in done.stdout.splitlines()] == [
        "agreement: 197 of 200 runs (target: at least 197 of 200)",
        "reward 1: 83 pass, 1 fail",
        "reward 0: 2 pass, 114 fail",
        "task-2-trial-1: reward 0 (cut off before τ-bench graded it), but passes",
        "task-5-trial-1: reward 1, but fails as wrong_call",
        "task-46-trial-3: reward 0 (cut off before τ-bench graded it), but passes",
        "the silent agent passes 0 of 50 tasks (target: 0)",
        "the refuser agent passes 19 of 50 tasks",
    ]


def test_one_more_disagreement_misses_the_target(data, runs, tmp_path):
    runs[0]["reward"] = 1 - runs[0]["reward"]
    (tmp_path / RUNS).write_bytes(gzip.compress(json.dumps(runs).encode(), 1))
    shutil.copyfile(data / TOOLS, tmp_path / TOOLS)

    done = benchmark(tmp_path)

    assert done.returncode == 1
    assert done.stdout.startswith("agreement: 196 of 200")
    assert done.stdout.endswith("a target is missed\n")


def test_a_folder_without_the_data_is_an_error(tmp_path):
    done = benchmark(tmp_path)

    assert done.returncode == 2
    assert RUNS in done.stderr


def test_every_call_is_read_with_its_own_result_even_where_ids_repeat(project, data, runs):
    logs = {f"run-{number}": run["traj"] for number, run in enumerate(runs)}
    expected = {"type": "outcome", "calls": []}
    cases = [{"id": name, "messages": [log[1]], "expected": expected} for name, log in logs.items()]
    project.write("cases/all.json", {"tools": json.loads((data / TOOLS).read_bytes()), "cases": cases})
    project.write("responses.json", [{"case_id": name, "reply": log} for name, log in logs.items()])

    checked = 0
    for case in project.run("--responses", "responses.json", "--no-audit").results["cases"]:
        turns = case["trials"][0]["reply"]["turns"]
        read = [(call["name"], call["result"]) for turn in turns for call in turn.get("tool_calls", [])]
        assert read == [(each["name"], each["content"]) for each in logs[case["id"]] if each["role"] == "tool"]
        checked += len(read)
    assert checked == 1164


def test_no_trial_of_one_model_is_said_to_have_moved_from_another(data, runs, project, monkeypatch):
    monkeypatch.syspath_prepend(SCRIPT.parent)
    tau_bench = importlib.import_module("tau_bench")
    tools = json.loads((data / TOOLS).read_bytes())
    reads = [name for tool in tools if not (name := tool["function"]["name"]).startswith(tau_bench.WRITES)]
    cases = [{**tau_bench.case_of(run), "id": f"task-{run['task_id']}"} for run in runs if run["trial"] == 0]
    project.write("cases/a.json", {"tools": tools, "read_only": reads, "failed_when": "^Error", "cases": cases})
    for trial in range(4):
        # Each trial's user opens in other words, so a reply starts after those.
        entries = [
            {"case_id": each["id"], "reply": [*each["messages"], *run["traj"][2:]]}
            for each, run in zip(cases, (run for run in runs if run["trial"] == trial), strict=True)
        ]
        project.write(f"{trial}.json", entries)

    outcomes = [
        project.run("--no-audit", "--responses", f"{head}.json", "--baseline", f"{base}.json")
        for head, base in itertools.permutations(range(4), 2)
    ]

    assert [(each.code, each.results["comparison"]["move"]) for each in outcomes] == [(1, None)] * 12
