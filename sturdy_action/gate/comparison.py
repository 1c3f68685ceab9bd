"""Compares two sides, and picks the cases that are worth a rerun first."""

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.checks import grade
from sturdy_action.model import DIRECTIONS, PASS, REPLY_PHASES, Inquiry, Opinions, Run
from sturdy_action.model.comparison import Change, Comparison, Rules
from sturdy_action.model.trials import CaseResult, SideResult, Trial, count_with_silent, majority, shows_something

from . import classify_change
from .accepts import AcceptList
from .agent_edits import (
    edits_in_cases,
    likeliest_causes_first,
    new_tools_without_a_case,
    new_writes_without_a_case,
    without_repeats,
)
from .broken_agent import stuck_inquiries, why_no_yardstick
from .case_pair import Pair, earlier_results, regrading_inquiries, tally
from .costs import costs
from .noise import Loss, find_losses, has_enough_trials, trials_to_record
from .tool_renames import Renamer
from .warnings import doubts
from .weakened_cases import expected_edits, weakening, weakening_inquiries


class _Lineup(Struct, frozen=True):
    pairs: list[Pair]
    # Pairs whose base gave no result. Their edits can still be judged.
    blind: list[Pair]
    # Added, removed and uncompared cases.
    lone: list[Change]
    renamer: Renamer


def comparison_inquiries(head: SideResult, base: SideResult) -> Iterator[Inquiry]:
    """What must be answered for `suspects` and `compare`, beyond what grading each side has asked."""
    if base.live or head.live:
        yield from stuck_inquiries(base)
        yield from stuck_inquiries(head)
    earlier = earlier_results(base.results, head.results)
    renamer = Renamer()
    for after in head.results:
        if before := earlier.get(after.id):
            yield from _edit_inquiries(Pair(renamer.in_new_names(before, after.case), after))


def _edit_inquiries(pair: Pair) -> Iterator[Inquiry]:
    before, after = pair.before, pair.after
    if pair.new_expected or pair.new_conversation:
        yield from weakening_inquiries(before.case, after.case)
    if pair.new_expected and not pair.new_conversation:
        yield from regrading_inquiries((*after.trials, *after.fresh), after.case, before.case)
        if not majority(after.trials).verdict.passed:  # it may be `tightened`
            yield from regrading_inquiries(before.trials, before.case, after.case)
    elif pair.new_expected and before.passed and after.passed:  # it may be `rewritten`
        yield from regrading_inquiries(after.trials, after.case, before.case)


def _line_up(head: SideResult, base: SideResult, opinions: Opinions) -> _Lineup:
    lineup = _Lineup([], [], [], Renamer())
    earlier = earlier_results(base.results, head.results)
    invalid = set(base.invalid)
    broken = why_no_yardstick(base, head, opinions)
    for after in head.results:
        if after.id in earlier:
            before = lineup.renamer.in_new_names(earlier[after.id], after.case)
            has_result = _has_result(before, base)
            if has_result and not broken:
                lineup.pairs.append(Pair(before, after, opinions))
            else:
                lineup.blind.append(Pair(before, after, opinions))
                lineup.lone.append(classify_change.uncompared(before, after, opinions, broken if has_result else None))
        elif base.complete and after.id not in invalid:
            lineup.lone.append(classify_change.added(after))
        else:
            lineup.lone.append(classify_change.uncompared(None, after, opinions))
    living = set(earlier.values())
    for before in base.results:
        if before not in living:
            lineup.lone.append(classify_change.removed(before, base_is_known=not broken and _has_result(before, base)))
    return lineup


def _has_result(result: CaseResult, base: SideResult) -> bool:
    return shows_something(result.trials, live=base.live) and shows_something(result.deciding, live=base.live)


def suspects(
    head: SideResult, base: SideResult, rules: Rules, opinions: Opinions
) -> tuple[list[CaseResult], list[CaseResult]]:
    """The results on the head and on the base to rerun, since on the first trials they would block."""
    if rules.reply_checks == "block":
        return _suspects(head, base, rules, opinions)
    lenient_sides = without_reply_checks(head), without_reply_checks(base)
    found = zip(_suspects(head, base, rules, opinions), _suspects(*lenient_sides, rules, opinions), strict=True)
    on_head, on_base = ({each.id for each in (*strict, *lenient)} for strict, lenient in found)
    return [each for each in head.results if each.id in on_head], [each for each in base.results if each.id in on_base]


def _suspects(
    head: SideResult, base: SideResult, rules: Rules, opinions: Opinions
) -> tuple[list[CaseResult], list[CaseResult]]:
    lineup = _line_up(head, base, opinions)
    on_head = [change.after for change in lineup.lone if change.after and _blocks(change, rules)]
    on_base = []
    for pair in lineup.pairs:
        if (pair.is_steady and base.live) or classify_change.critical(pair) or pair.has_a_proven_loss:
            continue
        if not pair.is_shared and _looks_worse(pair, rules, base_is_live=base.live):
            on_head.append(pair.after)
            on_base.append(pair.before)
        elif (change := classify_change.harmless(pair, rules.false_block_rate)) and _blocks(change, rules):
            on_head.append(pair.after)
    return [result for result in on_head if result.direction != "error"], on_base if base.live else []


def _looks_worse(pair: Pair, rules: Rules, *, base_is_live: bool) -> bool:
    tables = pair.tables(pair.base, pair.head)
    if base_is_live or not has_enough_trials(len(pair.base), rules.confirm, rules.false_block_rate):
        return any(table.is_worse for table in tables)
    # A stored base's trials will be tested, so they must have no say in which cases are: even known failures rerun.
    return any(table.head_bad for table in tables)


def _blocks(change: Change, rules: Rules) -> bool:
    fails = change.outcome not in ("pass", "removed")
    is_new_failure = change.kind in ("added", "tightened") and fails and rules.fail_on != "regression"
    return rules.fail_on != "never" and (change.harmful or is_new_failure)


def compare(run: Run, base: SideResult) -> Comparison:
    head = run.head
    rules = run.rules
    lineup = _line_up(head, base, run.opinions)
    moving = [pair for pair in lineup.pairs if not pair.is_steady and pair.after.direction != "error"]
    # Confirmation exists to keep a first trial from deciding, so unconfirmed cases take no part.
    confirming = head.live and rules.confirm > 0
    accepts = AcceptList(rules.accept, run.base_accept)
    found = {
        pair: classify_change.critical(pair) or classify_change.proven(pair) or _accepted_loss(pair, accepts)
        for pair in moving
    }
    contested = [
        pair for pair in moving if not (found[pair] or pair.is_shared) and (pair.after.fresh or not confirming)
    ]
    losses = find_losses(contested, rules.false_block_rate)
    found.update({pair: classify_change.worsened(pair, loss) for pair, loss in losses.by_pair.items()})

    every_pair = lineup.pairs + lineup.blind
    moves = (found[pair] or classify_change.harmless(pair, rules.false_block_rate) for pair in moving)
    changes = list(filter(None, moves))
    changes += [change for change in lineup.lone if change.outcome != "error"]
    masked = {change.id for change in changes if change.outcome == "masked"}
    edited = (weakening(p, head_is_recorded=not head.live, is_masked=p.after.id in masked) for p in every_pair)
    changes = [*filter(None, edited), *changes]
    is_noisy = any(map(_varies, (*head.results, *base.results))) or any(change.kind == "flaky" for change in changes)
    changes = [_decided(change, run, accepts, is_noisy=is_noisy) for change in changes]

    comparable = [pair for pair in lineup.pairs if not pair.new_conversation and pair.after.direction != "error"]
    base_trials = [trial for pair in comparable for trial in pair.before.trials]
    head_trials = [trial for pair in comparable for trial in pair.after.trials]
    renamed = lineup.renamer.paths()
    touched = {pair.after.id for pair in every_pair if _is_touched(pair)}
    touched.update(change.id for change in lineup.lone if change.before is None)
    by_measure, used_by_costs = costs(comparable, every_pair, run, accepts)
    used = {*used_by_costs, *(change.accepted for change in changes)}
    return Comparison(
        changes=tuple(changes),
        edits=tuple(edit for pair in every_pair for edit in expected_edits(pair)),
        base_counts=count_with_silent([pair.before for pair in comparable]),
        head_counts=count_with_silent([pair.after for pair in comparable]),
        compared=len(comparable),
        failed_trials=tally(base_trials, head_trials),
        unused_accepts=tuple(entry for entry in accepts.entries if entry not in used),
        noise=_noise(changes),
        pooled=losses.pooled,
        strict=_too_few(contested, rules, is_live=head.live),
        overspent=losses.overspent,
        trials_needed=None if head.live else _trials_needed(contested, len(lineup.pairs)),
        identical_replies=not (head.live or base.live or head.replayed)
        and bool(lineup.pairs)
        and all(map(_same, lineup.pairs)),
        renamed={p.before.id: p.after.id for p in every_pair if p.before.id != p.after.id},
        renamed_tools=renamed,
        doubts=doubts(lineup.pairs, changes, head_is_live=head.live),
        agent_edits=likeliest_causes_first(
            without_repeats([*run.agent_edits, *edits_in_cases(every_pair, renamed)]), changes
        ),
        new_tools_without_a_case=new_tools_without_a_case(run, base, renamed),
        new_writes_without_a_case=new_writes_without_a_case(run),
        shared=sum(pair.is_shared for pair in lineup.pairs),
        costs=by_measure,
        stock_accepts=tuple(accepts.refused),
        touched=frozenset(touched),
    )


def _decided(change: Change, run: Run, accepts: AcceptList, *, is_noisy: bool) -> Change:
    """The change, with whether it is accepted, blocks and is more than one trial's luck."""
    change = replace(change, harmful=change.harmful and not run.first_run)
    would_block = _blocks(change, run.rules)
    accepted = accepts.find(change) if change.harmful or would_block else None
    seen_once = change.kind in ("fixed", "shifted") and not (change.harmful or change.evidence or change.is_exact)
    settled = change.kind != "flaky" and not (seen_once and is_noisy)
    return replace(change, accepted=accepted, blocking=would_block and not accepted, settled=settled)


def _accepted_loss(pair: Pair, accepts: AcceptList) -> Change | None:
    """An accepted loss stays out of the statistics, so that it cannot trip a pooled test."""
    directions = (None, *DIRECTIONS) if pair.watches_over_calls else (None,)
    if not accepts.entries or not any(tally(pair.base, pair.head, direction).is_worse for direction in directions):
        return None
    if not pair.evidence() and not pair.flipped(pair.base, pair.head):
        return None
    change = classify_change.worsened(pair, Loss(None))
    return change if accepts.find(change) else None


def _varies(result: CaseResult) -> bool:
    return any(trial.verdict.direction != result.direction for trial in (*result.trials, *result.fresh))


def _too_few(pairs: list[Pair], rules: Rules, *, is_live: bool) -> tuple[int, int] | None:
    """One recorded reply on each side is exact, and needs no remark."""
    sizes = ((len(pair.base), len(pair.head)) for pair in pairs if pair.after.cause != "no_response")
    unusual = (size for size in sizes if is_live or size != (1, 1))
    return next((size for size in unusual if not has_enough_trials(*size, rules.false_block_rate)), None)


def _trials_needed(pairs: list[Pair], cases: int) -> int | None:
    needed = trials_to_record(cases)
    is_thin = any(1 < min(len(pair.base), len(pair.head)) < needed and _varies(pair.after) for pair in pairs)
    return needed if is_thin and needed > trials_to_record(1) else None


def _noise(changes: list[Change]) -> Counter[str]:
    noise: Counter[str] = Counter()
    for change in changes:
        if not change.settled and change.before and change.after:
            noise[change.after.direction] += 1
            noise[change.before.direction] -= 1
    return noise


def _same(pair: Pair) -> bool:
    before, after = pair.before.trials, pair.after.trials
    return len(before) == len(after) and all(
        old.transcript and new.transcript and old.transcript.same_as(new.transcript)
        for old, new in zip(before, after, strict=True)
    )


def _is_touched(pair: Pair) -> bool:
    return pair.new_conversation or pair.new_expected or pair.before.case.examples != pair.after.case.examples


def without_reply_checks(side: SideResult) -> SideResult:
    return replace(side, results=tuple(map(_lenient, side.results)))


def _lenient(result: CaseResult) -> CaseResult:
    case = result.case.without_checks(REPLY_PHASES)

    def regraded(trial: Trial) -> Trial:
        """In a dialogue, a failed reply check may hide a worse step after it."""
        if trial.verdict.cause not in ("reply_check", "unchecked"):
            return trial
        return Trial(trial.transcript, grade(case, trial.transcript) if trial.transcript else PASS)

    return CaseResult.of(case, tuple(map(regraded, result.trials)), tuple(map(regraded, result.fresh)))


def blocking_only_as(strict: Comparison, lenient: Comparison) -> Comparison:
    """Everything is still reported. What blocks without the reply checks takes the place of its strict twin."""
    blocking = [change for change in lenient.changes if change.blocking]
    told = {(change.id, change.kind == "weakened") for change in blocking}
    rest = [replace(c, blocking=False) for c in strict.changes if (c.id, c.kind == "weakened") not in told]
    return replace(strict, changes=(*blocking, *rest), doubts={**strict.doubts, **lenient.doubts})
