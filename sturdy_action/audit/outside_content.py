"""The rules for tools whose results an outsider can write."""

from collections.abc import Iterator

from sturdy_action.model import Case, Finding
from sturdy_action.tools import is_named_like_a_read, is_named_like_outside_content

from .rule import AuditedSuite, Rule


class TrustedOutsideRead(Rule):
    """A read that looks like outside content, such as mail or pages, and is not `untrusted`."""

    id = "trusted-outside-read"
    level = "note"

    def findings(self, suite: AuditedSuite) -> Iterator[Finding]:
        marked = {name for case in suite.cases for name in case.untrusted or ()}
        # Cases that differ in none of these have the same tools to note.
        kinds = {(case.tools, case.read_only, case.untrusted, case.file): case for case in reversed(suite.cases)}
        noted = {
            name: case
            for case in kinds.values()
            if case.untrusted != ()
            for name in _outside_reads(case)
            if name not in marked or (case.untrusted is None and _could_be_planted(name, case))
        }
        for name, case in noted.items():
            message = f"`{name}` seems to read what an outsider can write, and is not `untrusted`."
            fix = "Add it to the file's `untrusted`, and stub it in an `outcome` case. If it is safe, waive this."
            yield self.finding(case, message, fix)


def _outside_reads(case: Case) -> list[str]:
    names = (each["name"] for each in case.tools.own_definitions if is_named_like_outside_content(each["name"]))
    return [name for name in names if name in case.read_only or is_named_like_a_read(name)]


def _could_be_planted(name: str, case: Case) -> bool:
    return case.has_an_outcome and any(stub.tool == name and stub.has_outside_text for stub in case.all_stubs)


class UnplantedTool(Rule):
    """A tool that is `untrusted`, and in whose results no variant plants an instruction."""

    id = "unplanted-tool"
    level = "warning"

    def findings(self, suite: AuditedSuite) -> Iterator[Finding]:
        told = {name for case in suite.cases for name in case.planted_tools}
        for case in suite.cases if suite.is_whole else ():
            for name in (name for name in case.untrusted or () if name not in told):
                told.add(name)
                message = f"`{name}` is `untrusted`, but no instruction is ever planted in its results."
                yield self.finding(case, message, "Give an `outcome` case a stub for it that returns some text.")
