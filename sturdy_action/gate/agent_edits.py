"""What a change does to the agent's tools and system messages, as far as the cases show them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sturdy_action.checks import Calls
from sturdy_action.core import Json, clip, json_text, same_json, word_differences
from sturdy_action.model import AgentEdit, Case, Change
from sturdy_action.tools import Toolset

from .case_pair import Pair

_MOST_FOR_A_TOOL = 5


def tool_edits(old: Toolset, new: Toolset) -> list[AgentEdit]:
    then, now = ({each["name"]: each for each in tools.written()} for tools in (old, new))
    edits = [
        AgentEdit("tool", name, "is new", after=clip(now[name]["description"], 200)) for name in now if name not in then
    ]
    edits += [AgentEdit("tool", name, "is gone") for name in then if name not in now]
    for name in (name for name in now if name in then):
        edits += list(_edits_to(name, then[name], now[name]))[:_MOST_FOR_A_TOOL]
        if (name in old.read_only) != (name in new.read_only):
            edits.append(AgentEdit("tool", name, f"is {'now' if name in new.read_only else 'no longer'} read-only"))
    return edits


def _edits_to(name: str, then: Json, now: Json) -> Iterator[AgentEdit]:
    for place, before, after in _differences(then, now, ()):
        where = ".".join(step for step in place if step not in ("parameters", "properties")) or "parameters"
        what = "has a new description" if place == ("description",) else f"has a new `{clip(where, 100)}`"
        texts = (each if isinstance(each, str) else "" if each is None else json_text(each) for each in (before, after))
        for old_words, new_words in word_differences(*texts):
            yield AgentEdit(
                "tool", name, what if after is not None else f"has lost `{clip(where, 100)}`", old_words, new_words
            )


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
        edits += (
            AgentEdit("prompt", "messages", "has a new system message", *each) for each in word_differences(then, now)
        )
    return list(dict.fromkeys(edits))


def _renaming(old: str, new: str) -> str:
    return f"has renamed `{old.partition('.')[2]}` to `{new.partition('.')[2]}`" if "." in old else f"was `{old}`"


def _system(case: Case) -> str:
    return "\n".join(turn.text for turn in case.opening.conversation.turns if turn.role == "system")


def likeliest_causes_first(edits: Sequence[AgentEdit], changes: Sequence[Change]) -> tuple[AgentEdit, ...]:
    """Edits to the tools of the cases that got worse; then those that reach every case; then the other tools."""
    touched: set[str | None] = set()
    for change in (change for change in changes if change.harmful):
        touched.update(call.name for step in change.case.steps for call in step.check(Calls).calls)
        transcripts = (trial.transcript for trial in (change.was, change.now) if trial and trial.transcript)
        touched.update(call.name for transcript in transcripts for call in transcript.calls)
    return tuple(sorted(edits, key=lambda edit: 1 if edit.part != "tool" else 0 if edit.name in touched else 2))


def new_tools_without_a_case(head: Sequence[Case], base: Sequence[Case], renamed: Mapping[str, str]) -> tuple[str, ...]:
    then, now = (
        {name: None for tools in {case.tools: None for case in side} for name in tools.by_name} for side in (base, head)
    )
    added = [name for name in now if name not in then and name not in renamed.values()]
    called = {call.name for case in head for step in case.steps for call in step.check(Calls).calls} if added else ()
    return tuple(name for name in added if name not in called)
