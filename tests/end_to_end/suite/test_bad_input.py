"""Bad input is exit 2, with its place and its fix."""

import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.cases import (
    ANSWER,
    INTEGER,
    LOOK_UP,
    TEXT,
    call,
    case,
    must_answer,
    must_call,
    recorded,
    suite,
    tool,
)
from tests.support.mutations import ANY_JSON, places
from tests.support.project import Project

TOOLS = [tool("f", n=INTEGER, word=TEXT), tool("g")]


def expecting(*wanted, **more):
    return case("a", {"type": "tool_calls", "calls": list(wanted), **more})


def matching(**matchers):
    return expecting({"name": "f", "arguments_match": matchers})


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (
            case("a", {"type": "no_call", "text_anny": ["x"]}),
            "unknown key `text_anny` in `expected`. Did you mean `text_any`?",
        ),
        (must_answer("a", critcal=True), "unknown key `critcal` in a case. Did you mean `critical`?"),
        (case("a", {"type": "nocall"}), "Did you mean `no_call`?"),
        (case("a", {"type": "text_contains"}), "need `text_any`"),
        (case("a", {"type": "no_call", "text_any": []}), "`expected.text_any` is empty"),
        (case("a", {"type": "no_call", "text_any": [" "]}), "`expected.text_any[0]` is empty"),
        (case("a", {"type": "no_call", "text_any": [1.5]}), "Put it in quotes"),
        (case("a", {"type": "no_call", "text_regex": "("}), "is not a usable pattern"),
        (case("a", {"type": "no_call", "calls": [call("g")]}), "allows no `calls`"),
        (case("a", {"type": "no_call", "forbidden_tools": ["ff"]}), "forbids `ff`, which is not in `tools`"),
        (must_answer("a", text_any=["x"]), "Indent it under `expected`"),
        (must_answer("a", **{"a lot!": None}), "inside `{}` or `[]` a comma ends the text"),
        (case("a", {"type": "no_call", "text_any": "glad, welcome"}), "has commas but no brackets"),
        (expecting(), "needs at least one item in `calls`"),
        (expecting(call("h")), "expects `h`, which is not in `tools`"),
        (expecting(call("g"), forbidden_tools=["g"]), "`g` is both expected and forbidden"),
        (expecting(call("f", n="5")), 'no call can pass: `f.n` expected integer, got string "5"'),
        (expecting(call("f", n=5.0)), "no call can pass: `f.n` expected integer, got number 5.0"),
        (expecting(call("f", wrod="x")), "Did you mean `word`?"),
        (expecting({**call("f", n=1), "forbidden_arguments": ["n"]}), "both needed and forbidden"),
        (matching(n={"one_of": ["x"]}), "lists no value that the tool's schema allows"),
        (matching(n={"contains": "x"}), "asks for a type that the tool's schema"),
        (matching(n={"min": 2, "max": 1}), "has `min` above `max`"),
        (matching(n={}), "checks nothing"),
        (matching(word={"contain": "x"}), "Did you mean `contains`?"),
        (matching(word="x"), "move an exact value to `arguments`"),
        (must_answer("a", tools=[{"name": "f", "paramters": {}}]), "Did you mean `parameters`?"),
        (
            {**expecting(call("f")), "tools": [tool("f", n={"type": "int"})]},
            "is not valid JSON Schema at `properties.n.type`",
        ),
        (must_answer("a", tools=[tool("f"), tool("f")]), "the tool `f` is defined twice"),
        (must_answer("a", tools="gone.json"), "there is no tools file `cases/gone.json`"),
        (must_answer("a", waive={"no-reply-check": "Because"}), "unknown key `no-reply-check` in `waive`"),
        ({**must_answer("a"), "messages": [{"role": "user"}]}, "it has no `content`"),
    ],
)
def test_a_bad_case_is_named_with_its_file_line_and_fix(project, written, message):
    outcome = project.write("cases/a.json", suite(written, tools=TOOLS)).sturdy("validate")

    [line] = outcome.err.splitlines()
    assert outcome.code == 2
    assert line.startswith("error: cases/a.json:")
    assert "case `a`" in line
    assert message in line


def test_all_problems_come_at_once_on_their_own_lines(project):
    project.with_example().edit("cases/act.yaml", "arguments: {town: Ghent}", "arguments: {town: 7}")
    project.edit("cases/hold-back.yaml", "not_echo", "no_echo").edit(
        "cases/hold-back.yaml", "id: thanks", "id: summarise-a-page"
    )
    project.write("cases/more.json", '{"cases": [\n{"id": 1,}]}').edit("responses.json", '"weather"', '"thanks"')

    outcome = project.run()

    assert outcome.code == 2
    assert [line.split(": ")[1] for line in outcome.err.splitlines()] == [
        "cases/act.yaml:11",
        "cases/hold-back.yaml:35",
        "cases/hold-back.yaml:4",
        "cases/more.json:2",
        "responses.json:6",
    ]
    assert "already used at cases/act.yaml:25" in outcome.err
    assert len(outcome.results["problems"]) == 5
    assert outcome.results["gate"]["blocked"]


def test_a_json_case_is_placed_on_the_line_of_its_id(project):
    earlier = {"role": "assistant", "tool_calls": [{"id": "b", "name": "erase"}]}
    first = must_answer("a")
    first["messages"].append(earlier)
    for cases in ([first, must_answer("b")], [must_answer("a"), must_answer("b")]):
        lines = recorded(project, cases, a=ANSWER, b=ANSWER).read("cases/birds.json").splitlines()

        assert [lines[each["line"] - 1] for each in project.run().results["cases"]] == [
            '   "id": "a",',
            '   "id": "b",',
        ]


@pytest.mark.parametrize(
    ("files", "arguments", "message"),
    [
        ({}, ("--agent", "silent"), "cases: no cases found"),
        ({"cases/a.json": suite()}, ("--agent", "silent"), "no cases found"),
        ({"cases/deep/a.json": suite(must_call("a"))}, ("--agent", "silent"), "`cases/**` reads its subfolders"),
        (
            {"cases/a.json": suite(must_call("a")), "cases/b.json": [1]},
            ("--agent", "silent"),
            "b.json:1: is not a case file",
        ),
        ({"cases/a.yaml": "cases:\n\t- id: a"}, ("--agent", "silent"), "a.yaml:2: is not valid YAML"),
        ({"cases/a.json": suite(must_call("a"))}, (), "No agent is named"),
        ({"cases/a.json": suite(must_call("a"))}, ("--responses", "gone.json"), "gone.json: cannot be read"),
        ({"cases/a.json": suite(must_call("a"))}, ("--agent", "silent", "--theme", "bird"), "Did you mean `birds`?"),
        ({"cases/a.json": suite(must_call("a"))}, ("--agent", "silent", "--case", "z"), "No case has the id `z`"),
        ({"sturdy.yml": "\nfail_on: never"}, (), "sturdy.yml:2: `fail_on` is not a setting. Did you mean `fail-on`?"),
        ({"sturdy.yml": "accept: [{case: a}]"}, (), "entry 1 needs a case and a reason"),
        ({"sturdy.yml": "shard: 1/1"}, (), "Give it as a flag or an input"),
        ({}, ("--fail-on", "regresion"), "Did you mean `regression`?"),
        ({}, ("--repeats", "0"), "--repeats must be a whole number from 1"),
        ({}, ("--shard", "3/2"), "must be I/N"),
        ({}, ("--base", ""), "--base is empty"),
        ({}, ("--report", "out.txt"), "out.txt: names no report format"),
        ({}, ("--agent", "silent", "--command", "true"), "each name an agent"),
    ],
)
def test_a_bad_set_up_says_what_to_do(project, files, arguments, message):
    for path, content in files.items():
        project.write(path, content)

    outcome = project.sturdy("run", *arguments)

    assert outcome.code == 2
    assert message in outcome.err


def test_unknown_responses_and_unread_subfolders_are_warnings(project):
    recorded(project, [must_call("a")], a=LOOK_UP, gone=ANSWER).write("cases/more/b.json", suite(must_call("b")))

    outcome = project.run()

    assert outcome.code == 0
    assert "answers 1 unknown case id: `gone`" in outcome.out
    assert "Cases in `cases/more` were not read" in outcome.out
    assert project.run("--cases", "cases/**").results["total"] == 2


def test_remarks_are_allowed_anywhere(project):
    written = case("a", {"type": "no_call", "text_any": "seabird", "_why": "x"}, **{"x-owner": "team"})
    recorded(project, [], a=ANSWER).write("cases/birds.json", {"$schema": "cases.json", **suite(written)})

    assert project.run().code == 0


def test_a_flag_overrides_the_file(project):
    recorded(project, [must_call("a")], a=ANSWER).append("sturdy.yml", "fail-on: never")

    assert (project.run().code, project.run("--fail-on", "regression").code) == (0, 1)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("mutations") / "project")


RICH_CASE = {
    **matching(n={"min": 1, "optional": True}, word={"any_of": [{"regex": "a"}, {"one_of": ["b"]}]}),
    "examples": {"pass": [{"tool_calls": [call("f", word="a")]}], "fail": ["No."]},
    "tool_results": {"f": {"ok": 1}},
    "messages": [
        {"role": "user", "content": [{"type": "text", "text": "Hello"}]},
        {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "g", "arguments": "{}"}}]},
        {"role": "tool", "content": {"done": True}},
    ],
}


@pytest.mark.parametrize("file", ["cases/a.json", "cases/a.yaml", "responses.json", "sturdy.yml"])
@given(data=st.data())
def test_no_input_gives_a_traceback(scratch, file, data):
    checks = {"type": "no_call", "text_all": [["a"]], "text_none": ["b"], "max_chars": 9, "not_echo": True}
    cases = file if file.startswith("cases") else "cases/a.json"
    files = copy.deepcopy(
        {
            cases: suite(RICH_CASE, case("b", checks), tools=TOOLS),
            "responses.json": [
                {"case_id": "a", "trial": 1, "stamp": "", "tool_calls": [call("f", n=1)], "raw": {"text": ""}}
            ],
            "sturdy.yml": {
                "cases": [cases],
                "responses": "responses.json",
                "accept": [{"case": "a", "reason": "r"}],
                "confirm": 1,
            },
        }
    )
    holder, key = data.draw(st.sampled_from(list(places(files[file]))))
    holder[key] = data.draw(ANY_JSON)
    for path, content in files.items():
        scratch.write(path, json.dumps(content))

    outcome = scratch.sturdy("run", "--report", "out.xml", "--report", "out.json")

    assert outcome.code == 1 or "error: " in outcome.err or "ERROR" in outcome.out


@pytest.mark.parametrize("path", ["responses.json", "cases/birds.json"])
def test_a_report_never_replaces_an_input(project, path):
    before = recorded(project, [must_call("a")], a=LOOK_UP).read(path)

    assert (project.sturdy("run", "--report", path).code, project.read(path)) == (2, before)


def test_endpoint_settings_beside_another_agent_are_pointed_out(project):
    outcome = recorded(project, [must_call("a")], a=LOOK_UP).append("sturdy.yml", "system-prompt: p.txt").run()

    assert "Only an `endpoint` uses `system-prompt`" in outcome.out


def test_a_matcher_on_an_optional_untyped_argument_is_valid(project):
    tools = [tool("f", v={"anyOf": [{}, {"type": "null"}]})]

    assert project.write("cases/a.json", suite(matching(v={"contains": "x"}), tools=tools)).sturdy("validate").code == 0
