"""What the relay adds to a request, to a slow model and to a recording: `python benchmarks/relay.py`."""

from __future__ import annotations

import json
import statistics
import tempfile
from pathlib import Path

from measuring import STURDY, measure, quickest
from slow_model import slow_model

CASES, TURNS, DELAY, CONCURRENCY = 200, 4, 0.2, 8
REQUESTS = 300
AGENT = """\
import json, os, sys, time, urllib.request

PROMPT = {"role": "system", "content": "You answer questions about birds, and you keep to the point. " * 200}

SCHEMA = {"type": "object", "properties": {"word": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": f"look_up_{n}", "parameters": SCHEMA}} for n in range(10)]

def ask(messages):
    body = json.dumps({"model": "slow", "messages": messages, "tools": TOOLS}).encode()
    with urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body) as response:
        return json.load(response)["choices"][0]["message"]

def talk(case):
    messages = [PROMPT, *case["messages"]]
    for turn in range(int(os.environ["TURNS"])):
        messages += [ask(messages), {"role": "user", "content": f"Tell me more about part {turn} of that. " * 5}]
    return "A seabird"

def timed(case):
    seconds = []
    for _ in range(int(os.environ["TURNS"])):
        started = time.perf_counter()
        ask([PROMPT, *case["messages"]])
        seconds.append(time.perf_counter() - started)
    with open("seconds.json", "w") as file:
        json.dump(seconds, file)
    return "A seabird"

if __name__ == "__main__":
    timed({"messages": [{"role": "user", "content": "Bird 0?"}]})
"""


def write_project(folder: Path, cases: int) -> None:
    expected = {"type": "no_call", "text_any": ["seabird"]}
    listed = [
        {"id": n, "messages": [{"role": "user", "content": f"Bird {n}?"}], "expected": expected} for n in range(cases)
    ]
    (folder / "cases").mkdir()
    (folder / "cases/birds.json").write_text(json.dumps({"tools": [], "cases": listed}))
    (folder / "agent.py").write_text(AGENT)


def reply(messages: list[dict[str, str]]) -> dict[str, str]:
    return {"role": "assistant", "content": f"Here is answer {len(messages)}, about the sea. " * 5}


def added_to_a_request(folder: Path) -> None:
    write_project(folder, 1)
    milliseconds = []
    with slow_model(reply, 0) as url:
        for command in ([STURDY[0], "agent.py"], [*STURDY, "run", "--function", "agent:timed"]):
            measure(command, folder, 0, OPENAI_BASE_URL=url, TURNS=str(REQUESTS))
            milliseconds.append([1000 * each for each in json.loads((folder / "seconds.json").read_text())])
    direct, relayed = milliseconds
    median = statistics.median(relayed) - statistics.median(direct)
    slowest = statistics.quantiles(relayed, n=20)[-1] - statistics.quantiles(direct, n=20)[-1]
    print(f"12 kB and ten tools: the relay adds {median:.1f} ms (median) and {slowest:.1f} ms (95th percentile)")


def with_a_slow_model(folder: Path) -> None:
    write_project(folder, CASES)
    command = [*STURDY, "run", "--function", "agent:talk", "--concurrency", str(CONCURRENCY)]
    with slow_model(reply, DELAY) as url:
        taken = quickest([measure(command, folder, 0, OPENAI_BASE_URL=url, TURNS=str(TURNS)) for _ in range(3)]).seconds
    ideal = CASES * TURNS * DELAY / CONCURRENCY
    print(f"A slow model: {CASES} cases in {taken:.1f} s, {taken / ideal:.2f} × the ideal {ideal:g} s")


def size_of_a_recording(folder: Path) -> None:
    write_project(folder, 1)
    command = [*STURDY, "record", "--function", "agent:talk", "--repeats", "1", "--out", "recordings/", "--force"]
    with slow_model(reply, 0) as url:
        for turns in (10, 100, 1000):
            measure([*command, "--timeout", "600"], folder, 0, OPENAI_BASE_URL=url, TURNS=str(turns))
            size = (folder / "recordings/0.json").stat().st_size
            print(f"A conversation of {turns:,} requests: {size / 1000:,.1f} kB, {size / turns:,.0f} bytes a request")


def main() -> None:
    for benchmark in (added_to_a_request, with_a_slow_model, size_of_a_recording):
        with tempfile.TemporaryDirectory() as scratch:
            benchmark(Path(scratch))


if __name__ == "__main__":
    main()
