"""Spends trials where the doubt is: a few on every case that has noise, and then more on those that look worse."""

import functools
import itertools
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from sturdy_action.baseline import Side
from sturdy_action.gate import Suspects, comparison_inquiries, examined, unshared_ids
from sturdy_action.judges import Panel
from sturdy_action.model import (
    CRASH_CAUSES,
    NO_OPINIONS,
    Case,
    CaseResult,
    Run,
    SideResult,
    Trial,
    shows_something,
    without_errors,
)

from .trials import further_trials_of, judged, trials_of

# A new trial for each item, or nothing if the agent is not at hand.
Ask = Callable[[Sequence[Case]], Sequence[Trial]]

_LIVE_TRIALS = 3
_REPEATS_OF_A_TWIN = 8
# How often a base may give nothing usable for a case before it is asked no more.
_FURTHER_TRIES = 2


def confirmed(run: Run, head: Side, base: Side | None, panel: Panel | None, suite_size: int) -> Run:
    """The run with the trials that its comparison needs. `base` is None if it cannot be run."""
    assert run.base
    on_head, on_base = run.head, run.base
    if base and run.rules.confirm:
        if on_head.live or on_head.replayed:
            on_head = _without_false_twins(head, base, on_head, on_base, panel)
        for _ in range(_FURTHER_TRIES if on_base.live else 0):
            on_base = _ask_base_again(base, on_head, on_base, panel)
    if not on_head.live:
        return replace(run, head=on_head, base=on_base)
    # With the same answers on both sides, more trials would show no more.
    least = run.rules.repeats or (_LIVE_TRIALS if run.rules.confirm else 1)
    of_head, of_base = unshared_ids(on_head, on_base)
    on_head = _topped_up(head, on_head, of_head, least, panel)
    if base and on_base.live:
        on_base = _topped_up(base, on_base, of_base, least, panel, is_base=True)

    def ask_base(cases: Sequence[Case]) -> list[Trial]:
        return further_trials_of(base, cases, panel) if base else []

    run = replace(run, head=on_head, base=on_base)
    ask_head = functools.partial(further_trials_of, head, panel=panel)
    return followed_up(run, ask_head, ask_base, lambda name: on_base.live, panel, suite_size)


def followed_up(
    run: Run,
    ask_head: Ask,
    ask_base: Ask,
    can_ask_base: Callable[[str], bool],
    panel: Panel | None,
    suite_size: int,
    keep: Callable[[Case, Sequence[Trial]], None] = lambda case, trials: None,
) -> Run:
    """The run with further trials of the cases that look worse.

    `can_ask_base` takes a case's id on the base, and `keep` gets those of the base's trials that count.
    """
    assert run.base
    if not run.rules.confirm:
        return run
    opinions = panel.optional_answers(comparison_inquiries(run.head, run.base)) if panel else NO_OPINIONS
    suspects = Suspects(replace(run, opinions=opinions), run.base, suite_size)
    head, base = ({each.id: each for each in side.results} for side in (run.head, run.base))
    in_vain: Counter[str] = Counter()
    while True:
        wanted = suspects.wanted(
            head, base, opinions, lambda name: in_vain[name] <= _FURTHER_TRIES and can_ask_base(name)
        )
        if not (any(wanted.head.values()) or any(wanted.base.values())):
            break
        for name, trials in _asked(ask_head, head, wanted.head).items():
            head[name] = CaseResult.of(head[name].case, head[name].trials, head[name].fresh + trials)
        for name, trials in _asked(ask_base, base, wanted.base).items():
            # A base that has broken down would look as bad as any head. So it may crash only where the head does.
            crashes = any(each.verdict.cause in CRASH_CAUSES for each in head[suspects.on_head[name]].all_trials)
            usable = tuple(each for each in trials if shows_something([each], live=not crashes))
            if usable:
                base[name] = CaseResult.of(base[name].case, base[name].trials, base[name].fresh + usable)
                keep(base[name].case, usable)
            else:
                in_vain[name] += 1
        opinions = panel.optional_answers(suspects.inquiries(head, base)) if panel else NO_OPINIONS
    return replace(run, head=_updated(run.head, head), base=_updated(run.base, base))


def _asked(ask: Ask, results: Mapping[str, CaseResult], wanted: Mapping[str, int]) -> dict[str, tuple[Trial, ...]]:
    cases = [results[name].case for name, times in wanted.items() for _ in range(times)]
    trials = iter(ask(cases) if cases else ())
    return {name: tuple(itertools.islice(trials, times)) for name, times in wanted.items() if times}


def _topped_up(
    side: Side, result: SideResult, ids: set[str], least: int, panel: Panel | None, *, is_base: bool = False
) -> SideResult:
    """These cases with at least so many first trials. No outcome has a say in which they are."""
    short = [each for each in result.results if each.id in ids and len(each.trials) < least]
    if not short:
        return result
    more = trials_of(side, [each.case for each in short], least - min(len(each.trials) for each in short), panel)
    longer = {}
    for each, trials in zip(short, more, strict=True):
        every = each.trials + tuple(map(_unshared, trials))
        longer[each.id] = CaseResult.of(each.case, without_errors(every) if is_base else every)
    return _updated(result, longer)


def _without_false_twins(
    head: Side, base: Side, on_head: SideResult, on_base: SideResult, panel: Panel | None
) -> SideResult:
    """An agent may have chance of its own. So shared trials that differ prove a change only if each repeats itself."""

    def repeats_itself(side: Side, result: CaseResult, number: int) -> bool:
        case = result.case
        [again] = judged(side, [case], [side.source.repeated(case, number, _REPEATS_OF_A_TWIN)], panel)
        return all(_outline(case, each) == _outline(case, result.all_trials[number]) for each in again)

    def is_steady(before: CaseResult, after: CaseResult) -> bool:
        return all(
            repeats_itself(head, after, now) and repeats_itself(base, before, was)
            for (was, old), (now, new) in itertools.product(enumerate(before.all_trials), enumerate(after.all_trials))
            if _are_unlike_twins(old, new) and _outline(before.case, old) != _outline(after.case, new)
        )

    earlier = {result.id: result for result in on_base.results}
    unsteady = (each for each in on_head.results if each.id in earlier and not is_steady(earlier[each.id], each))
    unshared = {
        each.id: CaseResult.of(each.case, tuple(map(_unshared, each.trials)), tuple(map(_unshared, each.fresh)))
        for each in unsteady
    }
    return _updated(on_head, unshared)


def _outline(case: Case, trial: Trial) -> object:
    """All that a comparison sees of a trial."""
    steps = {number: number for number in range(1, len(case.steps) + 1)}
    return trial.verdict.direction, examined(case, trial, NO_OPINIONS, steps).symptoms.keys()


def _are_unlike_twins(was: Trial, now: Trial) -> bool:
    if not (was.transcript and now.transcript):
        return False
    return "" != was.transcript.answers_id == now.transcript.answers_id and not was.transcript.same_as(now.transcript)


def _unshared(trial: Trial) -> Trial:
    return replace(trial, transcript=trial.transcript and replace(trial.transcript, answers_id=""))


def _ask_base_again(base: Side, on_head: SideResult, on_base: SideResult, panel: Panel | None) -> SideResult:
    """Retries the base's hiccups, each of which would leave a known failure uncompared, and so block by chance."""
    passing = {result.id for result in on_head.results if result.passed}
    results = {each.id: each for each in on_base.results if each.id not in passing}
    blind = [name for name, each in results.items() if not shows_something(each.trials, live=True)]
    again = _asked(
        lambda cases: further_trials_of(base, cases, panel), results, dict.fromkeys(blind, base.settings.repeats or 1)
    )
    return _updated(on_base, {name: CaseResult.of(results[name].case, without_errors(again[name])) for name in blind})


def _updated(side: SideResult, results: Mapping[str, CaseResult]) -> SideResult:
    return replace(side, results=tuple(results.get(each.id, each) for each in side.results))
