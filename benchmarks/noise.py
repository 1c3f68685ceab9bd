"""How often the gate blocks simulated pull requests of a noisy agent: `python benchmarks/noise.py [PULL_REQUESTS]`.

Only the agent is simulated. Its replies go through the product's own grading, reruns, statistics and gate.
"""

from __future__ import annotations

import gc
import random
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

from sturdy_action.baseline import Side
from sturdy_action.conversation import ToolCall
from sturdy_action.gate import evaluate, trials_to_record
from sturdy_action.model import Case, Rules, Run, Transcript, one_turn
from sturdy_action.pipeline import confirm, first_trials
from sturdy_action.settings import Settings
from sturdy_action.suite import build_case
from sturdy_action.tools import read_toolset

TOOLS = read_toolset([{"name": "act"}, {"name": "other"}])
EXPECTED = ({"type": "no_call", "text_any": ["answer"]}, {"type": "tool_calls", "calls": [{"name": "act"}]})
WRITTEN = [{"id": n, "messages": [{"role": "user", "content": n}], "expected": EXPECTED[n % 2]} for n in range(4000)]
CASES = tuple(build_case(each, TOOLS, "simulated", "", 0, []) for each in WRITTEN)

ANSWER, CALL, OTHER_CALL = one_turn("The answer."), *(one_turn("", ToolCall(name, {})) for name in ("act", "other"))
RIGHT = (ANSWER, CALL)
# Each failure takes one of two directions, so all four occur.
WRONG = ((CALL, Transcript()), (ANSWER, OTHER_CALL))

CHANGES = {
    "Changes nothing": {},
    "Breaks one solid case": {0: 1.0},
    "Makes 20 solid cases fail 30% of the time": dict.fromkeys(range(20), 0.3),
}
HARD_SUITE = "Changes nothing, where 100 cases fail 85% of the time"


class Setup(NamedTuple):
    head_is_live: bool
    base_is_live: bool


RECORDED = "Five recorded trials a side"
SETUPS = {
    "Live agent, default settings": Setup(True, True),
    RECORDED: Setup(False, False),
    "Live agent against five stored trials": Setup(True, False),
}


class NoisyAgent:
    name = "simulated"
    replayed = 0

    def __init__(self, failure_rates: list[float], dice: random.Random, *, live: bool) -> None:
        self.live = live
        self.calls = 0
        self._rates = failure_rates
        self._dice = dice

    def transcripts(self, cases: Sequence[Case], trials: int) -> list[list[Transcript]]:
        self.calls += len(cases) * trials * self.live
        return [[self._reply(int(case.id)) for _ in range(trials)] for case in cases]

    def _reply(self, number: int) -> Transcript:
        fails = self._dice.random() < self._rates[number]
        return self._dice.choice(WRONG[number % 2]) if fails else RIGHT[number % 2]


class Outcome(NamedTuple):
    blocked: float
    naive_blocked: float
    calls_a_case: float


def pull_request(setup: str, change: str, seed: int, size: int = 200) -> Outcome:
    dice, times = random.Random(f"{setup}/{change}/{seed}"), size // 200
    before = [0.005] * 160 * times + [dice.uniform(0.05, 0.5) for _ in range(30 * times)] + [0.95] * 10 * times
    if change == HARD_SUITE:
        before[:100] = [0.85] * 100
    order = dice.sample(range(size), size)
    rates = [[0.0] * size, [0.0] * size]
    for position, number in enumerate(order):
        rates[0][number], rates[1][number] = CHANGES.get(change, {}).get(position, before[position]), before[position]
    agents = [NoisyAgent(each, dice, live=live) for each, live in zip(rates, SETUPS[setup], strict=True)]
    plans = [
        Side(Settings(repeats=1 if agent.live else trials_to_record(size)), CASES[:size], agent) for agent in agents
    ]
    rules = Rules(no_audit=True)
    head, base = (first_trials(plan, None) for plan in plans)
    pairs = zip(base.results, head.results, strict=True)
    any_flip = any(old.verdict.passed and not new.verdict.passed for old, new in pairs)
    results = evaluate(Run(*confirm(*plans, head, base, rules, None), rules))
    return Outcome(results.blocked, any_flip, sum(agent.calls for agent in agents) / size)


def simulate(setup: str, change: str, pull_requests: int, size: int = 200) -> Outcome:
    """The means over that many pull requests."""
    outcomes = [pull_request(setup, change, seed, size) for seed in range(pull_requests)]
    return Outcome(*(sum(column) / pull_requests for column in zip(*outcomes, strict=True)))


def main(pull_requests: int = 2000) -> None:
    rows = [(setup, change, pull_requests, 200) for setup in SETUPS for change in (*CHANGES, HARD_SUITE)]
    for size, count in ((2000, pull_requests // 2), (4000, pull_requests // 10)):
        rows += [(RECORDED, change, count, size) for change in list(CHANGES)[:2]]
    print("| Set-up | Cases | Pull request | Blocked | Naive gate | Agent calls a case |\n|---|--:|---|--:|--:|--:|")
    with ProcessPoolExecutor(initializer=gc.set_threshold, initargs=(100_000,)) as pool:
        for (setup, change, _, size), outcome in zip(rows, pool.map(simulate, *zip(*rows, strict=True)), strict=True):
            calls = f"{outcome.calls_a_case:.2f}" if outcome.calls_a_case else ""
            name = f"{trials_to_record(size)} recorded trials a side" if setup == RECORDED else setup
            rates = f"{outcome.blocked:.1%} | {outcome.naive_blocked:.1%}"
            print(f"| {name} | {size:,} | {change} | {rates} | {calls} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
