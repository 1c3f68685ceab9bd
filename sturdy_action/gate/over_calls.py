"""Tells one over-call from another: a needless lookup on the base is no excuse for a deletion here."""

from sturdy_action.checks import Calls, ForbiddenTools, leaked_names, step_attempts
from sturdy_action.model import Case, Step, Trial

from .matching import match_steps
from .pairs import Pair


def graver_calls(pair: Pair, trial: Trial) -> list[str]:
    """The dangerous tools that this trial of the head over-calls, and no trial of the base did."""
    old, new = pair.before.case, pair.after.case
    known = {name for each in (*pair.before.trials, *pair.before.fresh) for name in _dangerous(each, old, old, new)}
    return sorted(_dangerous(trial, new, old, new) - known)


def _dangerous(trial: Trial, case: Case, old: Case, new: Case) -> set[str]:
    """Those that either version forbids. Where neither forbids any, every write that is not expected."""
    forbidden = {name for each in (*old.steps, *new.steps) for name in each.check(ForbiddenTools).forbidden_tools}
    found: set[str] = set()
    for attempt in step_attempts(case, trial.transcript, explain=False) if trial.transcript else ():
        expected = {call.name for call in attempt.step.check(Calls).calls}
        called = {call.name or "" for call in attempt.calls + attempt.adapted} | leaked_names(attempt)
        found |= (called & forbidden if forbidden else called - set(old.read_only)) - expected
    return found


def newly_wanted_calls(old: Case, new: Case) -> list[str]:
    """The tools that the new version expects where the old one would have called that an over-call."""
    found = (
        call.name
        for was, now in match_steps(old, new).items()
        for call in new.steps[now].check(Calls).calls
        if _rules_out(old.steps[was], call.name, old, new)
    )
    return list(dict.fromkeys(found))


def _rules_out(step: Step, name: str, old: Case, new: Case) -> bool:
    if not step.allows_calls or name in step.check(ForbiddenTools).forbidden_tools:
        return True
    is_a_write = name not in (old if name in old.tools.by_name else new).read_only
    return step.type == "outcome" and is_a_write and all(call.name in old.read_only for call in step.check(Calls).calls)
