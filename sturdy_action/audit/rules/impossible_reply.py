from collections.abc import Iterator

from sturdy_action.audit.rule import AuditedSuite, Rule
from sturdy_action.checks import (
    AllowSilence,
    Asks,
    AsksFor,
    AsksQuestion,
    MaxChars,
    MinChars,
    TextAll,
    TextAny,
    TextNone,
)
from sturdy_action.checks.words import fold, has_word
from sturdy_action.core import show
from sturdy_action.model import Finding, Step


class ImpossibleReply(Rule):
    """Reply checks that contradict each other."""

    id = "impossible-reply"
    level = "error"

    def findings(self, suite: AuditedSuite) -> Iterator[Finding]:
        for case in suite.cases:
            for contradiction, fix in (each for step in case.steps for each in _contradictions(step)):
                yield self.finding(case, f"No reply can pass: {contradiction}.", fix)


def _contradictions(step: Step) -> Iterator[tuple[str, str]]:
    any_of, asks = step.check(TextAny), step.check(AsksQuestion).asks_question
    banned, most = step.check(TextNone).text_none, step.check(MaxChars).max_chars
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
    if most is not None:
        needs_text = step.type != "tool_calls" and not step.check(AllowSilence).allow_silence
        shortest_words = (min(len(word.strip()) for word in group) for group in groups)
        if most < (least := max(step.check(MinChars).min_chars, needs_text, *shortest_words)):
            yield f"the other checks need {least:.0f} characters and `max_chars` is {most}", "Raise `max_chars`."
