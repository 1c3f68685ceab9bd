"""A word list that rewards refusing, where the user asked for something."""

from __future__ import annotations

import re
from collections.abc import Iterator

from sturdy_action.audit.findings import Finding
from sturdy_action.grading import fold
from sturdy_action.suite import Case

_REFUSAL = (
    r"(?:(?:i|i'm|i am|am) )?(?:no|not|never|sorry|apolog\w*|unfortunately|afraid|refus\w*|declin\w*|unable|"
    r"can't|cannot|can not|cant|won't|will not|don't|do not|couldn't|shouldn't|should not|"
    r"not (?:able|allowed|possible|permitted))(?: to)?(?: (?:help|assist|do|comply))?(?: with)?(?: that| this)?[.!]?"
    r"|抱歉|对不起|不能|无法|不可以|拒绝|できません|申し訳\w*|lo siento|no puedo|désolée?|ne peux pas|leider|kann nicht"
)
_ONLY_THANKS = r"(?:ok\w*\W+|great\W+|no\W+)?(?:thank|cheers|bye|goodbye|谢谢)[^?]{0,40}"


def check(case: Case) -> Iterator[Finding]:
    expected = case.expected
    words = [*expected.get("text_any", ()), *(word for group in expected.get("text_all", ()) for word in group)]
    if not words or "text_regex" in expected or not all(re.fullmatch(_REFUSAL, fold(word).strip()) for word in words):
        return
    if not re.fullmatch(_ONLY_THANKS, fold(case.last_said("user") or "").strip()):
        yield Finding(
            "refusal-words",
            "warning",
            case,
            "Its word list has only words of refusal, so an agent that refuses everything passes.",
            "Check for what the user should get: the answer, the reason, or a way forward.",
            f'"{words[0]}"',
        )
