"""A case that forbids calls and asks nothing of the reply."""

from __future__ import annotations

from collections.abc import Iterator

from sturdy_action.audit.findings import Finding
from sturdy_action.grading import REPLY_CHECKS
from sturdy_action.suite import Case


def applies(case: Case) -> bool:
    return (
        not case.wants_calls and "allow_silence" not in case.expected and REPLY_CHECKS.keys().isdisjoint(case.expected)
    )


def check(case: Case) -> Iterator[Finding]:
    if applies(case):
        yield Finding(
            "no-reply-check",
            "error",
            case,
            "It forbids calls but does not check the reply, so any words at all pass.",
            "Add `text_any` with words that only a useful answer has, or `allow_silence: true` if none is needed.",
            '"No."',
        )
