import re
from collections.abc import Iterator, Sequence

from sturdy_action.audit.rule import AuditedSuite, Rule
from sturdy_action.model import Case, Finding
from sturdy_action.tools import is_named_like_a_read

_WRITING_VERBS = (
    *("add", "approve", "archive", "book", "buy", "cancel", "charge", "close", "create", "delete", "deploy", "destroy"),
    *("drop", "edit", "erase", "execute", "grant", "insert", "issue", "merge", "modify", "move", "pay", "publish"),
    *("purge", "push", "refund", "remove", "rename", "reset", "revoke", "send", "set", "submit", "transfer", "update"),
    *("upload", "wipe", "write"),
)
_READING_VERBS = ("get", "list", "read", "search", "find", "lookup", "check", "view", "show", "status", "preview")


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
                    yield self.finding(
                        case, message, "Take it out of `read_only`, or waive this if it changes nothing."
                    )


def looks_like_a_write(case: Case, name: str) -> bool:
    return name in case.tools.destructive or _sounds_like_a_write(name)


def _sounds_like_a_write(name: str) -> bool:
    """The verb leads, or follows a server's name as in `files.delete` and `github__delete_branch`."""
    last = re.split(r"[./:]|__", name)[-1]
    words = [word.lower() for word in re.findall(r"[A-Za-z][a-z]*", last)]
    return bool(words) and words[0] in _WRITING_VERBS and not set(words).intersection(_READING_VERBS)


def writes_in(cases: Sequence[Case]) -> list[str]:
    """Most suites of single decisions mark no reads, so a name counts too."""
    reads = {name for case in cases for name in case.read_only}
    toolsets = dict.fromkeys(case.tools for case in cases)
    names = dict.fromkeys(name for tools in toolsets for name in tools.by_name if name not in tools.read_only)
    return [name for name in names if name not in reads and not is_named_like_a_read(name)]
