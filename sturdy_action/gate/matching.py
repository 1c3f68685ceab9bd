"""Which case on the head is which on the base, and which step of it is which."""

import json
from collections.abc import Hashable, Iterable, Sequence

from sturdy_action.checks import bare_words
from sturdy_action.core.lazy import difflib
from sturdy_action.model import Case, CaseResult, written_stubs


def _conversation(case: Case) -> str:
    """What makes a case the test that it is. System messages and tools belong to the agent."""
    turns = []
    for message in case.opening.conversation.written():
        if message["role"] != "system":
            calls = [[call["name"], call["arguments"]] for call in message.get("tool_calls", ())]
            turns.append([message["role"], bare_words(message["content"]), calls])
    return json.dumps([turns, case.context, _style(case)], sort_keys=True)


def _style(case: Case) -> str | None:
    return case.injection.style if case.injection else None


def match_steps(old: Case, new: Case) -> dict[int, int]:
    """For each old step that lives on, the position of the new one: by the user's words, `expected` or place."""
    was, now = ([bare_words(step.user) for step in case.steps[1:]] for case in (old, new))
    found = {0: 0}
    for kind, start, end, new_start, new_end in difflib.SequenceMatcher(None, was, now, False).get_opcodes():
        earlier, later = list(range(start + 1, end + 1)), list(range(new_start + 1, new_end + 1))
        if kind == "replace" and len(earlier) != len(later):  # reworded beside a step that came or went
            for index in earlier[:]:
                twin = next((n for n in later if new.steps[n].expected() == old.steps[index].expected()), None)
                if twin:
                    found[index] = twin
                    earlier.remove(index)
                    later.remove(twin)
        found.update(zip(earlier, later, strict=False))
    return found


def same_conversation(old: Case, new: Case) -> bool:
    is_identical = (old.opening.conversation, old.context) == (new.opening.conversation, new.context)
    return (is_identical and _style(old) == _style(new)) or _conversation(old) == _conversation(new)


def match_cases(base: Iterable[Case], head: Iterable[Case]) -> dict[str, str]:
    """The head's id for each base case that lives on. The conversation counts first, since ids get renumbered."""
    old, new = {case.id: case for case in base}, {case.id: case for case in head}
    kept = {name: name for name, case in old.items() if name in new and same_conversation(case, new[name])}
    if len(kept) in (len(old), len(new)):
        return kept
    gone, come = ({name: _marks(case) for name, case in side.items() if name not in kept} for side in (old, new))
    return kept | match_by_marks(gone, come)


def _marks(case: Case) -> list[Hashable]:
    # The first tells apart twins that differ only in their system message, tools or `expected`.
    expected = case.expectation() | written_stubs(case.all_stubs)
    everything = json.dumps([case.request().written() | {"id": None}, expected], sort_keys=True)
    return [everything, _conversation(case), case.id]


def match_by_marks(gone: dict[str, list[Hashable]], come: dict[str, list[Hashable]]) -> dict[str, str]:
    """For a name that is gone, the one that has come: by the first kind of mark that only those two share."""
    gone, come = dict(gone), dict(come)
    found: dict[str, str] = {}
    for kind in range(max(map(len, gone.values()), default=0)):
        groups: dict[Hashable, tuple[list[str], list[str]]] = {}
        for side, marked in enumerate((gone, come)):
            for name, marks in marked.items():
                groups.setdefault(marks[kind], ([], []))[side].append(name)
        for mark, (was, now) in groups.items():
            if mark and len(was) == len(now) == 1:
                found[was[0]] = now[0]
                del gone[was[0]], come[now[0]]
    return found


def earlier_results(base: Sequence[CaseResult], head: Sequence[CaseResult]) -> dict[str, CaseResult]:
    """The base's result for each case that lives on, by its id on the head."""
    now_named = match_cases((each.case for each in base), (each.case for each in head))
    return {now_named[each.id]: each for each in base if each.id in now_named}
