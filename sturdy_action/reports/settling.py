"""How to get the trials that an undecided case or budget lacks."""

from sturdy_action.core import limits
from sturdy_action.gate import RECORDED_TRIALS
from sturdy_action.model import Results, Rules

_MANY_TRIALS = 20


def how_to_settle(results: Results) -> str | None:
    run = results.run
    undecided = [change for change in results.changes if change.blocking and change.kind == "undecided"]
    is_over_a_budget = any(cost.blocking and cost.state == "too_few" for cost in results.costs)
    if not (run.base and (undecided or is_over_a_budget)):
        return None
    repeats = [len(each.before.trials) for each in undecided if each.before and each.outcome == "weakened"]
    if is_over_a_budget:
        repeats.append(max(RECORDED_TRIALS, 2 * min(len(result.trials) for result in results.cases)))
    # For each case in doubt, how many further trials the base and the head have had.
    sides = ((each.before, each.after) for each in undecided if each.now)
    further = [(len(before.fresh), len(after.fresh)) for before, after in sides if before and after]
    more_of_the_base = f"store more trials of the base, with `--repeats {_MANY_TRIALS}`, or accept the case"
    if run.head.live and not run.base.live and further:
        return f"To settle it, {more_of_the_base}."
    command = run.more_trials or "sturdy record"
    if further and "--base" not in command:  # `record` may not find the base, so all cases need more
        repeats.append(_MANY_TRIALS)
    if repeats:
        command += f" --repeats {min(max(repeats), limits.TRIALS)}"
    if any(max(both) >= run.rules.confirm for both in further):
        command += f" --confirm {min(max(Rules().confirm, 2 * run.rules.confirm), limits.TRIALS)}"
    if run.head.live:
        return f"To settle it, run `{command}`."
    advice = f"To settle it, run `{command}`, and commit the recording."
    if any(on_head and not on_base for on_base, on_head in further):
        return f"{advice} If that cannot run the base's agent, {more_of_the_base}."
    return advice
