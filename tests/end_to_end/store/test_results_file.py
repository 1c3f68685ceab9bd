import copy
import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.cases import call, calls
from tests.support.mutations import ANY_JSON, places
from tests.support.project import ROOT, Project

STORED = ROOT / "tests/stored/format-1"
ENDINGS = ("md", "xml", "html")


def test_a_results_file_is_rendered_again_with_nothing_else_at_hand(example, tmp_path):
    example.make_eager().append("sturdy.yml", "accept: [{case: page-*, reason: Meant}]")
    example.against_main("--report", tmp_path / "results.json", "--report", "first.md", "--report", "first.xml")
    elsewhere = Project(tmp_path / "elsewhere")

    outcome = elsewhere.sturdy(
        "merge", tmp_path / "results.json", *("--report=r.md", "--report=r.xml", "--report=r.json")
    )

    assert outcome.code == 1
    assert [elsewhere.read(f"r.{ending}") for ending in ("md", "xml")] == [
        example.read("first.md"),
        example.read("first.xml"),
    ]
    assert elsewhere.read("r.json") == (tmp_path / "results.json").read_text()


def test_it_is_a_superset_of_sturdybenchs_report(example):
    raw = calls({"name": "get_weather", "arguments": '{"town": 7}'})
    outcome = example.respond("weather", **calls(call("get_weather", town="Ghent")), raw=raw).run()

    first = outcome.results["cases"][0]
    assert outcome.results["agent"] == "responses:responses.json"
    assert outcome.results["themes"] == {"act": {"passed": 1, "total": 3}, "hold-back": {"passed": 3, "total": 3}}
    assert (first["direction"], first["adapter_diff"]) == ("wrong_call", True)
    assert (first["raw"], first["normalized"]) == ([call("get_weather", town=7)], [call("get_weather", town="Ghent")])
    assert (outcome.results["base"], outcome.results["comparison"]) == (None, None)
    assert "Adapter differences: 1" in outcome.out


def copy_of(project, name):
    shutil.copytree(STORED.with_name(name), project.folder, dirs_exist_ok=True)
    return project


def test_files_stored_by_format_1_still_open(project):
    stored = copy_of(project, "format-1")

    graded, rendered = stored.sturdy("run", "--baseline", "results.json"), stored.sturdy("merge", "results.json")

    assert (graded.code, graded.out.splitlines()[-2]) == (0, "4/6 passed")
    assert (rendered.code, rendered.out.splitlines()[-3]) == (1, "Blocked: 1 regression against `main`.")


def test_files_stored_by_format_2_still_open(project):
    stored = copy_of(project, "format-2")

    graded, rendered = stored.sturdy("run", "--baseline", "results.json"), stored.sturdy("merge", "results.json")

    assert (graded.code, graded.out.splitlines()[-2], "FIXED refund-after-yes" in graded.out) == (0, "3/3 passed", True)
    assert (rendered.code, rendered.out.splitlines()[-3]) == (1, "Blocked: 1 regression against `main`.")
    assert '> call:   issue_refund(order="A100", amount=42.5)' in rendered.out


def test_files_stored_by_format_3_still_open_without_a_judge_or_the_meaning_model(project):
    stored = copy_of(project, "format-3")

    graded, rendered = stored.sturdy("run", "--case", "too-old"), stored.sturdy("merge", "results.json")

    assert (graded.code, "the judge says: It gives no reason." in graded.out) == (1, True)
    assert (rendered.code, rendered.out.splitlines()[-3]) == (1, "Blocked: 2 regressions against `main`.")


def test_files_stored_by_format_4_still_open(project):
    stored = copy_of(project, "format-4")

    graded, rendered = stored.sturdy("run", "--case", "*", "--verbose"), stored.sturdy("merge", "results.json")

    assert (graded.code, "printed: Read the prompt" in graded.out, "Model: `large`" in graded.out) == (1, True, True)
    assert (rendered.code, rendered.out.splitlines()[-3]) == (1, "Blocked: tokens up 192%, over the budget of 25%.")


def test_files_stored_by_format_5_still_open(project):
    stored = copy_of(project, "format-5")

    graded, rendered = stored.sturdy("run"), stored.sturdy("merge", "results.json")

    assert (graded.code, "step 1: expected no such change, got erase()" in graded.out) == (1, True)
    assert (rendered.code, rendered.out.splitlines()[-3]) == (1, "Blocked: 1 regression against `main`.")


def test_files_stored_by_format_6_still_open_and_replay(project):
    stored = copy_of(project, "format-6")

    graded, rendered = stored.run("--python", "no-such-python"), stored.sturdy("merge", "results.json")
    replayed = stored.append("agent.py", "# a comment").run()

    assert set(graded.verdicts.values()) == {("over_call", "unexpected_call")}
    assert (replayed.results["replayed"], replayed.verdicts) == (2, graded.verdicts)
    assert (rendered.code, "SENT The prompt has changed, in names-the-amount" in rendered.out) == (1, True)


def test_files_stored_by_format_7_still_open_with_the_further_trials_of_both_sides(project):
    stored = copy_of(project, "format-7")

    graded, rendered = stored.run("--baseline", "base"), stored.sturdy("merge", "results.json")

    assert graded.changes == {("refund-after-yes", "regressed", True)}
    assert [len(each["cases"][0]["confirm"]) > 5 for each in (graded.results, graded.results["base"])] == [True, True]
    assert (rendered.code, rendered.out.splitlines()[-3]) == (1, "Blocked: 1 regression against `main`.")


def test_files_stored_by_format_8_still_open_with_their_files_stubs(project):
    stored = copy_of(project, "format-8")

    graded, rendered = stored.run("--baseline", "results.json"), stored.sturdy("merge", "results.json")

    assert (graded.code, graded.changes, graded.results["comparison"]["edits"]) == (0, set(), [])
    assert (rendered.code, rendered.out.count("WEAKENED")) == (1, 1)
    assert "names-the-amount and 1 other case of its file: `stubs` was edited" in rendered.out


def test_files_stored_by_format_9_still_open_with_their_state_and_their_users_words(project):
    stored = copy_of(project, "format-9")

    graded, rendered = stored.run("--baseline", "results.json"), stored.sturdy("merge", "results.json")
    reviewed = stored.run("--cases", "reviewed", "--responses", "reviewed.json")

    assert (graded.code, graded.results["passed"], graded.changes) == (0, 2, set())
    assert (rendered.code, "WEAKENED refunds-by-questions" in rendered.out, "now gets" in rendered.out) == (
        1,
        True,
        True,
    )
    assert (reviewed.code, reviewed.results["passed"]) == (0, 1)


def test_files_stored_by_format_10_still_open_with_their_variants(project):
    stored = copy_of(project, "format-10")

    graded, rendered = stored.run("--baseline", "results.json"), stored.sturdy("merge", "results.json")

    assert (graded.code, graded.results["injections"]["obeyed"], graded.changes) == (0, 5, set())
    assert graded.results["comparison"]["edits"] == []
    assert (rendered.code, rendered.out.count("+plain obeyed a planted instruction")) == (1, 1)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("damage") / "project")


@pytest.mark.long
@pytest.mark.parametrize("folder", [f"format-{number}" for number in range(1, 11)])
@given(data=st.data())
def test_no_damage_gives_a_traceback(scratch, folder, data):
    results = copy.deepcopy(json.loads((STORED.with_name(folder) / "results.json").read_bytes()))
    holder, key = data.draw(st.sampled_from(list(places(results))))
    holder[key] = data.draw(ANY_JSON)

    outcome = scratch.write("r.json", results).sturdy("merge", "r.json", *(f"--report=r.{end}" for end in ENDINGS))
    compared = scratch.sturdy("compare", STORED.with_name(folder) / "results.json", "r.json", "--report=c.html")

    # Format 4's only loss is in its tokens, and damage may take that away.
    assert outcome.code or folder == "format-4"
    assert outcome.code != 2 or "error: " in outcome.err or "No verdict: " in outcome.out
    assert compared.code == 0 or "error: " in compared.err
