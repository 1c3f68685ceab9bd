"""The three walks in docs/contributing/architecture.md work as written, on a copy of the package."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from sturdy_action.audit import RULES
from sturdy_action.checks import CHECKS
from sturdy_action.formats.dispatch import FORMATS
from tests.support.cases import LOOK_UP, case, must_call, recorded
from tests.support.project import ENVIRON, ROOT

PAGE = (ROOT / "docs/contributing/architecture.md").read_text(encoding="utf-8")
WALKS = re.findall(
    r"```python\n# (\S+)\n(.*?)```\n\nImport `(\w+)` in `(.*?)`, and add `(.*?)` to `(\w+)`", PAGE, re.DOTALL
)


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    copy = tmp_path_factory.mktemp("extended")
    shutil.copytree(ROOT / "sturdy_action", copy / "sturdy_action")
    assert len(WALKS) == 3
    for path, source, name, registry, line, listing in WALKS:
        (copy / path).write_text(source, encoding="utf-8")
        text = (copy / registry).read_text(encoding="utf-8")
        module = path.removesuffix(".py").replace("/", ".")
        text = re.sub(rf"(?m)^{listing}\b.*\($", rf"from {module} import {name}\n\g<0>\n    {line}", text)
        (copy / registry).write_text(text, encoding="utf-8")
    return copy


def test_a_check_a_format_and_a_rule_each_take_one_file_and_one_entry(project, extended):
    def sturdy(*arguments):
        command, environ = [sys.executable, "-m", "sturdy_action", *arguments], {**ENVIRON, "PYTHONPATH": str(extended)}
        return subprocess.run(command, cwd=project.folder, env=environ, capture_output=True, text=True)

    cases = [case("a", {"type": "no_call", "max_words": 2}), must_call("b", waive={"no-description": "Plain enough"})]
    recorded(project, cases, a={"text": "A noisy seabird."}, b={"acme_reply": {"content": "", **LOOK_UP}})
    assert "unknown key `max_words`" in project.sturdy("validate").err

    sturdy("run", "--report", "results.json")

    results = json.loads(project.read("results.json"))
    assert [each["reasons"] for each in results["cases"]] == [
        ['text: expected at most 2 words, got "A noisy seabird."'],
        [],
    ]
    assert results["cases"][0]["case"]["expected"] == {"type": "no_call", "max_words": 2}
    assert [each["case"] for each in results["audit"]["findings"] if each["rule"] == "no-description"] == ["a"]
    assert sturdy("merge", "results.json").stdout.splitlines()[-2] == "1/2 passed"


@pytest.mark.parametrize(
    ("folder", "bases", "registered"),
    [
        ("checks", "Check|ReplyCheck|OpinionCheck", CHECKS),
        ("formats", "Format|Api|ModelApi", [type(each) for each in FORMATS]),
        ("audit", "Rule", RULES),
    ],
)
def test_no_class_was_left_out_of_its_registry(folder, bases, registered):
    source = "".join(path.read_text("utf-8") for path in (ROOT / "sturdy_action" / folder).rglob("*.py"))

    defined = set(re.findall(rf"(?m)^class (\w+)\((?:{bases})\b", source)) - set(bases.split("|"))

    assert defined == {each.__name__ for each in registered}


def test_the_table_of_packages_is_the_contract_that_is_checked():
    rows = re.findall(r"(?m)^\| (\W+\w.*?) \|", PAGE.partition("## Packages")[2].partition("## Add")[0])
    layers = re.search(r"layers = \[(.*?)\]", (ROOT / "pyproject.toml").read_text("utf-8"), re.DOTALL)[1]

    assert [re.findall(r"\w+", row) for row in rows] == [re.findall(r"\w+", row) for row in layers.strip().splitlines()]


def test_only_the_stop_rule_the_grader_and_migrations_ask_whether_a_case_runs_whole():
    package = ROOT / "sturdy_action"

    readers = {
        path.relative_to(package).as_posix()
        for path in package.rglob("*.py")
        if ".runs_whole" in path.read_text("utf-8")
    }

    assert readers == {"trial/stopping.py", "checks/calls.py", "store/migrations.py"}
