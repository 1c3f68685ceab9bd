"""Files as people save them give the result of a clean file, or a message that names the cause."""

import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.cases import ANSWER, LOOK_UP, TOOLS, case, must_answer, must_call, recorded, responses, suite
from tests.support.project import ENVIRON, Project

SAVES = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "two-boms": lambda text: f"\ufeff{text}".encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "blank-lines": lambda text: text.replace("\n", "\n\n").encode(),
}


@pytest.mark.parametrize("save", SAVES)
def test_encodings_and_line_ends(project, save):
    clean = project.with_example().run().verdicts
    for path in ("sturdy.yml", "responses.json", "cases/tools.yaml", "cases/act.yaml"):
        project.write(path, SAVES[save](project.read(path)))

    assert project.run().verdicts == clean


def test_a_legacy_encoding_is_named_and_not_guessed(project):
    outcome = project.write("cases/a.yaml", "cases:\n- id: café".encode("cp1252")).sturdy("validate")

    assert "cases/a.yaml:2: byte 0xE9 is not valid UTF-8. Save the file as UTF-8." in outcome.err


def test_endings_single_words_and_numeric_ids(project):
    project.write(
        "cases/A.JSON", suite(case(7, {"type": "no_call", "text_any": "seabird", "forbidden_tools": "erase"}))
    )
    project.write("cases/b.YML", suite(case("b", {"type": "no_call", "text_any": [404]})))
    project.write("replies.jsonl", '{"case_id": 7, "text": "A seabird"}\n\n{"case_id": "b", "text": "Error 404"}\n')

    assert project.run("--responses", "replies.jsonl").verdicts == {"7": ("pass", None), "b": ("pass", None)}


def test_non_ascii_paths_and_text_in_an_ascii_locale(project):
    project.write("fälle/鸟.json", suite(must_answer("海鸥"))).write(
        "réponses.json", responses(海鸥={"text": "不知道"})
    )
    environ = {**ENVIRON, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    arguments = ["--cases", "fälle", "--responses", "réponses.json", "--report", "où/r.md", "--report", "où/r.json"]

    done = subprocess.run(
        [sys.executable, "-m", "sturdy_action", "run", *arguments], cwd=project.folder, env=environ, capture_output=True
    )

    assert (done.returncode, done.stderr) == (1, b"")
    assert "不知道" in project.read("où/r.md")
    assert json.loads(project.read("où/r.json"))["cases"][0]["id"] == "海鸥"


def test_anchors_and_merge_keys(project):
    project.write(
        "cases/a.yaml",
        f"""
tools: {json.dumps(TOOLS)}
x-quiet: &quiet {{type: no_call, text_any: [fish]}}
cases:
  - id: a
    messages: &asked [{{role: user, content: Hello}}]
    expected: {{text_any: [seabird], <<: *quiet}}
  - {{id: b, messages: *asked, expected: *quiet}}
""",
    ).write("replies.json", responses(a=ANSWER, b=ANSWER))

    assert project.run("--responses", "replies.json").verdicts == {
        "a": ("pass", None),
        "b": ("other_fail", "reply_check"),
    }


@pytest.mark.parametrize(
    ("path", "text"),
    [("a.yaml", "cases: []\ntheme: x\ncases: []"), ("a.json", '{"cases": [],\n"theme": "{",\n"cases": []}')],
)
def test_a_duplicate_key_is_an_error(project, path, text):
    assert f"cases/{path}:3: " in (err := project.write(f"cases/{path}", text).sturdy("validate").err)
    assert "the key `cases` appears twice" in err


def test_tools_from_openai_anthropic_and_mcp_are_the_same_tools(project):
    schema = TOOLS[0]["parameters"]
    files = {
        "openai.json": [{"type": "function", "function": {"name": "look_up", "parameters": schema}}],
        "responses-api.json": {
            "tools": [{"type": "function", "name": "look_up", "parameters": schema, "strict": False}]
        },
        "anthropic.json": [{"name": "look_up", "input_schema": schema, "cache_control": {"type": "ephemeral"}}],
        "mcp.json": {
            "jsonrpc": "2.0",
            "id": 1,
            "result": {"tools": [{"name": "look_up", "inputSchema": schema, "title": "L"}]},
        },
    }
    for name, content in files.items():
        project.write(f"cases/{name}", content)
    cases = [case(name, {"type": "tool_calls", "calls": LOOK_UP["tool_calls"]}, tools=name) for name in files]

    results = recorded(project, cases, **dict.fromkeys(files, LOOK_UP)).run().results

    assert results["passed"] == 4
    assert {json.dumps(tools) for tools in results["toolsets"]} == {
        json.dumps([{"name": "look_up", "description": "", "parameters": schema}])
    }


@pytest.mark.parametrize(
    ("file", "tool"), [("mcp-fs-tools-list.json", "read_file"), ("mcp-py-tools-list.json", "get_forecast")]
)
def test_real_mcp_servers_tool_lists_load(project, reference, file, tool):
    project.write("cases/a.json", suite(must_answer("a"), tools=str(reference / "real-replies" / file)))

    assert project.run("--agent", "eager").results["cases"][0]["trials"][0]["reply"]["tool_calls"][0]["name"] == tool


@given(order=st.permutations(range(4)))
def test_the_order_of_cases_never_changes_a_verdict(tmp_path_factory, order):
    cases = [must_call("a"), must_call("b"), must_answer("c"), must_answer("d")]
    project = Project(tmp_path_factory.mktemp("order") / "project")

    verdicts = recorded(project, [cases[n] for n in order], a=LOOK_UP, b=ANSWER, c=LOOK_UP, d=ANSWER).run().verdicts

    assert [verdicts[name][0] for name in "abcd"] == ["pass", "missed_call", "over_call", "pass"]
