from collections.abc import Iterator

from sturdy_action.audit.rule import AuditedSuite, Rule
from sturdy_action.checks import must_call
from sturdy_action.model import REPLY_PHASES, Finding, Step

_MESSAGE = "It forbids calls but does not check the reply, so any words at all pass."
_FIX = "Add `text_any` with words that only a useful answer has, or `allow_silence: true` if none is needed."


class NoReplyCheck(Rule):
    """A case that forbids calls and asks nothing of the reply."""

    id = "no-reply-check"
    level = "error"

    def findings(self, suite: AuditedSuite) -> Iterator[Finding]:
        for case in suite.cases:
            if any(map(lacks_a_reply_check, case.steps)):
                yield self.finding(case, _MESSAGE, _FIX, '"No."')


def lacks_a_reply_check(step: Step) -> bool:
    return not must_call(step) and not any(check.phase in ("silence", *REPLY_PHASES) for check in step.checks)
