"""Results to a console, Markdown, JUnit XML or JSON."""

from .annotations import Annotation, annotations_of
from .console import audit_lines, console_lines, listing_lines
from .files import check_report_paths, write_audit_report, write_report
from .links import Links
from .markdown import COMMENT_BYTES, SUMMARY_BYTES, render_markdown

__all__ = [
    "COMMENT_BYTES",
    "SUMMARY_BYTES",
    "Annotation",
    "Links",
    "annotations_of",
    "audit_lines",
    "check_report_paths",
    "console_lines",
    "listing_lines",
    "render_markdown",
    "write_audit_report",
    "write_report",
]
