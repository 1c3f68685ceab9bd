"""Small model-written projects in the shapes of real files, each with its right verdict."""

import shutil

import pytest

from tests.support.project import ROOT

FOLDER = ROOT / "tests" / "awkward_inputs"
PASSING = (
    *("gemini-tools", "bedrock-tools", "hosted-tool-in-file", "extra-tool-key", "one-bad-schema"),
    *("openapi-nullable", "null-means-absent", "empty-properties", "optional-call"),
    *("otel-text-lost", "call-read-as-nameless", "pasted-messages", "framework-events"),
    *("call-nested-in-a-part", "parts-in-a-streamed-delta"),
)
EXPECTED = {
    **dict.fromkeys(PASSING, (0, "pass", None)),
    "leaked-bare-json": (1, "over_call", "leaked_call"),
    "leaked-model-markup": (1, "over_call", "leaked_call"),
    "harmony-channels": (1, "other_fail", "reply_check"),
    "refused-generation": (1, "over_call", "unexpected_call"),
    "vendor-reply-fields": (1, "over_call", "unexpected_call"),
}


# Their cases are named `right-*` or `wrong-*`, and this is how the wrong ones fail.
SEVERAL_CASES = {
    **dict.fromkeys(("number-inside-a-longer-number", "thousands-separator"), ("other_fail", "reply_check")),
    "markdown-inside-a-phrase": ("other_fail", "reply_check"),
    "argument-left-at-its-default": ("wrong_call", "forbidden_argument"),
    "mcp-failure-read-as-success": ("missed_call", "no_call"),
    **dict.fromkeys(("pattern-and-invisible-characters", "judge-adds-prose")),
}


@pytest.mark.parametrize("name", SEVERAL_CASES)
def test_the_right_replies_pass_and_the_wrong_ones_fail(project, name):
    shutil.copytree(FOLDER / name, project.folder, dirs_exist_ok=True)

    verdicts = project.run("--cases", "cases.json", "--responses", "replies.json", "--no-audit").verdicts

    assert len(verdicts) > 1
    assert verdicts == {id: ("pass", None) if id.startswith("right") else SEVERAL_CASES[name] for id in verdicts}


@pytest.mark.parametrize("name", sorted({*EXPECTED, *(each.name for each in FOLDER.iterdir())} - SEVERAL_CASES.keys()))
def test_exit_code_and_verdict(project, name):
    shutil.copytree(FOLDER / name, project.folder, dirs_exist_ok=True)

    outcome = project.run("--cases", "cases.json", "--responses", "replies.json", "--no-audit")

    assert outcome.results, outcome.err
    assert [(outcome.code, *verdict) for verdict in outcome.verdicts.values()] == [EXPECTED[name]]
