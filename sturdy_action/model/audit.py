"""What the audit reports."""

from typing import Literal

from msgspec import Struct

from .case import Case

# An error can block a change; a warning can be waived.
Level = Literal["error", "warning"]
NaiveAgent = Literal["silent", "refuser", "echo", "vague", "eager"]


class Finding(Struct, frozen=True):
    rule: str
    level: Level
    # None for a finding about the whole suite.
    case: Case | None
    message: str
    fix: str
    # The reply that got through, or that got the wrong verdict.
    reply: str | None = None


class Audit(Struct, frozen=True):
    # For each naive agent, the ids of the cases that it passes.
    agents: dict[NaiveAgent, list[str]]
    findings: tuple[Finding, ...]
    waived: int

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level == "error"]
