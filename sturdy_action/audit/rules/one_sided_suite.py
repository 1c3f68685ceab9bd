"""A suite that one fixed policy could pass."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sturdy_action.audit.findings import Finding
from sturdy_action.suite import Case


def check(cases: Sequence[Case]) -> Iterator[Finding]:
    kinds = {case.wants_calls for case in cases}
    if kinds == {False}:
        message = "No case expects a call, so the suite cannot notice an agent that never acts."
        yield Finding("one-sided-suite", "warning", None, message, "Give the no-call cases near twins that must call.")
    elif kinds == {True}:
        message = "Every case expects a call, so the suite cannot notice an agent that always acts."
        yield Finding("one-sided-suite", "warning", None, message, "Add `no_call` cases that check the reply.")
