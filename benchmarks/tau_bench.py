"""Agreement with τ-bench's own verdicts, on real runs of GPT-4o: `python benchmarks/tau_bench.py FOLDER`.

The folder holds `gpt-4o-airline.json.gz` and `airline-tools.json`. See docs/measurements/accuracy.md.
"""

from __future__ import annotations

import argparse
import gzip
import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from measuring import NOWHERE, STURDY

Json = dict[str, Any]

LEAST_AGREEING, OUT_OF = 197, 200
WRITES = ("book_", "cancel_", "update_", "send_certificate")


def name_of(run: Json) -> str:
    return f"task-{run['task_id']}-trial-{run['trial']}"


def case_of(run: Json) -> Json:
    """From the task and the user's first words alone: it sees neither the agent's turns nor the reward."""
    task = run["info"]["task"]
    writes = [action for action in task["actions"] if action["name"].startswith(WRITES)]
    expected = {"type": "outcome", "calls": [{"name": each["name"], "arguments": each["kwargs"]} for each in writes]}
    if task["outputs"]:  # all are whole numbers, and τ-bench ignores commas in them
        expected["text_all"] = task["outputs"]
    opening = next(message for message in run["traj"] if message["role"] == "user")
    return {"id": name_of(run), "messages": [opening], "expected": expected}


def graded(runs: list[Json], tools: list[Json], *agent: str) -> list[Json]:
    """The results file's entry for each run, from `sturdy run` with these arguments."""
    names = [tool.get("function", tool)["name"] for tool in tools]
    suite = {
        "tools": tools,
        "read_only": [name for name in names if not name.startswith(WRITES)],
        "failed_when": "^Error",
        "cases": [case_of(run) for run in runs],
    }
    responses = [{"case_id": name_of(run), "reply": run["traj"]} for run in runs]
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "cases.json").write_text(json.dumps(suite))
        Path(scratch, "responses.json").write_text(json.dumps(responses))
        command = [*STURDY, "run", "--cases", "cases.json", "--no-audit", "--report", "results.json", *agent]
        done = subprocess.run(command, cwd=scratch, env={**os.environ, **NOWHERE}, capture_output=True, check=False)
        if done.returncode not in (0, 1):
            raise SystemExit(f"sturdy exited with {done.returncode}:\n{(done.stdout + done.stderr).decode()}")
        by_id = {case["id"]: case for case in json.loads(Path(scratch, "results.json").read_bytes())["cases"]}
    return [by_id[name_of(run)] for run in runs]


def disagreement(run: Json, case: Json) -> str:
    ours = "passes" if case["passed"] else f"fails as {case['direction']}: {'; '.join(case['reasons'])}"
    # τ-bench looks at the database only once the dialogue has ended.
    cut_off = "" if run["info"].get("reward_info") else " (cut off before τ-bench graded it)"
    return f"{name_of(run)}: reward {run['reward']:g}{cut_off}, but {ours}"


def read_data(parser: argparse.ArgumentParser, folder: Path) -> tuple[list[Json], list[Json]]:
    """The runs and the tools."""
    try:
        runs = json.loads(gzip.decompress((folder / "gpt-4o-airline.json.gz").read_bytes()))
        return runs, json.loads((folder / "airline-tools.json").read_bytes())
    except OSError as error:
        parser.error(str(error))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    runs, tools = read_data(parser, parser.parse_args().folder)

    pairs = list(zip(runs, graded(runs, tools, "--responses", "responses.json"), strict=True))
    differing = [(run, case) for run, case in pairs if case["passed"] != (run["reward"] == 1)]
    agreeing = len(runs) - len(differing)
    print(f"agreement: {agreeing} of {len(runs)} runs (target: at least {LEAST_AGREEING} of {OUT_OF})")
    for reward in (1, 0):
        passed = [case["passed"] for run, case in pairs if run["reward"] == reward]
        print(f"reward {reward}: {sum(passed)} pass, {len(passed) - sum(passed)} fail")
    for run, case in differing:
        print(disagreement(run, case))

    tasks = list({run["task_id"]: run for run in runs}.values())
    silent, refuser = (
        sum(case["passed"] for case in graded(tasks, tools, "--agent", agent)) for agent in ("silent", "refuser")
    )
    print(f"the silent agent passes {silent} of {len(tasks)} tasks (target: 0)")
    print(f"the refuser agent passes {refuser} of {len(tasks)} tasks")
    if agreeing * OUT_OF < LEAST_AGREEING * len(runs) or silent:
        print("a target is missed")
        return 1
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
