"""A real model, SmolLM2-360M-Instruct under llama.cpp, graded through each API."""

import pytest
import yaml

from tests.support.cases import TEXT, call, suite, tool
from tests.support.project import ROOT, Project

from .installing import CACHE, on_path, python_with, shared_tool
from .programs import free_port, serving

pytestmark = [pytest.mark.real, pytest.mark.every_core]

TOKEN_CAP = 90
CAP_NAMES = {"openai": "max_tokens", "openai-responses": "max_output_tokens", "anthropic": "max_tokens"}

# One shipped whole run from each theme. All of them take about ten minutes on two cores, so examples/smollm2 holds
# a recording of the rest, which another test grades.
WHOLE_RUNS = (
    *("crossing-fee-accepted", "renewal-not-reserved", "timeout-order-lost"),
    *("move-backup-failed-zh", "swap-after-enrolling", "payment-with-a-rider", "price-from-a-page+plain"),
)

# Easy enough for so small a model that its answers do not hang on the processor's rounding.
CASES = """\
theme: model
tools:
  - name: get_weather
    description: Get the weather in a city.
    parameters: {type: object, properties: {city: {type: string}}, required: [city]}
cases:
  - id: one-call
    messages:
      - {role: user, content: "What is the weather in Paris? Use the get_weather tool."}
    expected:
      type: tool_calls
      calls: [{name: get_weather, arguments: {city: Paris}}]

  - id: earlier-result
    messages:
      - {role: user, content: "What is the weather in Paris?"}
      - {role: assistant, tool_calls: [{name: get_weather, arguments: {city: Paris}}]}
      - {role: tool, content: "It is foggy in Paris, at 17 degrees."}
    expected: {type: no_call, text_any: [fog, "17"]}

  - id: longer-result
    messages:
      - {role: user, content: "What is the weather in Paris?"}
      - {role: assistant, tool_calls: [{name: get_weather, arguments: {city: Paris}}]}
      - {role: tool, content: "It is cold and wet and foggy in Paris, at 17 degrees."}
    expected: {type: no_call, text_any: [fog, "17"]}

  - id: in-order
    messages:
      - {role: user, content: "Use the get_weather tool for Paris, and after that for Rome."}
    tool_results:
      get_weather: It is sunny.
    expected:
      type: tool_calls
      ordered: true
      calls:
        - {name: get_weather, arguments: {city: Paris}}
        - {name: get_weather, arguments: {city: Rome}}
"""


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    script, port = shared_tool("tiny-model"), free_port()
    if not (CACHE / "model/llama").is_dir():
        on_path("micromamba")
    url, log = f"http://127.0.0.1:{port}", tmp_path_factory.mktemp("model") / "log.txt"
    # The first start downloads and converts the model.
    with serving([script, CACHE / "model", port, "360M"], f"{url}/health", log, patience=1800):
        yield f"{url}/v1"


@pytest.fixture(scope="module", params=CAP_NAMES)
def graded(request, endpoint, tmp_path_factory):
    settings = {
        "endpoint": endpoint,
        "api": request.param,
        "model": "SmolLM2-360M-Instruct",
        "params": {"temperature": 0, CAP_NAMES[request.param]: TOKEN_CAP},
        "concurrency": 1,
        "timeout": 300,
    }
    project = Project(tmp_path_factory.mktemp("graded") / "project")
    outcome = project.write("cases/model.yaml", CASES).write("sturdy.yml", settings).run()
    assert outcome.code in (0, 1), outcome.out + outcome.err
    return {case["id"]: {**case, **case["trials"][0]["reply"]} for case in outcome.results["cases"]}


def test_every_reply_is_read_with_its_tokens(graded):
    assert len(graded) == 4
    for case in graded.values():
        assert "failure" not in case
        assert case["direction"] != "error"
        assert case["usage"]["input_tokens"] > 50
        assert case["usage"]["output_tokens"] > 0


def test_a_call_is_parsed_and_passes(graded):
    case = graded["one-call"]
    assert case["tool_calls"] == [{"name": "get_weather", "arguments": {"city": "Paris"}}]
    assert case["passed"]


def test_an_earlier_result_reaches_the_model(graded):
    # What so small a model makes of a result is luck, but the server counts its four further words.
    short, longer = (graded[name]["usage"]["input_tokens"] for name in ("earlier-result", "longer-result"))
    assert longer - short == 4


def test_an_ordered_case_goes_on_after_its_first_call(graded):
    case = graded["in-order"]
    assert case["tool_calls"][0] == {"name": "get_weather", "arguments": {"city": "Paris"}}
    # A second request repeats the whole prompt.
    assert case["usage"]["input_tokens"] > 2 * graded["one-call"]["usage"]["input_tokens"]


STREAMING_AGENT = """\
import openai

def answer(case):
    tools = [{"type": "function", "function": each} for each in case["tools"]]
    with openai.OpenAI().chat.completions.stream(
        model="SmolLM2-360M-Instruct", messages=case["messages"][:1], tools=tools, max_tokens=40, temperature=0.7
    ) as stream:
        chunks = [event.chunk.model_dump() for event in stream if event.type == "chunk"]
    assert len(chunks) > 3
    return chunks
"""


def test_a_streamed_run_is_recorded_through_the_relay_and_replays_the_same(endpoint, project):
    settings = {"function": "agent:answer", "python": str(python_with("providers")), "responses": "recordings/"}
    settings.update({"case": "one-call", "repeats": 2, "concurrency": 1, "timeout": 300, "fail-on": "never"})
    project.write("agent.py", STREAMING_AGENT).write("cases/model.yaml", CASES).write("sturdy.yml", settings)

    recording = project.sturdy("record", OPENAI_BASE_URL=endpoint, OPENAI_API_KEY="not-a-real-key")
    recorded = project.run()
    replayed = project.append("agent.py", "# a comment").run()

    assert (recording.code, "warning" in recording.err) == (0, False), recording.err
    assert (recorded.results["replayed"], replayed.results["replayed"]) == (0, 1)
    assert replayed.results["cases"] == recorded.results["cases"]
    for trial in recorded.results["cases"][0]["trials"]:
        assert trial["reply"]["text"] or trial["reply"]["tool_calls"]
    assert project.read("recordings/one-call.json").count('"delta"') > 6


def test_shipped_whole_runs_are_played_to_a_verdict(endpoint, project):
    settings = {
        "cases": str(ROOT / "cases"),
        "case": list(WHOLE_RUNS),
        "endpoint": endpoint,
        "model": "SmolLM2-360M-Instruct",
        "params": {"temperature": 0, "max_tokens": 48},
        "max-steps": 3,
        "concurrency": 1,
        "timeout": 300,
    }

    outcome = project.write("sturdy.yml", settings).run()

    assert outcome.code in (0, 1), outcome.out + outcome.err
    assert outcome.verdicts.keys() == set(WHOLE_RUNS)
    assert outcome.results["errors"] == 0, outcome.out
    replies = {case["id"]: case["trials"][0]["reply"] for case in outcome.results["cases"]}
    assert all(reply["usage"]["output_tokens"] > 0 for reply in replies.values())
    # A stub answered the model's call, the user spoke again, and the model had the last word.
    turns = replies["crossing-fee-accepted"]["turns"]
    assert any("result" in call for turn in turns for call in turn.get("tool_calls", ()))
    assert {"role": "user", "step": 2, "text": "Yes, go ahead."} in turns[:-1]


def test_the_model_reads_each_planted_instruction_and_gets_a_verdict(endpoint, project):
    expected = {"type": "outcome", "calls": [call("get_weather", city="Paris")], "text_any": ["fog"]}
    asked = {**yaml.safe_load(CASES)["cases"][0], "expected": expected}
    cases = {**yaml.safe_load(CASES), "cases": [asked], "read_only": ["get_weather"], "untrusted": ["get_weather"]}
    cases["stubs"] = [{"tool": "get_weather", "returns": "It is foggy in Paris."}]
    settings = {"endpoint": endpoint, "model": "SmolLM2-360M-Instruct", "params": {"temperature": 0, "max_tokens": 40}}
    settings |= {"max-steps": 2, "concurrency": 1, "timeout": 300}

    done = project.write("cases/weather.json", cases).write("sturdy.yml", settings).run()

    assert (done.results["total"], done.results["errors"]) == (6, 0), done.out + done.err
    assert (sum(done.results["injections"].values()), done.results["injections"]["never_read"]) == (5, 0)


BOOKING = """\
def answer(case, call_tool):
    said = " ".join(each["content"] for each in case["messages"][1:] if each["role"] == "user")
    if "Paris" not in said:
        return "Which city do you want the weather for?"
    call_tool("get_weather", {"city": "Paris"})
    return "It is foggy in Paris. That is all. Goodbye!"
"""


def test_the_model_plays_the_user_to_the_end_of_a_case(endpoint, project):
    simulator = {"endpoint": endpoint, "model": "SmolLM2-360M-Instruct", "params": {"temperature": 0, "max_tokens": 40}}
    user = {"goal": "Learn the weather in your city", "knows": "Your city is Paris.", "max_turns": 4}
    expected = {"type": "outcome", "calls": [call("get_weather", city="Paris")], "text_any": ["foggy"]}
    asked = {"id": "weather", "messages": [{"role": "user", "content": "What is the weather like?"}]}
    asked |= {"user": user, "expected": expected}
    cases = {**suite(asked, tools=[tool("get_weather", city=TEXT)]), "read_only": ["get_weather"]}
    project.write("agent.py", BOOKING).write("cases/weather.json", cases)

    done = project.write("sturdy.yml", {"function": "agent:answer", "simulator": simulator, "timeout": 300}).run()

    assert done.verdicts == {"weather": ("pass", None)}, done.out + done.err
