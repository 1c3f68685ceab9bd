"""One view of the results, which the console, Markdown, HTML, JUnit and annotations render."""

from .annotations import annotations_of
from .console import agent_edit_lines, audit_lines, console_lines, listing_lines
from .files import REPORT_ENDINGS, SHEET_ENDINGS, write_audit_report, write_report, write_sheet
from .links import Links, Subject
from .markdown import COMMENT_BYTES, SUMMARY_BYTES, render_markdown
from .view import View, view_of
