"""Which case on the head is which on the base."""

import difflib
import json
from collections.abc import Callable, Iterable

from sturdy_action.checks import bare_words
from sturdy_action.model import Case


def conversation(case: Case) -> str:
    """What makes a case the test that it is. System messages and tools belong to the agent."""
    turns = [
        [
            message["role"],
            bare_words(message["content"]),
            [[call["name"], call["arguments"]] for call in message.get("tool_calls", ())],
        ]
        for message in case.opening.conversation.written()
        if message["role"] != "system"
    ]
    return json.dumps([turns, case.context], sort_keys=True)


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
    return is_identical or conversation(old) == conversation(new)


def match_cases(base: Iterable[Case], head: Iterable[Case]) -> dict[str, str]:
    """The head's id for each base case that lives on. The conversation counts first, since ids get renumbered."""
    old, new = {case.id: case for case in base}, {case.id: case for case in head}
    found = {name: name for name, case in old.items() if name in new and same_conversation(case, new[name])}
    # The first key tells apart twins that differ only in their system message, tools or `expected`.
    keys: list[Callable[[Case], str]] = [_everything, conversation, lambda case: case.id]
    for key in keys:
        taken = set(found.values())
        sides = [case for case in old.values() if case.id not in found], [c for c in new.values() if c.id not in taken]
        groups: dict[str, tuple[list[str], list[str]]] = {}
        for side, cases in enumerate(sides if all(sides) else ()):
            for case in cases:
                groups.setdefault(key(case), ([], []))[side].append(case.id)
        found.update({was[0]: now[0] for was, now in groups.values() if len(was) == len(now) == 1})
    return found


def _everything(case: Case) -> str:
    return json.dumps([case.request().written() | {"id": None}, case.expectation()], sort_keys=True)
