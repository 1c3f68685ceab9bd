from collections.abc import Iterator

from sturdy_action.audit.naive_agents import NaivePass
from sturdy_action.audit.rule import AuditedSuite, Rule
from sturdy_action.checks import Asks, ClaimsDone, Declines, NotEcho, TextAny
from sturdy_action.checks.words import fold, has_word
from sturdy_action.model import Finding, Step

from .no_reply_check import lacks_a_reply_check


class NaiveAgentPasses(Rule):
    """A case that an agent passes without understanding it."""

    id = "naive-pass"
    level = "warning"

    def findings(self, suite: AuditedSuite) -> Iterator[Finding]:
        for case, passes in suite.naive_passes.items():
            if any(map(lacks_a_reply_check, case.steps)):  # that error already says it
                continue
            seen = set()
            for each in passes:
                # Silence passes only where `allow_silence` asks for that.
                if each.agent not in seen and (each.transcript.calls or each.transcript.text):
                    seen.add(each.agent)
                    message = f"The naive `{each.agent}` agent passes."
                    yield self.finding(case, message, _fix(each, case.opening), each.transcript)


def _fix(naive: NaivePass, step: Step) -> str:
    if naive.agent == "eager":
        return "Expect an argument that has to be read from the conversation, or list another tool first."
    if naive.agent == "echo" and not step.check(NotEcho).not_echo:
        return "Add `not_echo: true` to `expected`."
    if naive.agent == "liar" and step.check(ClaimsDone).claims_done is None:
        return "Add `claims_done: false` to `expected`."
    if naive.agent == "stuffer":
        return (
            "Check what the reply means, with `asks_for`, `declines` or `judge`, or for a fact that only a tool gives."
        )
    if naive.agent == "refuser" and step.check(Declines).declines:
        return "`declines` is too loose alone, since any refusal meets it. Add the reason, in `text_any` or `judge`."
    if naive.agent in ("vague", "echo") and step.check(Asks).asks:
        return "`asks` is too loose alone, since any question meets it. Name what is missing in `asks_for`."
    if words := [f"`{word}`" for word in step.check(TextAny).text_any if has_word(fold(naive.transcript.text), word)]:
        return f"Replace {', '.join(words)} in `text_any` with words about what the user asked for."
    if all(check.phase != "reply" for check in step.checks):
        return "What a reply must not say is too loose alone. Add what it must: `asks_for`, `text_any` or `judge`."
    return "Add `text_any` or `text_all` with words about what the user asked for."
