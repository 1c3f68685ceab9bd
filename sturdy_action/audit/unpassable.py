"""The rules for cases that no agent can pass, or that their own examples contradict."""

from collections.abc import Iterator

from sturdy_action.checks import Calls, criteria_of, grade
from sturdy_action.checks.meaning import Asks, AsksFor
from sturdy_action.checks.text import AllowSilence, AsksQuestion, MaxChars, MinChars, TextAll, TextAny, TextNone
from sturdy_action.core import fold, has_word, show
from sturdy_action.model import Finding, Step

from .naive_agents import examples_of
from .rule import AuditedSuite, Rule


class ImpossibleReply(Rule):
    """Reply checks that contradict each other."""

    id = "impossible-reply"
    level = "error"

    def findings(self, suite: AuditedSuite) -> Iterator[Finding]:
        for case in suite.cases:
            for step in case.ways:
                for contradiction, fix in _contradictions(step):
                    yield self.finding(case, f"No reply can pass: {contradiction}.", fix)


def _contradictions(step: Step) -> Iterator[tuple[str, str]]:
    any_of = step.check(TextAny)
    asks = step.check(AsksQuestion).asks_question
    banned = step.check(TextNone).text_none
    if any_of.text_any_in_question and asks is False:
        yield "`text_any_in_question` needs a question and `asks_question: false` forbids one", "Remove one of them."
    if (asks or any_of.text_any_in_question) and "?" in banned:
        yield "a question is needed and `text_none` forbids its mark", "Take the question mark out of `text_none`."
    if step.check(AsksFor).asks_for and step.check(Asks).asks is False:
        yield "`asks_for` needs a request and `asks: false` forbids one", "Remove one of them."
    groups = [group for group in (any_of.text_any, *step.check(TextAll).text_all) if group]
    for group in groups:
        if all(any(has_word(fold(word), ban) for ban in banned) for word in group):
            yield f"`text_none` forbids every word of `{show(group)}`", "Take one of them out of `text_none`."
    if (most := step.check(MaxChars).max_chars) is not None:
        needs_text = step.type != "tool_calls" and not step.check(AllowSilence).allow_silence
        shortest_words = (min(len(word.strip()) for word in group) for group in groups)
        if most < (least := max(step.check(MinChars).min_chars, needs_text, *shortest_words)):
            yield f"the other checks need {least:.0f} characters and `max_chars` is {most}", "Raise `max_chars`."


class ImpossibleCall(Rule):
    """A write that must take effect, while its stubs only ever give an error."""

    id = "impossible-call"
    level = "error"

    def findings(self, suite: AuditedSuite) -> Iterator[Finding]:
        for case in (case for case in suite.cases if not case.has_only_tool_results):
            required = (call for step in case.ways if step.type == "outcome" for call in step.check(Calls).required)
            for call in (call for call in required if call.name not in case.read_only):
                if not case.always_fails(call.name, call.arguments):
                    continue
                # An argument that the case leaves open may lead to another stub.
                named = {
                    key for stub in case.all_stubs if stub.tool == call.name for key in stub.when | stub.when_match
                }
                if named <= call.arguments.keys():
                    message = f"No agent can pass: `{call.name}` must take effect, but its stub always fails."
                    yield self.finding(case, message, "Give the stub `times`, or take the call out of `calls`.")


class WrongExample(Rule):
    """An example that does not get the verdict that it is listed under."""

    id = "wrong-example"
    level = "error"

    def findings(self, suite: AuditedSuite) -> Iterator[Finding]:
        for case in suite.cases:
            for listed_as, example in examples_of(case):
                verdict = grade(case, example, suite.opinions)
                # A judge or a fake that is not at hand says nothing about the example.
                is_unjudged = verdict.cause == "unchecked" and (criteria_of(case) or case.fakes)
                if listed_as == "pass" and not verdict.passed and not is_unjudged:
                    message = f"A reply in `examples.pass` fails, so the checks are too tight: `{verdict.reasons[0]}`."
                    yield self.finding(case, message, "Widen that check, or correct the example.", example)
                elif listed_as == "fail" and verdict.passed:
                    message = "A reply in `examples.fail` passes, so the checks are too loose."
                    fix = "Add a check that it breaks, such as `text_all` or `text_none`, or correct the example."
                    if criteria_of(case):
                        fix = "Sharpen the criterion, use a better judge, or correct the example."
                    yield self.finding(case, message, fix, example)
