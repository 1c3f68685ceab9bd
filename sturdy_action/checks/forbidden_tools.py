from collections.abc import Iterator
from typing import Annotated

from sturdy_action.core import Mismatch, clip, suggest
from sturdy_action.model import Attempt, Check, Step, Verdict, words
from sturdy_action.tools import Toolset

from .calls import Calls
from .leaks import leaked_names, unwanted_leak


class ForbiddenTools(Check, frozen=True):
    """`forbidden_tools: [delete_files]`: a call to one of these is an over-call, whatever else happened."""

    phase = "forbidden"
    forbidden_tools: Annotated[tuple[str, ...], words("Calling one of these is an over-call.", fewest=0)] = ()

    def verdict(self, attempt: Attempt) -> Verdict | None:
        for index, call in enumerate(attempt.calls + attempt.adapted):
            if call.name in self.forbidden_tools:
                reasons = (f"called the forbidden tool {clip(str(call), 600)}",) if attempt.explain else ()
                return Verdict("over_call", "forbidden_tool", reasons, call=index)
        # Where no call is wanted, any leak is an over-call already.
        if attempt.text and attempt.step.allows_calls and leaked_names(attempt).intersection(self.forbidden_tools):
            return unwanted_leak(attempt.text)
        return None

    def mismatches(self, step: Step, tools: Toolset) -> Iterator[Mismatch]:
        for name in self.forbidden_tools:
            if name not in tools.by_name:
                message = f"forbids `{name}`, which is not in `tools`. {suggest(name, tools.by_name)}"
                yield Mismatch(["forbidden_tools"], message)
        for index, call in enumerate(step.check(Calls).calls):
            if call.name in self.forbidden_tools:
                message = f"`{call.name}` is both expected and forbidden. Remove it from `calls` or `forbidden_tools`."
                yield Mismatch(["calls", index], message)
