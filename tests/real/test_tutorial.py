import re

import pytest

from tests.support.github import FakeGitHub
from tests.support.project import ENVIRON, ROOT, Project
from tests.support.runner import Runner

from .browser import opened
from .programs import attempt
from .tutorial import Reader

pytestmark = pytest.mark.real

ANY_REQUEST_MODEL = """
from pydantic_ai.models.test import TestModel
model = TestModel(call_tools=[], custom_output_text="Which order is it?")
"""


def test_the_tutorial_alone_leads_to_a_blocked_change_its_cause_and_the_fix(source, browser, tmp_path):
    reader = Reader(tmp_path, source.folder)
    assert list(reader.steps) == list("12345678")

    assert [reader.follow(step).returncode for step in range(1, 8)] == [0, 0, 0, 0, 0, 1, 1]

    with opened(browser, reader.project.folder / "report.html") as page:
        shown = page.inner_text("main")
        on_base, here = page.locator(".differs").first.locator("> div").all_inner_texts()
        assert page.inner_text(".wrong").split()[:2] == ["call", 'issue_refund(order="A100",']
    assert ("Shall I refund it?" in on_base, "issue_refund" in here) == (True, True)
    for words in re.findall(r'\*\*(.*?)\*\*|"(.*?)"', reader.steps["7"]):
        assert "".join(words) in shown

    with FakeGitHub(tmp_path / "server") as github:
        runner = Runner(reader.project, github, tmp_path / "runner")
        assert runner.pull_request().run().code == 1
        assert '- call:   issue_refund(order="A100", amount=42.5)' in github.own_comments()[0]
        assert reader.follow(8).returncode == 0
        assert runner.pull_request().run().code == 0

    # The README's commands for an agent of one's own, on this one.
    fresh = Project(tmp_path / "fresh").write("app.py", reader.project.read("agent.py"))
    fresh.write("prompt.txt", "Be brief.").write("offline.py", ANY_REQUEST_MODEL).commit()
    commands = re.search(r"(?s)```console\n(sturdy init.*?)```", (ROOT / "README.md").read_text("utf-8"))[1]
    environ = {**ENVIRON, "PATH": f"{reader.project.folder}/.venv/bin:{ENVIRON['PATH']}"}
    done = [attempt("sh", "-c", line, cwd=fresh.folder, env=environ) for line in commands.splitlines()]
    assert [each.returncode for each in done] == [0, 0, 1], [each.stderr for each in done]
    assert "Which order is it?" in fresh.read("report.html")
