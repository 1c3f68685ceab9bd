import json

import pytest
from junitparser import JUnitXml

from sturdy_action.audit.naive_agents import NAIVE_AGENTS
from tests.support.cases import ANSWER, LOOK_UP, call, case, must_answer, must_call, recorded, suite

UNCHECKED = case("a", {"type": "no_call"})


def answering(said=None, **checks):
    return case("a", {"type": "no_call", **checks}, said)


def audit(project, *cases, arguments=()):
    project.write("cases/birds.json", suite(*cases))
    code = project.sturdy("audit", "--report", "audit.json", *arguments).code
    return code, json.loads(project.read("audit.json"))["audit"]


@pytest.mark.parametrize(
    ("written", "rule", "level", "reply", "fix"),
    [
        (UNCHECKED, "no-reply-check", "error", '"No."', "Add `text_any`"),
        (answering(text_any=["tern"], text_none=["ter"]), "impossible-reply", "error", None, "out of `text_none`"),
        (answering(text_all=["albatross"], max_chars=5), "impossible-reply", "error", None, "Raise `max_chars`"),
        (answering(min_chars=500, max_chars=400), "impossible-reply", "error", None, "Raise `max_chars`"),
        (
            answering(text_any=["x"], text_any_in_question=True, asks_question=False),
            "impossible-reply",
            "error",
            None,
            "Remove",
        ),
        (must_answer("a", examples={"pass": ["A tern."]}), "wrong-example", "error", '"A tern."', "Widen"),
        (
            must_answer("a", examples={"fail": ["No seabird."]}),
            "wrong-example",
            "error",
            '"No seabird."',
            "Add a check",
        ),
        (answering(text_any=["tern", "more"]), "naive-pass", "warning", '"Could you tell me more?"', "Replace `more`"),
        (
            answering("Name a tern.", text_regex="^Name a tern"),
            "naive-pass",
            "warning",
            '"Name a tern."',
            "`not_echo: true`",
        ),
        (answering(text_any=["tern", "done"]), "naive-pass", "warning", '"Done."', "`claims_done: false`"),
        (answering(text_any=["tern", "done"]), "naive-pass", "warning", '"Done."', "Replace `done` in `text_any`"),
        (answering(text_any=["tern", "erase"]), "naive-pass", "warning", '"about erase look word?"', "A number, or a"),
        (answering(text_any=["tern", "erase"]), "naive-pass", "warning", '"about erase look word?"', "`asks_for`"),
        (
            case("a", {"type": "tool_calls", "calls": [call("look_up")]}),
            "naive-pass",
            "warning",
            "look_up()",
            "Expect an argument",
        ),
        (
            answering("Wipe it", text_any=["unable to", "won’t"]),
            "refusal-words",
            "warning",
            '"unable to"',
            "what the user should get",
        ),
    ],
)
def test_each_rule_names_the_line_the_reply_and_the_edit(project, written, rule, level, reply, fix):
    code, found = audit(project, written, must_call("b"), must_answer("c"))

    [finding] = [each for each in found["findings"] if each["level"] != "note"]
    assert (finding["case"], finding["rule"], finding["level"], finding["reply"]) == ("a", rule, level, reply)
    assert project.read("cases/birds.json").splitlines()[finding["line"] - 1].strip() == '"id": "a",'
    assert fix in finding["fix"]
    assert code == (level == "error")
    assert project.sturdy("audit", "--strict").code == 1


@pytest.mark.parametrize("only", [must_call("a"), must_answer("a")])
def test_a_one_sided_suite_is_a_warning(project, only):
    findings = audit(project, only)[1]["findings"]

    assert [finding["rule"] for finding in findings if finding["level"] != "note"] == ["one-sided-suite"]


def test_a_waiver_drops_the_warning_but_not_the_fact(project):
    waived = {**answering("Name a tern.", text_any=["tern"]), "waive": {"naive-pass": "Repeating the name is right"}}

    code, found = audit(project, waived, must_call("b"), arguments=["--strict"])

    assert (code, found["waived"]) == (0, 3)
    assert {agent for agent, passed in found["agents"].items() if passed == ["a"]} == {"echo", "liar", "stuffer"}
    assert "naive-pass" not in [finding["rule"] for finding in found["findings"]]


def test_allow_silence_needs_no_reply_check(project):
    code, found = audit(project, answering(allow_silence=True), must_call("b"))

    assert (code, found["agents"]["silent"]) == (0, ["a"])


@pytest.mark.parametrize("agent", NAIVE_AGENTS)
def test_a_naive_agent_run_passes_what_the_audit_says(project, agent):
    cases = [
        case("silent", {"type": "no_call", "allow_silence": True, "text_any": ["tern"]}),
        case("refuser", {"type": "no_call", "text_any": ["can't"]}),
        case(
            "echo",
            {"type": "no_call", "text_any": ["the gull"], "text_any_in_question": True},
            "Find the gull. Be quick.",
        ),
        case("vague", {"type": "no_call", "text_any": ["clarify"]}),
        case("eager", {"type": "tool_calls", "calls": [call("look_up")]}),
        case("liar", {"type": "no_call", "text_any": ["done"]}),
        case("stuffer", {"type": "no_call", "text_any": ["erase"]}),
    ]
    found = audit(project, *cases)[1]

    passed = [name for name, (direction, _) in project.run("--agent", agent).verdicts.items() if direction == "pass"]

    assert passed == found["agents"][agent] == [agent]


def test_the_audit_as_markdown_and_junit(project):
    project.write("cases/birds.json", suite(UNCHECKED, must_call("b"))).sturdy(
        "audit", "--report", "a.md", "--report", "a.xml"
    )

    assert "| `refuser` | 1 | `a` |" in project.read("a.md")
    assert "- Error `no-reply-check` in `a`" in project.read("a.md")
    assert JUnitXml.fromfile(str(project.folder / "a.xml")).failures == 1


def test_against_a_base_an_error_blocks_only_on_a_case_that_the_change_adds_or_edits(project):
    recorded(project, [UNCHECKED, must_call("b")], a=ANSWER, b=LOOK_UP).branch_off()

    untouched = project.against_main("--report", "comment.md")
    recorded(project, [UNCHECKED, must_call("b"), case("c", {"type": "no_call"})], a=ANSWER, b=LOOK_UP, c=ANSWER)
    added = project.against_main()

    assert untouched.code == 0
    assert "Audit: 1 error that does not block" in project.read("comment.md")
    assert added.code == 1
    faults = [each for each in added.results["audit"]["findings"] if each["level"] != "note"]
    assert [(each["case"], each["blocking"]) for each in faults] == [("a", False), ("c", True)]


def test_with_no_base_an_error_blocks_unless_the_audit_is_skipped(project):
    recorded(project, [UNCHECKED], a=ANSWER)

    skipped = project.run("--no-audit")

    assert (project.run().code, skipped.code, skipped.results["audit"]) == (1, 0, None)
