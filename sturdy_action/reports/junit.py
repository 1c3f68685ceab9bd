"""JUnit XML: a suite for each theme and one test for each case."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from sturdy_action.core import one_line, printable
from sturdy_action.core.lazy import ElementTree
from sturdy_action.model import Audit, Case, CaseResult, Change

from .cost_wording import overrun_phrase
from .links import repository_path
from .timeline import printed_lines, story, story_lines
from .view import View
from .wording import LABELS


def render_junit(view: View) -> str:
    run, root = view.run, ElementTree.Element("testsuites", name="sturdy-action")
    changes: dict[str, list[Change]] = {}
    for change in view.results.changes:
        changes.setdefault(change.id, []).append(change)
    for theme, members in run.head.themes().items():
        suite = ElementTree.SubElement(root, "testsuite", name=one_line(theme))
        for result in members:
            _add_result(_testcase(suite, result.case, run.folder), result, changes.get(result.id, ()), view)
    # A report with no failing test would read as green.
    if run.problems:
        _add_failure(_own_test(root, "set-up"), "error", "error", str(run.problems[0]), list(map(str, run.problems)))
    if overruns := [overrun_phrase(cost) for cost in view.results.costs if cost.blocking]:
        test = _own_test(root, "max-increase")
        _add_failure(test, "failure", "max-increase", ", ".join(overruns), list(view.cost_remarks))
    return _finish(root)


def _own_test(root: ElementTree.Element, name: str) -> ElementTree.Element:
    suite = ElementTree.SubElement(root, "testsuite", name="sturdy-action")
    return ElementTree.SubElement(suite, "testcase", classname="sturdy-action", name=name, time="0")


def render_audit_junit(audit: Audit, cases: Sequence[Case], *, strict: bool) -> str:
    root = ElementTree.Element("testsuites", name="sturdy-action audit")
    suite = ElementTree.SubElement(root, "testsuite", name="audit")
    tests: dict[Case | None, ElementTree.Element] = {case: _testcase(suite, case, ".") for case in cases}
    tests[None] = ElementTree.SubElement(suite, "testcase", classname="audit", name="the suite as a whole", time="0")
    for finding in audit.findings:
        test = tests[finding.case]
        if (strict or finding.level == "error") and test.find("failure") is None:
            _add_failure(test, "failure", finding.rule, finding.message, [finding.message, finding.fix])
    return _finish(root)


def _testcase(suite: ElementTree.Element, case: Case, folder: str) -> ElementTree.Element:
    test = ElementTree.SubElement(suite, "testcase", classname=one_line(case.theme), name=one_line(case.id), time="0")
    if path := repository_path(folder, case.file):
        test.attrib.update(file=one_line(path), line=str(case.line))
    return test


def _add_result(test: ElementTree.Element, result: CaseResult, changes: Sequence[Change], view: View) -> None:
    if milliseconds := sum(trial.transcript.latency_ms or 0 for trial in result.trials if trial.transcript):
        test.set("time", f"{milliseconds / 1000:.3f}")
    history = [f"{change.kind}: {view.phrases[change]}" for change in changes]
    if len(result.trials) > 1:
        history.append(f"passed {result.passes} of {len(result.trials)} trials")
    direction, reasons = result.direction, result.reasons
    if direction == "pass":
        if history:
            ElementTree.SubElement(test, "system-out").text = printable("\n".join(history))
        return
    message = f"{_mark(result, changes, view)}{LABELS[direction]}: {''.join(reasons[:1])}"
    asked = one_line(result.case.opening.last_said("user") or "")
    was = next((change.was for change in changes if change.was), None)
    events = list(story_lines(story(result.case, result, was)))
    body = [*reasons, *(events or [f"user: {asked}", f"reply: {result.transcript}"]), *printed_lines(result), *history]
    _add_failure(test, "error" if direction == "error" else "failure", direction, message, body)


def _mark(result: CaseResult, changes: Sequence[Change], view: View) -> str:
    if view.results.comparison is None or result.direction == "error":
        return ""
    change = next((change for change in changes if change.kind != "weakened"), None)
    if change is None:
        return "[also fails on the base] "
    marks = [change.kind, change.kind == "shifted" and "also fails on the base", change.accepted and "accepted"]
    return f"[{', '.join(mark for mark in marks if isinstance(mark, str))}] "


def _add_failure(test: ElementTree.Element, tag: str, kind: str, message: str, body: list[str]) -> None:
    ElementTree.SubElement(test, tag, type=kind, message=one_line(message, 1000)).text = printable("\n".join(body))


def _finish(root: ElementTree.Element) -> str:
    for group in (*root, root):
        tests = list(group.iter("testcase"))
        tags = Counter(child.tag for test in tests for child in test)
        seconds = sum(float(test.attrib["time"]) for test in tests)
        group.attrib.update(
            tests=str(len(tests)), failures=str(tags["failure"]), errors=str(tags["error"]), time=f"{seconds:.3f}"
        )
    for suite in root:
        suite.set("skipped", "0")
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'
