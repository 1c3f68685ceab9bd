"""Time and peak memory, as ratios to a floor that only starts Python and parses the same files.

Run as `python benchmarks/speed.py`.
"""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from measuring import STURDY, Cost, measure, quickest

FLOOR = """
import gc, json, pathlib
gc.disable()
kept = [json.loads(path.read_bytes()) for path in [*pathlib.Path("cases").iterdir(), pathlib.Path("responses.json")]]
"""


def git(folder: Path, *arguments: str) -> str:
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=folder, text=True).strip()


def one_side(folder: Path) -> Callable[[], Cost]:
    command = [*STURDY, "run", "--responses", "responses.json", "--no-audit", "--report", "../out/results.json"]
    return lambda: measure(command, folder, 1)


def whole_action(folder: Path) -> Callable[[], Cost]:
    """A push that breaks one case: both sides, the audit, the summary, JUnit and the results file."""
    (folder / "sturdy.yml").write_text("responses: responses.json\n")
    git(folder, "init", "--quiet", "--initial-branch=main")
    git(folder, "add", ".")
    git(folder, "commit", "--quiet", "--message=Base")
    event = {
        "before": git(folder, "rev-parse", "HEAD"),
        "ref": "refs/heads/main",
        "repository": {"default_branch": "main"},
    }
    (folder.parent / "event").write_text(json.dumps(event))
    responses = folder / "responses.json"
    responses.write_bytes(responses.read_bytes().replace(b"How many seats?", b"Done.", 1))
    git(folder, "commit", "--quiet", "--all", "--message=Head")
    environ = {
        "GITHUB_EVENT_NAME": "push",
        "GITHUB_SHA": git(folder, "rev-parse", "HEAD"),
        "GITHUB_EVENT_PATH": "../event",
        "GITHUB_WORKSPACE": str(folder),
        "GITHUB_STEP_SUMMARY": "../summary",
        "GITHUB_OUTPUT": "../output",
        "INPUT_OUTPUT-DIR": "../out",
    }
    return lambda: measure([sys.executable, "-I", "-m", "sturdy_action.action"], folder, 1, **environ)


def main() -> None:
    print("| Work | Cases | Floor | Time | × floor | Peak memory | × floor |\n|---|--:|--:|--:|--:|--:|--:|")
    plans = [("`run --no-audit`, JSON report", one_side, 10), ("The whole action", whole_action, 1000)]
    for title, prepare, smallest in plans:
        for size in (smallest, 10_000, 100_000):
            with tempfile.TemporaryDirectory() as scratch:
                folder = Path(scratch, "project")
                # In a process of its own, since a child's peak memory starts from its parent's.
                subprocess.run([sys.executable, Path(__file__).with_name("workload.py"), str(size), folder], check=True)
                work = prepare(folder)
                rounds = [
                    (measure([sys.executable, "-c", FLOOR], folder, 0), work())
                    for _ in range(5 if size > 10_000 else 15)
                ]
            floor, cost = map(quickest, zip(*rounds, strict=True))
            print(
                f"| {title} | {size:,} | {floor.seconds:.3f} s "
                f"| {cost.seconds:.3f} s | {cost.seconds / floor.seconds:.1f} "
                f"| {cost.megabytes:.0f} MB | {cost.megabytes / floor.megabytes:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
