import re

import pytest

from tests.support.github import FakeGitHub
from tests.support.project import ROOT
from tests.support.runner import Runner

from .browser import launched, opened
from .tutorial import reader_in

pytestmark = [pytest.mark.real, pytest.mark.every_core]


@pytest.fixture
def reader(source, tmp_path):
    with reader_in(tmp_path, source.folder) as started:
        yield started


def test_the_tutorial_alone_leads_to_a_free_change_a_blocked_one_its_cause_and_the_fix(reader, tmp_path):
    assert list(reader.steps) == list("12345678")

    assert [reader.follow(step) for step in range(1, 8)] == [[], [], [], [], [], [2, 1], []]

    with launched("chromium") as browser, opened(browser, reader.project.folder / "report.html") as page:
        shown = page.inner_text("main")
        on_base, here = page.locator(".differs").first.locator("> div").all_inner_texts()
        assert 'issue_refund(order="A100",' in page.inner_text(".fault")
    assert ("Shall I?" in on_base, "issue_refund" in here) == (True, True)
    for words in re.findall(r'\*\*(.*?)\*\*|"(.*?)"', reader.steps["7"]):
        assert "".join(words) in shown

    assert "sturdybench/action/host@v1" in reader.project.read(".github/workflows/sturdy.yml")
    with FakeGitHub(tmp_path / "server") as github:
        runner = Runner(reader.project, github, tmp_path / "runner")
        assert runner.pull_request().run().code == 1
        assert '- call:   issue_refund(order="A100", amount=42.5)' in github.own_comments()[0]
        assert reader.follow(8) == []
        assert runner.pull_request().run().code == 0

    # The README's commands for an agent of one's own, on this one. The stand-in model fails some of the drafts.
    commands = re.search(r"(?s)```console\n(sturdy init.*?)```", (ROOT / "README.md").read_text("utf-8"))[1]
    failed, printed = reader.type(f"git init ../fresh && cp agent.py ../fresh/app.py && cd ../fresh\n{commands}")
    assert failed == [1], printed
    assert "issue-refund-asked" in (tmp_path / "fresh/report.html").read_text("utf-8")
