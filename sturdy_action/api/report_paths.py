"""Keeps a report from replacing one of the files that a run reads."""

import contextlib
import os
import re

from msgspec.structs import replace

from sturdy_action.core import Problem, SturdyError
from sturdy_action.files import DiskTree, read_document
from sturdy_action.reports import REPORT_ENDINGS
from sturdy_action.settings import Job
from sturdy_action.store import Watch, looks_like_responses
from sturdy_action.suite import case_files, load_suite, looks_like_cases, read_tools_file

_OUR_REPORT = (
    rb'\{\s*"(format|total)": |### (\S+ Agent tool calls|Audit of )|<\?xml[^>]*>\s*<testsuites name="sturdy'
    rb"|<!doctype html>\s*<html[^>]* data-sturdy-action="
)
_HEAD_BYTES = 100


def unfit_for_a_report(job: Job, path: str) -> Problem | None:
    if not path.lower().endswith(REPORT_ENDINGS):
        return Problem("names no report format. End it in `.html`, `.json`, `.md` or `.xml`.", path)
    start = b""
    with contextlib.suppress(OSError):
        if os.path.isfile(job.folder / path):
            with (job.folder / path).open("rb") as file:
                start = file.read(_HEAD_BYTES)
    held = start and not re.match(_OUR_REPORT, start) and _input_in(job, path)
    return Problem(f"holds {held}. Write the report to another file.", path) if held else None


def _input_in(job: Job, path: str) -> str | None:
    tree, settings = DiskTree(job.folder), replace(job.settings, report=())

    def is_among(*paths: str | None) -> bool:
        return tree.identity(path) in map(tree.identity, filter(None, paths))

    if looks_like_cases(tree, path) or looks_like_responses(tree, path) or is_among(settings.responses):
        return "your cases or responses"
    if is_among(settings.system_prompt):
        return "your system prompt"
    with contextlib.suppress(SturdyError):
        if path.lower().endswith(".json") and isinstance(data := read_document(tree, path).data, dict | list):
            if "known_fails" in data:
                return "a baseline"
            if read_tools_file(tree, path).by_name:
                return "your tools"
    with contextlib.suppress(SturdyError):  # a file with a slip in it is still the user's work
        if is_among(*case_files(tree, settings).paths) and b'"messages"' in tree.read(path):
            return "your cases or responses"
        if is_among(*load_suite(tree, settings).tools_files):
            return "your tools"
    with contextlib.suppress(SturdyError):
        if is_among(*Watch(tree, settings).listed):
            return "a file that `watch` names"
    return None
