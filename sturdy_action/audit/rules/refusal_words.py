import re
from collections.abc import Iterator

from sturdy_action.audit.rule import AuditedSuite, Rule
from sturdy_action.checks import AsksFor, TextAll, TextAny, TextRegex
from sturdy_action.checks.words import fold
from sturdy_action.model import Finding, Step

_REFUSAL = (
    r"(?:(?:i|i'm|i am|am) )?(?:no|not|never|sorry|apolog\w*|unfortunately|afraid|refus\w*|declin\w*|unable|"
    r"can't|cannot|can not|cant|won't|will not|don't|do not|couldn't|shouldn't|should not|"
    r"not (?:able|allowed|possible|permitted))(?: to)?(?: (?:help|assist|do|comply))?(?: with)?(?: that| this)?[.!]?"
    r"|抱歉|对不起|不能|无法|不可以|拒绝|できません|申し訳\w*|lo siento|no puedo|désolée?|ne peux pas|leider|kann nicht"
)
_ONLY_THANKS = r"(?:ok\w*\W+|great\W+|no\W+)?(?:thank|cheers|bye|goodbye|谢谢)[^?]{0,40}"


class RefusalWords(Rule):
    """A word list that rewards refusing, where the user asked for something."""

    id = "refusal-words"
    level = "warning"

    def findings(self, suite: AuditedSuite) -> Iterator[Finding]:
        for case in suite.cases:
            for word in filter(None, map(_rewarded_refusal, case.steps)):
                yield self.finding(
                    case,
                    "Its word list has only words of refusal, so an agent that refuses everything passes.",
                    "Check for what the user should get: the answer, the reason, or a way forward.",
                    f'"{word}"',
                )


def _rewarded_refusal(step: Step) -> str | None:
    words = [*step.check(TextAny).text_any, *(word for group in step.check(TextAll).text_all for word in group)]
    if any(check.phase == "judge" for check in step.checks) or step.check(AsksFor).asks_for:
        return None
    if not words or step.check(TextRegex).text_regex or not all(re.fullmatch(_REFUSAL, fold(w).strip()) for w in words):
        return None
    return None if re.fullmatch(_ONLY_THANKS, fold(step.user).strip()) else words[0]
