"""What every rule of the audit is given, and gives."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from msgspec import Struct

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
