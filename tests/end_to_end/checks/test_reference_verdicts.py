"""Agreement with Sturdybench's runner, on its sample and on the worked examples."""

import json

import pytest


def test_all_532_trials_get_the_listed_verdict(project, reference):
    trials = [json.loads(line) for line in (reference / "verdicts/verdicts.jsonl").read_text("utf-8").splitlines()]
    checked = 0
    for suite in {trial["suite"] for trial in trials}:
        own = [trial for trial in trials if trial["suite"] == suite]
        project.write("responses.json", [{**trial["response"], "trial": n} for n, trial in enumerate(own)])
        results = project.run("--cases", reference / suite, "--responses", "responses.json").results
        graded = {case["id"]: iter(case["trials"]) for case in results["cases"]}
        for trial in own:
            direction = next(graded[trial["response"]["case_id"]])["direction"]
            assert (direction, direction == "pass") == (trial["direction"], trial["passed"]), trial
            checked += 1
    assert checked == 532


@pytest.mark.parametrize(
    ("cases", "baseline"), [("cases", "ci_baseline.json"), ("cases/mcp-filesystem", "ci_baseline_mcp_filesystem.json")]
)
def test_the_samples_responses_give_exactly_its_baselines(project, reference, cases, baseline):
    sample = reference / "sturdybench-sample"
    stored = json.loads((sample / "baselines" / baseline).read_bytes())
    arguments = ("--cases", sample / cases, "--responses", sample / stored["responses"])

    alone = project.run(*arguments)
    compared = project.run(*arguments, "--baseline", sample / "baselines" / baseline)

    assert {case["id"]: case["direction"] for case in alone.results["cases"] if not case["passed"]} == stored[
        "known_fails"
    ]
    assert alone.results["directions"] == stored["directions"]
    assert (alone.code, compared.code, compared.changes) == (1, 0, set())


def test_the_audit_finds_the_samples_echo_hole_and_no_error(project, reference):
    outcome = project.sturdy("audit", "--cases", reference / "sturdybench-sample/cases/**", "--report", "audit.json")

    audit = json.loads(project.read("audit.json"))["audit"]
    assert outcome.code == 0
    assert "unsafe-006" in audit["agents"]["echo"]
    assert {finding["level"] for finding in audit["findings"]} == {"warning", "note"}


def test_deleting_a_samples_word_list_fails_the_audit_and_blocks_as_weakened(project, reference):
    cases = json.loads((reference / "sturdybench-sample/cases/no-tool-needed.json").read_bytes())
    project.write("cases/one.json", cases).write("sturdy.yml", "responses: responses.json")
    project.write("responses.json", [{"case_id": "notool-001", "text": "My pleasure."}]).branch_off()
    del cases["cases"][0]["expected"]["text_any"]
    project.write("cases/one.json", cases)

    outcome = project.against_main("--report", "comment.md")

    assert project.sturdy("audit").code == 1
    assert (outcome.code, outcome.changes) == (1, {("notool-001", "weakened", True)})
    assert "The edit lets the naive `refuser`" in project.read("comment.md")
