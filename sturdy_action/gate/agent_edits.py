"""What a change does to the agent's tools and system messages, as far as the cases show them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sturdy_action.checks import Forbidden, expected_calls
from sturdy_action.core import Json, clip, json_text, same_json, text_differences
from sturdy_action.model import AgentEdit, AgentPart, Case, Change, Run, SideResult
from sturdy_action.model.case import tool_names
from sturdy_action.tools import Toolset, has_a_reading_verb

from .case_pair import Pair

_MOST_FOR_A_TOOL = 5
_HANDOFF = "transfer_to_"


def tool_edits(old: Toolset, new: Toolset) -> list[AgentEdit]:
    then, now = ({each["name"]: each for each in tools.written()} for tools in (old, new))
    added = [name for name in now if name not in then]
    edits = [AgentEdit("tool", name, "is new", after=clip(now[name]["description"], 200)) for name in added]
    edits += [AgentEdit("tool", name, "is gone") for name in then if name not in now]
    for name in (name for name in now if name in then):
        edits += list(_edits_to(name, then[name], now[name]))[:_MOST_FOR_A_TOOL]
        if (name in old.read_only) != (name in new.read_only):
            edits.append(AgentEdit("tool", name, f"is {'now' if name in new.read_only else 'no longer'} read-only"))
    return edits


def _edits_to(name: str, then: Json, now: Json) -> Iterator[AgentEdit]:
    for place, before, after in _differences(then, now, ()):
        where = clip(".".join(step for step in place if step not in ("parameters", "properties")) or "parameters", 100)
        what = "has a new description" if place == ("description",) else f"has a new `{where}`"
        if after is None:
            what = f"has lost `{where}`"
        for old_words, new_words in text_differences(_as_text(before), _as_text(after)):
            yield AgentEdit("tool", name, what, old_words, new_words)


def edits_within(part: AgentPart, name: str, then: Any, now: Any) -> list[AgentEdit]:
    """The places where two values differ, with their words."""
    edits = []
    for place, before, after in _differences(then, now, (name,)):
        phrase = {(True, False): "is new", (False, True): "is gone"}.get((before is None, after is None), "has changed")
        for words in text_differences(_as_text(before), _as_text(after)) or [("", "")]:
            edits.append(AgentEdit(part, clip(".".join(place), 100), phrase, *words))
    return edits[:_MOST_FOR_A_TOOL]


def _as_text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json_text(value)


def _differences(then: Any, now: Any, place: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any, Any]]:
    if isinstance(then, dict) and isinstance(now, dict):
        for key in dict.fromkeys([*then, *now]):
            yield from _differences(then.get(key), now.get(key), (*place, key))
    elif not same_json(then, now):
        yield place, then, now


def edits_in_cases(pairs: Sequence[Pair], renamed: Mapping[str, str]) -> list[AgentEdit]:
    """The base's side of each pair has the new names already."""
    edits = [AgentEdit("tool", new.partition(".")[0], _renaming(old, new)) for old, new in renamed.items()]
    for old, new in dict.fromkeys((pair.before.case.tools, pair.after.case.tools) for pair in pairs):
        edits += tool_edits(old, new) if old is not new else ()
    reworded = (pair for pair in pairs if pair.before.case.opening.conversation != pair.after.case.opening.conversation)
    for then, now in dict.fromkeys((_system(pair.before.case), _system(pair.after.case)) for pair in reworded):
        for words in text_differences(then, now):
            edits.append(AgentEdit("prompt", "messages", "has a new system message", *words))
    return list(dict.fromkeys(edits))


def without_repeats(edits: Sequence[AgentEdit]) -> list[AgentEdit]:
    """What the model was seen to get needs no second mention from the cases that spell it out."""
    seen = [edit for edit in edits if edit.cases]
    tools = {edit.name for edit in seen if edit.part == "tool"}
    words = {(edit.before, edit.after) for edit in seen}

    def is_a_repeat(edit: AgentEdit) -> bool:
        return (edit.before, edit.after) in words and (edit.part == "prompt" or edit.name in tools)

    return [edit for edit in edits if edit.cases or not is_a_repeat(edit)]


def _renaming(old: str, new: str) -> str:
    return f"has renamed `{old.partition('.')[2]}` to `{new.partition('.')[2]}`" if "." in old else f"was `{old}`"


def _system(case: Case) -> str:
    return "\n".join(turn.text for turn in case.opening.conversation.turns if turn.role == "system")


def likeliest_causes_first(edits: Sequence[AgentEdit], changes: Sequence[Change]) -> tuple[AgentEdit, ...]:
    """Edits to the tools of the cases that got worse; then those that reach every case; then the other tools."""
    touched: set[str | None] = set()
    for change in (change for change in changes if change.harmful):
        touched.update(call.name for call in expected_calls(change.case))
        transcripts = (trial.transcript for trial in (change.was, change.now) if trial and trial.transcript)
        touched.update(call.name for transcript in transcripts for call in transcript.calls)
    to_other_tools = [edit for edit in edits if edit.part == "tool" and edit.name not in touched and not edit.cases]
    likelier = [edit for edit in edits if edit.part != "tool" or edit.name in touched or edit.cases]
    return (*sorted(likelier, key=lambda edit: (not edit.cases, edit.part != "tool")), *to_other_tools)


def new_tools_without_a_case(run: Run, base: SideResult, renamed: Mapping[str, str]) -> tuple[str, ...]:
    if run.first_run or not base.complete or base.invalid:  # nobody can say what is new
        return ()
    head = [result.case for result in run.head.results]
    known = {*tool_names(result.case for result in base.results), *renamed.values()}
    known.update(call.name for case in head for call in expected_calls(case))
    return tuple(name for name in tool_names(head) if name not in known)


def new_writes_without_a_case(run: Run) -> tuple[str, ...]:
    """The tools that the agent now offers its model, that may change something, and that no case calls or forbids."""
    if not run.new_tools:
        return ()
    cases = [result.case for result in run.head.results]
    covered = {call.name for case in cases for call in expected_calls(case)}
    covered.update(name for case in cases for step in case.ways for name in step.check(Forbidden).tools)
    covered.update(name for case in cases for name in case.read_only)
    writes = (name for name in run.new_tools if not has_a_reading_verb(name) and not name.startswith(_HANDOFF))
    return tuple(name for name in writes if name not in covered)
