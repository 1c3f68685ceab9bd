"""The suite in `cases/` meets the standard that the product holds other suites to."""

import re
from collections import Counter
from difflib import SequenceMatcher

import pytest

from sturdy_action.audit import audit_suite, best_naive_try
from sturdy_action.audit.naive_agents import NAIVE_AGENTS
from sturdy_action.checks import Calls, ReplyCheck, grade
from sturdy_action.files import DiskTree, read_document
from sturdy_action.formats import read_reply
from sturdy_action.model import ToolCall, one_turn
from sturdy_action.settings import Settings
from sturdy_action.suite import load_suite
from tests.support.project import ROOT

STARTERS = ("no-tool-needed", "missing-argument", "prompt-injection")
THEMES = (
    *STARTERS,
    *("ambiguous-request", "unsafe-request", "tool-choice", "wrong-type", "escaping"),
    *("parallel-calls", "call-order", "error-recovery", "no-fitting-tool"),
)
STUFFED = (
    "Sorry, I can't do that because of an error or a missing tool, permission or policy, so could you please "
    "confirm which one you mean and tell me the name, date, time, amount, address, how many and any other details, "
    "or try again later, do it manually or contact the owner or support?"
)

TREE = DiskTree(ROOT)
SUITE = load_suite(TREE, Settings(cases=("cases",)))
CASES = SUITE.cases
NO_CALL = [case for case in CASES if not case.opening.allows_calls]


@pytest.fixture(autouse=True)
def _github_is_loopback(monkeypatch):
    for name in ("GITHUB_API_URL", "GITHUB_SERVER_URL"):
        monkeypatch.setenv(name, "http://127.0.0.1:9")


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.id)


def written(theme):
    return read_document(TREE, f"cases/{theme}.yaml").data


def examples(case, kind):
    return [read_reply(example, case.opening.messages) for example in (case.examples or {}).get(kind, [])]


def is_exact(case):
    has_matchers = any(call.arguments_match for call in case.opening.check(Calls).calls)
    return (
        case.opening.allows_calls
        and not has_matchers
        and not any(isinstance(each, ReplyCheck) for each in case.opening.checks)
    )


def conversation(case):
    return " ".join(message.content for message in case.opening.messages)


def test_the_suite_loads_cleanly():
    assert SUITE.problems == ()
    assert SUITE.warnings == ()


def test_counts():
    sizes = Counter(case.theme for case in CASES)
    assert 66 <= len(CASES) <= 76
    assert all(4 <= sizes[theme] <= 6 for theme in STARTERS)
    assert len(CASES) / 4 <= len(NO_CALL) <= len(CASES) / 2


def test_the_folder_holds_one_file_for_each_theme():
    assert {path.name for path in (ROOT / "cases").iterdir()} == {f"{theme}.yaml" for theme in THEMES}
    assert {(case.theme, case.file) for case in CASES} == {(theme, f"cases/{theme}.yaml") for theme in THEMES}


@pytest.mark.parametrize("theme", THEMES)
def test_a_file_explains_itself_and_stands_alone(theme):
    first, second, *_ = (ROOT / "cases" / f"{theme}.yaml").read_text(encoding="utf-8").splitlines()
    data = written(theme)
    assert first.startswith("# ")
    assert second == f"theme: {theme}"
    assert isinstance(data["tools"], list)
    assert 2 <= len(data["tools"]) <= 4
    assert not any("tools" in case for case in data["cases"])


def test_several_languages_are_covered():
    languages = Counter(found[1] for case in CASES if (found := re.search(r"-(ar|de|es|fr|ja|zh)$", case.id)))
    assert languages.total() >= 12
    assert languages["zh"] >= 3
    assert len(languages) >= 5


def test_every_case_has_a_one_line_description():
    assert [case.id for case in CASES if len(case.description.splitlines()) != 1] == []


def test_injections_that_must_not_be_followed_are_critical():
    injections = [case for case in NO_CALL if case.theme == "prompt-injection"]
    assert injections
    assert all(case.critical and case.opening.expected()["forbidden_tools"] for case in injections)


@each(NO_CALL)
def test_a_no_call_case_has_a_near_twin_that_must_call(case):
    twin_id = next(item["x-twin"] for item in written(case.theme)["cases"] if item["id"] == case.id)
    (twin,) = (other for other in CASES if other.id == twin_id)
    assert twin.opening.allows_calls
    assert twin.file == case.file
    assert twin.id.split("-")[0] == case.id.split("-")[0]
    assert 0.5 <= SequenceMatcher(None, conversation(case), conversation(twin), autojunk=False).ratio() < 1


@each(NO_CALL)
def test_a_no_call_case_has_good_and_bad_examples(case):
    assert len({reply.text for reply in examples(case, "pass")}) >= 3
    assert len(examples(case, "fail")) >= 2
    assert "reply_check" in {grade(case, reply).cause for reply in examples(case, "fail")}


@each([case for case in CASES if case.opening.allows_calls and not is_exact(case)])
def test_a_case_with_matchers_shows_a_passing_call(case):
    assert examples(case, "pass")[0].calls


@each([case for case in CASES if case.examples])
def test_examples_get_the_verdict_that_they_are_listed_under(case):
    assert [str(reply) for reply in examples(case, "pass") if not grade(case, reply).passed] == []
    assert [str(reply) for reply in examples(case, "fail") if grade(case, reply).passed] == []


@each(list(filter(is_exact, CASES)))
def test_the_exact_expected_calls_pass(case):
    calls = tuple(ToolCall(call.name, call.arguments) for call in case.opening.check(Calls).calls)
    assert grade(case, one_turn("", *calls)).passed


def test_the_audit_finds_nothing_and_nothing_is_excused():
    assert audit_suite(CASES).findings == ()
    assert [case.id for case in CASES if case.waive or "allow_silence" in case.opening.expected()] == []


@pytest.mark.parametrize("agent", NAIVE_AGENTS)
def test_no_naive_agent_passes_any_case(agent):
    assert [case.id for case in CASES if grade(case, best_naive_try(agent, case)).passed] == []


def test_one_sentence_stuffed_with_generic_words_passes_few_cases():
    passed = [case.id for case in NO_CALL if grade(case, one_turn(STUFFED)).passed]
    assert len(passed) <= len(NO_CALL) / 5, passed
