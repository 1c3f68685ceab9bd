"""What every rule of the audit is given, and gives."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import ClassVar

from msgspec import Struct

from sturdy_action.checks import Calls, Forbidden, expected_calls
from sturdy_action.model import Case, Coverage, Finding, Level, Opinions
from sturdy_action.model.case import tool_names

from .naive_agents import NaiveTry


class AuditedSuite(Struct, frozen=True):
    cases: Sequence[Case]
    # False for a part picked by `theme` or `case`.
    is_whole: bool
    # For the cases that some naive agent passes.
    naive_passes: dict[Case, list[NaiveTry]]
    coverage: dict[str, Coverage]
    opinions: Opinions


class Rule:
    """A rule's docstring says what it finds."""

    id: ClassVar[str]
    level: ClassVar[Level]

    def findings(self, suite: AuditedSuite) -> Iterator[Finding]:
        raise NotImplementedError

    def finding(self, case: Case | None, message: str, fix: str, reply: object = None) -> Finding:
        return Finding(self.id, self.level, case, message, fix, None if reply is None else str(reply))


def coverage_of(cases: Sequence[Case]) -> dict[str, Coverage]:
    needed = Counter(name for case in cases for name in _needed(case))
    ruled_out = Counter(name for case in cases for name in _ruled_out(case))
    return {name: Coverage(needed[name], ruled_out[name]) for name in tool_names(cases)}


def _needed(case: Case) -> set[str]:
    return {call.name for call in expected_calls(case) if not call.optional}


def _ruled_out(case: Case) -> set[str]:
    """The tools that the case tests for over-calls: those that a step forbids, or all if it only wants no call."""
    names: set[str] = set()
    for step in case.ways:
        names.update(call.name for call in step.check(Forbidden).forbidden_calls)
        if forbidden := step.check(Forbidden).forbidden_tools:
            names.update(forbidden)
        elif not step.check(Calls).calls:
            names.update(name for name in case.tools.by_name if step.type != "outcome" or name not in case.read_only)
    return names
