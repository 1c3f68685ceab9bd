"""The verdict on the whole change."""

from __future__ import annotations

from typing import NamedTuple

from sturdy_action.audit import Audit, Finding
from sturdy_action.grading import DIRECTIONS, Side

from .comparison import Comparison
from .model import Rules


class Gate(NamedTuple):
    # 0: open. 1: blocked. 2: nothing trustworthy can be said, which blocks too.
    exit_code: int
    # Failing cases that block for failing alone: with no base, or under `any-failure`.
    failures: int = 0
    audit_errors: tuple[Finding, ...] = ()

    @property
    def blocked(self) -> bool:
        return self.exit_code != 0


def decide(head: Side, comparison: Comparison | None, audit: Audit | None, rules: Rules, *, first_run: bool) -> Gate:
    counts, failures, audit_errors = head.count(), 0, []
    if rules.fail_on != "never":
        if comparison is None or rules.fail_on == "any-failure":
            failures = sum(counts[direction] for direction in DIRECTIONS)
        if audit and not first_run:
            audit_errors = [
                finding
                for finding in audit.errors
                if comparison is None or (finding.case and finding.case.id in comparison.touched)
            ]
    blocks = failures or audit_errors or (comparison and any(change.blocking for change in comparison.changes))
    return Gate(2 if counts["error"] else 1 if blocks else 0, failures, tuple(audit_errors))
