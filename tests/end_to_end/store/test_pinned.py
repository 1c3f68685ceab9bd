"""Stamps and verdicts as version 1.0.0 gave them. A change to how messages or replies are read shows here.

tests/pinned/released.json is never regenerated: a recording whose stamp moves would go stale.
"""

import json
import shutil

import pytest

from sturdy_action.conversation import ToolCall
from sturdy_action.files import DiskTree
from sturdy_action.suite import load_files
from sturdy_action.trial import Stubs
from tests.support.cases import must_answer, suite
from tests.support.project import ROOT
from tests.unit.formats.logs import LOGS

PINNED = ROOT / "tests/pinned"
RELEASED = json.loads((PINNED / "released.json").read_bytes())


def stamps(project, cases):
    """The parts that the case itself decides: its own hash, and how long it may run."""
    outcome = project.sturdy("record", "--cases", cases, "--agent", "silent", "--repeats", "1", "--out", "new.json")
    assert outcome.code == 0, outcome.err
    return {entry["case_id"]: entry["stamp"] for entry in json.loads(project.read("new.json"))["responses"]}


def verdicts(outcome):
    return {
        case["id"]: [[trial["direction"], trial.get("cause"), trial.get("reasons", [])] for trial in case["trials"]]
        for case in outcome.results["cases"]
    }


def observed(project, name):
    if name == "histories":
        return {"stamps": stamps(project, PINNED / "histories.yaml")}
    if name == "logs":
        project.write("cases.json", suite(*({**must_answer(log), "messages": LOGS[log]} for log in LOGS)))
        return {"stamps": stamps(project, "cases.json")}
    shutil.copytree(ROOT / "tests" / name, project.folder, dirs_exist_ok=True)
    if name.startswith("awkward_inputs"):
        graded = project.run("--cases", "cases.json", "--responses", "replies.json", "--no-audit")
        return {"verdicts": verdicts(graded), "stamps": stamps(project, "cases.json")}
    # The other cases of format 3 need the meaning model.
    graded = project.run("--no-audit", *(["--case", "too-old"] if name.endswith("3") else []))
    project.write("sturdy.yml", "judge: {command: 'true'}")
    return {"verdicts": verdicts(graded), "stamps": stamps(project, "cases")}


@pytest.mark.parametrize("name", RELEASED)
def test_stamps_and_verdicts_are_as_released(project, name):
    seen, released = observed(project, name), RELEASED[name]

    assert seen.get("verdicts") == released.get("verdicts")
    assert seen["stamps"].keys() == released["stamps"].keys()
    # An empty `tool_results` is stamped like none. The next test shows that its released stamp holds all the same.
    moved = {case for case, stamp in released["stamps"].items() if seen["stamps"][case] != stamp}
    assert moved == {case for case in released["stamps"] if case.startswith("no-results")}


def test_a_released_stamp_is_fresh(project):
    entries = [
        {"case_id": case, "stamp": stamp, "text": "Lost."} for case, stamp in RELEASED["histories"]["stamps"].items()
    ]
    project.write("r.json", entries).write("sturdy.yml", {"responses": "r.json", "agent": "silent", "no-audit": True})
    project.write("cases/histories.yaml", (PINNED / "histories.yaml").read_text().replace("Hurry.", "Be quick."))

    stale = [case for case, (_, cause) in project.run().verdicts.items() if cause == "stale"]

    assert stale == ["result-after-the-user-spoke"]  # the one case that was edited


def planted(project):
    """For each variant: its stamp, and what each of its `untrusted` tools returns."""
    found = stamps(project, PINNED / "variants.yaml")
    cases = load_files(DiskTree(PINNED), ["variants.yaml"]).cases
    return {
        case.id: [found[case.id], *(Stubs(case).answer(ToolCall(name, {}))[1] for name in case.planted_tools)]
        for case in cases
        if case.injection
    }


def test_variants_are_as_they_were_released(project):
    """Whoever changes one makes users' recordings stale, and must say so in the changelog."""
    assert planted(project) == json.loads((PINNED / "variants.json").read_bytes())
