from typing import Annotated

from sturdy_action.model import Attempt, of_type

from .reply_check import ReplyCheck


class MinChars(ReplyCheck, frozen=True):
    """`min_chars: 20`: the reply is at least that long, less the space around it."""

    min_chars: Annotated[int, of_type("integer", "The shortest reply.", minimum=0)] = 0

    def unmet(self, attempt: Attempt) -> str | None:
        length = len(attempt.text.strip())
        return None if length >= self.min_chars else f"at least {self.min_chars} characters, not {length}"


class MaxChars(ReplyCheck, frozen=True):
    """`max_chars: 400`: the reply is at most that long, less the space around it."""

    max_chars: Annotated[int | None, of_type("integer", "The longest reply.", minimum=0)] = None

    def unmet(self, attempt: Attempt) -> str | None:
        length, most = len(attempt.text.strip()), self.max_chars
        return None if most is None or length <= most else f"at most {most} characters, not {length}"
