"""Writes a report in the format that its path's ending names."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

from sturdy_action.audit import Audit
from sturdy_action.core import Problem, SturdyError, redacted_json, write_file
from sturdy_action.results import Results, audit_document, results_json
from sturdy_action.suite import Case

from .links import Links
from .markdown import render_audit, render_markdown


def check_report_paths(paths: Iterable[str]) -> None:
    """Called before the run, so that a slip costs no model calls."""
    message = "names no report format. End it in `.json`, `.md` or `.xml`."
    if wrong := [path for path in paths if not path.lower().endswith((".json", ".md", ".xml"))]:
        raise SturdyError(*(Problem(message, path) for path in wrong))


def write_report(path: Path, results: Results, links: Links) -> None:
    if path.name.lower().endswith(".json"):
        write_file(path, results_json(results))
    elif path.name.lower().endswith(".md"):
        write_file(path, render_markdown(results, links))
    else:
        from .junit import render_junit

        write_file(path, render_junit(results))


def write_audit_report(path: Path, audit: Audit, cases: Sequence[Case], *, strict: bool) -> None:
    if path.name.lower().endswith(".json"):
        write_file(path, redacted_json({"total": len(cases), "audit": audit_document(audit)}) + "\n")
    elif path.name.lower().endswith(".md"):
        write_file(path, render_audit(audit, len(cases)))
    else:
        from .junit import render_audit_junit

        write_file(path, render_audit_junit(audit, cases, strict=strict))
