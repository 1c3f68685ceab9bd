"""The recording in examples/smollm2 keeps up with the shipped suite."""

import shutil

from tests.support.project import ROOT


def test_every_shipped_case_has_a_fresh_reply_that_gets_a_verdict(project):
    for folder in ("cases", "examples/smollm2"):
        shutil.copytree(ROOT / folder, project.folder / folder)

    outcome = type(project)(project.folder / "examples/smollm2").run()

    assert outcome.results["errors"] == 0, outcome.out
    assert outcome.results["total"] >= 96
    # Only a reply that a model gave has tokens.
    assert all(case["trials"][0]["reply"]["usage"]["output_tokens"] > 0 for case in outcome.results["cases"])
