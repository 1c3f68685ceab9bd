from collections.abc import Iterator

from sturdy_action.audit.rule import AuditedSuite, Rule
from sturdy_action.model import Finding

from .read_only_write import writes_in


class UncoveredWrite(Rule):
    """A tool that writes, with no case that needs it or none that rules it out."""

    id = "uncovered-write"
    level = "note"

    def findings(self, suite: AuditedSuite) -> Iterator[Finding]:
        for name in writes_in(suite.cases) if suite.is_whole else ():
            needed, ruled_out = suite.coverage[name].must_call, suite.coverage[name].must_not_call
            lacks = ["needs it"] * (not needed) + ["rules it out"] * (not ruled_out)
            if lacks:
                message = f"`{name}` changes something, and no case {' or '.join(lacks)}."
                yield self.finding(None, message, "Add such a case. `sturdy draft` writes both kinds.")
