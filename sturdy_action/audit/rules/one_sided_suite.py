from collections.abc import Iterator

from sturdy_action.audit.rule import AuditedSuite, Rule
from sturdy_action.checks import must_call
from sturdy_action.model import Finding


class OneSidedSuite(Rule):
    """A suite that one fixed policy could pass. A part of a suite need not be balanced."""

    id = "one-sided-suite"
    level = "warning"

    def findings(self, suite: AuditedSuite) -> Iterator[Finding]:
        kinds = {must_call(step) for case in suite.cases for step in case.steps} if suite.is_whole else None
        if kinds == {False}:
            message = "No case expects a call, so the suite cannot notice an agent that never acts."
            yield self.finding(None, message, "Give the no-call cases near twins that must call.")
        elif kinds == {True}:
            message = "Every case expects a call, so the suite cannot notice an agent that always acts."
            yield self.finding(None, message, "Add `no_call` cases that check the reply.")
