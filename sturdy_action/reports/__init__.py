"""Reports. Builders word a `Document`, and a renderer for each format lays it out."""

from .audit_report import AUDIT_TITLE, audit_console_document, audit_file
from .console import render_console
from .document import Document, Items, abridged
from .entries import agent_edit_entry
from .html.page import render_html
from .junit import render_junit
from .markdown import COMMENT_BYTES, render_markdown
from .outlines import (
    COMMENT_TITLE,
    annotations_of,
    comment_document,
    console_document,
    failed_test_document,
    page_document,
)
from .run_report import NO_LINKS, Links, RunReport, Subject
from .wording import MOST_ON_THE_CONSOLE, SEE_VERBOSE
