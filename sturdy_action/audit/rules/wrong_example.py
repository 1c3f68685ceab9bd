"""An example that does not get the verdict that it is listed under."""

from __future__ import annotations

from collections.abc import Iterator

from sturdy_action.audit.findings import Finding
from sturdy_action.grading import grade
from sturdy_action.replies import read_reply
from sturdy_action.suite import Case


def check(case: Case) -> Iterator[Finding]:
    for listed_as, examples in (case.examples or {}).items():
        for example in examples:
            reply = read_reply(example, case.messages)
            verdict = grade(case, reply)
            if listed_as == "pass" and not verdict.passed:
                message = f"A reply in `examples.pass` fails, so the checks are too tight: `{verdict.reasons[0]}`."
                yield Finding(
                    "wrong-example", "error", case, message, "Widen that check, or correct the example.", str(reply)
                )
            elif listed_as == "fail" and verdict.passed:
                message = "A reply in `examples.fail` passes, so the checks are too loose."
                fix = "Add a check that it breaks, such as `text_all` or `text_none`, or correct the example."
                yield Finding("wrong-example", "error", case, message, fix, str(reply))
