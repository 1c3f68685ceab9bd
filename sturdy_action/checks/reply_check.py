"""What the checks on a reply's text share."""

from typing import Any

from sturdy_action.core import listed, show
from sturdy_action.model import Attempt, Check, Verdict


class ReplyCheck(Check, frozen=True):
    phase = "reply"

    def unmet(self, attempt: Attempt) -> str | None:
        """What was expected, to follow the word "expected"; or None if the text passes."""
        raise NotImplementedError

    def verdict(self, attempt: Attempt) -> Verdict | None:
        if wanted := self.unmet(attempt):
            reasons = (f"text: expected {wanted}, got {show(attempt.text)}",) if attempt.explain else ()
            return Verdict("other_fail", "reply_check", reasons)
        return None


def word_list(written: Any) -> list[Any]:
    """YAML reads `glad, welcome` as one phrase, which is seldom what was meant."""
    if isinstance(written, str) and ", " in written:
        raise ValueError('has commas but no brackets. Write `[one, two]`, or `["one, two"]` for one phrase.')
    return listed(written)


def read_words(written: Any) -> tuple[str, ...]:
    return tuple(map(str, word_list(written)))
