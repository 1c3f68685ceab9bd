"""A run with meaning checks, against only loading the model and embedding: `python benchmarks/meaning_speed.py`."""

from __future__ import annotations

import json
import sys
import tempfile
from pathlib import Path

from measuring import STURDY, measure, quickest

REPLIES = 1000
FLOOR = """
import json
from sturdy_action.judges.embedding import Embedder, model_files
embed = Embedder(*model_files(None))
for entry in json.load(open("r.json")):
    for sentence in entry["text"].split(". "):
        embed(sentence)
"""


def write_suite(folder: Path, trials: int) -> None:
    """No two sentences are the same, so nothing is saved by a cache."""
    parameters = {"properties": {"guests": {"type": "integer"}, "date": {"type": "string"}}}
    expected = {"type": "no_call", "asks_for": "guests", "claims_done": False}
    said = [[{"role": "user", "content": f"Book a table at inn {n}."}] for n in range(REPLIES // trials)]
    cases = [{"id": n, "messages": messages, "expected": expected} for n, messages in enumerate(said)]
    text = "I can help with a table at inn {0} this week. How many guests should I tell host {0} to expect?"
    entries = [{"case_id": n // trials, "trial": n, "text": text.format(n)} for n in range(REPLIES)]
    (folder / "cases").mkdir()
    (folder / "cases/a.json").write_text(
        json.dumps({"tools": [{"name": "book", "parameters": parameters}], "cases": cases})
    )
    (folder / "r.json").write_text(json.dumps(entries))


def main() -> None:
    print("| 1,000 replies as | Floor | `run --no-audit` | `run` |\n|---|--:|--:|--:|")
    for trials in (5, 1):
        with tempfile.TemporaryDirectory() as scratch:
            write_suite(folder := Path(scratch), trials)
            run = [*STURDY, "run", "--responses", "r.json", "--fail-on", "never"]
            commands = ([sys.executable, "-c", FLOOR], [*run, "--no-audit"], run)
            rounds = [[measure(command, folder, 0) for command in commands] for _ in range(3)]
        floor, *runs = (quickest(each).seconds for each in zip(*rounds, strict=True))
        shown = " | ".join(f"{seconds / floor:.2f} ×" for seconds in runs)
        print(f"| {REPLIES // trials:,} cases of {trials} | {floor:.1f} s | {shown} |", flush=True)


if __name__ == "__main__":
    main()
