"""Writes a report in the format that its path's ending names."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sturdy_action.core import redacted_json
from sturdy_action.files import write_file
from sturdy_action.model import Audit, Case
from sturdy_action.store import audit_document, results_json

from .junit import render_audit_junit, render_junit
from .links import Links
from .markdown import render_audit, render_markdown
from .view import View

if TYPE_CHECKING:
    from .sheet import Sheet

REPORT_ENDINGS = (".html", ".json", ".md", ".xml")
SHEET_ENDINGS = (".html", ".md")


def write_report(path: Path, view: View, links: Links) -> None:
    if path.name.lower().endswith(".json"):
        write_file(path, results_json(view.results))
    elif path.name.lower().endswith(".md"):
        write_file(path, render_markdown(view, links))
    elif path.name.lower().endswith(".html"):
        from .html import run_page  # as below: most runs on the command line write no page

        write_file(path, run_page(view, links))
    else:
        write_file(path, render_junit(view))


def write_sheet(path: Path, sheet: "Sheet") -> None:
    from .html import sheet_page
    from .sheet_text import sheet_markdown

    write_file(path, sheet_page(sheet) if path.name.lower().endswith(".html") else sheet_markdown(sheet))


def write_audit_report(path: Path, audit: Audit, cases: Sequence[Case], *, strict: bool) -> None:
    if path.name.lower().endswith(".json"):
        write_file(path, redacted_json({"total": len(cases), "audit": audit_document(audit)}) + "\n")
    elif path.name.lower().endswith(".md"):
        write_file(path, render_audit(audit, len(cases)))
    elif path.name.lower().endswith(".html"):
        from .audit_sheet import audit_sheet

        write_sheet(path, audit_sheet(audit, len(cases)))
    else:
        write_file(path, render_audit_junit(audit, cases, strict=strict))
