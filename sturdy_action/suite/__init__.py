"""The case model, and the loading and checking of case files."""

from .building import build_case, case_definition
from .file_schema import case_file_schema
from .loading import Suite, case_files, load_files, load_suite, looks_like_cases, select
from .messages import read_messages
from .model import Case, Expected, ExpectedCall, Matcher, Message
from .patterns import PatternTimeoutError, search_pattern
from .schema_messages import dotted
from .shapes import Shape
from .tools import Tool, ToolError, Tools, ToolShelf

__all__ = [
    "Case",
    "Expected",
    "ExpectedCall",
    "Matcher",
    "Message",
    "PatternTimeoutError",
    "Shape",
    "Suite",
    "Tool",
    "ToolError",
    "ToolShelf",
    "Tools",
    "build_case",
    "case_definition",
    "case_file_schema",
    "case_files",
    "dotted",
    "load_files",
    "load_suite",
    "looks_like_cases",
    "read_messages",
    "search_pattern",
    "select",
]
