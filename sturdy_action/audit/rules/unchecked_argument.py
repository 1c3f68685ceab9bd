from collections.abc import Iterator

from sturdy_action.audit.rule import AuditedSuite, Rule
from sturdy_action.checks import Calls, ExpectedCall, Matcher
from sturdy_action.model import Case, Finding

from .read_only_write import writes_in

_ANYTHING = Matcher(any=True)


class UncheckedArgument(Rule):
    """A required argument of a write that may have any value in every case."""

    id = "unchecked-argument"
    level = "note"

    def findings(self, suite: AuditedSuite) -> Iterator[Finding]:
        first: dict[str, Case] = {}
        pinned: set[tuple[str, str]] = set()
        for case in suite.cases if suite.is_whole else ():
            for call in (call for step in case.steps for call in step.check(Calls).calls):
                first.setdefault(call.name, case)
                pinned.update((call.name, name) for name in _pinned(call))
        for tool in filter(first.__contains__, writes_in(suite.cases)):
            shape = first[tool].tools.by_name[tool].shape
            for name in shape.required:
                if (tool, name) not in pinned and not shape.null_means_absent(name):
                    message = f"No case checks `{tool}.{name}`, so a wrong value passes."
                    yield self.finding(first[tool], message, "Give its value in `arguments` or `arguments_match`.")


def _pinned(call: ExpectedCall) -> list[str]:
    return [*call.arguments, *(name for name, matcher in call.arguments_match.items() if matcher != _ANYTHING)]
