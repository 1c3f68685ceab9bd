"""Drafts with the meaning model."""

import shutil

import pytest

from tests.end_to_end.starter.test_draft import check_suite, drafts

pytestmark = pytest.mark.real


@pytest.mark.parametrize(("path", "tools"), [("tau-bench/airline-tools.json", 10), ("github-mcp/tools.json", 95)])
def test_real_tool_lists_give_a_sound_suite_with_meaning_checks(project, reference, path, tools):
    shutil.copy(reference / path, project.folder / "tools.json")

    assert project.sturdy("draft", "--tools", "tools.json", "--out", "cases").code == 0

    check_suite(project, tools)
    lacking = [case for name, case in drafts(project).items() if "-no-" in name]
    assert sum("asks_for" in case["expected"] for case in lacking) >= len(lacking) / 2
