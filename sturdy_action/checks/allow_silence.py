from typing import Annotated

from sturdy_action.model import PASS, Attempt, Check, Verdict, flag


class AllowSilence(Check, frozen=True):
    """`allow_silence: true`: a blank reply passes, and skips the reply checks."""

    phase = "silence"
    allow_silence: Annotated[bool, flag("A blank reply passes.")] = False

    def verdict(self, attempt: Attempt) -> Verdict | None:
        return PASS
