"""From a case as it is written to a `Case`."""

from msgspec.structs import replace

from sturdy_action.checks import read_step, step_mismatches
from sturdy_action.conversation import Conversation, Turn
from sturdy_action.core import Json, Mismatch, PatternTimeoutError
from sturdy_action.formats import read_messages
from sturdy_action.model import Case, Step, build, read_tool_results
from sturdy_action.tools import Toolset

from .stubbing import tool_mismatches

# Every other key is a field of `Case`. `scoring_note` is for people alone.
_READ_APART = frozenset(("id", "theme", "tools", "messages", "expected", "then", "tool_results", "scoring_note"))


def build_case(written: Json, tools: Toolset, theme: str, file: str, line: int, mismatches: list[Mismatch]) -> Case:
    """`written` must already fit the case file's schema."""
    step = read_step(read_messages(written["messages"], mismatches), written["expected"], mismatches)
    later = [_later_step(each, index, mismatches) for index, each in enumerate(written.get("then", ()))]
    case_id, theme = str(written["id"]).strip(), str(written.get("theme", theme))
    case = build(Case, written, case_id, theme, tools, (step, *later), file, line, apart=_READ_APART)
    if "tool_results" in written:
        return replace(case, stubs=case.stubs + read_tool_results(written["tool_results"]))
    return case


def _later_step(written: Json, index: int, mismatches: list[Mismatch]) -> Step:
    found: list[Mismatch] = []
    step = read_step(Conversation((Turn("user", str(written["user"])),)), written["expected"], found)
    mismatches += (each.under("then", index) for each in found)
    return step


def case_mismatches(case: Case) -> list[Mismatch]:
    """Why no agent could meet the case, or why it says something other than it seems to."""
    try:
        found = []
        for index, step in enumerate(case.steps, -1):
            for each in step_mismatches(step, case.tools):
                found.append(each.under("then", index, "expected") if index >= 0 else each.under("expected"))
        if case.stubs or case.read_only or case.failed_when:
            found += tool_mismatches(case, case.tools.by_name)
    except PatternTimeoutError as error:
        found = [Mismatch(["tools"], str(error))]
    return found
