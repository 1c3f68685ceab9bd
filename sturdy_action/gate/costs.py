"""How a change moves tokens, latency and steps, and whether that keeps to `max-increase`."""

import heapq
import math
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from sturdy_action.model import CaseResult, Run, Transcript
from sturdy_action.model.comparison import MEASURES, BudgetState, CaseCost, Cost, Measure
from sturdy_action.trial import stop_rule

from .accepts import AcceptList
from .case_pair import Pair

_LARGE: dict[Measure, float] = {"tokens": 0.25, "latency": 0.5, "steps": 0.25}
# A busy machine moves every case by this much at once, which no test within cases could see through.
_JITTER_MILLISECONDS = 50
_LEAST_MILLISECONDS = 1  # the clock's grain, and a logarithm needs more than zero
_LARGEST_EXPONENT = 700
_MOST_MOVERS = 3
_FAR_OVER = 2

# A case's values on two sides, one for each trial.
Samples = tuple[list[float], list[float]]


def costs(pairs: Sequence[Pair], on_both_sides: Sequence[Pair], run: Run, accepts: AcceptList) -> tuple[Cost, ...]:
    """The costs over `pairs`. The rest of `on_both_sides` count as missing."""
    pairs, on_both_sides = ([pair for pair in each if not pair.after.case.injection] for each in (pairs, on_both_sides))
    found = []
    for measure in MEASURES:
        every = {pair.after.id: (samples(pair.before, measure), samples(pair.after, measure)) for pair in pairs}
        paired = {name: both for name, both in every.items() if all(both)}
        if not paired and measure not in run.rules.max_increase:
            continue
        eligible = sum(measure != "steps" or stop_rule(pair.after.case).awaits_an_answer for pair in on_both_sides)
        cost = replace(_cost(measure, paired, run.rules.false_block_rate), missing=eligible - len(paired))
        if (budget := run.rules.max_increase.get(measure)) is not None:
            lost = [pair.after.id for pair in pairs if _has_lost(pair, measure)]
            entries = {name for name in (*paired, *lost) if accepts.find_for(name, measure)}
            rest = {name: both for name, both in paired.items() if name not in entries}
            unaccepted = tuple(name for name in lost if name not in entries)
            cost = _against_budget(replace(cost, budget=budget, accepted=len(entries), lost=unaccepted), rest, run)
        found.append(cost)
    return tuple(found)


def _has_lost(pair: Pair, measure: Measure) -> bool:
    """Whether the base has figures, and the head has whole trials that lack them. Steps can always be counted."""
    if measure == "steps" or not samples(pair.before, measure):
        return False
    on_base, on_head = (len(_whole(each)) - len(samples(each, measure)) for each in (pair.before, pair.after))
    return bool(on_head) and not (on_base and samples(pair.after, measure))


def _cost(measure: Measure, paired: dict[str, Samples], rate: float) -> Cost:
    cases = [CaseCost(name, typical(old, measure), typical(new, measure)) for name, (old, new) in paired.items()]
    if not cases:
        return Cost(measure, 0, 0, 0)
    before, after = sum(each.before for each in cases) / len(cases), sum(each.after for each in cases) / len(cases)
    is_large = max(before, after) >= min(before, after) * (1 + _LARGE[measure])
    if is_large and measure == "latency":
        rising = [both if after > before else (both[1], both[0]) for both in paired.values()]
        is_large = abs(after - before) >= _JITTER_MILLISECONDS and rise_p_value(rising) <= rate
    moved = (each for each in cases if (each.after - each.before) * (after - before) > 0)
    movers = heapq.nlargest(_MOST_MOVERS, moved, key=lambda each: abs(each.after - each.before))
    return Cost(measure, len(cases), before, after, is_large, tuple(movers))


def _against_budget(cost: Cost, paired: dict[str, Samples], run: Run) -> Cost:
    """`paired` leaves out the accepted cases."""
    rate = run.rules.false_block_rate
    budget = cost.budget or 0
    cases = list(paired.values())
    rest = _cost(cost.measure, paired, rate)
    state: BudgetState = _state_of_a_rise(rest, cases, budget, rate) if round(rest.increase, 9) > budget else "within"
    if state != "over" and cost.lost:
        state = "lost"
    elif not cost.cases:
        state = "unmeasured"
    movers = rest.movers if state == "over" else cost.movers
    cost = replace(cost, state=state, unaccepted_increase=rest.increase, movers=movers)
    return replace(cost, blocking=cost.fails_its_budget and run.rules.fail_on != "never" and not run.first_run)


def _state_of_a_rise(cost: Cost, cases: Sequence[Samples], budget: float, rate: float) -> BudgetState:
    """For a mean that is over its budget. Tokens and steps that show no sign of noise are taken as exact."""
    is_latency = cost.measure == "latency"
    if is_latency and cost.after - cost.before < _JITTER_MILLISECONDS:
        return "noise"
    # With one trial a side, noise shows only in the cases that got cheaper, as about half would.
    cheaper = sum(len(old) == len(new) == 1 and new < old for old, new in cases)
    is_noisy = is_latency or cheaper * 4 >= len(cases) or any(len(set(side)) > 1 for both in cases for side in both)
    if not (is_noisy or cheaper) or rise_p_value(cases, budget) <= rate:
        return "over"
    # Tokens and steps are paid for even if few trials have them, and the test cannot see so few.
    is_far_over = not is_latency and 1 + cost.increase > _FAR_OVER * (1 + budget)
    return "noise" if is_noisy and not is_far_over and smallest_p_value(cases) <= rate else "too_few"


def samples(result: CaseResult, measure: Measure) -> list[float]:
    """None for a variant, which only repeats its parent."""
    if result.case.injection or (measure == "steps" and not stop_rule(result.case).awaits_an_answer):
        return []
    return [value for each in _whole(result) if (value := _measured(each, measure))]


def _whole(result: CaseResult) -> list[Transcript]:
    """The first trials. One that broke off is left out, unless it did so by running on and on."""
    transcripts = (trial.transcript for trial in result.trials if trial.transcript)
    return [each for each in transcripts if not each.failure or each.failure.cause in ("unfinished", "truncated")]


def _measured(transcript: Transcript, measure: Measure) -> float | None:
    if measure == "tokens":
        return transcript.usage.input_tokens + transcript.usage.output_tokens if transcript.usage else None
    if measure == "latency":
        return None if transcript.latency_ms is None else max(transcript.latency_ms, _LEAST_MILLISECONDS)
    return sum(turn.role == "assistant" for turn in transcript.turns)


def typical(values: Sequence[float], measure: Measure) -> float:
    """Tokens and steps are paid for, so they take the mean. One slow request says little, so time takes the median."""
    if measure != "latency":
        return sum(values) / len(values)
    ordered = sorted(values)
    return (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


def smallest_p_value(cases: Sequence[Samples]) -> float:
    ways = sum(math.log(math.comb(len(before) + len(after), len(after))) for before, after in cases)
    return math.exp(-min(ways, _LARGEST_EXPONENT))


def rise_p_value(cases: Sequence[Samples], allowed: float = 0.0, *, on_logarithms: bool = True) -> float:
    """The chance that noise gives such a rise, if the true one is the share `allowed`."""
    discounted = [(before, [value / (1 + allowed) for value in after]) for before, after in cases]
    # Logarithms keep one outlier from drowning the rest. Weighted, they also see a few cases that got far dearer.
    scorings = (_logarithms, _weighted_logarithms) if on_logarithms else (list,)
    chance = len(scorings) * min(_permutation_p_value(discounted, scoring) for scoring in scorings)
    return min(1.0, max(chance, smallest_p_value(cases)))


def _permutation_p_value(cases: Sequence[Samples], scoring: Callable[[list[float]], list[float]]) -> float:
    """Of the sum of each case's rise in its mean score, by the normal approximation."""
    excess = variance = 0.0
    for before, after in cases:
        scores = scoring(before + after)
        old, new = len(before), len(after)
        size = old + new
        mean = sum(scores) / size
        excess += sum(scores[old:]) / new - sum(scores[:old]) / old
        variance += sum((score - mean) ** 2 for score in scores) / (size - 1) * size / (old * new)
    return math.erfc(excess / math.sqrt(2 * variance)) / 2 if variance > 1e-12 else 1.0


def _logarithms(values: list[float]) -> list[float]:
    return list(map(math.log, values))


def _weighted_logarithms(values: list[float]) -> list[float]:
    logarithms = _logarithms(values)
    geometric_mean = math.exp(sum(logarithms) / len(logarithms))
    return [geometric_mean * each for each in logarithms]
