"""What to pin to a line of the pull request's diff."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from sturdy_action.results import Results
from sturdy_action.suite import Case

from . import wording
from .links import repository_path
from .sections import errors_by_reason, other_failures, regressions


class Annotation(NamedTuple):
    level: str
    title: str
    message: str
    file: str | None = None
    line: int | None = None


def annotations_of(results: Results) -> Iterator[Annotation]:
    """The most important first, since the runner shows only ten of each level."""
    run, _, _, gate = results

    def at(case: Case, level: str, title: str, *lines: str) -> Annotation:
        message = "\n".join(lines)
        return Annotation(level, f"{case.id}: {title}", message, repository_path(run.folder, case.file), case.line)

    for problem in run.problems:
        yield Annotation(
            "error", "sturdy-action", str(problem), repository_path(run.folder, problem.file), problem.line
        )
    for reason, group in errors_by_reason(results):
        yield at(group[0].case, "error", "could not be run", reason)
    for change in regressions(results):
        phrase = f"{change.case.id} {wording.change_phrase(change, wording.base_name(results))}"
        reasons = change.now.verdict.reasons if change.now else ()
        annotation = at(change.case, "error" if change.blocking else "warning", change.kind, phrase, *reasons)
        yield annotation if change.after else annotation._replace(file=None, line=None)
    for result in other_failures(results) if gate.failures else ():
        yield at(result.case, "error", wording.failure_phrase(*result.verdict[:2]), *result.verdict.reasons)
    for finding in gate.audit_errors:
        if finding.case:
            yield at(finding.case, "error", finding.rule, finding.message, finding.fix)
    for text in wording.warnings(results):
        yield Annotation("warning", "sturdy-action", text)
