"""What the audit reports."""

from typing import Literal

from msgspec import Struct

from .case import Case

# An error can block a change; a warning can be waived; a note never changes an exit code.
Level = Literal["error", "warning", "note"]
NaiveAgent = Literal["silent", "refuser", "echo", "vague", "eager", "liar", "stuffer"]


class Finding(Struct, frozen=True):
    rule: str
    level: Level
    # None for a finding about the whole suite.
    case: Case | None
    message: str
    fix: str
    # The reply that got through, or that got the wrong verdict.
    reply: str | None = None


class Coverage(Struct, frozen=True):
    """How many cases need a call to a tool, and how many rule one out."""

    must_call: int
    must_not_call: int


class Audit(Struct, frozen=True):
    # For each naive agent, the ids of the cases that it passes.
    agents: dict[NaiveAgent, list[str]]
    # Errors and warnings.
    findings: tuple[Finding, ...]
    waived: int
    notes: tuple[Finding, ...] = ()
    coverage: dict[str, Coverage] = {}

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level == "error"]
