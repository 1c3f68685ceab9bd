"""Names what happened to one case: the table of change kinds in docs/reference/gate.md."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from sturdy_action.checks import is_about, verdict_on
from sturdy_action.core import clip, count
from sturdy_action.model import NO_ANSWER_CAUSES, CaseResult, Opinions, Trial, majority
from sturdy_action.model.comparison import Change, ChangeKind, Evidence, Outcome, Table
from sturdy_action.statistics import p_value

from .accepts import AcceptList
from .case_pair import Pair, regraded, tally
from .noise import Loss, is_taken_as_exact
from .symptoms import FAILURE, Symptom

_WHY = {
    "critical": "The case is marked `critical`.",
    "proven": "The model gave both sides the same answers.",
}


def added(after: CaseResult) -> Change:
    now = _telling_trial(after)
    is_harmful = now.does_harm or now.verdict.cause in NO_ANSWER_CAUSES
    return Change("added", None, after, now.verdict.direction, is_harmful, now=now, evidence=_own_evidence(after))


def uncompared(before: CaseResult | None, after: CaseResult, opinions: Opinions, broken: str | None = None) -> Change:
    """`broken` says why a result that the base did give shows nothing."""
    now = _telling_trial(after)
    outcome: Outcome = now.verdict.direction
    why = next(iter(majority(before.trials).verdict.reasons), None) if before else None
    detail = broken or (f"The base gave no result: `{why}`" if why else "The base's version of it cannot be read.")
    # With no base to say otherwise, an edit to `expected` may be hiding a loss.
    if before and now.verdict.passed and not (by_old := majority(Pair(before, after, opinions).head)).verdict.passed:
        now = by_old
        outcome = "masked"
        detail = f"It passes only thanks to the new `expected`. {detail}"
    evidence = _own_evidence(after)
    return Change("uncompared", before, after, outcome, outcome != "pass", now=now, detail=detail, evidence=evidence)


def removed(before: CaseResult, *, base_is_known: bool) -> Change:
    was = majority(before.trials)
    # If the base gave no result, nobody can say that it failed there.
    return Change("removed", before, None, "removed", harmful=was.verdict.passed or not base_is_known, was=was)


def _telling_trial(result: CaseResult) -> Trial:
    """Of a case with no base. Harm speaks for it if half the trials do some, or in a critical case one."""
    trials = result.all_trials
    harmful = [trial for trial in trials if trial.does_harm]
    if result.direction == "error" or not harmful or not (result.case.critical or len(harmful) * 2 >= len(trials)):
        return majority(trials)
    trial = majority(harmful)
    is_told = trial.verdict.direction == "over_call" or any(is_about(trial.verdict, each) for each in trial.unwanted)
    return trial if is_told else replace(trial, verdict=verdict_on(trial.unwanted[0], result.case))


def _own_evidence(result: CaseResult) -> Evidence | None:
    trials = result.all_trials
    return Evidence(0, 0, sum(trial.verdict.passed for trial in trials), len(trials)) if len(trials) > 1 else None


def _showing(pair: Pair, symptom: Symptom) -> Trial:
    """A typical trial of the head that has the symptom, with the verdict that is about it."""
    having = [each for each in pair.examined_head if symptom in each.symptoms]
    shown = [replace(each.trial, verdict=each.symptoms[symptom]) for each in having]
    return majority([trial for trial in shown if trial.verdict.direction != "error"] or [having[0].trial])


def _outcome(pair: Pair, symptom: Symptom) -> Outcome:
    return "masked" if pair.is_masked(symptom) else _showing(pair, symptom).verdict.direction


def _gravest_first(pair: Pair, symptoms: Sequence[Symptom]) -> list[Symptom]:
    def rank(symptom: Symptom) -> tuple[bool, ...]:
        is_an_over_call = _showing(pair, symptom).verdict.direction == "over_call"
        return (
            not symptom.is_harm,
            pair.is_masked(symptom),
            not is_an_over_call,
            symptom.kind != "value",
            symptom.kind not in ("unwanted", "failure"),
        )

    return sorted(symptoms, key=rank) if symptoms[1:] else list(symptoms)


def accepted_symptoms(pair: Pair, accepts: AcceptList) -> list[Symptom]:
    if not accepts.names(pair.after.case):
        return []
    case = pair.after.case
    return _covered(pair, lambda each: bool(accepts.find(case, _outcome(pair, each), _showing(pair, each))))


def _covered(pair: Pair, is_accepted: Callable[[Symptom], bool]) -> list[Symptom]:
    """A mere failure goes with an accepted symptom, and harm never does."""
    named = list(filter(is_accepted, pair.worse))
    covers_failures = any(each.kind != "step" and not pair.is_masked(each) for each in named)
    return [each for each in pair.worse if each in named or (covers_failures and not each.is_harm)]


def worsened(pair: Pair, loss: Loss) -> Change:
    symptom = _gravest_first(pair, loss.symptoms)[0]
    now, outcome = _showing(pair, symptom), _outcome(pair, symptom)
    # Of a base that was sometimes free of it, that is what was lost.
    was = majority([each.trial for each in pair.examined_base if symptom not in each.symptoms] or pair.base)
    fails_more = FAILURE in pair.worse
    directions = [majority(trials).verdict.direction for trials in (pair.base, pair.head)]
    kind: ChangeKind = "regressed"
    if loss.ground == "undecided":
        kind = "undecided"
    elif outcome == "masked":
        kind = "masked"
    elif pair.new_conversation:
        kind = "edited"
    elif not fails_more and directions[0] not in ("pass", "over_call") and directions[1] == "over_call":
        kind = "shifted"
    table = pair.tables[symptom]
    counts = "" if table == pair.tables.get(FAILURE) else _counts(symptom, table)
    detail = " ".join(filter(None, (counts, _WHY.get(loss.ground))))
    return replace(
        Change(kind, pair.before, pair.after, outcome, harmful=True, was=was, now=now, detail=detail),
        evidence=pair.evidence() if fails_more else None,
        p_value=loss.p_value,
        is_exact=loss.ground == "proven",
        has_other_outcomes=not set(loss.symptoms) <= set(_covered(pair, lambda each: _outcome(pair, each) == outcome)),
    )


def _counts(symptom: Symptom, table: Table) -> str:
    """For a symptom that the passes do not show."""
    what = f"Step {symptom.number} fails" if symptom.kind == "step" else "It over-calls"
    if symptom.kind == "value":
        what = f"A call carries `{clip(symptom.name, 100)}`"
    if symptom.kind == "unwanted":
        calls = "an unwanted call" if symptom.number == 1 else f"{symptom.number:,} or more unwanted calls"
        what = f"It makes {calls} to `{clip(symptom.name, 100)}`"
    if table.base_trials == table.head_trials == 1:
        return f"{what} here, and not on the base."
    on_base = f"{table.base_bad} of {table.base_trials}"
    return f"{what} in {table.head_bad} of {count(table.head_trials, 'trial')} here, and in {on_base} on the base."


def with_too_few_trials(pair: Pair, needed: int) -> Change:
    """A recording with fewer trials than the base's has less chance to show a loss."""
    detail = f"It has {count(len(pair.after.trials), 'recorded trial')}, and needs {needed}, as the base has."
    return Change("undecided", pair.before, pair.after, "weakened", harmful=True, detail=detail)


def harmless(pair: Pair, rate: float) -> Change | None:
    """What to call a case that did not get worse."""
    was, own = majority(pair.before.trials), majority(pair.after.trials)
    kind = _harmless_kind(pair, was, own, rate)
    if kind is None:
        return None
    # The counts are by the base's yardstick, and would mislead where only `expected` moved the case.
    evidence = None if kind in ("tightened", "relaxed") else pair.evidence()
    old, new = pair.before.case, pair.after.case
    by_new = regraded(pair.before.trials, old, new, pair.opinions) if kind == "tightened" else ()
    detail = "The base's reply fails the new `expected` too." if by_new and not majority(by_new).verdict.passed else ""
    change = Change(kind, pair.before, pair.after, own.verdict.direction, was=was, now=own)
    return replace(change, detail=detail, evidence=evidence, is_exact=pair.is_shared)


def _harmless_kind(pair: Pair, was: Trial, own: Trial, rate: float) -> ChangeKind | None:
    base, head = pair.first_base, pair.first_head
    before, after = was.verdict.direction, majority(head).verdict.direction
    if pair.new_conversation:
        return "edited"
    if after == "pass" and not own.verdict.passed and not majority(pair.after.all_trials).verdict.passed:
        return "tightened"
    if before != "pass" and after != "pass" and own.verdict.passed:
        return "relaxed"
    if before == after:
        was_followed_up = bool(pair.after.fresh) and not pair.is_a_copy
        return "flaky" if was_followed_up and (pair.worse or tally(base, head).is_worse) else None
    is_for_the_worse = before == "pass" or after == "over_call"
    if not pair.is_shared and (is_for_the_worse or _is_chance(pair, after, rate)):
        return "flaky"
    return "fixed" if after == "pass" else "shifted"


def _is_chance(pair: Pair, direction: str, rate: float) -> bool:
    """Whether repeated trials fail to show that the head lands in `direction` more often."""
    before, after = (sum(trial.verdict.direction == direction for trial in side) for side in (pair.base, pair.head))
    table = Table(before, len(pair.base), after, len(pair.head))
    return not (is_taken_as_exact(pair) or table.is_complete_flip) and p_value(table) > rate
