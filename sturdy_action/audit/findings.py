"""What the audit reports."""

from __future__ import annotations

from typing import Literal, NamedTuple

from sturdy_action.suite import Case


class Finding(NamedTuple):
    rule: str
    level: Literal["error", "warning"]
    # None for a finding about the whole suite.
    case: Case | None
    message: str
    fix: str
    # The reply that got through, or that got the wrong verdict.
    reply: str | None = None


class Audit(NamedTuple):
    # For each naive agent, the ids of the cases that it passes.
    agents: dict[str, list[str]]
    findings: list[Finding]
    waived: int

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level == "error"]
