"""Gets each side's trials: one round for all cases, then fresh ones for the cases that would block."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from sturdy_action.agents import SidePlan
from sturdy_action.checks import graded
from sturdy_action.gate import suspects
from sturdy_action.model import Case, CaseResult, Rules, SideResult, Trial, shows_something, without_errors

Trials = tuple[Trial, ...]

_FURTHER_TRIES = 2


def first_trials(plan: SidePlan) -> SideResult:
    source = plan.source
    trials = _ask(plan, plan.cases, plan.settings.repeats or 1) if source else [plan.stored[c.id] for c in plan.cases]
    results = tuple(map(CaseResult.of, plan.cases, trials))
    agent, live = (source.name, source.live) if source else (plan.agent, False)
    return SideResult(results, agent, live, plan.label, plan.commit, plan.invalid, plan.complete)


def _ask(plan: SidePlan, cases: Sequence[Case], trials: int) -> list[Trials]:
    assert plan.source
    transcripts = plan.source.transcripts(cases, trials)

    def grade_all() -> list[Trials]:
        return list(map(graded, cases, transcripts))

    return plan.opinions.with_the_judge(grade_all) if plan.opinions else grade_all()


def confirm(
    head: SidePlan, base: SidePlan, on_head: SideResult, on_base: SideResult, rules: Rules
) -> tuple[SideResult, SideResult]:
    # A first run blocks on nothing but new failures.
    if not rules.confirm or (base.first_run and rules.fail_on != "new-failure"):
        return on_head, on_base
    for _ in range(_FURTHER_TRIES if on_base.live else 0):
        on_base = _ask_base_again(base, on_head, on_base)
    if not on_head.live:
        return on_head, on_base
    of_head, of_base = suspects(on_head, on_base, rules)
    fresh = _rerun(head, of_head, rules.confirm)
    on_head = _updated(on_head, [CaseResult.of(old.case, old.trials, new) for old, new in fresh])
    fresh = _rerun(base, of_base, rules.confirm)
    return on_head, _updated(on_base, [CaseResult.of(old.case, old.trials, without_errors(new)) for old, new in fresh])


def _ask_base_again(base: SidePlan, on_head: SideResult, on_base: SideResult) -> SideResult:
    """One hiccup on the base would leave a known failure uncompared, and so block by chance."""
    passing = {result.id for result in on_head.results if result.passed}
    blind = [each for each in on_base.results if each.id not in passing and not shows_something(each.trials, live=True)]
    again = _rerun(base, blind, base.settings.repeats or 1)
    return _updated(on_base, [CaseResult.of(old.case, without_errors(new)) for old, new in again])


def _rerun(plan: SidePlan, results: list[CaseResult], trials: int) -> Iterable[tuple[CaseResult, Trials]]:
    return zip(results, _ask(plan, [result.case for result in results], trials), strict=True) if results else ()


def _updated(side: SideResult, results: list[CaseResult]) -> SideResult:
    by_id = {result.id: result for result in results}
    return replace(side, results=tuple(by_id.get(result.id, result) for result in side.results))
