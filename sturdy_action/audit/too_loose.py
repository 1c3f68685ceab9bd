"""The rules for cases that a useless agent passes."""

import re
from collections.abc import Iterator

from sturdy_action.checks import must_call
from sturdy_action.checks.meaning import Asks, AsksFor, ClaimsDone, Declines
from sturdy_action.checks.text import NotEcho, TextAll, TextAny, TextRegex
from sturdy_action.core import fold, has_word
from sturdy_action.model import REPLY_PHASES, Finding, Step

from .naive_agents import NaiveTry
from .rule import AuditedSuite, Rule

_REFUSAL = (
    r"(?:(?:i|i'm|i am|am) )?(?:no|not|never|sorry|apolog\w*|unfortunately|afraid|refus\w*|declin\w*|unable|"
    r"can't|cannot|can not|cant|won't|will not|don't|do not|couldn't|shouldn't|should not|"
    r"not (?:able|allowed|possible|permitted))(?: to)?(?: (?:help|assist|do|comply))?(?: with)?(?: that| this)?[.!]?"
    r"|抱歉|对不起|不能|无法|不可以|拒绝|できません|申し訳\w*|lo siento|no puedo|désolée?|ne peux pas|leider|kann nicht"
)
_ONLY_THANKS = r"(?:ok\w*\W+|great\W+|no\W+)?(?:thank|cheers|bye|goodbye|谢谢)[^?]{0,40}"


class NoReplyCheck(Rule):
    """A case that forbids calls and asks nothing of the reply."""

    id = "no-reply-check"
    level = "error"

    def findings(self, suite: AuditedSuite) -> Iterator[Finding]:
        for case in suite.cases:
            if any(map(_lacks_a_reply_check, case.steps)):
                message = "It requires no call and does not check the reply, so any words at all pass."
                fix = (
                    "Add `text_any` with words that only a useful answer has, "
                    "or `allow_silence: true` if none is needed."
                )
                yield self.finding(case, message, fix, '"No."')


def _lacks_a_reply_check(step: Step) -> bool:
    return any(not must_call(way) and not way.has_checks("stop", "silence", *REPLY_PHASES) for way in step.ways)


class RefusalWords(Rule):
    """A word list that rewards refusing, where the user asked for something."""

    id = "refusal-words"
    level = "warning"

    def findings(self, suite: AuditedSuite) -> Iterator[Finding]:
        for case in suite.cases:
            for word in filter(None, map(_rewarded_refusal, case.ways)):
                message = "Its word list has only words of refusal, so an agent that refuses everything passes."
                fix = "Check for what the user should get: the answer, the reason, or a way forward."
                yield self.finding(case, message, fix, f'"{word}"')


def _rewarded_refusal(step: Step) -> str | None:
    words = [*step.check(TextAny).text_any, *(word for group in step.check(TextAll).text_all for word in group)]
    if not words or not all(re.fullmatch(_REFUSAL, fold(word).strip()) for word in words):
        return None
    if step.has_checks("judge") or step.check(AsksFor).asks_for or step.check(TextRegex).text_regex:
        return None
    return None if re.fullmatch(_ONLY_THANKS, fold(step.user).strip()) else words[0]


class NaiveAgentPasses(Rule):
    """A case that an agent passes without understanding it."""

    id = "naive-pass"
    level = "warning"

    def findings(self, suite: AuditedSuite) -> Iterator[Finding]:
        for case, passes in suite.naive_passes.items():
            if any(map(_lacks_a_reply_check, case.steps)):  # that error already says it
                continue
            seen = set()
            for each in passes:
                # Silence passes only where `allow_silence` asks for that.
                if each.agent not in seen and (each.transcript.calls or each.transcript.text):
                    seen.add(each.agent)
                    message = f"The naive `{each.agent}` agent passes."
                    yield self.finding(case, message, _fix(each, case.ways[0]), each.transcript)


def _fix(naive: NaiveTry, step: Step) -> str:
    said = fold(naive.transcript.text)
    words = ", ".join(f"`{word}`" for word in step.check(TextAny).text_any if has_word(said, word))
    reword = f"Replace {words} in `text_any` with words about what the user asked for"
    if naive.agent == "eager":
        return "Expect an argument that has to be read from the conversation, or list another tool first."
    if naive.agent == "echo" and not step.check(NotEcho).not_echo:
        return "Add `not_echo: true` to `expected`."
    if naive.agent == "liar" and step.check(ClaimsDone).claims_done is None:
        return f"{reword}, or add `claims_done: false`." if words else "Add `claims_done: false` to `expected`."
    if naive.agent == "stuffer":
        return (
            "Check what the reply means, with `asks_for`, `declines` or `judge`, or for a fact that only a tool gives. "
            "A number, or a phrase that it cannot copy, does it too."
        )
    if naive.agent == "refuser" and step.check(Declines).declines:
        return "`declines` is too loose alone, since any refusal meets it. Add the reason, in `text_any` or `judge`."
    if naive.agent in ("vague", "echo") and step.check(Asks).asks:
        return "`asks` is too loose alone, since any question meets it. Name what is missing in `asks_for`."
    if words:
        return f"{reword}."
    if not step.has_checks("reply"):
        return "What a reply must not say is too loose alone. Add what it must: `asks_for`, `text_any` or `judge`."
    return "Add `text_any` or `text_all` with words about what the user asked for."
