"""From a case as it is written to a `Case`."""

from sturdy_action.checks import read_step, step_mismatches
from sturdy_action.core import Json, Mismatch, PatternTimeoutError, suggest
from sturdy_action.formats import read_messages
from sturdy_action.model import Case, Message, Step, build
from sturdy_action.tools import Toolset

from .stubbing import tool_mismatches

# Every other key is a field of `Case`. `scoring_note` is for people alone.
_READ_APART = frozenset(("id", "theme", "tools", "messages", "expected", "then", "scoring_note"))


def build_case(written: Json, tools: Toolset, theme: str, file: str, line: int, mismatches: list[Mismatch]) -> Case:
    """`written` must already fit the case file's schema."""
    step = read_step(read_messages(written["messages"], mismatches), written["expected"], mismatches)
    later = (
        [_later_step(each, index, mismatches) for index, each in enumerate(written["then"])]
        if "then" in written
        else ()
    )
    case_id, theme = str(written["id"]).strip(), str(written.get("theme", theme))
    return build(Case, written, case_id, theme, tools, (step, *later), file, line, apart=_READ_APART)


def _later_step(written: Json, index: int, mismatches: list[Mismatch]) -> Step:
    found: list[Mismatch] = []
    step = read_step((Message("user", str(written["user"])),), written["expected"], found)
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
    for name in case.tool_results if isinstance(case.tool_results, dict) else ():
        if name not in case.tools.by_name:
            message = f"`tool_results` names `{name}`, which is not in `tools`. {suggest(name, case.tools.by_name)}"
            found.append(Mismatch(["tool_results"], message))
    return found
