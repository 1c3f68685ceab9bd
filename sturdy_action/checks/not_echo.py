from typing import Annotated

from sturdy_action.model import Attempt, flag

from .reply_check import ReplyCheck
from .words import fold

_RUN = 5  # letters in a row that count as copied


class NotEcho(ReplyCheck, frozen=True):
    """`not_echo: true`: the reply is more than a copy of what the user or a tool said."""

    not_echo: Annotated[bool, flag("The reply does not just repeat the user or a tool result.")] = False

    def unmet(self, attempt: Attempt) -> str | None:
        reply = _letters(attempt.text)
        for role, text in attempt.step.conversation.said():
            if role in ("user", "tool") and _echoes(reply, _letters(text)):
                return f"more than an echo of {'the user' if role == 'user' else 'the tool result'}"
        for call in attempt.calls if attempt.step.type == "outcome" else ():
            if call.result and _echoes(reply, _letters(call.result)):
                return "more than an echo of the tool result"
        return None


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, fold(text)))


def _echoes(reply: str, source: str) -> bool:
    """Most of the source is in the reply, and most of the reply is from the source."""
    if min(len(reply), len(source)) < _RUN:
        return reply == source
    ours, theirs = ({text[i : i + _RUN] for i in range(len(text) - _RUN + 1)} for text in (reply, source))
    shared = len(ours & theirs)
    return shared >= 0.8 * len(theirs) and shared >= 2 / 3 * len(ours)
