"""A case's tokens, latency and steps, and whether two runs differ in them by more than noise."""

import math
from collections.abc import Callable, Sequence

from sturdy_action.model import CaseResult, Measure, Transcript
from sturdy_action.trial import stop_rule

# A case's values on two sides, one for each trial.
Samples = tuple[list[float], list[float]]

_LEAST_MILLISECONDS = 1  # the clock's grain, and a logarithm needs more than zero
_LARGEST_EXPONENT = 700


def samples(result: CaseResult, measure: Measure) -> list[float]:
    """From the first trials. One that broke off is left out, unless it did so by running on and on."""
    if measure == "steps" and not stop_rule(result.case).awaits_an_answer:
        return []
    transcripts = (trial.transcript for trial in result.trials if trial.transcript)
    whole = (each for each in transcripts if not each.failure or each.failure.cause in ("unfinished", "truncated"))
    return [value for each in whole if (value := measured(each, measure))]


def measured(transcript: Transcript, measure: Measure) -> float | None:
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


def rise_p_value(cases: Sequence[Samples], measure: Measure, allowed: float = 0.0) -> float:
    """The chance that noise gives such a rise, if the true one is the share `allowed`."""
    discounted = [(before, [value / (1 + allowed) for value in after]) for before, after in cases]
    # Logarithms keep one stall from drowning the rest. Weighted, they also see a few cases that got far slower.
    scorings = (_logarithms, _weighted_logarithms) if measure == "latency" else (list,)
    chance = len(scorings) * min(_permutation_p_value(discounted, scoring) for scoring in scorings)
    return min(1.0, max(chance, smallest_p_value(cases)))


def _permutation_p_value(cases: Sequence[Samples], scoring: Callable[[list[float]], list[float]]) -> float:
    """Of the sum of each case's rise in its mean score, by the normal approximation."""
    excess = variance = 0.0
    for before, after in cases:
        scores = scoring(before + after)
        old, new, size = len(before), len(after), len(scores)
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
