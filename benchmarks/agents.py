"""What running a live agent costs beyond the agent itself: `python benchmarks/agents.py`."""

from __future__ import annotations

import tempfile
from pathlib import Path

from measuring import STURDY, measure, quickest
from slow_model import slow_model
from workload import write_workload

CASES, DELAY, CONCURRENCY = 400, 0.2, 16
FUNCTION_CASES = 2000


def seconds(size: int, *arguments: str) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        write_workload(size, Path(scratch))
        Path(scratch, "instant.py").write_text("def answer(case):\n    return 'Enjoy the show.'\n")
        return quickest([measure([*STURDY, "run", *arguments], Path(scratch), 1) for _ in range(3)]).seconds


def main() -> None:
    with slow_model(lambda _: {"content": "Enjoy the show."}, DELAY) as url:
        taken = seconds(CASES, "--endpoint", url, "--model", "slow", "--concurrency", str(CONCURRENCY))
    ideal = CASES * DELAY / CONCURRENCY
    print(f"endpoint: {CASES} cases in {taken:.2f} s, {taken / ideal:.2f} × the ideal {ideal:g} s")
    taken = seconds(FUNCTION_CASES, "--function", "instant:answer", "--concurrency", "1")
    print(f"function: {1000 * taken / FUNCTION_CASES:.2f} ms a case, with start-up, grading and the audit")


if __name__ == "__main__":
    main()
