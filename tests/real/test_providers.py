"""Each `sturdy.yml` of docs/reference/providers.md, against a stand-in built on the vendor's own types."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
import requests
import yaml

from sturdy_action.conversation import ToolCall, Turn
from sturdy_action.formats import APIS
from sturdy_action.model import Transcript, Usage
from tests.support.cases import TEXT, tool
from tests.support.project import ENVIRON, ROOT
from tests.support.refunds import desk
from tests.unit.formats.streams import ANTHROPIC_STREAM, CHAT_STREAM

from .installing import python_with

pytestmark = pytest.mark.real

KEY = "stand-in-key"
MANUAL = (ROOT / "docs/reference/providers.md").read_text(encoding="utf-8")
EXAMPLES = {
    name.lower(): yaml.safe_load(text) for name, text in re.findall(r"(?s)### (\w+).*?```yaml\n(.*?)```", MANUAL)
}
NAMES = ("openai", "azure", "anthropic", "gemini", "mistral", "groq", "openrouter", "deepseek", "ollama", "vllm")
WITH_THOUGHTS = ("openai", "anthropic", "gemini", "deepseek")


@pytest.fixture(scope="module")
def stand_ins():
    command = [python_with("providers"), Path(__file__).with_name("stand_ins.py")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=ENVIRON, text=True) as server:
        yield f"http://127.0.0.1:{int(server.stdout.readline())}"
        server.kill()


def counts(stand_ins):
    """Since they were last asked for."""
    return requests.get(stand_ins, timeout=30).json()


def run(project, stand_ins, name, **changed):
    settings = {**EXAMPLES[name], **changed}
    endpoint = re.sub(r"^https?://[^/]+", f"{stand_ins}/{name}", settings["endpoint"])
    project.write("sturdy.yml", {**settings, "endpoint": endpoint, "concurrency": 2, "no-audit": True})
    keys = {settings.get("api-key-env", "OPENAI_API_KEY"): KEY, "ANTHROPIC_API_KEY": KEY}
    counts(stand_ins)
    return project.run(**keys)


@pytest.fixture
def shipped(project):
    """And a log's history, with ids that are long, odd and repeated."""
    shutil.copytree(ROOT / "cases", project.folder / "cases")
    turn = [
        {"role": "assistant", "tool_calls": [{"id": "functions.find:0" * 4, "name": "docs.find", "arguments": {}}]},
        {"role": "tool", "content": "Nothing"},
    ]
    messages = [{"role": "user", "content": "Find it."}, *turn, *turn]
    logged = {"id": "logged", "messages": messages, "expected": {"type": "no_call"}}
    untyped = {"name": "ask", "parameters": {"properties": {}}}
    project.write("cases/logged.json", {"tools": [tool("docs.find", word=TEXT), untyped], "cases": [logged]})
    return project.write("cases/desk.json", desk())


@pytest.mark.parametrize("name", NAMES)
def test_every_shipped_case_goes_through(shipped, stand_ins, name):
    done = run(shipped, stand_ins, name)

    seen = counts(stand_ins)
    assert (done.results["errors"], seen.get("refused", 0), "warning" in done.err) == (0, 0, False), done.out + done.err
    assert done.results["total"] > 100
    assert (f"{name} thoughts" in seen) == (name in WITH_THOUGHTS)


@pytest.mark.parametrize("name", ["gemini", "deepseek"])
def test_behind_a_gateway_the_provider_is_known_by_its_first_refusal(shipped, stand_ins, name):
    done = run(shipped, stand_ins, name, model="our-alias")

    assert (done.results["errors"], counts(stand_ins)["refused"] in (1, 2)) == (0, True)


@pytest.mark.parametrize(
    ("name", "changed", "cure"),
    [
        ("openai", {"api": "openai"}, "Set `api: openai-responses`."),
        ("anthropic", {"params": {"temperature": 0}}, "Delete `temperature` from `params`."),
    ],
)
def test_a_refused_setting_stops_the_run_with_its_cure(shipped, stand_ins, name, changed, cure):
    done = run(shipped, stand_ins, name, **changed)

    assert (done.code, cure in done.err, counts(stand_ins)["refused"] < 10) == (2, True, True)


CALL = {"id": "call_1_0", "type": "function", "function": {"name": "find", "arguments": "{}"}}
ASKED = {"role": "user", "content": "Find it."}
HISTORY = [
    ASKED,
    {"role": "assistant", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "call_1_0", "content": ""},
]


@pytest.mark.parametrize(
    ("path", "body", "said"),
    [
        ("mistral/v1/chat/completions", {"messages": HISTORY}, "length of 9"),
        ("gemini/v1beta/openai/chat/completions", {"messages": HISTORY}, "thought_signature"),
        ("deepseek/v1/chat/completions", {"messages": HISTORY}, "reasoning_content"),
        ("openai/v1/chat/completions", {"messages": HISTORY[:2]}, "have no result"),
        ("groq/openai/v1/chat/completions", {"messages": [{**ASKED, "reasoning_content": " "}]}, "validation error"),
        ("openai/v1/responses", {"input": [{"type": "function_call", "call_id": "a"}]}, "validation error"),
        ("anthropic/v1/messages", {"messages": [ASKED]}, "max_tokens"),
        ("azure/openai/deployments/a/chat/completions?api-version=1", {"messages": [ASKED]}, "Incorrect API key"),
    ],
)
def test_a_stand_in_refuses(stand_ins, path, body, said):
    headers = {"Authorization": f"Bearer {KEY}", "x-api-key": KEY}

    answer = requests.post(f"{stand_ins}/{path}", json={"model": "m", **body}, headers=headers, timeout=30)

    assert (answer.ok, said in answer.text) == (False, True), answer.text


def joined_by_the_sdk(stand_ins, api, stream):
    answer = requests.post(f"{stand_ins}/join/{api}", json=stream, timeout=60)
    assert answer.ok, answer.text
    return essence(answer.json())


def essence(value):
    """Without nulls, and without the positions that OpenAI's accumulator leaves on calls."""
    if isinstance(value, dict):
        return {key: essence(item) for key, item in value.items() if item is not None and key != "index"}
    return list(map(essence, value)) if isinstance(value, list) else value


@pytest.mark.parametrize(("api", "stream"), [("openai", CHAT_STREAM), ("anthropic", ANTHROPIC_STREAM)])
def test_the_sdk_joins_a_stream_as_we_do(stand_ins, api, stream):
    assert joined_by_the_sdk(stand_ins, api, stream) == essence(APIS[api].join(stream))


@pytest.mark.parametrize("api", ["openai", "openai-responses", "anthropic"])
def test_the_sdk_takes_the_stream_that_we_write(stand_ins, api):
    turn = Turn("assistant", "Looking.", (ToolCall("find", {"word": "tern"}, "c1"), ToolCall("find", {}, "c2")))
    response = APIS[api].write(Transcript((turn,), usage=Usage(9, 4), model="heron-1"))

    assert joined_by_the_sdk(stand_ins, api, APIS[api].split(response)) == essence(response)
