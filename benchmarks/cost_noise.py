"""How often a latency budget blocks simulated pull requests: `python benchmarks/cost_noise.py [PULL_REQUESTS]`.

Only the times are simulated. They go through the product's own comparison and gate.
"""

from __future__ import annotations

import random
import sys

from msgspec.structs import replace

from sturdy_action.gate import evaluate
from sturdy_action.model import PASS, CaseResult, Rules, Run, SideResult, Trial, one_turn
from sturdy_action.suite import build_case
from sturdy_action.tools import read_toolset

RULES = Rules(no_audit=True, max_increase={"latency": 0.5})
WRITTEN = [{"id": n, "messages": [{"role": "user", "content": n}], "expected": {"type": "no_call"}} for n in range(50)]
TOOLS = read_toolset([])
CASES = [build_case(each, TOOLS, "simulated", "", 0, []) for each in WRITTEN]
ANSWER = one_turn("The answer.")
SIZES = ((5, 1), (10, 1), (50, 1), (10, 5))
SLOWDOWNS = (1, 1.5, 2, 3)


def side(usual: list[float], trials: int, dice: random.Random) -> SideResult:
    def trial(milliseconds: float) -> Trial:
        stall = 10 if dice.random() < 0.05 else 1
        return Trial(replace(ANSWER, latency_ms=milliseconds * dice.lognormvariate(0, 0.4) * stall), PASS)

    timed = zip(CASES, usual, strict=False)
    return SideResult(tuple(CaseResult.of(case, tuple(trial(ms) for _ in range(trials))) for case, ms in timed))


def share_blocked(cases: int, trials: int, slowdown: float, pull_requests: int) -> float:
    dice, blocked = random.Random(f"{cases}/{trials}/{slowdown}"), 0
    for _ in range(pull_requests):
        usual = [dice.uniform(500, 3000) for _ in range(cases)]
        head, base = side([each * slowdown for each in usual], trials, dice), side(usual, trials, dice)
        blocked += evaluate(Run(head, base, RULES)).blocked
    return blocked / pull_requests


def main(pull_requests: int = 2000) -> None:
    print("| Cases | Trials | Unchanged | +50% | +100% | +200% |\n|--:|--:|--:|--:|--:|--:|")
    for cases, trials in SIZES:
        shares = " | ".join(f"{share_blocked(cases, trials, each, pull_requests):.1%}" for each in SLOWDOWNS)
        print(f"| {cases} | {trials} | {shares} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
