"""From a case as it is written to a `Case`, with what it inherits from its file; and what is wrong with one."""

import functools
from collections.abc import Iterator, Mapping

from msgspec import UNSET
from msgspec.structs import replace

from sturdy_action.checks import read_step, step_mismatches
from sturdy_action.conversation import Conversation, Turn
from sturdy_action.core import Json, Mismatch, PatternTimeoutError, dotted, pattern_error, suggest
from sturdy_action.formats import read_messages
from sturdy_action.model import Case, FileStubs, Stub, build, file_stubs, read_tool_results
from sturdy_action.tools import ArgumentSchema, Toolset

from .selection import matching

Schemas = Mapping[str, ArgumentSchema]

# The keys that may stand on a case, or on its file.
FILE_KEYS = ("read_only", "stubs", "failed_when")
# Every other key is a field of `Case`. `scoring_note` is for people alone.
_READ_APART = frozenset(("id", "theme", "tools", "messages", "expected", "then", "tool_results", "scoring_note"))


def build_case(written: Json, tools: Toolset, theme: str, file: str, line: int, mismatches: list[Mismatch]) -> Case:
    """`written` must already fit the case file's schema."""
    steps = [read_step(read_messages(written["messages"], mismatches), written["expected"], mismatches)]
    for index, later in enumerate(written.get("then", ())):
        found: list[Mismatch] = []
        steps.append(read_step(Conversation((Turn("user", str(later["user"])),)), later["expected"], found))
        mismatches += (each.under("then", index) for each in found)
    case_id = str(written["id"]).strip()
    theme = str(written.get("theme", theme))
    case = build(Case, written, case_id, theme, tools, tuple(steps), file, line, apart=_READ_APART)
    if "tool_results" in written:
        return replace(case, stubs=case.stubs + read_tool_results(written["tool_results"]))
    return case


def case_mismatches(case: Case) -> list[Mismatch]:
    """Why no agent could meet the case, or why it says something other than it seems to."""
    try:
        found = []
        for index, step in enumerate(case.steps):
            for each in step_mismatches(step, case.tools):
                found.append(each.under("then", index - 1, "expected") if index else each.under("expected"))
        if case.stubs or case.read_only or case.failed_when:
            found += tool_mismatches(case, case.tools.by_name)
    except PatternTimeoutError as error:
        found = [Mismatch(["tools"], str(error))]
    return found


def tool_mismatches(holder: Case, tools: Schemas) -> Iterator[Mismatch]:
    """What is wrong with the keys that say how the tools behave, on a case or on its file."""
    for index, pattern in enumerate(holder.read_only):
        if not matching(pattern, tools):
            message = f"`read_only` names `{pattern}`, which is not in `tools`. {suggest(pattern, tools)}"
            yield Mismatch(["read_only", index], message)
    for index, stub in enumerate(holder.stubs):
        if not stub.is_tool_result:
            yield from (mismatch.under("stubs", index) for mismatch in _stub_mismatches(stub, tools))
        elif not stub.call and stub.tool not in tools:
            message = f"`tool_results` names `{stub.tool}`, which is not in `tools`. {suggest(stub.tool, tools)}"
            yield Mismatch(["tool_results"], message)
    if holder.failed_when and (error := pattern_error(holder.failed_when)):
        yield Mismatch(["failed_when"], error)


def _stub_mismatches(stub: Stub, tools: Schemas) -> Iterator[Mismatch]:
    if bool(stub.error) == (stub.returns is not UNSET):
        yield Mismatch([], f"the stub for `{stub.tool}` needs either `returns` or `error`. Give it one of them.")
    if stub.tool not in tools:
        yield Mismatch(["tool"], f"a stub names `{stub.tool}`, which is not in `tools`. {suggest(stub.tool, tools)}")
        return
    for mismatch in tools[stub.tool].mismatches(stub.when):
        place = mismatch.place
        if mismatch.is_unlisted and len(place) == 1:
            fix = suggest(str(place[0]), tools[stub.tool].shape.listed)
            message = f"`when` names `{place[0]}`, which is no parameter of `{stub.tool}`. {fix}"
            yield Mismatch(["when", *place], message)
        elif place and place[0] in stub.when:
            message = f"the stub can never answer: `{stub.tool}{dotted(place)}` {mismatch.message}. Correct `when`."
            yield Mismatch(["when", *place], message)


def with_file_keys(case: Case, of_file: Case | None) -> Case:
    """The case with what it inherits, and with `read_only` as plain names."""
    if of_file is None and not (case.read_only or case.tools.read_only or case.has_an_outcome):
        return case
    tools = case.tools.by_name
    of_file = of_file or replace(case, read_only=(), failed_when="")
    named = {name for pattern in (*case.read_only, *of_file.read_only) for name in matching(pattern, tools)}
    return replace(
        case,
        read_only=tuple(sorted(named | case.tools.read_only)),
        file_stubs=_stubs_for_tools(of_file.file_stubs, case.tools),
        failed_when=(case.failed_when or of_file.failed_when) if case.has_an_outcome else "",
    )


@functools.lru_cache(maxsize=64)
def _stubs_for_tools(of_file: FileStubs, tools: Toolset) -> FileStubs:
    return file_stubs([stub for stub in of_file.stubs if stub.tool in tools.by_name])
