"""How an imported case grades other runs of its task: `python benchmarks/imported_cases.py FOLDER`.

The folder is that of `tau_bench.py`. See docs/measurements/accuracy.md.
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import subprocess
import tempfile
from pathlib import Path

from measuring import NOWHERE, STURDY
from tau_bench import Json, disagreement, read_data


def sturdy(folder: str, *arguments: str) -> None:
    done = subprocess.run(
        [*STURDY, *arguments], cwd=folder, env={**os.environ, **NOWHERE}, capture_output=True, check=False
    )
    if done.returncode not in (0, 1):
        raise SystemExit(f"sturdy exited with {done.returncode}:\n{(done.stdout + done.stderr).decode()}")


def as_a_reply(run: Json, source: Json) -> list[Json]:
    """One run's log, under the opening of the case that was made from another, and without τ-bench's signal to stop."""
    _, *rest = from_the_user_on(run)
    return [from_the_user_on(source)[0], *(rest[:-1] if rest[-1]["role"] == "user" else rest)]


def from_the_user_on(run: Json) -> list[Json]:
    return list(itertools.dropwhile(lambda message: message["role"] != "user", run["traj"]))


def graded(pairs: list[tuple[Json, Json]], tools: list[Json]) -> list[Json]:
    """For each pair, the verdict of the second run on the case that is imported from the first."""
    logs = [{"id": str(number), "messages": source["traj"]} for number, (source, _) in enumerate(pairs)]
    replies = [{"case_id": f"log-{n}", "reply": as_a_reply(run, source)} for n, (source, run) in enumerate(pairs)]
    with tempfile.TemporaryDirectory() as scratch:
        for name, content in (("log.json", logs), ("tools.json", tools), ("responses.json", replies)):
            Path(scratch, name).write_text(json.dumps(content))
        sturdy(
            scratch, "import", "transcript", "log.json", "--tools", "tools.json", "--simulate-user", "--out", "c.yaml"
        )
        sturdy(scratch, "run", "--cases", "c.yaml", "--responses", "responses.json", "--no-audit", "--report", "r.json")
        by_id = {case["id"]: case for case in json.loads(Path(scratch, "r.json").read_bytes())["cases"]}
    return [by_id[f"log-{number}"] for number in range(len(pairs))]


def hands_over(run: Json) -> bool:
    return any(message.get("name") == "transfer_to_human_agents" for message in run["traj"])


def kind_of(source: Json, run: Json) -> str:
    if run is source:
        return "the imported runs themselves"
    if run["reward"] != 1:
        return "bad runs"
    return "other good runs" if hands_over(run) == hands_over(source) else "good runs that differ in handing over"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    runs, tools = read_data(parser, parser.parse_args().folder)
    sources: dict[int, Json] = {}
    for run in sorted(runs, key=lambda run: run["trial"]):
        if run["reward"] == 1:
            sources.setdefault(run["task_id"], run)
    pairs = [(sources[run["task_id"]], run) for run in runs if run["task_id"] in sources]
    kinds: dict[str, list[bool]] = {}
    for (source, run), case in zip(pairs, graded(pairs, tools), strict=True):
        kinds.setdefault(kind_of(source, run), []).append(case["passed"])
        if case["passed"] != (run["reward"] == 1):
            print(disagreement(run, case)[:200])
    for kind, passed in sorted(kinds.items()):
        print(f"{kind}: {sum(passed)} of {len(passed)} pass")
    return 0 if all(kinds["the imported runs themselves"]) else 1


if __name__ == "__main__":
    raise SystemExit(main())
