"""What every rule of the audit is given, and gives."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import ClassVar

from msgspec import Struct

from sturdy_action.checks import Calls, ForbiddenTools
from sturdy_action.model import Case, Coverage, Finding, Level, Opinions

from .naive_agents import NaivePass


class AuditedSuite(Struct, frozen=True):
    cases: Sequence[Case]
    # False for a part picked by `theme` or `case`.
    is_whole: bool
    # For the cases that some naive agent passes.
    naive_passes: dict[Case, list[NaivePass]]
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
    needed, ruled_out = Counter[str](), Counter[str]()
    for case in cases:
        needed.update({call.name for step in case.steps for call in step.check(Calls).required})
        ruled_out.update(_ruled_out(case))
    names = (name for tools in dict.fromkeys(case.tools for case in cases) for name in tools.by_name)
    return {name: Coverage(needed[name], ruled_out[name]) for name in names}


def _ruled_out(case: Case) -> set[str]:
    """A step that names the tools it forbids is about those. One that only wants no call is about all of them."""
    names: set[str] = set()
    for step in case.steps:
        if forbidden := step.check(ForbiddenTools).forbidden_tools:
            names.update(forbidden)
        elif not step.check(Calls).calls:
            names.update(name for name in case.tools.by_name if step.type != "outcome" or name not in case.read_only)
    return names
