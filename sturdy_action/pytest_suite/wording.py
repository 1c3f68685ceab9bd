"""What pytest shows: a failure, and the lines that end the session."""

import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from sturdy_action.core import Log, one_line
from sturdy_action.model import CaseResult, Finding
from sturdy_action.reports import View
from sturdy_action.reports.timeline import story, story_lines
from sturdy_action.reports.wording import failure_phrase
from sturdy_action.settings import Settings

from .project import Unusable
from .runner import Tested

_FOR_THE_GATE = ("base", "baseline", "accept", "fail-on", "reply-checks", "max-increase", "report")
# pytest shows progress in its own way.
_PROGRESS = r"\w+: (asking for|[\d,]+ of [\d,]+)"

NO_CASE_SELECTED = "warning: No case is selected, so the agent is not tested."
AUDIT_WARNS = "The audit warns of some of these cases; `sturdy audit` lists them."


def safe_text(lines: Iterable[str]) -> str:
    """As the console writes them: without secrets, control characters or a CI runner's commands."""
    written = io.StringIO()
    Log(written, written).say("\n".join(lines))
    return written.getvalue().rstrip("\n")


def problem_lines(unusable: Unusable) -> Iterator[str]:
    return (f"error: {problem}" for problem in unusable.problems)


def failure_lines(tested: Tested, place: str) -> Iterator[str]:
    """The first line stands alone in pytest's short summary."""
    if not tested.result.passed:
        yield from _verdict(tested.result)
    for finding in tested.audit_errors:
        yield from _finding(finding)
    yield from ("", f"{place}: case `{one_line(tested.result.id, 200)}`")


def _verdict(result: CaseResult) -> Iterator[str]:
    trials = f", passed {result.passes} of {len(result.trials)}" if result.trials[1:] else ""
    yield f"{failure_phrase(result.verdict)}{trials}"
    yield from (f"    {one_line(reason)}" for reason in result.reasons)
    if events := story(result.case, result):
        yield from (f"    {line}" for line in story_lines(events))
    elif result.direction != "error":
        yield f"    user: {one_line(result.case.opening.last_said('user') or '', 200)}"
        yield f"    reply: {one_line(str(result.transcript))}"


def _finding(finding: Finding) -> Iterator[str]:
    yield one_line(f"audit {finding.level}[{finding.rule}] {finding.message}")
    if finding.reply:
        yield f"    reply: {one_line(finding.reply, 400)}"
    yield f"    fix: {one_line(finding.fix)}"


def closing_lines(view: View, settings: Settings, status: str) -> Iterator[str]:
    yield from (one_line(f"warning: {text}") for text in view.warnings)
    yield from (line for line in status.splitlines() if not re.match(_PROGRESS, line))
    yield from map(one_line, view.remarks)
    if unused := [f"`{name}`" for name in _FOR_THE_GATE if settings.get(name) != Settings().get(name)]:
        yield f"Only `sturdy run` uses {', '.join(unused)}. Here, every failing case fails."


def merged_lines(by_worker: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """What only some xdist workers say holds for their share of the cases, and so bears their name."""
    for worker, lines in sorted(by_worker.items()):
        yield from (
            line if all(line in each for each in by_worker.values()) else f"[{worker}] {line}" for line in lines
        )
