"""What to pin to a line of the pull request's diff."""

from collections.abc import Iterator

from sturdy_action.github import Annotation
from sturdy_action.model import Case, Level

from .cost_wording import overrun_phrase
from .links import repository_path
from .view import View
from .wording import failure_phrase


def annotations_of(view: View) -> Iterator[Annotation]:
    """The most important first, since the runner shows only ten of each level."""
    folder, gate = view.run.folder, view.results.gate

    def at(case: Case, level: Level, title: str, *lines: str) -> Annotation:
        return Annotation(level, f"{case.id}: {title}", "\n".join(lines), repository_path(folder, case.file), case.line)

    for problem in view.run.problems:
        yield Annotation("error", "sturdy-action", str(problem), repository_path(folder, problem.file), problem.line)
    for reason, group in view.errors.items():
        yield at(group[0].case, "error", "could not be run", reason)
    for change in view.regressions:
        lines = (f"{change.id} {view.phrases[change]}", *(change.now.verdict.reasons if change.now else ()))
        annotation = at(change.case, "error" if change.blocking else "warning", change.kind, *lines)
        yield annotation if change.after else annotation._replace(file=None, line=None)
    for result in view.failures if gate.failures else ():
        yield at(result.case, "error", failure_phrase(result.verdict), *result.reasons)
    for cost in view.results.costs:
        if cost.blocking:
            yield Annotation("error", "max-increase", f"{overrun_phrase(cost).capitalize()}.")
    for finding in gate.audit_errors:
        if finding.case:
            yield at(finding.case, "error", finding.rule, finding.message, finding.fix)
    for text in view.warnings:
        yield Annotation("warning", "sturdy-action", text)
