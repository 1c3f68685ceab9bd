"""Traces that the real OpenTelemetry SDK makes of real agents, imported and replayed against those agents."""

import json
import os
from pathlib import Path

import pytest

from sturdy_action.files import load_document
from tests.support.project import ENVIRON, Project
from tests.support.server import Server

from .installing import python_with
from .programs import output_of
from .scripted_model import scripted

pytestmark = pytest.mark.real

REFUND = {"name": "issue_refund", "arguments": {"order": "A100", "amount": 42.5}}


def overpaying(request):
    response = scripted(request)
    body = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
    return response._replace(body=body.replace(b'amount\\": 42.5', b'amount\\": 425'))


def python_for(agent):
    return python_with("more-frameworks" if agent in ("with_strands", "with_claude") else "frameworks")


def talking_to(model, agent):
    return {
        "PATH": f"{python_for(agent).parent}{os.pathsep}{ENVIRON['PATH']}",
        "OPENAI_BASE_URL": f"{model.url}/v1",
        "ANTHROPIC_BASE_URL": model.url,
        **dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY"), "not-a-real-key"),
    }


def traced(folder, agent, *switches, **environ):
    project = Project(folder / "shop").write("app.py", Path(__file__).with_name("traced_app.py").read_bytes())
    with Server(scripted) as model:
        environ = {**ENVIRON, **talking_to(model, agent), "HOME": str(folder), "OTEL_SDK_DISABLED": "false", **environ}
        output_of(python_for(agent), "app.py", agent, *switches, cwd=project.folder, env=environ)
    for name in ("lookup_order", "issue_refund"):
        (project.folder / f"{name}.ran").unlink()
    return project


@pytest.mark.parametrize("agent", ["with_pydantic_ai", "with_structured_answer", "with_langchain", "with_strands"])
def test_a_trace_replays_green_against_its_agent_and_red_against_a_worse_one(tmp_path, agent):
    project = traced(tmp_path, agent).write("sturdy.yml", f"function: app:{agent}\npython: python\n")

    imported = project.sturdy("import", "transcript", "otlp.jsonl", "--id", "refund", "--out", "cases/refund.yaml")
    with Server(scripted) as model, Server(overpaying) as worse:
        again, regressed = project.run(**talking_to(model, agent)), project.run(**talking_to(worse, agent))

    assert imported.code == 0, imported.err
    (case,) = load_document(project.read("cases/refund.yaml"), "refund.yaml").data["cases"]
    assert case["expected"] == {"type": "outcome", "calls": [], "text_any": ["42.5"]}
    assert case["then"] == [{"user": "Yes, go ahead.", "expected": {"type": "outcome", "calls": [REFUND]}}]
    assert project.sturdy("import", "transcript", "console.json", "--id", "refund").out == project.read(
        "cases/refund.yaml"
    )
    assert (again.code, again.verdicts) == (0, {"refund": ("pass", None)}), again.out
    assert (regressed.code, regressed.verdicts) == (1, {"refund": ("wrong_call", "wrong_argument")})
    assert not list(project.folder.glob("*.ran"))


def test_the_queries_of_one_session_of_the_claude_agent_sdk_are_one_dialogue(tmp_path):
    imported = traced(tmp_path, "with_claude").sturdy("import", "transcript", "otlp.jsonl")
    (case,) = load_document(imported.out, "draft.yaml").data["cases"]
    refund = {**REFUND, "name": "mcp__desk__issue_refund"}
    assert case["expected"] == {"type": "outcome", "calls": [], "text_any": ["42.5"]}
    assert case["then"] == [{"user": "Yes, go ahead.", "expected": {"type": "outcome", "calls": [refund]}}]
    assert [stub["returns"] for stub in case["stubs"]] == ["{'total': 42.5}", "Sent."]


@pytest.mark.parametrize(
    ("arguments", "environ", "switch"),
    [
        (["with_pydantic_ai", "no-content"], {}, "include_content=True"),
        (["with_langchain"], {"OPENINFERENCE_HIDE_INPUTS": "true"}, "OPENINFERENCE_HIDE_INPUTS"),
        (["with_langchain"], {"OPENINFERENCE_HIDE_OUTPUTS": "true"}, "OPENINFERENCE_HIDE_OUTPUTS"),
        (["with_langchain"], {"OPENINFERENCE_HIDE_OUTPUT_MESSAGES": "true"}, "OPENINFERENCE_HIDE_"),
        (["with_langchain"], {"OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT": "12"}, "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT"),
    ],
)
def test_a_trace_without_content_is_an_error_that_names_the_switch(tmp_path, arguments, environ, switch):
    imported = traced(tmp_path, *arguments, **environ).sturdy("import", "transcript", "otlp.jsonl")
    assert (imported.code, imported.out) == (2, "")
    assert switch in imported.err
