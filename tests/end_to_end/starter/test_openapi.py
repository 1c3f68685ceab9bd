"""An OpenAPI document, wherever a tools file is read."""

import re

from tests.support.project import ROOT

from .test_draft import check_suite

MANUAL = (ROOT / "docs/reference/tools.md").read_text(encoding="utf-8")
[DOCUMENT] = re.findall(r"(?s)```yaml\n(# openapi\.yaml\n.*?)```", MANUAL)


def test_the_manuals_document_gives_a_sound_suite(project):
    assert project.write("openapi.yaml", DOCUMENT).sturdy("init", "--tools", "openapi.yaml").code == 0

    assert "tools: ../openapi.yaml" in project.read("cases/rent-kayak.yaml")
    check_suite(project, 1)


def test_a_log_is_imported_with_its_tools(project):
    project.write("openapi.yaml", DOCUMENT).write(
        "log.json", [{"role": role, "content": "Hi"} for role in ("user", "assistant")]
    )

    done = project.sturdy("import", "transcript", "log.json", "--tools", "openapi.yaml")

    assert (done.code, "rent_kayak" in done.out, "hours" in done.out) == (0, True, True), done.err
