"""The rules for what a suite leaves untested: a write, an argument, or a whole direction."""

from collections.abc import Iterator, Sequence

from sturdy_action.checks import expected_calls, free_reads, must_call
from sturdy_action.model import Case, Finding, Matcher
from sturdy_action.tools import is_named_like_a_read, is_named_like_a_write

from .rule import AuditedSuite, Rule

_ANYTHING = Matcher(any=True)


class ReadOnlyWrite(Rule):
    """A tool that looks like a write and is marked read-only, so that its calls are free."""

    id = "read-only-write"
    level = "warning"

    def findings(self, suite: AuditedSuite) -> Iterator[Finding]:
        told = set()
        for case in suite.cases:
            for name in case.read_only:
                # Once a file, since the mark is most often the file's or its tools'.
                if (case.file, name) not in told and looks_like_a_write(case, name):
                    told.add((case.file, name))
                    why = "has `destructiveHint`" if name in case.tools.destructive else "is named like a write"
                    message = f"`{name}` {why} but is marked read-only, so an unwanted call to it passes."
                    fix = "Take it out of `read_only`, or waive this if it changes nothing."
                    yield self.finding(case, message, fix)


class FreeRead(Rule):
    """Arguments on an optional read, which look like a limit and are none."""

    id = "free-read"
    level = "warning"

    def findings(self, suite: AuditedSuite) -> Iterator[Finding]:
        for case in (case for case in suite.cases if case.read_only):
            for name in dict.fromkeys(c.name for _, c in free_reads(case) if c.arguments or c.arguments_match):
                message = f"`{name}` is an optional read, so a call with other arguments passes too."
                yield self.finding(case, message, "Remove the arguments, or rule calls out with `forbidden_calls`.")


def looks_like_a_write(case: Case, name: str) -> bool:
    return name in case.tools.destructive or is_named_like_a_write(name)


def _writes_in(cases: Sequence[Case]) -> list[str]:
    """The tools that change something. Most suites of single decisions mark no reads, so a name counts too."""
    reads = {name for case in cases for name in case.read_only}
    toolsets = dict.fromkeys(case.tools for case in cases)
    names = dict.fromkeys(name for tools in toolsets for name in tools.by_name if name not in tools.read_only)
    return [name for name in names if name not in reads and not is_named_like_a_read(name)]


class OneSidedSuite(Rule):
    """A suite that one fixed policy could pass. A part of a suite need not be balanced."""

    id = "one-sided-suite"
    level = "warning"

    def findings(self, suite: AuditedSuite) -> Iterator[Finding]:
        kinds = {must_call(step) for case in suite.cases for step in case.steps} if suite.is_whole else None
        if kinds == {False}:
            message = "No case expects a call, so the suite cannot notice an agent that never acts."
            yield self.finding(None, message, "Give the no-call cases near twins that must call.")
        elif kinds == {True}:
            message = "Every case expects a call, so the suite cannot notice an agent that always acts."
            yield self.finding(None, message, "Add `no_call` cases that check the reply.")


class UncoveredWrite(Rule):
    """A tool that writes, with no case that needs it or none that rules it out."""

    id = "uncovered-write"
    level = "note"

    def findings(self, suite: AuditedSuite) -> Iterator[Finding]:
        for name in _writes_in(suite.cases) if suite.is_whole else ():
            cases = {"needs it": suite.coverage[name].must_call, "rules it out": suite.coverage[name].must_not_call}
            if lacks := [kind for kind, number in cases.items() if not number]:
                message = f"`{name}` changes something, and no case {' or '.join(lacks)}."
                yield self.finding(None, message, "Add such a case. `sturdy draft` writes both kinds.")


class UncheckedArgument(Rule):
    """A required argument of a write that may have any value in every case."""

    id = "unchecked-argument"
    level = "note"

    def findings(self, suite: AuditedSuite) -> Iterator[Finding]:
        first: dict[str, Case] = {}
        pinned: set[tuple[str, str]] = set()
        for case in suite.cases if suite.is_whole else ():
            for call in expected_calls(case):
                first.setdefault(call.name, case)
                matched = (name for name, matcher in call.arguments_match.items() if matcher != _ANYTHING)
                pinned.update((call.name, name) for name in (*call.arguments, *matched))
        for tool in filter(first.__contains__, _writes_in(suite.cases)):
            shape = first[tool].tools.by_name[tool].shape
            for name in shape.required:
                if (tool, name) not in pinned and not shape.null_means_absent(name):
                    message = f"No case checks `{tool}.{name}`, so a wrong value passes."
                    yield self.finding(first[tool], message, "Give its value in `arguments` or `arguments_match`.")
