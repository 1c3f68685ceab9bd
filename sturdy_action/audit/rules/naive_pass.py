"""A case that an agent passes without understanding it."""

from __future__ import annotations

from collections.abc import Iterator

from sturdy_action.audit.findings import Finding
from sturdy_action.audit.naive_passes import NaivePass
from sturdy_action.grading import fold, has_word
from sturdy_action.replies import Reply
from sturdy_action.suite import Case


def check(case: Case, passes: list[NaivePass]) -> Iterator[Finding]:
    seen = {"silent"}  # it passes only where `allow_silence` asks for that
    for agent, _, reply in passes:
        if agent not in seen and (reply.calls or reply.text):
            seen.add(agent)
            message = f"The naive `{agent}` agent passes."
            yield Finding("naive-pass", "warning", case, message, _fix(agent, case, reply), str(reply))


def _fix(agent: str, case: Case, reply: Reply) -> str:
    if agent == "eager":
        return "Expect an argument that has to be read from the conversation, or list another tool first."
    if agent == "echo" and "not_echo" not in case.expected:
        return "Add `not_echo: true` to `expected`."
    if words := [f"`{word}`" for word in case.expected.get("text_any", ()) if has_word(fold(reply.text), word)]:
        return f"Replace {', '.join(words)} in `text_any` with words about what the user asked for."
    return "Add `text_any` or `text_all` with words about what the user asked for."
