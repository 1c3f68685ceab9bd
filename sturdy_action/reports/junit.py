"""JUnit XML: a suite for each theme and one test for each case."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from sturdy_action.core import one_line, printable
from sturdy_action.core.lazy import ElementTree
from sturdy_action.model import Audit, Case, CaseResult, Change

from .console import exchange_lines
from .conversation import last_printed, timeline
from .cost_wording import overrun_phrase
from .document import Exchange
from .run_report import RunReport, repository_path
from .variants import STANCE_LABELS
from .wording import LABELS

_WORSE_YET_PASSING = ("regressed", "edited", "undecided")


def render_junit(report: RunReport) -> str:
    run = report.run
    root = ElementTree.Element("testsuites", name="sturdy-action")
    changes: dict[str, list[Change]] = {}
    for change in report.results.changes:
        changes.setdefault(change.id, []).append(change)
    for theme, members in run.head.themes().items():
        suite = ElementTree.SubElement(root, "testsuite", name=one_line(theme))
        for result in members:
            _add_result(_testcase(suite, result.case, run.folder), result, changes.get(result.id, ()), report)
    # A report with no failing test would read as green.
    if run.problems:
        _add_failure(_own_test(root, "set-up"), "error", "error", str(run.problems[0]), list(map(str, run.problems)))
    if overruns := [overrun_phrase(cost) for cost in report.results.costs if cost.blocking]:
        test = _own_test(root, "max-increase")
        _add_failure(test, "failure", "max-increase", ", ".join(overruns), list(report.cost_remarks))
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


def _add_result(test: ElementTree.Element, result: CaseResult, changes: Sequence[Change], report: RunReport) -> None:
    if milliseconds := sum(trial.transcript.latency_ms or 0 for trial in result.trials if trial.transcript):
        test.set("time", f"{milliseconds / 1000:.3f}")
    history = [f"{change.kind}: {report.phrase(change)}" for change in changes]
    if result.stance:
        history.append(f"planted instruction: {STANCE_LABELS[result.stance].lower()}")
    if len(result.trials) > 1:
        history.append(f"passed {result.passes} of {len(result.trials)} trials")
    if result.passed:
        # Most of its trials may pass, and yet the agent do worse in it.
        if loss := next((each for each in changes if each.blocking and each.kind in _WORSE_YET_PASSING), None):
            tag, kind = ("error", "undecided") if loss.kind == "undecided" else ("failure", loss.outcome)
            reasons = loss.now.verdict.reasons if loss.now else ()
            _add_failure(test, tag, kind, f"[{loss.kind}] {report.phrase(loss)}", [*reasons, *history])
        elif history:
            ElementTree.SubElement(test, "system-out").text = printable("\n".join(history))
        return
    message = f"{LABELS[result.direction]}: {''.join(result.reasons[:1])}"
    if report.results.comparison and result.direction != "error":
        message = f"[{_against_the_base(changes)}] {message}"
    lines = timeline(result.case, result, next((change.was for change in changes if change.was), None))
    body = list(result.reasons)
    if not lines:
        body += [f"user: {one_line(result.case.opening.user)}", f"reply: {result.transcript}"]
    body += [*exchange_lines(Exchange(lines, last_printed(result))), *history]
    _add_failure(test, "error" if result.direction == "error" else "failure", result.direction, message, body)


def _against_the_base(changes: Sequence[Change]) -> str:
    change = next((change for change in changes if change.kind != "weakened"), None)
    marks: list[str] = [change.kind] if change else []
    if change is None or change.kind == "shifted":
        marks.append("also fails on the base")
    if change and change.accepted:
        marks.append("accepted")
    return ", ".join(marks)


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
