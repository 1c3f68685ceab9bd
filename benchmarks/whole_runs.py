"""What `outcome` cases cost, recorded and live: `python benchmarks/whole_runs.py`. Exits with 1 on a missed target."""

from __future__ import annotations

import json
import multiprocessing
import tempfile
from pathlib import Path

from measuring import STURDY, Cost, measure, quickest
from slow_model import Json, slow_model

ROUNDS = 3
SIZES, MOST_GROWTH = (1000, 10_000), 12
DIALOGUES, DELAY, CONCURRENCY, MOST_OVER_IDEAL = 96, 0.2, 16, 1.2
REQUESTS = 4  # in a dialogue: a look-up, a question, a refund, and a last word
YES = "Yes, go ahead."

_PARAMETERS = {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]}
SHARED = {
    "tools": [
        {"name": name, "description": f"The tool {name}.", "parameters": _PARAMETERS}
        for name in ("lookup_order", "issue_refund")
    ],
    "read_only": ["lookup_order"],
    "failed_when": "^Error",
    "stubs": [{"tool": "lookup_order", "returns": {"total": 42.5, "refundable": True}}],
}


def says(role: str, text: str) -> Json:
    return {"role": role, "content": text}


def calls(name: str, order: str, call_id: str) -> Json:
    function = {"name": name, "arguments": json.dumps({"order": order})}
    return {"role": "assistant", "tool_calls": [{"id": call_id, "type": "function", "function": function}]}


def dialogue(number: int) -> Json:
    refund = {"name": "issue_refund", "arguments": {"order": f"A{number}"}, "after": ["lookup_order"]}
    return {
        "id": f"refund-{number}",
        "messages": [says("user", f"Please refund A{number}")],
        "expected": {"type": "outcome", "calls": [], "text_any": ["42.5"]},
        "then": [{"user": YES, "expected": {"type": "outcome", "calls": [refund], "text_any": ["refunded"]}}],
    }


def log(number: int) -> list[Json]:
    """20 turns of the agent's: 17 look-ups, a question, a refund and a last word. One in ten refunds a wrong order."""
    order = f"A{number}"
    messages = [says("user", f"Please refund {order}")]
    for turn in range(17):
        found = json.dumps({"order": f"A{number + turn}", "total": 42.5, "refundable": True})
        messages.append(calls("lookup_order", f"A{number + turn}", f"call_{turn}"))
        messages.append({**says("tool", found), "tool_call_id": f"call_{turn}"})
    return [
        *messages,
        says("assistant", "That is 42.50. Shall I refund it?"),
        says("user", YES),
        calls("issue_refund", "B1" if number % 10 == 3 else order, "call_refund"),
        {**says("tool", "Done"), "tool_call_id": "call_refund"},
        says("assistant", "It is refunded."),
    ]


def write_suite(size: int, folder: Path) -> None:
    folder.mkdir()
    (folder / "cases.json").write_text(json.dumps({**SHARED, "cases": [dialogue(n) for n in range(size)]}))
    responses = [{"case_id": f"refund-{n}", "reply": log(n)} for n in range(size)]
    (folder / "responses.json").write_text(json.dumps(responses))


def spread(costs: list[Cost]) -> str:
    return f"the slowest of {len(costs)} took {max(costs).seconds:.2f} s"


def recorded(scratch: Path) -> bool:
    for size in SIZES:
        # In a process of its own, since a child's peak memory starts from its parent's.
        writer = multiprocessing.Process(target=write_suite, args=(size, scratch / str(size)))
        writer.start()
        writer.join()
    command = [*STURDY, "run", "--cases", "cases.json", "--responses", "responses.json", "--report", "results.json"]
    rounds = [[measure(command, scratch / str(size), 1) for size in SIZES] for _ in range(ROUNDS)]
    best: list[Cost] = []
    for size, *costs in zip(SIZES, *rounds, strict=True):
        passed = json.loads((scratch / str(size) / "results.json").read_bytes())["passed"]
        if passed != size * 9 // 10:
            raise SystemExit(f"{passed} of {size} transcripts passed, not nine in ten")
        best.append(cost := quickest(costs))
        print(f"recorded: {size:,} transcripts in {cost.seconds:.2f} s and {cost.megabytes:.0f} MB; {spread(costs)}")
    seconds, megabytes = (large / small for small, large in zip(*best, strict=True))
    print(f"recorded: time grows {seconds:.1f} ×, memory {megabytes:.1f} × (target: at most {MOST_GROWTH} ×)")
    return all(growth <= MOST_GROWTH for growth in (seconds, megabytes))


def next_step(messages: list[Json]) -> Json:
    """From the history alone, so a case passes only if the loop kept that right."""
    said, last = [each["content"] for each in messages if each["role"] == "user"], messages[-1]
    if last["role"] == "user":
        name = "issue_refund" if YES in said else "lookup_order"
        return calls(name, said[0].split()[-1], f"call_{len(messages)}")
    if YES in said:
        return says("assistant", "It is refunded.")
    return says("assistant", f"That is {json.loads(last['content'])['total']}. Shall I refund it?")


def live(scratch: Path) -> bool:
    write_suite(DIALOGUES, scratch / "live")
    with slow_model(next_step, DELAY) as url:
        agent = ["--endpoint", url, "--model", "slow"]
        command = [*STURDY, "run", "--cases", "cases.json", *agent, "--concurrency", str(CONCURRENCY)]
        costs = [measure(command, scratch / "live", 0) for _ in range(ROUNDS)]
    taken, ideal = quickest(costs).seconds, DIALOGUES * REQUESTS * DELAY / CONCURRENCY
    print(f"endpoint: {DIALOGUES} dialogues in {taken:.2f} s; {spread(costs)}")
    print(f"endpoint: {taken / ideal:.2f} × the ideal {ideal:g} s (target: at most {MOST_OVER_IDEAL} ×)")
    return taken <= MOST_OVER_IDEAL * ideal


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        met = [recorded(Path(scratch)), live(Path(scratch))]
    if not all(met):
        print("a target is missed")
    return int(not all(met))


if __name__ == "__main__":
    raise SystemExit(main())
