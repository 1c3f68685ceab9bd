from collections.abc import Iterator

from sturdy_action.audit.rule import AuditedSuite, Rule
from sturdy_action.checks import Calls
from sturdy_action.model import Finding


class ImpossibleCall(Rule):
    """A write that must take effect, while its stubs only ever give an error."""

    id = "impossible-call"
    level = "error"

    def findings(self, suite: AuditedSuite) -> Iterator[Finding]:
        for case in (case for case in suite.cases if case.stubs):
            required = (call for step in case.steps if step.type == "outcome" for call in step.check(Calls).required)
            for call in (call for call in required if call.name not in case.read_only):
                # An argument that the case leaves open may lead to another stub.
                is_settled = all(
                    stub.when.keys() <= call.arguments.keys() for stub in case.stubs if stub.tool == call.name
                )
                if is_settled and case.always_fails(call.name, call.arguments):
                    message = f"No agent can pass: `{call.name}` must take effect, but its stub always fails."
                    yield self.finding(case, message, "Give the stub `times`, or take the call out of `calls`.")
