from typing import Annotated

from sturdy_action.core import count
from sturdy_action.model import Attempt, Check, Verdict, of_type


class MaxCalls(Check, frozen=True):
    """`max_calls: 4`: the agent makes at most that many calls, reads and failed ones included."""

    phase = "budget"
    max_calls: Annotated[int | None, of_type("integer", "The most calls, reads included.", minimum=0)] = None

    def verdict(self, attempt: Attempt) -> Verdict | None:
        if self.max_calls is None or len(attempt.calls) <= self.max_calls:
            return None
        reason = f"expected at most {count(self.max_calls, 'call')}, got {len(attempt.calls)}"
        return Verdict("wrong_call", "extra_call", (reason,), call=self.max_calls)
