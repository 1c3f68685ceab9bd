"""How often a budget blocks simulated pull requests: `python benchmarks/cost_noise.py [PULL_REQUESTS]`.

Only the figures are simulated. They go through the product's own comparison and gate.
"""

from __future__ import annotations

import random
import sys

from msgspec.structs import replace

from sturdy_action.gate import evaluate
from sturdy_action.model import PASS, CaseResult, Measure, Rules, Run, SideResult, Trial, Usage, one_turn
from sturdy_action.suite import build_case
from sturdy_action.tools import read_toolset

WRITTEN = [{"id": n, "messages": [{"role": "user", "content": n}], "expected": {"type": "no_call"}} for n in range(50)]
TOOLS = read_toolset([])
CASES = [build_case(each, TOOLS, "simulated", "", 0, []) for each in WRITTEN]
ANSWER = one_turn("The answer.")
SIZES = ((5, 3), (10, 1), (10, 3), (50, 3), (10, 5))
BUDGET = 0.5
FACTORS = (1, 1.5, 2, 3)


def side(usual: list[float], trials: int, dice: random.Random) -> SideResult:
    def trial(mean: float) -> Trial:
        figure = mean * dice.lognormvariate(0, 0.4) * (10 if dice.random() < 0.05 else 1)
        return Trial(replace(ANSWER, latency_ms=figure, usage=Usage(round(figure), 0)), PASS)

    measured = zip(CASES, usual, strict=False)
    return SideResult(tuple(CaseResult.of(case, tuple(trial(mean) for _ in range(trials))) for case, mean in measured))


def share_blocked(measure: Measure, cases: int, trials: int, factor: float, pull_requests: int) -> float:
    """Exit code 2 counts as a block."""
    dice, blocked = random.Random(f"{cases}/{trials}/{factor}"), 0
    for _ in range(pull_requests):
        usual = [dice.uniform(500, 3000) for _ in range(cases)]
        head, base = side([each * factor for each in usual], trials, dice), side(usual, trials, dice)
        blocked += evaluate(Run(head, base, Rules(no_audit=True, max_increase={measure: BUDGET}))).blocked
    return blocked / pull_requests


def main(pull_requests: int = 2000) -> None:
    print("| Measure | Cases | Trials | Unchanged | +50% | +100% | +200% |\n|---|--:|--:|--:|--:|--:|--:|")
    for measure in ("latency", "tokens"):
        for cases, trials in SIZES:
            shares = (share_blocked(measure, cases, trials, each, pull_requests) for each in FACTORS)
            print(f"| {measure} | {cases} | {trials} | {' | '.join(f'{each:.1%}' for each in shares)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
