"""Runs every rule over a suite."""

from __future__ import annotations

from collections.abc import Sequence

from sturdy_action.settings import NAIVE_AGENTS
from sturdy_action.suite import Case

from .findings import Audit, Finding
from .naive_passes import naive_passes
from .rules import impossible_reply, naive_pass, no_reply_check, one_sided_suite, refusal_words, wrong_example

_CASE_RULES = (no_reply_check, impossible_reply, wrong_example, refusal_words)


def audit_suite(cases: Sequence[Case], *, whole: bool = True) -> Audit:
    """`whole` is false for a part picked by `theme` or `case`, which need not be balanced."""
    agents: dict[str, list[str]] = {name: [] for name in NAIVE_AGENTS}
    found: list[Finding] = []
    for case in cases:
        passes = naive_passes(case)
        for name in dict.fromkeys(each.agent for each in passes):
            agents[name].append(case.id)
        for rule in _CASE_RULES:
            found += rule.check(case)
        if passes and not no_reply_check.applies(case):  # that error already says it
            found += naive_pass.check(case, passes)
    if whole:
        found += one_sided_suite.check(cases)
    kept = [each for each in found if not any(each.rule in (case.waive or ()) for case in _concerned(each, cases))]
    return Audit(agents, sorted(kept, key=lambda finding: finding.level), len(found) - len(kept))


def _concerned(finding: Finding, cases: Sequence[Case]) -> Sequence[Case]:
    return [finding.case] if finding.case else cases
