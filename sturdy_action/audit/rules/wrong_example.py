from collections.abc import Iterator

from sturdy_action.audit.examples import examples_of
from sturdy_action.audit.rule import AuditedSuite, Rule
from sturdy_action.checks import criteria_of, grade
from sturdy_action.model import Case, Finding, Opinions, Transcript, Verdict


class WrongExample(Rule):
    """An example that does not get the verdict that it is listed under."""

    id = "wrong-example"
    level = "error"

    def findings(self, suite: AuditedSuite) -> Iterator[Finding]:
        for case in suite.cases:
            for transcript, verdict in _graded(case, "pass", suite.opinions):
                # A judge that is not at hand, or is down, says nothing about the example.
                if not verdict.passed and not (verdict.cause == "unchecked" and criteria_of(case)):
                    message = f"A reply in `examples.pass` fails, so the checks are too tight: `{verdict.reasons[0]}`."
                    yield self.finding(case, message, "Widen that check, or correct the example.", transcript)
            for transcript, verdict in _graded(case, "fail", suite.opinions):
                if verdict.passed:
                    message = "A reply in `examples.fail` passes, so the checks are too loose."
                    fix = "Add a check that it breaks, such as `text_all` or `text_none`, or correct the example."
                    fix = (
                        "Sharpen the criterion, use a better judge, or correct the example."
                        if criteria_of(case)
                        else fix
                    )
                    yield self.finding(case, message, fix, transcript)


def _graded(case: Case, listed_as: str, opinions: Opinions) -> list[tuple[Transcript, Verdict]]:
    return [(example, grade(case, example, opinions)) for example in examples_of(case, listed_as)]
