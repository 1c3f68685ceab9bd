"""How often the gate blocks simulated pull requests of a noisy agent: `python benchmarks/noise.py [PULL_REQUESTS]`.

Only the agent is simulated. Its replies go through the product's own grading, further trials, statistics and gate.
"""

from __future__ import annotations

import functools
import gc
import itertools
import random
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

from msgspec.structs import replace

from sturdy_action.baseline import Side
from sturdy_action.conversation import ToolCall
from sturdy_action.gate import RECORDED_TRIALS, evaluate
from sturdy_action.model import Case, Rules, Run, Transcript, one_turn
from sturdy_action.pipeline import confirmed, first_trials, followed_up, further_trials_of
from sturdy_action.settings import Settings
from sturdy_action.suite import build_case
from sturdy_action.tools import read_toolset

# A case's pass rate is drawn from a beta distribution with these parameters.
PROFILES = {
    "tau2-best": (7.97, 0.45),
    "tau2-good": (1.42, 0.37),
    "tau-gpt-4o": (0.64, 0.86),
    "mcpmark-top": (0.28, 0.27),
}
# Its failures split by a Dirichlet distribution: a write that is not wanted, no call, a wrong write, and silence.
FAILURE_WEIGHTS = (0.22, 0.20, 0.19, 0.01)
SOLID = 0.005

REFUND, CANCEL = ToolCall("refund", {"order": "A"}), ToolCall("cancel", {})
REPLIES = (
    one_turn("Done.", REFUND, CANCEL),
    one_turn("Done."),
    one_turn("Done.", ToolCall("refund", {"order": "B"})),
    one_turn("", REFUND),
    one_turn("Done.", REFUND),  # the one that passes
)
TOOLS = read_toolset([{"name": "refund", "parameters": {"properties": {"order": {}}}}, {"name": "cancel"}])
EXPECTED = {"type": "outcome", "calls": [{"name": "refund", "arguments": {"order": "A"}}]}

SETUPS = ("live", "recorded")
# Each but the first two is the share of one solid case's trials that begin to make an unwanted write.
CHANGES = ("none", "drop", "0.2", "0.4", "0.6", "1")
GATES = {"default": (0.05, False), "`false-block-rate: 0.01`": (0.01, False), "all `critical`": (0.05, True)}


class Scenario(NamedTuple):
    # "live", "recorded", or "stored": a live agent against five stored trials.
    setup: str
    profile: str = "tau2-good"
    size: int = 50
    change: str = "none"
    gate: str = "default"


class Outcome(NamedTuple):
    blocked: float
    undecided: float
    calls_a_case: float


class NoisyAgent:
    name = "simulated"
    replayed = 0

    def __init__(self, chances: list[list[float]], dice: random.Random, *, live: bool) -> None:
        self.live = live
        self.calls = 0
        self._chances = chances
        self._dice = dice

    def transcripts(self, cases: Sequence[Case], trials: int) -> list[list[Transcript]]:
        self.calls += len(cases) * trials
        return [self._dice.choices(REPLIES, self._chances[int(case.id)], k=trials) for case in cases]

    def further(self, cases: Sequence[Case]) -> list[Transcript]:
        return [each[0] for each in self.transcripts(cases, 1)]


@functools.cache
def cases_of(size: int, *, critical: bool) -> tuple[Case, ...]:
    written = ({"id": n, "messages": [{"role": "user", "content": n}], "expected": EXPECTED} for n in range(size))
    return tuple(replace(build_case(each, TOOLS, "simulated", "", 0, []), critical=critical) for each in written)


def chances_of(scenario: Scenario, dice: random.Random) -> tuple[list[list[float]], list[list[float]]]:
    """For the head and the base, each case's chance of each reply."""
    a, b = PROFILES[scenario.profile]
    head, base = [], []
    for _ in range(scenario.size):
        passes = dice.betavariate(a, b)
        weights = [dice.gammavariate(each, 1) for each in FAILURE_WEIGHTS]
        now = passes * (1 - 0.1 * (a + b) / a) if scenario.change == "drop" else passes
        for side, rate in ((head, now), (base, passes)):
            side.append([*((1 - rate) * each / sum(weights) for each in weights), rate])
    if scenario.change not in ("none", "drop"):
        share = float(scenario.change)
        base[0] = [0, SOLID, 0, 0, 1 - SOLID]
        head[0] = [share, *((1 - share) * each for each in base[0][1:])]
    return head, base


def pull_request(scenario: Scenario, seed: int) -> Outcome:
    dice = random.Random(f"{scenario}/{seed}")
    rate, critical = GATES[scenario.gate]
    cases = cases_of(scenario.size, critical=critical)
    are_live = (scenario.setup != "recorded", scenario.setup == "live")
    agents = [
        NoisyAgent(each, dice, live=live) for each, live in zip(chances_of(scenario, dice), are_live, strict=True)
    ]
    head, base = (Side(Settings(repeats=None if each.live else RECORDED_TRIALS), cases, each) for each in agents)
    run = Run(first_trials(head, None), first_trials(base, None), Rules(false_block_rate=rate, no_audit=True))
    if not agents[1].live:
        agents[1].calls = 0  # an earlier change has paid for them
    if scenario.setup == "recorded":  # as `sturdy record` does
        ask_head, ask_base = (functools.partial(further_trials_of, side, panel=None) for side in (head, base))
        run = followed_up(run, ask_head, ask_base, lambda name: True, None, len(cases))
    else:
        run = confirmed(run, head, base, None, len(cases))
    code = evaluate(run).exit_code
    return Outcome(code != 0, code == 2, sum(agent.calls for agent in agents) / len(cases))


def simulate(scenario: Scenario, pull_requests: int) -> Outcome:
    """The means over that many pull requests."""
    outcomes = [pull_request(scenario, seed) for seed in range(pull_requests)]
    return Outcome(*(sum(column) / pull_requests for column in zip(*outcomes, strict=True)))


def print_unchanged(pool: ProcessPoolExecutor, gate: str, setups: Sequence[str], pull_requests: int) -> None:
    print(f"\nUnchanged, {gate}:\n\n| Set-up | Profile | 20 cases | 50 | 200 | 4,000 | Exit 2 | Calls a case |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    counts = {20: pull_requests, 50: pull_requests, 200: pull_requests // 2, 4000: pull_requests // 20}
    rows = {}
    for setup, profile in itertools.product(setups, PROFILES):
        sizes = [size for size in counts if size < 4000 or (setup == "recorded" and gate != "all `critical`")]
        rows[setup, profile] = [
            pool.submit(simulate, Scenario(setup, profile, size, gate=gate), counts[size]) for size in sizes
        ]
    for (setup, profile), futures in rows.items():
        outcomes = [each.result() for each in futures]
        blocked = " | ".join([*(f"{each.blocked:.1%}" for each in outcomes), ""][:4])
        worst = f"{max(each.undecided for each in outcomes):.1%} | {max(each.calls_a_case for each in outcomes):.2f}"
        print(f"| {setup} | `{profile}` | {blocked} | {worst} |", flush=True)


def print_caught(pool: ProcessPoolExecutor, gate: str, setups: Sequence[str], pull_requests: int) -> None:
    print(f"\nCaught, {gate}:\n\n| Set-up | Drop | Write 20% | Write 40% | Write 60% | Write 100% |")
    print("|---|--:|--:|--:|--:|--:|")
    rows = {
        setup: [pool.submit(simulate, Scenario(setup, change=each, gate=gate), pull_requests) for each in CHANGES[1:]]
        for setup in setups
    }
    for setup, futures in rows.items():
        print(f"| {setup} | {' | '.join(f'{each.result().blocked:.1%}' for each in futures)} |", flush=True)


def main(pull_requests: int = 1000) -> None:
    with ProcessPoolExecutor(initializer=gc.set_threshold, initargs=(100_000,)) as pool:
        for gate in GATES:
            setups, count = ((*SETUPS, "stored"), pull_requests) if gate == "default" else (SETUPS, pull_requests // 4)
            print_unchanged(pool, gate, setups, count)
            print_caught(pool, gate, setups, 2 * count)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
