"""The rules for tools whose results an outsider can write."""

import functools
from collections.abc import Iterator

from msgspec.structs import replace

from sturdy_action.model import Case, Finding
from sturdy_action.tools import Toolset, is_named_like_a_read, is_named_like_outside_content

from .rule import AuditedSuite, Rule


class TrustedOutsideRead(Rule):
    """A read that looks like outside content, such as mail or pages, and is not `untrusted`."""

    id = "trusted-outside-read"
    level = "note"

    def findings(self, suite: AuditedSuite) -> Iterator[Finding]:
        marked = {name for case in suite.cases for name in case.untrusted or ()}
        noted: dict[str, Case] = {}
        for case in (case for case in suite.cases if case.untrusted != ()):
            for name in _outside_reads(case.tools, case.read_only):
                if name not in marked or (case.untrusted is None and replace(case, untrusted=(name,)).planted_tools):
                    noted.setdefault(name, case)
        for name, case in noted.items():
            message = f"`{name}` seems to read what an outsider can write, and is not `untrusted`."
            fix = "Add it to the file's `untrusted`, and stub it in an `outcome` case. If it is safe, waive this."
            yield self.finding(case, message, fix)


@functools.lru_cache(maxsize=256)
def _outside_reads(tools: Toolset, reads: tuple[str, ...]) -> list[str]:
    names = (each["name"] for each in tools.own_definitions if is_named_like_outside_content(each["name"]))
    return [name for name in names if name in reads or is_named_like_a_read(name)]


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
