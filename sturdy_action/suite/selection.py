"""The cases that `theme` and `case` keep."""

import fnmatch
from collections.abc import Sequence

from sturdy_action.core import SturdyError, suggest
from sturdy_action.model import Case
from sturdy_action.settings import Settings


def select(cases: Sequence[Case], settings: Settings, *, must_match: bool = True) -> tuple[Case, ...]:
    if must_match:
        themes, ids = dict.fromkeys(case.theme for case in cases), [case.id for case in cases]
        unknown = [
            f"No case has the theme `{name}`. {suggest(name, themes)}" for name in settings.theme if name not in themes
        ]
        unknown += [
            f"No case has the id `{name}`. {suggest(name, ids)}"
            for name in settings.case
            if not any(_named(each, name) for each in ids)
        ]
        if unknown:
            raise SturdyError(*unknown)
    if settings.theme:
        cases = [case for case in cases if case.theme in settings.theme]
    if settings.case:
        cases = [case for case in cases if any(_named(case.id, name) for name in settings.case)]
    if must_match and not cases:
        raise SturdyError("No case has both that `theme` and that id. Drop one of the two filters.")
    return tuple(cases)


def _named(case_id: str, pattern: str) -> bool:
    return case_id == pattern or fnmatch.fnmatchcase(case_id, pattern)
