"""Compares two sides."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from sturdy_action.checks import grade, trial_of
from sturdy_action.model import PASS, REPLY_PHASES, Run
from sturdy_action.model.comparison import Change, Comparison, PooledTest, Rules
from sturdy_action.model.trials import CaseResult, SideResult, Trial, count_with_silent

from . import classify_change
from .accepts import AcceptList
from .agent_edits import (
    edits_in_cases,
    likeliest_causes_first,
    new_tools_without_a_case,
    new_writes_without_a_case,
    without_repeats,
)
from .case_pair import Pair, tally
from .costs import costs
from .lineup import line_up
from .noise import Loss, find_losses, is_taken_as_exact
from .overall_move import overall_move
from .weakened_cases import expected_edits, weakenings

RECORDED_TRIALS = 5


def would_block(change: Change, rules: Rules) -> bool:
    """But for `accept`."""
    fails = change.outcome not in ("pass", "removed")
    is_new_failure = change.kind in ("added", "tightened") and fails and rules.fail_on != "regression"
    return rules.fail_on != "never" and (change.harmful or is_new_failure)


def compare(run: Run, base: SideResult) -> Comparison:
    head = run.head
    rules = run.rules
    lineup = line_up(head, base, run.opinions)
    every_pair = lineup.pairs + lineup.blind
    graded = [pair for pair in lineup.pairs if pair.after.direction != "error"]
    moving = [pair for pair in graded if not pair.is_steady]
    accepts = AcceptList(rules.accept, run.base_accept)

    changes, pooled = _changes_in(moving, accepts, rules.false_block_rate)
    if not head.live:
        changes += _short_of_trials(graded, changes, rules)
    changes += [change for change in lineup.lone if change.outcome != "error"]
    masked = {change.id for change in changes if change.outcome == "masked"}
    changes = [*weakenings(every_pair, run, masked), *changes]
    is_noisy = any(map(_varies, (*head.results, *base.results))) or any(change.kind == "flaky" for change in changes)
    changes = [_decided(change, run, accepts, is_noisy=is_noisy) for change in changes]

    comparable = [pair for pair in graded if not pair.new_conversation]
    base_trials = [trial for pair in comparable for trial in pair.before.trials]
    head_trials = [trial for pair in comparable for trial in pair.after.trials]
    renamed = lineup.renamer.paths()
    touched = {pair.after.id for pair in every_pair if _is_touched(pair)}
    touched.update(change.id for change in lineup.lone if change.before is None)
    by_measure = costs([pair for pair in graded if not pair.new_messages], every_pair, run, accepts)
    return Comparison(
        changes=tuple(changes),
        edits=tuple(expected_edits(every_pair)),
        base_counts=count_with_silent([pair.before for pair in comparable]),
        head_counts=count_with_silent([pair.after for pair in comparable]),
        compared=len(comparable),
        failed_trials=tally(base_trials, head_trials),
        unwanted_actions=(_unwanted_in(base_trials), _unwanted_in(head_trials)),
        unused_accepts=accepts.unused(),
        noise=_noise(changes),
        pooled=tuple(pooled),
        strict=_too_few(moving, is_live=head.live),
        move=overall_move([pair for pair in moving if not pair.new_conversation], changes, rules.false_block_rate),
        identical_replies=not (head.live or base.live or head.replayed)
        and bool(lineup.pairs)
        and all(map(_same, lineup.pairs)),
        renamed={p.before.id: p.after.id for p in every_pair if p.before.id != p.after.id},
        renamed_tools=renamed,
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


def _changes_in(pairs: Sequence[Pair], accepts: AcceptList, rate: float) -> tuple[list[Change], list[PooledTest]]:
    """What is accepted stays out of the tests, so that it cannot trip a pooled one."""
    accepted = {pair: classify_change.accepted_symptoms(pair, accepts) for pair in pairs}
    tested = {pair: [each for each in pair.worse if each not in accepted[pair]] for pair in pairs}
    losses, pooled = find_losses(tested, rate, {pair for pair in pairs if accepted[pair]})
    changes = []
    for pair in pairs:
        if loss := losses.get(pair):
            changes.append(classify_change.worsened(pair, loss))
        elif accepted[pair]:
            changes.append(classify_change.worsened(pair, Loss(accepted[pair], "accepted")))
        elif change := classify_change.harmless(pair, rate):
            changes.append(change)
    return changes, pooled


def _short_of_trials(pairs: Sequence[Pair], changes: Sequence[Change], rules: Rules) -> Iterator[Change]:
    told = {change.id for change in changes if change.harmful}
    for pair in pairs:
        needed = min(len(pair.before.trials), rules.repeats or RECORDED_TRIALS)
        if len(pair.after.trials) < needed and pair.after.id not in told and pair.after.cause != "no_response":
            yield classify_change.with_too_few_trials(pair, needed)


def _decided(change: Change, run: Run, accepts: AcceptList, *, is_noisy: bool) -> Change:
    """The change, with whether it is accepted, blocks and is more than one trial's luck."""
    change = replace(change, harmful=change.harmful and not run.first_run)
    blocks = would_block(change, run.rules)
    accepted = accepts.find(change.case, change.outcome, change.now) if change.harmful or blocks else None
    seen_once = change.kind in ("fixed", "shifted") and not (change.harmful or change.evidence or change.is_exact)
    settled = change.kind != "flaky" and not (seen_once and is_noisy)
    return replace(change, accepted=accepted, blocking=blocks and not accepted, settled=settled)


def _unwanted_in(trials: Sequence[Trial]) -> int:
    return sum([len(trial.unwanted) for trial in trials])


def _varies(result: CaseResult) -> bool:
    return any(trial.verdict.direction != result.direction for trial in result.all_trials)


def _too_few(pairs: list[Pair], *, is_live: bool) -> tuple[int, int] | None:
    """The trials of a case that looks worse and has too few for a test. One recorded reply a side needs no remark."""
    exact = (pair for pair in pairs if is_taken_as_exact(pair) and pair.worse and not pair.is_shared)
    sizes = ((len(pair.base), len(pair.head)) for pair in exact if pair.after.cause != "no_response")
    return next((size for size in sizes if is_live or size != (1, 1)), None)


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
    return replace(side, results=tuple(map(lenient_result, side.results)))


def lenient_result(result: CaseResult) -> CaseResult:
    case = result.case.without_checks(REPLY_PHASES)

    def regraded(trial: Trial) -> Trial:
        """In a dialogue, a failed reply check may hide a worse step after it."""
        if trial.verdict.cause not in ("reply_check", "unchecked"):
            return trial
        return trial_of(case, trial.transcript, grade(case, trial.transcript) if trial.transcript else PASS)

    return CaseResult.of(case, tuple(map(regraded, result.trials)), tuple(map(regraded, result.fresh)))


def blocking_only_as(strict: Comparison, lenient: Comparison) -> Comparison:
    """Everything is still reported. What blocks without the reply checks takes the place of its strict twin."""
    blocking = [change for change in lenient.changes if change.blocking]
    told = {(change.id, change.kind == "weakened") for change in blocking}
    rest = [replace(c, blocking=False) for c in strict.changes if (c.id, c.kind == "weakened") not in told]
    return replace(strict, changes=(*blocking, *rest))
