"""The sentences about what a run cost: its models, tokens, latency and steps."""

from collections.abc import Iterator, Sequence

from sturdy_action.core import clip, count
from sturdy_action.model import STOCK_REASON, Cost, Measure, Results, Run, SideResult

# `steps` counts the agent's turns. In a report, a step is a part of a dialogue.
MEASURE_NAMES: dict[Measure, str] = {"tokens": "tokens", "latency": "latency", "steps": "turns"}
_SOURCES: dict[Measure, str] = {
    "tokens": "Let the agent return its provider's response, or `usage`; a recording needs to be made again.",
    "latency": "Run the agent live, or record it with `sturdy record`.",
    "steps": "Only a case with an `outcome` or `then` has its turns counted.",
}
# So large a share is more likely a percentage without its sign.
_DOUBTFUL_BUDGET = 10


def amount(value: float, measure: Measure) -> str:
    if measure == "latency":
        return f"{value:,.0f} ms"
    return f"{value:,.0f}" if measure == "tokens" else f"{value:,.1f}".removesuffix(".0")


def percent(share: float) -> str:
    return f"{abs(share) * 100:,.1f}".removesuffix(".0") + "%" if abs(share) < 1 else f"{abs(share):,.0%}"


def first_few(names: Sequence[str], most: int) -> str:
    listed = ", ".join(names[:most])
    return f"{listed} and {len(names) - most:,} more" if len(names) > most else listed


def overrun_phrase(cost: Cost) -> str:
    if cost.state == "lost":
        return f"the budget for {cost.measure} can no longer be checked in {count(len(cost.lost), 'case')}"
    name = MEASURE_NAMES[cost.measure]
    rise = f"{name} up {percent(cost.unaccepted_increase)}, over the budget of {percent(cost.budget or 0)}"
    return f"{rise} in too few trials to tell" if cost.state == "too_few" else rise


def unchecked_budgets(results: Results) -> list[Measure]:
    checked = {cost.measure for cost in results.costs if cost.state != "unmeasured"}
    return [measure for measure in results.run.rules.max_increase if measure not in checked]


def cost_remarks(results: Results, base: str) -> Iterator[str]:
    for cost in results.costs:
        if cost.lost:
            cases = first_few([f"`{clip(name, 100)}`" for name in cost.lost], 3)
            name = MEASURE_NAMES[cost.measure]
            yield f"On {base}, {cases} had a figure for {name}, which is missing here. {_SOURCES[cost.measure]}"
        if cost.cases and (cost.is_large or cost.state in ("over", "noise", "too_few") or cost.accepted):
            yield " ".join(filter(None, (_movement(cost, base), _against_budget(cost), _movers(cost))))


def _movement(cost: Cost, base: str) -> str:
    before, after = amount(cost.before, cost.measure), amount(cost.after, cost.measure)
    if cost.after == cost.before:
        return f"{MEASURE_NAMES[cost.measure].capitalize()} stayed at {after} a case."
    verb, sign = ("rose", "+") if cost.after > cost.before else ("fell", "−")
    times = cost.after / cost.before
    by = f"{times:,.0f} times as much" if times >= 10 else sign + percent(cost.increase)
    return f"{MEASURE_NAMES[cost.measure].capitalize()} {verb} from {before} a case on {base} to {after} here ({by})."


def _against_budget(cost: Cost) -> str:
    accepted = f"That is accepted for {count(cost.accepted, 'case')}. " if cost.accepted else ""
    subject = "The rest are" if accepted else "That is"
    budget = f"the budget of {percent(cost.budget or 0)}"
    if cost.state == "over":
        return f"{accepted}{subject} over {budget}."
    if cost.state == "too_few":
        return f"{accepted}{subject} over {budget}, and so few trials cannot tell that from noise."
    if cost.state == "noise":
        return f"{accepted}{subject} over {budget}, but noise could explain it."
    if cost.state == "within" and cost.increase > 0 and not accepted:
        return f"That is within {budget}."
    return accepted.strip()


def _movers(cost: Cost) -> str:
    named = [
        f"`{clip(each.id, 100)}` ({amount(each.before, cost.measure)} → {amount(each.after, cost.measure)})"
        for each in cost.movers
    ]
    return f"Most in {', '.join(named)}." if named and cost.cases > 1 else ""


def budget_warnings(results: Results) -> Iterator[str]:
    run = results.run
    if run.problems or run.shard:
        return
    costs = {cost.measure: cost for cost in results.costs}
    for measure, budget in run.rules.max_increase.items():
        cost = costs.get(measure)
        subject = f"The `max-increase` for {measure}"
        if cost is None or run.first_run:
            if run.whole_suite:  # whoever looks at one case has not asked about the budget
                yield f"{subject} cannot be measured, since there is no base to compare with."
        elif results.comparison and not results.comparison.compared:
            yield f"{subject} cannot be measured: no case ran on both sides with the same conversation."
        elif cost.state == "unmeasured":
            name = MEASURE_NAMES[measure]
            yield f"{subject} cannot be measured: no case has {name} on both sides. {_SOURCES[measure]}"
        elif cost.missing > len(cost.lost):
            share = f"{cost.cases:,} of {cost.cases + cost.missing:,} cases"
            yield f"{subject} covers only {share}. The others lack a figure, or their conversation changed."
        if budget >= _DOUBTFUL_BUDGET:
            yield f"{subject} allows {percent(budget)} more. If you meant {budget:g}%, write `{budget:g}%`."


def cost_accept_lines(results: Results) -> list[str]:
    blocking = (cost for cost in results.costs if cost.blocking)
    return [f'  - {{case: "*", to: {cost.measure}, reason: "{STOCK_REASON}"}}' for cost in blocking]


def measurements(run: Run, base: str) -> Iterator[str]:
    """The model, trials, latency and tokens, each beside the base's."""
    theirs = _measures(run.base) if run.base else {}
    for name, value in _measures(run.head).items():
        is_told = name not in theirs or (name == "Model" and theirs[name] == value)
        yield f"{name}: {value}" if is_told else f"{name}: {value} ({theirs[name]} on {base})"


def model_names(side: SideResult) -> str:
    return first_few(side.models(), 3)


def _measures(side: SideResult) -> dict[str, str]:
    transcripts = side.transcripts()
    measures = {}
    if models := model_names(side):
        measures["Model"] = f"`{models}`"
    if reliability := side.reliability():
        measures["Trials passed"] = f"{reliability.pass_rate:.1%}"
        k = reliability.k
        measures[f"Cases that pass {k} times in {k} (pass^{k})"] = f"{reliability.pass_k:.1%}"
    if latencies := sorted([each.latency_ms for each in transcripts if each.latency_ms is not None]):
        measures["Median latency"] = f"{latencies[len(latencies) // 2]:,.0f} ms"
    if tokens := [(each.usage.input_tokens, each.usage.output_tokens) for each in transcripts if each.usage]:
        read, written = (sum(column) / len(tokens) for column in zip(*tokens, strict=True))
        measures["Tokens a reply"] = f"{read:,.0f} in, {written:,.0f} out"
    return measures
