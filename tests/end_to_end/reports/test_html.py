"""The HTML report as a file. tests/real/test_html_report.py opens it in a browser."""

import json
import re

import pytest

from sturdy_action.core import limits
from tests.support.cases import ANSWER, case, must_answer, recorded
from tests.support.project import ROOT, Project


def data_in(page):
    return json.loads(re.search(r'(?s)<script type="application/json" id="data">(.*?)</script>', page)[1])


def test_the_action_always_writes_it(runner):
    runner.project.make_eager()
    step = runner.pull_request().run({"cases": "cases", "case": "*"})

    page = (runner.workspace / step.outputs["html"]).read_text("utf-8")
    assert step.outputs["html"] == "sturdy-report/report.html"
    assert "<title>Blocked: 2 regressions against main</title>" in page
    assert (data_in(page)["command"], len(data_in(page)["cases"])) == ("sturdy run --cases cases", 6)


def test_a_run_that_fails_replaces_an_earlier_page(example):
    example.run("--report=r.html")

    outcome = example.write("responses.json", "<b>").run("--report=r.html")

    assert (outcome.code, "<title>No verdict: could not be checked</title>" in example.read("r.html")) == (2, True)
    assert "responses.json:1" in example.read("r.html")


def test_it_never_replaces_a_watched_file(example):
    outcome = example.write("prompt.html", "<p>Be kind").run("--watch=prompt.html", "--report=prompt.html")

    assert (outcome.code, example.read("prompt.html")) == (2, "<p>Be kind")


def test_text_is_masked_made_printable_and_capped(project):
    text = f"A seabird \x1b[31m\u202e hunter2-Xy9-pL0-qq71 {'x' * limits.SHOWN_CHARS}"
    recorded(project, [must_answer("a")], a={"text": text}).run("--report=r.html", SHOP_TOKEN="hunter2-Xy9-pL0-qq71")

    shown = max(data_in(project.read("r.html"))["texts"], key=len)

    assert (shown[:18], len(shown), shown[-1]) == ("A seabird \ufffd *** xx", limits.SHOWN_CHARS, "…")


def test_a_text_that_recurs_is_stored_once(project):
    recorded(project, [must_answer(name) for name in "ab"], a=[ANSWER] * 5, b=[ANSWER] * 5).run("--report=r.html")

    assert project.read("r.html").count("A seabird.") == 1


@pytest.mark.parametrize("number", [1, 2, 3, 4, 5])
def test_a_results_file_of_any_format_gives_a_page(number, tmp_path):
    stored = Project(ROOT / f"tests/stored/format-{number}")

    stored.sturdy("merge", "results.json", "--report", tmp_path / "r.html")

    data = data_in((tmp_path / "r.html").read_text("utf-8"))
    ids = {each["id"] for each in json.loads(stored.read("results.json"))["cases"]}
    assert {data["texts"][each[0]] for each in data["cases"]} >= ids


def test_a_baseline_of_verdicts_alone_gives_a_page(example):
    example.write("known.json", {"known_fails": {"weather": "wrong_call", "gone": "over_call"}})

    example.run("--baseline=known.json", "--report=r.html")

    assert "Only the verdict was stored." in data_in(example.read("r.html"))["texts"]


def test_a_pattern_that_times_out_is_that_cases_error_and_the_page_is_still_written(project):
    slow = case("a", {"type": "outcome", "text_any": ["seabird"]}, failed_when="^(a|aa)+$")
    turns = [{"tool_calls": [{"name": "erase", "arguments": {}, "result": "a" * 80 + "b"}]}, ANSWER]

    outcome = recorded(project, [slow], a={"turns": turns}).run("--report=r.html")

    assert outcome.verdicts == {"a": ("error", "pattern_timeout")}
    assert "1 of 1 case could not be run" in project.read("r.html")
