"""Time on many watched files, trials and stubs: `python benchmarks/growth.py`."""

from __future__ import annotations

import json
import random
import tempfile
from collections.abc import Callable
from pathlib import Path

from measuring import STURDY, measure, quickest
from speed import git


def write_cases(folder: Path, number: int) -> None:
    expected = {"type": "no_call", "text_any": ["seabird"]}
    cases = [
        {"id": n, "messages": [{"role": "user", "content": f"Bird {n}?"}], "expected": expected} for n in range(number)
    ]
    (folder / "cases").mkdir()
    (folder / "cases/birds.json").write_text(json.dumps({"tools": [], "cases": cases}))


def commit(folder: Path) -> None:
    git(folder, "init", "--quiet", "--initial-branch=main")
    git(folder, "add", ".")
    git(folder, "-c", "gc.auto=0", "commit", "--quiet", "--message=Base")


def watched_files(folder: Path, files: int) -> None:
    write_cases(folder, 5)
    for number in range(files):
        path = folder / f"prompts/{number // 100}/{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"Prompt {number}\n" * 20)
    (folder / "sturdy.yml").write_text("responses: r.json\nwatch: prompts\ncommand: echo '\"A seabird\"'\nrepeats: 1\n")
    measure([*STURDY, "record"], folder, 0)
    commit(folder)


def many_trials(folder: Path, trials: int) -> None:
    write_cases(folder, 50)
    (folder / "sturdy.yml").write_text("responses: r.json\nfail-on: never\n")
    for side in ("base", "head"):
        dice = random.Random(side)
        entries = [
            {"case_id": case, "trial": trial, "text": "A fish" if dice.random() < case / 100 else "A seabird"}
            for case in range(50)
            for trial in range(1, trials + 1)
        ]
        (folder / "r.json").write_text(json.dumps(entries))
        if side == "base":
            commit(folder)


def write_shop(folder: Path, cases: int, stubs: int) -> None:
    """Every case has an order of its own, with two stubs on the file that all the cases share."""
    schema = {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]}
    calls = [{"name": "refund", "arguments": {"order": f"A{n}"}} for n in range(cases)]
    suite = {
        "tools": [{"name": name, "parameters": schema} for name in ("look_up", "refund")],
        "read_only": ["look_up"],
        "stubs": [
            {"tool": ("look_up", "refund")[n % 2], "when": {"order": f"A{n // 2}"}, "returns": {"total": n}}
            for n in range(stubs)
        ],
        "cases": [
            {
                "id": n,
                "messages": [{"role": "user", "content": f"Please refund A{n}."}],
                "expected": {"type": "outcome", "calls": [call], "text_any": ["on its way"]},
            }
            for n, call in enumerate(calls)
        ],
    }
    (folder / "cases").mkdir(exist_ok=True)
    (folder / "cases/shop.json").write_text(json.dumps(suite))
    turns = ([{"tool_calls": [call]}, {"text": "It is on its way."}] for call in calls)
    (folder / "r.json").write_text(json.dumps([{"case_id": n, "turns": each} for n, each in enumerate(turns)]))


def shared_stubs(folder: Path, cases: int) -> None:
    (folder / "sturdy.yml").write_text("responses: r.json\n")
    write_shop(folder, cases, 2 * cases + 1)
    commit(folder)
    write_shop(folder, cases, 2 * cases + 2)


def main() -> None:
    print("| Work | `run` | `run --base` | Its results file |\n|---|--:|--:|--:|")
    plans: list[tuple[str, Callable[[Path, int], None], tuple[int, ...]]] = [
        ("{:,} watched files", watched_files, (5_000, 50_000)),
        ("50 cases with {:,} trials", many_trials, (100, 1_000)),
        ("{:,} cases that share twice as many stubs, and a new one", shared_stubs, (30, 150, 450)),
    ]
    for title, prepare, sizes in plans:
        for size in sizes:
            with tempfile.TemporaryDirectory() as scratch:
                prepare(folder := Path(scratch), size)
                commands = ([*STURDY, "run", *flags] for flags in ([], ["--base", "main"]))
                costs = [quickest([measure(command, folder, 0) for _ in range(3)]) for command in commands]
                measure([*STURDY, "run", "--base", "main", "--report", "results.json"], folder, 0)
                megabytes = (folder / "results.json").stat().st_size / 1e6
            times = " | ".join(f"{cost.seconds:.1f} s" for cost in costs)
            print(f"| {title.format(size)} | {times} | {megabytes:.2f} MB |", flush=True)


if __name__ == "__main__":
    main()
