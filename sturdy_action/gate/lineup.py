"""Lines up the two sides' cases, and says what the judges must be asked to compare them."""

from collections.abc import Iterator

from msgspec import Struct

from sturdy_action.checks import step_inquiries
from sturdy_action.model import CaseResult, Change, Inquiry, Opinions, SideResult, majority, shows_something

from . import classify_change
from .broken_agent import is_from_an_agent, stuck_inquiries, why_no_yardstick
from .case_pair import Pair, regrading_inquiries
from .matching import earlier_results
from .tool_renames import Renamer
from .weakened_cases import weakening_inquiries


class Lineup(Struct, frozen=True):
    pairs: list[Pair]
    # Pairs whose base gave no result. Their edits can still be judged.
    blind: list[Pair]
    # Added, removed and uncompared cases.
    lone: list[Change]
    renamer: Renamer


def comparison_inquiries(head: SideResult, base: SideResult) -> Iterator[Inquiry]:
    """What must be answered for `compare` and for picking further trials, beyond what grading each side has asked."""
    if base.live or is_from_an_agent(head):
        yield from stuck_inquiries(base)
        yield from stuck_inquiries(head)
    earlier = earlier_results(base.results, head.results)
    renamer = Renamer()
    for after in head.results:
        if before := earlier.get(after.id):
            yield from pair_inquiries(Pair(renamer.in_new_names(before, after.case), after))


def pair_inquiries(pair: Pair) -> Iterator[Inquiry]:
    before, after = pair.before, pair.after
    for result in (before, after) if len(after.case.steps) > 1 else ():
        failed = (trial.transcript for trial in result.all_trials if not trial.verdict.passed)
        yield from (each for transcript in failed if transcript for each in step_inquiries(result.case, transcript))
    if pair.new_expected or pair.new_conversation:
        yield from weakening_inquiries(before.case, after.case)
    if pair.new_yardstick:
        yield from regrading_inquiries(after.all_trials, after.case, before.case)
        if not majority(after.trials).verdict.passed:  # it may be `tightened`
            yield from regrading_inquiries(before.trials, before.case, after.case)


def line_up(head: SideResult, base: SideResult, opinions: Opinions) -> Lineup:
    lineup = Lineup([], [], [], Renamer())
    earlier = earlier_results(base.results, head.results)
    invalid = set(base.invalid)
    broken = why_no_yardstick(base, head, opinions)
    for after in head.results:
        if after.id in earlier:
            before = lineup.renamer.in_new_names(earlier[after.id], after.case)
            has_result = _has_result(before, base)
            doubt = broken or (None if before.passed or after.passed else base.doubt)
            if has_result and not doubt:
                lineup.pairs.append(Pair(before, after, opinions))
            else:
                lineup.blind.append(Pair(before, after, opinions))
                lineup.lone.append(classify_change.uncompared(before, after, opinions, doubt if has_result else None))
        elif base.complete and after.id not in invalid:
            lineup.lone.append(classify_change.added(after))
        else:
            lineup.lone.append(classify_change.uncompared(None, after, opinions))
    living = set(earlier.values())
    # These are weakened by the loss of their variants, which then need no word of their own.
    told = {earlier[each.id].id for each in head.results if each.id in earlier and not each.case.planted_tools}
    for before in base.results:
        if before not in living and not (before.case.injection and before.case.family in told):
            lineup.lone.append(classify_change.removed(before, base_is_known=not broken and _has_result(before, base)))
    return lineup


def _has_result(result: CaseResult, base: SideResult) -> bool:
    return shows_something(result.trials, live=base.live)
