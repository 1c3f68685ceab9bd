"""Writes a report in the format that its path's ending names."""

from collections.abc import Sequence
from pathlib import Path

from sturdy_action.core import redacted_json
from sturdy_action.files import write_file
from sturdy_action.model import Audit, Case
from sturdy_action.store import audit_document, results_json

from .junit import render_audit_junit, render_junit
from .links import Links
from .markdown import render_audit, render_markdown
from .view import View

REPORT_ENDINGS = (".json", ".md", ".xml")


def write_report(path: Path, view: View, links: Links) -> None:
    if path.name.lower().endswith(".json"):
        write_file(path, results_json(view.results))
    elif path.name.lower().endswith(".md"):
        write_file(path, render_markdown(view, links))
    else:
        write_file(path, render_junit(view))


def write_audit_report(path: Path, audit: Audit, cases: Sequence[Case], *, strict: bool) -> None:
    if path.name.lower().endswith(".json"):
        write_file(path, redacted_json({"total": len(cases), "audit": audit_document(audit)}) + "\n")
    elif path.name.lower().endswith(".md"):
        write_file(path, render_audit(audit, len(cases)))
    else:
        write_file(path, render_audit_junit(audit, cases, strict=strict))
